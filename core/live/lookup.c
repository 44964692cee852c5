/* From a name to its node, and from a node to its status. */
#include <string.h>

#include "core/live/state.h"

#define DIRECTORY_SIZE 4096
#define PREFERRED_IO (128 * KIB)
/* Buffered readers take this much at once, and beyond its ends an older slot is slow to read. */
#define DORMANT_IO (4 * KIB)

static int make_child(struct node *directory, const char *name, enum node_kind kind, uint32_t tree,
                      const struct entry *entry, struct node **child)
{
    TRY(node_new(directory->store, name, child));
    (*child)->kind = kind;
    (*child)->tree = tree;
    (*child)->entry = *entry;
    (*child)->stored = true;
    node_attach(*child, directory);
    return 0;
}

int node_from_entry(struct node *directory, const char *name, const struct entry *entry,
                    struct node **child)
{
    enum node_kind kind = directory->kind == NODE_SNAPSHOT ? NODE_SNAPSHOT : NODE_LIVE;
    return make_child(directory, name, kind, directory->tree, entry, child);
}

int node_of_save(struct store *store, struct save *save, struct node **root)
{
    if (live_save(save)->node) {
        *root = live_save(save)->node;
        (*root)->references++;
        return 0;
    }
    TRY(make_child(store->top, save->name, NODE_LIVE, save->tree, &save->root, root));
    (*root)->save = save;
    live_save(save)->node = *root;
    return 0;
}

static int checkpoints_child(struct node *checkpoints, const char *name, struct node **child)
{
    const struct save *save = node_save(checkpoints);
    if (strcmp(name, CONTROL_NAME) == 0)
        return make_child(checkpoints, name, NODE_CONTROL, save->tree,
                          &(struct entry){.id = CONTROL_ID, .mode = S_IFREG}, child);
    const struct hold *hold =
        strcmp(name, FROZEN_NAME) == 0 ? frozen_hold(checkpoints->store, save) : NULL;
    if (hold)
        return make_child(checkpoints, name, NODE_SNAPSHOT, save->tree + 1, &hold->root, child);
    const struct checkpoint *checkpoint = checkpoint_named(save, name);
    if (!checkpoint)
        return -ENOENT;
    /* So that a load menu can sort by it. */
    struct entry root = checkpoint->root;
    root.mtime = clock_timespec(checkpoint->time);
    return make_child(checkpoints, name, NODE_SNAPSHOT, checkpoint->tree, &root, child);
}

/* -EAGAIN if only the directory's stored index can say. It needs no claim. */
static int child_in_memory(struct node *directory, const char *name, struct node **child)
{
    struct store *store = directory->store;
    struct view text = view_of_string(name);
    if (!S_ISDIR(directory->entry.mode))
        return -ENOTDIR;
    if (!name_is_legal(text))
        return text.size > NAME_MAX ? -ENAMETOOLONG : -EINVAL;
    if (!node_save(directory))
        return -ENOENT;
    struct node *cached = node_cached(directory, name);
    if (cached && cached->whiteout)
        return -ENOENT;
    if (cached) {
        cached->references++;
        *child = cached;
        return 0;
    }
    if (directory->kind == NODE_CHECKPOINTS)
        return checkpoints_child(directory, name, child);
    struct save *save = directory == store->top ? catalog_find(&store->catalog, name, false) : NULL;
    if (save)
        return node_of_save(store, save, child);
    const struct hold *hold = directory == store->top ? frozen_view(store, name) : NULL;
    if (hold)
        return make_child(directory, name, NODE_SNAPSHOT, hold->frozen_save + 1, &hold->root,
                          child);
    if (directory->save && directory != store->top && strcmp(name, CHECKPOINTS_NAME) == 0)
        return make_child(directory, name, NODE_CHECKPOINTS, directory->tree,
                          &(struct entry){.id = CHECKPOINTS_ID, .mode = S_IFDIR}, child);
    return directory->entry.content.shape == SHAPE_TREE ? -EAGAIN : -ENOENT;
}

int node_child(struct node *directory, const char *name, struct node **child)
{
    struct store *store = directory->store;
    int error = child_in_memory(directory, name, child);
    if (error != -EAGAIN)
        return error;
    debug_assert(claims_are_mine(store, node_save(directory)->tree));
    struct entry entry;
    TRY(OUTSIDE_LOCK(
        store, directory_find(&store->blobs, &directory->entry, view_of_string(name), &entry)));
    if (directory == store->top && S_ISDIR(entry.mode))
        return -ECORRUPT;
    return node_from_entry(directory, name, &entry, child);
}

static void describe_top(const struct store *store, struct stat *status)
{
    const struct catalog *catalog = &store->catalog;
    for (size_t i = 1; i < catalog_save_count(catalog); i++)
        if (!catalog_save(catalog, i)->removed)
            status->st_nlink++;
    struct timespec changed = clock_timespec(catalog->names_changed), own = status->st_ctim;
    if (changed.tv_sec > own.tv_sec ||
        (changed.tv_sec == own.tv_sec && changed.tv_nsec > own.tv_nsec))
        status->st_mtim = status->st_ctim = changed;
}

/* .checkpoints and the control file belong to whoever owns the save. */
static void describe_special(const struct node *node, const struct save *save, struct stat *status)
{
    const struct entry *root = &node_save_root(node)->entry;
    const struct checkpoint *newest = checkpoint_newest(save);
    mode_t writers = root->mode & S_ISVTX ? S_IWUSR : root->mode & 0222;
    if (node->kind == NODE_CHECKPOINTS) {
        status->st_mode |= root->mode & 07777;
        status->st_nlink += checkpoint_count(save);
    } else {
        /* Whoever may write it may read it too, and each read bit is just above its write bit. */
        status->st_mode |= writers | writers << 1;
    }
    status->st_uid = os_shown_user(root->uid);
    status->st_gid = os_shown_group(root->gid);
    status->st_atim = status->st_mtim = status->st_ctim = clock_timespec(newest ? newest->time : 0);
}

void node_describe(const struct node *node, struct stat *status)
{
    const struct entry *entry = &node->entry;
    const struct save *save = node_save(node);
    bool directory = S_ISDIR(entry->mode);
    uint64_t size = directory ? DIRECTORY_SIZE : entry->content.size;
    uint64_t filled = directory ? DIRECTORY_SIZE : entry->content.filled;
    if (node->area) {
        size = node->area->size;
        filled = least(size, entry->content.filled + node->area->written);
    }
    bool is_dormant = uses_is_dormant(&node->store->uses, entry->content.ref.key);
    nlink_t links = directory ? 2 + entry->subdirectories : 1;
    *status = (struct stat){.st_ino = (uint64_t)node->tree << FILE_ID_BITS | entry->id,
                            .st_mode = entry->mode,
                            .st_nlink = save ? links : 0,
                            .st_uid = os_shown_user(entry->uid),
                            .st_gid = os_shown_group(entry->gid),
                            .st_rdev = entry->device,
                            .st_size = (off_t)size,
                            .st_blksize = is_dormant ? DORMANT_IO : PREFERRED_IO,
                            .st_blocks = (blkcnt_t)((filled + 511) / 512),
                            .st_atim = entry->atime,
                            .st_mtim = entry->mtime,
                            .st_ctim = entry->ctime};
    if (node->kind == NODE_TOP)
        describe_top(node->store, status);
    if (save && (node->kind == NODE_CHECKPOINTS || node->kind == NODE_CONTROL))
        describe_special(node, save, status);
}

/* What is in memory is found without waiting for the save. */
static int look_up(struct claim *claim, struct node *directory, const char *name,
                   struct node **child)
{
    int error = child_in_memory(directory, name, child);
    if (error != -EAGAIN)
        return error;
    claim_nodes(claim, directory, NULL);
    return node_child(directory, name, child);
}

int node_lookup(struct store *store, struct node *directory, const char *name, struct found *found)
{
    CLAIM(claim, store);
    TRY(look_up(&claim, directory, name, &found->node));
    node_describe(found->node, &found->status);
    return 0;
}

int node_resolve(struct store *store, const char *path, struct found *found)
{
    return node_resolve_from(store, store->top, path, found);
}

int node_resolve_from(struct store *store, struct node *directory, const char *path,
                      struct found *found)
{
    CLAIM(claim, store);
    AUTO_NODE struct node *node = directory;
    node->references++;
    for (struct view part; path_next(&path, &part);) {
        if (part.size > NAME_MAX)
            return -ENAMETOOLONG;
        char name[NAME_SIZE] = "";
        memcpy(name, part.data, part.size);
        struct node *child;
        TRY(look_up(&claim, node, name, &child));
        node_put(&node);
        node = child;
    }
    node_describe(node, &found->status);
    found->node = TAKE(node);
    return 0;
}

int node_stat(struct store *store, struct node *node, struct stat *status)
{
    STORE_LOCKED(store);
    node_describe(node, status);
    return 0;
}

uint64_t file_id_of(const struct stat *status)
{
    return status->st_ino & ((UINT64_C(1) << FILE_ID_BITS) - 1);
}
