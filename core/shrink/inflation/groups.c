/* Pieces go by epoch, then by cell, then by age. A *cell* is a few neighbouring lineages, so that a
 * group has all the versions of those and needs few live pieces. An *epoch* is a few versions of a
 * lineage, because a read of one version decodes the others in its group.
 *
 * The first epochs are short and stand on the live pieces, so that recent versions are quick to
 * read. Further back the live pieces have ever less in common with them. There the epochs are long,
 * and each stands on the end of the one before. */
#include "core/shrink/inflation/groups.h"

#define LONG_EPOCH_VERSIONS 32
#define FIRST_LONG_EPOCH (UINT32_C(1) << 31)
#define CELL_SIZE (128 * KIB)
#define VERSION_SIZE_MIN (32 * KIB)
/* A group ends with a cell once it has this much of members, or of dictionary. Narrow groups
 * keep chains narrow, since each step down one may take in a neighbour on either side. */
#define GROUP_USUAL (2 * MIB)
#define DICTIONARY_USUAL (288 * KIB)
/* The strongest levels manage a few megabytes a second. */
#define STRONG_SIZE (2 * MIB)
#define STRONG_LEVEL 19
#define GOOD_SIZE (12 * MIB)
#define THOROUGH_GOOD_SIZE (96 * MIB)
#define GOOD_LEVEL 16
#define USUAL_LEVEL 12

struct queued {
    uint32_t epoch, cell, piece;
    uint32_t anchors[KIN_MAX]; /* a piece to stand on for each of its kin, or NO_INDEX */
};

struct grouping {
    struct batch *batch;
    struct chains *chains;
    ARRAY(struct queued) queue;
    uint64_t size; /* of their pieces */
    struct group group;
    struct numbers anchors; /* the pieces that the group's members are like */
    struct bytes *records;
};

static void grouping_free(struct grouping *grouping)
{
    free(grouping->queue.items);
    group_free(&grouping->group);
    free(grouping->anchors.items);
}

/* Returns whether the piece has to go into a group. An old one that is inflated from chunks does,
 * since those are no longer live. So does an old one that was taken from its group. */
static int needs_home(struct batch *batch, const struct piece *piece)
{
    struct slot slot;
    if (!piece->used)
        return 0;
    if (!blobs_find(batch->blobs, piece->key, &slot))
        return !piece->live;
    /* Its key names another blob. */
    if (!slot_is_plain(&slot))
        return -EEXIST;
    return !piece->live && (piece->is_stored || record_is_derived(slot.type));
}

static int order_queued(const void *a, const void *b)
{
    const struct queued *left = a, *right = b;
    if (left->epoch != right->epoch)
        return order_of(left->epoch, right->epoch);
    if (left->cell != right->cell)
        return order_of(left->cell, right->cell);
    return order_of(left->piece, right->piece);
}

struct lineage {
    uint32_t cell;
    uint64_t short_size, long_size; /* of its pieces that are queued so far, by kind of epoch */
    uint32_t areas;                 /* that those are in */
    uint32_t epoch;                 /* of the last of those */
    uint32_t last, last_before;     /* that piece, and the last of an earlier epoch; plus 1 */
};

/* A stored piece is in no area, and gets a number of its own. */
static uint32_t area_of(const struct batch *batch, const struct piece *piece)
{
    if (piece->is_stored)
        return piece - batch->pieces.items;
    if (piece->runs.count)
        return piece->area;
    return batch->streams.items[batch->segments.items[piece->segment].stream].area;
}

/* Counts the piece into its lineage, and returns its epoch. Many pieces of one save can be alike,
 * so size alone does not say that a piece is far from the live save. */
static uint32_t take_epoch(const struct batch *batch, struct lineage *lineage,
                           const struct piece *piece)
{
    uint64_t version_size =
        greatest(batch->pieces.items[piece->kin.lineages[0]].size, VERSION_SIZE_MIN);
    uint64_t recent = (uint64_t)batch->short_epochs * EPOCH_VERSIONS;
    if (!lineage->last ||
        area_of(batch, piece) != area_of(batch, batch->pieces.items + lineage->last - 1))
        lineage->areas++;
    bool is_long = lineage->areas > recent && lineage->short_size >= recent * version_size;
    uint64_t *size = is_long ? &lineage->long_size : &lineage->short_size;
    uint64_t versions = *size / version_size;
    *size += piece->size;
    return is_long ? FIRST_LONG_EPOCH + versions / LONG_EPOCH_VERSIONS : versions / EPOCH_VERSIONS;
}

/* An old piece that it gives is of an earlier epoch, so there is no cycle. */
static uint32_t choose_anchor(const struct batch *batch, const struct lineage *lineages,
                              uint32_t founder, uint32_t epoch)
{
    const struct lineage *lineage = lineages + founder;
    uint32_t nearest = lineage->epoch < epoch ? lineage->last : lineage->last_before;
    if (epoch >= FIRST_LONG_EPOCH && lineage->epoch <= epoch && nearest)
        return nearest - 1;
    return batch->pieces.items[founder].live ? founder : NO_INDEX;
}

static int make_queue(struct grouping *grouping)
{
    struct batch *batch = grouping->batch;
    AUTO_FREE struct lineage *lineages = calloc(batch->pieces.count + 1, sizeof *lineages);
    if (!lineages)
        return -ENOMEM;
    uint64_t founded = 0;
    for (uint32_t i = 0; i < batch->pieces.count; i++) {
        const struct piece *piece = &batch->pieces.items[i];
        struct lineage *lineage = lineages + piece->kin.lineages[0];
        if (piece->kin.lineages[0] == i) {
            lineage->cell = founded / CELL_SIZE;
            founded += piece->size;
        }
        int needed = needs_home(batch, piece);
        TRY(needed);
        if (!needed)
            continue;
        struct queued queued = {take_epoch(batch, lineage, piece), lineage->cell, i, {0}};
        for (size_t k = 0; k < KIN_MAX; k++)
            queued.anchors[k] =
                k < piece->kin.count
                    ? choose_anchor(batch, lineages, piece->kin.lineages[k], queued.epoch)
                    : NO_INDEX;
        if (queued.epoch != lineage->epoch)
            lineage->last_before = lineage->last;
        lineage->epoch = queued.epoch;
        lineage->last = i + 1;
        TRY(ARRAY_ADD(&grouping->queue, &queued));
        grouping->size += piece->size;
    }
    ARRAY_SORT(&grouping->queue, order_queued);
    return 0;
}

struct compression {
    struct group *group;
    struct compressor *compressor;
    int level;
    struct bytes *records;
};

static int compress(void *context)
{
    struct compression *job = context;
    return group_encode(job->group, job->compressor, RECORD_PLAIN, job->level, job->records);
}

int groups_encode(struct pace *pace, struct chains *chains, struct group *group,
                  struct compressor *compressor, int level, struct bytes *records)
{
    if (!group->members.count)
        return ARRAY_STATUS(&group->members);
    int verdict = chains_add(chains, group);
    TRY(verdict);
    if (verdict == CHAIN_ALONE) {
        bytes_rewind(&group->bases, 0);
        bytes_rewind(&group->dictionary, 0);
    }
    group->cost = COST_OF_INFLATED;
    TRY(pace_run(pace, compress, &(struct compression){group, compressor, level, records}));
    return verdict;
}

static int level_for(const struct grouping *grouping)
{
    if (grouping->size <= STRONG_SIZE)
        return STRONG_LEVEL;
    size_t good_size = grouping->batch->pace->thorough ? THOROUGH_GOOD_SIZE : GOOD_SIZE;
    return grouping->size <= good_size ? GOOD_LEVEL : USUAL_LEVEL;
}

/* Returns the chains' verdict. */
static int end_group(struct grouping *grouping)
{
    struct batch *batch = grouping->batch;
    ARRAY_SORT(&grouping->anchors, order_uint32);
    for (size_t i = 0; i < grouping->anchors.count; i++) {
        struct piece *anchor = &batch->pieces.items[grouping->anchors.items[i]];
        struct view data;
        anchor->used = true;
        TRY(needs_home(batch, anchor));
        if (anchor->live)
            chains_lift(grouping->chains, anchor->key);
        TRY(batch_piece_bytes(batch, anchor, &data));
        group_add_base(&grouping->group, anchor->key, data);
    }
    grouping->anchors.count = 0;
    return groups_encode(batch->pace, grouping->chains, &grouping->group, &batch->compressor,
                         level_for(grouping), grouping->records);
}

/* Adds their size to the dictionary's. */
static int add_anchors(struct grouping *grouping, const struct queued *queued,
                       size_t *dictionary_size)
{
    for (const uint32_t *anchor = queued->anchors; anchor < queued->anchors + KIN_MAX; anchor++) {
        bool known = false;
        for (size_t k = 0; k < grouping->anchors.count; k++)
            known |= grouping->anchors.items[k] == *anchor;
        if (known || *anchor == NO_INDEX)
            continue;
        TRY(ARRAY_ADD(&grouping->anchors, anchor));
        *dictionary_size += grouping->batch->pieces.items[*anchor].size;
    }
    return 0;
}

static bool is_full(const struct grouping *grouping, size_t dictionary_size,
                    const struct queued *next)
{
    /* It may stand on what this group holds. */
    if (next->epoch != next[-1].epoch && next->epoch >= FIRST_LONG_EPOCH)
        return true;
    bool cell_ends = next->cell != next[-1].cell;
    const struct group *group = &grouping->group;
    if (cell_ends && (group->data.size >= GROUP_USUAL || dictionary_size >= DICTIONARY_USUAL))
        return true;
    return group_is_full(group, RECORD_DATA_MAX - BLOB_MAX) ||
           dictionary_size >= RECORD_DATA_MAX / 2 ||
           grouping->anchors.count >= RECORD_BASES_MAX / 4;
}

int groups_for_old_pieces(struct batch *batch, struct chains *chains, uint64_t *most,
                          struct bytes *records)
{
    AUTO(grouping_free) struct grouping grouping = {batch, chains, .records = records};
    TRY(make_queue(&grouping));
    const struct queued *queue = grouping.queue.items;
    size_t count = grouping.queue.count;
    size_t dictionary_size = 0;
    for (size_t i = 0; i < count; i++) {
        const struct piece *piece = &batch->pieces.items[queue[i].piece];
        struct view data;
        TRY(pace_report(batch->pace, "inflating", i, count));
        TRY(batch_piece_bytes(batch, piece, &data));
        group_add_member(&grouping.group, piece->key, data, &(struct sketch){{0}});
        TRY(add_anchors(&grouping, queue + i, &dictionary_size));
        bool last = i + 1 == count;
        if (!last && !is_full(&grouping, dictionary_size, queue + i + 1))
            continue;
        size_t before = records->size;
        int verdict = end_group(&grouping);
        TRY(verdict);
        /* A version that ends a chain gains little by itself. But if it stayed as it is, it could
         * become a delta of the next, which would then be a source and have to stay too. */
        if (verdict == CHAIN_ALONE)
            *most += (records->size - before) / 3;
        dictionary_size = 0;
        if (records->size > *most)
            return -E2BIG;
    }
    return 0;
}
