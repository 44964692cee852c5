/* Finding the orphans while games write.
 *
 * What is reachable at any later time was reachable when the roots were gathered, or has been put
 * since, and a put keeps what it touches. What was removed is forgotten only after a first marking
 * has shown that every index can be read; a second then covers whatever came back meanwhile. */
#include "core/reclaim/reclaim.h"

#include "core/blobs/collector.h"
#include "core/blobs/marks.h"
#include "core/index/walk.h"
#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/reclaim/purge.h"
#include "core/saves/disposal.h"

#define WALKED 1
/* Trimming one layer of inflated records leaves waste in the one below. */
#define INFLATED_LAYERS 4

struct reclaim {
    struct walker walker;
    struct store *store;
    struct progress *progress;
    const struct reclaim_options *options; /* NULL unless a user asked for it */
    struct reclaimed *result;
    struct fault *fault;

    struct roots roots;
    struct marks walked;
    uint64_t marked, total;
};

static bool is_dry_run(const struct reclaim *reclaim)
{
    return reclaim->options && reclaim->options->dry_run;
}

static bool is_doomed(const struct reclaim *reclaim, const struct root *root)
{
    return reclaim->options ? root_is_removed(root) : root->expired;
}

static int mark_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    struct reclaim *reclaim = (struct reclaim *)walker;
    reclaim->marked += collector_keep(walker->blobs, ref.key);
    return 0;
}

static int mark_node(struct walker *walker, struct ref ref)
{
    struct reclaim *reclaim = (struct reclaim *)walker;
    reclaim->marked += collector_keep(walker->blobs, ref.key);
    int before = marks_add(&reclaim->walked, ref.key, WALKED);
    TRY(before);
    if (before & WALKED)
        return 0;
    TRY(progress_report(reclaim->progress, "marking", reclaim->marked, reclaim->total));
    return 1;
}

static void name_damaged_root(const struct reclaim *reclaim, const struct root *root)
{
    const struct roots *roots = &reclaim->roots;
    const char *save =
        root->kind == ROOT_OPEN ? "an open file" : roots_name(roots, root->save_name);
    fault_describe(reclaim->fault,
                   "nothing was reclaimed, because an index of '%s%s%s' is damaged; 'tractfs "
                   "check' names what is hurt: remove that or write it again first",
                   save, root->checkpoint_name ? "/" CHECKPOINTS_NAME "/" : "",
                   roots_name(roots, root->checkpoint_name));
}

static int mark_roots(struct reclaim *reclaim, bool doomed_too)
{
    TRY(disposal_roots(reclaim->store, &reclaim->roots));
    if (reclaim->roots.incomplete)
        return -ECORRUPT;
    for (size_t i = 0; i < roots_count(&reclaim->roots); i++) {
        const struct root *root = roots_at(&reclaim->roots, i);
        if (!doomed_too && is_doomed(reclaim, root))
            continue;
        int error = walk_entry(&reclaim->walker, &root->entry);
        if (is_damage(error))
            name_damaged_root(reclaim, root);
        TRY(error);
    }
    return 0;
}

static void count_forgotten(struct reclaim *reclaim, const struct root *root)
{
    const char *name = roots_name(&reclaim->roots, root->save_name);
    const char *unlisted = reclaim->options ? reclaim->options->unlisted_prefix : NULL;
    if (root->kind == ROOT_NEXT && !(unlisted && has_prefix(name, unlisted)))
        reclaim->result->removed_saves++;
    if (root->kind == ROOT_DROPPED)
        reclaim->result->removed_checkpoints++;
}

static int forget_doomed(struct reclaim *reclaim)
{
    for (size_t i = 0; i < roots_count(&reclaim->roots); i++) {
        const struct root *root = roots_at(&reclaim->roots, i);
        if (!is_doomed(reclaim, root) || !root_is_disposable(root))
            continue;
        int forgotten = disposal_forget(reclaim->store, root, is_dry_run(reclaim));
        TRY(forgotten);
        if (forgotten)
            count_forgotten(reclaim, root);
    }
    return 0;
}

static int find_orphans(struct reclaim *reclaim)
{
    bool dry_run = is_dry_run(reclaim);
    TRY(mark_roots(reclaim, false));
    TRY(forget_doomed(reclaim));
    TRY(mark_roots(reclaim, !dry_run));
    uint64_t orphans;
    TRY(collector_finish(reclaim->walker.blobs, !dry_run, &orphans));
    reclaim->result->orphans += orphans;
    return dry_run ? sweep_estimate(reclaim->store, &reclaim->result->freed) : 0;
}

static int collect(struct reclaim *reclaim)
{
    struct blobs *blobs = store_blobs(reclaim->store);
    reclaim->walker = (struct walker){.blobs = blobs, .enter = mark_node, .leaf = mark_leaf};
    reclaim->walked = (struct marks){.blobs = blobs};
    reclaim->marked = 0;
    reclaim->total = blobs_count(blobs);
    collector_begin(blobs);
    int error = find_orphans(reclaim);
    collector_end(blobs);
    marks_free(&reclaim->walked);
    roots_free(&reclaim->roots);
    return error;
}

static int collect_and_sweep(struct reclaim *reclaim, struct sweep_goal goal)
{
    /* What games write from here on may be orphaned unseen, so it does not count as swept. */
    uint64_t bytes = packs_bytes(store_packs(reclaim->store));
    TRY(collect(reclaim));
    struct swept swept;
    TRY(sweep_packs(reclaim->store, goal, reclaim->progress, &swept));
    reclaim->result->left = swept.left;
    reclaim->result->stubborn = swept.stubborn;
    return disposal_note_swept(reclaim->store, bytes - least(bytes, swept.freed));
}

int reclaim_expired(struct store *store, struct sweep_goal goal, struct progress *progress,
                    struct reclaimed *reclaimed, struct fault *fault)
{
    struct reclaim reclaim = {
        .store = store, .progress = progress, .result = reclaimed, .fault = fault};
    return collect_and_sweep(&reclaim, goal);
}

int reclaim_inflated(struct store *store, struct sweep_goal goal, struct progress *progress,
                     struct reclaimed *reclaimed)
{
    for (unsigned round = 0; round < INFLATED_LAYERS; round++) {
        int purged = purge_inflated(store, progress);
        if (purged <= 0)
            return purged == -ENOSPC ? 0 : purged;
        TRY(reclaim_expired(store, goal, progress, reclaimed, NULL));
    }
    return 0;
}

int reclaim_after_shrinking(struct store *store, struct progress *progress)
{
    struct reclaimed reclaimed = {0};
    struct sweep_goal goal = {.mode = SWEEP_CLOSE};
    TRY(reclaim_expired(store, goal, progress, &reclaimed, NULL));
    TRY(reclaim_inflated(store, goal, progress, &reclaimed));
    return sweep_protect(store);
}

int reclaim_removed(struct store *store, const struct reclaim_options *options,
                    struct sweep_goal goal, struct progress *progress, struct reclaimed *reclaimed,
                    struct fault *fault)
{
    struct reclaim reclaim = {.store = store,
                              .progress = progress,
                              .options = options,
                              .result = reclaimed,
                              .fault = fault};
    return options->dry_run ? collect(&reclaim) : collect_and_sweep(&reclaim, goal);
}
