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
    texts_free(&game->patterns);
    free(game->identity);
    *game = (struct game){0};
}

static void lower_case(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

/* One path's line in an identity. Where the path alone could be any game's, the line has whatever
 * else tells games apart. Each Proton game has a prefix of its own, so there it always could. */
static int add_identity_line(struct texts *lines, const struct portable_path *path)
{
    const char *prefix = path->prefix;
    bool is_telling = path_names_a_game(path->text);
    char line[3 * PATH_MAX];
    if (path->steam_id)
        snprintf(line, sizeof line, "steam %u %s", path->steam_id, path->text);
    else if (prefix[0])
        snprintf(line, sizeof line, "wine %s %s", is_telling ? "" : prefix, path->text);
    else
        snprintf(line, sizeof line, "%s", path->text);

    /* Windows has no letter case. */
    if (prefix[0])
        lower_case(line);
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

static int set_identity_by_name(struct game *game, const char *kind, const char *name,
                                uint32_t account)
{
    char line[NAME_MAX + 64];
    char *lines[] = {line};
    snprintf(line, sizeof line, "%s %u %s", kind, account, name);
    lower_case(line);
    return set_identity(game, &(struct texts){lines, 1});
}

/* For a game that says no more of it than its paths do. */
static void take_account_from_paths(struct game *game)
{
    static const char userdata[] = "<root>/userdata/";
    for (size_t i = 0; i < game->paths.count; i++) {
        const char *path = game->paths.items[i];
        uint32_t account = has_prefix(path, userdata) ? steam_id_parse(path + strlen(userdata)) : 0;
        if (account)
            game->account = !game->account || game->account == account ? account : SEVERAL_ACCOUNTS;
    }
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
        TRY(add_identity_line(&lines, &portable));
        TRY(ask_steam(&portable, game));
    }
    texts_sort(&game->paths);
    if (!came_with_title)
        lookup_in_manifest(game);
    if (!game->title.text[0])
        guess_title(paths[0], chosen_name, game);
    choose_name(paths[0], count == 1 && !came_with_title, game);
    take_account_from_paths(game);
    if (!chosen_name)
        return set_identity(game, &lines);
    snprintf(game->chosen_name.text, sizeof game->chosen_name.text, "%s", chosen_name);
    return set_identity_by_name(game, "named", game->chosen_name.text, 0);
}

int game_identify_whole(const struct rule *rule, const struct texts *found, struct game *game)
{
    for (size_t i = 0; i < found->count; i++) {
        struct portable_path portable;
        portable_path_of(found->items[i], &portable);
        TRY(texts_include(&game->paths, portable.text));
    }
    texts_sort(&game->paths);
    for (size_t i = 0; i < rule_count(rule); i++) {
        char glob[PATH_MAX];
        TRY(portable_glob_of(rule_pattern(rule, i, &(bool){false}), glob));
        TRY(texts_include(&game->patterns, glob));
    }
    choose_name("", false, game);
    if (!game->steam_id)
        return set_identity_by_name(game, "title", game->title.text, game->account);
    char id[16];
    snprintf(id, sizeof id, "%u", game->steam_id);
    return set_identity_by_name(game, "app", id, game->account);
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
    json_t *account = game->account ? json_integer(game->account) : json_null();
    return json_pack("{so so so so so so so ss?}", "title", json_text(game->title.text), "name",
                     json_text(game->name.text), "chosen_name",
                     json_text_or_null(game->chosen_name.text), "steam_id", steam_id, "account",
                     account, "paths", texts_to_json(&game->paths), "patterns",
                     texts_to_json(&game->patterns), "identity", game->identity);
}

static bool climbs(const char *path)
{
    return fnmatch("*/..", path, FNM_LEADING_DIR) == 0 || has_prefix(path, "..");
}

static int paths_from_json(const json_t *array, struct texts *paths)
{
    json_for_each (text, array) {
        AUTO_FREE char *path = json_text_bytes(text);
        if (path && strlen(path) < PATH_MAX && !climbs(path))
            TRY(texts_add(paths, path));
    }
    return 0;
}

/* 0 unless it is a number from 1 to the limit. */
static uint32_t id_from_json(const json_t *number, uint32_t limit)
{
    json_int_t id = json_integer_value(number);
    return id > 0 && id <= limit ? id : 0;
}

static void name_from_json(const json_t *json, const char *key, struct name *name)
{
    json_text_copy(json_object_get(json, key), name->text, sizeof name->text);
}

int game_from_json(const json_t *json, struct game *game)
{
    name_from_json(json, "title", &game->title);
    name_from_json(json, "name", &game->name);
    name_from_json(json, "chosen_name", &game->chosen_name);
    game->steam_id = id_from_json(json_object_get(json, "steam_id"), INT32_MAX);
    game->account = id_from_json(json_object_get(json, "account"), UINT32_MAX);
    game->identity = json_text_bytes(json_object_get(json, "identity"));
    TRY(paths_from_json(json_object_get(json, "paths"), &game->paths));
    if (!game->account)
        take_account_from_paths(game);
    return paths_from_json(json_object_get(json, "patterns"), &game->patterns);
}
