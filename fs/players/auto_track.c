#include "fs/players/auto_track.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "fs/cli/fields.h"
#include "fs/games/running.h"
#include "fs/games/steam.h"
#include "fs/players/game_list.h"
#include "fs/players/local_games.h"
#include "fs/system/notifications.h"
#include "fs/text/globs.h"

#define BACKGROUND_NICENESS 10

static bool any_save_waits(void)
{
    AUTO_JSON json_t *games = NULL;
    games_read(&games, NULL);
    json_for_each (game, games)
        if (game_is_unconnected(game))
            return true;
    return false;
}

static bool tracks_new_games(void)
{
    AUTO_JSON json_t *settings = NULL;
    return scan_record_exists() &&
           default_store_call(NULL, SITE_READS, json_pack("{ss}", "op", "config"), &settings,
                              NULL) == 0 &&
           truth_of(settings, "auto-track");
}

static int find_local_games(struct wanted wanted, struct local_games *locals, struct fault *fault)
{
    AUTO(scan_record_free) struct scan_record record = {0};
    TRY(scan_record_read(&record, fault));
    forget_lost_manifest(&record);
    TRY(local_games_find(&record, wanted, locals, fault));
    return local_games_compare_with_store(locals, fault);
}

/* Says what went wrong. Gives NULL for that, and if nothing changed. */
static json_t *track_unasked(const struct local_games *locals, const struct local_game *local)
{
    struct fault fault = {""};
    AUTO_JSON json_t *result = NULL;
    int error =
        local_game_track(locals, local, &(struct choice){.is_automatic = true}, &result, &fault);
    if (error == -EINPROGRESS)
        complain("%s is not connected, since its files here differ from the store's save '%s'; "
                 "'tractfs scan --track' on a terminal shows both, and asks",
                 local->game.title.text, local->waiting.text);
    else if (error)
        complain("cannot track %s: %s", local->game.title.text,
                 fault.text[0] ? fault.text : fault_reason(error));
    return result && strcmp(text_of(result, "outcome"), "unchanged") != 0 ? TAKE(result) : NULL;
}

/* A game that is running would not read the files, and would save over them. Only of Steam's can
 * that be told, so any other is connected only while a user asks for it. */
static bool may_connect(const struct local_game *local, bool is_attended)
{
    if (!local->waiting.text[0] || local->is_declined)
        return false;
    return (is_attended || local->finding->is_steams) &&
           !steam_game_is_running(local->game.steam_id);
}

/* Nothing protects such files, and no terminal shows that. */
static void tell_of_waiting(const struct local_game *local)
{
    char body[3 * NAME_MAX];
    if (!local->waiting.text[0] || local->is_declined || !finding_width(local->finding).files)
        return;
    snprintf(body, sizeof body,
             "%s has saved here, and the store has its save from another machine. 'tractfs scan "
             "--track' on a terminal shows both, and asks.",
             local->game.title.text);
    trouble_tell("unconnected", local->waiting.text, "A game is not protected", body);
}

json_t *auto_connect_waiting(bool is_attended)
{
    AUTO_LOCAL_GAMES struct local_games locals = {0};
    struct fault fault = {""};
    json_t *results = json_array();
    if (any_save_waits() && find_local_games((struct wanted){0}, &locals, &fault) < 0)
        complain("cannot look for the games of the saves that wait: %s", fault.text);
    for (size_t i = 0; i < locals.list.count; i++) {
        const struct local_game *local = &locals.list.items[i];
        json_t *result = may_connect(local, is_attended) ? track_unasked(&locals, local) : NULL;
        if (result)
            json_array_append_new(results, result);
    }
    return results;
}

/* Of a program that was added to Steam by hand, only the prefix is known. */
static bool saves_in_steams_prefix(const struct finding *finding)
{
    char prefix[PATH_MAX], start[PATH_MAX], rest[PATH_MAX];
    const struct texts *patterns = &finding->rule.any_case_patterns;
    if (!steam_given_prefix(prefix))
        return false;
    for (size_t i = 0; i < patterns->count; i++)
        if (glob_split(patterns->items[i], start, rest) == 0 && path_is_within(start, prefix))
            return true;
    return false;
}

static bool is_played(const struct local_game *local, const struct played *played)
{
    const struct finding *finding = local->finding;
    if (played->path)
        return finding->has_wanted_path;
    if (played->save)
        return strcmp(local->waiting.text, played->save) == 0;
    return (played->steam_id && finding->steam_id == played->steam_id) ||
           saves_in_steams_prefix(finding);
}

int auto_track_played(void *context, struct fault *fault)
{
    const struct played *played = context;
    AUTO_LOCAL_GAMES struct local_games locals = {0};
    bool tracks_new = tracks_new_games();
    if (!scan_record_exists() && !any_save_waits())
        return 0;
    TRY(find_local_games((struct wanted){played->path, played->steam_id}, &locals, fault));
    for (size_t i = 0; i < locals.list.count; i++) {
        const struct local_game *local = &locals.list.items[i];
        if (local->is_declined || !is_played(local, played))
            continue;
        bool is_due = local->waiting.text[0] || local_game_has_news(local) ||
                      (tracks_new && local_game_is_new(&locals, local));
        AUTO_JSON json_t *result = is_due ? track_unasked(&locals, local) : NULL;
        if (result)
            complain("%s is tracked now, as '%s'", local->game.title.text, text_of(result, "save"));
    }
    return 0;
}

int auto_connect_game(const struct played *which, const struct choice *choice, json_t **result,
                      struct fault *fault)
{
    AUTO_LOCAL_GAMES struct local_games locals = {0};
    /* `track` needs no manifest, so it does not fail for a bad one. */
    if (!any_save_waits() ||
        find_local_games((struct wanted){.path = which->path}, &locals, NULL) < 0)
        return 0;
    for (size_t i = 0; i < locals.list.count && !*result; i++) {
        const struct local_game *local = &locals.list.items[i];
        if (is_played(local, which) && local->waiting.text[0] &&
            (local->waits_whole || which->save))
            TRY(local_game_track(&locals, local, choice, result, fault));
    }
    return 0;
}

static void print_awaited(struct local_games *locals)
{
    struct texts *awaited = &locals->findings.awaited;
    char manifest[PATH_MAX];
    if (locals->manifest[0] && glob_quote(basename(locals->manifest), manifest) == 0)
        printf("%.*s%s%c", (int)(basename(locals->manifest) - locals->manifest), locals->manifest,
               manifest, '\0');
    texts_sort(awaited);
    for (size_t i = 0; i < awaited->count; i++)
        if (!i || strcmp(awaited->items[i], awaited->items[i - 1]) != 0)
            printf("%s%c", awaited->items[i], '\0');
}

int auto_track_all(struct fault *fault)
{
    AUTO_LOCAL_GAMES struct local_games locals = {0};
    default_store_use_socket(STDIN_FILENO);
    setpriority(PRIO_PROCESS, 0, BACKGROUND_NICENESS);
    /* These are of the game that `run` started the daemon for, which may have moved since. */
    unsetenv("STEAM_COMPAT_DATA_PATH");
    unsetenv("SteamAppId");
    TRY(find_local_games((struct wanted){0}, &locals, fault));
    for (size_t i = 0; i < locals.list.count; i++) {
        const struct local_game *local = &locals.list.items[i];
        bool is_due;
        if (local->tracked.text[0])
            is_due = local_game_has_news(local);
        else if (local->waiting.text[0])
            is_due = may_connect(local, false);
        else
            is_due = !local->is_declined && local_game_is_new(&locals, local);
        AUTO_JSON json_t *result = is_due ? track_unasked(&locals, local) : NULL;
        if (result)
            complain("%s: %s the save '%s'", local->game.title.text, text_of(result, "outcome"),
                     text_of(result, "save"));
        else
            tell_of_waiting(local);
    }
    print_awaited(&locals);
    return 0;
}
