#include "fs/tracking/moves.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/names.h"
#include "fs/games/portable.h"
#include "fs/games/steam.h"
#include "fs/system/mount_table.h"
#include "fs/system/paths.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/roots.h"
#include "fs/tracking/stamps.h"
#include "fs/tracking/walk.h"

static bool is_gone(const char *path)
{
    return access(path, F_OK) < 0 && errno == ENOENT;
}

static bool is_drive_in_use(const struct connection *connection, const char *drive)
{
    for (size_t i = 0; i < connection->root_count; i++)
        if (path_is_within(connection->roots[i].base, drive) ||
            path_is_within(drive, connection->roots[i].base))
            return true;
    for (size_t i = 0; i < connection->link_count; i++)
        if (path_is_within(connection->links[i].target, drive))
            return true;
    return false;
}

/* Returns whether it moved. */
static int move_root(struct connection *connection, struct root *root, const char *path)
{
    char base[PATH_MAX];
    if (path_resolve(path, base, NULL) < 0 || path_is_ours(base) ||
        connection_root_at(connection, base))
        return 0;
    for (size_t i = connection->link_count; i--;)
        if (path_is_within(connection->links[i].path, root->base))
            connection_drop_link(connection, i);
    TRY(text_replace(&root->base, base));
    root->has_moved = true;
    for (size_t i = connection->drives.count; i--;)
        if (!is_drive_in_use(connection, connection->drives.items[i]))
            texts_remove(&connection->drives, connection->drives.items[i]);
    connection->changed = true;
    TRY(reach_prepare(connection));
    return 1;
}

/* Of a path in a library: what follows the library, up to the game's own directory there. */
static bool find_game_directory(const char *path, const char *library, char directory[PATH_MAX])
{
    const char *below = library[0] ? path_below(path, library) : NULL;
    if (!below || strncasecmp(below, "steamapps/", strlen("steamapps/")) != 0)
        return false;
    const char *end = below;
    for (unsigned names = 0; names < 3 && *end; names++)
        end = strchrnul(end + 1, '/');
    snprintf(directory, PATH_MAX, "%.*s", (int)(end - below), below);
    return true;
}

/* How sure it is that the game uses its directory in a library; the surest last. */
enum use {
    LEFT_OVER,
    MAY_BE_USED, /* a prefix need not be in its game's library */
    IS_USED
};

/* `own` is the root whose directory has gone. Another library may have an old one, which shows once
 * the game is uninstalled or its card is out. */
static enum use use_in(const struct steam *steam, const char *library,
                       const struct portable_path *own, const char *directory)
{
    char apps[PATH_MAX];
    /* Steam has no record of a program that was added to it by hand. */
    bool is_installed = own->prefix[0] && !own->steam_id && strcasestr(directory, "/compatdata/");
    for (size_t i = 0; i < steam->app_count; i++) {
        const struct steam_app *app = &steam->apps[i];
        if (own->steam_id ? app->id != own->steam_id
                          : strcasecmp(app->directory.text, basename(directory)) != 0)
            continue;
        if (strcmp(app->library, library) == 0)
            return IS_USED;
        is_installed = true;
    }
    bool is_plugged_in = path_join(apps, own->library, "steamapps") == 0 && !is_gone(apps);
    return is_installed && is_plugged_in ? MAY_BE_USED : LEFT_OVER;
}

/* Whether the root lay in a game's directory of a Steam library, and all of that has gone. */
static bool has_left_library(const struct root *root, struct portable_path *portable,
                             char directory[PATH_MAX])
{
    char path[PATH_MAX];
    portable_path_of(root->base, portable);
    return find_game_directory(root->base, portable->library, directory) &&
           path_join(path, portable->library, directory) == 0 && is_gone(path);
}

static int follow_steam(struct connection *connection, struct root *root, struct steam *steam)
{
    struct portable_path portable;
    char directory[PATH_MAX], path[PATH_MAX];
    if (!has_left_library(root, &portable, directory))
        return 0;
    if (!steam->roots.count)
        TRY(steam_find(steam));
    const char *likeliest = NULL;
    enum use best = LEFT_OVER;
    for (size_t i = 0; i < steam->libraries.count; i++) {
        const char *library = steam->libraries.items[i];
        enum use use = use_in(steam, library, &portable, directory);
        if (use > best && path_join(path, library, directory) == 0 && !is_gone(path)) {
            likeliest = library;
            best = use;
        }
    }
    if (!likeliest)
        return 0;
    TRY(path_join(path, likeliest, path_below(root->base, portable.library)));
    return move_root(connection, root, path);
}

static int follow_spelling(struct connection *connection, struct root *root)
{
    char path[PATH_MAX];
    if (!root->any_case || !is_gone(root->base))
        return 0;
    TRY(path_join(path, "", root->base));
    path_respell(path);
    return is_gone(path) || !path_is_direct(path) ? 0 : move_root(connection, root, path);
}

int moves_find(struct connection *connection)
{
    AUTO(steam_free) struct steam steam = {0};
    int any = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        int moved = is_gone(root->base) ? follow_steam(connection, root, &steam) : 0;
        TRY(moved);
        int respelled = follow_spelling(connection, root);
        TRY(respelled);
        any |= moved | respelled;
    }
    return any;
}

/* Whether the patterns look for the root's key elsewhere, and not where it is. */
static bool find_elsewhere(const struct root *root, const struct patterns *patterns,
                           struct location *location)
{
    struct portable_path portable;
    if (patterns_touch(patterns, root))
        return false;
    portable_path_of(root->base, &portable);
    for (size_t i = 0; i < patterns->count; i++) {
        enum meeting meeting = pattern_meet(&patterns->items[i], portable.text, location);
        if (meeting && (!root->globs.count || !location->glob[0] ||
                        root_reach_of_glob(root, location->glob) != REACH_NONE))
            return true;
    }
    return false;
}

static bool are_in_libraries(const char *a, const char *b)
{
    struct portable_path first, second;
    portable_path_of(a, &first);
    portable_path_of(b, &second);
    return first.library[0] && second.library[0] && first.steam_id == second.steam_id;
}

static int is_left_over(const struct root *root, const char *path)
{
    struct portable_path own, other;
    char directory[PATH_MAX], library[PATH_MAX];
    AUTO(steam_free) struct steam steam = {0};
    portable_path_of(path, &other);
    if (!has_left_library(root, &own, directory) || !other.library[0] ||
        !realpath(other.library, library))
        return 0;
    TRY(steam_find(&steam));
    return use_in(&steam, library, &own, directory) == LEFT_OVER;
}

int patterns_are_left_over(const struct connection *connection, const struct patterns *patterns)
{
    struct location location;
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        int is = find_elsewhere(root, patterns, &location) ? is_left_over(root, location.base) : 0;
        if (is)
            return is;
    }
    return 0;
}

static bool is_native(const char *path)
{
    return !strcasestr(path, "/drive_c/") && !strstr(path, "/steamapps/");
}

/* The player has switched between a Steam game's Linux build and Proton, and the other build has
 * saved since. The root goes with the build that is played; the rule then adds the old one anew. */
static int follow_build(struct connection *connection, struct root *root,
                        const struct pattern *pattern)
{
    struct portable_path own;
    struct location location;
    char key[PATH_MAX], path[PATH_MAX];
    const char *windows = is_native(root->base) ? pattern->start : root->base;
    if (is_native(root->base) == is_native(pattern->start) || !strstr(windows, "/steamapps/"))
        return 0;
    portable_path_of(root->base, &own);
    memcpy(key, pattern->key, PATH_MAX);
    if (!pattern->rest[0] && !keys_are_namesakes(own.text, key))
        path_ascend(key);
    if (!keys_are_namesakes(own.text, key) ||
        pattern_meet(pattern, key, &location) != MEETS_ABOVE ||
        connection_locate(connection, location.base, path) != REACH_NONE)
        return 0;
    char *glob = location.glob;
    struct root there = {
        .base = location.base, .globs = {&glob, glob[0] != '\0'}, .any_case = pattern->any_case};
    time_t played = root_last_write(&there);
    return played && played >= root_last_write(root) ? move_root(connection, root, there.base) : 0;
}

static int follow_any_build(struct connection *connection, struct root *root,
                            const struct patterns *patterns)
{
    int moved = 0;
    for (size_t i = 0; i < patterns->count && !moved; i++)
        moved = follow_build(connection, root, &patterns->items[i]);
    return moved;
}

int moves_follow_builds(struct connection *connection, const struct patterns *patterns)
{
    int any = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        int moved = follow_any_build(connection, &connection->roots[i], patterns);
        TRY(moved);
        any |= moved;
    }
    return any;
}

int moves_follow_patterns(struct connection *connection, const struct patterns *patterns)
{
    int any = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        struct location location;
        if (!find_elsewhere(root, patterns, &location))
            continue;
        struct root there = *root;
        there.base = location.base;
        bool has_left = !root_has_files(root) ||
                        (are_in_libraries(root->base, there.base) && root_has_files(&there));
        int moved = has_left ? move_root(connection, root, location.base) : 0;
        TRY(moved);
        any |= moved;
    }
    return any;
}

bool patterns_are_second_copy(const struct connection *connection, const struct patterns *patterns)
{
    struct location location;
    for (size_t i = 0; i < connection->root_count; i++)
        if (find_elsewhere(&connection->roots[i], patterns, &location))
            return true;
    return false;
}

static int stop_at_twin(struct walk *walk, struct walk_item *item)
{
    bool is_twin = S_ISREG(item->plain.st_mode) && S_ISREG(item->stored.st_mode) &&
                   item->plain.st_size == item->stored.st_size &&
                   same_time(item->plain.st_mtim, item->stored.st_mtim);
    return is_twin ? -EEXIST : walk_below(walk, item);
}

/* Whether the directory has a file with the name, size and time of one of the root's. */
static bool has_twin(struct connection *connection, struct root *root, char *base,
                     struct store *store)
{
    struct walk walk = {.store = store,
                        .save = connection->save.text,
                        .connection = connection,
                        .skipped_roots = ~root_bit(root - connection->roots),
                        .visit = stop_at_twin};
    char *own = root->base;
    root->base = base;
    int error = walk_roots(&walk);
    root->base = own;
    return error == -EEXIST;
}

static bool lies_alike_on_a_drive(const struct connection *connection, const struct root *root,
                                  const char *base)
{
    const char *drive = drives_find_absent(&connection->drives, root->base);
    const char *below = drive ? path_below(root->base, drive) : "";
    if (!path_names_a_game(below) || strlen(base) <= strlen(below))
        return false;
    const char *end = base + strlen(base) - strlen(below);
    return end[-1] == '/' && strcmp(end, below) == 0;
}

static int follow_path(struct connection *connection, struct root *root, const struct pattern *path,
                       bool is_named, struct store *store)
{
    char base[PATH_MAX];
    struct stat status;
    memcpy(base, path->start, PATH_MAX);
    if (stat(base, &status) < 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        path_ascend(base);
    if (strcmp(basename(base), basename(root->base)) != 0)
        return 0;
    bool is_same = is_named || lies_alike_on_a_drive(connection, root, base) ||
                   has_twin(connection, root, base, store);
    return is_same ? move_root(connection, root, base) : 0;
}

int moves_follow_paths(struct connection *connection, const struct patterns *paths, bool is_named,
                       struct store *store)
{
    int any = 0;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        for (size_t j = 0; j < paths->count && is_gone(root->base); j++) {
            int moved = follow_path(connection, root, &paths->items[j], is_named, store);
            TRY(moved);
            any |= moved;
        }
    }
    return any;
}
