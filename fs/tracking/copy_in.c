#include "fs/tracking/copy_in.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "core/base/list.h"
#include "fs/system/contents.h"
#include "fs/tracking/links.h"
#include "fs/tracking/marks.h"

/* The longest wait for a filesystem's clock to move on. */
#define RACY_WAIT_MAX (20 * MILLISECOND)

static struct making making_of(mode_t mode)
{
    return (struct making){.caller = {geteuid(), getegid(), getpid()}, .mode = mode};
}

static bool is_noise(const struct walk *walk)
{
    return tracked_is_noise(walk->store, walk->save, walk->path);
}

/* For the path that is being visited. Returns whether it counts, which noise does not. */
static int note_move(struct pass *pass)
{
    struct walk *walk = &pass->walk;
    if (is_noise(walk))
        return 0;
    pass->moves++;
    snprintf(pass->last_moved, sizeof pass->last_moved, "%s", walk->plain_path);
    /* The root itself is not listed: every full pass checks its mode anyway. */
    if (pass->moved.count < MOVED_LISTED && strcmp(walk->path, walk->root->place) != 0)
        TRY(texts_include(&pass->moved, walk->path));
    return 1;
}

static int note_change(struct pass *pass)
{
    pass->found.changes++;
    TRY(note_move(pass));
    return 0;
}

static int copy_attributes(struct pass *pass, struct walk_item *item, unsigned fields)
{
    struct store *store = pass->walk.store;
    TRY(node_change(store, item->node, fields, &item->plain, &item->stored));
    /* A directory's time only follows from what is in it. */
    return S_ISDIR(item->plain.st_mode) && fields == CHANGE_MTIME ? 0 : note_change(pass);
}

static int make_place(struct pass *pass, struct walk_item *item)
{
    struct store *store = pass->walk.store;
    const struct root *root = pass->walk.root;
    struct found found;
    struct making making = making_of(item->plain.st_mode);
    TRY(node_make(store, pass->walk.top, root->place, &making, &found));
    item->node = found.node;
    item->stored = found.status;
    pass->found.changes++;
    TRY(marks_begin(store, item->node, root));
    return 0;
}

/* Also makes the directories on the way, which are stored only once something in them is. */
static int make_node(struct pass *pass, struct walk_item *item, const char *link_text)
{
    if (!item->parent->node)
        TRY(make_node(pass, item->parent, NULL));
    struct making making = making_of(item->plain.st_mode);
    making.target = link_text;
    struct found found;
    TRY(node_make(pass->walk.store, item->parent->node, item->name, &making, &found));
    item->node = found.node;
    item->stored = found.status;
    return note_change(pass);
}

/* Takes a checkpoint before a deletion that would lose a version which none holds. The watcher does
 * this when it hears of the deletion, but a scan may come first. */
static int keep_last_version(struct walk *walk)
{
    struct name taken;
    if (!tracked_would_lose(walk->store, walk->save, walk->path, FILE_REMOVED))
        return 0;
    return save_checkpoint(walk->store, walk->save, NULL, CHECKPOINT_AUTOMATIC, &taken, NULL);
}

/* A directory that has gone takes everything in it along, whichever paths the pass is for. */
static int remove_contents(struct pass *pass, struct walk_item *item)
{
    const char *only = TAKE(pass->walk.only);
    const struct texts *skipped = TAKE(pass->skipped);
    bool showed_orphans = pass->walk.shows_orphans;
    struct walk_item gone = *item;
    gone.plain.st_mode = 0;
    pass->walk.shows_orphans = item->reach == REACH_INSIDE;
    int error = walk_below(&pass->walk, &gone);
    pass->walk.shows_orphans = showed_orphans;
    pass->walk.only = only;
    pass->skipped = skipped;
    return error;
}

static int remove_node(struct pass *pass, struct walk_item *item)
{
    struct walk *walk = &pass->walk;
    if (!item->node)
        return 0;
    int error = 0;
    if (S_ISDIR(item->stored.st_mode)) {
        TRY(remove_contents(pass, item));
        error = node_rmdir(walk->store, item->parent->node, item->name, getpid());
    } else {
        if (!item->plain.st_mode)
            TRY(keep_last_version(walk));
        error = node_unlink(walk->store, item->parent->node, item->name, getpid());
    }
    /* The directory stays: it holds files that only another machine tracks. */
    if (error == -ENOTEMPTY && item->reach == REACH_ON_THE_WAY)
        return 0;
    TRY(error);
    walk_forget_node(walk, item);
    return note_change(pass);
}

static int visit_directory(struct pass *pass, struct walk_item *item)
{
    struct walk *walk = &pass->walk;
    uint64_t before = pass->found.changes;
    if (!item->node && !item->parent)
        TRY(make_place(pass, item));
    else if (!item->node && item->reach == REACH_INSIDE)
        TRY(make_node(pass, item, NULL));
    bool was_in_memory = pass->is_in_memory;
    if (!item->parent || item->plain.st_dev != item->parent->plain.st_dev)
        pass->is_in_memory = status_misses_mapped_writes(item->directory);
    int error = walk_below(walk, item);
    pass->is_in_memory = was_in_memory;
    TRY(error);
    if (item->reach != REACH_INSIDE)
        return 0;
    if (item->plain.st_mode != item->stored.st_mode &&
        !stamps_confirm(pass->stamps, stamp_of(walk->path, &item->plain, &item->stored)))
        return copy_attributes(pass, item, CHANGE_MODE | CHANGE_MTIME);
    /* A time alone is no change: a temporary file that came and went moves it. */
    return pass->found.changes == before ? 0 : copy_attributes(pass, item, CHANGE_MTIME);
}

static void report_if_outside(struct walk *walk)
{
    char target[PATH_MAX];
    if (realpath(walk->plain_path, target) && !path_below(target, walk->root->base))
        problems_add(walk->problems, PROBLEM_LINK, "%s is kept only as a link, without %s",
                     walk->plain_path, target);
}

static int visit_link(struct pass *pass, struct walk_item *item)
{
    int parent = item->parent->directory;
    char text[PATH_MAX] = "";
    if (pass->reports_links)
        report_if_outside(&pass->walk);
    if (stamps_confirm(pass->stamps, stamp_of(pass->walk.path, &item->plain, &item->stored)) ||
        readlinkat(parent, item->name, text, sizeof text - 1) <= 0)
        return 0;
    if (!link_equals_node(parent, item->name, pass->walk.store, item->node)) {
        TRY(remove_node(pass, item));
        TRY(make_node(pass, item, text));
    }
    if (same_time(item->plain.st_mtim, item->stored.st_mtim))
        return 0;
    return copy_attributes(pass, item, CHANGE_MTIME);
}

/* -EAGAIN unless the file is as the item has it. */
static int require_unchanged(const struct walk_item *item, int file)
{
    struct stat now;
    return fstat(file, &now) == 0 && status_is_unchanged(&item->plain, &now) ? 0 : -EAGAIN;
}

/* A new area is opened as it is made, so that its empty state is never a version. */
static int open_area(struct pass *pass, struct walk_item *item, struct handle **handle)
{
    struct store *store = pass->walk.store;
    if (item->node)
        return area_open(store, item->node, O_WRONLY, getpid(), handle);
    if (!item->parent->node)
        TRY(make_node(pass, item->parent, NULL));
    struct making making = making_of(item->plain.st_mode);
    struct found found;
    TRY(area_create(store, item->parent->node, item->name, &making, O_WRONLY, &found, handle));
    item->node = found.node;
    item->stored = found.status;
    return note_change(pass);
}

/* -EAGAIN if the file has shrunk. `unreadable` says which side failed. */
static int copy_data(const struct walk *walk, int file, uint64_t size, struct handle *handle,
                     bool *unreadable)
{
    AUTO_CONTENTS struct contents plain = {0};
    TRY(contents_of_file(&plain, file, size));
    int more;
    while ((more = contents_next(&plain, walk->progress, "reading")) > 0) {
        int wants_spill = area_write(walk->store, handle, plain.data, plain.offset);
        TRY(wants_spill);
        if (wants_spill)
            area_spill(walk->store);
    }
    *unreadable = more < 0 && more != -EAGAIN && more != -ECANCELED;
    return more;
}

static int rewrite_area(struct pass *pass, struct walk_item *item, int file, bool *unreadable)
{
    struct store *store = pass->walk.store;
    struct handle *handle;
    struct stat status;
    TRY(open_area(pass, item, &handle));
    int error = area_begin_copy(store, handle);
    if (!error)
        error = copy_data(&pass->walk, file, item->plain.st_size, handle, unreadable);
    if (!error)
        error = node_stat(store, item->node, &status);
    /* It ends in a hole. */
    if (!error && status.st_size != item->plain.st_size)
        error = node_change(store, item->node, CHANGE_SIZE, &item->plain, &status);
    if (!error)
        error = require_unchanged(item, file);
    if (error)
        area_cancel_copy(store, handle);
    area_release(store, handle);
    return error;
}

static int copy_file(struct pass *pass, struct walk_item *item, int file, bool *unreadable)
{
    const struct stat *plain = &item->plain;
    const struct stat *stored = &item->stored;
    bool is_new = !item->node;
    /* With the same size and mtime the file is most likely unchanged, and only lacks a stamp. It is
     * compared first, so that the store is not rewritten for nothing. */
    if (!is_new && plain->st_size == stored->st_size &&
        same_time(plain->st_mtim, stored->st_mtim)) {
        int equal = file_equals_area(file, pass->walk.store, item->node, plain->st_size,
                                     pass->walk.progress);
        TRY(equal);
        TRY(require_unchanged(item, file));
        if (equal)
            return plain->st_mode == stored->st_mode ? 0 : copy_attributes(pass, item, CHANGE_MODE);
    }
    if (!is_noise(&pass->walk))
        TRY(suspects_add(pass->suspects, &pass->walk, item, file));
    int error = rewrite_area(pass, item, file, unreadable);
    if (error && is_new)
        TRY(remove_node(pass, item));
    TRY(error);
    return copy_attributes(pass, item, CHANGE_MODE | CHANGE_MTIME);
}

static int try_file(struct pass *pass, struct walk_item *item, bool *unreadable)
{
    AUTO_CLOSE int file = contents_open(item->parent->directory, item->name);
    if (file < 0) {
        *unreadable = true;
        return file == -ELOOP ? -EAGAIN : file;
    }
    struct stat status;
    if (status_take(file, &status) < 0 || !S_ISREG(status.st_mode))
        return -EAGAIN;
    item->plain = status;
    int64_t racy_time = status_racy_time(&status);
    if (racy_time && racy_time <= RACY_WAIT_MAX && pass->waits_to_stamp) {
        sleep_for(racy_time);
        racy_time = 0;
    }
    TRY(copy_file(pass, item, file, unreadable));
    if (!racy_time && !status_misses_mapped_writes(file))
        stamps_add(pass->stamps, stamp_of(pass->walk.path, &item->plain, &item->stored));
    return 0;
}

static int visit_file(struct pass *pass, struct walk_item *item)
{
    struct walk *walk = &pass->walk;
    pass->found.files++;
    pass->found.bytes += item->plain.st_size;
    if (!pass->is_in_memory &&
        stamps_confirm(pass->stamps, stamp_of(walk->path, &item->plain, &item->stored)))
        return 0;
    bool unreadable = false;
    int error = try_file(pass, item, &unreadable);
    if (error == -EAGAIN) {
        int counts = note_move(pass);
        TRY(counts);
        pass->torn += counts;
        return 0;
    }
    if (!error || !unreadable)
        return error;
    if (error == -ENOENT)
        return remove_node(pass, item);
    problems_add(walk->problems, PROBLEM_UNREADABLE, "cannot read %s: %s", walk->plain_path,
                 strerror(-error));
    return 0;
}

struct file_count {
    struct walk walk;
    uint64_t stored_files;
};

static int count_until_plain_file(struct walk *walk, struct walk_item *item)
{
    if (item->plain.st_mode && !S_ISDIR(item->plain.st_mode))
        return -EEXIST;
    if (item->node && !S_ISDIR(item->stored.st_mode))
        list_item(walk, struct file_count, walk)->stored_files++;
    return walk_below(walk, item);
}

/* Gives the number of files that the store has of the root, if it has no plain one; else 0. */
static int count_lost_files(struct pass *pass, struct walk_item *root, uint64_t bit,
                            uint64_t *count)
{
    struct file_count counting = {.walk = pass->walk};
    counting.walk.visit = count_until_plain_file;
    counting.walk.shows_excluded = false;
    counting.walk.problems = NULL;
    counting.walk.fault = NULL;
    int error = walk_below(&counting.walk, root);
    if (error == -EEXIST)
        pass->filled_roots |= bit;
    *count = error ? 0 : counting.stored_files;
    return error == -EEXIST ? 0 : error;
}

static int count_mark(struct pass *pass, int has_changed)
{
    TRY(has_changed);
    pass->found.changes += has_changed;
    return 0;
}

static int visit_root(struct pass *pass, struct walk_item *item)
{
    struct walk *walk = &pass->walk;
    if (walk->only)
        return item->plain.st_mode ? visit_directory(pass, item) : 0;
    uint64_t bit = root_bit(walk->root - walk->connection->roots);
    uint64_t lost_files;
    TRY(count_lost_files(pass, item, bit, &lost_files));
    if (walk->root->is_awaited && !lost_files && !(pass->filled_roots & bit)) {
        if (!item->node)
            return count_mark(pass, marks_note_empty(walk->store, walk->top, walk->root));
        if (!item->plain.st_mode)
            return 0;
    }
    bool is_kept = lost_files && !(pass->accepted_roots & bit);
    if (lost_files)
        pass->found.emptied_roots |= bit;
    if (is_kept && lost_files > 1)
        pass->found.wiped_roots |= bit;
    if (!item->plain.st_mode) {
        problems_add(walk->problems, PROBLEM_MISSING, "%s is gone", walk->plain_path);
        if (lost_files && !is_kept)
            return walk_below(walk, item);
        if (item->node)
            pass->found.missing_roots |= bit;
        return 0;
    }
    if (is_kept) {
        problems_add(walk->problems, PROBLEM_EMPTIED, "the tracked files in %s are all gone",
                     walk->plain_path);
        pass->found.missing_roots |= bit;
        return 0;
    }
    pass->found.roots_found++;
    pass->found.copied_roots |= bit;
    TRY(visit_directory(pass, item));
    return count_mark(pass, marks_widen(walk->store, item->node, walk->root));
}

static int visit_item(struct pass *pass, struct walk_item *item)
{
    if (!item->parent)
        return visit_root(pass, item);
    mode_t type = item->plain.st_mode & S_IFMT;
    if (texts_have(pass->left_out, pass->walk.path) ||
        (pass->skipped && texts_have(pass->skipped, pass->walk.path)))
        return 0;
    if (type != (item->stored.st_mode & S_IFMT))
        TRY(remove_node(pass, item));
    switch (type) {
    case S_IFDIR:
        return visit_directory(pass, item);
    case S_IFLNK:
        return visit_link(pass, item);
    case S_IFREG:
        return visit_file(pass, item);
    default:
        return 0;
    }
}

static int visit(struct walk *walk, struct walk_item *item)
{
    return walk_fail(walk, visit_item(list_item(walk, struct pass, walk), item), "store");
}

int pass_run(struct pass *pass)
{
    struct walk *walk = &pass->walk;
    const struct connection *connection = walk->connection;
    walk->visit = visit;
    walk->shows_excluded = connection->owes_exclusion;
    TRY(walk_roots(walk));
    if (walk->only)
        return 0;
    return count_mark(pass, marks_note_exclude(walk->store, walk->top, connection->exclude,
                                               connection->owes_exclusion));
}

void pass_free(struct pass *pass)
{
    texts_free(&pass->moved);
}
