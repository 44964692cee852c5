#include "core/shrink/merging.h"

#include "core/blobs/encoding.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"

/* A group is taken apart when one part in this many is of no use where it is. */
#define WASTE_SHARE 8
/* Beyond what it must, a compaction rewrites this many times the change, and the minimum. */
#define BUDGET_FACTOR 4
#define BUDGET_MIN (4 * MIB)
/* Less than this of the newest state may lie in a group of history. */
#define STRAY_CURRENT (64 * KIB)
/* History whose bases have moved this far away is written against the newest state again. */
#define DRIFTED_SIZE (40 * MIB)
#define DRIFTED_GROUPS 64
#define DRIFTED_DEPTH 12
/* The top tier is never merged. */
#define TIERS GROUP_TIER

const struct group_sizes *group_sizes_in(const struct blobs *blobs, bool nodes)
{
    static const struct group_sizes chunks = {MIB, 4 * MIB, 6 * MIB, 16 * MIB};
    static const struct group_sizes indexes = {256 * KIB, MIB, MIB, 4 * MIB};
    /* An engine reads areas one by one, with no kernel's cache before it. */
    static const struct group_sizes quick_chunks = {64 * KIB, 128 * KIB, 0, MIB};
    static const struct group_sizes quick_indexes = {16 * KIB, 64 * KIB, 0, 128 * KIB};
    if (blobs->favours_speed)
        return nodes ? &quick_indexes : &quick_chunks;
    return nodes ? &indexes : &chunks;
}

static size_t add_roots(const struct graph *graph, struct blobs *blobs, const struct slot *delta,
                        unsigned *records, uint32_t *roots, size_t count)
{
    AUTO_BYTES struct bytes buffer = {0};
    struct record record;
    *records += 1;
    if (*records > COST_MAX || packs_read_head(blobs->packs, delta->place, &buffer, &record) < 0)
        return count;
    for (struct reader keys = reader_of(record.bases); keys.rest.size && count < DELTA_ROOTS_MAX;) {
        struct slot base;
        uint32_t number = blobs_find(blobs, reader_fixed(&keys, 8), &base);
        if (!number || number >= graph->slot_end)
            continue;
        if (slot_is_loose_delta(&base))
            count = add_roots(graph, blobs, &base, records, roots, count);
        else
            roots[count++] = number;
    }
    return count;
}

size_t delta_roots(const struct graph *graph, struct blobs *blobs, const struct slot *delta,
                   uint32_t roots[DELTA_ROOTS_MAX])
{
    unsigned records = 0;
    return slot_is_loose_delta(delta) ? add_roots(graph, blobs, delta, &records, roots, 0) : 0;
}

static bool is_loose(const struct graph *graph, uint32_t number, const struct slot *slot)
{
    uint8_t state = graph->survey->states[number];
    if (!(state & BLOB_REACHABLE) || slot->flags & SLOT_PENDING)
        return false;
    /* A load can bring back a chunk that is derived, which is too slow for the newest state. */
    if (record_is_derived(slot->type) && !(slot->type & RECORD_PLAIN))
        return state & BLOB_CURRENT;
    return !(slot->type & RECORD_COMPACT);
}

/* A delta that moved without its base would grow to its full size. */
static void move_delta_roots(struct graph *graph, struct blobs *blobs, const struct slot *delta)
{
    uint32_t roots[DELTA_ROOTS_MAX];
    size_t count = delta_roots(graph, blobs, delta, roots);
    for (size_t i = 0; i < count; i++) {
        struct slot root;
        if (blobs_slot(blobs, roots[i], &root) && is_loose(graph, roots[i], &root))
            graph->survey->states[roots[i]] |= BLOB_MOVING;
    }
}

/* Gives the bytes of the blobs that it chose. */
static int choose_loose(struct merge *merge, struct graph *graph, struct pace *pace,
                        uint64_t *change)
{
    struct blobs *blobs = store_blobs(pace->store);
    uint8_t *states = graph->survey->states;
    for (uint32_t number = 1; number < graph->slot_end; number++) {
        struct slot slot;
        if (!blobs_slot(blobs, number, &slot) || !is_loose(graph, number, &slot))
            continue;
        if (slot.cost == COST_OF_NOISE && states[number] & BLOB_CURRENT && !pace->thorough)
            continue;
        states[number] |= BLOB_MOVING;
        merge->owed += record_is_derived(slot.type) ? slot.size : slot.length;
        *change += slot.size;
        move_delta_roots(graph, blobs, &slot);
        TRY(pace_report(pace, "planning", number, graph->slot_end));
    }
    return 0;
}

static bool is_history(const struct home *home)
{
    return home->role & GROUP_HISTORY;
}

static bool must_leave(struct graph *graph, struct home *home, bool thorough)
{
    /* A sweep cannot copy a group that is vacated, and would compress it again less well. */
    if (home->vacated || (thorough && !(home->role & GROUP_THOROUGH)))
        return true;
    uint32_t useful = is_history(home) ? home->reachable : home->current;
    uint32_t waste = home->size - useful;
    uint32_t tolerated = thorough ? 0 : home->size / WASTE_SHARE;
    if (waste > tolerated)
        return true;
    if (!is_history(home))
        return false;
    /* As after a load. */
    if (!(home->role & GROUP_COPIES) && home->current >= STRAY_CURRENT)
        return true;
    struct reach reach = graph_reach_of(graph, home);
    return reach.size > DRIFTED_SIZE || reach.groups > DRIFTED_GROUPS ||
           reach.depth > DRIFTED_DEPTH;
}

/* History may stand on blobs that move, so long as they are not garbage. The newest state may not:
 * they would become history, which is slow to read. */
static bool loses_a_base(const struct graph *graph, const struct home *home, bool thorough)
{
    for (size_t i = 0; i < home->base_count; i++) {
        uint32_t slot = graph_base(graph, home, i);
        const struct home *base = graph_home_of(graph, slot);
        if (!base)
            return true;
        bool garbage = !(graph->survey->states[slot] & BLOB_REACHABLE);
        if (garbage && thorough)
            return true;
        if (base->leaving && (garbage || !is_history(home)))
            return true;
    }
    return false;
}

static void spread_leaving(struct graph *graph, bool thorough)
{
    for (bool spread = true; spread;) {
        spread = false;
        for (uint32_t index = 0; index < graph->homes.count; index++) {
            struct home *home = &graph->homes.items[index];
            if (!home->leaving && loses_a_base(graph, home, thorough)) {
                home->leaving = true;
                spread = true;
            }
        }
    }
}

static bool has_waste(const struct graph *graph, const struct home *home)
{
    (void)graph;
    return home->current < home->size;
}

static bool is_underfull(const struct graph *graph, const struct home *home)
{
    return home->size < group_sizes_in(graph->blobs, home->nodes)->current / 2;
}

static void spend_on_current(struct graph *graph,
                             bool (*wanted)(const struct graph *graph, const struct home *home),
                             uint64_t *budget)
{
    for (uint32_t index = 0; index < graph->homes.count; index++) {
        struct home *home = &graph->homes.items[index];
        if (home->leaving || is_history(home) || !wanted(graph, home) || home->size > *budget)
            continue;
        home->leaving = true;
        *budget -= home->size;
    }
}

/* Merging gains nothing for what hardly compresses. */
static bool is_mergeable(const struct graph *graph, const struct home *home, bool nodes)
{
    return is_history(home) && !home->leaving && home->nodes == nodes &&
           (home->role & GROUP_TIER) < TIERS &&
           (home->length < home->size - home->size / WASTE_SHARE || is_underfull(graph, home));
}

/* The bytes of the plan's blobs that are about to be written as history. */
static uint64_t new_history(const struct graph *graph, const struct plan *plan)
{
    const struct planned_list *lists[] = {&plan->old, &plan->current};
    uint64_t bytes = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            uint32_t number = lists[list]->items[i].slot;
            const struct home *home = graph_home_of(graph, number);
            bool moving = home ? home->leaving : graph->survey->states[number] & BLOB_MOVING;
            /* Which current blobs are copies is not known yet, so a loose one may be. */
            bool history = lists[list] == &plan->old || !home || is_history(home);
            struct slot slot;
            if (moving && history && blobs_slot(graph->blobs, number, &slot))
                bytes += slot.size;
        }
    }
    return bytes;
}

static uint8_t merge_tiers(struct graph *graph, const struct plan *plan, bool nodes)
{
    uint64_t total = new_history(graph, plan);
    if (!total)
        return 0;
    uint64_t in_tier[TIERS] = {0};
    for (uint32_t index = 0; index < graph->homes.count; index++) {
        const struct home *home = &graph->homes.items[index];
        if (is_mergeable(graph, home, nodes))
            in_tier[home->role & GROUP_TIER] += home->reachable;
    }
    uint8_t tier = 0;
    total += in_tier[0];
    while (tier + 1 < TIERS && total > (uint64_t)group_sizes_in(graph->blobs, nodes)->history
                                           << tier) {
        tier++;
        total += in_tier[tier];
    }
    /* The lowest tier is one group, which is always rewritten. */
    for (uint32_t index = 0; index < graph->homes.count; index++) {
        struct home *home = &graph->homes.items[index];
        if (is_mergeable(graph, home, nodes) && (home->role & GROUP_TIER) < greatest(tier, 1))
            home->leaving = true;
    }
    return tier;
}

static uint64_t owed_by(const struct home *home)
{
    uint64_t misplaced = home->size - home->current;
    if (is_history(home))
        misplaced = home->size - home->reachable;
    /* What is current and slow to read counts at its full size. */
    uint64_t slow = is_history(home) && !(home->role & GROUP_COPIES) ? home->current : 0;
    return slow + misplaced * home->length / home->size;
}

static void mark_moving(struct merge *merge, struct graph *graph, struct blobs *blobs,
                        bool current_only)
{
    uint8_t *states = graph->survey->states;
    for (uint32_t number = 1; number < graph->slot_end; number++) {
        const struct home *home = graph_home_of(graph, number);
        struct slot slot;
        if (!(states[number] & BLOB_REACHABLE) || !blobs_slot(blobs, number, &slot))
            continue;
        if (home && home->leaving)
            states[number] |= BLOB_MOVING;
        if (states[number] & BLOB_MOVING)
            merge->moving += slot.size;
        if (home || states[number] & BLOB_MOVING)
            merge->compressible += slot.size;
        if (current_only && !(states[number] & BLOB_CURRENT))
            states[number] &= ~BLOB_MOVING;
    }
}

int merge_choose(struct merge *merge, const struct plans *plans, struct graph *graph,
                 struct pace *pace, bool current_only)
{
    struct blobs *blobs = store_blobs(pace->store);
    *merge = (struct merge){0};
    uint64_t change = 0;
    TRY(choose_loose(merge, graph, pace, &change));
    for (uint32_t index = 0; index < graph->homes.count; index++) {
        struct home *home = &graph->homes.items[index];
        home->leaving = must_leave(graph, home, pace->thorough);
    }
    spread_leaving(graph, pace->thorough);
    for (uint32_t index = 0; index < graph->homes.count; index++) {
        const struct home *home = &graph->homes.items[index];
        if (home->leaving && home->reachable)
            merge->owed += owed_by(home);
    }
    uint64_t budget = change && current_only ? BUDGET_MIN + BUDGET_FACTOR * change : 0;
    spend_on_current(graph, has_waste, &budget);
    spend_on_current(graph, is_underfull, &budget);
    spread_leaving(graph, pace->thorough);
    if (!current_only) {
        merge->chunk_tier = merge_tiers(graph, &plans->chunks, false);
        merge->node_tier = merge_tiers(graph, &plans->nodes, true);
        spread_leaving(graph, pace->thorough);
    }
    mark_moving(merge, graph, blobs, current_only);
    return 0;
}
