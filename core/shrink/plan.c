#include "core/shrink/plan.h"

#include "core/blobs/relocate.h"
#include "core/index/walk.h"
#include "core/live/parts.h"
#include "core/live/roots.h"

struct planner {
    struct walker walker;
    struct plans *plans;
    struct pace *pace;
    bool current;
    uint64_t seen;
};

void plans_free(struct plans *plans)
{
    bytes_free(&plans->chunks.current.items);
    bytes_free(&plans->chunks.old.items);
    bytes_free(&plans->nodes.current.items);
    bytes_free(&plans->nodes.old.items);
    free(plans->states);
}

/* Gives the blob's state, or NULL if the blob is newer than the plan. */
static int add(struct planner *planner, struct plan *plan, struct ref ref, uint8_t **state)
{
    struct walker *walker = &planner->walker;
    struct plans *plans = planner->plans;
    struct slot slot;
    uint32_t number = blobs_find(walker->blobs, ref.key, &slot);
    *state = NULL;
    if (!number || number >= plans->slot_end)
        return 0;
    *state = plans->states + number;
    if (**state & BLOB_REACHABLE)
        return 0;
    **state |= planner->current ? BLOB_REACHABLE | BLOB_CURRENT : BLOB_REACHABLE;
    struct planned planned = {.slot = number,
                              .path = checksum(bytes_view(&walker->path), 0),
                              .position = least(walker->position / KIB, UINT32_MAX),
                              .anchor = NO_ANCHOR};
    struct planned_list *list = planner->current ? &plan->current : &plan->old;
    bytes_put(&list->items, &planned, sizeof planned);
    TRY(bytes_status(&list->items));
    planner->seen++;
    return pace_report(planner->pace, "planning", planner->seen, plans->slot_end);
}

static int plan_node(struct walker *walker, struct ref ref)
{
    struct planner *planner = (struct planner *)walker;
    uint8_t *state;
    TRY(add(planner, &planner->plans->nodes, ref, &state));
    if (!state)
        return 1;
    bool entered = *state & BLOB_ENTERED;
    *state |= BLOB_ENTERED;
    return !entered;
}

static int plan_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    struct planner *planner = (struct planner *)walker;
    uint8_t *state;
    return add(planner, &planner->plans->chunks, ref, &state);
}

static int walk_newest(struct planner *planner, const struct roots *roots, bool removed)
{
    for (size_t i = 0; i < roots_count(roots); i++) {
        const struct root *root = roots_at(roots, i);
        if (root->kind == ROOT_NEXT && root->removed == removed)
            TRY(walk_entry(&planner->walker, &root->entry));
    }
    return 0;
}

static int walk_roots(struct planner *planner, const struct roots *roots)
{
    planner->current = true;
    TRY(walk_newest(planner, roots, false));
    /* A removed save will soon be gone, so it is not worth rewriting as history. */
    TRY(walk_newest(planner, roots, true));
    planner->current = false;
    for (size_t i = roots_count(roots); i > 0; i--)
        TRY(walk_entry(&planner->walker, &roots_at(roots, i - 1)->entry));
    return 0;
}

int plans_make(struct plans *plans, struct pace *pace)
{
    struct blobs *blobs = store_blobs(pace->store);
    AUTO_ROOTS struct roots roots = {0};
    TRY(roots_take(pace->store, &roots));
    TRY(blobs_drain(blobs));
    plans->slot_end = blobs_slot_end(blobs);
    plans->states = calloc(plans->slot_end, 1);
    if (!plans->states)
        return -ENOMEM;
    struct planner planner = {.walker = {.blobs = blobs, .enter = plan_node, .leaf = plan_leaf},
                              .plans = plans,
                              .pace = pace};
    pace_lower_io(pace, true);
    int error = walk_roots(&planner, &roots);
    pace_lower_io(pace, false);
    return error;
}
