/* Whether the store takes changes, and the commit that each is owed. */
#include "core/live/state.h"

/* Leaves time for the commit itself within the five seconds that are promised. */
#define COMMIT_DELAY (3 * SECOND)
#define BYTES_PER_DIRTY_NODE 512

int store_require_writable(struct store *store, struct fault *fault)
{
    if (health_is_stopped(&store->health, fault))
        return -EROFS;
    if (store->options.read_only)
        return fail(fault, -EROFS, "%s", fault_reason(-EROFS));
    if (store->journal.incomplete)
        return fail(
            fault, -EROFS,
            "the store takes no changes, because part of its list of saves is lost; restore its "
            "missing files from a backup, or accept the loss with 'tractfs check --repair'");
    return 0;
}

bool live_is_at_rest(const struct store *store)
{
    return store->changes == store->durable_changes && !store->dirty_written &&
           list_is_empty(&store->claims) && list_is_empty(&store->changed);
}

int live_admit(struct store *store, size_t size)
{
    uint64_t data = size + store->dirty_written + store->blobs.pending_bytes;
    uint64_t names = (store->dirty_count + 1) * BYTES_PER_DIRTY_NODE + store->catalog.pending.size;
    reserve_follow(&store->reserve, packs_bytes(&store->packs), false);
    return reserve_cover(&store->reserve, data + data / 32 + names);
}

void live_rest_reserve(struct store *store)
{
    if (!live_is_at_rest(store))
        return;
    reserve_follow(&store->reserve, packs_bytes(&store->packs), false);
    reserve_rest(&store->reserve);
}

bool live_is_full(struct store *store)
{
    return reserve_is_tight(&store->reserve, store->packs.limit / 4);
}

void live_schedule(struct store *store, int64_t time)
{
    struct observer *observer = store->options.observer;
    if (time >= store->next_tick)
        return;
    store->next_tick = time;
    task_wake(store->ticker);
    if (observer && observer->wake)
        observer->wake(observer);
}

void live_schedule_thinning(struct store *store, int64_t time)
{
    store->thinning_due = (int64_t)least(store->thinning_due, time);
    /* Whoever calls store_tick asks afterwards what upkeep is due. */
    live_schedule(store, store->thinning_due);
}

static void owe_commit(struct store *store)
{
    store->changes++;
    store->last_change = live_steady(store);
    if (store->commit_due == NEVER)
        store->commit_due = store->last_change + COMMIT_DELAY;
    live_schedule(store, store->commit_due);
}

void live_catalog_changed(struct catalog *catalog)
{
    owe_commit(list_item(catalog, struct store, catalog));
}

void live_settings_changed(struct store *store)
{
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++) {
        struct live_save *live = live_save(catalog_save(&store->catalog, i));
        live->compared_to = 0;
        /* Its changes went unseen if automatic checkpoints were off until now. */
        live->covered = false;
    }
    live_schedule_thinning(store, live_steady(store));
}

int live_record_ids(struct store *store)
{
    return catalog_raise_file_ids(&store->catalog, store->next_file_id);
}

int live_record_root(struct store *store, struct save *save, const struct entry *root)
{
    TRY(live_record_ids(store));
    if (entry_identical(root, &save->root))
        return 0;
    return catalog_set_root(&store->catalog, save, root, live_wall(store));
}

void live_dirty(struct node *node)
{
    const struct save *save = node_save(node);
    if (!save)
        return;
    debug_assert(claims_are_mine(node->store, save->tree));
    node_mark_dirty(node);
    owe_commit(node->store);
}

void live_changed(struct node *node, bool modified)
{
    node->entry.ctime = live_now(node->store);
    if (modified)
        node->entry.mtime = node->entry.ctime;
    live_dirty(node);
}

int live_new_id(struct store *store, uint64_t *id)
{
    if (store->next_file_id >> FILE_ID_BITS)
        return -EOVERFLOW;
    *id = store->next_file_id++;
    return 0;
}

uint64_t live_next_id(const struct store *store)
{
    return store->next_file_id;
}

int live_raise_ids(struct store *store, uint64_t next_id)
{
    store->next_file_id = greatest(store->next_file_id, next_id);
    return live_record_ids(store);
}

void live_tell_name(struct node *directory, const char *name)
{
    struct observer *observer = directory->store->options.observer;
    if (observer && observer->name_changed)
        observer->name_changed(observer, directory, name);
}

void live_tell_node(struct node *node)
{
    struct observer *observer = node->store->options.observer;
    if (observer && observer->node_changed)
        observer->node_changed(observer, node);
}
