#include "core/upkeep/plan.h"

#include <string.h>

#include "core/blobs/relocate.h"
#include "core/upkeep/roots.h"

struct planner {
    struct walker walker;
    struct plans *plans;
    struct progress *progress;
    bool current;
    uint64_t seen;
};

void plans_free(struct plans *plans)
{
    bytes_free(&plans->chunks.current);
    bytes_free(&plans->chunks.old);
    bytes_free(&plans->nodes.current);
    bytes_free(&plans->nodes.old);
    bytes_free(&plans->reachable);
}

enum {
    SEEN = 1,
    ENTERED = 2
};

/* Returns whether the blob lacked the flag. One that is newer than the plan is left out. */
static int add(struct planner *planner, struct plan *plan, struct ref ref, uint8_t flag)
{
    struct walker *walker = &planner->walker;
    struct bytes *reachable = &planner->plans->reachable;
    struct slot slot;
    uint32_t number = blobs_find(walker->blobs, ref.key, &slot);
    if (!number || number >= reachable->size)
        return 1;
    uint8_t before = reachable->data[number];
    reachable->data[number] |= flag;
    if (before)
        return !(before & flag);
    struct planned planned = {number, checksum(bytes_view(&walker->path), 0),
                              least(walker->position / KIB, UINT32_MAX), NO_ANCHOR};
    struct bytes *items = planner->current ? &plan->current : &plan->old;
    bytes_put(items, &planned, sizeof planned);
    TRY(bytes_status(items));
    TRY(progress_report(planner->progress, "planning", ++planner->seen, reachable->size));
    return 1;
}

static int plan_node(struct walker *walker, struct ref ref)
{
    struct planner *planner = (struct planner *)walker;
    return add(planner, &planner->plans->nodes, ref, ENTERED);
}

static int plan_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    struct planner *planner = (struct planner *)walker;
    TRY(add(planner, &planner->plans->chunks, ref, SEEN));
    return 0;
}

int plans_make(struct store *store, struct plans *plans, struct progress *progress)
{
    AUTO_ROOTS struct roots roots = {0};
    {
        LOCKED(&store->lock);
        TRY(roots_gather(store, &roots));
    }
    TRY(blobs_drain(&store->blobs));
    size_t slots = blobs_slot_end(&store->blobs);
    if (!bytes_extend(&plans->reachable, slots))
        return -ENOMEM;
    memset(plans->reachable.data, 0, slots);
    struct planner planner = {
        .walker = {.blobs = &store->blobs, .enter = plan_node, .leaf = plan_leaf},
        .plans = plans,
        .progress = progress,
        .current = true};
    for (size_t i = 0; i < roots_count(&roots); i++)
        if (roots_at(&roots, i)->kind == ROOT_NEXT)
            TRY(walk_entry(&planner.walker, &roots_at(&roots, i)->entry));
    planner.current = false;
    for (size_t i = roots_count(&roots); i--;)
        TRY(walk_entry(&planner.walker, &roots_at(&roots, i)->entry));
    return 0;
}
