/* The commands that wrap another program: freeze, and run, which puts a game between two
 * checkpoints.
 *
 * A game whose files are in a mount cannot do without tractfs, so it does not start if that fails.
 * Any other does not depend on tractfs, and always starts. What is done for those is done in a
 * child, which may crash, and the first step has a deadline, since a daemon may hang. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "fs/cli/default_store.h"
#include "fs/cli/terminal.h"
#include "fs/commands/syncing.h"
#include "fs/players/game_places.h"
#include "fs/players/old_links.h"
#include "fs/players/supervisor.h"
#include "fs/system/processes.h"

/* Finds a path in a mount, first mounting the default store if the path leads there. */
static int find_mounted(struct site *site, const char *path, struct fault *fault)
{
    TRY(default_store_mount_for(path, fault));
    if (site_find(site, path, fault) < 0 && access(path, F_OK) == 0)
        return fail(fault, -ENOENT,
                    "%s is not a save in a tractfs mount; 'tractfs adopt' makes it one", path);
    if (site->channel.descriptor < 0 && site->store_path[0] && site->path[0] == '/')
        return fail(fault, -ENOTCONN,
                    "%s is in a store; mount that, and give the save's path in the mount", path);
    return site->channel.descriptor < 0 ? -ENOENT : 0;
}

int command_freeze(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    SITE(site);
    AUTO_JSON json_t *freeze = json_pack("{ss}", "op", "freeze");
    AUTO_JSON json_t *thaw = json_pack("{ss}", "op", "thaw");
    AUTO_JSON json_t *frozen = NULL;
    AUTO_JSON json_t *thawed = NULL;
    TRY(find_mounted(&site, invocation->operands[0], fault));
    TRY(site_call(&site, freeze, &frozen, fault));
    char path[PATH_MAX + NAME_MAX];
    struct mount_entry mount;
    if (mount_table_find_holder(site.real_path, &mount) == 0 &&
        strcmp(mount.directory, site.real_path) != 0)
        snprintf(path, sizeof path, "%s/%s", mount.directory, text_of(frozen, "view"));
    else
        snprintf(path, sizeof path, "%s/" CHECKPOINTS_NAME "/" FROZEN_NAME, site.real_path);
    setenv("TRACTFS_FROZEN", path, true);
    int status = supervise_command(invocation->program);
    /* If this is never reached, the daemon thaws the save when the directory closes. */
    site_call(&site, thaw, &thawed, NULL);
    return status;
}

/* A call that is quick however large the save is, and so can have a deadline. */
static int greet_store(void *place, struct fault *fault)
{
    return site_call_at(((struct game_place *)place)->path, json_pack("{ss}", "op", "locate"), NULL,
                        fault);
}

static int take_checkpoint(void *context, struct fault *fault)
{
    struct game_place *place = context;
    AUTO_JSON json_t *result = NULL;
    TRY(site_call_at(place->path, json_pack("{ss sb}", "op", "save", "automatic", true), &result,
                     fault));
    const char *taken = text_of(result, "checkpoint");
    place->has_changed = strcmp(place->checkpoint.text, taken) != 0;
    snprintf(place->checkpoint.text, sizeof place->checkpoint.text, "%s", taken);
    return 0;
}

/* A save that has not changed gets no new checkpoint. */
static bool has_saved(void *context)
{
    struct game_places *places = context;
    bool any = false;
    for (struct game_place *place = places->items; place < places->items + places->count; place++)
        if (place->kind != PLAIN_FILES && try_in_child(greet_store, place, STORE_TIMEOUT) &&
            try_in_child(take_checkpoint, place, NEVER))
            any |= place->has_changed;
    return any;
}

static int put_files_in_place(const char *path, struct fault *fault)
{
    AUTO_JSON json_t *result = NULL;
    TRY(site_call_at(path, json_pack("{ss}", "op", "write-out"), &result, fault));
    if (number_of(result, "restored"))
        complain("put back %s of %s, which were all gone; to start afresh, delete them and run "
                 "'tractfs save' on the empty directory",
                 counted(number_of(result, "restored"), "file").text, basename(path));
    return 0;
}

/* With no daemon the checkpoints before and after are still taken. None is started at a logout:
 * it would have missed the signal, and systemd would wait for it until its time is up. */
static int reach_store(void *place, struct fault *fault)
{
    int error = supervisor_was_told_to_end() ? 0 : default_store_start(false, fault);
    if (error && !default_store_exists())
        return error;
    if (error)
        complain("%s; the game's files are not watched while it runs", fault->text);
    return greet_store(place, fault);
}

/* A game with several saves waits for a stalled remote once. */
static void sync_place(struct game_place *place, bool before)
{
    if (!place->all->is_remote_stalled && !sync_around_play(place->path, before))
        place->all->is_remote_stalled = true;
}

static int prepare_tracked(void *context, struct fault *fault)
{
    struct game_place *place = context;
    TRY(put_files_in_place(place->path, fault));
    TRY(take_checkpoint(place, fault));
    sync_place(place, true);
    return 0;
}

static int finish(void *context, struct fault *fault)
{
    struct game_place *place = context;
    json_t *request = json_pack("{ss sb sb}", "op", "save", "automatic", true, "played", true);
    int error = site_call_at(place->path, request, NULL, fault);
    sync_place(place, false);
    return error;
}

/* What this opens stays open until `run` ends. So `unmount` and `eject` refuse meanwhile, though
 * most games have no file open between two saves. */
static int hold_mount(const struct game_place *place, struct fault *fault)
{
    SITE(site);
    TRY(find_mounted(&site, place->path, fault));
    take_descriptor(&site.channel.descriptor);
    playing_mark_store(site.store_path);
    return 0;
}

static int before_play(struct game_place *place, struct fault *fault)
{
    char store[PATH_MAX];
    if (place->kind == PLAIN_FILES)
        return 0;
    if (place->kind == TRACKED) {
        if (default_path("store", store, NULL) == 0)
            playing_mark_store(store);
        if (!try_in_child(reach_store, place, STORE_TIMEOUT) ||
            !try_in_child(prepare_tracked, place, NEVER))
            complain("the game starts all the same, with no checkpoint of %s",
                     basename(place->path));
        return 0;
    }
    TRY(hold_mount(place, fault));
    old_links_claim(place->path);
    int error = take_checkpoint(place, fault);
    if (!error)
        sync_place(place, true);
    /* On a full disk the player may want to start the game just to delete a slot. And a daemon of
     * another version still serves the files. */
    if (error != -ENOSPC && error != -EPROTO)
        return error;
    complain("%s", fault->text);
    return 0;
}

static void after_play(struct game_place *place)
{
    struct fault fault;
    if (place->kind == PLAIN_FILES)
        return;
    if (place->kind == TRACKED) {
        if (try_in_child(reach_store, place, STORE_TIMEOUT))
            try_in_child(finish, place, NEVER);
        return;
    }
    /* The daemon may have died during the game. */
    if ((!supervisor_was_told_to_end() && hold_mount(place, &fault) < 0) ||
        finish(place, &fault) < 0)
        complain("%s", fault.text);
}

int command_run(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    if (!invocation->count && !is_started_by_steam())
        return misuse(invocation,
                      "give the game's save directory; only Steam says which game it is");
    struct game_places *places =
        mmap(NULL, sizeof *places, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    size_t variables = 0;
    while (environ[variables])
        variables++;
    /* setenv and unsetenv change the array, and not the strings that it had. */
    AUTO_FREE char **games_environment = calloc(variables + 1, sizeof *environ);
    if (places == MAP_FAILED || !games_environment)
        return supervise_command(invocation->program);
    memcpy(games_environment, environ, variables * sizeof *environ);
    sync_begin_play();
    default_store_shed_preloads();

    TRY(game_places_find(invocation->operands[0], places, fault));
    for (size_t i = 0; i < places->count; i++)
        TRY(before_play(&places->items[i], fault));
    int status = supervise_game(invocation->program, games_environment, has_saved, places);
    places->is_remote_stalled = false;
    if (!supervisor_was_told_to_end())
        game_places_add_first_save(places);
    for (size_t i = 0; i < places->count; i++)
        after_play(&places->items[i]);
    return status;
}
