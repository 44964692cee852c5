#include "fs/games/width.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/bytes.h"
#include "fs/games/names.h"
#include "fs/games/portable.h"
#include "fs/system/mount_table.h"
#include "fs/system/plain_tree.h"
#include "fs/text/globs.h"

#define FILES_MAX 200000
#define SIZE_MAX_BYTES ((uint64_t)20 * 1024 * MIB)
#define WHOLE_GAME "it is the whole installed game"
#define MANY_PROGRAMS "it holds the files of many programs"

/* The directories that many programs share, as portable paths. */
static const char *const shared[] = {
    "",
    "/*",
    "/usr/*",
    "/var/*",
    "<*>",
    "C:",
    "C:/users",
    "C:/Program Files*",
    "<home>/.@(cache|config|local|local/share|local/state|var|var/app|steam|wine|ssh|gnupg|renpy)",
    "<home>/@(AppData|Desktop|Documents|Downloads|Games|Music|My Games|Pictures|Saved Games|snap)",
    "<home>/@(Documents/My Games|Library|Local Settings|Videos)",
    "<winDocuments>/@(My Games|Saved Games|SavedGames|Electronic Arts|Paradox Interactive)",
    "<win@(AppData|LocalAppData)>/@(Godot|Godot/app_userdata|LOVE|Microsoft|Packages|RenPy|Temp)",
    "<xdg@(Data|Config)>/@(flatpak|godot|godot/app_userdata|love|Steam|Steam/steamapps|unity3d)",
    "<xdg@(Data|Config)>/@(applications|ludusavi|systemd|tractfs|Trash)",
    "<home>/.var/app/com.valvesoftware.Steam",
    "<xdgData>/Steam/userdata",
    "<xdgData>/Steam/userdata/*"};

static bool fits(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_PATHNAME | FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static bool is_shared(const char *portable)
{
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (fits(shared[i], portable))
            return true;
    return false;
}

static bool matches_any_name(const char *glob, size_t length)
{
    return strspn(glob, "*?.") >= length || strncmp(glob, "<storeUserId>", length) == 0;
}

/* Whether it has a bare wildcard right below a directory that programs share, and no name after
 * that says which game it is. */
static bool fits_any_game(const char *pattern)
{
    if (has_prefix(pattern, "<root>"))
        return false;
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        if (!matches_any_name(slash + 1, strcspn(slash + 1, "/")))
            continue;
        char above[PATH_MAX];
        snprintf(above, sizeof above, "%.*s", (int)(slash - pattern), pattern);
        return is_shared(above) && !path_names_a_game(slash) && !strstr(slash, "<storeGameId>");
    }
    return false;
}

const char *pattern_too_wide(const char *pattern)
{
    if (!has_prefix(pattern, "<base>"))
        return fits_any_game(pattern) ? "the manifest's pattern for it would fit any game" : NULL;
    const char *rest = pattern + strlen("<base>");
    if (fnmatch("*/\\*.@(exe|dll|so)", rest, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
        return "it matches the game's programs";
    return rest[strspn(rest, "/*?.")] ? NULL : WHOLE_GAME;
}

static bool has_child(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return path_join(path, directory, name) == 0 && access(path, F_OK) == 0;
}

/* A Steam library or a Wine prefix may lie anywhere, and is known by what it has. */
static bool holds_games(const char *path)
{
    static const char ends[] = "*/@(steamapps|steamapps/common|steamapps/compatdata|drive_c)";
    return has_child(path, "steamapps") || has_child(path, "drive_c") ||
           fnmatch(ends, path, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

static bool holds_home(const char *path)
{
    struct user_directories user;
    char real[PATH_MAX], inner[PATH_MAX];
    user_directories_find(&user);
    if (!realpath(path, real))
        return false;
    return (realpath(user.home, inner) && path_is_within(inner, real)) ||
           (realpath(user.data, inner) && path_is_within(inner, real));
}

static bool is_of_many_programs(const char *path, const struct portable_path *portable)
{
    return !path[0] || is_shared(portable->text) || holds_home(path) || holds_games(path);
}

/* Of a directory that is taken whole. */
static const char *judge_place(const char *path)
{
    struct portable_path portable;
    portable_path_of(path, &portable);
    if (is_of_many_programs(path, &portable))
        return MANY_PROGRAMS;
    return fits("<root>/steamapps/common/*", portable.text) ? WHOLE_GAME : NULL;
}

const char *glob_too_wide(const char *glob)
{
    char start[PATH_MAX], rest[PATH_MAX];
    struct portable_path portable;
    if (glob_split(glob, start, rest) < 0)
        return "its path is too long";
    if (!rest[strspn(rest, "/*?.")])
        return judge_place(start);
    portable_path_of(start, &portable);
    return has_prefix(rest, "**") && is_of_many_programs(start, &portable) ? MANY_PROGRAMS : NULL;
}

static bool is_left_out(const FTSENT *item, const struct texts *excluded)
{
    for (size_t i = 0; i < excluded->count; i++)
        if (glob_reach(excluded->items[i] + 1, item->fts_path + 1, MATCH_ANY_DEPTH) == REACH_INSIDE)
            return true;
    return strcmp(item->fts_name, "remotecache.vdf") == 0 ||
           strcmp(item->fts_name, "steam_autocloud.vdf") == 0;
}

static const char *path_in(const struct match *match, const FTSENT *item)
{
    const char *below = item->fts_path + strlen(match->path);
    return below + strspn(below, "/");
}

static enum reach reach_of(const struct match *match, const FTSENT *item)
{
    if (!match->last)
        return REACH_INSIDE;
    unsigned flags = MATCH_ANY_DEPTH | (has_prefix(match->last, "**") ? MATCH_ANY_CASE : 0);
    return glob_reach(match->last, path_in(match, item), flags);
}

static int count_files(const struct match *match, const struct texts *excluded, struct width *width)
{
    AUTO_WALK FTS *walk = open_walk(match->path);
    if (!walk)
        return -ENOMEM;
    for (FTSENT *item = fts_read(walk); item && !width->too_wide; item = fts_read(walk)) {
        enum reach reach = reach_of(match, item);
        if (reach == REACH_NONE) {
            fts_set(walk, item, FTS_SKIP);
        } else if (reach == REACH_INSIDE && item->fts_info == FTS_F &&
                   !is_left_out(item, excluded)) {
            if (!width->files++ && match->last)
                snprintf(width->example.text, sizeof width->example.text, "%s",
                         path_in(match, item));
            width->size += item->fts_statp->st_size;
            if (item->fts_statp->st_mtime > width->newest)
                width->newest = item->fts_statp->st_mtime;
        }
        if (width->files > FILES_MAX)
            width->too_wide = "it holds over 200,000 files";
        if (width->size > SIZE_MAX_BYTES)
            width->too_wide = "it holds over 20 GiB";
    }
    return 0;
}

int width_measure(const struct match *match, const struct texts *excluded, struct width *width)
{
    *width = (struct width){0};
    if (!match->last || !match->path[0] || matches_any_name(match->last, strlen(match->last)))
        width->too_wide = judge_place(match->path);
    return width->too_wide ? 0 : count_files(match, excluded, width);
}
