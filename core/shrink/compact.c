#include "core/shrink/compact.h"

#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/shrink/arrange.h"
#include "core/shrink/grouping.h"
#include "core/shrink/merging.h"

/* An idle daemon waits until this share of the store is owed, or else the maximum. */
#define OWED_SHARE 32
#define OWED_MAX (2 * MIB)
/* How deep a base may lie. The newest state stands on at most one earlier change. */
#define CURRENT_DEPTH 2
#define ANCHOR_DEPTH 6
#define LIKENESS_DEPTH 4
/* Sketch features in common that make a blob worth trying as a base. */
#define CURRENT_VOTES 2
#define BASES_BY_SKETCH 2
#define NEIGHBOURS 3
/* One with this much history ends its group. The next one's anchors would be too far behind it for
 * zstd to search them well. */
#define LARGE_NEIGHBOURHOOD (4 * MIB)
/* See lead_of. */
#define LEAD_SIZE (3 * MIB / 2)
#define LEAD_BLOBS_MAX 1024

/* More versions in a group make history smaller, and slower to read. Twice a group and its
 * reach, with their dictionaries, must stay within `readable_history`. */
static const struct group_sizes thorough_group_sizes = {.current = MIB,
                                                        .history = RECORD_DATA_MAX - BLOB_MAX,
                                                        .current_reach = 6 * MIB,
                                                        .history_reach = 28 * MIB};

struct compaction {
    struct pace *pace;
    enum compact_part part;
    struct blobs *blobs;
    struct plans plans;
    struct graph graph;
    struct merge merge;
    struct likeness likeness;
    struct similar settled; /* of the blobs that may serve as bases */
    struct grouping grouping;
    const struct group_sizes *sizes; /* of what is being written */
    uint32_t neighbours[NEIGHBOURS]; /* the slots of the last current blobs that were added */
    size_t added;
    struct planned_list lead; /* the old blobs that came just before the group in hand */
    uint64_t done;            /* bytes */
};

static void compaction_free(struct compaction *compaction)
{
    plans_free(&compaction->plans);
    graph_free(&compaction->graph);
    likeness_free(&compaction->likeness);
    similar_destroy(&compaction->settled);
    grouping_free(&compaction->grouping);
}

/* The lead goes last in the dictionary, where it is nearest to the members. */
static int write_group(struct compaction *compaction)
{
    struct reach_limit limit = {compaction->sizes->history_reach, ANCHOR_DEPTH};
    for (size_t i = 0; i < compaction->lead.count; i++)
        grouping_offer_base(&compaction->grouping, compaction->lead.items[i].slot, limit);
    compaction->lead.count = 0;
    return grouping_write(&compaction->grouping);
}

/* Starts a new group if this one has no room for what the base depends on. */
static int insist_on_base(struct compaction *compaction, uint32_t slot, struct reach_limit limit)
{
    if (grouping_offer_base(&compaction->grouping, slot, limit) != BASE_NO_ROOM)
        return 0;
    TRY(write_group(compaction));
    grouping_offer_base(&compaction->grouping, slot, limit);
    return 0;
}

/* The blobs that a loose delta stands on, and those that its sketch points at. */
static size_t find_candidates(struct compaction *compaction, uint32_t number, unsigned votes,
                              uint32_t candidates[DELTA_ROOTS_MAX + BASES_BY_SKETCH])
{
    struct slot slot;
    size_t count = 0;
    if (blobs_slot(compaction->blobs, number, &slot))
        count = delta_roots(&compaction->graph, compaction->blobs, &slot, candidates);
    struct resemblance found[SKETCH_FEATURES];
    const struct sketch *sketch = compaction->likeness.sketches + number;
    size_t alike = least(similar_find(&compaction->settled, sketch, found), BASES_BY_SKETCH);
    for (size_t i = 0; i < alike && found[i].votes >= votes; i++)
        candidates[count++] = found[i].slot;
    return count;
}

/* A base makes the newest state slower to read and ties two groups together, so it must be another
 * version of the blob, and not merely as good as the blobs before it, which are in the group. */
static int offer_other_versions(struct compaction *compaction, const struct planned *item,
                                struct view data)
{
    struct likeness *likeness = &compaction->likeness;
    struct reach_limit limit = {compaction->sizes->current_reach, CURRENT_DEPTH};
    uint32_t candidates[DELTA_ROOTS_MAX + BASES_BY_SKETCH];
    size_t count = find_candidates(compaction, item->slot, CURRENT_VOTES, candidates);
    size_t usual = 0;
    for (size_t i = 0; i < count; i++) {
        const struct home *home = graph_home_of(&compaction->graph, candidates[i]);
        if (!home || home->leaving || home->role & GROUP_HISTORY)
            continue;
        if (!usual)
            usual = likeness_size_beside(likeness, data, compaction->neighbours, NEIGHBOURS);
        if (is_clearly_smaller(likeness_size_beside(likeness, data, candidates + i, 1), usual))
            TRY(insist_on_base(compaction, candidates[i], limit));
    }
    return 0;
}

/* The current blob at the anchor, and those on either side of it in the same area. */
static int offer_anchors(struct compaction *compaction, const struct planned_list *current,
                         uint32_t anchor)
{
    struct reach_limit limit = {compaction->sizes->history_reach, ANCHOR_DEPTH};
    if (anchor >= current->count)
        return 0;
    TRY(insist_on_base(compaction, current->items[anchor].slot, limit));
    size_t end = least(anchor + 2, current->count);
    for (size_t i = anchor > 0 ? anchor - 1 : 0; i < end; i++)
        if (current->items[i].path == current->items[anchor].path)
            grouping_offer_base(&compaction->grouping, current->items[i].slot, limit);
    return 0;
}

static void offer_alike(struct compaction *compaction, const struct planned *item)
{
    struct reach_limit limit = {compaction->sizes->history_reach * 3 / 4, LIKENESS_DEPTH};
    uint32_t candidates[DELTA_ROOTS_MAX + BASES_BY_SKETCH];
    size_t count = find_candidates(compaction, item->slot, 1, candidates);
    for (size_t i = 0; i < count; i++)
        grouping_offer_base(&compaction->grouping, candidates[i], limit);
}

/* Gives empty bytes if the blob is not to be written. */
static int take_up(struct compaction *compaction, const struct planned *item, struct blob *blob)
{
    if (!(compaction->plans.survey.states[item->slot] & BLOB_MOVING))
        return 0;
    TRY(pace_report(compaction->pace, "compacting", compaction->done, compaction->merge.moving));
    TRY(likeness_fetch(&compaction->likeness, item->slot, blob));
    compaction->done += blob->data.size;
    return 0;
}

static int add_member(struct compaction *compaction, const struct planned *item, struct view data,
                      size_t group_size)
{
    struct grouping *grouping = &compaction->grouping;
    grouping_add(grouping, item->slot, data);
    return group_is_full(&grouping->group, group_size) ? write_group(compaction) : 0;
}

static void begin_groups(struct compaction *compaction, uint8_t type, uint8_t role)
{
    compaction->grouping.type = type;
    compaction->grouping.group.cost = GROUP_HAS_ROLE | role;
    if (compaction->pace->thorough)
        compaction->grouping.group.cost |= GROUP_THOROUGH;
}

/* The current blobs of one area, as indexes in their list. */
struct span {
    size_t first, end;
    uint64_t moving; /* bytes */
};

static struct span area_from(const struct compaction *compaction,
                             const struct planned_list *current, size_t first)
{
    struct span span = {.first = first, .end = first};
    for (; span.end < current->count; span.end++) {
        const struct planned *item = &current->items[span.end];
        struct slot slot;
        if (item->path != current->items[first].path)
            break;
        if (compaction->plans.survey.states[item->slot] & BLOB_MOVING &&
            item->anchor == NO_ANCHOR && blobs_slot(compaction->blobs, item->slot, &slot))
            span.moving += slot.size;
    }
    return span;
}

static int add_area(struct compaction *compaction, const struct planned_list *current,
                    struct span span, size_t group_size)
{
    for (size_t i = span.first; i < span.end; i++) {
        const struct planned *item = &current->items[i];
        AUTO_BLOB struct blob blob = {0};
        if (item->anchor == NO_ANCHOR)
            TRY(take_up(compaction, item, &blob));
        if (!blob.data.size)
            continue;
        TRY(offer_other_versions(compaction, item, blob.data));
        TRY(add_member(compaction, item, blob.data, group_size));
        compaction->neighbours[compaction->added++ % NEIGHBOURS] = item->slot;
    }
    return 0;
}

/* A large area gets groups of its own, all of one size, so that reading it decodes nothing else. */
static int write_areas(struct compaction *compaction, const struct planned_list *current,
                       bool large)
{
    size_t usual = compaction->sizes->current;
    for (size_t first = 0; first < current->count;) {
        struct span span = area_from(compaction, current, first);
        first = span.end;
        if (!span.moving || large != (span.moving >= usual))
            continue;
        size_t groups = (span.moving + usual / 2) / usual;
        TRY(add_area(compaction, current, span, large ? span.moving / groups : usual));
        if (large)
            TRY(grouping_write(&compaction->grouping));
    }
    return grouping_write(&compaction->grouping);
}

static int write_current(struct compaction *compaction, const struct plan *plan, uint8_t type)
{
    begin_groups(compaction, type, 0);
    TRY(write_areas(compaction, &plan->current, true));
    return write_areas(compaction, &plan->current, false);
}

/* A group that starts in the middle of a neighbourhood has lost sight of the newer versions, which
 * are more like its members than the current one is. Its *lead* is the last of those. */
static struct planned_list lead_of(const struct compaction *compaction, const struct plan *plan,
                                   size_t index)
{
    const struct planned_list *old = &plan->old;
    size_t first = index, size = 0;
    struct slot slot;
    while (first && size < LEAD_SIZE && index - first < LEAD_BLOBS_MAX &&
           are_neighbours(plan, old->items + first - 1, old->items + index) &&
           blobs_slot(compaction->blobs, old->items[first - 1].slot, &slot)) {
        size += slot.size;
        first--;
    }
    return (struct planned_list){old->items + first, index - first};
}

static int write_history(struct compaction *compaction, const struct plan *plan, uint8_t type,
                         uint8_t tier)
{
    if (compaction->part == COMPACT_CURRENT)
        return 0;
    begin_groups(compaction, type, GROUP_HISTORY | tier);
    uint64_t neighbourhood_start = compaction->done;
    for (size_t i = 0; i < plan->old.count; i++) {
        const struct planned *item = &plan->old.items[i];
        if (i && plan->has_leads && !are_neighbours(plan, item - 1, item)) {
            if (compaction->done - neighbourhood_start >= LARGE_NEIGHBOURHOOD)
                TRY(write_group(compaction));
            neighbourhood_start = compaction->done;
        }
        AUTO_BLOB struct blob blob = {0};
        TRY(take_up(compaction, item, &blob));
        if (!blob.data.size)
            continue;
        TRY(offer_anchors(compaction, &plan->current, item->anchor));
        offer_alike(compaction, item);
        if (plan->has_leads && !compaction->grouping.group.members.count)
            compaction->lead = lead_of(compaction, plan, i);
        TRY(add_member(compaction, item, blob.data, compaction->sizes->history));
    }
    return write_group(compaction);
}

/* The strongest levels manage a few megabytes a second. Unless it is thorough, a compaction goes by
 * the whole store, so that it does as well in many small steps as in one, and no better. */
static int choose_level(const struct compaction *compaction, bool thorough)
{
    const struct merge *merge = &compaction->merge;
    uint64_t bytes = thorough ? merge->moving : merge->compressible;
    if (bytes > 1024 * MIB || (compaction->blobs->favours_speed && !thorough))
        return 7;
    if (bytes > 96 * MIB)
        return 10;
    return thorough || merge->moving <= 40 * MIB ? 19 : 16;
}

static int write_moving(struct compaction *compaction)
{
    struct pace *pace = compaction->pace;
    struct plans *plans = &compaction->plans;
    struct likeness *likeness = &compaction->likeness;
    TRY(similar_init_for(&compaction->settled, plans->survey.slot_end));
    TRY(graph_read_sketches(&compaction->graph, pace, &compaction->settled));
    TRY(likeness_init(likeness, &compaction->graph, pace));
    plans->chunks.has_leads = pace->thorough;
    TRY(plan_arrange(&plans->chunks, plans, likeness, &compaction->settled, pace));
    TRY(plan_arrange(&plans->nodes, plans, likeness, &compaction->settled, pace));

    /* Current chunks keep their sketches: they are what the next save will resemble. */
    compaction->sizes =
        pace->thorough ? &thorough_group_sizes : group_sizes_in(compaction->blobs, false);
    TRY(write_current(compaction, &plans->chunks, RECORD_SKETCHED));
    TRY(write_history(compaction, &plans->chunks, 0, compaction->merge.chunk_tier));
    compaction->sizes = group_sizes_in(compaction->blobs, true);
    TRY(write_current(compaction, &plans->nodes, RECORD_NODES));
    return write_history(compaction, &plans->nodes, RECORD_NODES, compaction->merge.node_tier);
}

static bool is_worth_doing(const struct compaction *compaction)
{
    if (!compaction->merge.moving)
        return false;
    if (!compaction->pace->idler || *compaction->grouping.written)
        return true;
    uint64_t stored = packs_bytes(compaction->blobs->packs);
    return compaction->merge.owed >= least(stored / OWED_SHARE, OWED_MAX);
}

static int plan_and_write(struct compaction *compaction)
{
    struct pace *pace = compaction->pace;
    TRY(graph_read(&compaction->graph, &compaction->plans.survey, pace));
    TRY(merge_choose(&compaction->merge, &compaction->plans, &compaction->graph, pace,
                     compaction->part == COMPACT_CURRENT));
    if (!is_worth_doing(compaction))
        return 0;
    TRY(pace_require_room(pace, 0));
    compaction->grouping.level = choose_level(compaction, pace->thorough);
    return write_moving(compaction);
}

int compact_store(struct pace *pace, enum compact_part part, uint64_t *compacted)
{
    AUTO(compaction_free)
    struct compaction compaction = {.pace = pace, .part = part, .blobs = store_blobs(pace->store)};
    compaction.grouping = (struct grouping){.pace = pace,
                                            .graph = &compaction.graph,
                                            .likeness = &compaction.likeness,
                                            .settled = &compaction.settled,
                                            .written = compacted,
                                            .strong_level = {.grace = 1}};
    /* What a small cache has borrowed comes out of zstd's share of the daemon's memory. */
    compaction.grouping.compressor.small_tables =
        compaction.blobs->cache.capacity < COMPACT_CACHE_MIN;
    TRY(plans_make(&compaction.plans, pace));
    pace_lower_io(pace, true);
    int error = plan_and_write(&compaction);
    pace_lower_io(pace, false);
    return error;
}
