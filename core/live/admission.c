/* What comes before every change: room for it, and a checkpoint of what it would destroy. */
#include "core/live/state.h"

#define DIRTY_NODES_MAX 20000

/* A game that fails while saving can look like one that finished. So before the first change of a
 * burst, the save as it was must be in a checkpoint. */
static int protect(struct store *store, struct save *save)
{
    const struct live_save *live = live_save(save);
    if (!has_automatic_checkpoints(store, save))
        return 0;
    bool overdue = checkpoint_due(store, save) <= live_steady(store);
    if (!overdue && (live->covered || activity_has_burst(&live->activity)))
        return 0;
    return checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL);
}

static int checkpoint_first(struct store *store, struct save *save)
{
    int error = checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL);
    /* Removing the damaged part is the way out for a save that cannot be flushed. */
    return unless_damage(error);
}

int live_protect_now(struct node *node)
{
    struct save *save = node_save(node);
    return has_automatic_checkpoints(node->store, save) ? checkpoint_first(node->store, save) : 0;
}

int live_protect_last_version(struct node *node, bool deleting)
{
    struct save *save = node_save(node);
    if (!has_automatic_checkpoints(node->store, save) || !S_ISREG(node->entry.mode))
        return 0;
    const struct activity *activity = &live_save(save)->activity;
    bool loses = deleting ? activity_deleting_loses(activity, node_path_hash(node))
                          : activity_emptying_loses(activity, node_path_hash(node));
    return loses ? checkpoint_first(node->store, save) : 0;
}

static int protect_path(struct store *store, struct save *save, uint32_t path)
{
    if (!has_automatic_checkpoints(store, save) ||
        !activity_begins_next_save(&live_save(save)->activity, live_quiet(store, save), path,
                                   live_steady(store)))
        return 0;
    return checkpoint_first(store, save);
}

int live_protect_name(struct node *directory, const char *name)
{
    struct save *save = node_save(directory);
    return save ? protect_path(directory->store, save, name_path_hash(directory, name)) : 0;
}

int live_begin(struct node *node, enum change_kind kind, size_t size)
{
    struct store *store = node->store;
    if (node->kind != NODE_LIVE && node->kind != NODE_TOP)
        return -EROFS;
    if (save_is_read_only(node_save(node)))
        return -EROFS;
    TRY(store_require_writable(store, NULL));
    if (kind == CHANGE_ADDS || kind == CHANGE_LABELS)
        TRY(live_admit(store, size));
    struct save *save = node_save(node);
    if (!save)
        return node_require_current(node);
    /* Each save flushes only itself, so that no game waits for another's changes. */
    bool must_flush = live_save(save)->stuck || store->dirty_count > DIRTY_NODES_MAX;
    int error = must_flush ? live_flush(store, save) : 0;
    if (!error)
        error = protect(store, save);
    if (!error && S_ISREG(node->entry.mode))
        error = protect_path(store, save, node_path_hash(node));
    if (!error && (kind == CHANGE_ADDS || kind == CHANGE_EMPTIES))
        error = catalog_end_removals(&store->catalog, save);
    /* Removing or emptying the damaged part is the way out for a save that cannot be flushed. */
    return is_damage(error) && (kind == CHANGE_REMOVES || kind == CHANGE_EMPTIES) ? 0 : error;
}
