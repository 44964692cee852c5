#include "core/upkeep/scheduler.h"

#include <inttypes.h>

#include "core/base/list.h"
#include "core/live/parts.h"
#include "core/upkeep/shrinker.h"
#include "core/upkeep/tidy.h"

/* A tidy that is held back looks again this often. */
#define TIDY_POLL (250 * MILLISECOND)
/* After games have outrun a turn of shrinking, limits do not wait for another for this long. */
#define TURN_BACKOFF (10 * SECOND)
/* A writer that outruns the tidy pauses for at most this long at a time. */
#define PAUSE_STEP (2 * MILLISECOND)
#define PAUSE_MAX (30 * MILLISECOND)

/* Growing by one part in this many is worth work that is not due yet. */
#define GROWTH_SHARE 8

/* In the order in which they are owed. */
enum job {
    JOB_TICK,
    JOB_TIDY,
    JOB_SHRINK,
    JOB_GUARD,
    JOBS
};

struct scheduler {
    struct store *store;
    struct task tasks[JOBS];
    struct progress progress; /* cancels a tidy once the threads are to stop */
    atomic_bool is_stopped;
    struct allowance allowance; /* for all but the tick */
    atomic_bool is_tidy_hurried;
    struct shrinker shrinker;
    struct guard guard;

    /* These belong to the tidy. */
    uint64_t turn_ends_at; /* the size of the packs; 0 unless a turn has come since the last take */
    int64_t next_turn;     /* steady */
    _Atomic uint64_t tidy_size; /* of the packs, after the last tidy or when the threads started */
};

static bool has_threads(const struct scheduler *scheduler)
{
    return scheduler->tasks[JOB_TICK].started;
}

static int64_t tick(void *context)
{
    struct scheduler *scheduler = context;
    struct observer *observer = store_observer(scheduler->store);
    int64_t next = store_tick(scheduler->store);
    task_schedule(&scheduler->tasks[JOB_TIDY], store_tidy_due(scheduler->store));
    task_wake(&scheduler->tasks[JOB_SHRINK]);
    task_wake(&scheduler->tasks[JOB_GUARD]);
    if (observer && observer->has_ticked)
        observer->has_ticked(observer);
    return next;
}

static void report_tidy(struct store *store, int error, const struct reclaimed *reclaimed,
                        const struct fault *fault)
{
    if (error && error != -ECANCELED)
        health_warn(store_health(store), "%s", fault->text);
    else if (reclaimed->freed)
        health_inform(store_health(store), "reclaimed %" PRIu64 " bytes", reclaimed->freed);
}

/* A tidy moves blobs, and so would cancel the pass. */
static bool must_wait_for_shrinking(struct scheduler *scheduler)
{
    struct shrinker *shrinker = &scheduler->shrinker;
    if (shrinker_has_store_to_itself(shrinker))
        return true;
    if (!shrinker_has_turn(shrinker))
        return false;
    if (packs_bytes(store_packs(scheduler->store)) < scheduler->turn_ends_at)
        return true;
    shrinker_end_turn(shrinker);
    scheduler->next_turn = store_steady_time(scheduler->store) + TURN_BACKOFF;
    return false;
}

static int64_t tidy(void *context)
{
    struct scheduler *scheduler = context;
    struct store *store = scheduler->store;
    if (must_wait_for_shrinking(scheduler))
        return store_steady_time(store) + TIDY_POLL;
    int64_t due = store_tidy_due(store);
    int64_t now = store_steady_time(store);
    bool follows_turn = scheduler->turn_ends_at != 0;
    bool is_hurried =
        !scheduler->shrinker.is_hurried && atomic_exchange(&scheduler->is_tidy_hurried, false);
    if (!follows_turn && !is_hurried && due > now)
        return due;

    struct reclaimed reclaimed;
    struct fault fault;
    struct tidy_request request = {.progress = &scheduler->progress,
                                   .is_forced = follows_turn || is_hurried,
                                   .may_defer = !follows_turn && now >= scheduler->next_turn &&
                                                shrinker_has_work(&scheduler->shrinker)};
    int error = tidy_run(store, &request, &reclaimed, &fault);
    report_tidy(store, error, &reclaimed, &fault);
    scheduler->turn_ends_at = 0;
    if (reclaimed.after)
        scheduler->tidy_size = packs_bytes(store_packs(store));
    if (error || !request.deferral.growth)
        return store_tidy_due(store);
    uint64_t bytes = packs_bytes(store_packs(store));
    scheduler->turn_ends_at = bytes + request.deferral.growth;
    shrinker_begin_turn(&scheduler->shrinker, bytes + request.deferral.overdraft);
    return store_steady_time(store) + TIDY_POLL;
}

static int64_t shrink(void *context)
{
    struct scheduler *scheduler = context;
    int64_t next = shrinker_run(&scheduler->shrinker);
    if (scheduler->is_tidy_hurried)
        task_wake(&scheduler->tasks[JOB_TIDY]);
    return next;
}

static int64_t guard(void *context)
{
    struct scheduler *scheduler = context;
    return store_guard(scheduler->store, &scheduler->guard);
}

static const struct {
    task_function *run;
    const char *thread_name;
} jobs[JOBS] = {[JOB_TICK] = {tick, "tractfs-tick"},
                [JOB_TIDY] = {tidy, "tractfs-tidy"},
                [JOB_SHRINK] = {shrink, "tractfs-shrink"},
                [JOB_GUARD] = {guard, "tractfs-guard"}};

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    task_await_allowance();
    return !list_item(progress, struct scheduler, progress)->is_stopped;
}

struct scheduler *scheduler_new(struct store *store)
{
    struct scheduler *scheduler = malloc(sizeof *scheduler);
    if (!scheduler)
        return NULL;
    *scheduler = (struct scheduler){.store = store, .progress = {goes_on}};
    allowance_init(&scheduler->allowance);
    for (enum job job = 0; job < JOBS; job++) {
        task_init(&scheduler->tasks[job], jobs[job].run, scheduler);
        if (job != JOB_TICK)
            scheduler->tasks[job].allowance = &scheduler->allowance;
    }
    shrinker_init(&scheduler->shrinker, store, &scheduler->tasks[JOB_SHRINK]);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    free(scheduler);
}

void scheduler_note_warning(struct scheduler *scheduler)
{
    if (scheduler)
        task_wake(&scheduler->tasks[JOB_GUARD]);
}

struct task *scheduler_ticker(struct scheduler *scheduler)
{
    return &scheduler->tasks[JOB_TICK];
}

int64_t store_work(struct store *store)
{
    int64_t next = NEVER;
    for (enum job job = 0; job < JOBS; job++)
        next = (int64_t)least(next, jobs[job].run(store_scheduler(store)));
    /* What the others changed may have brought the tick forward. */
    return (int64_t)least(next, store_tick(store));
}

int store_start_work(struct store *store)
{
    struct scheduler *scheduler = store_scheduler(store);
    scheduler->tidy_size = packs_bytes(store_packs(store));
    task_wake(&scheduler->tasks[JOB_TICK]);
    for (enum job job = 0; job < JOBS; job++)
        TRY(task_start(&scheduler->tasks[job], jobs[job].thread_name));
    os_make_batch_thread(scheduler->tasks[JOB_SHRINK].thread);
    return 0;
}

void store_stop_work(struct store *store)
{
    struct scheduler *scheduler = store_scheduler(store);
    if (atomic_exchange(&scheduler->is_stopped, true))
        return;
    allowance_lift(&scheduler->allowance, true);
    for (enum job job = JOBS; job--;)
        task_stop(&scheduler->tasks[job]);
}

void store_ration_work(struct store *store)
{
    store_scheduler(store)->allowance.is_needed = true;
}

/* In the order in which one job hands over to another. */
static bool is_done(void *context)
{
    struct scheduler *scheduler = context;
    return !scheduler->shrinker.is_hurried && !scheduler->is_tidy_hurried &&
           task_is_idle(&scheduler->tasks[JOB_SHRINK]) &&
           task_is_idle(&scheduler->tasks[JOB_TIDY]) && task_is_idle(&scheduler->tasks[JOB_GUARD]);
}

bool store_allow_work(struct store *store, int64_t time)
{
    struct scheduler *scheduler = store_scheduler(store);
    return !allowance_give(&scheduler->allowance, time, is_done, scheduler);
}

void store_lift_ration(struct store *store, bool is_lifted)
{
    allowance_lift(&store_scheduler(store)->allowance, is_lifted);
}

void store_hurry_work(struct store *store)
{
    struct scheduler *scheduler = store_scheduler(store);
    scheduler->shrinker.is_hurried = true;
    scheduler->is_tidy_hurried = true;
    task_wake(&scheduler->tasks[JOB_SHRINK]);
}

bool store_has_grown(struct store *store)
{
    uint64_t before = store_scheduler(store)->tidy_size;
    return packs_bytes(store_packs(store)) > before + before / GROWTH_SHARE;
}

void store_tidy_last(struct store *store)
{
    store_stop_work(store);
    struct tidy_request request = {.is_forced = store_has_grown(store)};
    struct reclaimed reclaimed;
    struct fault fault;
    report_tidy(store, tidy_run(store, &request, &reclaimed, &fault), &reclaimed, &fault);
}

void store_note_read(struct store *store)
{
    atomic_store_explicit(&store_scheduler(store)->shrinker.last_read, store_steady_time(store),
                          memory_order_relaxed);
}

static bool may_wait(struct store *store)
{
    struct observer *observer = store_observer(store);
    return !observer || !observer->may_wait || observer->may_wait(observer);
}

static void let_tidy_catch_up(struct store *store)
{
    int64_t end = steady_now() + PAUSE_MAX;
    while (store_is_outrun(store) && steady_now() < end)
        sleep_for(PAUSE_STEP);
}

struct store *store_prepare_room(struct store *store, size_t size)
{
    struct scheduler *scheduler = store_scheduler(store);
    struct task *tidier = &scheduler->tasks[JOB_TIDY];
    enum pressure pressure = store_pressure(store, size);
    if (pressure == PRESSURE_DUE || pressure == PRESSURE_OUTRUN)
        task_wake(tidier);
    if (pressure == PRESSURE_OUTRUN && has_threads(scheduler) && may_wait(store))
        let_tidy_catch_up(store);
    if (pressure == PRESSURE_FULL && may_wait(store)) {
        struct reclaimed reclaimed;
        struct fault fault;
        store_lift_ration(store, true);
        int error = store_make_room(store, size, &scheduler->progress, &reclaimed, &fault);
        store_lift_ration(store, false);
        report_tidy(store, error, &reclaimed, &fault);
    }
    return store;
}

void store_release_room(struct store **store)
{
    (void)store;
    reserve_set_promise(false);
}
