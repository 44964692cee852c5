#include "fs/tracking/steps.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "core/base/array.h"
#include "fs/tracking/contents.h"
#include "fs/tracking/staged.h"

int steps_add(struct steps *steps, const struct step *step)
{
    TRY(ARRAY_ADD(steps, step));
    struct step *copy = &steps->items[steps->count - 1];
    copy->plain_path = strdup(step->plain_path);
    copy->path = strdup(step->path);
    copy->staged_path = step->staged_path ? strdup(step->staged_path) : NULL;
    if (!copy->plain_path || !copy->path || (step->staged_path && !copy->staged_path))
        return -ENOMEM;
    return 0;
}

void steps_free(struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        struct step *step = &steps->items[i];
        if (step->kind == STEP_RENAME && step->staged_path)
            staged_remove(AT_FDCWD, step->staged_path);
        free(step->plain_path);
        free(step->path);
        free(step->staged_path);
    }
    free(steps->items);
    *steps = (struct steps){0};
}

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
    if (fchown(file, step->plain.st_uid, step->plain.st_gid) < 0 && errno != EPERM)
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

static int finish_staged(const struct step *step)
{
    if (S_ISLNK(step->stored.st_mode))
        return label_link(step->staged_path, &step->stored);
    AUTO_CLOSE int file = contents_open(AT_FDCWD, step->staged_path);
    TRY(file);
    if (S_ISREG(step->stored.st_mode)) {
        if (S_ISREG(step->plain.st_mode))
            inherit_from_replaced(file, step);
        TRY(label(file, &step->stored));
    }
    return fsync(file) < 0 ? -errno : 0;
}

static int explain_step(const struct step *step, int error, struct fault *fault)
{
    if (!error)
        return 0;
    return fail(fault, error, "cannot %s %s: %s", step->kind == STEP_REMOVE ? "remove" : "write",
                step->plain_path, strerror(-error));
}

static bool is_as_found(const struct step *step)
{
    struct stat now;
    if (S_ISDIR(step->plain.st_mode) || step->kind == STEP_ARRIVE || step->kind >= STEP_DIRECTORY)
        return true;
    if (lstat(step->plain_path, &now) < 0)
        return true;
    return status_is_unchanged(&step->plain, &now);
}

int steps_prepare(const struct steps *steps, struct fault *fault)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].staged_path)
            TRY(explain_step(&steps->items[i], finish_staged(&steps->items[i]), fault));
    for (size_t i = 0; i < steps->count; i++)
        if (!is_as_found(&steps->items[i]))
            return fail(fault, -EBUSY, "%s has just changed; quit the game first",
                        steps->items[i].plain_path);
    return 0;
}

static int remove_plain(const struct step *step)
{
    /* A directory stays if it holds what is not tracked, or is a mount point. */
    if (remove(step->plain_path) == 0 || errno == ENOENT || errno == ENOTEMPTY || errno == EBUSY)
        return 0;
    return -errno;
}

static int set_aside(const struct step *step, json_t *problems)
{
    const char *name = basename(step->plain_path);
    int directory_length = (int)(name - step->plain_path);
    char aside[PATH_MAX + NAME_MAX];
    struct stat status;
    unsigned number = 0;
    do
        snprintf(aside, sizeof aside, "%.*s%.200s.unreadable-%u", directory_length,
                 step->plain_path, name, ++number);
    while (lstat(aside, &status) == 0);
    if (rename(step->plain_path, aside) < 0)
        return -errno;
    problems_add(problems, PROBLEM_SET_ASIDE, "%s could not be read, and is kept as %s",
                 step->plain_path, basename(aside));
    return 0;
}

static int settle(const struct step *step)
{
    if (S_ISLNK(step->stored.st_mode))
        return label_link(step->plain_path, &step->stored);
    AUTO_CLOSE int file = open(step->plain_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return -errno;
    if (step->kind != STEP_SYNC)
        TRY(label(file, &step->stored));
    return fsync(file) < 0 && errno != EINVAL ? -errno : 0;
}

static int carry_out(const struct step *step, json_t *problems)
{
    switch (step->kind) {
    case STEP_SET_ASIDE:
        return set_aside(step, problems);
    case STEP_REMOVE:
        return remove_plain(step);
    case STEP_RENAME:
        return rename(step->staged_path, step->plain_path) < 0 ? -errno : 0;
    case STEP_ARRIVE:
        return 0;
    default:
        return settle(step);
    }
}

/* The stamp also makes up for a filesystem that could not take the mode or the exact time. A file
 * that the game has written since then has a time that is not even near. */
static void stamp(const struct step *step, struct stamps *stamps)
{
    struct stat now;
    int flags = S_ISLNK(step->stored.st_mode) ? AT_SYMLINK_NOFOLLOW : 0;
    if (step->kind <= STEP_REMOVE || fstatat(AT_FDCWD, step->plain_path, &now, flags) < 0)
        return;
    time_t wanted = step->stored.st_mtim.tv_sec;
    bool is_near = now.st_mtim.tv_sec <= wanted && now.st_mtim.tv_sec + 2 >= wanted;
    if (S_ISDIR(now.st_mode) || (is_near && now.st_size == step->stored.st_size))
        stamps_add(stamps, stamp_of(step->path, &now, &step->stored));
}

int steps_carry_out(const struct steps *steps, struct stamps *stamps, json_t *problems,
                    struct fault *fault)
{
    for (enum step_kind kind = 0; kind < STEP_KINDS; kind++) {
        for (size_t i = 0; i < steps->count; i++) {
            const struct step *step = &steps->items[i];
            if (step->kind != kind)
                continue;
            TRY(explain_step(step, carry_out(step, problems), fault));
            stamp(step, stamps);
        }
    }
    return 0;
}
