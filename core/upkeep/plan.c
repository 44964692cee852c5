#include "core/upkeep/plan.h"

#include <string.h>

#include "core/blobs/relocate.h"
#include "core/upkeep/roots.h"

/* Old blobs whose anchors are within this many of each other go version by version. */
#define NEIGHBOURHOOD 16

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

static uint64_t spot(const struct planned *planned)
{
    return (uint64_t)planned->path << 32 | planned->position;
}

static int order_spots(const void *a, const void *b, void *current)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const struct planned *items = current;
    int order = order_of(spot(items + left), spot(items + right));
    return order ? order : order_of(left, right);
}

static uint32_t find_anchor(const struct plan *plan, const uint32_t *by_spot,
                            const struct planned *old)
{
    const struct planned *current = BYTES_ITEMS(&plan->current, struct planned);
    size_t count = BYTES_COUNT(&plan->current, struct planned), low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spot(current + by_spot[middle]) <= spot(old))
            low = middle + 1;
        else
            high = middle;
    }
    if (low && current[by_spot[low - 1]].path == old->path)
        return by_spot[low - 1];
    return low < count && current[by_spot[low]].path == old->path ? by_spot[low] : NO_ANCHOR;
}

/* By now an old blob's position is its rank in the walk. Those whose path is gone come last, with
 * each path's versions together. */
static int order_old(const void *a, const void *b)
{
    const struct planned *left = a, *right = b;
    int order = order_of(left->anchor / NEIGHBOURHOOD, right->anchor / NEIGHBOURHOOD);
    if (!order && left->anchor == NO_ANCHOR)
        order = order_of(left->path, right->path);
    return order ? order : order_of(left->position, right->position);
}

static int arrange(struct plan *plan)
{
    size_t count = BYTES_COUNT(&plan->current, struct planned);
    AUTO_FREE uint32_t *by_spot = malloc((count + 1) * sizeof *by_spot);
    if (!by_spot)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        by_spot[i] = i;
    qsort_r(by_spot, count, sizeof *by_spot, order_spots, plan->current.data);
    for (size_t i = 0; i < BYTES_COUNT(&plan->old, struct planned); i++) {
        struct planned *old = BYTES_ITEMS(&plan->old, struct planned) + i;
        old->anchor = find_anchor(plan, by_spot, old);
        old->position = i;
    }
    bytes_sort(&plan->old, sizeof(struct planned), order_old);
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
    TRY(arrange(&plans->chunks));
    return arrange(&plans->nodes);
}
