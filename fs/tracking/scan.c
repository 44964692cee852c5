#include "fs/tracking/scan.h"

#include <fcntl.h>
#include <string.h>

#include "core/base/list.h"
#include "fs/tracking/contents.h"
#include "fs/tracking/links.h"
#include "fs/tracking/places.h"

#define READ_ATTEMPTS 3
/* The longest wait for a filesystem's clock to move on. */
#define DOUBT_WAIT_MAX (20 * MILLISECOND)

static struct making making_of(mode_t mode)
{
    return (struct making){.caller = {geteuid(), getegid(), getpid()}, .mode = mode};
}

static void count_change(struct scan *scan, const struct spot *spot)
{
    struct walk *walk = &scan->walk;
    scan->changes++;
    if (!scan->has_progress && !S_ISDIR(spot->plain.st_mode))
        scan->has_progress = !tracked_is_noise(walk->store, walk->save, walk->path);
}

static void note_name(struct scan *scan, const struct spot *spot)
{
    count_change(scan, spot);
    tracked_tell_name(scan->walk.store, spot->parent->node, spot->name);
}

static int copy_attributes(struct scan *scan, struct spot *spot, unsigned fields)
{
    struct store *store = scan->walk.store;
    TRY(node_change(store, spot->node, fields, &spot->plain, &spot->stored));
    tracked_tell_node(store, spot->node);
    count_change(scan, spot);
    return 0;
}

static int make_place(struct scan *scan, struct spot *spot)
{
    struct store *store = scan->walk.store;
    const struct root *root = scan->walk.root;
    struct found top;
    struct found found;
    struct making making = making_of(spot->plain.st_mode);
    TRY(node_resolve(store, scan->walk.save, &top));
    int error = node_make(store, top.node, root->place, &making, &found);
    tracked_tell_name(store, top.node, root->place);
    node_forget(store, top.node, 1);
    TRY(error);
    spot->node = found.node;
    spot->stored = found.status;
    scan->changes++;
    return place_mark(store, spot->node, root);
}

/* Also makes the directories on the way, which are stored only once something in them is. */
static int make_node(struct scan *scan, struct spot *spot, const char *link_text)
{
    if (!spot->parent->node)
        TRY(make_node(scan, spot->parent, NULL));
    struct making making = making_of(spot->plain.st_mode);
    making.target = link_text;
    struct found found;
    TRY(node_make(scan->walk.store, spot->parent->node, spot->name, &making, &found));
    spot->node = found.node;
    spot->stored = found.status;
    note_name(scan, spot);
    return 0;
}

/* The watcher does this when it hears of the deletion, but a scan may come first. */
static int keep_last_version(struct walk *walk)
{
    struct name taken;
    if (!tracked_would_lose(walk->store, walk->save, walk->path, FILE_REMOVED))
        return 0;
    return save_checkpoint(walk->store, walk->save, NULL, CHECKPOINT_AUTOMATIC, &taken, NULL);
}

static int remove_node(struct scan *scan, struct spot *spot)
{
    struct walk *walk = &scan->walk;
    if (!spot->node)
        return 0;
    int error = 0;
    if (S_ISDIR(spot->stored.st_mode)) {
        TRY(walk_below(walk, spot));
        error = node_rmdir(walk->store, spot->parent->node, spot->name, getpid());
    } else {
        if (!spot->plain.st_mode)
            TRY(keep_last_version(walk));
        error = node_unlink(walk->store, spot->parent->node, spot->name, getpid());
    }
    /* It holds what another machine's globs chose. */
    if (error == -ENOTEMPTY && spot->reach == REACH_ON_THE_WAY)
        return 0;
    TRY(error);
    spot_forget_node(walk, spot);
    note_name(scan, spot);
    return 0;
}

static int scan_directory(struct scan *scan, struct spot *spot)
{
    struct walk *walk = &scan->walk;
    uint64_t before = scan->changes;
    if (!spot->node && !spot->parent)
        TRY(make_place(scan, spot));
    else if (!spot->node && spot->reach == REACH_INSIDE)
        TRY(make_node(scan, spot, NULL));
    TRY(walk_below(walk, spot));
    if (spot->reach != REACH_INSIDE || scan->is_early)
        return 0;
    if (spot->plain.st_mode != spot->stored.st_mode &&
        !stamps_confirm(&scan->stamps, stamp_of(walk->path, &spot->plain, &spot->stored)))
        return copy_attributes(scan, spot, CHANGE_MODE | CHANGE_MTIME);
    /* A time alone is no change: a temporary file that came and went moves it. */
    return scan->changes == before ? 0 : copy_attributes(scan, spot, CHANGE_MTIME);
}

static void report_if_outside(struct walk *walk)
{
    char target[PATH_MAX];
    if (realpath(walk->plain_path, target) && !path_below(target, walk->root->base))
        problems_add(walk->problems, PROBLEM_LINK, "%s is kept only as a link, without %s",
                     walk->plain_path, target);
}

static int scan_link(struct scan *scan, struct spot *spot)
{
    int parent = spot->parent->directory;
    char text[PATH_MAX] = "";
    if (scan->reports_links)
        report_if_outside(&scan->walk);
    if (stamps_confirm(&scan->stamps, stamp_of(scan->walk.path, &spot->plain, &spot->stored)) ||
        readlinkat(parent, spot->name, text, sizeof text - 1) <= 0)
        return 0;
    if (!link_equals_node(parent, spot->name, scan->walk.store, spot->node)) {
        TRY(remove_node(scan, spot));
        TRY(make_node(scan, spot, text));
    }
    if (same_time(spot->plain.st_mtim, spot->stored.st_mtim))
        return 0;
    return copy_attributes(scan, spot, CHANGE_MTIME);
}

/* -EAGAIN unless the file is as the spot has it. */
static int require_unchanged(const struct spot *spot, int file)
{
    struct stat now;
    return fstat(file, &now) == 0 && status_is_unchanged(&spot->plain, &now) ? 0 : -EAGAIN;
}

/* A new area is opened as it is made, so that its empty state is never a version. */
static int open_area(struct scan *scan, struct spot *spot, struct handle **handle)
{
    struct store *store = scan->walk.store;
    if (spot->node)
        return area_open(store, spot->node, O_WRONLY, getpid(), handle);
    if (!spot->parent->node)
        TRY(make_node(scan, spot->parent, NULL));
    struct making making = making_of(spot->plain.st_mode);
    struct found found;
    TRY(area_create(store, spot->parent->node, spot->name, &making, O_WRONLY, &found, handle));
    spot->node = found.node;
    spot->stored = found.status;
    note_name(scan, spot);
    return 0;
}

static int rewrite_area(struct scan *scan, struct spot *spot, int file, bool *unreadable)
{
    struct store *store = scan->walk.store;
    struct handle *handle;
    struct stat status;
    TRY(open_area(scan, spot, &handle));
    int error = area_begin_copy(store, handle);
    if (!error)
        error = contents_copy_in(store, handle, file, spot->plain.st_size, scan->walk.progress,
                                 unreadable);
    if (!error)
        error = node_stat(store, spot->node, &status);
    /* It ends in a hole. */
    if (!error && status.st_size != spot->plain.st_size)
        error = node_change(store, spot->node, CHANGE_SIZE, &spot->plain, &status);
    if (!error)
        error = require_unchanged(spot, file);
    if (error)
        area_cancel_copy(store, handle);
    area_release(store, handle);
    return error;
}

static int copy_file(struct scan *scan, struct spot *spot, int file, bool *unreadable)
{
    const struct stat *plain = &spot->plain;
    const struct stat *stored = &spot->stored;
    bool is_new = !spot->node;
    /* Most likely only its stamp is lost, and then the store must not change at all. */
    if (!is_new && plain->st_size == stored->st_size &&
        same_time(plain->st_mtim, stored->st_mtim)) {
        int equal =
            contents_equal(scan->walk.store, spot->node, file, plain->st_size, scan->walk.progress);
        TRY(equal);
        TRY(require_unchanged(spot, file));
        if (equal)
            return plain->st_mode == stored->st_mode ? 0 : copy_attributes(scan, spot, CHANGE_MODE);
    }
    int error = rewrite_area(scan, spot, file, unreadable);
    if (error && is_new)
        TRY(remove_node(scan, spot));
    TRY(error);
    return copy_attributes(scan, spot, CHANGE_MODE | CHANGE_MTIME);
}

static int try_file(struct scan *scan, struct spot *spot, bool *unreadable)
{
    AUTO_CLOSE int file = contents_open(spot->parent->directory, spot->name);
    if (file < 0) {
        *unreadable = true;
        return file == -ELOOP ? -EAGAIN : file;
    }
    /* A write through a mapping moves no time while its page is dirty. This cleans the pages, so
     * that the next such write shows. */
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    struct stat status;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return -EAGAIN;
    spot->plain = status;
    int64_t doubt = status_doubt(&status);
    if (doubt && doubt <= DOUBT_WAIT_MAX)
        sleep_for(doubt);
    TRY(copy_file(scan, spot, file, unreadable));
    if (doubt <= DOUBT_WAIT_MAX)
        stamps_add(&scan->stamps, stamp_of(scan->walk.path, &spot->plain, &spot->stored));
    return 0;
}

static int scan_file(struct scan *scan, struct spot *spot)
{
    struct walk *walk = &scan->walk;
    scan->files++;
    scan->bytes += spot->plain.st_size;
    if (stamps_confirm(&scan->stamps, stamp_of(walk->path, &spot->plain, &spot->stored)))
        return 0;
    int error = -EAGAIN;
    bool unreadable = false;
    for (int attempt = 0; attempt < READ_ATTEMPTS && error == -EAGAIN; attempt++) {
        unreadable = false;
        error = try_file(scan, spot, &unreadable);
    }
    if (error == -EAGAIN) {
        if (tracked_is_noise(walk->store, walk->save, walk->path))
            return 0;
        scan->is_unsettled = true;
        problems_add(walk->problems, PROBLEM_CHANGING, "%s changed each time that it was read",
                     walk->plain_path);
        return 0;
    }
    if (!error || !unreadable)
        return error;
    if (error == -ENOENT)
        return scan->is_early ? 0 : remove_node(scan, spot);
    problems_add(walk->problems, PROBLEM_UNREADABLE, "cannot read %s: %s", walk->plain_path,
                 strerror(-error));
    return 0;
}

struct census {
    struct walk walk;
    uint64_t stored_files;
};

static int count_until_plain_file(struct walk *walk, struct spot *spot)
{
    if (spot->plain.st_mode && !S_ISDIR(spot->plain.st_mode))
        return -EEXIST;
    if (spot->node && !S_ISDIR(spot->stored.st_mode))
        list_item(walk, struct census, walk)->stored_files++;
    return walk_below(walk, spot);
}

/* Gives the number of files that the store has of the root, if it has no plain one; else 0. */
static int count_lost_files(const struct scan *scan, struct spot *root, uint64_t *count)
{
    struct census census = {.walk = scan->walk};
    census.walk.visit = count_until_plain_file;
    census.walk.problems = NULL;
    census.walk.fault = NULL;
    int error = walk_below(&census.walk, root);
    *count = error ? 0 : census.stored_files;
    return error == -EEXIST ? 0 : error;
}

static int scan_root(struct scan *scan, struct spot *spot)
{
    struct walk *walk = &scan->walk;
    if (scan->is_early)
        return spot->plain.st_mode ? scan_directory(scan, spot) : 0;
    uint64_t bit = root_bit(walk->root - walk->connection->roots);
    uint64_t lost_files;
    TRY(count_lost_files(scan, spot, &lost_files));
    bool is_kept = lost_files && !(scan->accepted_roots & bit);
    if (lost_files)
        scan->emptied_roots |= bit;
    if (is_kept && lost_files > 1)
        scan->wiped_roots |= bit;
    if (!spot->plain.st_mode) {
        problems_add(walk->problems, PROBLEM_MISSING, "%s is gone", walk->plain_path);
        if (lost_files && !is_kept)
            return walk_below(walk, spot);
        if (spot->node)
            scan->missing_roots |= bit;
        return 0;
    }
    if (is_kept) {
        problems_add(walk->problems, PROBLEM_EMPTIED, "the tracked files in %s are all gone",
                     walk->plain_path);
        scan->missing_roots |= bit;
        return 0;
    }
    scan->roots_found++;
    scan->copied_roots |= bit;
    TRY(scan_directory(scan, spot));
    int widened = place_widen(walk->store, spot->node, walk->root);
    TRY(widened);
    scan->changes += widened;
    return 0;
}

static int scan_spot(struct scan *scan, struct spot *spot)
{
    if (!spot->parent)
        return scan_root(scan, spot);
    mode_t type = spot->plain.st_mode & S_IFMT;
    if (type != (spot->stored.st_mode & S_IFMT)) {
        if (scan->is_early && spot->node)
            return 0;
        TRY(remove_node(scan, spot));
    }
    switch (type) {
    case S_IFDIR:
        return scan_directory(scan, spot);
    case S_IFLNK:
        return scan_link(scan, spot);
    case S_IFREG:
        return scan_file(scan, spot);
    default:
        return 0;
    }
}

static int visit(struct walk *walk, struct spot *spot)
{
    return walk_fail(walk, scan_spot(list_item(walk, struct scan, walk), spot), "store");
}

int scan_run(struct scan *scan)
{
    struct walk *walk = &scan->walk;
    const char *owner = walk->connection->save.text;
    walk->visit = visit;
    int error = tracked_begin_copy(walk->store, walk->save);
    if (error)
        return fail(walk->fault, error, "cannot update '%s': %s", walk->save, fault_reason(error));
    if (!scan->is_early) {
        stamps_read(&scan->stamps, owner);
        links_prune(walk->connection);
    }
    error = walk_roots(walk);
    tracked_end_copy(walk->store, walk->save);
    bool saw_all = !error && !walk->only && scan->roots_found == walk->connection->root_count;
    if (!scan->is_early)
        stamps_write(&scan->stamps, owner, saw_all);
    stamps_free(&scan->stamps);
    return error;
}
