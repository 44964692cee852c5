/* Putting a node under a name, and taking it away: what making, removing and renaming share. */
#include "core/live/names.h"

int name_find(struct node *directory, const char *name, struct node **child)
{
    *child = NULL;
    int error = node_child(directory, name, child);
    return error == -ENOENT && node_save(directory) ? 0 : error;
}

int name_past(struct node *directory, const char *name, struct entry *past)
{
    const struct save *save = node_save(directory);
    const struct checkpoint *newest = checkpoint_newest(save);
    if (!newest)
        return 0;
    struct store *store = directory->store;
    AUTO_BYTES struct bytes path = {0};
    TRY(node_path_below(directory, node_save_root(directory), &path));
    struct entry parent;
    int error = OUTSIDE_LOCK(
        store, directory_resolve(&store->blobs, &newest->root, (const char *)path.data, &parent));
    if (!error)
        error = OUTSIDE_LOCK(store, directory_resolve(&store->blobs, &parent, name, past));
    if (error == -ENOMEM)
        return error;
    return !error && S_ISREG(past->mode);
}

int name_prepare_vacancy(struct node *node, struct node **whiteout)
{
    *whiteout = NULL;
    if (!node->stored)
        return 0;
    TRY(node_new(node->store, node->name, whiteout));
    (*whiteout)->whiteout = true;
    (*whiteout)->stored = true;
    return 0;
}

void name_vacate(struct node *node, struct node *whiteout, bool kill)
{
    struct node *directory = node->parent;
    directory->entry.names--;
    directory->entry.subdirectories -= S_ISDIR(node->entry.mode);
    live_changed(directory, true);
    node->entry.ctime = directory->entry.ctime;
    if (kill)
        node_kill(node);
    else
        node_unhook(node);
    if (whiteout) {
        node_attach(whiteout, directory);
        node_mark_dirty(whiteout);
    }
}

void name_occupy(struct node *node, struct node *directory)
{
    directory->entry.names++;
    directory->entry.subdirectories += S_ISDIR(node->entry.mode);
    live_changed(directory, true);
    struct node *whiteout = node_cached(directory, node->name);
    node->stored = whiteout != NULL;
    if (whiteout)
        node_kill(whiteout);
    node->tree = directory->tree;
    node->entry.ctime = directory->entry.ctime;
    node_attach(node, directory);
    node_mark_dirty(node);
}
