#include "core/upkeep/shrinker.h"

#include <inttypes.h>

#include "core/base/list.h"
#include "core/live/parts.h"
#include "core/live/uses.h"
#include "core/saves.h"
#include "core/shrink/shrink.h"

/* A pass starts after this long a rest, or this long after a change if there is no rest. */
#define REST_BEFORE_PASS (4 * SECOND)
#define PASS_OVERDUE MINUTE
/* Likewise for each step of a pass. */
#define REST_BEFORE_STEP (200 * MILLISECOND)
#define STEP_OVERDUE SECOND
/* Looking for work and finding none takes at most one part in this many of the time. */
#define LOOKING_SHARE 100
#define RETRY_AFTER_FAILURE (10 * MINUTE)

static int64_t last_use(struct shrinker *shrinker)
{
    return (int64_t)greatest(store_last_change(shrinker->store), shrinker->last_read);
}

/* A host that rations the work has chosen its moments itself. */
static bool is_urgent(struct shrinker *shrinker)
{
    return shrinker_has_turn(shrinker) || shrinker->is_hurried ||
           shrinker->task->allowance->is_needed;
}

/* False if the thread is to stop. */
static bool await_rest(struct shrinker *shrinker)
{
    int64_t latest = steady_now() + STEP_OVERDUE;
    while (!is_urgent(shrinker)) {
        int64_t until = (int64_t)least(last_use(shrinker) + REST_BEFORE_STEP, latest);
        if (until <= steady_now())
            break;
        if (!task_sleep_until(shrinker->task, until))
            return false;
    }
    return !shrinker->task->stopping;
}

static int run_step(struct idler *idler, pace_work *work, void *context)
{
    struct shrinker *shrinker = list_item(idler, struct shrinker, idler);
    if (!shrinker->task->started)
        return work ? work(context) : 0;
    if (!await_rest(shrinker) || !setting_get(shrinker->store, NULL, SETTING_SHRINK))
        return -ECANCELED;
    if (work) {
        int64_t began = thread_time();
        int result = task_run_in_background(shrinker->task, is_urgent(shrinker), work, context);
        shrinker->background_cpu += thread_time() - began;
        return result;
    }
    /* A mutex is not fair, so whoever waits for the store's job needs a moment to take it. */
    sleep_for(100 * MICROSECOND);
    return 0;
}

/* A host's own thread keeps its priority. */
static void lower_io(struct idler *idler, bool lowered)
{
    if (list_item(idler, struct shrinker, idler)->task->started)
        os_lower_io_priority(lowered);
}

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    task_await_allowance();
    return !list_item(progress, struct shrinker, progress)->task->stopping;
}

void shrinker_init(struct shrinker *shrinker, struct store *store, struct task *task)
{
    *shrinker = (struct shrinker){.store = store,
                                  .task = task,
                                  .idler = {.run = run_step, .lower_io = lower_io},
                                  .progress = {goes_on},
                                  .seen_change = -1};
}

/* A failure is told once, until a pass ends otherwise. */
static void report(struct shrinker *shrinker, int error, const struct shrunk *shrunk)
{
    struct health *health = store_health(shrinker->store);
    if (shrunk->freed)
        health_inform(health, "shrunk by %" PRIu64 " bytes", shrunk->freed);
    if (error == -ECANCELED || error == shrinker->last_error)
        return;
    shrinker->last_error = error;
    if (error == -ENOSPC)
        health_inform(health, "shrinking waits for room, on the disk or under max-size");
    else if (error && error != -EROFS)
        health_warn(health, "cannot shrink the store: %s", fault_reason(error));
}

static int64_t pause_after(int error, const struct shrunk *shrunk, int64_t cpu_used)
{
    if (error == -ECANCELED)
        return REST_BEFORE_PASS;
    if (error)
        return RETRY_AFTER_FAILURE;
    return shrunk->blobs ? 0 : cpu_used * LOOKING_SHARE;
}

static void run_pass(struct shrinker *shrinker)
{
    struct store *store = shrinker->store;
    bool is_turn = shrinker_has_turn(shrinker);
    int64_t change = store_last_change(store);
    int64_t began = thread_time();
    struct shrunk shrunk;
    shrinker->background_cpu = 0;
    shrinker->pass_change = change;
    int error = shrink_when_idle(store, &shrinker->idler, &shrinker->progress, &shrunk);
    shrinker->pass_change = 0;
    shrinker->owed_since = 0;

    /* Its sweep has made room for more. */
    bool is_partial = error == -ENOSPC && shrunk.freed;
    if (is_partial)
        error = 0;
    shrinker->follows_work = !error && shrunk.blobs && (is_partial || !shrinker->follows_work);
    int64_t cpu_used = thread_time() - began - shrinker->background_cpu;
    shrinker->not_before = store_steady_time(store) + pause_after(error, &shrunk, cpu_used);
    if (error != -ECANCELED && !is_partial) {
        shrinker->seen_change = change;
        if (is_turn)
            shrinker_end_turn(shrinker);
    }
    /* One that another job cut short is run again. */
    if (error != -ECANCELED)
        shrinker->is_hurried = false;
    report(shrinker, error, &shrunk);
    struct observer *observer = store_observer(store);
    if (observer && observer->has_shrunk)
        observer->has_shrunk(observer);
}

/* Then a long rest may not come before the cap does. */
static bool is_near_cap(struct store *store)
{
    uint64_t bytes = packs_bytes(store_packs(store));
    return bytes > setting_get(store, NULL, SETTING_MAX_SIZE) / 2;
}

static int64_t next_pass(struct shrinker *shrinker)
{
    int64_t now = store_steady_time(shrinker->store);
    if (shrinker_has_turn(shrinker) || shrinker->is_hurried)
        return now;
    bool is_woken =
        setting_get(shrinker->store, NULL, SETTING_SHRINK) && uses_are_owed(shrinker->store);
    if (store_last_change(shrinker->store) == shrinker->seen_change && !is_woken) {
        shrinker->follows_work = false;
        return NEVER;
    }
    if (!shrinker->owed_since)
        shrinker->owed_since = (int64_t)greatest(now, shrinker->not_before);
    bool is_pressing = shrinker->follows_work || is_near_cap(shrinker->store);
    int64_t rested = last_use(shrinker) + (is_pressing ? REST_BEFORE_STEP : REST_BEFORE_PASS);
    int64_t overdue = shrinker->owed_since + PASS_OVERDUE;
    return (int64_t)greatest(shrinker->not_before, least(rested, overdue));
}

int64_t shrinker_run(struct shrinker *shrinker)
{
    if (next_pass(shrinker) <= store_steady_time(shrinker->store))
        run_pass(shrinker);
    return next_pass(shrinker);
}

bool shrinker_has_work(struct shrinker *shrinker)
{
    return setting_get(shrinker->store, NULL, SETTING_SHRINK) &&
           store_last_change(shrinker->store) != shrinker->seen_change;
}

bool shrinker_has_store_to_itself(struct shrinker *shrinker)
{
    int64_t change = shrinker->pass_change;
    return change && change == store_last_change(shrinker->store);
}

void shrinker_begin_turn(struct shrinker *shrinker, uint64_t ceiling)
{
    shrinker->idler.ceiling = ceiling;
    task_wake(shrinker->task);
}

bool shrinker_has_turn(struct shrinker *shrinker)
{
    return shrinker->idler.ceiling != 0;
}

void shrinker_end_turn(struct shrinker *shrinker)
{
    shrinker->idler.ceiling = 0;
}
