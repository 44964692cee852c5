#include "fs/control/idle_games.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/registry.h"
#include "fs/games/running.h"
#include "fs/games/steam.h"
#include "fs/system/paths.h"
#include "fs/system/processes.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/tracker.h"

#define PREFIXES "/steamapps/compatdata/"

/* This machine at one moment. */
struct look {
    const struct operation_context *context;
    struct steam steam;
    struct running running;
    char playing[PATH_MAX];
};

static void look_free(struct look *look)
{
    steam_free(&look->steam);
    running_free(&look->running);
}

static int look_around(struct look *look)
{
    TRY(cache_path(PLAYING_NAME, look->playing, NULL));
    TRY(steam_find(&look->steam));
    return running_find(&look->running);
}

static bool any_is_within(const struct texts *paths, const char *directory)
{
    for (size_t i = 0; i < paths->count; i++)
        if (path_is_within(paths->items[i], directory))
            return true;
    return false;
}

/* What is known of one game. */
struct signs {
    bool is_steams, is_running;
};

/* A game can be started from its directory too, with no Steam. */
static void note_steam_id(const struct look *look, uint32_t id, struct signs *signs)
{
    signs->is_running |= id_set_has(&look->running.steam_ids, id);
    for (size_t i = 0; i < look->steam.app_count; i++) {
        const struct steam_app *app = &look->steam.apps[i];
        char given[2 * PATH_MAX], directory[PATH_MAX];
        if (app->id != id)
            continue;
        signs->is_steams = true;
        snprintf(given, sizeof given, "%s/steamapps/common/%s", app->library, app->directory.text);
        if (app->directory.text[0] && realpath(given, directory))
            signs->is_running |= any_is_within(&look->running.programs, directory) ||
                                 any_is_within(&look->running.programs, given);
    }
}

/* The prefix may have another id than the game's own, as a demo's has. */
static void note_prefix(const struct look *look, const char *path, struct signs *signs)
{
    const char *prefixes = strstr(path, PREFIXES);
    uint32_t id = prefixes ? steam_id_parse(prefixes + strlen(PREFIXES)) : 0;
    if (!id)
        return;
    signs->is_steams = true;
    note_steam_id(look, id, signs);
}

static void note_tracked(const struct look *look, const char *save, struct signs *signs)
{
    AUTO_CONNECTION struct connection connection = {0};
    const struct texts *open_files = &look->running.open_files;
    /* What cannot be read cannot be told idle. */
    if (connection_read(save, &connection) < 0) {
        signs->is_running = true;
        return;
    }
    for (size_t i = 0; i < connection.root_count; i++) {
        const struct root *root = &connection.roots[i];
        note_prefix(look, root->base, signs);
        for (size_t file = 0; file < open_files->count; file++) {
            const char *below = path_below(open_files->items[file], root->base);
            signs->is_running |= below && below[0] && root_reach(root, below) == REACH_INSIDE;
        }
    }
}

static int note_adopted(const struct look *look, const char *save, struct signs *signs)
{
    char link[PATH_MAX], target[PATH_MAX] = "";
    TRY(registry_read_link(look->context->store, save, false, link));
    note_prefix(look, link, signs);
    if (readlink(link, target, sizeof target - 1) > 0)
        signs->is_running |= any_is_within(&look->running.open_files, target);
    return 0;
}

static int is_idle(const struct look *look, const char *save)
{
    const struct operation_context *context = look->context;
    AUTO_GAME struct game game = {0};
    struct signs signs = {.is_running =
                              playing_is_marked(look->playing, context->store_path, save)};
    TRY(registry_read(context->store, save, &game));
    if (game.steam_id)
        note_steam_id(look, game.steam_id, &signs);
    if (tracker_has(context->tracker, save))
        note_tracked(look, save, &signs);
    else
        TRY(note_adopted(look, save, &signs));
    return signs.is_steams && !signs.is_running;
}

/* Only the default store has a tracker. */
bool daemon_may_pull(const struct operation_context *context)
{
    return context->tracker && setting_get(context->store, NULL, SETTING_AUTO_PULL);
}

int idle_games_list(const struct operation_context *context, struct texts *saves)
{
    AUTO(look_free) struct look look = {.context = context};
    AUTO_ARRAY struct save_infos infos = {0};
    TRY(look_around(&look));
    TRY(saves_list(context->store, &infos, NULL));
    for (size_t i = 0; i < infos.count; i++) {
        int idle = infos.items[i].removed ? 0 : is_idle(&look, infos.items[i].name.text);
        TRY(idle);
        if (idle)
            TRY(texts_add(saves, infos.items[i].name.text));
    }
    return 0;
}

int idle_game_require(const struct operation_context *context, const char *save,
                      struct fault *fault)
{
    AUTO(look_free) struct look look = {.context = context};
    AUTO_BYTES struct bytes copy_of = {0};
    TRY(property_get(context->store, save, COPY_PROPERTY, &copy_of));
    if (copy_of.size && !tracker_has(context->tracker, save))
        return 0;
    if (look_around(&look) == 0 && is_idle(&look, save) > 0)
        return 0;
    return fail(fault, -EBUSY, "the game of '%s' may be running", save);
}

int operation_idle_games(struct call *call)
{
    AUTO_TEXTS struct texts saves = {0};
    bool may_pull = daemon_may_pull(call->context);
    if (may_pull)
        TRY(idle_games_list(call->context, &saves));
    return call_answer(call,
                       json_pack("{sb so}", "may_pull", may_pull, "saves", texts_to_json(&saves)));
}
