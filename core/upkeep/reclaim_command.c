/* The reclaim that a user asks for: it sweeps, shrinks, and sweeps again. */
#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/reclaim/reclaim.h"
#include "core/saves/disposal.h"
#include "core/saves/states.h"
#include "core/shrink/shrink.h"

struct reclaim {
    struct store *store;
    struct progress *progress;
    const struct reclaim_options *options;
    struct reclaimed *result;
    struct fault *fault;
};

static int collect_and_sweep(const struct reclaim *reclaim, struct sweep_goal goal)
{
    return reclaim_removed(reclaim->store, reclaim->options, goal, reclaim->progress,
                           reclaim->result, reclaim->fault);
}

static struct sweep_goal last_goal(const struct reclaim *reclaim)
{
    return (struct sweep_goal){.mode = reclaim->options->compact ? SWEEP_ALL : SWEEP_GAINFUL};
}

static int reclaim_all(struct reclaim *reclaim)
{
    struct sweep_goal all = last_goal(reclaim);
    bool thorough = reclaim->options->compact;
    if (!thorough && !setting_get(reclaim->store, NULL, SETTING_SHRINK))
        return collect_and_sweep(reclaim, all);
    /* A full disk gets room before shrinking asks for any. */
    TRY(collect_and_sweep(reclaim, (struct sweep_goal){.mode = SWEEP_SPARSE}));
    int error =
        shrink_blobs(reclaim->store, thorough, reclaim->progress, &reclaim->result->compacted);
    /* A disk that filled up gets back what the part that was done has made garbage. */
    if (error && error != -ENOSPC)
        return error;
    TRY(collect_and_sweep(reclaim, all));
    return thorough ? error : 0;
}

static int run(struct reclaim *reclaim)
{
    struct store *store = reclaim->store;
    struct reclaimed *result = reclaim->result;
    disposal_await_retaking(store);
    /* On a full disk this may fail, and the sweep is the cure. */
    live_commit(store, COMMIT_MIRROR);
    /* Or parity that is owed already would count against what is freed. */
    if (!reclaim->options->dry_run)
        TRY(sweep_protect(store));
    TRY(disk_measure(store_disk(store), &result->before));
    if (reclaim->options->dry_run) {
        TRY(collect_and_sweep(reclaim, last_goal(reclaim)));
        result->after = result->before - least(result->before, result->freed);
        return 0;
    }
    int error = reclaim_all(reclaim);
    if (!error)
        error = reclaim_inflated(store, last_goal(reclaim), reclaim->progress, result);
    if (error && error != -ENOSPC)
        return error;
    TRY(live_commit(store, COMMIT_MIRROR));
    TRY(sweep_protect(store));
    TRY(disk_measure(store_disk(store), &result->after));
    result->freed = result->before - least(result->before, result->after);
    return error;
}

int store_reclaim(struct store *store, const struct reclaim_options *options,
                  struct progress *progress, struct reclaimed *reclaimed, struct fault *fault)
{
    *reclaimed = (struct reclaimed){0};
    if (!options->dry_run)
        TRY(store_require_writable(store, fault));
    LOCKED(store_job(store));
    struct fault cause = {""};
    struct reclaim reclaim = {.store = store,
                              .progress = progress,
                              .options = options,
                              .result = reclaimed,
                              .fault = &cause};
    int error = run(&reclaim);
    if (error && cause.text[0])
        return fail(fault, error, "%s", cause.text);
    return explain(store, error, "reclaim", store_disk(store)->path, fault);
}
