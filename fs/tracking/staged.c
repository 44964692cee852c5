/* The first and the last that a write-out does on the disk: making its new files under hidden
 * names, and clearing up. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/system/contents.h"
#include "fs/system/plain_files.h"
#include "fs/tracking/steps.h"

/* A save may be a stranger's, so no file is made set-uid or set-gid. */
static struct stat attributes_of(const struct stat *stored)
{
    mode_t allowed = S_IFMT | (S_ISDIR(stored->st_mode) ? ALLPERMS : ACCESSPERMS);
    return (struct stat){.st_mode = stored->st_mode & allowed,
                         .st_uid = SAME_OWNER,
                         .st_atim.tv_nsec = UTIME_OMIT,
                         .st_mtim = stored->st_mtim};
}

/* What root writes into a player's directory must be the player's. */
static void give_to_owner(const struct step *step, const char *staged)
{
    AUTO_FREE char *holder = strndup(step->plain_path, step->holder_length);
    struct stat status;
    if (geteuid() == 0 && holder && stat(holder, &status) == 0 &&
        lchown(staged, status.st_uid, status.st_gid) < 0)
        return;
}

static int fill_file(int file, const struct step *step, struct store *store,
                     struct progress *progress)
{
    AUTO_CONTENTS struct contents stored = {0};
    TRY(contents_of_area(&stored, store, step->node, step->new.st_size));
    int more;
    while ((more = contents_next(&stored, progress, "writing")) > 0)
        TRY(plain_write(file, stored.data, stored.offset));
    TRY(more == -EAGAIN ? -ECORRUPT : more);
    bool ends_in_hole = stored.offset + stored.data.size < stored.size;
    if (ends_in_hole && ftruncate(file, step->new.st_size) < 0)
        return -errno;
    /* The disk can work on it while the next one is written. */
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static int make(const struct steps *steps, struct step *step, struct store *store,
                struct progress *progress)
{
    char staged[PATH_MAX];
    AUTO_FREE char *text = NULL;
    TRY(step_hidden_path(steps, step, HIDDEN_STAGED, staged));
    if (S_ISLNK(step->new.st_mode))
        TRY(node_readlink(store, step->node, &text));
    int file = -1;
    TRY(plain_make(AT_FDCWD, staged, &step->new, text, &file));
    give_to_owner(step, staged);
    if (file < 0)
        return 0;
    int error = fill_file(file, step, store, progress);
    return close(file) < 0 && !error ? -errno : error;
}

/* The store has no owners, access lists or xattrs of plain files, so a file that is replaced passes
 * on its own. */
static int finish_file(const struct step *step, const char *staged, struct stat *wanted)
{
    AUTO_BYTES struct bytes xattrs = {0};
    AUTO_CLOSE int file = contents_open(AT_FDCWD, staged);
    TRY(file);
    if (S_ISREG(step->old.st_mode)) {
        wanted->st_uid = step->old.st_uid;
        wanted->st_gid = step->old.st_gid;
        TRY(plain_read_xattrs(step->plain_path, "security.", &xattrs));
    }
    TRY(plain_set_attributes(file, wanted, bytes_view(&xattrs)));
    return fsync(file) < 0 ? -errno : 0;
}

/* A directory gets its mode from a later step, once it has been filled. */
static int finish(const struct steps *steps, struct step *step)
{
    char staged[PATH_MAX];
    TRY(step_hidden_path(steps, step, HIDDEN_STAGED, staged));
    struct stat wanted = attributes_of(&step->new);
    if (S_ISLNK(wanted.st_mode))
        TRY(plain_set_attributes_at(AT_FDCWD, staged, &wanted));
    else if (S_ISREG(wanted.st_mode))
        TRY(finish_file(step, staged, &wanted));
    return lstat(staged, &step->new) < 0 ? -errno : 0;
}

int staged_make(struct steps *steps, struct store *store, struct progress *progress,
                struct fault *fault)
{
    struct step *end = steps->items + steps->count;
    for (struct step *step = steps->items; step < end; step++)
        if (step->unlocks && chmod(step->plain_path, (step->old.st_mode & ALLPERMS) | S_IWUSR) < 0)
            return step_explain(step, -errno, fault);
    for (int pass = 0; pass < 2; pass++) {
        for (struct step *step = steps->items; step < end; step++) {
            if (!step_stages(step))
                continue;
            int error = progress_report(progress, pass ? "syncing" : "writing", step - steps->items,
                                        steps->count);
            if (!error)
                error = pass ? finish(steps, step) : make(steps, step, store, progress);
            TRY(step_explain(step, error, fault));
        }
    }
    return steps_sync(steps, fault);
}

/* A path may be yet to be put in place, have been moved aside, or be closed to this user. */
static int unless_out_of_reach(int error)
{
    return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EACCES ? 0 : error;
}

int steps_sync(const struct steps *steps, struct fault *fault)
{
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        if (step->kind == STEP_ATTRIBUTES &&
            (S_ISDIR(step->old.st_mode) || S_ISDIR(step->new.st_mode)))
            TRY(step_explain(step,
                             unless_out_of_reach(plain_sync_directory(AT_FDCWD, step->plain_path)),
                             fault));
    }
    return 0;
}

static int remove_staged(const struct steps *steps, const struct step *step)
{
    char staged[PATH_MAX];
    struct stat status;
    if (step_hidden_path(steps, step, HIDDEN_STAGED, staged) < 0 || lstat(staged, &status) < 0)
        return 0;
    return remove(staged) < 0 ? -errno : 0;
}

/* Gives a mode of 0 to leave it alone. */
static struct stat choose_attributes(const struct step *step, bool committed)
{
    if (!committed)
        return S_ISDIR(step->old.st_mode) ? step->old : (struct stat){0};
    if (step->new.st_mode || !step->unlocks || step->is_removed)
        return step->new;
    return (struct stat){.st_mode = step->old.st_mode, .st_mtim.tv_nsec = UTIME_OMIT};
}

static int apply_attributes(const struct step *step, bool committed)
{
    struct stat chosen = choose_attributes(step, committed);
    struct stat wanted = attributes_of(&chosen);
    struct stat now;
    if (!wanted.st_mode)
        return 0;
    /* A file that the game has written since keeps the time of that. */
    if (!S_ISDIR(wanted.st_mode) &&
        (lstat(step->plain_path, &now) < 0 || !status_is_like(&now, &step->old)))
        return 0;
    if (S_ISLNK(wanted.st_mode))
        return plain_set_attributes_at(AT_FDCWD, step->plain_path, &wanted);
    int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | (S_ISDIR(wanted.st_mode) ? O_DIRECTORY : 0);
    AUTO_CLOSE int file = open(step->plain_path, flags);
    if (file < 0)
        return unless_out_of_reach(-errno);
    int error = plain_set_attributes(file, &wanted, (struct view){0});
    if (error)
        return error == -EROFS ? 0 : error;
    return fsync(file) < 0 && errno != EINVAL ? -errno : 0;
}

int staged_clear(const struct steps *steps, bool committed, struct fault *fault)
{
    const struct step *end = steps->items + steps->count;
    for (const struct step *step = steps->items; step < end; step++)
        if (step_stages(step))
            TRY(step_explain(step, remove_staged(steps, step), fault));
    for (const struct step *step = steps->items; step < end; step++)
        if (step->kind == STEP_ATTRIBUTES)
            TRY(step_explain(step, apply_attributes(step, committed), fault));
    return 0;
}
