#include "core/shrink/grouping.h"

#include <assert.h>

#include "core/blobs/encoding.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/reclaim/sweep.h"

/* The levels above this one are five to twenty times slower. */
#define QUICK_LEVEL 10
/* They are worth it where they save one part in this many. */
#define STRONG_GAIN 24
/* The newest state is slower to read through zstd, so that must save one part in this many. */
#define CURRENT_GAIN 9
/* LZ4 decodes up to five times as fast, and is used instead if it takes only one part in this many
 * more. A group that is smaller than this is decoded in no time either way. */
#define LZ4_LOSS 9
#define LZ4_GROUP_MIN (512 * KIB)
/* What the groups replace is swept after this many packs of them. */
#define PACKS_BETWEEN_SWEEPS 4

/* A delta can stand on five groups and add six records to a chain, and the reader's own limits
 * allow for that. */
const struct read_limit readable_history = {.work = 96 * MIB, .groups = 96, .depth = 20};

void grouping_free(struct grouping *grouping)
{
    group_free(&grouping->group);
    compressor_free(&grouping->compressor);
    bytes_free(&grouping->payload);
    bytes_free(&grouping->trial);
}

static bool is_within(struct reach reach, struct reach_limit limit)
{
    return !reach.unsettled && reach.size <= limit.size && reach.depth <= limit.depth &&
           reach.groups <= GROUPING_HOMES_MAX;
}

static enum base_outcome reach_home(struct grouping *grouping, uint32_t slot,
                                    struct reach_limit limit)
{
    struct graph *graph = grouping->graph;
    for (size_t i = 0; i < grouping->reached_count; i++)
        if (graph_home_of(graph, grouping->reached[i]) == graph_home_of(graph, slot))
            return BASE_TAKEN;
    if (!is_within(graph_reach(graph, &slot, 1), limit))
        return BASE_UNFIT;
    grouping->reached[grouping->reached_count] = slot;
    struct reach together = graph_reach(graph, grouping->reached, grouping->reached_count + 1);
    /* Another base may have been allowed to lie deeper. */
    limit.depth = together.depth;
    if (!is_within(together, limit))
        return BASE_NO_ROOM;
    grouping->reached_count++;
    return BASE_TAKEN;
}

enum base_outcome grouping_offer_base(struct grouping *grouping, uint32_t slot,
                                      struct reach_limit limit)
{
    const struct home *home = graph_home_of(grouping->graph, slot);
    struct slot found;
    if (!home || home->leaving || !(grouping->graph->survey->states[slot] & BLOB_REACHABLE) ||
        !blobs_slot(grouping->likeness->blobs, slot, &found))
        return BASE_UNFIT;
    if (group_has_base(&grouping->group, found.key))
        return BASE_TAKEN;
    enum base_outcome outcome = reach_home(grouping, slot, limit);
    if (outcome != BASE_TAKEN)
        return outcome;
    AUTO_BLOB struct blob base = {0};
    if (blobs_fetch_base(grouping->likeness->blobs, found.key, &base) < 0)
        return BASE_UNFIT;
    group_add_base(&grouping->group, found.key, base.data);
    return BASE_TAKEN;
}

void grouping_add(struct grouping *grouping, uint32_t slot, struct view data)
{
    struct slot found;
    if (!blobs_slot(grouping->likeness->blobs, slot, &found))
        return;
    group_add_member(&grouping->group, found.key, data, grouping->likeness->sketches + slot);
    if (grouping->group.cost & GROUP_HISTORY &&
        grouping->graph->survey->states[slot] & BLOB_CURRENT)
        grouping->copied += data.size;
}

/* Leaves the payload empty if the members are better stored raw. */
static int compress_at(struct grouping *grouping, int level, struct bytes *payload)
{
    int error = group_compress(&grouping->group, &grouping->compressor, level, payload);
    return error == -E2BIG ? 0 : error;
}

static int try_strong_level(struct grouping *grouping)
{
    size_t quick = grouping->payload.size;
    size_t raw = grouping->group.data.size;
    if (!quick || quick > raw - raw / STRONG_GAIN)
        return 0;
    if (!(grouping->group.cost & GROUP_THOROUGH) && !backoff_allows(&grouping->strong_level))
        return 0;
    TRY(compress_at(grouping, grouping->level, &grouping->trial));
    size_t strong = grouping->trial.size ? grouping->trial.size : raw;
    backoff_report(&grouping->strong_level, strong < quick - quick / STRONG_GAIN);
    if (strong < quick)
        bytes_swap(&grouping->payload, &grouping->trial);
    return 0;
}

static int try_lz4(struct grouping *grouping)
{
    struct group *group = &grouping->group;
    size_t zstd = grouping->payload.size;
    if (!zstd || group->data.size < LZ4_GROUP_MIN || !backoff_allows(&grouping->lz4))
        return 0;
    size_t most = least(zstd + zstd / LZ4_LOSS, group->data.size);
    int error = codec_lz4_dense(bytes_view(&group->data), most, &grouping->trial);
    backoff_report(&grouping->lz4, !error);
    if (error)
        return error == -E2BIG ? 0 : error;
    bytes_swap(&grouping->payload, &grouping->trial);
    grouping->codec = CODEC_LZ4;
    bytes_rewind(&group->bases, 0);
    bytes_rewind(&group->dictionary, 0);
    return 0;
}

/* A pace_work. */
static int compress(void *context)
{
    struct grouping *grouping = context;
    bool for_speed = !(grouping->group.cost & (GROUP_HISTORY | GROUP_THOROUGH)) &&
                     !(grouping->type & RECORD_NODES);
    grouping->compressor.fewer_matches = for_speed;
    grouping->codec = CODEC_ZSTD;
    TRY(compress_at(grouping, (int)least(grouping->level, QUICK_LEVEL), &grouping->payload));
    size_t raw = grouping->group.data.size;
    if (for_speed && grouping->payload.size > raw - raw / CURRENT_GAIN)
        bytes_rewind(&grouping->payload, 0);
    if (grouping->level > QUICK_LEVEL)
        TRY(try_strong_level(grouping));
    return for_speed ? try_lz4(grouping) : 0;
}

static int sweep(struct grouping *grouping)
{
    grouping->unswept = 0;
    return sweep_superseded(grouping->pace->store, grouping->pace->progress);
}

static int make_room(struct grouping *grouping, size_t size)
{
    uint64_t interval = PACKS_BETWEEN_SWEEPS * store_packs(grouping->pace->store)->limit;
    int error = pace_require_room(grouping->pace, size);
    if (grouping->unswept >= interval || (error == -ENOSPC && grouping->unswept)) {
        TRY(sweep(grouping));
        error = pace_require_room(grouping->pace, size);
    }
    return error;
}

/* -ELOOP if the members cannot move without making some history too slow to read. */
static int compress_and_place(struct grouping *grouping)
{
    struct group *group = &grouping->group;
    assert(!graph_reach(grouping->graph, grouping->reached, grouping->reached_count).unsettled);
    TRY(pace_run(grouping->pace, compress, grouping));
    bool with_bases = grouping->payload.size && group->bases.size;
    int error = graph_add(grouping->graph, group, with_bases, readable_history);
    if (error != -ELOOP || !with_bases)
        return error;
    bytes_rewind(&group->bases, 0);
    bytes_rewind(&group->dictionary, 0);
    TRY(pace_run(grouping->pace, compress, grouping));
    return graph_add(grouping->graph, group, false, readable_history);
}

static int append(struct grouping *grouping)
{
    struct group *group = &grouping->group;
    struct blobs *blobs = grouping->likeness->blobs;
    uint8_t type = grouping->type;
    /* The next copy will most resemble the last one. */
    bool mostly_copies = grouping->copied > group->data.size / 2;
    if (mostly_copies && !(type & RECORD_NODES) && !(group->cost & GROUP_THOROUGH))
        type |= RECORD_SKETCHED;
    AUTO_BYTES struct bytes encoded = {0};
    TRY(group_frame(group, type, grouping->codec, bytes_view(&grouping->payload), &encoded));
    TRY(make_room(grouping, encoded.size));
    TRY(blobs_append_record(blobs, &encoded));
    /* Or a game's next commit would have to sync it. */
    presync_note_append(&blobs->presync, encoded.size);
    grouping->unswept += encoded.size;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct member *member = group->members.items + i;
        struct slot slot;
        similar_add(grouping->settled, &member->sketch, blobs_find(blobs, member->key, &slot));
        *grouping->written += 1;
    }
    return 0;
}

int grouping_write(struct grouping *grouping)
{
    struct group *group = &grouping->group;
    int error = ARRAY_STATUS(&group->members);
    if (group->members.count) {
        pace_lower_io(grouping->pace, false);
        if (grouping->copied)
            group->cost |= GROUP_COPIES;
        error = compress_and_place(grouping);
        if (!error)
            error = append(grouping);
        pace_lower_io(grouping->pace, true);
    }
    group_clear(group);
    group->cost &= ~GROUP_COPIES;
    grouping->copied = 0;
    grouping->reached_count = 0;
    return error == -ELOOP ? 0 : error;
}
