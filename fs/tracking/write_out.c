#include "fs/tracking/write_out.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/list.h"
#include "core/file_roles.h"
#include "core/views.h"
#include "fs/system/contents.h"
#include "fs/system/mount_table.h"
#include "fs/tracking/links.h"
#include "fs/tracking/marks.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/stamps.h"

/* The plain directory that the walk is in. */
struct plan_level {
    size_t holder_length; /* for its steps: itself, or the nearest above that is sure to stay */
    bool has_changed;     /* a name comes or goes in it, or a hidden one */
    size_t removed;       /* of its names */
    struct plan_level *holder;
};

struct planner {
    struct walk walk;
    const struct texts *keepers;
    struct write_plan *plan;
    struct stamps stamps;
    const struct connection *kept_layout;
    struct coverage covered; /* by the wanted tree, of this root */
    struct plan_level *level;
};

/* Says that what lies at the path, such as "a FIFO", is in the way. */
static int refuse_obstacle(const char *path, const char *what, struct fault *fault)
{
    return fail(fault, -EPERM, "%s is %s, and is in the way; move it, and try again", path, what);
}

/* NULL for a regular file, a directory or a link. */
static const char *describe_special(mode_t mode)
{
    if (S_ISFIFO(mode))
        return "a FIFO";
    if (S_ISSOCK(mode))
        return "a socket";
    return S_ISCHR(mode) || S_ISBLK(mode) ? "a device" : NULL;
}

/* Fails unless names can be made and removed in the directory. */
static int refuse_unwritable(const char *path, struct fault *fault)
{
    struct stat status;
    if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0)
        return 0;
    int error = -errno;
    if (error == -EACCES && stat(path, &status) == 0 && status.st_uid != geteuid())
        return fail(fault, error,
                    "cannot write in %s, which is another user's; make it yours, and try again",
                    path);
    return fail(fault, error, "cannot write in %s: %s", path, strerror(-error));
}

/* Fails if the file cannot be renamed even in a writable directory. */
static int refuse_unmovable(const char *path, const struct stat *file, const struct stat *directory,
                            struct fault *fault)
{
    uid_t user = geteuid();
    struct statx status;
    if (directory->st_mode & S_ISVTX && user != 0 && user != file->st_uid &&
        user != directory->st_uid)
        return refuse_obstacle(path, "another user's", fault);
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) < 0)
        return 0;
    if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return refuse_obstacle(path, "a mount point", fault);
    if (status.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
        return fail(fault, -EPERM, "%s is immutable or append-only; change that with chattr", path);
    return 0;
}

/* Whether it is read-only only by a mode that this user can change. */
static bool directory_is_locked(const struct stat *directory)
{
    return !(directory->st_mode & S_IWUSR) && directory->st_uid == geteuid();
}

static struct planner *planner_of(struct walk *walk)
{
    return list_item(walk, struct planner, walk);
}

static int add_step(struct planner *planner, struct step step)
{
    if (!step.plain_path) {
        step.plain_path = planner->walk.plain_path;
        step.path = planner->walk.path;
    }
    if (step.kind == STEP_SWAP || step.kind == STEP_RESPELL) {
        struct plan_level *level = planner->level;
        step.holder_length = level->holder_length;
        level->has_changed = level->holder->has_changed = true;
    }
    struct steps *steps = &planner->plan->steps;
    size_t count = steps->count;
    int error = steps_add(steps, &step);
    if (step.node && steps->count > count)
        node_retain(planner->walk.store, step.node);
    return error;
}

/* What a keeper has at the item. Zeroed is nothing. */
struct kept {
    struct store *store;
    struct found found;
};

static void kept_forget(struct kept *kept)
{
    if (kept->found.node)
        node_forget(kept->store, kept->found.node, 1);
}

/* A scan stores the spelling that the disk has, if the globs allow it. */
static struct kept find_kept(const struct walk *walk, const char *keeper)
{
    const struct connection *layout = list_item(walk, struct planner, walk)->kept_layout;
    struct kept kept = {.store = walk->store};
    char path[3 * PATH_MAX];
    if (layout) {
        char own[PATH_MAX];
        if (connection_locate(layout, walk->plain_path, own) == REACH_NONE ||
            path_join(path, keeper, own) < 0 || node_resolve(walk->store, path, &kept.found) < 0)
            kept.found = (struct found){0};
        return kept;
    }
    snprintf(path, sizeof path, "%s/%s/%s", keeper, walk->root->place,
             path_below(walk->plain_path, walk->root->base));
    if (node_resolve(walk->store, path, &kept.found) == 0)
        return kept;
    snprintf(path, sizeof path, "%s/%s", keeper, walk->path);
    if (node_resolve(walk->store, path, &kept.found) < 0)
        kept.found = (struct found){0};
    return kept;
}

static int equals_node(struct walk *walk, const struct walk_item *item, struct node *node,
                       const struct stat *stored)
{
    if (!node || (item->plain.st_mode & S_IFMT) != (stored->st_mode & S_IFMT))
        return 0;
    if (S_ISLNK(stored->st_mode))
        return link_equals_node(item->parent->directory, item->plain_name, walk->store, node);
    if (item->plain.st_size != stored->st_size)
        return 0;
    /* After this, a write is sure to move the file's time, which is how a swap sees it. */
    sleep_for(status_racy_time(&item->plain));
    AUTO_CLOSE int file = contents_open(item->parent->directory, item->plain_name);
    return file < 0 ? 0
                    : file_equals_area(file, walk->store, node, stored->st_size, walk->progress);
}

/* Reads both sides, since a stamp does not say that the stored bytes can still be read. */
static int is_kept(struct planner *planner, const struct walk_item *item)
{
    for (size_t i = 0; i < planner->keepers->count; i++) {
        AUTO(kept_forget) struct kept kept = find_kept(&planner->walk, planner->keepers->items[i]);
        int equal = equals_node(&planner->walk, item, kept.found.node, &kept.found.status);
        if (equal)
            return equal;
    }
    return 0;
}

/* Returns whether the plain file has the wanted bytes. `step` is its swap otherwise. */
static int keep_if_equal(struct planner *planner, const struct walk_item *item, struct step *step)
{
    struct walk *walk = &planner->walk;
    const struct stat *wanted = &item->stored;
    AUTO(kept_forget) struct kept kept = find_kept(walk, planner->keepers->items[0]);
    step->was_stamped =
        kept.found.node &&
        stamps_confirm(&planner->stamps, stamp_of(walk->path, &item->plain, &kept.found.status));
    if (!item->node)
        return 0;
    int equal = step->was_stamped ? nodes_are_equal(walk->store, kept.found.node, item->node)
                                  : equals_node(walk, item, item->node, wanted);
    if (equal <= 0)
        return equal;
    /* The stamp makes up for a filesystem that could not take the mode or the exact time. */
    const struct stat *present = step->was_stamped ? &kept.found.status : &item->plain;
    bool is_right =
        present->st_mode == wanted->st_mode && same_time(present->st_mtim, wanted->st_mtim);
    /* A load leaves such an entry alone, so its stamp stays good. */
    if (is_right && step->was_stamped && file_id_of(present) == file_id_of(wanted))
        return 1;
    planner->plan->differences += present->st_mode != wanted->st_mode;
    TRY(add_step(planner, (struct step){.kind = is_right ? STEP_NONE : STEP_ATTRIBUTES,
                                        .old = item->plain,
                                        .new = *wanted}));
    return 1;
}

/* Beside another version of its database, a journal that no glob chooses would corrupt it. */
static int move_untracked_companions(struct planner *planner)
{
    struct walk *walk = &planner->walk;
    char path[PATH_MAX];
    if (path_is_journal(walk->plain_path))
        return 0;
    for (size_t next = 0; path_next_companion(walk->plain_path, &next, path);) {
        struct step step = {.kind = STEP_SWAP, .disposal = DISPOSAL_UNTRACKED, .plain_path = path};
        const char *below = path_below(path, walk->root->base);
        bool is_tracked = root_reach(walk->root, below) == REACH_INSIDE &&
                          coverage_reach(&planner->covered, walk->root, below) == REACH_INSIDE;
        if (!is_tracked && lstat(path, &step.old) == 0 && S_ISREG(step.old.st_mode) &&
            step.old.st_size)
            TRY(add_step(planner, step));
    }
    return 0;
}

/* Returns whether all of the plain file can be read. One that is gone counts as readable. */
static int is_readable(const struct walk_item *item, struct progress *progress)
{
    AUTO_CLOSE int file = contents_open(item->parent->directory, item->plain_name);
    AUTO_CONTENTS struct contents plain = {0};
    if (file < 0)
        return file != -EACCES && file != -EPERM && file != -EIO;
    TRY(contents_of_file(&plain, file, item->plain.st_size));
    int more = 1;
    while (more > 0)
        more = contents_next(&plain, progress, "reading");
    return more == -ECANCELED ? more : more == 0 || more == -EAGAIN;
}

/* Returns whether the plain file makes way, as the old side of the step. */
static int clear_file(struct planner *planner, const struct walk_item *item, struct step *step)
{
    struct walk *walk = &planner->walk;
    int stays = keep_if_equal(planner, item, step);
    if (stays)
        return stays < 0 ? stays : 0;
    int kept = is_kept(planner, item);
    if (kept)
        return kept;
    int readable = S_ISREG(item->plain.st_mode) ? is_readable(item, walk->progress) : 1;
    TRY(readable);
    if (readable)
        return fail(walk->fault, -EBUSY,
                    "%s has just changed, so nothing was replaced; quit the game first",
                    walk->plain_path);
    /* What cannot be read is never removed, and is moved only if it is in the way. */
    step->disposal = DISPOSAL_UNREADABLE;
    return item->node != NULL;
}

/* Plans what is in the directory. Hidden names go into it if it `is_holder`. */
static int plan_below(struct planner *planner, struct walk_item *item, bool is_holder,
                      struct plan_level *level)
{
    struct plan_level *above = planner->level;
    /* While it is held, the lookup of each file in it need not decode it again. */
    AUTO(kept_forget)
    __attribute__((unused)) struct kept directory =
        find_kept(&planner->walk, planner->keepers->items[0]);
    *level =
        (struct plan_level){.holder_length = strlen(planner->walk.plain_path), .holder = level};
    if (!is_holder)
        *level =
            (struct plan_level){.holder_length = above->holder_length, .holder = above->holder};
    planner->level = level;
    int error = walk_below(&planner->walk, item);
    planner->level = above;
    return error;
}

/* For a plain directory that has to be written, or moved. */
static int add_attribute_step(struct planner *planner, const struct walk_item *item,
                              struct step attributes)
{
    attributes.unlocks = item->reach == REACH_INSIDE && directory_is_locked(&item->plain);
    if (!attributes.unlocks)
        TRY(refuse_unwritable(planner->walk.plain_path, planner->walk.fault));
    return add_step(planner, attributes);
}

static int update_directory(struct planner *planner, struct walk_item *item)
{
    struct walk *walk = &planner->walk;
    struct plan_level level;
    struct step attributes = {.kind = STEP_ATTRIBUTES, .old = item->plain};
    TRY(plan_below(planner, item, true, &level));
    if (item->reach == REACH_INSIDE && walk_is_in_scope(walk))
        attributes.new = item->stored;
    if (level.has_changed)
        return add_attribute_step(planner, item, attributes);
    if (!attributes.new.st_mode || attributes.new.st_mode == attributes.old.st_mode ||
        stamps_confirm(&planner->stamps, stamp_of(walk->path, &item->plain, &item->stored)))
        return 0;
    return add_step(planner, attributes);
}

/* Returns whether the directory is left empty and makes way, as the old side of a swap. */
static int clear_directory(struct planner *planner, struct walk_item *item)
{
    struct walk *walk = &planner->walk;
    struct plan_level level;
    bool is_mounted =
        item->plain.st_dev != item->parent->plain.st_dev || is_mount_point(walk->plain_path);
    if (is_mounted && item->node)
        return refuse_obstacle(walk->plain_path, "a mount point", walk->fault);
    /* The wanted tree has nothing below here, whatever it has at this name. */
    struct walk_item emptied = *item;
    emptied.stored.st_mode = 0;
    TRY(plan_below(planner, &emptied, is_mounted, &level));
    AUTO_TEXTS struct texts names = {0};
    TRY(texts_add_names(&names, walk->plain_path));
    bool goes = !is_mounted && item->reach == REACH_INSIDE && names.count == level.removed;
    if (!goes && item->node)
        return refuse_obstacle(walk->plain_path, "a directory that holds what is not tracked",
                               walk->fault);
    if (goes || level.has_changed)
        TRY(add_attribute_step(
            planner, item,
            (struct step){.kind = STEP_ATTRIBUTES, .old = item->plain, .is_removed = goes}));
    return goes;
}

static int fill_new_directory(struct planner *planner, const struct walk_item *item)
{
    struct walk_item empty = *item;
    empty.directory = -1;
    empty.plain = (struct stat){0};
    TRY(plan_below(planner, &empty, false, &(struct plan_level){0}));
    return add_step(planner, (struct step){.kind = STEP_ATTRIBUTES, .new = item->stored});
}

/* Several roots may lie in one missing directory, such as a prefix that Proton has yet to make. */
static bool is_made_already(const struct planner *planner, const char *path)
{
    const struct steps *steps = &planner->plan->steps;
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].kind == STEP_SWAP && S_ISDIR(steps->items[i].new.st_mode) &&
            strcmp(steps->items[i].plain_path, path) == 0)
            return true;
    return false;
}

/* Makes each directory that is missing, down to the root itself. */
static int make_root(struct planner *planner, const struct walk_item *item)
{
    const char *base = planner->walk.plain_path;
    char path[PATH_MAX];
    struct step attributes = {.kind = STEP_ATTRIBUTES, .plain_path = path};
    snprintf(path, sizeof path, "%s", base);
    while (stat(path, &attributes.old) < 0 && path_ascend(path))
        continue;
    TRY(refuse_unwritable(path, planner->walk.fault));
    TRY(add_step(planner, attributes));
    struct plan_level level = {.holder_length = strlen(path), .holder = &level};
    planner->level = &level;
    int error = 0;
    for (size_t length = level.holder_length + 1; length <= strlen(base) && !error; length++) {
        if (base[length] && base[length] != '/')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)length, base);
        if (is_made_already(planner, path))
            continue;
        struct step step = {.kind = STEP_SWAP, .plain_path = path, .new.st_mode = S_IFDIR};
        error = add_step(planner, step);
        step = (struct step){.kind = STEP_ATTRIBUTES, .plain_path = path};
        step.new = (struct stat){.st_mode = S_IFDIR | S_IRWXU, .st_mtim.tv_nsec = UTIME_OMIT};
        if (!error && base[length])
            error = add_step(planner, step);
    }
    if (!error)
        error = fill_new_directory(planner, item);
    planner->level = NULL;
    return error;
}

static int plan_root(struct planner *planner, struct walk_item *item)
{
    struct walk *walk = &planner->walk;
    coverage_free(&planner->covered);
    int is_known = coverage_read(walk->store, walk->top, item->node, walk->root, &planner->covered);
    TRY(is_known);
    /* A state from before the root was tracked says nothing about it. */
    if (!is_known || (!item->node && !item->plain.st_mode))
        return 0;
    return item->plain.st_mode ? update_directory(planner, item) : make_root(planner, item);
}

/* For a name whose two sides are not both directories. */
static int plan_swap(struct planner *planner, struct walk_item *item)
{
    struct walk *walk = &planner->walk;
    struct step step = {.kind = STEP_SWAP, .old = item->plain};
    mode_t plain = item->plain.st_mode;
    mode_t stored = item->stored.st_mode;
    if (S_ISREG(stored) || S_ISLNK(stored) || S_ISDIR(stored)) {
        step.new = item->stored;
        step.node = item->node;
    }
    if (plain) {
        int goes =
            S_ISDIR(plain) ? clear_directory(planner, item) : clear_file(planner, item, &step);
        if (goes <= 0)
            return goes;
        TRY(refuse_unmovable(walk->plain_path, &item->plain, &item->parent->plain, walk->fault));
        planner->level->removed++;
    }
    if (!plain && !step.node)
        return 0;
    /* It may be on the way to another root, inside this one. */
    if (!plain && S_ISDIR(stored) && walk->root->nested.count &&
        is_made_already(planner, walk->plain_path))
        return fill_new_directory(planner, item);
    if (S_ISREG(plain) || S_ISREG(stored))
        TRY(move_untracked_companions(planner));
    planner->plan->differences += (plain && !S_ISDIR(plain)) || (step.node && !S_ISDIR(stored));
    TRY(add_step(planner, step));
    return S_ISDIR(stored) ? fill_new_directory(planner, item) : 0;
}

/* A followed link was made by the user and leads out of the root. It is never removed, and nor are
 * the files behind it, even for a state from before the link was made. */
static int spare_followed_link(struct walk *walk, const struct walk_item *item)
{
    if (!item->node ||
        link_equals_node(item->parent->directory, item->plain_name, walk->store, item->node))
        return 0;
    return refuse_obstacle(walk->plain_path, "a link to a directory", walk->fault);
}

static int plan_name(struct planner *planner, struct walk_item *item)
{
    struct walk *walk = &planner->walk;
    mode_t plain = item->plain.st_mode;
    mode_t stored = item->stored.st_mode;
    /* The wanted state lacks this file. If it was not tracked at that time, it stays. */
    if (!stored) {
        enum reach then = coverage_reach(&planner->covered, walk->root,
                                         path_below(walk->path, walk->root->place));
        if (then == REACH_NONE || (then == REACH_ON_THE_WAY && !S_ISDIR(plain)))
            return 0;
        if (then == REACH_ON_THE_WAY)
            item->reach = then;
    }
    if (S_ISDIR(plain) && S_ISDIR(stored))
        return update_directory(planner, item);
    if (!walk_is_in_scope(walk) && ((plain && !S_ISDIR(plain)) || (stored && !S_ISDIR(stored))))
        return 0;
    /* Undoing the load of one path behind such a link removes that path. */
    if (item->is_followed && !walk_is_in_scope(walk))
        return update_directory(planner, item);
    return item->is_followed ? spare_followed_link(walk, item) : plan_swap(planner, item);
}

static int plan_item(struct planner *planner, struct walk_item *item)
{
    if (!item->parent)
        return plan_root(planner, item);
    TRY(plan_name(planner, item));
    if (!item->node || strcmp(item->name, item->plain_name) == 0)
        return 0;
    planner->plan->has_respelled = true;
    if (item->is_followed || !walk_is_in_scope(&planner->walk))
        return 0;
    return add_step(planner, (struct step){.kind = STEP_RESPELL, .new_name = (char *)item->name});
}

static int visit(struct walk *walk, struct walk_item *item)
{
    return walk_fail(walk, plan_item(planner_of(walk), item), "write");
}

/* What is not tracked is never replaced. A directory that cannot be read is in the way only if the
 * wanted tree has something else there than the last scan left. */
static int pass_over(struct walk *walk, struct walk_item *item)
{
    if (!item->node)
        return 0;
    const char *special = describe_special(item->plain.st_mode);
    if (special)
        return refuse_obstacle(walk->plain_path, special, walk->fault);
    AUTO(kept_forget) struct kept kept = find_kept(walk, planner_of(walk)->keepers->items[0]);
    int equal = kept.found.node ? nodes_are_equal(walk->store, kept.found.node, item->node) : 0;
    if (equal)
        return equal < 0 ? equal : 0;
    return refuse_obstacle(walk->plain_path, "a directory that tractfs cannot read", walk->fault);
}

int write_out_plan(const struct walk *model, const struct texts *keepers,
                   const struct connection *kept_layout, struct write_plan *plan)
{
    struct planner planner = {
        .walk = *model, .keepers = keepers, .kept_layout = kept_layout, .plan = plan};
    planner.walk.visit = visit;
    planner.walk.pass_over = pass_over;
    planner.walk.pairs_spellings = true;
    planner.walk.problems = NULL;
    stamps_read(&planner.stamps, model->save);
    int error = walk_roots(&planner.walk);
    stamps_free(&planner.stamps);
    coverage_free(&planner.covered);
    return error;
}
