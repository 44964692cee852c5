#include "core/shrink/inflation/regroup.h"

#include "core/shrink/inflation/groups.h"

/* The new groups may be larger by one part in this many, since a chain's end would cost far more.
 */
#define GROWTH_SHARE 4
/* They wait in memory until it is known that they are not. */
#define RECORDS_SIZE_MAX (32 * MIB)

/* Adds the blobs as pieces, and to `stored` what the old ones' records take now. */
static int add_pieces(struct batch *batch, const struct key_list *keys, bool live, uint64_t *stored)
{
    uint32_t last = 0;
    for (size_t i = 0; i < keys->count; i++) {
        struct slot slot;
        AUTO_BLOB struct blob blob = {0};
        TRY(pace_report(batch->pace, "inflating", i, keys->count));
        /* The chains may tell of a group that was never written. */
        if (!blobs_find(batch->blobs, keys->items[i], &slot) || !slot_is_plain(&slot) ||
            slot_is_derived(&slot) != live)
            continue;
        if (!live && slot.position == 0)
            *stored += slot.length;
        if (*stored > RECORDS_SIZE_MAX || batch_footprint(batch) > BATCH_FOOTPRINT_MAX)
            return -E2BIG;
        TRY(blobs_fetch(batch->blobs, slot.key, &blob));
        struct piece piece = {.is_stored = true, .live = live, .used = !live};
        TRY(batch_add_piece(batch, blob.data, piece, &last));
    }
    return 0;
}

static int regroup(struct chains *chains, struct publisher *publisher, const struct chain_run *run)
{
    AUTO(batch_free) struct batch batch = {0};
    batch_init(&batch, publisher->pace);
    uint64_t stored = 0;
    TRY(add_pieces(&batch, &run->live, true, &stored));
    TRY(add_pieces(&batch, &run->old, false, &stored));
    AUTO_BYTES struct bytes records = {0};
    uint64_t most = stored + stored / GROWTH_SHARE;
    TRY(chains_load(chains, publisher->pace));
    TRY(groups_for_old_pieces(&batch, chains, &most, &records));
    TRY(pace_require_room(publisher->pace, records.size));
    return publish_plain(publisher, &records);
}

int regroup_chains(struct chains *chains, struct publisher *publisher)
{
    if (!publisher->started || !chains->loaded)
        return 0;
    AUTO(chain_runs_free) struct chain_runs runs = {0};
    TRY(chains_find_runs(chains, EPOCH_VERSIONS, &runs));
    for (size_t i = 0; i < runs.count; i++) {
        int error = regroup(chains, publisher, &runs.items[i]);
        if (!error)
            continue;
        /* They would tell of chains that are shorter than the store's. */
        chains_free(chains);
        if (!is_refusal(error))
            TRY(unless_damage(error));
    }
    return 0;
}
