/* Making and removing names. */
#include "core/live/names.h"
#include "core/live/inheritance.h"

#include <fcntl.h>

static int require_free(struct node *directory, const char *name)
{
    AUTO_NODE struct node *existing = NULL;
    TRY(name_find(directory, name, &existing));
    return existing ? -EEXIST : 0;
}

int name_describe_new(struct node *directory, const struct making *making, struct entry *entry)
{
    struct store *store = directory->store;
    struct timespec now = live_now(store);
    bool inherits = directory->entry.mode & S_ISGID;
    *entry = (struct entry){.version = S_ISREG(making->mode),
                            .mode = making->mode & (S_IFMT | 07777),
                            .uid = making->caller.uid,
                            .gid = inherits ? directory->entry.gid : making->caller.gid,
                            .atime = now,
                            .mtime = now,
                            .ctime = now};
    if (inherits && S_ISDIR(making->mode))
        entry->mode |= S_ISGID;
    if (S_ISCHR(making->mode) || S_ISBLK(making->mode))
        entry->device = making->device;
    if (S_ISLNK(making->mode)) {
        struct view target = view_of_string(making->target);
        if (!target.size || target.size >= PATH_MAX)
            return target.size ? -ENAMETOOLONG : -ENOENT;
        entry->content = (struct content){SHAPE_CHUNK, {0, 0}, target.size, target.size};
        TRY(OUTSIDE_LOCK(store, blobs_put(&store->blobs, target, NULL, &entry->content.ref)));
    }
    return live_new_id(store, &entry->id);
}

/* A new area's version is open until it first settles. */
static int begin_area(struct node *node, struct node *directory)
{
    struct entry past;
    int has_past = name_past(directory, node->name, &past);
    struct area *area;
    TRY(has_past);
    TRY(area_of(node, &area));
    area->has_base = has_past;
    area->unsettled = true;
    area->anew = true;
    if (has_past) {
        area->base = past.content;
        node->entry.version = past.version;
    }
    return 0;
}

static int make_special_directory(struct node *directory, const char *name,
                                  const struct making *making)
{
    struct store *store = directory->store;
    TRY(store_require_writable(store, NULL));
    TRY(live_admit(store, 0));
    if (save_is_read_only(node_save(directory)))
        return -EROFS;
    if (directory->kind == NODE_CHECKPOINTS)
        return checkpoint_take(store, node_save(directory), name, CHECKPOINT_NAMED, NULL);
    struct entry root;
    struct save *save;
    TRY(name_describe_new(directory, making, &root));
    AUTO_INHERITANCE struct inheritance inheritance = {0};
    TRY(inheritance_foresee(&store->catalog, NULL, name, &inheritance));
    TRY(top_add(store, name, &root, &save));
    inheritance_record(&store->catalog, save, &inheritance);
    return 0;
}

/* With a `handle`, opens the new area before anything can settle it. */
static int make(struct node *directory, const char *name, const struct making *making, int flags,
                struct found *found, struct handle **handle)
{
    TRY(require_free(directory, name));
    AUTO_NODE struct node *node = NULL;
    if (S_ISDIR(making->mode) &&
        (directory->kind == NODE_CHECKPOINTS || directory->kind == NODE_TOP)) {
        TRY(make_special_directory(directory, name, making));
        TRY(node_child(directory, name, &node));
    } else {
        if (S_ISDIR(making->mode) && node_depth(directory) >= DEPTH_MAX)
            return -ENAMETOOLONG;
        TRY(live_begin(directory, CHANGE_ADDS, 0));
        TRY(live_protect_name(directory, name));
        AUTO_FREE struct handle *opened = handle ? malloc(sizeof *opened) : NULL;
        if (handle && !opened)
            return -ENOMEM;
        TRY(node_new(directory->store, name, &node));
        TRY(name_describe_new(directory, making, &node->entry));
        if (S_ISREG(making->mode))
            TRY(begin_area(node, directory));
        name_occupy(node, directory);
        live_save(node_save(node))->removals.last_made = node->entry.id;
        live_save(node_save(node))->removals.maker = making->caller.pid;
        node->entry.atime = node->entry.mtime = node->entry.ctime;
        if (handle) {
            *handle = TAKE(opened);
            area_begin_first_write(node->area, flags);
            area_add_handle(node->area, *handle, flags & O_ACCMODE, making->caller.pid);
            (*handle)->appends = flags & O_APPEND;
            moves_note_creation(node);
        }
        live_note(node, FILE_CREATED);
        if (!handle || (flags & O_ACCMODE) == O_RDONLY)
            live_note(node, FILE_FINISHED);
    }
    node_describe(node, &found->status);
    found->node = TAKE(node);
    return 0;
}

int node_make(struct store *store, struct node *directory, const char *name,
              const struct making *making, struct found *found)
{
    {
        CLAIM(claim, store);
        claim_nodes(&claim, directory, NULL);
        TRY(make(directory, name, making, 0, found, NULL));
    }
    int error = directory->kind == NODE_CHECKPOINTS ? live_commit(store, COMMIT_MIRROR) : 0;
    if (error)
        node_forget(store, found->node, 1);
    return error;
}

int area_create(struct store *store, struct node *directory, const char *name,
                const struct making *making, int flags, struct found *found, struct handle **handle)
{
    CLAIM(claim, store);
    claim_nodes(&claim, directory, NULL);
    return S_ISREG(making->mode) ? make(directory, name, making, flags, found, handle) : -EINVAL;
}

int node_link(struct store *store, struct node *source, struct node *directory, const char *name,
              struct found *found)
{
    CLAIM(claim, store);
    claim_nodes(&claim, source, directory);
    if (S_ISDIR(source->entry.mode) || source->kind == NODE_CONTROL)
        return -EPERM;
    if (source->area && source->area->writers) {
        moves_note_refused_link(source, directory, name);
        return -EPERM;
    }
    if (!node_save(source))
        return -ENOENT;
    TRY(require_free(directory, name));
    TRY(live_begin(directory, CHANGE_ADDS, 0));
    AUTO_NODE struct node *node = NULL;
    TRY(node_new(store, name, &node));
    struct entry *entry = &node->entry, past;
    TRY(node_current(source, entry));
    TRY(live_new_id(store, &entry->id));
    if (S_ISREG(entry->mode)) {
        int has_past = name_past(directory, name, &past);
        TRY(has_past);
        entry->version = 1;
        if (has_past) {
            int same = live_same_bytes(store, past.content, entry->content);
            TRY(same);
            entry->version = same ? past.version : past.version + 1;
        }
    }
    name_occupy(node, directory);
    live_note(node, FILE_CREATED);
    live_note(node, FILE_FINISHED);
    node_describe(node, &found->status);
    found->node = TAKE(node);
    return 0;
}

static int remove_name(struct node *directory, const char *name, bool is_directory, pid_t pid)
{
    struct store *store = directory->store;
    AUTO_NODE struct node *node = NULL, *whiteout = NULL;
    TRY(node_child(directory, name, &node));
    if (S_ISDIR(node->entry.mode) != is_directory)
        return is_directory ? -ENOTDIR : -EISDIR;
    TRY(store_require_writable(store, NULL));
    if (save_is_read_only(node_save(node)))
        return -EROFS;
    if (directory->kind == NODE_CHECKPOINTS) {
        struct save *save = node_save(directory);
        const struct checkpoint *checkpoint = checkpoint_named(save, name);
        return checkpoint ? checkpoint_drop(store, save, checkpoint) : -EPERM;
    }
    if (node->kind != NODE_LIVE)
        return node->kind == NODE_CHECKPOINTS ? -EPERM : -EROFS;
    if (is_directory && node->entry.names)
        return -ENOTEMPTY;
    if (node->save)
        return top_remove(store, node->save, true);
    TRY(live_begin(directory, CHANGE_REMOVES, 0));
    int moved = moves_finish(node);
    TRY(moved);
    if (moved)
        return 0;
    TRY(live_protect_last_version(node, true));
    TRY(removals_note(node, pid));
    area_note_vacating(node, NULL);
    TRY(name_prepare_vacancy(node, &whiteout));
    live_note(node, FILE_REMOVED);
    name_vacate(node, whiteout, true);
    return 0;
}

int node_unlink(struct store *store, struct node *directory, const char *name, pid_t pid)
{
    CLAIM(claim, store);
    claim_nodes(&claim, directory, NULL);
    return remove_name(directory, name, false, pid);
}

int node_rmdir(struct store *store, struct node *directory, const char *name, pid_t pid)
{
    {
        CLAIM(claim, store);
        claim_names(&claim, directory, name, NULL, NULL);
        TRY(remove_name(directory, name, true, pid));
    }
    return directory->kind == NODE_CHECKPOINTS ? live_commit(store, COMMIT_MIRROR) : 0;
}
