#include "core/saves/timers.h"

#include "core/saves/retention.h"

#define RETRY_DELAY (3 * SECOND)
#define THINNING_INTERVAL (10 * MINUTE)

/* Returns when the next is due. One that fails is given up until the save changes again. */
static int64_t take_due_checkpoints(struct store *store, int64_t now)
{
    int64_t next = NEVER;
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++) {
        struct save *save = catalog_save(&store->catalog, i);
        int64_t due = checkpoint_due(store, save);
        if (due == NEVER || due > now)
            next = (int64_t)least(next, due);
        else if (checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL) < 0)
            save->changed_at = save->unsaved_since = 0;
        else
            store->commit_due = (int64_t)least(store->commit_due, live_steady(store));
    }
    return next;
}

static int64_t end_old_rewrites(struct store *store, int64_t now)
{
    int64_t next = NEVER;
    list_for_each (link, &store->areas) {
        struct area *area = list_item(link, struct area, link);
        if (!area->rewrite_ends || area->spoiled)
            continue;
        if (area->rewrite_ends > now) {
            next = (int64_t)least(next, area->rewrite_ends);
            continue;
        }
        area_end_rewrite(area);
        store->commit_due = now;
    }
    return next;
}

int64_t store_tick(struct store *store)
{
    LOCKED(&store->lock);
    if (live_writable(store, NULL) < 0)
        return NEVER;
    int64_t now = live_steady(store), next = end_old_rewrites(store, now);
    next = (int64_t)least(next, take_due_checkpoints(store, now));
    if (store->thinning_due <= now) {
        retention_thin(store);
        store->thinning_due = now + THINNING_INTERVAL;
    }
    /* From here a change schedules its own tick. */
    store->next_tick = (int64_t)least(next, store->thinning_due);
    if (store->commit_due <= live_steady(store)) {
        store->commit_due = NEVER;
        pthread_mutex_unlock(&store->lock);
        int error = live_commit(store, COMMIT_MIRROR);
        pthread_mutex_lock(&store->lock);
        if (error || !list_is_empty(&store->changed))
            store->commit_due = (int64_t)least(store->commit_due, live_steady(store) + RETRY_DELAY);
        else if (store->changes == store->durable_changes && !store->dirty_written)
            reserve_rest(&store->reserve);
    }
    store->next_tick = (int64_t)least(store->next_tick, store->commit_due);
    return store->next_tick;
}

/* Its writer may have been cut off, so what a rewrite replaces must stay somewhere. */
static void protect_from_rewrites(struct store *store)
{
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++)
        if (save_is_rewriting(store, catalog_save(&store->catalog, i)))
            checkpoint_take(store, catalog_save(&store->catalog, i), NULL, CHECKPOINT_AUTOMATIC,
                            NULL);
}

void timers_finish(struct store *store)
{
    LOCKED(&store->lock);
    if (!store->health.stopped) {
        protect_from_rewrites(store);
        removals_close(store);
    }
    list_for_each (link, &store->areas) {
        struct area *area = list_item(link, struct area, link);
        AUTO_NODE struct node *node = area->node;
        node->references++;
        while (node->area && !list_is_empty(&area->handles))
            area_close_handle(list_item(area->handles.next, struct handle, link));
    }
    if (!store->health.stopped)
        take_due_checkpoints(store, NEVER);
}
