#include "fs/games/game.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "fs/games/lookup.h"
#include "fs/games/names.h"
#include "fs/games/portable.h"
#include "fs/games/steam.h"
#include "fs/text/json_text.h"

#define INSTALLED "<root>/steamapps/common/"

void game_free(struct game *game)
{
    texts_free(&game->paths);
    free(game->identity);
    *game = (struct game){0};
}

/* One path's line in an identity. Where the path alone could be any game's, the line has whatever
 * else tells games apart. Each Proton game has a prefix of its own, so there it always could. */
static int add_identity_line(struct texts *lines, const struct portable_path *path,
                             const char *chosen_name)
{
    const char *prefix = path->prefix;
    bool is_telling = path_names_a_game(path->text);
    char line[3 * PATH_MAX];
    if (path->steam_id)
        snprintf(line, sizeof line, "steam %u %s", path->steam_id, path->text);
    else if (prefix[0])
        snprintf(line, sizeof line, "wine %s %s", is_telling ? "" : prefix, path->text);
    else if (!is_telling && chosen_name)
        snprintf(line, sizeof line, "named %.255s %s", chosen_name, path->text);
    else
        snprintf(line, sizeof line, "%s", path->text);

    /* Windows has no letter case. */
    for (char *at = line; prefix[0] && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return texts_include(lines, line);
}

static int set_identity(struct game *game, struct texts *lines)
{
    AUTO_BYTES struct bytes all = {0};
    texts_sort(lines);
    for (size_t i = 0; i < lines->count; i++)
        bytes_put_view(&all, view_of_string(lines->items[i]));
    TRY(bytes_status(&all));
    int length = asprintf(&game->identity, "%016llx%016llx",
                          (unsigned long long)hash_short(bytes_view(&all), 0),
                          (unsigned long long)hash_short(bytes_view(&all), 1));
    if (length < 0)
        game->identity = NULL;
    return game->identity ? 0 : -ENOMEM;
}

static bool is_path_of_app(const struct portable_path *path, const struct steam_app *app)
{
    if (!has_prefix(path->text, INSTALLED))
        return path->steam_id == app->id;
    const char *directory = path->text + strlen(INSTALLED);
    size_t length = strcspn(directory, "/");
    return length == strlen(app->directory.text) &&
           strncasecmp(directory, app->directory.text, length) == 0;
}

static int ask_steam(const struct portable_path *path, struct game *game)
{
    AUTO(steam_free) struct steam steam = {0};
    if (!game->steam_id)
        game->steam_id = path->steam_id;
    if (!path->library[0] || game->title.text[0])
        return 0;
    TRY(steam_add_library(&steam, path->library));
    TRY(steam_find(&steam));
    for (size_t i = 0; i < steam.app_count; i++) {
        if (is_path_of_app(path, &steam.apps[i])) {
            game->steam_id = steam.apps[i].id;
            game->title = steam.apps[i].title;
        }
    }
    return 0;
}

/* A file's name says less than its directory's does. */
static void guess_title(const char *path, const char *chosen_name, struct game *game)
{
    struct portable_path portable;
    struct stat status;
    portable_path_of(path, &portable);
    char *last_slash = strrchr(portable.text, '/');
    if (last_slash && stat(path, &status) == 0 && !S_ISDIR(status.st_mode)) {
        *last_slash = '\0';
        if (!path_names_a_game(portable.text))
            *last_slash = '/';
    }
    struct name *title = &game->title;
    title_from_path(portable.text, title);
    if (!title->text[0] && chosen_name)
        snprintf(title->text, sizeof title->text, "%s", chosen_name);
    if (!title->text[0] && game->steam_id)
        snprintf(title->text, sizeof title->text, "Steam %u", game->steam_id);
    if (!title->text[0] && portable.prefix[0])
        title_from_path(portable.prefix, title);
    if (!title->text[0])
        snprintf(title->text, sizeof title->text, "%s", basename(path));
}

/* A directory whose own name will do keeps it, such as one world of a game. */
static void choose_name(const char *path, bool keeps_own_name, struct game *game)
{
    const char *own = basename(path);
    struct stat status;
    bool is_file = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    if (keeps_own_name && !is_file && own[0] != '.' && name_says_which_game(own))
        snprintf(game->name.text, sizeof game->name.text, "%s", own);
    else
        name_from_title(game->title.text, &game->name);
    if (!game->name.text[0])
        game->name = (struct name){"game"};
}

static int identify(const char *const *paths, size_t count, const char *chosen_name,
                    struct game *game)
{
    AUTO_TEXTS struct texts lines = {0};
    bool came_with_title = game->title.text[0];
    for (size_t i = 0; i < count; i++) {
        struct portable_path portable;
        portable_path_of(paths[i], &portable);
        TRY(texts_include(&game->paths, portable.text));
        TRY(add_identity_line(&lines, &portable, chosen_name));
        TRY(ask_steam(&portable, game));
    }
    texts_sort(&game->paths);
    if (!came_with_title)
        lookup_in_manifest(game);
    if (!game->title.text[0])
        guess_title(paths[0], chosen_name, game);
    choose_name(paths[0], count == 1 && !came_with_title, game);
    return set_identity(game, &lines);
}

int game_identify(const char *const *paths, size_t count, const char *chosen_name,
                  struct game *game, struct fault *fault)
{
    int error = count ? identify(paths, count, chosen_name, game) : -EINVAL;
    return error ? fail(fault, error, "cannot tell which game this is: %s", strerror(-error)) : 0;
}

json_t *game_to_json(const struct game *game)
{
    json_t *steam_id = game->steam_id ? json_integer(game->steam_id) : json_null();
    return json_pack("{so so so so ss?}", "title", json_text(game->title.text), "name",
                     json_text(game->name.text), "steam_id", steam_id, "paths",
                     texts_to_json(&game->paths), "identity", game->identity);
}

static bool climbs(const char *path)
{
    return fnmatch("*/..", path, FNM_LEADING_DIR) == 0 || has_prefix(path, "..");
}

int game_from_json(const json_t *json, struct game *game)
{
    json_text_copy(json_object_get(json, "title"), game->title.text, sizeof game->title.text);
    json_text_copy(json_object_get(json, "name"), game->name.text, sizeof game->name.text);
    json_int_t steam_id = json_integer_value(json_object_get(json, "steam_id"));
    game->steam_id = steam_id > 0 && steam_id <= INT32_MAX ? steam_id : 0;
    game->identity = json_text_bytes(json_object_get(json, "identity"));
    const json_t *paths = json_object_get(json, "paths");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        AUTO_FREE char *path = json_text_bytes(json_array_get(paths, i));
        if (path && strlen(path) < PATH_MAX && !climbs(path))
            TRY(texts_add(&game->paths, path));
    }
    return 0;
}
