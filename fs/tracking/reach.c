#include "fs/tracking/reach.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "core/file_roles.h"

static int cede_to_inner(struct root *outer, const struct root *inner)
{
    const char *below = path_below(inner->base, outer->base);
    for (size_t i = 0; below && below[0] && i < root_glob_count(inner); i++) {
        char glob[PATH_MAX];
        TRY(glob_join(glob, below, root_glob(inner, i)));
        TRY(texts_add(&outer->nested, glob));
    }
    return 0;
}

int reach_prepare(struct connection *connection)
{
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        root->exclude = connection->exclude;
        texts_free(&root->nested);
        for (size_t j = 0; j < connection->root_count; j++)
            TRY(cede_to_inner(root, &connection->roots[j]));
    }
    return 0;
}

unsigned root_match_flags(const struct root *root)
{
    return MATCH_ANY_DEPTH | (root->any_case ? MATCH_ANY_CASE : 0);
}

bool setting_excludes(const char *lines, const struct root *root, const char *path)
{
    char in_save[PATH_MAX];
    return lines && path_join(in_save, root->place ? root->place : "", path) == 0 &&
           path_is_listed(view_of_string(lines), in_save);
}

/* Steam rewrites these by itself, after the game has ended. */
static bool is_steams_record(const char *name)
{
    return strcmp(name, "remotecache.vdf") == 0 || strcmp(name, "steam_autocloud.vdf") == 0;
}

bool root_leaves_out(const struct root *root, const char *path)
{
    if (!path[0])
        return false;
    return is_steams_record(basename(path)) ||
           globs_match(&root->excluded, path, root_match_flags(root)) ||
           globs_match(&root->nested, path, root_match_flags(root)) ||
           setting_excludes(root->exclude, root, path);
}

enum reach root_reach(const struct root *root, const char *path)
{
    enum reach reach = globs_reach(&root->globs, path, root_match_flags(root));
    return reach == REACH_NONE || root_leaves_out(root, path) ? REACH_NONE : reach;
}

enum reach root_reach_of_glob(const struct root *root, const char *glob)
{
    char name[PATH_MAX];
    const char *path = glob_unquote(glob, name) ? name : glob;
    if (texts_have(&root->globs, glob))
        return root_leaves_out(root, path) ? REACH_NONE : REACH_INSIDE;
    return root_reach(root, path);
}

bool root_reaches_into(const struct root *outer, const struct root *inner)
{
    const char *below = path_below(inner->base, outer->base);
    for (size_t i = 0; below && i < root_glob_count(inner); i++) {
        char glob[PATH_MAX];
        if (glob_join(glob, below, root_glob(inner, i)) == 0 &&
            root_reach_of_glob(outer, glob) != REACH_NONE)
            return true;
    }
    return false;
}

bool roots_overlap(const struct root *a, const struct root *b)
{
    return root_reaches_into(a, b) || root_reaches_into(b, a);
}

bool connections_overlap(const struct connection *a, const struct connection *b)
{
    for (size_t i = 0; i < a->root_count; i++)
        for (size_t j = 0; j < b->root_count; j++)
            if (roots_overlap(&a->roots[i], &b->roots[j]))
                return true;
    return false;
}

/* Gives the latest mtime of what the root takes in the directory, but at least 1; or 0 if that has
 * no files. A link counts as a file, unless it is only on the way to what the root takes. */
static time_t find_files(const struct root *root, const char *directory, bool stops_at_first,
                         unsigned depth)
{
    char path[PATH_MAX];
    if (depth > WALK_DEPTH_MAX || path_join(path, root->base, directory) < 0)
        return 0;
    DIR *listing = opendir(path);
    if (!listing)
        return 0;
    time_t newest = 0;
    for (const struct dirent *item; !(newest && stops_at_first) && (item = readdir(listing));) {
        struct stat status;
        if (strcmp(item->d_name, ".") == 0 || strcmp(item->d_name, "..") == 0 ||
            path_join(path, directory, item->d_name) < 0)
            continue;
        enum reach reach = root_reach(root, path);
        if (reach == REACH_NONE ||
            fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        time_t time = 0;
        if (S_ISDIR(status.st_mode))
            time = find_files(root, path, stops_at_first, depth + 1);
        else if (reach == REACH_INSIDE)
            time = status.st_mtime > 0 ? status.st_mtime : 1;
        newest = time > newest ? time : newest;
    }
    closedir(listing);
    return newest;
}

bool root_has_files(const struct root *root)
{
    return find_files(root, "", true, 0);
}

time_t root_last_write(const struct root *root)
{
    return find_files(root, "", false, 0);
}

enum reach connection_locate(const struct connection *connection, const char *plain_path,
                             char path[PATH_MAX])
{
    enum reach best = REACH_NONE;
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        const char *below = path_below(plain_path, root->base);
        enum reach reach = below ? root_reach(root, below) : REACH_NONE;
        if (reach > best && path_join(path, root->place, below) == 0)
            best = reach;
    }
    return best;
}
