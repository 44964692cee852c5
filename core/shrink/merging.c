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

const struct group_sizes chunk_group_sizes = {MIB, 4 * MIB, 6 * MIB, 16 * MIB};
const struct group_sizes node_group_sizes = {256 * KIB, MIB, MIB, 4 * MIB};

static const struct group_sizes *sizes_of(bool nodes)
{
    return nodes ? &node_group_sizes : &chunk_group_sizes;
}

static size_t add_roots(const struct layout *layout, struct blobs *blobs, const struct slot *delta,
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
        if (!number || number >= layout->plans->slot_end)
            continue;
        if (slot_is_loose_delta(&base))
            count = add_roots(layout, blobs, &base, records, roots, count);
        else
            roots[count++] = number;
    }
    return count;
}

size_t delta_roots(const struct layout *layout, struct blobs *blobs, const struct slot *delta,
                   uint32_t roots[DELTA_ROOTS_MAX])
{
    unsigned records = 0;
    return slot_is_loose_delta(delta) ? add_roots(layout, blobs, delta, &records, roots, 0) : 0;
}

static bool is_loose(const struct layout *layout, uint32_t number, const struct slot *slot)
{
    uint8_t state = layout->plans->states[number];
    if (!(state & BLOB_REACHABLE) || slot->flags & SLOT_PENDING)
        return false;
    /* A load can bring back a chunk that is derived, which is too slow for the newest state. */
    if (record_is_derived(slot->type) && !(slot->type & RECORD_PLAIN))
        return state & BLOB_CURRENT;
    return !(slot->type & RECORD_COMPACT);
}

/* A delta that moved without its base would grow to its full size. */
static void move_delta_roots(struct layout *layout, struct blobs *blobs, const struct slot *delta)
{
    uint32_t roots[DELTA_ROOTS_MAX];
    size_t count = delta_roots(layout, blobs, delta, roots);
    for (size_t i = 0; i < count; i++) {
        struct slot root;
        if (blobs_slot(blobs, roots[i], &root) && is_loose(layout, roots[i], &root))
            layout->plans->states[roots[i]] |= BLOB_MOVING;
    }
}

/* Gives the bytes of the blobs that it chose. */
static int choose_loose(struct merge *merge, struct layout *layout, struct pace *pace,
                        uint64_t *change)
{
    struct blobs *blobs = store_blobs(pace->store);
    uint8_t *states = layout->plans->states;
    for (uint32_t number = 1; number < layout->plans->slot_end; number++) {
        struct slot slot;
        if (!blobs_slot(blobs, number, &slot) || !is_loose(layout, number, &slot))
            continue;
        if (slot.cost == COST_OF_NOISE && states[number] & BLOB_CURRENT && !pace->thorough)
            continue;
        states[number] |= BLOB_MOVING;
        merge->owed += record_is_derived(slot.type) ? slot.size : slot.length;
        *change += slot.size;
        move_delta_roots(layout, blobs, &slot);
        TRY(pace_report(pace, "planning", number, layout->plans->slot_end));
    }
    return 0;
}

static bool is_history(const struct home *home)
{
    return home->role & GROUP_HISTORY;
}

static bool must_leave(struct layout *layout, struct home *home, bool thorough)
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
    struct reach reach = layout_reach_of(layout, home);
    return reach.size > DRIFTED_SIZE || reach.groups > DRIFTED_GROUPS ||
           reach.depth > DRIFTED_DEPTH;
}

/* History may stand on blobs that move, so long as they are not garbage. The newest state may not:
 * they would become history, which is slow to read. */
static bool loses_a_base(const struct layout *layout, const struct home *home, bool thorough)
{
    for (size_t i = 0; i < home->base_count; i++) {
        uint32_t slot = layout_base(layout, home, i);
        const struct home *base = layout_home_of(layout, slot);
        bool garbage = !(layout->plans->states[slot] & BLOB_REACHABLE);
        if (!base || (garbage && thorough))
            return true;
        if (base->leaving && (garbage || !is_history(home)))
            return true;
    }
    return false;
}

static void spread_leaving(struct layout *layout, bool thorough)
{
    for (bool spread = true; spread;) {
        spread = false;
        for (uint32_t index = 0; index < layout_home_count(layout); index++) {
            struct home *home = layout_home(layout, index);
            if (!home->leaving && loses_a_base(layout, home, thorough)) {
                home->leaving = true;
                spread = true;
            }
        }
    }
}

static bool has_waste(const struct home *home)
{
    return home->current < home->size;
}

static bool is_underfull(const struct home *home)
{
    return home->size < sizes_of(home->nodes)->current / 2;
}

static void spend_on_current(struct layout *layout, bool (*wanted)(const struct home *home),
                             uint64_t *budget)
{
    for (uint32_t index = 0; index < layout_home_count(layout); index++) {
        struct home *home = layout_home(layout, index);
        if (home->leaving || is_history(home) || !wanted(home) || home->size > *budget)
            continue;
        home->leaving = true;
        *budget -= home->size;
    }
}

/* Merging gains nothing for what hardly compresses. */
static bool is_mergeable(const struct home *home, bool nodes)
{
    return is_history(home) && !home->leaving && home->nodes == nodes &&
           (home->role & GROUP_TIER) < TIERS &&
           (home->length < home->size - home->size / WASTE_SHARE || is_underfull(home));
}

/* The bytes of the plan's blobs that are about to be written as history. */
static uint64_t new_history(const struct layout *layout, struct blobs *blobs, bool nodes)
{
    const struct plan *plan = nodes ? &layout->plans->nodes : &layout->plans->chunks;
    const struct planned_list *lists[] = {&plan->old, &plan->current};
    uint64_t bytes = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < planned_count(lists[list]); i++) {
            uint32_t number = planned_at(lists[list], i)->slot;
            const struct home *home = layout_home_of(layout, number);
            bool moving = home ? home->leaving : layout->plans->states[number] & BLOB_MOVING;
            /* Which current blobs are copies is not known yet, so a loose one may be. */
            bool history = lists[list] == &plan->old || !home || is_history(home);
            struct slot slot;
            if (moving && history && blobs_slot(blobs, number, &slot))
                bytes += slot.size;
        }
    }
    return bytes;
}

static uint8_t merge_tiers(struct layout *layout, struct blobs *blobs, bool nodes)
{
    uint64_t total = new_history(layout, blobs, nodes);
    if (!total)
        return 0;
    uint64_t in_tier[TIERS] = {0};
    for (uint32_t index = 0; index < layout_home_count(layout); index++) {
        const struct home *home = layout_home(layout, index);
        if (is_mergeable(home, nodes))
            in_tier[home->role & GROUP_TIER] += home->reachable;
    }
    uint8_t tier = 0;
    total += in_tier[0];
    while (tier + 1 < TIERS && total > (uint64_t)sizes_of(nodes)->history << tier) {
        tier++;
        total += in_tier[tier];
    }
    /* The lowest tier is one group, which is always rewritten. */
    for (uint32_t index = 0; index < layout_home_count(layout); index++) {
        struct home *home = layout_home(layout, index);
        if (is_mergeable(home, nodes) && (home->role & GROUP_TIER) < greatest(tier, 1))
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

static void mark_moving(struct merge *merge, struct layout *layout, struct blobs *blobs,
                        bool current_only)
{
    uint8_t *states = layout->plans->states;
    for (uint32_t number = 1; number < layout->plans->slot_end; number++) {
        const struct home *home = layout_home_of(layout, number);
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

int merge_choose(struct merge *merge, struct layout *layout, struct pace *pace, bool current_only)
{
    struct blobs *blobs = store_blobs(pace->store);
    *merge = (struct merge){0};
    uint64_t change = 0;
    TRY(choose_loose(merge, layout, pace, &change));
    for (uint32_t index = 0; index < layout_home_count(layout); index++) {
        struct home *home = layout_home(layout, index);
        home->leaving = must_leave(layout, home, pace->thorough);
    }
    spread_leaving(layout, pace->thorough);
    for (uint32_t index = 0; index < layout_home_count(layout); index++) {
        const struct home *home = layout_home(layout, index);
        if (home->leaving && home->reachable)
            merge->owed += owed_by(home);
    }
    uint64_t budget = change && current_only ? BUDGET_MIN + BUDGET_FACTOR * change : 0;
    spend_on_current(layout, has_waste, &budget);
    spend_on_current(layout, is_underfull, &budget);
    spread_leaving(layout, pace->thorough);
    if (!current_only) {
        merge->chunk_tier = merge_tiers(layout, blobs, false);
        merge->node_tier = merge_tiers(layout, blobs, true);
        spread_leaving(layout, pace->thorough);
    }
    mark_moving(merge, layout, blobs, current_only);
    return 0;
}
