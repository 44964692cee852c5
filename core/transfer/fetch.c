#include "core/transfer/fetch.h"

#include "core/check/verify.h"
#include "core/live/pressure.h"
#include "core/reclaim/reclaim.h"
#include "core/transfer/arrival.h"
#include "core/transfer/import.h"

/* Games are left a tenth of the disk, up to this. */
#define GAMES_ROOM_MAX (256 * MIB)
/* Until a pull names them, its blobs are orphans, which the daemon must not tidy away. */
#define TIDY_DELAY HOUR

int require_saves(const struct remote *remote, struct fault *fault)
{
    if (remote->manifests.count)
        return 0;
    return fail(fault, -ENOENT, "the remote holds no saves; check its name, or push to it first");
}

int fetch_entries(struct pairing *pairing, const struct entries *entries, struct id_set *whole,
                  struct fault *fault)
{
    struct store *store = pairing->store;
    struct transfer *transfer = pairing->transfer;
    AUTO_ARRAY struct entries found = {0};
    if (!entries->count)
        return 0;
    pressure_hold_tidy(store, TIDY_DELAY);
    int waiting = import_blobs(store, &pairing->remote, transfer, entries, &found, fault);
    transfer->round.motion = MOTION_DOWNLOAD;
    if (waiting)
        return waiting;
    transfer->round.lost_checkpoints = entries->count - found.count;
    if (transfer->round.lost_checkpoints && transfer->doubts_listing)
        return fail(fault, -ESTALE, "the remote lacks part of a save");
    for (size_t i = 0; i < found.count; i++) {
        int added = id_set_add(whole, root_key(found.items + i));
        TRY(explain(store, added, "fetch", "the saves", fault));
    }
    return 0;
}

static int is_all_here(struct blobs *blobs, const struct entries *entries)
{
    AUTO(verifier_free) struct verifier verifier;
    TRY(verifier_init(&verifier, blobs, NULL));
    verifier.shallow = true;
    verifier.walker.hurt = NULL;
    for (size_t i = 0; i < entries->count; i++) {
        int error = walk_entry(&verifier.walker, entries->items + i);
        if (error)
            return unless_damage(error);
    }
    return 1;
}

/* Which blobs a tree needs is known only from its indexes, which would have to be fetched. */
int fetch_estimate(struct pairing *pairing, const struct entries *entries)
{
    const struct remote *remote = &pairing->remote;
    struct blobs *blobs = store_blobs(pairing->store);
    struct round *round = &pairing->transfer->round;
    AUTO_IDS struct id_set counted = {0};
    int is_here = is_all_here(blobs, entries);
    TRY(is_here);
    for (size_t i = 0; !is_here && i < remote->blobs.count; i++) {
        const struct remote_blob *blob = remote->blobs.items + i;
        if (blobs_find(blobs, blob->key, &(struct slot){0}))
            continue;
        int is_new = id_set_add(&counted, blob->bundle);
        TRY(is_new);
        if (is_new)
            round->pending_bytes += bundle_at(remote, blob->bundle)->size;
    }
    round->done = true;
    return 0;
}

int room_to_spare(struct disk *disk, uint64_t *spare)
{
    struct statvfs space;
    TRY(disk->space(disk, &space));
    uint64_t available = space_available(&space);
    uint64_t for_games = least(space_total(&space) / 10, GAMES_ROOM_MAX);
    /* A filesystem that does not know its size says 0. */
    *spare = space.f_blocks ? available - least(available, for_games) : UINT64_MAX;
    return 0;
}

int fetch_admit(struct store *store, size_t size)
{
    uint64_t spare;
    TRY(room_to_spare(store_disk(store), &spare));
    return spare >= size && pressure_has_room(store, size) ? 0 : -ENOSPC;
}

int fetch_release(struct store *store, struct progress *progress, struct fault *fault)
{
    struct reclaimed reclaimed = {0};
    TRY(store_require_writable(store, fault));
    int error = replicas_commit(store);
    if (!error || error == -ENOSPC)
        error = reclaim_expired(store, (struct sweep_goal){.mode = SWEEP_ALL}, progress, &reclaimed,
                                NULL);
    if (!error)
        error = replicas_commit(store);
    pressure_give_back_room(store);
    return explain(store, error, "free", "what was fetched", fault);
}
