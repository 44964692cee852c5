#include "core/saves/import_tree.h"

#include <string.h>

#include "core/index/xattrs.h"

/* No save ever has this tree. */
#define IMPORTS_TREE TREE_ID_MAX
#define STEP_SIZE MIB
#define DIRECTORY_MODE 0755

static struct blobs *blobs_of(const struct import_tree *tree)
{
    return store_blobs(tree->store);
}

static struct entry *root_of(struct held_state *held)
{
    return &held->hold.root;
}

static struct waiting_file *last_file(struct import_tree *tree)
{
    return &tree->waiting[tree->waiting_count - 1];
}

/* Runs a function that stores blobs for the entry, which then takes the place of the held one. */
static int take_step(struct import_tree *tree, struct held_state *held, struct entry *entry,
                     int (*store_blobs_of)(struct import_tree *, struct entry *, const void *),
                     const void *argument)
{
    struct store *store = tree->store;
    if (live_is_full(store))
        return -ENOSPC;
    CLAIM(claim, store);
    claim_tree(&claim, IMPORTS_TREE);
    TRY(store_require_writable(store, NULL));
    TRY(live_admit(store, tree->overlay.written));
    TRY(OUTSIDE_LOCK(store, store_blobs_of(tree, entry, argument)));
    if (held->store)
        *root_of(held) = *entry;
    else
        root_hold(held, store, entry);
    return 0;
}

static void set_times(struct entry *entry, struct timespec time)
{
    entry->atime = entry->mtime = entry->ctime = time;
}

int import_tree_begin(struct import_tree *tree, struct store *store, const struct entry *before,
                      const struct entry *after, const struct entry *next, int64_t time)
{
    struct entry root = {.id = next->id, .mode = next->mode, .uid = next->uid, .gid = next->gid};
    set_times(&root, clock_timespec(time));
    tree->store = store;
    if (before)
        root_hold(&tree->neighbours[NEIGHBOUR_BEFORE], store, before);
    root_hold(&tree->neighbours[NEIGHBOUR_AFTER], store, after);
    root_hold(&tree->next, store, next);
    root_hold(&tree->root, store, &root);
    TRY(id_set_add(&tree->ids, root.id));
    return 0;
}

static void take_owner(struct import_tree *tree, const char *path, struct entry *entry)
{
    struct entry at = *root_of(&tree->next), below;
    for (struct view name; S_ISDIR(at.mode) && path_next(&path, &name) &&
                           directory_find(blobs_of(tree), &at, name, &below) == 0;)
        at = below;
    entry->uid = at.uid;
    entry->gid = at.gid;
}

static int take_id(struct import_tree *tree, const struct entry earlier[NEIGHBOURS], uint64_t *id)
{
    for (enum neighbour side = 0; side < NEIGHBOURS; side++) {
        *id = earlier[side].id;
        int is_free = earlier[side].mode ? id_set_add(&tree->ids, *id) : 0;
        if (is_free)
            return is_free < 0 ? is_free : 0;
    }
    STORE_LOCKED(tree->store);
    return live_new_id(tree->store, id);
}

/* Gives an entry that has its mode an owner and an id. Damage in a neighbour costs only a delta. */
static int identify(struct import_tree *tree, const char *path, struct entry *entry,
                    struct entry earlier[NEIGHBOURS])
{
    for (enum neighbour side = 0; side < NEIGHBOURS; side++)
        if (directory_resolve(blobs_of(tree), root_of(&tree->neighbours[side]), path,
                              &earlier[side]) < 0 ||
            (earlier[side].mode & S_IFMT) != (entry->mode & S_IFMT))
            earlier[side] = (struct entry){0};
    take_owner(tree, path, entry);
    /* It passes a directory's group on, so it is a part of who owns the save. */
    if (S_ISDIR(entry->mode))
        entry->mode |= root_of(&tree->next)->mode & S_ISGID;
    return take_id(tree, earlier, &entry->id);
}

/* From the waiting files to the root. */

/* A directory comes directly before all that is in it, and names are in the order of an index. */
static int order_waiting(const void *a, const void *b)
{
    const struct waiting_file *left = *(struct waiting_file *const *)a;
    const struct waiting_file *right = *(struct waiting_file *const *)b;
    const char *left_path = left->path, *right_path = right->path;
    for (;;) {
        struct view left_name, right_name;
        bool goes_on = path_next(&left_path, &left_name);
        path_next(&right_path, &right_name);
        int order = view_compare(left_name, right_name);
        if (order || !goes_on)
            return order ? order : order_of(left->number, right->number);
    }
}

/* Sorted files whose paths all begin with the same `depth` bytes. */
struct file_run {
    struct waiting_file **files;
    size_t count, depth;
};

static struct view next_name(const struct file_run *run, size_t position)
{
    struct view name;
    const char *rest = run->files[position]->path + run->depth;
    path_next(&rest, &name);
    return name;
}

/* `entry` is what the path has so far, or is zeroed. A directory keeps what is in it. */
static int overwrite(struct entry *entry, const struct entry *later)
{
    if (entry->mode && S_ISDIR(entry->mode) != S_ISDIR(later->mode))
        return -EINVAL;
    if (!S_ISDIR(entry->mode)) {
        *entry = *later;
        return 0;
    }
    entry->mode = later->mode;
    entry->xattrs = later->xattrs;
    set_times(entry, later->mtime);
    return 0;
}

static int imply_directory(struct import_tree *tree, const struct file_run *run,
                           struct entry *entry)
{
    struct entry earlier[NEIGHBOURS];
    AUTO_FREE char *path = strndup(run->files[0]->path, run->depth - 1);
    *entry = (struct entry){.mode = S_IFDIR | DIRECTORY_MODE};
    set_times(entry, root_of(&tree->root)->mtime);
    return path ? identify(tree, path, entry, earlier) : -ENOMEM;
}

static int fill_directory(struct import_tree *tree, struct entry *directory, struct file_run run);

/* The run is of all that is at or below one name in the directory, which it counts there. */
static int fill_name(struct import_tree *tree, struct entry *directory, struct file_run run,
                     struct entry *entry)
{
    struct view name = next_name(&run, 0);
    int error = directory_find(blobs_of(tree), directory, name, entry);
    bool is_new = error == -ENOENT;
    TRY(is_new ? 0 : error);
    if (is_new)
        *entry = (struct entry){0};
    for (; run.count && !run.files[0]->path[run.depth + name.size]; run.files++, run.count--)
        TRY(overwrite(entry, root_of(&run.files[0]->held)));
    run.depth += name.size + 1;
    if (run.count && !entry->mode)
        TRY(imply_directory(tree, &run, entry));
    if (run.count)
        TRY(S_ISDIR(entry->mode) ? fill_directory(tree, entry, run) : -EINVAL);
    directory->names += is_new;
    directory->subdirectories += is_new && S_ISDIR(entry->mode);
    return 0;
}

static int fill_directory(struct import_tree *tree, struct entry *directory, struct file_run run)
{
    AUTO_FREE struct entry *entries = calloc(run.count, sizeof *entries);
    AUTO_ARRAY ARRAY(struct change) changes = {0};
    if (!entries)
        return -ENOMEM;
    for (size_t first = 0, end = 0; first < run.count; first = end) {
        struct change change = {next_name(&run, first), &entries[first]};
        while (end < run.count && view_compare(next_name(&run, end), change.name) == 0)
            end++;
        struct file_run part = {run.files + first, end - first, run.depth};
        TRY(fill_name(tree, directory, part, &entries[first]));
        TRY(ARRAY_ADD(&changes, &change));
    }
    return directory_apply(blobs_of(tree), directory, changes.items, changes.count);
}

static int fill_root(struct import_tree *tree, struct entry *root, const void *unused)
{
    (void)unused;
    struct waiting_file *sorted[WAITING_FILES_MAX];
    struct file_run run = {sorted, tree->waiting_count, 0};
    for (size_t i = 0; i < run.count; i++)
        sorted[i] = &tree->waiting[i];
    array_sort(sorted, run.count, sizeof(struct waiting_file *), order_waiting);
    for (; run.count && !run.files[0]->path[0]; run.files++, run.count--)
        root->xattrs = root_of(&run.files[0]->held)->xattrs;
    return run.count ? fill_directory(tree, root, run) : 0;
}

static void release_waiting(struct import_tree *tree)
{
    for (; tree->waiting_count; tree->waiting_count--) {
        state_release(&last_file(tree)->held);
        free(last_file(tree)->path);
    }
}

static int move_waiting_to_root(struct import_tree *tree)
{
    struct entry root = *root_of(&tree->root);
    TRY(take_step(tree, &tree->root, &root, fill_root, NULL));
    release_waiting(tree);
    return 0;
}

/* One file. */

/* As on a mount, a version rises only when the bytes change. */
static int count_version(struct import_tree *tree, struct entry *file)
{
    file->version = tree->earlier[NEIGHBOUR_BEFORE].version + 1;
    for (enum neighbour side = 0; side < NEIGHBOURS; side++) {
        const struct entry *other = &tree->earlier[side];
        int same = other->mode ? content_equal(blobs_of(tree), &other->content, &file->content) : 0;
        TRY(same);
        if (same) {
            file->version = other->version;
            break;
        }
    }
    return 0;
}

static int chunk_written(struct import_tree *tree, struct entry *file, const void *unused)
{
    (void)unused;
    enum neighbour side = tree->earlier[NEIGHBOUR_BEFORE].mode ? NEIGHBOUR_BEFORE : NEIGHBOUR_AFTER;
    TRY(overlay_chunk(&tree->overlay, blobs_of(tree), &tree->earlier[side].content, tree->is_open));
    file->content = tree->overlay.stored;
    return tree->is_open ? 0 : count_version(tree, file);
}

/* An overlay leaves its last chunk unfinished only at its end, so it grows as the file does. */
static int close_file(struct import_tree *tree)
{
    if (!tree->is_open)
        return 0;
    tree->is_open = false;
    TRY(overlay_truncate(&tree->overlay, blobs_of(tree), tree->size));
    return take_step(tree, &last_file(tree)->held, &tree->file, chunk_written, NULL);
}

static int store_attributes(struct import_tree *tree, struct entry *entry, const void *argument)
{
    const struct imported_file *file = argument;
    struct reader xattrs = reader_of(file->xattrs);
    TRY(identify(tree, file->path, entry, tree->earlier));
    while (xattrs.rest.size) {
        struct view name = reader_view(&xattrs, NAME_MAX), value = reader_view(&xattrs, SIZE_MAX);
        TRY(xattrs.failed || !name.size ? -EINVAL : 0);
        TRY(xattrs_change(blobs_of(tree), entry, name, &value, 0, &entry->xattrs));
    }
    if (file->repeats)
        return count_version(tree, entry);
    if (!S_ISLNK(entry->mode))
        return 0;
    struct view target = view_of_string(file->target);
    TRY(target.size && target.size < PATH_MAX ? 0 : -EINVAL);
    entry->content = (struct content){SHAPE_CHUNK, {0, 0}, target.size, target.size};
    return blobs_put(blobs_of(tree), target, NULL, &entry->content.ref);
}

static bool path_is_legal(const char *path)
{
    for (size_t depth = 0; depth < DEPTH_MAX; depth++) {
        struct view name = {(const uint8_t *)path, strcspn(path, "/")};
        if (!name_is_legal(name) ||
            (!depth && view_compare(name, view_of_string(CHECKPOINTS_NAME)) == 0))
            return false;
        if (!path[name.size])
            return true;
        path += name.size + 1;
    }
    return false;
}

static bool may_add(const struct import_tree *tree, const struct imported_file *file)
{
    if (file->repeats && !(S_ISREG(file->mode) && S_ISREG(tree->file.mode)))
        return false;
    if (file->size > AREA_SIZE_MAX || file->mtime.tv_nsec < 0 || file->mtime.tv_nsec >= SECOND)
        return false;
    if (S_ISDIR(file->mode))
        return !file->path[0] || path_is_legal(file->path);
    return (S_ISREG(file->mode) || S_ISLNK(file->mode)) && path_is_legal(file->path);
}

int import_tree_add(struct import_tree *tree, const struct imported_file *file)
{
    TRY(may_add(tree, file) ? close_file(tree) : -EINVAL);
    /* A file that repeats keeps the last one's bytes, and the root may not if it has a namesake. */
    AUTO_HELD struct held_state last = {0};
    if (tree->waiting_count == WAITING_FILES_MAX) {
        {
            STORE_LOCKED(tree->store);
            root_hold(&last, tree->store, &tree->file);
        }
        TRY(move_waiting_to_root(tree));
    }
    char *path = strdup(file->path);
    if (!path)
        return -ENOMEM;
    tree->waiting[tree->waiting_count] = (struct waiting_file){path, .number = tree->waiting_count};
    tree->waiting_count++;
    struct entry entry = {.mode = file->mode & (S_IFMT | 0777)};
    if (file->repeats)
        entry.content = tree->file.content;
    set_times(&entry, file->mtime);
    tree->file = entry;
    tree->size = file->size;
    overlay_reset(&tree->overlay, (struct content){0});
    TRY(take_step(tree, &last_file(tree)->held, &tree->file, store_attributes, file));
    tree->is_open = S_ISREG(file->mode) && !file->repeats;
    return 0;
}

int import_tree_write(struct import_tree *tree, struct view data, uint64_t offset)
{
    if (!tree->is_open || offset < tree->overlay.size || offset > tree->size ||
        data.size > tree->size - offset)
        return -EINVAL;
    TRY(overlay_write(&tree->overlay, data, offset));
    if (tree->overlay.written < STEP_SIZE)
        return 0;
    return take_step(tree, &last_file(tree)->held, &tree->file, chunk_written, NULL);
}

int import_tree_finish(struct import_tree *tree)
{
    TRY(close_file(tree));
    return move_waiting_to_root(tree);
}

void import_tree_free(struct import_tree *tree)
{
    release_waiting(tree);
    for (enum neighbour side = 0; side < NEIGHBOURS; side++)
        state_release(&tree->neighbours[side]);
    state_release(&tree->next);
    state_release(&tree->root);
    id_set_free(&tree->ids);
    overlay_reset(&tree->overlay, (struct content){0});
}
