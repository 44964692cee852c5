/* The games of Heroic, and of Legendary, which it uses for Epic's store. */
#include <stdio.h>
#include <string.h>

#include "fs/games/launchers.h"
#include "fs/games/text_file.h"

#define JSON_SIZE_MAX (64 * MIB)

struct heroic {
    struct machine *machine;
    const char *directory; /* NULL for Legendary alone */
    const char *sandbox;
};

static const char *string_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Leaves it NULL if the file is absent or malformed. */
static int read_json(struct machine *machine, const char *directory, const char *name,
                     json_t **json)
{
    char path[PATH_MAX];
    struct fault fault;
    json_error_t cause;
    AUTO_FREE char *text = NULL;
    if (path_join(path, directory, name) < 0)
        return 0;
    int error = text_file_read(path, JSON_SIZE_MAX, &text, &fault);
    if (!error)
        *json = json_loads(text, 0, &cause);
    if (!error && !*json)
        error = fail(&fault, -EINVAL, "%s, line %d: %s", path, cause.line, cause.text);
    return machine_note_problem(machine, error, &fault);
}

/* `install` has the platform, and the path if the game is installed. */
static int add_game(const struct heroic *heroic, const char *id, const json_t *game,
                    const json_t *install, bool is_gog)
{
    char name[PATH_MAX];
    AUTO_JSON json_t *settings = NULL;
    snprintf(name, sizeof name, "GamesConfig/%s.json", id);
    if (heroic->directory && strcasecmp(string_in(install, "platform"), "linux") != 0)
        TRY(read_json(heroic->machine, heroic->directory, name, &settings));
    struct install_record record = {.title = string_in(game, "title"),
                                    .directory = string_in(install, "install_path"),
                                    .prefix =
                                        string_in(json_object_get(settings, id), "winePrefix"),
                                    .sandbox = heroic->sandbox,
                                    .gog_id = is_gog ? strtoul(id, NULL, 10) : 0};
    if (!record.directory[0])
        record.directory = string_in(game, "folder_name");
    record.is_leftover = record.directory[0] != '/';
    return machine_add_install(heroic->machine, &record);
}

static int read_legendary(const struct heroic *heroic, const char *directory, const char *name)
{
    AUTO_JSON json_t *installed = NULL;
    const char *id;
    json_t *game;
    TRY(read_json(heroic->machine, directory, name, &installed));
    json_object_foreach (installed, id, game)
        TRY(add_game(heroic, id, game, game, false));
    return 0;
}

static int read_library(const struct heroic *heroic, const char *name, const char *key)
{
    AUTO_JSON json_t *library = NULL;
    TRY(read_json(heroic->machine, heroic->directory, name, &library));
    json_for_each (game, json_object_get(library, key))
        TRY(add_game(heroic, string_in(game, "app_name"), game, json_object_get(game, "install"),
                     false));
    return 0;
}

/* The list of what is installed has no titles. */
static int read_gog(const struct heroic *heroic)
{
    AUTO_JSON json_t *installed = NULL;
    AUTO_JSON json_t *library = NULL;
    TRY(read_json(heroic->machine, heroic->directory, "gog_store/installed.json", &installed));
    TRY(read_json(heroic->machine, heroic->directory, "store_cache/gog_library.json", &library));
    if (!library)
        TRY(read_json(heroic->machine, heroic->directory, "gog_store/library.json", &library));
    json_for_each (install, json_object_get(installed, "installed")) {
        const char *id = string_in(install, "appName");
        const json_t *titled = NULL;
        json_for_each (game, json_object_get(library, "games"))
            if (strcmp(string_in(game, "app_name"), id) == 0)
                titled = game;
        TRY(add_game(heroic, id, titled, install, true));
    }
    return 0;
}

int heroic_read(struct machine *machine, const char *directory, const char *sandbox)
{
    struct heroic heroic = {machine, directory, sandbox};
    AUTO_TEXTS struct texts awaited = {0};
    TRY(listings_expand(&machine->listings, directory, "GamesConfig/*.json", &awaited));
    TRY(read_gog(&heroic));
    TRY(read_legendary(&heroic, directory, "legendaryConfig/legendary/installed.json"));
    TRY(read_legendary(&heroic, directory, "../legendary/installed.json"));
    TRY(read_library(&heroic, "store_cache/legendary_library.json", "library"));
    TRY(read_library(&heroic, "store_cache/nile_library.json", "library"));
    return read_library(&heroic, "sideload_apps/library.json", "games");
}

int legendary_read(struct machine *machine, const char *directory)
{
    return read_legendary(&(struct heroic){.machine = machine}, directory, "installed.json");
}
