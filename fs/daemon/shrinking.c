#include "fs/daemon/shrinking.h"

#include <inttypes.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "core/base/list.h"
#include "core/live/parts.h"
#include "core/saves.h"
#include "core/shrink/shrink.h"
#include "fs/daemon/log.h"
#include "fs/daemon/memory.h"

/* A pass starts after this long a rest, or this long after a change if there is no rest. */
#define REST_BEFORE_PASS (4 * SECOND)
#define PASS_OVERDUE MINUTE
/* Likewise for each step of a pass. */
#define REST_BEFORE_STEP (200 * MILLISECOND)
#define STEP_OVERDUE SECOND
/* Looking for work and finding none takes at most one part in this many of the time. */
#define LOOKING_SHARE 100
#define RETRY_AFTER_FAILURE (10 * MINUTE)

/* Where the planner is. Only when it is waiting for the compressor may it be left behind. */
enum whereabouts {
    PLANNING,
    AWAITING_WORK,
    ABANDONED
};

/* Semaphores and atomics, because the compressor must hold no lock that a game needs. */
struct shrinking {
    struct idler idler;
    struct progress progress;
    struct store *store;
    const char *path;
    pthread_t planner, compressor;
    sem_t wakeup; /* for the planner: look again at whatever it waits for */
    _Atomic int64_t last_read;
    _Atomic int64_t pass_change; /* the store's last change when the pass began; 0 between passes */
    atomic_bool stopping;
    _Atomic enum whereabouts whereabouts;

    sem_t work_ready; /* for the compressor */
    pace_work *work;
    void *context;
    int result;
    atomic_bool work_done;
};

static void *run_compressor(void *argument)
{
    struct shrinking *shrinking = argument;
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    for (;;) {
        if (sem_wait(&shrinking->work_ready) < 0)
            continue;
        shrinking->result = shrinking->work(shrinking->context);
        shrinking->work_done = true;
        sem_post(&shrinking->wakeup);
    }
    return NULL;
}

/* May return sooner. */
static void sleep_until(struct shrinking *shrinking, int64_t time)
{
    if (time == NEVER) {
        sem_wait(&shrinking->wakeup);
        return;
    }
    struct timespec until = clock_timespec(time);
    sem_clockwait(&shrinking->wakeup, CLOCK_MONOTONIC, &until);
}

/* Waits until games have rested this long, or the latest time has come. False if it is to stop. */
static bool await_rest(struct shrinking *shrinking, int64_t rest, int64_t latest)
{
    while (!shrinking->stopping) {
        uint64_t last_use = greatest(store_last_change(shrinking->store), shrinking->last_read);
        int64_t until = (int64_t)least(last_use + rest, latest);
        if (until <= steady_now())
            return true;
        sleep_until(shrinking, until);
    }
    return false;
}

/* A thread of idle priority can take minutes over a second's work, and an ordinary user cannot
 * raise it again. So an unmount does not wait: it leaves the planner here, where it holds no lock.
 */
static int run_on_compressor(struct shrinking *shrinking, pace_work *work, void *context)
{
    shrinking->whereabouts = AWAITING_WORK;
    bool cancelled = shrinking->stopping;
    if (!cancelled) {
        shrinking->work = work;
        shrinking->context = context;
        shrinking->work_done = false;
        sem_post(&shrinking->work_ready);
        while (!shrinking->work_done)
            sleep_until(shrinking, NEVER);
    }
    enum whereabouts expected = AWAITING_WORK;
    if (!atomic_compare_exchange_strong(&shrinking->whereabouts, &expected, PLANNING))
        for (;;)
            pause();
    return cancelled ? -ECANCELED : shrinking->result;
}

static int run_step(struct idler *idler, pace_work *work, void *context)
{
    struct shrinking *shrinking = list_item(idler, struct shrinking, idler);
    if (!await_rest(shrinking, REST_BEFORE_STEP, steady_now() + STEP_OVERDUE) ||
        !setting_get(shrinking->store, NULL, SETTING_SHRINK))
        return -ECANCELED;
    if (work)
        return run_on_compressor(shrinking, work, context);
    /* A mutex is not fair, so whoever waits for the store's job needs a moment to take it. */
    sleep_for(MILLISECOND);
    return 0;
}

static void lower_io(struct idler *idler, bool lowered)
{
    (void)idler;
    int class = lowered ? IOPRIO_CLASS_IDLE : IOPRIO_CLASS_NONE;
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(class, 0));
}

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    return !list_item(progress, struct shrinking, progress)->stopping;
}

static int64_t cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

/* What the planner remembers between passes. */
struct schedule {
    int64_t seen_change; /* the last one that a finished pass has dealt with */
    int64_t not_before;
    bool follows_work; /* the last pass wrote something, which counts as a change itself */
};

static void run_pass(struct shrinking *shrinking, struct schedule *schedule)
{
    int64_t change = store_last_change(shrinking->store);
    int64_t began = cpu_time();
    struct shrunk shrunk;
    shrinking->pass_change = change;
    int error =
        shrink_when_idle(shrinking->store, &shrinking->idler, &shrinking->progress, &shrunk);
    shrinking->pass_change = 0;
    memory_give_back();
    int64_t pause_for = shrunk.blobs ? 0 : (cpu_time() - began) * LOOKING_SHARE;
    if (error)
        pause_for = error == -ECANCELED ? REST_BEFORE_PASS : RETRY_AFTER_FAILURE;
    schedule->not_before = steady_now() + pause_for;
    schedule->follows_work = !error && shrunk.blobs && !schedule->follows_work;
    if (error != -ECANCELED)
        schedule->seen_change = change;

    if (error && error != -ECANCELED && error != -ENOSPC && error != -EROFS)
        log_message(LOG_ERR, "cannot shrink the store %s: %s", shrinking->path,
                    fault_reason(error));
    else if (shrunk.freed)
        log_message(LOG_INFO, "%s: shrunk by %" PRIu64 " bytes", shrinking->path, shrunk.freed);
}

static void *run_planner(void *argument)
{
    struct shrinking *shrinking = argument;
    /* Its share of the CPU is normal, but it never takes one from a thread that is running. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    struct schedule schedule = {.seen_change = -1};
    while (!shrinking->stopping) {
        int64_t rest = schedule.follows_work ? REST_BEFORE_STEP : REST_BEFORE_PASS;
        if (store_last_change(shrinking->store) == schedule.seen_change) {
            schedule.follows_work = false;
            sleep_until(shrinking, NEVER);
        } else if (steady_now() < schedule.not_before) {
            sleep_until(shrinking, schedule.not_before);
        } else if (await_rest(shrinking, rest, steady_now() + PASS_OVERDUE)) {
            run_pass(shrinking, &schedule);
        }
    }
    return NULL;
}

int shrinking_start(struct store *store, const char *path, struct shrinking **started)
{
    struct shrinking *shrinking = malloc(sizeof *shrinking);
    if (!shrinking)
        return -ENOMEM;
    *shrinking = (struct shrinking){
        .idler = {run_step, lower_io}, .progress = {goes_on}, .store = store, .path = path};
    sem_init(&shrinking->wakeup, 0, 0);
    sem_init(&shrinking->work_ready, 0, 0);
    int error = pthread_create(&shrinking->compressor, NULL, run_compressor, shrinking);
    if (error) {
        free(shrinking);
        return -error;
    }
    /* The compressor lasts as long as the process, and so `shrinking` is never freed. */
    pthread_setname_np(shrinking->compressor, "tractfs-zstd");
    pthread_detach(shrinking->compressor);
    TRY(-pthread_create(&shrinking->planner, NULL, run_planner, shrinking));
    pthread_setname_np(shrinking->planner, "tractfs-shrink");
    *started = shrinking;
    return 0;
}

void shrinking_wake(struct shrinking *shrinking)
{
    if (shrinking)
        sem_post(&shrinking->wakeup);
}

void shrinking_note_read(struct shrinking *shrinking)
{
    if (shrinking)
        atomic_store_explicit(&shrinking->last_read, steady_now(), memory_order_relaxed);
}

bool shrinking_has_store_to_itself(struct shrinking *shrinking)
{
    return shrinking && shrinking->pass_change == store_last_change(shrinking->store);
}

void shrinking_stop(struct shrinking *shrinking)
{
    if (!shrinking)
        return;
    shrinking->stopping = true;
    sem_post(&shrinking->wakeup);
    enum whereabouts expected = AWAITING_WORK;
    if (atomic_compare_exchange_strong(&shrinking->whereabouts, &expected, ABANDONED))
        pthread_detach(shrinking->planner);
    else
        pthread_join(shrinking->planner, NULL);
}
