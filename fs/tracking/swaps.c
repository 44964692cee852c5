/* The renames of a write-out, forwards and backwards; see steps.h. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/text/letter_case.h"
#include "fs/tracking/spellings.h"
#include "fs/tracking/stamps.h"
#include "fs/tracking/steps.h"
#include "fs/tracking/writers.h"

/* The three names of a step. */
struct names {
    const struct step *step;
    const char *plain;
    char staged[PATH_MAX], aside[PATH_MAX];
};

static int names_of(const struct steps *steps, size_t index, struct names *names)
{
    names->step = &steps->items[index];
    names->plain = names->step->plain_path;
    TRY(step_hidden_path(steps, names->step, HIDDEN_STAGED, names->staged));
    return step_hidden_path(steps, names->step, HIDDEN_ASIDE, names->aside);
}

/* The mode is 0 if nothing is there. A FUSE filesystem is really asked, since the kernel may
 * remember one spelling of a name that has gone under another. */
static struct stat status_at(const char *path)
{
    struct stat status;
    bool exists = fstatat(AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC) == 0;
    return exists ? status : (struct stat){0};
}

static bool exists(const char *path)
{
    return status_at(path).st_mode;
}

static bool is_unsupported(int error)
{
    return error == -EINVAL || error == -ENOSYS || error == -EOPNOTSUPP;
}

static int rename_with(const char *from, const char *to, unsigned flags)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags) < 0 ? -errno : 0;
}

/* -EEXIST rather than replace anything. */
static int move(const char *from, const char *to)
{
    int error = rename_with(from, to, RENAME_NOREPLACE);
    if (error != -EEXIST && !is_unsupported(error))
        return error;
    return exists(to) ? -EEXIST : rename_with(from, to, 0);
}

/* overlayfs cannot rename a directory of a lower layer. An empty one can be made again. */
static int move_aside(const struct names *names)
{
    int error = move(names->plain, names->aside);
    if (error != -EXDEV || !S_ISDIR(names->step->old.st_mode))
        return error;
    return mkdir(names->aside, S_IRWXU) < 0 || rmdir(names->plain) < 0 ? -errno : 0;
}

static int respell(const struct names *names, const char *name)
{
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(names->plain) - names->plain),
             names->plain, name);
    /* A rename from one spelling to another does nothing, so it goes by way of a third name. */
    if (!exists(names->aside))
        TRY(move(names->plain, names->aside));
    return move(names->aside, path);
}

/* -EEXIST if the game has been there since the plan was made. */
static int swap(const struct names *names)
{
    const struct step *step = names->step;
    if (!step->old.st_mode)
        return move(names->staged, names->plain);
    /* The rename is about to hide a change that only the ctime shows. But moving one hard link
     * changes the ctime of the others. */
    struct stat now = status_at(names->plain);
    if (!status_is_like(&now, &step->old) ||
        (now.st_nlink == 1 && !S_ISDIR(now.st_mode) && !same_time(now.st_ctim, step->old.st_ctim)))
        return -EEXIST;
    if (!step->new.st_mode)
        return move_aside(names);
    int error = rename_with(names->staged, names->plain, RENAME_EXCHANGE);
    if (!is_unsupported(error) && error != -EXDEV)
        return error;
    TRY(move_aside(names));
    return move(names->staged, names->plain);
}

static int refuse_as_changed(const struct step *step, struct fault *fault)
{
    return fail(fault, -EBUSY, "%s has just changed, so nothing was replaced; quit the game first",
                step->plain_path);
}

static int explain_taken(const struct steps *steps, const struct step *step, struct fault *fault)
{
    for (const struct step *other = steps->items; other < step; other++)
        if (step_stages(other) && equal_in_any_case(other->plain_path, step->plain_path))
            return spellings_refuse(other->plain_path, basename(step->plain_path), fault);
    return refuse_as_changed(step, fault);
}

static bool is_as_it_was(const char *path, const struct stat *model)
{
    struct stat now = status_at(path);
    if (!status_is_like(&now, model))
        return false;
    AUTO_TEXTS struct texts names = {0};
    return !S_ISDIR(now.st_mode) || (texts_add_names(&names, path) == 0 && !names.count);
}

/* The writer is looked for first, because one that closes the file in between has changed its mtime
 * by then. */
static bool is_untouched(const char *path, const struct stat *model)
{
    return !(S_ISREG(model->st_mode) && file_has_writer(AT_FDCWD, path)) &&
           is_as_it_was(path, model);
}

static bool is_staged_file(const char *path, const struct step *step)
{
    struct stat now = status_at(path);
    /* FAT's inode numbers do not last, so they only decide between two that look alike. */
    return status_is_like(&now, &step->new) &&
           (!status_is_like(&now, &step->old) || now.st_ino == step->new.st_ino);
}

/* NULL unless it has been moved aside. */
static const char *find_old(const struct names *names)
{
    if (!names->step->old.st_mode)
        return NULL;
    if (exists(names->aside))
        return names->aside;
    bool was_exchanged = exists(names->staged) && !is_staged_file(names->staged, names->step);
    return was_exchanged ? names->staged : NULL;
}

static int check_old(const struct names *names, const struct open_files *writers,
                     struct fault *fault)
{
    const struct step *step = names->step;
    const char *old = exists(names->aside) ? names->aside : names->staged;
    if (step->kind != STEP_SWAP || !step->old.st_mode)
        return 0;
    struct stat now = status_at(old);
    if (S_ISREG(now.st_mode))
        TRY(writers_refuse_file(writers, AT_FDCWD, old, &now, names->plain, fault));
    return is_as_it_was(old, &step->old) ? 0 : refuse_as_changed(step, fault);
}

int steps_swap(const struct steps *steps, struct progress *progress, struct fault *fault)
{
    struct names names;
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        if (step->kind != STEP_SWAP && step->kind != STEP_RESPELL)
            continue;
        int error = progress_report(progress, "replacing", i, steps->count);
        if (!error)
            error = names_of(steps, i, &names);
        if (!error)
            error = step->kind == STEP_SWAP ? swap(&names) : respell(&names, step->new_name);
        if (error == -EEXIST || error == -ENOTEMPTY)
            return explain_taken(steps, step, fault);
        TRY(step_explain(step, error, fault));
    }
    TRY(steps_sync(steps, fault));
    AUTO_ARRAY struct open_files writers = {0};
    TRY(open_files_list(&writers));
    for (size_t i = 0; i < steps->count; i++) {
        if (steps->items[i].kind != STEP_SWAP)
            continue;
        TRY(step_explain(&steps->items[i], progress_report(progress, "replacing", 1, 1), fault));
        TRY(names_of(steps, i, &names));
        TRY(check_old(&names, &writers, fault));
    }
    return 0;
}

bool steps_were_played_on(const struct steps *steps)
{
    bool is_written = false;
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        struct names names;
        if (step->kind != STEP_SWAP || names_of(steps, i, &names) < 0)
            continue;
        if (is_staged_file(names.staged, step) || (step->old.st_mode && !find_old(&names)))
            return false;
        is_written |= S_ISREG(step->new.st_mode) && exists(names.plain) &&
                      !is_untouched(names.plain, &step->new);
    }
    return is_written;
}

/* Gives a hidden file a name that the user will see. */
static int reveal(const struct step *step, const char *hidden, enum disposal disposal,
                  json_t *problems)
{
    static const char *const reasons[] = {
        [DISPOSAL_DELETED] = "was written while it was being replaced",
        [DISPOSAL_UNREADABLE] = "could not be read",
        [DISPOSAL_UNTRACKED] = "is not tracked and belongs to a database that was replaced"};
    char path[PATH_MAX + NAME_MAX];
    int error = -EEXIST;
    for (unsigned number = 1; error == -EEXIST; number++) {
        snprintf(path, sizeof path, "%.*s/%.200s.%s-%u", (int)step->holder_length, step->plain_path,
                 basename(step->plain_path),
                 disposal == DISPOSAL_UNREADABLE ? "unreadable" : "kept", number);
        error = move(hidden, path);
    }
    TRY(error);
    problems_add(problems, PROBLEM_SET_ASIDE, "%s %s, and is kept as %s", step->plain_path,
                 reasons[disposal], basename(path));
    return 0;
}

static int drop_old(const struct step *step, const char *old, json_t *problems)
{
    if (step->disposal != DISPOSAL_DELETED || !is_untouched(old, &step->old))
        return reveal(step, old, step->disposal, problems);
    return remove(old) < 0 ? -errno : 0;
}

/* Returns the new file to its hidden name, unless the game has made it its own. */
static int take_new_back(const struct names *names, json_t *problems)
{
    const struct step *step = names->step;
    bool was_exchanged = find_old(names) == names->staged;
    if (!step->new.st_mode || (!was_exchanged && exists(names->staged)))
        return 0;
    if (!is_staged_file(names->plain, step) || !is_untouched(names->plain, &step->new))
        return 0;
    TRY(rename_with(names->plain, names->staged, was_exchanged ? RENAME_EXCHANGE : 0));
    if (is_untouched(names->staged, &step->new))
        return 0;
    return reveal(step, names->staged, DISPOSAL_DELETED, problems);
}

static int unswap(const struct names *names, json_t *problems)
{
    TRY(take_new_back(names, problems));
    const char *old = find_old(names);
    int error = old ? move(old, names->plain) : 0;
    /* What the game has put there since is newer. */
    if (error == -EEXIST || error == -ENOTDIR)
        return drop_old(names->step, old, problems);
    return error == -ENOENT ? reveal(names->step, old, DISPOSAL_DELETED, problems) : error;
}

static int unrespell(const struct names *names, json_t *problems)
{
    int error = respell(names, basename(names->plain));
    if (error == -EEXIST)
        return reveal(names->step, names->aside, DISPOSAL_DELETED, problems);
    return exists(names->aside) ? error : 0;
}

int steps_roll_back(const struct steps *steps, json_t *problems, struct fault *fault)
{
    for (size_t i = steps->count; i--;) {
        const struct step *step = &steps->items[i];
        struct names names;
        if (step->kind != STEP_SWAP && step->kind != STEP_RESPELL)
            continue;
        TRY(names_of(steps, i, &names));
        int error =
            step->kind == STEP_SWAP ? unswap(&names, problems) : unrespell(&names, problems);
        TRY(step_explain(step, error, fault));
    }
    return steps_sync(steps, fault);
}

int steps_drop_old(const struct steps *steps, json_t *problems, struct fault *fault)
{
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        struct names names;
        if (step->kind != STEP_SWAP)
            continue;
        TRY(names_of(steps, i, &names));
        const char *old = exists(names.aside) ? names.aside : names.staged;
        if (exists(old))
            TRY(step_explain(step, drop_old(step, old, problems), fault));
    }
    return steps_sync(steps, fault);
}
