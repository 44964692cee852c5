#include "fs/tracking/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "core/file_roles.h"
#include "fs/system/mount_table.h"
#include "fs/system/paths.h"
#include "fs/tracking/links.h"
#include "fs/tracking/marks.h"
#include "fs/tracking/places.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/spellings.h"

void walk_forget_node(struct walk *walk, struct walk_item *item)
{
    if (item->node)
        node_forget(walk->store, TAKE(item->node), 1);
    item->stored.st_mode = 0;
}

int walk_fail(struct walk *walk, int error, const char *action)
{
    if (error >= 0 || !walk->fault || walk->fault->text[0])
        return error;
    if (error == -ECANCELED)
        return fail(walk->fault, error, "interrupted");
    const char *reason = error == -ECORRUPT ? fault_reason(error) : strerror(-error);
    return fail(walk->fault, error, "cannot %s %s: %s", action, walk->plain_path, reason);
}

bool walk_is_in_scope(const struct walk *walk)
{
    if (!walk->scope)
        return !walk->only || path_below(walk->path, walk->only);
    for (size_t i = 0; i < walk->scope->count; i++)
        if (path_below(walk->path, walk->scope->items[i]) ||
            path_goes_with(walk->scope->items[i], walk->path))
            return true;
    return false;
}

/* The functions that look at an item return whether it is to be visited. */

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

static int open_directory(struct walk *walk, struct walk_item *item, int parent, const char *name)
{
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    if (item->parent && !item->is_followed)
        flags |= O_NOFOLLOW;
    if (walk->depth > WALK_DEPTH_MAX)
        return leave_out(walk, -ENAMETOOLONG);
    item->directory = openat(parent, name, flags);
    if (item->directory < 0 || fstat(item->directory, &item->plain) < 0) {
        item->plain.st_mode = 0;
        return errno == ENOENT ? 1 : leave_out(walk, -errno);
    }
    if (flags & O_NOFOLLOW || link_is_trusted(parent, name, &item->plain))
        return 1;
    close(item->directory);
    item->directory = -1;
    item->plain.st_mode = 0;
    problems_add(walk->problems, PROBLEM_UNREADABLE,
                 "%s is another user's link to a directory that is not theirs", walk->plain_path);
    return 0;
}

static int look_through_link(struct walk *walk, struct walk_item *item)
{
    const struct followed_link *link;
    TRY(links_decide(walk, item, &link));
    if (!link)
        return 1;
    if (is_unplugged(walk, link->target))
        return 0;
    item->is_followed = true;
    int is_open = open_directory(walk, item, item->parent->directory, item->plain_name);
    if (is_open <= 0)
        return is_open;
    if (!item->plain.st_mode) {
        problems_add(walk->problems, PROBLEM_UNREADABLE, "the link %s leads to %s, which is gone",
                     walk->plain_path, link->target);
        return 0;
    }
    TRY(remember_drive(walk, link->target));
    return 1;
}

static int look_at_plain(struct walk *walk, struct walk_item *item)
{
    const struct walk_item *parent = item->parent;
    if (parent->directory < 0 || item->is_unlisted)
        return 1;
    if (texts_have(&walk->connection->drives, walk->plain_path) &&
        is_unplugged(walk, walk->plain_path))
        return 0;
    if (strcmp(walk->plain_path, walk->own_directory) == 0)
        return 0;
    if (fstatat(parent->directory, item->plain_name, &item->plain, AT_SYMLINK_NOFOLLOW) < 0) {
        item->plain.st_mode = 0;
        return errno == ENOENT ? 1 : leave_out(walk, -errno);
    }
    if (S_ISLNK(item->plain.st_mode))
        return look_through_link(walk, item);
    if (!S_ISDIR(item->plain.st_mode))
        return S_ISREG(item->plain.st_mode);
    if (item->plain.st_dev != parent->plain.st_dev) {
        if (is_in_tractfs(walk->plain_path))
            return 0;
        TRY(remember_drive(walk, walk->plain_path));
    }
    return open_directory(walk, item, parent->directory, item->plain_name);
}

static int look_at_stored(struct walk *walk, struct walk_item *item, struct node *directory,
                          const char *name)
{
    struct found found;
    int error = node_lookup(walk->store, directory, name, &found);
    if (error)
        return error == -ENOENT ? 0 : walk_fail(walk, error, "find the stored copy of");
    item->node = found.node;
    item->stored = found.status;
    return 0;
}

/* Whether a name at the top of the save is not this root's to use. */
static bool is_reserved(struct walk *walk, const struct walk_item *item)
{
    if (strcmp(walk->path, item->name) != 0)
        return false;
    if (strcmp(item->name, CHECKPOINTS_NAME) == 0)
        return true;
    for (size_t i = 0; i < walk->connection->root_count; i++)
        if (strcmp(walk->connection->roots[i].place, item->name) == 0)
            return true;
    return S_ISDIR(item->stored.st_mode) && node_is_place(walk->store, item->node);
}

static int pass_over(struct walk *walk, struct walk_item *item, int is_tracked)
{
    return !is_tracked && walk->pass_over ? walk->pass_over(walk, item) : is_tracked;
}

static bool look_at_regular_file(struct walk_item *item)
{
    struct stat status;
    if (item->reach != REACH_INSIDE || item->is_unlisted ||
        fstatat(item->parent->directory, item->plain_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode))
        return false;
    item->plain = status;
    return true;
}

/* Of a path below the root, in a directory with that reach. */
static enum reach reach_of(const struct root *root, enum reach above, const char *path)
{
    return above == REACH_INSIDE ? above : globs_reach(&root->globs, path, root_match_flags(root));
}

static bool shows_left_out(const struct walk *walk, const struct walk_item *item, const char *path)
{
    if (!item->parent->plain.st_mode)
        return walk->shows_orphans;
    return walk->shows_excluded && setting_excludes(walk->root->exclude, walk->root, path);
}

static int look_at(struct walk *walk, struct walk_item *item)
{
    const char *path = path_below(walk->path, walk->root->place);
    item->reach = reach_of(walk->root, item->parent->reach, path);
    if (item->reach == REACH_NONE)
        return 0;
    if (root_leaves_out(walk->root, path)) {
        if (!shows_left_out(walk, item, path))
            return 0;
        item->is_unlisted = true;
    }
    if (walk->skips_stored_files && look_at_regular_file(item))
        return 1;
    if (S_ISDIR(item->parent->stored.st_mode))
        TRY(look_at_stored(walk, item, item->parent->node, item->name));
    if (is_reserved(walk, item)) {
        if (!item->is_unlisted &&
            faccessat(item->parent->directory, item->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            problems_add(walk->problems, PROBLEM_UNREADABLE,
                         "%s has a name that tractfs needs for itself", walk->plain_path);
        return 0;
    }
    int is_tracked = pass_over(walk, item, look_at_plain(walk, item));
    if (is_tracked <= 0)
        return is_tracked;
    mode_t plain = item->plain.st_mode;
    mode_t stored = item->stored.st_mode;
    if (item->reach == REACH_ON_THE_WAY)
        return (!plain || S_ISDIR(plain)) && (!stored || S_ISDIR(stored)) && (plain || stored);
    return plain || stored;
}

static int visit_and_close(struct walk *walk, struct walk_item *item, int is_tracked)
{
    int error = is_tracked > 0 ? walk->visit(walk, item) : is_tracked;
    cleanup_close(&item->directory);
    walk_forget_node(walk, item);
    return error;
}

static bool append_name(char path[PATH_MAX], size_t used, const char *name)
{
    const char *slash = used && path[used - 1] != '/' ? "/" : "";
    return snprintf(path + used, PATH_MAX - used, "%s%s", slash, name) < (int)(PATH_MAX - used);
}

static struct walk_item item_in(struct walk_item *parent, const char *name)
{
    return (struct walk_item){.parent = parent, .name = name, .plain_name = name, .directory = -1};
}

static int visit_item(struct walk *walk, struct walk_item item)
{
    TRY(progress_report(walk->progress, "scanning", ++walk->visited, 0));
    size_t plain_length = strlen(walk->plain_path);
    size_t length = strlen(walk->path);
    bool fits = append_name(walk->plain_path, plain_length, item.plain_name) &&
                append_name(walk->path, length, item.name);
    walk->depth++;
    int is_tracked = fits ? look_at(walk, &item) : leave_out(walk, -ENAMETOOLONG);
    int error = visit_and_close(walk, &item, is_tracked);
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
        const struct dirent *listed = readdir(listing);
        if (!listed) {
            error = -errno;
            break;
        }
        const char *name = listed->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        bool is_hidden = walk->hidden && has_prefix(name, walk->hidden);
        /* A walk with no store wants only directories. */
        if (!is_hidden && (walk->store || listed->d_type != DT_REG))
            error = texts_add(names, name);
    }
    if (listing)
        closedir(listing);
    else
        cleanup_close(&own);
    return error;
}

/* The names in one directory. Each list is in order. */
struct names {
    struct texts plain, stored;
    const char **spellings; /* for each stored name: its other spelling among the plain, or NULL */
    bool *is_paired;        /* for each plain name: it is visited with such a stored one */
};

static void names_free(struct names *names)
{
    texts_free(&names->plain);
    texts_free(&names->stored);
    free(names->spellings);
    free(names->is_paired);
}

static size_t position_of(const struct texts *names, const char *name)
{
    return array_lower_bound(&name, names->items, names->count, sizeof name, order_strings);
}

static bool has_name(const struct texts *names, const char *name)
{
    size_t at = position_of(names, name);
    return at < names->count && strcmp(names->items[at], name) == 0;
}

static bool is_in_reach(const struct walk *walk, const struct walk_item *parent, const char *name)
{
    char path[PATH_MAX];
    return path_join(path, path_below(walk->path, walk->root->place), name) == 0 &&
           reach_of(walk->root, parent->reach, path) != REACH_NONE &&
           !root_leaves_out(walk->root, path);
}

static int refuse_spellings(struct walk *walk, const char *name, const char *other)
{
    char path[PATH_MAX];
    TRY(path_join(path, walk->plain_path, name));
    return spellings_refuse(path, other, walk->fault);
}

/* A file that the globs choose only by its stored spelling stays tracked under that. */
static int find_spellings(struct walk *walk, const struct walk_item *item, struct names *names)
{
    names->spellings = calloc(names->stored.count + 1, sizeof *names->spellings);
    names->is_paired = calloc(names->plain.count + 1, sizeof *names->is_paired);
    if (!names->spellings || !names->is_paired)
        return -ENOMEM;
    for (size_t i = 0; i < names->stored.count; i++) {
        const char *name = names->stored.items[i];
        const char *listed = spellings_find_listed(item->directory, name, &names->plain);
        if (!listed || !is_in_reach(walk, item, name))
            continue;
        bool *is_paired = &names->is_paired[position_of(&names->plain, listed)];
        if (walk->pairs_spellings && (*is_paired || has_name(&names->stored, listed)))
            return refuse_spellings(walk, name, listed);
        names->spellings[i] = listed;
        *is_paired = walk->pairs_spellings || !is_in_reach(walk, item, listed);
    }
    return 0;
}

static int visit_stored(struct walk *walk, struct walk_item *item, const struct names *names,
                        size_t index)
{
    struct walk_item stored = item_in(item, names->stored.items[index]);
    const char *listed = names->spellings[index];
    if (listed && walk->pairs_spellings)
        stored.plain_name = listed;
    else if (listed)
        stored.is_unlisted = is_in_reach(walk, item, listed);
    return visit_item(walk, stored);
}

static int visit_all(struct walk *walk, struct walk_item *item, const struct names *names)
{
    size_t plain = 0;
    size_t stored = 0;
    while (plain < names->plain.count || stored < names->stored.count) {
        int order = plain == names->plain.count ? 1 : -1;
        if (plain < names->plain.count && stored < names->stored.count)
            order = strcmp(names->plain.items[plain], names->stored.items[stored]);
        if (order > 0 || (order == 0 && !walk->skips_common_names))
            TRY(visit_stored(walk, item, names, stored));
        else if (order < 0 && !names->is_paired[plain])
            TRY(visit_item(walk, item_in(item, names->plain.items[plain])));
        plain += order <= 0;
        stored += order >= 0;
    }
    return 0;
}

static bool is_directory(const struct walk *walk, const struct walk_item *parent, const char *name)
{
    struct found found;
    if (fstatat(parent->directory, name, &found.status, 0) == 0 && S_ISDIR(found.status.st_mode))
        return true;
    if (!parent->node || node_lookup(walk->store, parent->node, name, &found) < 0)
        return false;
    node_forget(walk->store, found.node, 1);
    return S_ISDIR(found.status.st_mode);
}

/* The next name on the way to the goal. At the end of the way, a file has its companions too. */
static int list_way(const struct walk *walk, const struct walk_item *item, const char *goal,
                    struct texts *names)
{
    const char *rest = path_below(goal, walk->path);
    if (!rest)
        return 0;
    AUTO_FREE char *name = strndup(rest, strcspn(rest, "/"));
    TRY(name ? texts_include(names, name) : -ENOMEM);
    char companion[PATH_MAX];
    if (!walk->scope || strchr(rest, '/') || is_directory(walk, item, name))
        return 0;
    for (size_t next = 0; path_next_companion(name, &next, companion);)
        if (!is_directory(walk, item, companion))
            TRY(texts_include(names, companion));
    return 0;
}

static int list_ways(const struct walk *walk, const struct walk_item *item, struct texts *names)
{
    if (!walk->scope)
        return list_way(walk, item, walk->only, names);
    for (size_t i = 0; i < walk->scope->count; i++)
        if (root_meets(walk->connection, walk->root, walk->scope->items[i]))
            TRY(list_way(walk, item, walk->scope->items[i], names));
    return 0;
}

bool walk_meets_root(const struct walk *walk, const struct root *root)
{
    if (!walk->scope)
        return root_meets(walk->connection, root, walk->only);
    for (size_t i = 0; i < walk->scope->count; i++)
        if (root_meets(walk->connection, root, walk->scope->items[i]))
            return true;
    return false;
}

int walk_below(struct walk *walk, struct walk_item *item)
{
    AUTO(names_free) struct names names = {0};
    bool is_on_the_way = !walk_is_in_scope(walk);
    if (item->directory >= 0 && (!is_on_the_way || walk->pairs_spellings)) {
        int error = list_plain(walk, item->directory, &names.plain);
        /* A directory that has just been deleted is empty. */
        if (error && error != -ENOENT)
            return pass_over(walk, item, leave_out(walk, error));
    }
    if (is_on_the_way)
        TRY(list_ways(walk, item, &names.stored));
    else if (S_ISDIR(item->stored.st_mode))
        TRY(walk_fail(walk, node_list_names(walk->store, item->node, &names.stored),
                      "list the stored copy of"));
    texts_sort(&names.plain);
    texts_sort(&names.stored);
    TRY(find_spellings(walk, item, &names));
    if (!is_on_the_way)
        return visit_all(walk, item, &names);
    for (size_t i = 0; i < names.stored.count; i++)
        TRY(visit_stored(walk, item, &names, i));
    return 0;
}

static int look_at_plain_root(struct walk *walk, struct walk_item *item)
{
    const struct root *root = walk->root;
    if (is_unplugged(walk, root->base))
        return 0;
    int is_open = open_directory(walk, item, AT_FDCWD, root->base);
    if (is_open <= 0 || !item->plain.st_mode)
        return is_open;
    if (is_in_tractfs(root->base)) {
        problems_add(walk->problems, PROBLEM_UNREADABLE, "%s now leads into a tractfs mount",
                     root->base);
        return 0;
    }
    TRY(remember_drive(walk, root->base));
    return 1;
}

static int look_at_stored_root(struct walk *walk, struct walk_item *item)
{
    struct found top = {.node = walk->top};
    int error = top.node ? node_resolve_from(walk->store, top.node, "", &top)
                         : node_lookup(walk->store, node_top(walk->store), walk->save, &top);
    if (error == -ENOENT)
        return fail(walk->fault, -ENOENT, "there is no save '%s'", walk->save);
    TRY(walk_fail(walk, error, "find the stored copy of"));
    if (!walk->root->place[0]) {
        item->node = top.node;
        item->stored = top.status;
        return 0;
    }
    error = look_at_stored(walk, item, top.node, walk->root->place);
    node_forget(walk->store, top.node, 1);
    return error;
}

static int look_at_root(struct walk *walk, struct walk_item *item)
{
    if (walk->store)
        TRY(look_at_stored_root(walk, item));
    int is_tracked = pass_over(walk, item, look_at_plain_root(walk, item));
    if (is_tracked > 0 && item->node && !S_ISDIR(item->stored.st_mode))
        return leave_out(walk, -ENOTDIR);
    return is_tracked;
}

int walk_roots(struct walk *walk)
{
    TRY(default_path("", walk->own_directory, walk->fault));
    for (size_t i = 0; i < walk->connection->root_count; i++) {
        const struct root *root = &walk->connection->roots[i];
        if ((walk->skipped_roots & root_bit(i)) || !walk_meets_root(walk, root))
            continue;
        walk->root = root;
        TRY(path_join(walk->plain_path, "", root->base));
        TRY(path_join(walk->path, "", root->place));
        struct walk_item item = {.name = root->place,
                                 .plain_name = root->place,
                                 .reach = root_reach(root, ""),
                                 .directory = -1};
        TRY(visit_and_close(walk, &item, look_at_root(walk, &item)));
    }
    return 0;
}
