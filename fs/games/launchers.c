#include "fs/games/launchers.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/vdf.h"

#define HEROIC_FLATPAK ".var/app/com.heroicgameslauncher.hgl"
#define LUTRIS_FLATPAK ".var/app/net.lutris.Lutris"
#define BOTTLES_FLATPAK ".var/app/com.usebottles.bottles"

static uint32_t app_in(const struct steam *steam, const char *directory)
{
    for (size_t i = 0; i < steam->app_count; i++)
        if (strcasecmp(steam->apps[i].directory.text, directory) == 0)
            return steam->apps[i].id;
    return 0;
}

/* A game's directory may outlast Steam's record of it, with the saves in it. */
static int add_library(struct machine *machine, const char *library)
{
    AUTO_TEXTS struct texts paths = {0};
    AUTO_TEXTS struct texts awaited = {0};
    TRY(listings_expand(&machine->listings, library, "steamapps/appmanifest_*.acf", &awaited));
    TRY(listings_expand(&machine->listings, library, "steamapps/compatdata/*/pfx", &awaited));
    TRY(listings_expand(&machine->listings, library, "steamapps/common/*", &paths));
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = basename(paths.items[i]);
        struct install_record record = {.title = name,
                                        .directory = paths.items[i],
                                        .steam_id = app_in(&machine->steam, name),
                                        .is_leftover = true};
        TRY(machine_add_install(machine, &record));
    }
    return 0;
}

/* A program that was added to Steam by hand. Its prefix has the id that Steam made up for it. */
static int add_shortcut(struct machine *machine, const json_t *shortcut)
{
    const struct texts *libraries = &machine->steam.libraries;
    char title[NAME_MAX + 1], start[PATH_MAX], prefix[PATH_MAX + 64];
    json_text_copy(json_object_get(shortcut, "appname"), title, sizeof title);
    json_text_copy(json_object_get(shortcut, "startdir"), start, sizeof start);
    char *directory = start + strspn(start, "\"");
    directory[strcspn(directory, "\"")] = '\0';
    struct install_record record = {.title = title, .directory = directory};
    for (size_t i = 0; i < libraries->count && !record.prefix; i++) {
        snprintf(prefix, sizeof prefix, "%s/steamapps/compatdata/%u/pfx", libraries->items[i],
                 (uint32_t)json_integer_value(json_object_get(shortcut, "appid")));
        if (access(prefix, F_OK) == 0)
            record.prefix = prefix;
    }
    return machine_add_install(machine, &record);
}

static int add_shortcuts(struct machine *machine, const char *root)
{
    AUTO_TEXTS struct texts files = {0};
    AUTO_TEXTS struct texts awaited = {0};
    TRY(listings_expand(&machine->listings, root, "steamapps/libraryfolders*.vdf", &awaited));
    TRY(listings_expand(&machine->listings, root, "userdata/*/config/shortcuts.vdf", &files));
    for (size_t i = 0; i < files.count; i++) {
        struct fault fault;
        AUTO_JSON json_t *file = NULL;
        const char *number;
        json_t *shortcut;
        TRY(machine_note_problem(machine, vdf_read_binary(files.items[i], &file, &fault), &fault));
        json_object_foreach (json_object_get(file, "shortcuts"), number, shortcut)
            TRY(add_shortcut(machine, shortcut));
    }
    return 0;
}

enum holding {
    STEAM,
    HEROIC,
    LEGENDARY,
    LUTRIS,
    PREFIX,
    NAMED_PREFIXES,
    GAMES
};

static int read_usual(struct machine *machine, enum holding holding, const char *path,
                      const char *sandbox)
{
    switch (holding) {
    case STEAM: /* read already, and listed here to be awaited */
        return 0;
    case HEROIC:
        return heroic_read(machine, path, sandbox);
    case LEGENDARY:
        return legendary_read(machine, path);
    case LUTRIS:
        return lutris_read(machine, path, sandbox);
    case PREFIX:
        return machine_add_prefix(machine, path);
    case NAMED_PREFIXES:
        return machine_add_named_prefixes(machine, path);
    default:
        return machine_add_folder(machine, path);
    }
}

static int read_usual_places(struct machine *machine)
{
    const struct user_directories *user = &machine->user;
    const struct {
        enum holding holding;
        const char *directory, *glob, *flatpak;
    } usual[] = {{STEAM, user->data, "Steam/steamapps", NULL},
                 {STEAM, user->home, ".steam/steam", NULL},
                 {STEAM, user->home, ".var/app/com.valvesoftware.Steam/.steam/steam", NULL},
                 {HEROIC, user->config, "heroic", NULL},
                 {HEROIC, user->data, "heroic", NULL},
                 {HEROIC, user->home, HEROIC_FLATPAK "/config/heroic", HEROIC_FLATPAK},
                 {LEGENDARY, user->config, "legendary", NULL},
                 {LUTRIS, user->config, "lutris", NULL},
                 {LUTRIS, user->data, "lutris", NULL},
                 {LUTRIS, user->home, LUTRIS_FLATPAK "/config/lutris", LUTRIS_FLATPAK},
                 {LUTRIS, user->home, LUTRIS_FLATPAK "/data/lutris", LUTRIS_FLATPAK},
                 {PREFIX, user->home, ".wine", NULL},
                 {PREFIX, user->data, "wineprefixes/*", NULL},
                 {PREFIX, user->data, "bottles/bottles/*", NULL},
                 {PREFIX, user->home, BOTTLES_FLATPAK "/data/bottles/bottles/*", NULL},
                 {NAMED_PREFIXES, user->home, "Games", NULL},
                 {NAMED_PREFIXES, user->home, "Games/Heroic/Prefixes", NULL},
                 {NAMED_PREFIXES, user->home, "Games/Heroic/Prefixes/default", NULL},
                 {GAMES, user->home, "GOG Games", NULL}};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        AUTO_TEXTS struct texts paths = {0};
        char sandbox[PATH_MAX];
        bool is_boxed = usual[i].flatpak && path_join(sandbox, user->home, usual[i].flatpak) == 0;
        TRY(listings_expand(&machine->listings, usual[i].directory, usual[i].glob, &paths));
        for (size_t j = 0; j < paths.count; j++)
            TRY(read_usual(machine, usual[i].holding, paths.items[j], is_boxed ? sandbox : NULL));
    }
    return 0;
}

int launchers_find(struct machine *machine)
{
    const struct steam *steam = &machine->steam;
    const char *own_prefix = getenv("WINEPREFIX");
    for (size_t i = 0; i < steam->libraries.count; i++)
        TRY(add_library(machine, steam->libraries.items[i]));
    for (size_t i = 0; i < steam->roots.count; i++)
        TRY(add_shortcuts(machine, steam->roots.items[i]));
    if (own_prefix)
        TRY(machine_add_prefix(machine, own_prefix));
    return read_usual_places(machine);
}
