/* What time makes due: commits, automatic checkpoints, thinning and the end of a rewrite. */
#include <string.h>

#include "core/live/state.h"

#define RETRY_DELAY (3 * SECOND)

int64_t live_thinning_due(struct store *store)
{
    if (store_require_writable(store, NULL) < 0)
        return NEVER;
    return (int64_t)greatest(store->thinning_due, expiry_resumes(store));
}

bool live_begin_thinning(struct store *store)
{
    if (live_thinning_due(store) > live_steady(store))
        return false;
    store->thinning_due = NEVER;
    return true;
}

/* If the checkpoint fails, it is not tried again until the save changes. */
static void take_automatic(struct store *store, struct save *save)
{
    int error = checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL);
    if (!error) {
        /* The game has stopped writing without creating those names again, so it was not rewriting
         * them. */
        memset(live_save(save)->vacated, 0, sizeof live_save(save)->vacated);
        store->commit_due = (int64_t)least(store->commit_due, live_steady(store));
        return;
    }
    health_warn(&store->health, "cannot take a checkpoint of '%s': %s", save->name,
                fault_reason(error));
    activity_note_checkpoint(&live_save(save)->activity);
    live_save(save)->covered = false;
}

/* Claims and gives the first save after `tree` that passes the test. The test is made again once
 * the claim is had. */
static struct save *claim_next(struct claim *claim, uint32_t *tree, int64_t now,
                               bool (*is_wanted)(struct store *, struct save *, int64_t))
{
    struct catalog *catalog = &claim->store->catalog;
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        struct save *save = catalog_save(catalog, i);
        if (save->tree <= *tree || !is_wanted(claim->store, save, now))
            continue;
        *tree = save->tree;
        claim_tree(claim, *tree);
        save = catalog_find_tree(catalog, *tree);
        if (save && is_wanted(claim->store, save, now))
            return save;
        /* The list may have changed meanwhile. */
        i = 0;
    }
    claim_release(claim);
    return NULL;
}

static void checkpoint_each(struct claim *claim, int64_t now,
                            bool (*is_wanted)(struct store *, struct save *, int64_t))
{
    uint32_t tree = TOP_TREE;
    for (struct save *save = claim_next(claim, &tree, now, is_wanted); save;
         save = claim_next(claim, &tree, now, is_wanted))
        take_automatic(claim->store, save);
}

static bool is_due(struct store *store, struct save *save, int64_t now)
{
    int64_t due = checkpoint_due(store, save);
    return due != NEVER && due <= now;
}

static int64_t rewrite_due(const struct area *area)
{
    return area->mid_write_ends && !area->spoiled ? area->mid_write_ends : NEVER;
}

static struct area *first_old_rewrite(const struct store *store, int64_t now)
{
    list_for_each (link, &store->areas)
        if (rewrite_due(list_item(link, struct area, link)) <= now)
            return list_item(link, struct area, link);
    return NULL;
}

/* Ends all of the node's save together, so that their previous bytes are looked up only once. */
static void end_old_rewrites_beside(const struct node *node, int64_t now)
{
    struct store *store = node->store;
    struct save *save = node_save(node);
    uint32_t tree = node_claimed_tree(node);
    save_keep_previous(store, save);
    list_for_each (link, &store->areas) {
        struct area *area = list_item(link, struct area, link);
        /* Dead nodes have no save, and the claim covers only those that were in this one. */
        if (rewrite_due(area) <= now && node_save(area->node) == save &&
            node_claimed_tree(area->node) == tree)
            area_end_rewrite(area);
    }
}

static void end_old_rewrites(struct claim *claim, int64_t now)
{
    struct store *store = claim->store;
    for (struct area *area = first_old_rewrite(store, now); area;
         area = first_old_rewrite(store, now)) {
        AUTO_NODE struct node *node = area->node;
        node->references++;
        claim_nodes(claim, node, NULL);
        if (node->area && rewrite_due(node->area) <= now)
            end_old_rewrites_beside(node, now);
        store->commit_due = now;
    }
    claim_release(claim);
}

static void commit_in_time(struct store *store)
{
    store->commit_due = NEVER;
    int error = OUTSIDE_LOCK(store, live_commit(store, COMMIT_MIRROR));
    if (error || !list_is_empty(&store->changed))
        store->commit_due = (int64_t)least(store->commit_due, live_steady(store) + RETRY_DELAY);
    else
        live_rest_reserve(store);
}

static int64_t next_due(const struct store *store)
{
    int64_t next = store->commit_due;
    list_for_each (link, &store->areas)
        next = (int64_t)least(next, rewrite_due(list_item(link, struct area, link)));
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++)
        next = (int64_t)least(next, checkpoint_due(store, catalog_save(&store->catalog, i)));
    return next;
}

int64_t store_tick(struct store *store)
{
    CLAIM(claim, store);
    if (store_require_writable(store, NULL) < 0)
        return NEVER;
    int64_t now = live_steady(store);
    end_old_rewrites(&claim, now);
    checkpoint_each(&claim, now, is_due);
    if (store->commit_due <= live_steady(store))
        commit_in_time(store);
    /* From here a change schedules its own tick. */
    store->next_tick = next_due(store);
    return store->next_tick;
}

static bool is_rewriting(struct store *store, struct save *save, int64_t now)
{
    (void)now;
    return save_is_rewriting(store, save);
}

void timers_finish(struct store *store)
{
    CLAIM(claim, store);
    if (!store->health.stopped) {
        /* Its writer may have been cut off, so what a rewrite replaces must stay somewhere.
         * Unlike save_keep_previous, this holds with automatic checkpoints off: the close is the
         * store's doing, not the writer's. */
        checkpoint_each(&claim, NEVER, is_rewriting);
        removals_close(store);
    }
    list_for_each (link, &store->areas) {
        struct area *area = list_item(link, struct area, link);
        AUTO_NODE struct node *node = area->node;
        node->references++;
        claim_nodes(&claim, node, NULL);
        while (node->area && !list_is_empty(&area->handles))
            area_close_handle(list_item(area->handles.next, struct handle, link));
    }
    if (store->health.stopped)
        return;
    checkpoint_each(&claim, NEVER, is_due);
    expiry_record(store, true);
}
