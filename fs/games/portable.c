#include "fs/games/portable.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "core/base/bytes.h"
#include "fs/games/names.h"
#include "fs/games/steam.h"
#include "fs/system/mount_table.h"
#include "fs/system/paths.h"
#include "fs/text/globs.h"

const struct windows_directory windows_directories[] = {
    {"<winPublic>", "users/Public"},
    {"<winAppData>", "users/*/AppData/Roaming"},
    {"<winAppData>", "users/*/Application Data"},
    {"<winLocalAppData>", "users/*/AppData/Local"},
    {"<winLocalAppData>", "users/*/Local Settings/Application Data"},
    {"<winLocalAppDataLow>", "users/*/AppData/LocalLow"},
    {"<winDocuments>", "users/*/Documents"},
    {"<winDocuments>", "users/*/My Documents"},
    {"<home>", "users/*"},
    {"<winProgramData>", "ProgramData"},
    {"<winDir>", "windows"},
    {0}};

static void copy_without_last_slashes(char copy[PATH_MAX], const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    snprintf(copy, PATH_MAX, "%.*s", (int)length, path);
}

static void find_xdg_directory(const char *variable, const char *home, const char *fallback,
                               char directory[PATH_MAX])
{
    const char *value = getenv(variable);
    if (value && value[0] == '/')
        copy_without_last_slashes(directory, value);
    else if (!home[0] || snprintf(directory, PATH_MAX, "%s/%s", home, fallback) >= PATH_MAX)
        directory[0] = '\0';
}

void user_directories_find(struct user_directories *user)
{
    char home[PATH_MAX];
    copy_without_last_slashes(user->home, home_directory(home) ? home : "");
    find_xdg_directory("XDG_DATA_HOME", user->home, ".local/share", user->data);
    find_xdg_directory("XDG_CONFIG_HOME", user->home, ".config", user->config);
}

/* The functions named rest_ give what follows a directory in a path, which is empty or starts with
 * a slash; or NULL if the path is not in that directory. */

static const char *rest_below(const char *path, const char *directory)
{
    char real[PATH_MAX];
    if (strlen(directory) < 2)
        return NULL;
    if (path_is_within(path, directory))
        return path + strlen(directory);
    if (realpath(directory, real) && path_is_within(path, real))
        return path + strlen(real);
    return NULL;
}

/* Both are relative, and letter case does not count. */
static const char *rest_below_pattern(const char *path, const char *pattern)
{
    if (fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR | FNM_CASEFOLD) != 0)
        return NULL;
    const char *rest = strchrnul(path, '/');
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/'))
        rest = strchrnul(rest + 1, '/');
    return rest;
}

/* Where the names in the pattern first come in the path: the slash before them, or NULL. */
static const char *find_names(const char *path, const char *pattern)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (rest_below_pattern(slash + 1, pattern))
            return slash;
    return NULL;
}

static bool set_text(struct portable_path *portable, const char *placeholder, const char *rest)
{
    if (rest)
        snprintf(portable->text, sizeof portable->text, "%s%s", placeholder, rest);
    return rest != NULL;
}

static void set_start(char start[PATH_MAX], const char *path, const char *end)
{
    snprintf(start, PATH_MAX, "%.*s", (int)(end - path), path);
}

static bool try_prefix(const char *path, struct portable_path *portable)
{
    const char *drive = find_names(path, "drive_c/*");
    if (!drive)
        return false;
    set_start(portable->prefix, path, drive);
    const char *proton = find_names(path, "steamapps/compatdata/*/pfx/drive_c");
    if (proton) {
        set_start(portable->library, path, proton);
        portable->steam_id = steam_id_parse(proton + strlen("/steamapps/compatdata/"));
    }
    const char *rest = drive + strlen("/drive_c");
    for (const struct windows_directory *known = windows_directories; known->pattern; known++)
        if (set_text(portable, known->placeholder, rest_below_pattern(rest + 1, known->pattern)))
            return true;
    return set_text(portable, "C:", rest);
}

static bool try_steam(const char *path, struct portable_path *portable)
{
    const char *installed = find_names(path, "steamapps/common/*");
    if (installed) {
        set_start(portable->library, path, installed);
        return set_text(portable, "<root>/steamapps/common",
                        installed + strlen("/steamapps/common"));
    }
    const char *cloud = find_names(path, "userdata/[0-9]*/[0-9]*");
    if (!cloud)
        return false;
    set_start(portable->library, path, cloud);
    if (!strcasestr(portable->library, "steam")) {
        portable->library[0] = '\0';
        return false;
    }
    portable->steam_id = steam_id_parse(rest_below_pattern(cloud + 1, "userdata/*") + 1);
    return set_text(portable, "<root>", cloud);
}

/* A Flatpak's directory stands in for the home, unless only its id says which game this is. */
static bool try_flatpak(const char *in_home, struct portable_path *portable)
{
    static const struct {
        const char *placeholder, *pattern;
    } sandboxed[] = {{"<xdgData>", ".var/app/*/data"},
                     {"<xdgData>", ".var/app/*/.local/share"},
                     {"<xdgConfig>", ".var/app/*/config"},
                     {"<xdgConfig>", ".var/app/*/.config"},
                     {"<home>", ".var/app/*"}};
    for (size_t i = 0; in_home[0] && i < COUNT_OF(sandboxed); i++) {
        const char *rest = rest_below_pattern(in_home + 1, sandboxed[i].pattern);
        if (rest)
            return path_names_a_game(rest) && set_text(portable, sandboxed[i].placeholder, rest);
    }
    return false;
}

static bool try_user(const char *path, struct portable_path *portable)
{
    struct user_directories user;
    user_directories_find(&user);
    const char *in_home = rest_below(path, user.home);
    if (in_home && try_flatpak(in_home, portable))
        return true;
    if (set_text(portable, "<xdgData>", rest_below(path, user.data)) ||
        set_text(portable, "<xdgConfig>", rest_below(path, user.config)))
        return true;
    if (!in_home || !in_home[0])
        return set_text(portable, "<home>", in_home);
    /* Many games use the usual places whatever the variables say. */
    return set_text(portable, "<xdgData>", rest_below_pattern(in_home + 1, ".local/share")) ||
           set_text(portable, "<xdgConfig>", rest_below_pattern(in_home + 1, ".config")) ||
           set_text(portable, "<home>", in_home);
}

void portable_path_of(const char *path, struct portable_path *portable)
{
    char trimmed[PATH_MAX];
    copy_without_last_slashes(trimmed, path);
    portable->prefix[0] = '\0';
    portable->library[0] = '\0';
    portable->steam_id = 0;
    if (!try_prefix(trimmed, portable) && !try_steam(trimmed, portable) &&
        !try_user(trimmed, portable))
        set_text(portable, "", trimmed);
}

int portable_glob_of(const char *glob, char portable[PATH_MAX])
{
    char start[PATH_MAX], rest[PATH_MAX];
    struct portable_path path;
    TRY(glob_split(glob, start, rest));
    portable_path_of(start, &path);
    return glob_join(portable, path.text, rest);
}
