#include "core/shrink/graph.h"

#include "core/base/array.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"

/* Only a damaged or hostile store has longer chains, or cycles. */
#define WALK_DEPTH_MAX 64

void graph_free(struct graph *graph)
{
    if (graph->blobs)
        table_destroy(&graph->later);
    free(graph->home_of.items);
    free(graph->homes.items);
    free(graph->bases.items);
    free(graph->is_base.items);
    *graph = (struct graph){0};
}

uint32_t graph_find(const struct graph *graph, uint64_t key)
{
    uint32_t later = table_find(&graph->later, key);
    if (later)
        return graph->slot_end + later - 1;
    struct slot slot;
    uint32_t number = blobs_find(graph->blobs, key, &slot);
    return number < graph->slot_end ? number : 0;
}

bool graph_slot(const struct graph *graph, uint32_t blob, struct slot *slot)
{
    if (blob < graph->slot_end)
        return blobs_slot(graph->blobs, blob, slot);
    return blobs_find(graph->blobs, table_slot(&graph->later, blob - graph->slot_end + 1)->key,
                      slot);
}

static int find_or_add(struct graph *graph, uint64_t key, uint32_t *blob)
{
    *blob = graph_find(graph, key);
    if (*blob)
        return 0;
    *blob = graph->home_of.count;
    TRY(ARRAY_ADD(&graph->home_of, &(uint32_t){0}));
    return table_add(&graph->later, key) ? 0 : -ENOMEM;
}

static int add_home(struct graph *graph, struct home home, struct view bases)
{
    home.first_base = graph->bases.count;
    for (struct reader keys = reader_of(bases); keys.rest.size; home.base_count++) {
        uint32_t blob;
        TRY(find_or_add(graph, reader_fixed(&keys, 8), &blob));
        TRY(ARRAY_ADD(&graph->bases, &blob));
        while (graph->is_base.count <= blob)
            TRY(ARRAY_ADD(&graph->is_base, &(bool){false}));
        graph->is_base.items[blob] = true;
    }
    return ARRAY_ADD(&graph->homes, &home);
}

static bool is_in_group(const struct graph *graph, const struct slot *slot)
{
    return !(slot->flags & SLOT_PENDING) && record_is_group(slot->type) &&
           slot_is_plain(slot) == !graph->survey;
}

/* The member's slot if it still lives at the place, or else 0. */
static uint32_t find_resident(const struct graph *graph, uint64_t key, struct place place)
{
    struct slot slot;
    uint32_t number = blobs_find(graph->blobs, key, &slot);
    return number && number < graph->slot_end && slot_is_at(&slot, place) ? number : 0;
}

static int read_home(struct graph *graph, struct place place, const struct record *record)
{
    struct home home = {.size = record->data_size,
                        .length = record->length,
                        .role = group_role(record->type, record->cost),
                        .nodes = record->type & RECORD_NODES};
    for (struct reader keys = reader_of(record->bases); keys.rest.size;) {
        struct slot base;
        if (blobs_find(graph->blobs, reader_fixed(&keys, 8), &base))
            home.dictionary += base.size;
    }
    for (struct reader members = reader_of(record->members); members.rest.size;) {
        struct member member = member_decode(&members, record->type);
        uint32_t number = find_resident(graph, member.key, place);
        if (!number) {
            home.vacated = true;
            continue;
        }
        graph->home_of.items[number] = graph->homes.count + 1;
        uint8_t state = graph->survey ? graph->survey->states[number] : 0;
        if (state & BLOB_REACHABLE)
            home.reachable += member.size;
        if (state & BLOB_CURRENT)
            home.current += member.size;
    }
    return add_home(graph, home, record->bases);
}

int graph_read(struct graph *graph, const struct survey *survey, struct pace *pace)
{
    struct blobs *blobs = store_blobs(pace->store);
    *graph = (struct graph){.blobs = blobs,
                            .survey = survey,
                            .slot_end = survey ? survey->slot_end : blobs_slot_end(blobs)};
    table_init(&graph->later);
    while (graph->home_of.count < graph->slot_end)
        TRY(ARRAY_ADD(&graph->home_of, &(uint32_t){0}));
    AUTO_BYTES struct bytes buffer = {0};
    for (uint32_t number = 1; number < graph->slot_end; number++) {
        struct slot slot;
        struct record record;
        if (graph_home_of(graph, number) || !blobs_slot(blobs, number, &slot) ||
            !is_in_group(graph, &slot))
            continue;
        int error = packs_read_head(blobs->packs, slot.place, &buffer, &record);
        graph->has_damage |= is_damage(error);
        TRY(error ? unless_damage(error) : read_home(graph, slot.place, &record));
        TRY(pace_report(pace, "planning", number, graph->slot_end));
    }
    graph->stored_homes = graph->homes.count;
    return 0;
}

int graph_read_sketches(const struct graph *graph, struct pace *pace, struct similar *similar)
{
    AUTO_BYTES struct bytes buffer = {0};
    AUTO_FREE bool *done = calloc(graph->homes.count + 1, sizeof *done);
    if (!done)
        return -ENOMEM;
    for (uint32_t number = 1; number < graph->slot_end; number++) {
        const struct home *home = graph_home_of(graph, number);
        struct slot slot;
        struct record record;
        if (!home || home->leaving || done[graph->home_of.items[number]] ||
            !blobs_slot(graph->blobs, number, &slot) || !is_in_group(graph, &slot))
            continue;
        done[graph->home_of.items[number]] = true;
        if (!(slot.type & RECORD_SKETCHED) ||
            packs_read_head(graph->blobs->packs, slot.place, &buffer, &record) < 0)
            continue;
        for (struct reader members = reader_of(record.members); members.rest.size;) {
            struct member member = member_decode(&members, record.type);
            uint32_t resident = find_resident(graph, member.key, slot.place);
            if (graph->survey->states[resident] & BLOB_REACHABLE)
                similar_add(similar, &member.sketch, resident);
        }
        TRY(pace_report(pace, "planning", number, graph->slot_end));
    }
    return 0;
}

/* Adds the home and all that it needs, and returns the length of the longest chain from it. */
static uint32_t add_reach(struct graph *graph, struct home *home, unsigned depth,
                          struct reach *reach)
{
    if (!home) {
        reach->unsettled = true;
        return 0;
    }
    if (home->visited == graph->walks)
        return home->found;
    home->visited = graph->walks;
    home->found = WALK_DEPTH_MAX; /* what a cycle finds */
    if (depth >= WALK_DEPTH_MAX)
        return home->found;
    reach->size += home->size;
    reach->work += (uint64_t)home->size + home->length + home->dictionary;
    reach->groups++;
    reach->unsettled |= home->leaving;
    uint32_t below = 0;
    for (size_t i = 0; i < home->base_count; i++) {
        struct home *base = graph_home_of(graph, graph_base(graph, home, i));
        below = greatest(below, add_reach(graph, base, depth + 1, reach));
    }
    home->found = below + 1;
    return home->found;
}

struct reach graph_reach(struct graph *graph, const uint32_t *blobs, size_t count)
{
    struct reach reach = {0};
    graph->walks++;
    for (size_t i = 0; i < count; i++) {
        uint32_t depth = add_reach(graph, graph_home_of(graph, blobs[i]), 0, &reach);
        reach.depth = greatest(reach.depth, depth);
    }
    return reach;
}

struct reach graph_reach_of(struct graph *graph, struct home *home)
{
    struct reach reach = {0};
    graph->walks++;
    uint32_t depth = add_reach(graph, home, 0, &reach);
    reach.depth = depth;
    return reach;
}

static bool depends_on(struct graph *graph, struct home *home, const struct home *target,
                       unsigned depth)
{
    if (home == target)
        return true;
    if (!home || depth >= WALK_DEPTH_MAX)
        return false;
    if (home->visited == graph->walks)
        return home->found;
    home->visited = graph->walks;
    home->found = false;
    for (size_t i = 0; i < home->base_count && !home->found; i++) {
        struct home *base = graph_home_of(graph, graph_base(graph, home, i));
        home->found = depends_on(graph, base, target, depth + 1);
    }
    return home->found;
}

/* -ELOOP unless the last group, and each that depends on it, is within the limit. */
static int require_readable(struct graph *graph, bool has_dependents, struct read_limit limit)
{
    AUTO_ARRAY struct numbers dependents = {0};
    uint32_t last = graph->homes.count - 1;
    const struct home *added = &graph->homes.items[last];
    graph->walks++;
    for (uint32_t index = has_dependents ? 0 : last; index <= last; index++)
        if (depends_on(graph, &graph->homes.items[index], added, 0))
            TRY(ARRAY_ADD(&dependents, &index));
    for (size_t i = 0; i < dependents.count; i++) {
        struct reach reach = graph_reach_of(graph, &graph->homes.items[dependents.items[i]]);
        if (reach.work > limit.work || reach.groups > limit.groups || reach.depth > limit.depth)
            return -ELOOP;
    }
    return 0;
}

/* Of one member, so that it can be taken back. */
struct move {
    uint32_t blob, from;
};

int graph_add(struct graph *graph, const struct group *group, bool with_bases,
              struct read_limit limit)
{
    const struct member *members = group->members.items;
    size_t count = group->members.count;
    AUTO_FREE struct move *moves = calloc(count, sizeof *moves);
    if (!moves)
        return -ENOMEM;
    /* The record may not be compressed yet. It can be no longer than its members, and plain bytes
     * come to next to nothing. */
    struct home home = {.size = group->data.size,
                        .length = graph->survey ? group->data.size : 0,
                        .dictionary = with_bases ? group->dictionary.size : 0,
                        .role = group->cost};
    TRY(add_home(graph, home, with_bases ? bytes_view(&group->bases) : (struct view){0}));
    bool has_dependents = false;
    for (size_t i = 0; i < count; i++) {
        TRY(find_or_add(graph, members[i].key, &moves[i].blob));
        has_dependents |=
            moves[i].blob < graph->is_base.count && graph->is_base.items[moves[i].blob];
        moves[i].from = graph->home_of.items[moves[i].blob];
        graph->home_of.items[moves[i].blob] = graph->homes.count;
    }
    int error = require_readable(graph, has_dependents, limit);
    if (error) {
        for (size_t i = count; i--;)
            graph->home_of.items[moves[i].blob] = moves[i].from;
        graph->homes.count--;
    }
    return error;
}
