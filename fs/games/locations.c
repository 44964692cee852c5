#include "fs/games/locations.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/width.h"

#define LONG_PATH (2 * PATH_MAX)
#define PROTON_USER "steamuser"

struct locating {
    struct machine *machine;
    const struct manifest_entry *entry;
    const struct steam_app *app;
    uint64_t game_id;
    struct locations *locations;
};

void locations_free(struct locations *locations)
{
    for (size_t i = 0; i < locations->list.count; i++)
        free(locations->list.items[i].readings.items);
    free(locations->list.items);
    texts_free(&locations->paths);
}

/* A joined path that lasts as long as the locations; NULL, which means nothing, if it cannot. */
static const char *keep(struct locating *locating, const char *directory, const char *rest)
{
    char path[PATH_MAX];
    struct texts *paths = &locating->locations->paths;
    if (!directory[0] || path_join(path, directory, rest) < 0 || texts_add(paths, path) < 0)
        return NULL;
    return paths->items[paths->count - 1];
}

static int begin(struct locating *locating, enum location_kind kind, bool is_installed,
                 bool is_steams)
{
    struct location location = {kind, is_installed, is_steams, {0}};
    return ARRAY_ADD(&locating->locations->list, &location);
}

/* To the location that was begun last. */
static int add_reading(struct locating *locating, struct placeholders values)
{
    struct locations *locations = locating->locations;
    values.game_id = locating->game_id;
    return ARRAY_ADD(&locations->list.items[locations->list.count - 1].readings, &values);
}

static int add_home_reading(struct locating *locating, const char *home, const char *data,
                            const char *config)
{
    return add_reading(locating, (struct placeholders){.home = keep(locating, home, ""),
                                                       .data = keep(locating, home, data),
                                                       .config = keep(locating, home, config)});
}

static int add_own_home(struct locating *locating, bool is_installed)
{
    const struct user_directories *user = &locating->machine->user;
    TRY(begin(locating, LOCATION_HOME, is_installed, false));
    TRY(add_reading(locating, (struct placeholders){.data = user->data, .config = user->config}));
    /* Many games use the usual places whatever the variables say. */
    return add_home_reading(locating, user->home, ".local/share", ".config");
}

/* A directory that stands in for the home. */
static int add_sandbox(struct locating *locating, const char *home, bool is_installed)
{
    if (!home)
        return 0;
    TRY(begin(locating, LOCATION_HOME, is_installed, false));
    TRY(add_home_reading(locating, home, "data", "config"));
    return add_home_reading(locating, home, ".local/share", ".config");
}

static int add_flatpak(struct locating *locating)
{
    const struct user_directories *user = &locating->machine->user;
    const char *id = locating->entry->flatpak_id.text;
    char own[LONG_PATH], for_user[LONG_PATH], for_all[LONG_PATH];
    if (!id[0])
        return 0;
    snprintf(own, sizeof own, "%s/.var/app/%s", user->home, id);
    snprintf(for_user, sizeof for_user, "%s/flatpak/app/%s", user->data, id);
    snprintf(for_all, sizeof for_all, "/var/lib/flatpak/app/%s", id);
    bool is_installed =
        access(own, F_OK) == 0 || access(for_user, F_OK) == 0 || access(for_all, F_OK) == 0;
    return add_sandbox(locating, keep(locating, own, ""), is_installed);
}

static bool is_person(const char *user)
{
    return fnmatch("@(Public|Default|Default User|All Users|*.ini)", user,
                   FNM_CASEFOLD | FNM_EXTMATCH) != 0;
}

static int add_drive(struct locating *locating, const char *drive, bool is_installed)
{
    struct listings *listings = &locating->machine->listings;
    const struct texts *users;
    char path[LONG_PATH];
    snprintf(path, sizeof path, "%s/users", drive);
    TRY(listings_names(listings, path, &users));
    snprintf(path, sizeof path, "%s/Users", drive);
    if (!users->count)
        TRY(listings_names(listings, path, &users));
    TRY(begin(locating, LOCATION_HOME, is_installed, false));
    bool has_user = false;
    for (size_t i = 0; i < users->count; i++) {
        if (!is_person(users->items[i]))
            continue;
        TRY(add_reading(locating, (struct placeholders){.drive = drive, .user = users->items[i]}));
        has_user = true;
    }
    /* Wine will name its user after the one who starts it. */
    const char *own = getenv("USER") ? getenv("USER") : basename(locating->machine->user.home);
    return has_user ? 0 : add_reading(locating, (struct placeholders){.drive = drive, .user = own});
}

/* GOG's Linux games have their files one directory down. */
static int add_directory(struct locating *locating, const char *directory, bool is_installed,
                         bool is_steams)
{
    char start[LONG_PATH];
    snprintf(start, sizeof start, "%s/start.sh", directory);
    TRY(begin(locating, LOCATION_INSTALL, is_installed, is_steams));
    const char *inner = is_steams ? NULL : keep(locating, directory, "game");
    bool is_inner_first = inner && access(start, F_OK) == 0 && access(inner, F_OK) == 0;
    TRY(add_reading(locating, (struct placeholders){.base = is_inner_first ? inner : directory}));
    return add_reading(locating, (struct placeholders){.base = is_inner_first ? directory : inner});
}

/* Steam tells a game that it starts where its prefix is. */
static const char *prefix_from_steam(uint32_t id)
{
    const char *given = getenv("STEAM_COMPAT_DATA_PATH");
    const char *app = getenv("SteamAppId");
    if (!given || given[0] != '/')
        return NULL;
    return steam_id_parse(basename(given)) == id || (app && steam_id_parse(app) == id) ? given
                                                                                       : NULL;
}

static int note_time(void *context, const struct match *match)
{
    time_t *newest = context;
    struct width width;
    TRY(width_measure(match, &(struct texts){0}, &width));
    if (width.newest > *newest)
        *newest = width.newest;
    return 0;
}

/* When the game last saved there, or Wine last wrote its registry. */
static int find_last_use(struct locating *locating, const char *drive, time_t *newest)
{
    struct listings *listings = &locating->machine->listings;
    struct placeholders values = {
        .drive = drive, .user = PROTON_USER, .game_id = locating->game_id};
    AUTO_TEXTS struct texts globs = {0};
    size_t awaited = listings->awaited.count;
    TRY(placeholders_fill(&values, "C:/../user.reg", &globs));
    for (size_t i = 0; i < locating->entry->patterns.count; i++)
        TRY(placeholders_fill(&values, locating->entry->patterns.items[i], &globs));
    *newest = 0;
    for (size_t i = 0; i < globs.count; i++) {
        char glob[PATH_MAX];
        if (placeholders_fill_account(globs.items[i], "*", glob) == 0)
            TRY(listings_match(listings, glob, true, note_time, newest));
    }
    listings_keep_awaited(listings, awaited);
    return 0;
}

static const char *drive_in_library(struct locating *locating, const char *library, uint32_t id)
{
    char below[64];
    snprintf(below, sizeof below, "steamapps/compatdata/%u/pfx/drive_c", id);
    return keep(locating, library, below);
}

/* A prefix outlasts its game, need not be in the game's library, and may be left behind by a move.
 * Gives NULL if there is none. */
static int find_proton_drive(struct locating *locating, uint32_t id, const char **drive)
{
    const struct texts *libraries = &locating->machine->steam.libraries;
    *drive = NULL;
    for (size_t i = 0; i < libraries->count; i++) {
        const struct texts *ids;
        char path[LONG_PATH], number[16];
        const char *name = number;
        snprintf(path, sizeof path, "%s/steamapps/compatdata", libraries->items[i]);
        snprintf(number, sizeof number, "%u", id);
        TRY(listings_names(&locating->machine->listings, path, &ids));
        if (!ids->count || !bsearch(&name, ids->items, ids->count, sizeof name, order_strings))
            continue;
        const char *other = drive_in_library(locating, libraries->items[i], id);
        if (!other || access(other, F_OK) < 0)
            continue;
        time_t used = 0, other_used = 1;
        if (*drive) {
            TRY(find_last_use(locating, *drive, &used));
            TRY(find_last_use(locating, other, &other_used));
        }
        bool is_beside_game = locating->app && locating->app->library == libraries->items[i];
        if (other_used > used || (other_used == used && is_beside_game))
            *drive = other;
    }
    return 0;
}

static bool has_pattern_for(const struct manifest_entry *entry, bool is_windows)
{
    struct placeholders on_windows = {.drive = "/", .user = "", .game_id = 1};
    struct placeholders on_linux = {.home = "/", .data = "/", .config = "/", .game_id = 1};
    const struct texts *foreign = is_windows ? &entry->not_on_windows : &entry->not_on_linux;
    const struct texts *own = is_windows ? &entry->not_on_linux : &entry->not_on_windows;
    AUTO_TEXTS struct texts globs = {0};
    for (size_t i = 0; i < entry->patterns.count; i++) {
        const char *pattern = entry->patterns.items[i];
        if (texts_have(foreign, pattern))
            continue;
        /* One that lies with the game says something only if it is for this system alone. */
        if (has_prefix(pattern, "<base>") && texts_have(own, pattern))
            return true;
        placeholders_fill(is_windows ? &on_windows : &on_linux, pattern, &globs);
    }
    return globs.count;
}

/* For a game that has no prefix yet. */
static bool will_use_proton(struct locating *locating, const char *directory)
{
    const struct texts *names;
    if (!has_pattern_for(locating->entry, true))
        return false;
    if (!has_pattern_for(locating->entry, false))
        return true;
    if (!directory || listings_names(&locating->machine->listings, directory, &names) < 0)
        return false;
    bool has_windows_program = false;
    for (size_t i = 0; i < names->count; i++) {
        if (fnmatch("*.@(sh|so|x86|x86_64)", names->items[i], FNM_EXTMATCH) == 0)
            return false;
        has_windows_program |= fnmatch("*.exe", names->items[i], FNM_CASEFOLD) == 0;
    }
    return has_windows_program;
}

static int add_proton(struct locating *locating, uint32_t id, const char *directory)
{
    const struct steam_app *app = locating->app;
    const char *given = prefix_from_steam(id);
    const char *drive = NULL;
    if (given)
        drive = keep(locating, given, "pfx/drive_c");
    else
        TRY(find_proton_drive(locating, id, &drive));
    bool is_installed = given || (app && drive && has_pattern_for(locating->entry, true)) ||
                        (app && will_use_proton(locating, directory));
    if (!drive && app)
        drive = drive_in_library(locating, app->library, id);
    if (!drive)
        return 0;
    TRY(begin(locating, LOCATION_HOME, is_installed, true));
    return add_reading(locating, (struct placeholders){.drive = drive, .user = PROTON_USER});
}

static int add_steam(struct locating *locating)
{
    const struct steam *steam = &locating->machine->steam;
    const struct steam_app *app = locating->app;
    TRY(begin(locating, LOCATION_STEAM, app, true));
    if (app)
        TRY(add_reading(locating, (struct placeholders){.steam = app->root, .root = app->library}));
    for (size_t i = 0; i < steam->roots.count; i++)
        TRY(add_reading(locating, (struct placeholders){.steam = steam->roots.items[i]}));
    for (size_t i = 0; i < steam->libraries.count; i++)
        TRY(add_reading(locating, (struct placeholders){.root = steam->libraries.items[i]}));
    return 0;
}

/* A Flatpak or a Snap of Steam gives its games its own home. */
static int add_steams_sandboxes(struct locating *locating)
{
    static const char *const sandboxes[] = {".var/app/com.valvesoftware.Steam",
                                            "snap/steam/common"};
    const char *root = locating->app->root;
    for (size_t i = 0; i < COUNT_OF(sandboxes); i++) {
        const char *home = keep(locating, locating->machine->user.home, sandboxes[i]);
        if (home && access(home, F_OK) == 0)
            TRY(add_sandbox(locating, home, root && strstr(root, sandboxes[i])));
    }
    return 0;
}

static const char *directory_of_app(struct locating *locating)
{
    const struct steam_app *app = locating->app;
    char below[PATH_MAX];
    if (!app || !app->directory.text[0] || app->directory.text[0] == '.' ||
        strchr(app->directory.text, '/'))
        return NULL;
    snprintf(below, sizeof below, "steamapps/common/%s", app->directory.text);
    return keep(locating, app->library, below);
}

/* `keys` are of the game's title, and then of the directories that it may be installed in. */
static enum likeness compare_install(const struct install *install,
                                     const struct manifest_entry *entry,
                                     const struct title_keys *keys)
{
    if (install->steam_id && entry->steam_id)
        return UNLIKE;
    if ((install->gog_id && install->gog_id == entry->gog_id) ||
        (install->lutris_id.text[0] && strcmp(install->lutris_id.text, entry->lutris_id.text) == 0))
        return ALIKE;
    enum likeness best = titles_compare(&install->title, &keys[0]);
    for (size_t i = 1; i <= entry->directories.count && best != ALIKE; i++)
        if (titles_compare(&install->title, &keys[i]) == ALIKE)
            best = ALIKE;
    return best;
}

/* Sets `is_native` if one of them runs in the user's own home. */
static int add_installs(struct locating *locating, bool *is_native)
{
    const struct machine *machine = locating->machine;
    const struct manifest_entry *entry = locating->entry;
    AUTO_FREE struct title_keys *keys = calloc(entry->directories.count + 1, sizeof *keys);
    if (!keys)
        return -ENOMEM;
    title_keys_of(entry->title.text, &keys[0]);
    for (size_t i = 0; i < entry->directories.count; i++)
        title_keys_of(entry->directories.items[i], &keys[i + 1]);
    for (size_t i = 0; i < machine->installs.count; i++) {
        const struct install *install = &machine->installs.items[i];
        enum likeness likeness = compare_install(install, entry, keys);
        if (likeness == UNLIKE)
            continue;
        bool is_installed = likeness == ALIKE && !install->is_leftover;
        locating->game_id = install->gog_id ? install->gog_id : entry->steam_id;
        if (install->directory)
            TRY(add_directory(locating, install->directory, is_installed, false));
        if (install->drive)
            TRY(add_drive(locating, install->drive, is_installed));
        else
            TRY(add_sandbox(locating, install->sandbox, is_installed));
        *is_native |= is_installed && !install->drive;
    }
    locating->game_id = entry->steam_id ? entry->steam_id : entry->gog_id;
    return 0;
}

static int add_others(struct locating *locating)
{
    const struct machine *machine = locating->machine;
    const struct texts *given = &locating->entry->prefixes;
    for (size_t i = 0; i < given->count; i++) {
        char prefix[PATH_MAX], drive[PATH_MAX];
        bool is_there =
            machine_path(machine, given->items[i], prefix) && prefix_find_drive(prefix, drive);
        const char *kept = is_there ? keep(locating, drive, "") : NULL;
        if (kept)
            TRY(add_drive(locating, kept, true));
    }
    for (size_t i = 0; i < machine->drives.count; i++)
        TRY(add_drive(locating, machine->drives.items[i], false));
    for (size_t i = 0; i < machine->homes.count; i++)
        TRY(add_sandbox(locating, machine->homes.items[i], false));
    return 0;
}

int locations_of_game(struct machine *machine, const struct manifest_entry *entry,
                      const struct steam_app *app, struct locations *locations)
{
    uint32_t id = app ? app->id : entry->steam_id;
    struct locating locating = {machine, entry, app, id, locations};
    const char *directory = directory_of_app(&locating);
    bool is_native = app;
    if (directory)
        TRY(add_directory(&locating, directory, true, true));
    if (id) {
        TRY(add_proton(&locating, id, directory));
        TRY(add_steam(&locating));
    }
    if (app)
        TRY(add_steams_sandboxes(&locating));
    TRY(add_installs(&locating, &is_native));
    TRY(add_own_home(&locating, is_native));
    TRY(add_flatpak(&locating));
    return add_others(&locating);
}

int locations_of_steam_id(struct machine *machine, const struct manifest_entry *entry, uint32_t id,
                          struct locations *locations)
{
    struct locating locating = {machine, entry, NULL, id, locations};
    return add_proton(&locating, id, NULL);
}
