#include "core/shrink/layout.h"

#include "core/blobs/relocate.h"
#include "core/live/parts.h"

/* No group may need more than this. A delta can stand on five groups and add six records to a
 * chain, and the reader's own limits allow for that. */
#define READABLE_WORK (96 * MIB)
#define READABLE_GROUPS 96
#define READABLE_DEPTH 20
/* Only a damaged or hostile store has longer chains, or cycles. */
#define WALK_DEPTH_MAX 64

void layout_free(struct layout *layout)
{
    free(layout->home_numbers);
    bytes_free(&layout->homes);
    bytes_free(&layout->bases);
}

/* The blob's slot if the plan knows it, or else 0. */
static uint32_t find_planned(const struct layout *layout, struct blobs *blobs, uint64_t key,
                             struct slot *slot)
{
    uint32_t number = blobs_find(blobs, key, slot);
    return number < layout->plans->slot_end ? number : 0;
}

static bool is_in_group(const struct slot *slot)
{
    return !(slot->flags & SLOT_PENDING) && record_is_group(slot->type) &&
           !record_is_inflated(slot->type);
}

static int add_home(struct layout *layout, struct blobs *blobs, struct home home, struct view bases)
{
    home.first_base = BYTES_COUNT(&layout->bases, uint32_t);
    home.work = home.size + home.length;
    for (struct reader keys = reader_of(bases); keys.rest.size; home.base_count++) {
        struct slot slot = {0};
        uint32_t number = find_planned(layout, blobs, reader_fixed(&keys, 8), &slot);
        home.work += slot.size;
        bytes_put(&layout->bases, &number, sizeof number);
    }
    TRY(bytes_status(&layout->bases));
    bytes_put(&layout->homes, &home, sizeof home);
    return bytes_status(&layout->homes);
}

/* The member's slot if it still lives at the place, or else 0. */
static uint32_t find_resident(const struct layout *layout, struct blobs *blobs, uint64_t key,
                              struct place place)
{
    struct slot slot;
    uint32_t number = find_planned(layout, blobs, key, &slot);
    return number && is_in_group(&slot) && place_equal(slot.place, place) ? number : 0;
}

static int read_home(struct layout *layout, struct blobs *blobs, struct place place,
                     const struct record *record)
{
    struct home home = {.size = record->data_size,
                        .length = record->length,
                        .role = group_role(record->type, record->cost),
                        .nodes = record->type & RECORD_NODES};
    for (struct reader members = reader_of(record->members); members.rest.size;) {
        struct member member = member_decode(&members, record->type);
        uint32_t number = find_resident(layout, blobs, member.key, place);
        if (!number) {
            home.vacated = true;
            continue;
        }
        layout->home_numbers[number] = layout_home_count(layout) + 1;
        if (layout->plans->states[number] & BLOB_REACHABLE)
            home.reachable += member.size;
        if (layout->plans->states[number] & BLOB_CURRENT)
            home.current += member.size;
    }
    return add_home(layout, blobs, home, record->bases);
}

int layout_read(struct layout *layout, const struct plans *plans, struct pace *pace)
{
    struct blobs *blobs = store_blobs(pace->store);
    layout->plans = plans;
    layout->home_numbers = calloc(plans->slot_end, sizeof *layout->home_numbers);
    if (!layout->home_numbers)
        return -ENOMEM;
    AUTO_BYTES struct bytes buffer = {0};
    for (uint32_t number = 1; number < plans->slot_end; number++) {
        struct slot slot;
        struct record record;
        if (layout->home_numbers[number] || !blobs_slot(blobs, number, &slot) ||
            !is_in_group(&slot))
            continue;
        /* The members of a damaged group get no home, so nothing new will stand on them. */
        int error = packs_read_head(blobs->packs, slot.place, &buffer, &record);
        if (is_damage(error))
            continue;
        TRY(error);
        TRY(read_home(layout, blobs, slot.place, &record));
        TRY(pace_report(pace, "planning", number, plans->slot_end));
    }
    return 0;
}

int layout_read_sketches(const struct layout *layout, struct pace *pace, struct similar *similar)
{
    struct blobs *blobs = store_blobs(pace->store);
    AUTO_BYTES struct bytes buffer = {0};
    AUTO_FREE bool *done = calloc(layout_home_count(layout) + 1, sizeof *done);
    if (!done)
        return -ENOMEM;
    for (uint32_t number = 1; number < layout->plans->slot_end; number++) {
        const struct home *home = layout_home_of(layout, number);
        struct slot slot;
        struct record record;
        if (!home || home->leaving || done[layout->home_numbers[number]] ||
            !blobs_slot(blobs, number, &slot) || !is_in_group(&slot))
            continue;
        done[layout->home_numbers[number]] = true;
        if (!(slot.type & RECORD_SKETCHED) ||
            packs_read_head(blobs->packs, slot.place, &buffer, &record) < 0)
            continue;
        for (struct reader members = reader_of(record.members); members.rest.size;) {
            struct member member = member_decode(&members, record.type);
            uint32_t resident = find_resident(layout, blobs, member.key, slot.place);
            if (layout->plans->states[resident] & BLOB_REACHABLE)
                similar_add(similar, &member.sketch, resident);
        }
        TRY(pace_report(pace, "planning", number, layout->plans->slot_end));
    }
    return 0;
}

/* Adds the home and all that it needs, and returns the length of the longest chain from it. */
static uint32_t add_reach(struct layout *layout, struct home *home, unsigned depth,
                          struct reach *reach)
{
    if (!home) {
        reach->unsettled = true;
        return 0;
    }
    if (home->visited == layout->walks)
        return home->found;
    home->visited = layout->walks;
    home->found = WALK_DEPTH_MAX; /* what a cycle finds */
    if (depth >= WALK_DEPTH_MAX)
        return home->found;
    reach->size += home->size;
    reach->work += home->work;
    reach->groups++;
    reach->unsettled |= home->leaving;
    uint32_t below = 0;
    for (size_t i = 0; i < home->base_count; i++) {
        struct home *base = layout_home_of(layout, layout_base(layout, home, i));
        below = greatest(below, add_reach(layout, base, depth + 1, reach));
    }
    home->found = below + 1;
    return home->found;
}

struct reach layout_reach(struct layout *layout, const uint32_t *slots, size_t count)
{
    struct reach reach = {0};
    layout->walks++;
    for (size_t i = 0; i < count; i++) {
        uint32_t depth = add_reach(layout, layout_home_of(layout, slots[i]), 0, &reach);
        reach.depth = greatest(reach.depth, depth);
    }
    return reach;
}

struct reach layout_reach_of(struct layout *layout, struct home *home)
{
    struct reach reach = {0};
    layout->walks++;
    uint32_t depth = add_reach(layout, home, 0, &reach);
    reach.depth = depth;
    return reach;
}

static bool depends_on(struct layout *layout, struct home *home, const struct home *target,
                       unsigned depth)
{
    if (home == target)
        return true;
    if (!home || depth >= WALK_DEPTH_MAX)
        return false;
    if (home->visited == layout->walks)
        return home->found;
    home->visited = layout->walks;
    home->found = false;
    for (size_t i = 0; i < home->base_count && !home->found; i++) {
        struct home *base = layout_home_of(layout, layout_base(layout, home, i));
        home->found = depends_on(layout, base, target, depth + 1);
    }
    return home->found;
}

/* -ELOOP unless the group, and each that depends on it, is within the limits. */
static int require_readable(struct layout *layout, const struct home *added)
{
    AUTO_BYTES struct bytes dependents = {0};
    layout->walks++;
    for (uint32_t index = 0; index < layout_home_count(layout); index++)
        if (depends_on(layout, layout_home(layout, index), added, 0))
            bytes_put(&dependents, &index, sizeof index);
    TRY(bytes_status(&dependents));
    for (size_t i = 0; i < BYTES_COUNT(&dependents, uint32_t); i++) {
        struct home *home = layout_home(layout, BYTES_ITEMS(&dependents, uint32_t)[i]);
        struct reach reach = layout_reach_of(layout, home);
        if (reach.work > READABLE_WORK || reach.groups > READABLE_GROUPS ||
            reach.depth > READABLE_DEPTH)
            return -ELOOP;
    }
    return 0;
}

/* Of one member, so that it can be taken back. */
struct move {
    uint32_t slot, from;
};

int layout_add(struct layout *layout, struct blobs *blobs, const struct group *group,
               bool with_bases)
{
    const struct member *members = BYTES_ITEMS(&group->members, struct member);
    size_t count = BYTES_COUNT(&group->members, struct member);
    AUTO_FREE struct move *moves = calloc(count, sizeof *moves);
    if (!moves)
        return -ENOMEM;
    /* The record is not compressed yet, and can be no longer than its members. */
    struct home home = {.size = group->data.size, .length = group->data.size, .role = group->cost};
    struct view bases = with_bases ? bytes_view(&group->bases) : (struct view){0};
    TRY(add_home(layout, blobs, home, bases));
    uint32_t number = layout_home_count(layout);
    for (size_t i = 0; i < count; i++) {
        struct slot slot;
        moves[i].slot = find_planned(layout, blobs, members[i].key, &slot);
        moves[i].from = layout->home_numbers[moves[i].slot];
        if (moves[i].slot)
            layout->home_numbers[moves[i].slot] = number;
    }
    int error = require_readable(layout, layout_home(layout, number - 1));
    if (error) {
        for (size_t i = 0; i < count; i++)
            layout->home_numbers[moves[i].slot] = moves[i].from;
        layout->homes.size -= sizeof home;
    }
    return error;
}
