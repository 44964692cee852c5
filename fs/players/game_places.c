#include "fs/players/game_places.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "fs/cli/terminal.h"
#include "fs/games/names.h"
#include "fs/games/portable.h"
#include "fs/games/scan_record.h"
#include "fs/games/steam.h"
#include "fs/players/auto_track.h"
#include "fs/players/game_list.h"
#include "fs/players/links.h"
#include "fs/players/lost_links.h"
#include "fs/players/named_games.h"
#include "fs/system/notifications.h"
#include "fs/tracking/reach.h"

bool try_in_child(attempt *work, void *context, int64_t timeout)
{
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        struct fault fault = {""};
        int error = work(context, &fault);
        if (error)
            complain("%s", fault.text[0] ? fault.text : fault_reason(error));
        fflush(NULL);
        _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int status = EXIT_FAILURE;
    int options = timeout == NEVER ? 0 : WNOHANG;
    int64_t start = steady_now();
    while (child > 0 && waitpid(child, &status, options) == 0) {
        if (steady_now() - start > timeout) {
            kill(child, SIGKILL);
            complain("the store does not answer");
            return false;
        }
        sleep_for(2 * MILLISECOND);
    }
    return status == 0;
}

static void add_place(struct game_places *places, enum place_kind kind, const char *path)
{
    if (places->count == PLACES_MAX || strlen(path) >= PATH_MAX)
        return;
    places->items[places->count].all = places;
    places->items[places->count].kind = kind;
    memcpy(places->items[places->count].path, path, strlen(path) + 1);
    places->count++;
}

/* NULL if Steam did not start this. */
static const char *steam_id_from_environment(void)
{
    static const char *const variables[] = {"SteamAppId", "STEAM_COMPAT_APP_ID", "SteamGameId"};
    const char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && value[0] && (!found || !steam_id_parse(found)))
            found = value;
    }
    const char *prefix = getenv("STEAM_COMPAT_DATA_PATH");
    return found || !prefix ? found : basename(prefix);
}

bool is_started_by_steam(void)
{
    return steam_id_from_environment() != NULL;
}

/* A launcher may set XDG_DATA_HOME for the game, while the store is in the usual place. */
static void fall_back_to_usual_data_home(void)
{
    const char *value = getenv("XDG_DATA_HOME");
    AUTO_FREE char *given = value ? strdup(value) : NULL;
    if (!given || default_store_exists())
        return;
    unsetenv("XDG_DATA_HOME");
    if (!default_store_exists())
        setenv("XDG_DATA_HOME", given, true);
}

static bool was_protected(const char *path, const json_t *games)
{
    char original[PATH_MAX + 32];
    struct portable_path portable;
    char home[PATH_MAX] = "";
    default_path("", home, NULL);
    portable_path_of(path, &portable);
    snprintf(original, sizeof original, "%s" ORIGINAL_SUFFIX, path);
    if (access(original, F_OK) == 0 || played_path_is_known(path))
        return true;
    for (size_t i = 0; i < json_array_size(games); i++) {
        const json_t *game = json_array_get(games, i);
        AUTO_TEXTS struct texts origin = {0};
        texts_from_json(&origin, json_object_get(game, "origin"));
        if (!origin.count && strcmp(text_of(game, "save"), basename(path)) == 0)
            return true;
        for (size_t j = 0; j < origin.count; j++)
            if (path_is_within(portable.text, origin.items[j]) ||
                (path_names_a_game(portable.text) &&
                 path_is_within(origin.items[j], portable.text) && !path_is_within(home, path)))
                return true;
    }
    return false;
}

/* A path that never was a game's is a mistake, which the user should not overlook. That is certain
 * only if the store can be read. */
static int judge_plain_files(void *context, struct fault *fault)
{
    struct game_places *places = context;
    char real[PATH_MAX];
    AUTO_JSON json_t *games = NULL;
    if (path_resolve(places->items[0].path, real, NULL) < 0)
        return 0;
    if (!default_store_exists()) {
        places->is_refused = access(real, F_OK) < 0 && !strpbrk(real, "*?[");
        return 0;
    }
    /* A game's origin has the path with its links as they are. */
    char as_given[PATH_MAX];
    const char *given = places->items[0].path;
    AUTO_FREE char *here = given[0] == '/' ? strdup("") : get_current_dir_name();
    TRY(path_join(as_given, here ? here : "", given));
    TRY(games_read(&games, fault));
    places->is_refused = !was_protected(real, games) && !was_protected(as_given, games);
    return 0;
}

/* For a path that leads to no save: it may be that of an adopted game that has lost its link. */
static int put_link_back(void *real_path, struct fault *fault)
{
    AUTO_JSON json_t *games = NULL;
    TRY(games_read(&games, fault));
    json_for_each (game, games) {
        AUTO_FREE char *link = json_text_bytes(json_object_get(game, "link"));
        if (link && path_is_within(real_path, link))
            lost_link_put_back(game);
    }
    return 0;
}

/* Returns whether the path is tracked. */
static int add_tracked_path(const char *real, struct game_places *places, struct fault *fault)
{
    char store[PATH_MAX], save[PATH_MAX + NAME_MAX + 1];
    struct tracked_path tracked;
    if (connection_find(real, &tracked) < 0)
        return 0;
    TRY(default_path("store", store, fault));
    snprintf(save, sizeof save, "%s/%s", store, tracked.save.text);
    add_place(places, TRACKED, save);
    played_path_remember(real);
    return 1;
}

/* The same, after trying to protect the game that saves there. */
static int add_new_path(const char *real, struct game_places *places, struct fault *fault)
{
    try_in_child(auto_track_played, &(struct played){.path = real}, NEVER);
    return add_tracked_path(real, places, fault);
}

static int find_place(const char *path, struct game_places *places, struct fault *fault)
{
    char real[PATH_MAX];
    bool is_resolved = path_resolve(path, real, NULL) == 0;
    int is_tracked = is_resolved ? add_tracked_path(real, places, fault) : 0;
    if (is_tracked)
        return is_tracked < 0 ? is_tracked : 0;
    bool does_store_answer = is_resolved && !strstr(real, "/tractfs/mnt/") &&
                             default_store_exists() &&
                             mount_table_find_holder(real, &(struct mount_entry){0}) < 0 &&
                             try_in_child(put_link_back, real, STORE_TIMEOUT);
    SITE(site);
    TRY(default_store_mount_for(path, fault));
    if (site_find(&site, path, NULL) == 0 || site.store_path[0]) {
        add_place(places, IN_MOUNT, path);
        return 0;
    }
    /* A link to a save that is out of reach. */
    if (is_resolved && strstr(real, "/tractfs/mnt/"))
        return site_find(&site, path, fault);
    if (does_store_answer && add_new_path(real, places, fault) > 0)
        return 0;
    places->may_be_new = does_store_answer;
    add_place(places, PLAIN_FILES, path);
    /* Steam shows no message, so a game that it does not start would be a riddle. */
    if (!is_started_by_steam())
        try_in_child(judge_plain_files, places, STORE_TIMEOUT);
    if (places->is_refused)
        return fail(fault, -ENOENT,
                    "%s is not a save in a tractfs mount, nor tracked; 'tractfs track' or 'tractfs "
                    "adopt' makes it one",
                    path);
    complain("%s is neither tracked nor adopted, so the game runs with no checkpoints", path);
    return 0;
}

static bool is_titled(const json_t *game, const struct name *title)
{
    struct name wanted, own;
    name_from_title(title->text, &wanted);
    name_from_title(text_of(game, "title"), &own);
    return wanted.text[0] && strcasecmp(wanted.text, own.text) == 0;
}

/* Of a program that was added to Steam by hand, only the prefix is known. */
static bool lies_in_steams_prefix(const json_t *game)
{
    char prefix[PATH_MAX];
    AUTO_CONNECTION struct connection connection = {0};
    if (!steam_given_prefix(prefix))
        return false;
    if (connection_read(text_of(game, "save"), &connection) == 0 && connection.root_count)
        return path_is_within(connection.roots[0].base, prefix);
    return path_is_within(text_of(game, "link"), prefix);
}

/* A save that was made with no manifest at hand may have no id, and then its title must do. */
static bool is_steams_game(const json_t *game, uint32_t id, const struct steam *steam)
{
    if (lies_in_steams_prefix(game))
        return true;
    if (number_of(game, "steam_id"))
        return number_of(game, "steam_id") == id;
    for (const struct steam_app *app = steam->apps; app < steam->apps + steam->app_count; app++)
        if (app->id == id && (is_titled(game, &app->title) || is_titled(game, &app->directory)))
            return true;
    return false;
}

static int find_steams_places(void *places, struct fault *fault)
{
    const char *id = steam_id_from_environment();
    char store[PATH_MAX], save[PATH_MAX + NAME_MAX + 1];
    AUTO_JSON json_t *games = NULL;
    AUTO(steam_free) struct steam steam = {0};
    TRY(default_path("store", store, fault));
    TRY(games_read(&games, fault));
    TRY(steam_find(&steam));
    for (size_t i = 0; i < json_array_size(games); i++) {
        json_t *game = json_array_get(games, i);
        if (truth_of(game, "removed") || !is_steams_game(game, steam_id_parse(id), &steam))
            continue;
        TRY(lost_link_follow_prefix(game, fault));
        snprintf(save, sizeof save, "%s/%s", store, text_of(game, "save"));
        if (truth_of(game, "tracked"))
            add_place(places, TRACKED, save);
        else if (lost_link_put_back(game))
            add_place(places, IN_MOUNT, text_of(game, "link"));
    }
    return 0;
}

static bool is_outside_steam(const struct root *root)
{
    return !strstr(root->base, "/steamapps/") && !strstr(root->base, "/userdata/");
}

/* Whether Steam gives the game a Proton prefix, and the save lies in another, or where the Linux
 * build keeps it. */
static bool has_other_prefix(const char *save)
{
    char prefix[PATH_MAX];
    AUTO_CONNECTION struct connection connection = {0};
    bool has_other = false;
    if (!steam_given_prefix(prefix) || connection_read(save, &connection) < 0)
        return false;
    for (size_t i = 0; i < connection.root_count; i++) {
        if (path_is_within(connection.roots[i].base, prefix))
            return false;
        has_other |= strstr(connection.roots[i].base, "/steamapps/compatdata/") ||
                     is_outside_steam(&connection.roots[i]);
    }
    return has_other;
}

/* The two builds keep their saves apart on one machine, and both are kept. */
static void warn_of_other_build(const char *save)
{
    char prefix[PATH_MAX], body[2 * NAME_MAX];
    AUTO_CONNECTION struct connection connection = {0};
    bool has_native = false;
    if (!steam_given_prefix(prefix) || connection_read(save, &connection) < 0)
        return;
    for (size_t i = 0; i < connection.root_count; i++) {
        const struct root *root = &connection.roots[i];
        if (path_is_within(root->base, prefix) && root_has_files(root))
            return;
        has_native |=
            is_outside_steam(root) && !strstr(root->base, "/drive_c/") && root_has_files(root);
    }
    if (!has_native)
        return;
    snprintf(body, sizeof body,
             "%s runs under Proton now, and its saves are where its Linux build keeps them; "
             "'tractfs status' shows where, to copy them over",
             save);
    complain("%s", body);
    trouble_tell("other-build", save, "A game starts without its saves", body);
}

static void protect_steams_game(struct game_places *places)
{
    struct played played = {.steam_id = steam_id_parse(steam_id_from_environment())};
    try_in_child(auto_track_played, &played, NEVER);
    places->count = 0;
    try_in_child(find_steams_places, places, STORE_TIMEOUT);
    if (places->count)
        warn_of_other_build(basename(places->items[0].path));
}

/* Only a game that is new or has moved waits for the manifest to be read. */
static void find_steams_game(struct game_places *places)
{
    if (!try_in_child(find_steams_places, places, STORE_TIMEOUT))
        return;
    if (default_store_exists() &&
        (!places->count || has_other_prefix(basename(places->items[0].path))))
        protect_steams_game(places);
    places->may_be_new = !places->count;
    if (!places->count)
        complain("no save here is of Steam's game %s, so it runs with no checkpoints; 'tractfs "
                 "scan --track' finds games",
                 steam_id_from_environment());
}

/* Adds the place of a tracked game. For any other it leaves the path to look at. */
static int find_named_game(void *context, struct fault *fault)
{
    struct game_places *places = context;
    char directory[PATH_MAX], save[PATH_MAX];
    AUTO_JSON json_t *games = NULL;
    struct named_game named;
    if (!may_name_game(places->given))
        return 0;
    TRY(games_read(&games, fault));
    int error = game_named(games, places->given, MATCH_BEGINNING, &named, &places->ambiguity);
    if (error || !named.game || truth_of(named.game, "removed"))
        return 0;
    bool is_tracked = truth_of(named.game, "tracked");
    TRY(default_path(is_tracked ? "store" : "mnt", directory, fault));
    TRY(path_join(save, directory, text_of(named.game, "save")));
    if (is_tracked) {
        add_place(places, TRACKED, save);
    } else if (game_is_unconnected(named.game)) {
        add_place(places, PLAIN_FILES, save);
    } else {
        const char *link = text_of(named.game, "link");
        snprintf(places->given, sizeof places->given, "%s", link[0] ? link : save);
    }
    return 0;
}

static void connect_named_game(struct game_place *place)
{
    char store[PATH_MAX];
    struct name save;
    AUTO_CONNECTION struct connection connection = {0};
    snprintf(save.text, sizeof save.text, "%s", basename(place->path));
    try_in_child(auto_track_played, &(struct played){.save = save.text}, NEVER);
    if (connection_read(save.text, &connection) == 0 && default_path("store", store, NULL) == 0 &&
        path_join(place->path, store, save.text) == 0)
        place->kind = TRACKED;
    else
        complain("%s is not connected here, so the game runs with no checkpoints; 'tractfs status' "
                 "says how to connect it",
                 save.text);
}

static int find_given(const char *given, struct game_places *places, struct fault *fault)
{
    if (given[0] == '/' || path_join(places->given, given, "") < 0)
        return find_place(given, places, fault);
    try_in_child(find_named_game, places, STORE_TIMEOUT);
    if (places->ambiguity.text[0] && !is_started_by_steam())
        return fail(fault, -ENOTUNIQ, "%s", places->ambiguity.text);
    if (places->count && places->items[0].kind == PLAIN_FILES)
        connect_named_game(&places->items[0]);
    return places->count ? 0 : find_place(places->given, places, fault);
}

int game_places_find(const char *path, struct game_places *places, struct fault *fault)
{
    fall_back_to_usual_data_home();
    if (path)
        return find_given(path, places, fault);
    find_steams_game(places);
    return 0;
}

void game_places_add_first_save(struct game_places *places)
{
    char real[PATH_MAX];
    if (!places->may_be_new || !scan_record_exists())
        return;
    if (!places->count)
        protect_steams_game(places);
    else if (path_resolve(places->items[0].path, real, NULL) == 0)
        add_new_path(real, places, NULL);
}
