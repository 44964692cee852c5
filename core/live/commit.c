/* Making one instant of every save durable. */
#include <string.h>

#include "core/live/state.h"

/* What one commit stores, gathered under the lock. */
struct batch {
    struct bytes operations, snapshot;
    uint64_t changes, features;
};

static void batch_free(struct batch *batch)
{
    bytes_free(&batch->operations);
    bytes_free(&batch->snapshot);
}

static int gather(struct store *store, enum commit_mode mode, struct batch *batch)
{
    TRY(live_flush_all(store));
    expiry_record(store, false);
    const struct catalog *catalog = &store->catalog;
    bytes_put(&batch->operations, catalog->pending.data, catalog->pending.size);
    batch->changes = store->changes;
    batch->features = catalog->features;
    if (mode == COMMIT_SNAPSHOT ||
        (mode == COMMIT_MIRROR && journal_wants_snapshot(&store->journal)))
        TRY(catalog_snapshot(catalog, &batch->snapshot));
    return bytes_status(&batch->operations);
}

/* Without the lock. */
static int write_batch(struct store *store, enum commit_mode mode, const struct batch *batch)
{
    const struct bytes *operations =
        mode == COMMIT_SNAPSHOT ? &batch->snapshot : &batch->operations;
    /* A healed blob changes no root, and still has to last. */
    TRY(blobs_drain(&store->blobs));
    if (operations->size || batch->features != store->journal.features ||
        !packs_end_at(&store->packs, store->journal.end))
        TRY(journal_commit(&store->journal, batch->features, bytes_view(operations)));
    /* The commit stands whatever becomes of its copies. */
    if (batch->snapshot.size)
        journal_rewrite(&store->journal, bytes_view(&batch->snapshot));
    else if (mode != COMMIT_LOG)
        journal_mirror(&store->journal);
    return 0;
}

static void conclude(struct store *store, const struct batch *batch)
{
    struct bytes *pending = &store->catalog.pending;
    if (batch->operations.size) {
        pending->size -= batch->operations.size;
        memmove(pending->data, pending->data + batch->operations.size, pending->size);
        store->commits++;
    }
    store->durable_changes = batch->changes;
    store->durable_features = batch->features;
    store->snapshot_bytes = store->journal.snapshot_size + KIB / 4;
}

int live_commit(struct store *store, enum commit_mode mode)
{
    if (store->options.read_only || store->journal.incomplete)
        return 0;
    STORE_LOCKED(store);
    uint64_t wanted = store->changes;
    /* A close that is not finished yet is a change too. */
    if (closes_include_writer(store, &(uint32_t){0}))
        wanted++;
    bool stuck = store->durable_changes == wanted && !list_is_empty(&store->changed);
    while (store->committing && (mode != COMMIT_LOG || stuck || store->durable_changes < wanted))
        pthread_cond_wait(&store->committed, &store->lock);
    if (mode == COMMIT_LOG && !stuck && store->durable_changes >= wanted)
        return 0;
    if (store->health.stopped)
        return -EIO;
    AUTO(batch_free) struct batch batch = {0};
    store->committing = true;
    int error = gather(store, mode, &batch);
    if (!error)
        error = OUTSIDE_LOCK(store, write_batch(store, mode, &batch));
    store->committing = false;
    pthread_cond_broadcast(&store->committed);
    if (!error)
        conclude(store, &batch);
    return error;
}

int store_use_feature(struct store *store, enum feature feature)
{
    {
        STORE_LOCKED(store);
        if (store->durable_features & FEATURE_BIT(feature))
            return 0;
        TRY(store_require_writable(store, NULL));
        /* No save changes, and shrinking must not take its own doing for a game's. */
        int64_t last_change = store->last_change;
        catalog_use_feature(&store->catalog, feature);
        store->last_change = last_change;
    }
    return live_commit(store, COMMIT_MIRROR);
}

int node_sync(struct store *store, struct node *node)
{
    TRY(live_commit(store, COMMIT_LOG));
    STORE_LOCKED(store);
    const struct save *save = node_save(node);
    return save ? live_save(save)->stuck : 0;
}
