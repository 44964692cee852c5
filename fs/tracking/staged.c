#include "fs/tracking/staged.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "fs/tracking/contents.h"

/* FAT and its like have no modes, and refuse most. A save may be a stranger's, so no file is made
 * set-uid or set-gid. */
static int label(int file, const struct stat *stored)
{
    mode_t allowed = S_ISDIR(stored->st_mode) ? ALLPERMS : ACCESSPERMS;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, stored->st_mtim};
    if (fchmod(file, stored->st_mode & allowed) < 0 && errno != EPERM && errno != EOPNOTSUPP)
        return -errno;
    if (futimens(file, times) < 0 && errno != EPERM)
        return -errno;
    return 0;
}

static int label_link(const char *path, const struct stat *stored)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, stored->st_mtim};
    if (utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) < 0 && errno != EPERM &&
        errno != EOPNOTSUPP)
        return -errno;
    return 0;
}

/* The store has no owners, access lists or attributes of plain files, so a file that is replaced
 * passes on its own, as far as it can. */
static void inherit_from_replaced(int file, const struct step *step)
{
    if (fchown(file, step->old.st_uid, step->old.st_gid) < 0 && errno != EPERM)
        return;
    char names[4096];
    char value[4096];
    ssize_t size = llistxattr(step->plain_path, names, sizeof names);
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        const char *name = names + at;
        ssize_t length = lgetxattr(step->plain_path, name, value, sizeof value);
        if (length >= 0 && !has_prefix(name, "security."))
            fsetxattr(file, name, value, length, 0);
    }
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

static int make_file(const struct step *step, const char *staged, struct store *store,
                     struct progress *progress)
{
    int file = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -errno;
    int error = contents_copy_out(store, step->node, file, step->new.st_size, progress);
    /* The disk can work on it while the next one is written. */
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (close(file) < 0 && !error)
        error = -errno;
    return error;
}

static int make(const struct steps *steps, struct step *step, struct store *store,
                struct progress *progress)
{
    char staged[PATH_MAX];
    AUTO_FREE char *text = NULL;
    TRY(step_hidden_path(steps, step, HIDDEN_STAGED, staged));
    if (S_ISREG(step->new.st_mode)) {
        TRY(make_file(step, staged, store, progress));
    } else if (S_ISLNK(step->new.st_mode)) {
        TRY(node_readlink(store, step->node, &text));
        TRY(symlink(text, staged) < 0 ? -errno : 0);
    } else {
        TRY(mkdir(staged, S_IRWXU) < 0 ? -errno : 0);
    }
    give_to_owner(step, staged);
    return 0;
}

/* A directory gets its mode from its label, once it has been filled. */
static int finish(const struct steps *steps, struct step *step)
{
    char staged[PATH_MAX];
    TRY(step_hidden_path(steps, step, HIDDEN_STAGED, staged));
    if (S_ISLNK(step->new.st_mode)) {
        TRY(label_link(staged, &step->new));
    } else if (S_ISREG(step->new.st_mode)) {
        AUTO_CLOSE int file = contents_open(AT_FDCWD, staged);
        TRY(file);
        if (S_ISREG(step->old.st_mode))
            inherit_from_replaced(file, step);
        TRY(label(file, &step->new));
        TRY(fsync(file) < 0 ? -errno : 0);
    }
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

static bool is_absence(int error)
{
    return error == ENOENT || error == ENOTDIR || error == ELOOP;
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
static struct stat choose_label(const struct step *step, bool committed)
{
    if (!committed)
        return S_ISDIR(step->old.st_mode) ? step->old : (struct stat){0};
    if (step->new.st_mode || !step->unlocks || step->is_removed)
        return step->new;
    return (struct stat){.st_mode = step->old.st_mode, .st_mtim.tv_nsec = UTIME_OMIT};
}

static int apply_label(const struct step *step, bool committed)
{
    struct stat wanted = choose_label(step, committed);
    struct stat now;
    if (!wanted.st_mode)
        return 0;
    /* A file that the game has written since keeps the time of that. */
    if (!S_ISDIR(wanted.st_mode) &&
        (lstat(step->plain_path, &now) < 0 || !status_is_like(&now, &step->old)))
        return 0;
    if (S_ISLNK(wanted.st_mode))
        return label_link(step->plain_path, &wanted);
    int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC | (S_ISDIR(wanted.st_mode) ? O_DIRECTORY : 0);
    AUTO_CLOSE int file = open(step->plain_path, flags);
    if (file < 0)
        return is_absence(errno) || errno == EACCES ? 0 : -errno;
    int error = label(file, &wanted);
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
        if (step->kind == STEP_LABEL)
            TRY(step_explain(step, apply_label(step, committed), fault));
    return 0;
}
