#include "fs/tracking/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "fs/system/paths.h"
#include "fs/tracking/drives.h"
#include "fs/tracking/links.h"
#include "fs/tracking/places.h"

/* Each level holds a descriptor. */
#define WALK_DEPTH_MAX 100

void spot_forget_node(struct walk *walk, struct spot *spot)
{
    if (spot->node)
        node_forget(walk->store, TAKE(spot->node), 1);
    spot->stored.st_mode = 0;
}

int walk_fail(struct walk *walk, int error, const char *action)
{
    if (error >= 0 || !walk->fault || walk->fault->text[0])
        return error;
    const char *reason = error == -ECORRUPT ? fault_reason(error) : strerror(-error);
    return fail(walk->fault, error, "cannot %s %s: %s", action, walk->plain_path, reason);
}

bool walk_is_in_scope(const struct walk *walk)
{
    return !walk->only || path_below(walk->path, walk->only);
}

/* The functions that look at a spot return whether it is to be visited. */

static int leave_out(struct walk *walk, int error)
{
    /* Running short is no fault of this one file. */
    if (error == -ENOMEM || error == -EMFILE || error == -ENFILE)
        return walk_fail(walk, error, "read");
    problems_add(walk->problems, PROBLEM_UNREADABLE, "cannot read %s: %s", walk->plain_path,
                 strerror(-error));
    return 0;
}

static bool is_unplugged(struct walk *walk, const char *path)
{
    const char *drive = drives_find_absent(&walk->connection->drives, path);
    if (drive)
        problems_add(walk->problems, PROBLEM_UNPLUGGED,
                     "%s is on the drive at %s, which is not there", walk->plain_path, drive);
    return drive;
}

static bool is_in_tractfs(const char *path)
{
    struct statfs system;
    char real[PATH_MAX];
    return statfs(path, &system) == 0 && system.f_type == FUSE_SUPER_MAGIC &&
           realpath(path, real) && mount_table_find_holder(real, &(struct mount_entry){0}) == 0;
}

static int remember_drive(struct walk *walk, const char *path)
{
    int added = walk->follows_new_links ? drives_remember(&walk->connection->drives, path) : 0;
    walk->connection->changed |= added > 0;
    return added;
}

static int open_directory(struct walk *walk, struct spot *spot, int parent, const char *name)
{
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    if (spot->parent && !spot->is_followed)
        flags |= O_NOFOLLOW;
    if (walk->depth > WALK_DEPTH_MAX)
        return leave_out(walk, -ENAMETOOLONG);
    spot->directory = openat(parent, name, flags);
    if (spot->directory >= 0 && fstat(spot->directory, &spot->plain) == 0)
        return 1;
    spot->plain.st_mode = 0;
    return errno == ENOENT ? 1 : leave_out(walk, -errno);
}

static int look_through_link(struct walk *walk, struct spot *spot)
{
    const struct followed_link *link;
    TRY(links_decide(walk, spot, &link));
    if (!link)
        return 1;
    if (is_unplugged(walk, link->target))
        return 0;
    spot->is_followed = true;
    int is_open = open_directory(walk, spot, spot->parent->directory, spot->name);
    if (is_open <= 0)
        return is_open;
    if (!spot->plain.st_mode) {
        problems_add(walk->problems, PROBLEM_UNREADABLE, "the link %s leads to %s, which is gone",
                     walk->plain_path, link->target);
        return 0;
    }
    TRY(remember_drive(walk, link->target));
    return 1;
}

static int look_at_plain(struct walk *walk, struct spot *spot)
{
    const struct spot *parent = spot->parent;
    if (parent->directory < 0)
        return 1;
    if (texts_have(&walk->connection->drives, walk->plain_path) &&
        is_unplugged(walk, walk->plain_path))
        return 0;
    if (strcmp(walk->plain_path, walk->own_directory) == 0)
        return 0;
    if (fstatat(parent->directory, spot->name, &spot->plain, AT_SYMLINK_NOFOLLOW) < 0) {
        spot->plain.st_mode = 0;
        return errno == ENOENT ? 1 : leave_out(walk, -errno);
    }
    if (S_ISLNK(spot->plain.st_mode))
        return look_through_link(walk, spot);
    if (!S_ISDIR(spot->plain.st_mode))
        return S_ISREG(spot->plain.st_mode);
    if (spot->plain.st_dev != parent->plain.st_dev) {
        if (is_in_tractfs(walk->plain_path))
            return 0;
        TRY(remember_drive(walk, walk->plain_path));
    }
    return open_directory(walk, spot, parent->directory, spot->name);
}

static int look_at_stored(struct walk *walk, struct spot *spot, struct node *directory,
                          const char *name)
{
    struct found found;
    int error = node_lookup(walk->store, directory, name, &found);
    if (error)
        return error == -ENOENT ? 0 : walk_fail(walk, error, "find the stored copy of");
    spot->node = found.node;
    spot->stored = found.status;
    return 0;
}

/* Whether a name at the top of the save is not this root's to use. */
static bool is_reserved(struct walk *walk, const struct spot *spot)
{
    if (strcmp(walk->path, spot->name) != 0)
        return false;
    if (strcmp(spot->name, CHECKPOINTS_NAME) == 0)
        return true;
    for (size_t i = 0; i < walk->connection->root_count; i++)
        if (strcmp(walk->connection->roots[i].place, spot->name) == 0)
            return true;
    return S_ISDIR(spot->stored.st_mode) && node_is_place(walk->store, spot->node);
}

static int look_at(struct walk *walk, struct spot *spot)
{
    spot->reach = spot->parent->reach;
    if (spot->reach != REACH_INSIDE)
        spot->reach = globs_reach(&walk->root->globs, path_below(walk->path, walk->root->place));
    if (spot->reach == REACH_NONE)
        return 0;
    if (S_ISDIR(spot->parent->stored.st_mode))
        TRY(look_at_stored(walk, spot, spot->parent->node, spot->name));
    if (is_reserved(walk, spot)) {
        if (faccessat(spot->parent->directory, spot->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            problems_add(walk->problems, PROBLEM_UNREADABLE,
                         "%s has a name that tractfs needs for itself", walk->plain_path);
        return 0;
    }
    int is_tracked = look_at_plain(walk, spot);
    if (is_tracked <= 0)
        return is_tracked;
    mode_t plain = spot->plain.st_mode;
    mode_t stored = spot->stored.st_mode;
    if (spot->reach == REACH_ON_THE_WAY)
        return (!plain || S_ISDIR(plain)) && (!stored || S_ISDIR(stored)) && (plain || stored);
    return plain || stored;
}

static int visit_and_close(struct walk *walk, struct spot *spot, int is_tracked)
{
    int error = is_tracked > 0 ? walk->visit(walk, spot) : is_tracked;
    cleanup_close(&spot->directory);
    spot_forget_node(walk, spot);
    return error;
}

static bool append_name(char path[PATH_MAX], size_t used, const char *name)
{
    const char *slash = used && path[used - 1] != '/' ? "/" : "";
    return snprintf(path + used, PATH_MAX - used, "%s%s", slash, name) < (int)(PATH_MAX - used);
}

static int visit_name(struct walk *walk, struct spot *parent, const char *name)
{
    TRY(progress_report(walk->progress, "scanning", ++walk->visited, 0));
    size_t plain_length = strlen(walk->plain_path);
    size_t length = strlen(walk->path);
    struct spot spot = {.parent = parent, .name = name, .directory = -1};
    bool fits =
        append_name(walk->plain_path, plain_length, name) && append_name(walk->path, length, name);
    walk->depth++;
    int is_tracked = fits ? look_at(walk, &spot) : leave_out(walk, -ENAMETOOLONG);
    int error = visit_and_close(walk, &spot, is_tracked);
    walk->depth--;
    walk->plain_path[plain_length] = '\0';
    walk->path[length] = '\0';
    return error;
}

static int list_plain(struct walk *walk, int directory, struct texts *names)
{
    int own = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = own < 0 ? NULL : fdopendir(own);
    int error = listing ? 0 : -errno;
    while (listing && !error) {
        errno = 0;
        const struct dirent *item = readdir(listing);
        if (!item) {
            error = -errno;
            break;
        }
        const char *name = item->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        bool is_staged = has_prefix(name, STAGED_PREFIX);
        if (is_staged && walk->clears_staged)
            staged_remove(directory, name);
        /* A walk with no store wants only directories. */
        if (!is_staged && (walk->store || item->d_type != DT_REG))
            error = texts_add(names, name);
    }
    if (listing)
        closedir(listing);
    else
        cleanup_close(&own);
    return error;
}

int walk_below(struct walk *walk, struct spot *spot)
{
    if (!walk_is_in_scope(walk)) {
        const char *rest = path_below(walk->only, walk->path);
        AUTO_FREE char *name = strndup(rest, strcspn(rest, "/"));
        return name ? visit_name(walk, spot, name) : -ENOMEM;
    }
    AUTO_TEXTS struct texts names = {0};
    int error = spot->directory < 0 ? 0 : list_plain(walk, spot->directory, &names);
    /* A directory that has just been deleted is empty. */
    if (error && error != -ENOENT)
        return leave_out(walk, error);
    if (S_ISDIR(spot->stored.st_mode))
        TRY(walk_fail(walk, node_list_names(walk->store, spot->node, &names),
                      "list the stored copy of"));
    texts_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        bool is_repeat = i && strcmp(name, names.items[i - 1]) == 0;
        if (!is_repeat && !has_prefix(name, STAGED_PREFIX))
            TRY(visit_name(walk, spot, name));
    }
    return 0;
}

static int look_at_root(struct walk *walk, struct spot *spot)
{
    const struct root *root = walk->root;
    if (is_unplugged(walk, root->base))
        return 0;
    int is_open = open_directory(walk, spot, AT_FDCWD, root->base);
    if (is_open <= 0)
        return is_open;
    if (spot->plain.st_mode && is_in_tractfs(root->base)) {
        problems_add(walk->problems, PROBLEM_UNREADABLE, "%s now leads into a tractfs mount",
                     root->base);
        return 0;
    }
    if (spot->plain.st_mode)
        TRY(remember_drive(walk, root->base));
    if (!walk->store)
        return 1;
    TRY(look_at_stored(walk, spot, node_top(walk->store), walk->save));
    if (!spot->node)
        return fail(walk->fault, -ENOENT, "there is no save '%s'", walk->save);
    if (!root->place[0])
        return 1;
    struct node *top = TAKE(spot->node);
    spot->stored.st_mode = 0;
    int error = look_at_stored(walk, spot, top, root->place);
    node_forget(walk->store, top, 1);
    TRY(error);
    if (spot->node && !S_ISDIR(spot->stored.st_mode))
        return leave_out(walk, -ENOTDIR);
    return 1;
}

int walk_roots(struct walk *walk)
{
    TRY(default_path("", walk->own_directory, walk->fault));
    for (size_t i = 0; i < walk->connection->root_count; i++) {
        const struct root *root = &walk->connection->roots[i];
        if ((walk->skipped_roots & root_bit(i)) || !root_meets(walk->connection, root, walk->only))
            continue;
        walk->root = root;
        TRY(path_join(walk->plain_path, "", root->base));
        TRY(path_join(walk->path, "", root->place));
        struct spot spot = {
            .name = root->place, .reach = globs_reach(&root->globs, ""), .directory = -1};
        TRY(visit_and_close(walk, &spot, look_at_root(walk, &spot)));
    }
    return 0;
}
