#include "fs/tracking/copy_in.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "core/base/list.h"
#include "fs/system/contents.h"
#include "fs/tracking/links.h"
#include "fs/tracking/places.h"

/* The longest wait for a filesystem's clock to move on. */
#define DOUBT_WAIT_MAX (20 * MILLISECOND)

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
    /* A root's own mode is looked at in every full pass, and is no path to be busy by itself. */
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

static int copy_attributes(struct pass *pass, struct spot *spot, unsigned fields)
{
    struct store *store = pass->walk.store;
    TRY(node_change(store, spot->node, fields, &spot->plain, &spot->stored));
    /* A directory's time only follows from what is in it. */
    return S_ISDIR(spot->plain.st_mode) && fields == CHANGE_MTIME ? 0 : note_change(pass);
}

static int make_place(struct pass *pass, struct spot *spot)
{
    struct store *store = pass->walk.store;
    const struct root *root = pass->walk.root;
    struct found found;
    struct making making = making_of(spot->plain.st_mode);
    TRY(node_make(store, pass->walk.top, root->place, &making, &found));
    spot->node = found.node;
    spot->stored = found.status;
    pass->found.changes++;
    return place_mark(store, spot->node, root);
}

/* Also makes the directories on the way, which are stored only once something in them is. */
static int make_node(struct pass *pass, struct spot *spot, const char *link_text)
{
    if (!spot->parent->node)
        TRY(make_node(pass, spot->parent, NULL));
    struct making making = making_of(spot->plain.st_mode);
    making.target = link_text;
    struct found found;
    TRY(node_make(pass->walk.store, spot->parent->node, spot->name, &making, &found));
    spot->node = found.node;
    spot->stored = found.status;
    return note_change(pass);
}

/* The watcher does this when it hears of the deletion, but a scan may come first. */
static int keep_last_version(struct walk *walk)
{
    struct name taken;
    if (!tracked_would_lose(walk->store, walk->save, walk->path, FILE_REMOVED))
        return 0;
    return save_checkpoint(walk->store, walk->save, NULL, CHECKPOINT_AUTOMATIC, &taken, NULL);
}

/* A directory that has gone takes everything in it along, whichever paths the pass is for. */
static int remove_contents(struct pass *pass, struct spot *spot)
{
    const char *only = TAKE(pass->walk.only);
    const struct texts *skipped = TAKE(pass->skipped);
    int error = walk_below(&pass->walk, spot);
    pass->walk.only = only;
    pass->skipped = skipped;
    return error;
}

static int remove_node(struct pass *pass, struct spot *spot)
{
    struct walk *walk = &pass->walk;
    if (!spot->node)
        return 0;
    int error = 0;
    if (S_ISDIR(spot->stored.st_mode)) {
        TRY(remove_contents(pass, spot));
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
    return note_change(pass);
}

static int visit_directory(struct pass *pass, struct spot *spot)
{
    struct walk *walk = &pass->walk;
    uint64_t before = pass->found.changes;
    if (!spot->node && !spot->parent)
        TRY(make_place(pass, spot));
    else if (!spot->node && spot->reach == REACH_INSIDE)
        TRY(make_node(pass, spot, NULL));
    bool was_in_memory = pass->is_in_memory;
    if (!spot->parent || spot->plain.st_dev != spot->parent->plain.st_dev)
        pass->is_in_memory = status_misses_mapped_writes(spot->directory);
    int error = walk_below(walk, spot);
    pass->is_in_memory = was_in_memory;
    TRY(error);
    if (spot->reach != REACH_INSIDE)
        return 0;
    if (spot->plain.st_mode != spot->stored.st_mode &&
        !stamps_confirm(pass->stamps, stamp_of(walk->path, &spot->plain, &spot->stored)))
        return copy_attributes(pass, spot, CHANGE_MODE | CHANGE_MTIME);
    /* A time alone is no change: a temporary file that came and went moves it. */
    return pass->found.changes == before ? 0 : copy_attributes(pass, spot, CHANGE_MTIME);
}

static void report_if_outside(struct walk *walk)
{
    char target[PATH_MAX];
    if (realpath(walk->plain_path, target) && !path_below(target, walk->root->base))
        problems_add(walk->problems, PROBLEM_LINK, "%s is kept only as a link, without %s",
                     walk->plain_path, target);
}

static int visit_link(struct pass *pass, struct spot *spot)
{
    int parent = spot->parent->directory;
    char text[PATH_MAX] = "";
    if (pass->reports_links)
        report_if_outside(&pass->walk);
    if (stamps_confirm(pass->stamps, stamp_of(pass->walk.path, &spot->plain, &spot->stored)) ||
        readlinkat(parent, spot->name, text, sizeof text - 1) <= 0)
        return 0;
    if (!link_equals_node(parent, spot->name, pass->walk.store, spot->node)) {
        TRY(remove_node(pass, spot));
        TRY(make_node(pass, spot, text));
    }
    if (same_time(spot->plain.st_mtim, spot->stored.st_mtim))
        return 0;
    return copy_attributes(pass, spot, CHANGE_MTIME);
}

/* -EAGAIN unless the file is as the spot has it. */
static int require_unchanged(const struct spot *spot, int file)
{
    struct stat now;
    return fstat(file, &now) == 0 && status_is_unchanged(&spot->plain, &now) ? 0 : -EAGAIN;
}

/* A new area is opened as it is made, so that its empty state is never a version. */
static int open_area(struct pass *pass, struct spot *spot, struct handle **handle)
{
    struct store *store = pass->walk.store;
    if (spot->node)
        return area_open(store, spot->node, O_WRONLY, getpid(), handle);
    if (!spot->parent->node)
        TRY(make_node(pass, spot->parent, NULL));
    struct making making = making_of(spot->plain.st_mode);
    struct found found;
    TRY(area_create(store, spot->parent->node, spot->name, &making, O_WRONLY, &found, handle));
    spot->node = found.node;
    spot->stored = found.status;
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

static int rewrite_area(struct pass *pass, struct spot *spot, int file, bool *unreadable)
{
    struct store *store = pass->walk.store;
    struct handle *handle;
    struct stat status;
    TRY(open_area(pass, spot, &handle));
    int error = area_begin_copy(store, handle);
    if (!error)
        error = copy_data(&pass->walk, file, spot->plain.st_size, handle, unreadable);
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

static int copy_file(struct pass *pass, struct spot *spot, int file, bool *unreadable)
{
    const struct stat *plain = &spot->plain;
    const struct stat *stored = &spot->stored;
    bool is_new = !spot->node;
    /* Most likely only its stamp is lost, and then the store must not change at all. */
    if (!is_new && plain->st_size == stored->st_size &&
        same_time(plain->st_mtim, stored->st_mtim)) {
        int equal = file_equals_area(file, pass->walk.store, spot->node, plain->st_size,
                                     pass->walk.progress);
        TRY(equal);
        TRY(require_unchanged(spot, file));
        if (equal)
            return plain->st_mode == stored->st_mode ? 0 : copy_attributes(pass, spot, CHANGE_MODE);
    }
    if (!is_noise(&pass->walk))
        TRY(suspects_add(pass->suspects, &pass->walk, spot, file));
    int error = rewrite_area(pass, spot, file, unreadable);
    if (error && is_new)
        TRY(remove_node(pass, spot));
    TRY(error);
    return copy_attributes(pass, spot, CHANGE_MODE | CHANGE_MTIME);
}

static int try_file(struct pass *pass, struct spot *spot, bool *unreadable)
{
    AUTO_CLOSE int file = contents_open(spot->parent->directory, spot->name);
    if (file < 0) {
        *unreadable = true;
        return file == -ELOOP ? -EAGAIN : file;
    }
    struct stat status;
    if (status_take(file, &status) < 0 || !S_ISREG(status.st_mode))
        return -EAGAIN;
    spot->plain = status;
    int64_t doubt = status_doubt(&status);
    if (doubt && doubt <= DOUBT_WAIT_MAX && pass->waits_to_stamp) {
        sleep_for(doubt);
        doubt = 0;
    }
    TRY(copy_file(pass, spot, file, unreadable));
    if (!doubt && !status_misses_mapped_writes(file))
        stamps_add(pass->stamps, stamp_of(pass->walk.path, &spot->plain, &spot->stored));
    return 0;
}

static int visit_file(struct pass *pass, struct spot *spot)
{
    struct walk *walk = &pass->walk;
    pass->found.files++;
    pass->found.bytes += spot->plain.st_size;
    if (!pass->is_in_memory &&
        stamps_confirm(pass->stamps, stamp_of(walk->path, &spot->plain, &spot->stored)))
        return 0;
    bool unreadable = false;
    int error = try_file(pass, spot, &unreadable);
    if (error == -EAGAIN) {
        int counts = note_move(pass);
        TRY(counts);
        pass->torn += counts;
        return 0;
    }
    if (!error || !unreadable)
        return error;
    if (error == -ENOENT)
        return remove_node(pass, spot);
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
static int count_lost_files(struct pass *pass, struct spot *root, uint64_t bit, uint64_t *count)
{
    struct census census = {.walk = pass->walk};
    census.walk.visit = count_until_plain_file;
    census.walk.problems = NULL;
    census.walk.fault = NULL;
    int error = walk_below(&census.walk, root);
    if (error == -EEXIST)
        pass->filled_roots |= bit;
    *count = error ? 0 : census.stored_files;
    return error == -EEXIST ? 0 : error;
}

static int visit_root(struct pass *pass, struct spot *spot)
{
    struct walk *walk = &pass->walk;
    if (walk->only)
        return spot->plain.st_mode ? visit_directory(pass, spot) : 0;
    uint64_t bit = root_bit(walk->root - walk->connection->roots);
    uint64_t lost_files;
    TRY(count_lost_files(pass, spot, bit, &lost_files));
    bool is_kept = lost_files && !(pass->accepted_roots & bit);
    if (lost_files)
        pass->found.emptied_roots |= bit;
    if (is_kept && lost_files > 1)
        pass->found.wiped_roots |= bit;
    if (!spot->plain.st_mode) {
        problems_add(walk->problems, PROBLEM_MISSING, "%s is gone", walk->plain_path);
        if (lost_files && !is_kept)
            return walk_below(walk, spot);
        if (spot->node)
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
    TRY(visit_directory(pass, spot));
    int widened = place_widen(walk->store, spot->node, walk->root);
    TRY(widened);
    pass->found.changes += widened;
    return 0;
}

static int visit_spot(struct pass *pass, struct spot *spot)
{
    if (!spot->parent)
        return visit_root(pass, spot);
    mode_t type = spot->plain.st_mode & S_IFMT;
    if (texts_have(pass->left_out, pass->walk.path) ||
        (pass->skipped && texts_have(pass->skipped, pass->walk.path)))
        return 0;
    if (type != (spot->stored.st_mode & S_IFMT))
        TRY(remove_node(pass, spot));
    switch (type) {
    case S_IFDIR:
        return visit_directory(pass, spot);
    case S_IFLNK:
        return visit_link(pass, spot);
    case S_IFREG:
        return visit_file(pass, spot);
    default:
        return 0;
    }
}

static int visit(struct walk *walk, struct spot *spot)
{
    return walk_fail(walk, visit_spot(list_item(walk, struct pass, walk), spot), "store");
}

int pass_run(struct pass *pass)
{
    pass->walk.visit = visit;
    return walk_roots(&pass->walk);
}

void pass_free(struct pass *pass)
{
    texts_free(&pass->moved);
}
