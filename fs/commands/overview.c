/* status and list with no operand: all of a player's games at a glance. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/syncing.h"
#include "fs/control/store_access.h"
#include "fs/players/autostart.h"
#include "fs/players/game_list.h"
#include "fs/players/track.h"

#define START_DAEMON "mount -o fuse_optional"
#define NO_GAMES                                                                                   \
    "No game is protected yet. 'tractfs scan' finds games, and 'tractfs track PATH' protects one."

__attribute__((format(printf, 4, 5))) static void
add_problem(json_t *owner, const char *kind, const char *remedy, const char *format, ...)
{
    char message[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    json_t *problem = json_pack("{ss so so}", "kind", kind, "message", json_text(message), "remedy",
                                json_text(remedy));
    if (json_array_append_new(json_object_get(owner, "problems"), problem) < 0)
        out_of_memory();
}

/* "tractfs VERB PATH", and then the second word if there is one. */
static char *command_on(const char *verb, const char *path, const char *second)
{
    AUTO_FREE char *word = quoted_for_shell(path);
    AUTO_FREE char *other = second ? quoted_for_shell(second) : NULL;
    char *command;
    if (asprintf(&command, "tractfs %s %s%s%s", verb, word, other ? " " : "", other ? other : "") <
        0)
        out_of_memory();
    return command;
}

static void check_link(const json_t *game, bool is_running, json_t *item)
{
    AUTO_FREE char *link = json_text_bytes(json_object_get(game, "link"));
    AUTO_FREE char *adopt = command_on("adopt", link, NULL);
    AUTO_FREE char *undelete = command_on("undelete", link, NULL);
    struct stat status;
    if (truth_of(game, "removed"))
        add_problem(item, "link-dangles", undelete, "its save was removed, so the link %s dangles",
                    link);
    else if (lstat(link, &status) < 0)
        add_problem(item, "link-missing", adopt, "the link %s is gone", link);
    else if (S_ISLNK(status.st_mode) && is_running && stat(link, &status) < 0)
        add_problem(item, "link-dangles", adopt,
                    "the link %s dangles: the store has moved, or the save was renamed", link);
    else if (!game_is_linked(game))
        add_problem(item, "link-replaced", adopt,
                    "the link %s was replaced, so what the game saves there is not protected",
                    link);
}

static json_t *describe_game(json_t *game, const json_t *tracked, const json_t *overview)
{
    static const char *const copied[] = {"title", "save", "steam_id",    "origin",
                                         "files", "size", "checkpoints", "last_checkpoint"};
    json_t *item = json_pack("{s[] s[]}", "paths", "problems");
    json_t *paths = json_object_get(item, "paths");
    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        json_t *value = json_object_get(game, copied[i]);
        json_object_set(item, copied[i], value ? value : json_null());
    }
    const json_t *connection = game_among(tracked, game);
    if (connection) {
        request_set(item, "kind", "tracked");
        json_array_extend(paths, json_object_get(connection, "paths"));
        json_array_extend(json_object_get(item, "problems"),
                          json_object_get(connection, "problems"));
    } else if (text_of(game, "link")[0]) {
        request_set(item, "kind", "adopted");
        json_array_append(paths, json_object_get(game, "link"));
        check_link(game, truth_of(overview, "running"), item);
    } else if (game_is_unconnected(game)) {
        AUTO_FREE char *command = game_connecting_command(game);
        request_set(item, "kind", "unconnected");
        add_problem(item, "unconnected", command, "it is not connected here");
    } else {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s/%s", text_of(overview, "mount"), text_of(game, "save"));
        request_set(item, "kind", truth_of(game, "copy") ? "copy" : "mounted");
        json_array_append_new(paths, json_text(path));
    }
    return item;
}

static bool has_adopted_games(const json_t *overview)
{
    json_for_each (game, json_object_get(overview, "games"))
        if (strcmp(text_of(game, "kind"), "adopted") == 0)
            return true;
    return false;
}

static void check_daemon(const char *store, const char *mount, json_t *overview)
{
    struct mount_entry stale;
    AUTO_FREE char *start = command_on(START_DAEMON, store, mount);
    AUTO_FREE char *clear = command_on("unmount", mount, NULL);
    char both[4 * PATH_MAX];
    snprintf(both, sizeof both, "%s && %s", clear, start);
    if (!truth_of(overview, "running"))
        add_problem(overview, "not-running",
                    mount_table_find_store(store, 0, &stale) == 0 ? both : start,
                    "the daemon is not running, so tracked games are not watched and the links of "
                    "adopted games dangle");
    else if (!truth_of(overview, "mounted") && has_adopted_games(overview))
        add_problem(
            overview, "not-mounted", both,
            "the store is not mounted here, so the links of adopted games dangle; they need FUSE");
    if (!autostart_is_on())
        add_problem(overview, "no-autostart", "tractfs autostart on",
                    "tractfs does not start at login");
    else if (autostart_is_out_of_date())
        add_problem(overview, "no-autostart", "tractfs autostart on",
                    "what starts at login is another copy of tractfs, or for another store");
}

static void check_sync(const char *store, json_t *sync, json_t *overview)
{
    json_object_set(overview, "sync", sync ? sync : json_null());
    if (!json_is_object(json_object_get(sync, "failure")))
        return;
    if (truth_of(json_object_get(sync, "failure"), "pull")) {
        add_problem(overview, "pull-failed", "tractfs sync", "the last pull failed");
        return;
    }
    AUTO_FREE char *push = command_on("push", store, text_of(sync, "remote"));
    add_problem(overview, "push-failed", truth_of(sync, "automatic") ? "tractfs sync" : push,
                "the last push failed");
}

static void add_restart_problem(const char *store, json_t *overview)
{
    AUTO_FREE char *mount = json_text_bytes(json_object_get(overview, "mount"));
    if (!mount)
        out_of_memory();
    AUTO_FREE char *stop = command_on("unmount", store, NULL);
    AUTO_FREE char *start = command_on(START_DAEMON, store, mount);
    char both[4 * PATH_MAX];
    snprintf(both, sizeof both, "%s && %s", stop, start);
    add_problem(
        overview, "program-replaced", both,
        "tractfs was replaced after the daemon started, so the daemon is still the old program");
}

static int check_store(const char *store, json_t *overview, struct fault *fault)
{
    AUTO_JSON json_t *stats = NULL;
    AUTO_FREE char *repair = command_on("check --repair", store, NULL);
    AUTO_FREE char *usage = command_on("du", store, NULL);
    TRY(default_store_call(NULL, SITE_READS, json_pack("{ss}", "op", "stats"), &stats, fault));
    check_sync(store, json_object_get(stats, "sync"), overview);
    json_t *scrub = json_object_get(stats, "scrub");
    json_object_set(overview, "scrub", scrub);
    if (number_of(scrub, "damaged"))
        add_problem(overview, "damage", repair, "the last check of the disk found damage");
    if (text_of(stats, "stopped")[0])
        add_problem(overview, "stopped", repair, "%s", text_of(stats, "stopped"));
    if (truth_of(stats, "program_replaced"))
        add_restart_problem(store, overview);
    if (truth_of(stats, "cap_unmet"))
        add_problem(overview, "over-cap", usage, "the store is larger than its max-size");
    if (truth_of(stats, "cap_thinned"))
        add_problem(overview, "cap-thinned", usage,
                    "the store's max-size has taken checkpoints that would otherwise be kept");
    json_for_each (save, json_object_get(stats, "saves_thinned_by_cap"))
        add_problem(overview, "cap-thinned", usage,
                    "the max-size of '%s' has taken checkpoints that would otherwise be kept",
                    text_of(save, "name"));
    return 0;
}

/* A save that was renamed leaves a removed one behind, and the link is then the live one's. */
static bool leaves_link_dangling(const json_t *games, const json_t *removed)
{
    json_for_each (game, games)
        if (!truth_of(game, "removed") &&
            json_equal(json_object_get(game, "link"), json_object_get(removed, "link")))
            return false;
    return game_is_linked(removed);
}

static int gather_overview(json_t *overview, json_t **games, struct fault *fault)
{
    char store[PATH_MAX], mount[PATH_MAX];
    AUTO_JSON json_t *tracked = NULL;
    TRY(default_path("store", store, fault));
    TRY(default_path("mnt", mount, fault));
    request_set(overview, "store", store);
    request_set(overview, "mount", mount);
    enum daemon_state daemon = daemon_state_of(store);
    json_object_set_new(overview, "running", json_boolean(daemon != DAEMON_ABSENT));
    json_object_set_new(overview, "mounted", json_boolean(daemon == DAEMON_MOUNTED));
    json_object_set_new(overview, "autostart", json_boolean(autostart_is_on()));
    TRY(tracked_list(&tracked, fault));
    TRY(games_read(games, fault));
    json_for_each (game, *games) {
        if (truth_of(game, "removed") && !leaves_link_dangling(*games, game))
            continue;
        if (json_array_append_new(json_object_get(overview, "games"),
                                  describe_game(game, tracked, overview)) < 0)
            return -ENOMEM;
    }
    if (!default_store_exists())
        return 0;
    check_daemon(store, mount, overview);
    return check_store(store, overview, fault);
}

static void print_remedies(const json_t *owner, const char *indent)
{
    json_for_each (problem, json_object_get(owner, "problems")) {
        fputs(indent, stdout);
        print_coloured(RED, "! ");
        say("%s", text_of(problem, "message"));
        if (text_of(problem, "remedy")[0])
            say("%s  %s", indent, text_of(problem, "remedy"));
    }
}

static void print_game(const json_t *game)
{
    const char *kind = text_of(game, "kind");
    if (strcmp(kind, "unconnected") == 0)
        return;
    if (strcmp(kind, "mounted") == 0)
        kind = "in the mount";
    else if (strcmp(kind, "copy") == 0)
        kind = "another machine's copy";
    say("%s (%s)", text_of(game, "title"), kind);
    json_for_each (path_text, json_object_get(game, "paths")) {
        AUTO_FREE char *path = json_text_bytes(path_text);
        say("  %s", path);
    }
    const char *time = text_of(json_object_get(game, "last_checkpoint"), "time");
    struct words size = human_size(number_of(game, "size"));
    struct words files = counted(number_of(game, "files"), "file");
    if (time[0])
        say("  %s in %s; %s, the last %s (%s)", size.text, files.text,
            counted(number_of(game, "checkpoints"), "checkpoint").text, human_age(time).text,
            human_time(time).text);
    else
        say("  %s in %s; no checkpoint yet", size.text, files.text);
    print_remedies(game, "  ");
}

static void print_scrub(const json_t *scrub)
{
    if (text_of(scrub, "time")[0])
        say("The last check of the disk was %s: %s repaired, %s damaged.",
            human_age(text_of(scrub, "time")).text,
            counted(number_of(scrub, "repaired"), "file").text,
            counted(number_of(scrub, "damaged"), "file").text);
    else
        say("The disk has had no check yet; the daemon does one each month.");
}

static int show_overview(struct invocation *invocation)
{
    AUTO_JSON json_t *overview = json_pack("{s[] s[]}", "games", "problems");
    AUTO_JSON json_t *stored = NULL;
    TRY(gather_overview(overview, &stored, &invocation->fault));
    if (printed_as_json(invocation, overview))
        return 0;
    const json_t *games = json_object_get(overview, "games");
    if (!json_array_size(games))
        say(NO_GAMES);
    json_for_each (game, games)
        print_game(game);
    games_print_unconnected(stored);
    if (!default_store_exists())
        return 0;
    putchar('\n');
    if (truth_of(overview, "running") && !truth_of(overview, "mounted"))
        say("The daemon runs with no mount here. It watches tracked games all the same.");
    print_scrub(json_object_get(overview, "scrub"));
    sync_status_print(json_object_get(overview, "sync"));
    print_remedies(overview, "");
    return 0;
}

int command_status_or_overview(struct invocation *invocation)
{
    if (invocation->count)
        return command_status(invocation);
    if (invocation->flags[FLAG_AT] || invocation->flags[FLAG_ALL])
        return misuse(invocation, "--at and --all need a save to compare");
    return show_overview(invocation);
}

int command_list_or_default(struct invocation *invocation)
{
    char store[PATH_MAX];
    if (invocation->count)
        return command_list(invocation);
    TRY(default_path("store", store, &invocation->fault));
    if (!default_store_exists()) {
        AUTO_JSON json_t *nothing = json_pack("{s[]}", "saves");
        if (!printed_as_json(invocation, nothing))
            fputs(NO_GAMES "\n", stderr);
        return 0;
    }
    struct invocation on_store = *invocation;
    on_store.operands = (char *[]){store, NULL};
    int status = command_list(&on_store);
    invocation->fault = on_store.fault;
    return status;
}
