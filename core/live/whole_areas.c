#include "core/live/whole_areas.h"

#include <string.h>

#include "core/live/names.h"

/* Splits the first name off a path that has one. */
static void take_name(const char **path, char name[NAME_SIZE])
{
    struct view part;
    path_next(path, &part);
    memcpy(name, part.data, part.size);
    name[part.size] = '\0';
}

int whole_area_find(struct store *store, const struct save *save, const char *path,
                    struct entry *entry)
{
    struct entry above = save->root;
    for (struct node *node = live_save(save)->node; node;) {
        if (node->whiteout)
            return -ENOENT;
        above = node->entry;
        if (!*path)
            break;
        char name[NAME_SIZE];
        const char *rest = path;
        take_name(&rest, name);
        node = node_cached(node, name);
        if (node)
            path = rest;
    }
    return OUTSIDE_LOCK(store, directory_resolve(&store->blobs, &above, path, entry));
}

/* Goes down as far as the path exists, and leaves the rest of it in `path`. */
static int descend(struct store *store, struct save *save, const char **path, struct node **node)
{
    TRY(node_of_save(store, save, node));
    while (**path) {
        char name[NAME_SIZE];
        const char *rest = *path;
        struct node *child;
        take_name(&rest, name);
        TRY(name_find(*node, name, &child));
        if (!child)
            break;
        node_put(node);
        *node = child;
        *path = rest;
    }
    return 0;
}

static struct making making_of(mode_t type)
{
    mode_t permissions = type == S_IFDIR ? 0777 : 0666;
    return (struct making){.caller = {.uid = os_user(), .gid = os_group()},
                           .mode = type | (permissions & ~OS_UMASK)};
}

/* Moves `node` on to a new child of it. */
static int add_child(struct node **node, const char *name, mode_t type)
{
    AUTO_NODE struct node *child = NULL;
    struct making making = making_of(type);
    TRY(node_new((*node)->store, name, &child));
    TRY(name_describe_new(*node, &making, &child->entry));
    name_occupy(child, *node);
    child->entry.atime = child->entry.mtime = child->entry.ctime;
    node_put(node);
    *node = TAKE(child);
    return 0;
}

/* Moves `node` on to a new area at this path below it. */
static int add_path(struct node **node, const char *path)
{
    while (*path) {
        char name[NAME_SIZE];
        take_name(&path, name);
        TRY(add_child(node, name, *path ? S_IFDIR : S_IFREG));
    }
    return 0;
}

/* As on a mount, a new area goes on from what its path was in the newest checkpoint. Gives a zeroed
 * entry if it was nothing. */
static void find_past(struct store *store, const struct save *save, const char *path,
                      struct entry *past)
{
    const struct checkpoint *newest = checkpoint_newest(save);
    struct entry root = newest ? newest->root : (struct entry){0};
    if (OUTSIDE_LOCK(store, directory_resolve(&store->blobs, &root, path, past)) < 0 ||
        !S_ISREG(past->mode))
        *past = (struct entry){0};
}

int whole_area_put(struct store *store, struct save *save, const char *path, struct view data)
{
    AUTO_NODE struct node *node = NULL;
    const char *missing = path;
    TRY(descend(store, save, &missing, &node));
    if (!*missing && !S_ISREG(node->entry.mode))
        return -EISDIR;
    TRY(live_begin(node, CHANGE_ADDS, data.size));
    struct entry past = node->entry;
    if (*missing)
        find_past(store, save, path, &past);

    struct content content;
    TRY(OUTSIDE_LOCK(store, content_store(&store->blobs, data, &past.content, &content)));
    int same = past.mode ? live_same_bytes(store, past.content, content) : 0;
    TRY(same);
    if (same && !*missing)
        return 0;
    TRY(add_path(&node, missing));
    node->entry.content = content;
    node->entry.version = past.version + !same;
    live_changed(node, true);
    /* Equal times take no room in the index. */
    node->entry.atime = node->entry.mtime;
    return 0;
}

int whole_area_remove(struct store *store, struct save *save, const char *path)
{
    AUTO_NODE struct node *node = NULL, *whiteout = NULL;
    int error = descend(store, save, &path, &node);
    if (error == -ENOTDIR || (!error && (*path || !S_ISREG(node->entry.mode))))
        return -ENOENT;
    TRY(error);
    TRY(live_begin(node, CHANGE_REMOVES, 0));
    struct node *highest = node;
    while (!highest->parent->save && highest->parent->entry.names == 1)
        highest = highest->parent;
    TRY(name_prepare_vacancy(highest, &whiteout));
    name_vacate(highest, whiteout, true);
    return 0;
}

int whole_save_empty_root(struct store *store, struct entry *root)
{
    struct making making = making_of(S_IFDIR);
    return name_describe_new(store->top, &making, root);
}

int whole_save_replace(struct store *store, struct save *save, const struct entry *root)
{
    TRY(catalog_end_removals(&store->catalog, save));
    TRY(catalog_forget_undos(&store->catalog, save, undo_count(save)));
    TRY(live_record_root(store, save, root));
    if (live_save(save)->node)
        node_kill(live_save(save)->node);
    live_save(save)->stuck = 0;
    return 0;
}
