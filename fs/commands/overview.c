/* status of a whole store, and list with no operand: all of a player's games at a glance. */
#include "fs/commands/overview.h"

#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/syncing.h"
#include "fs/control/store_access.h"
#include "fs/control/store_problems.h"
#include "fs/players/autostart.h"
#include "fs/players/game_list.h"

#define NO_GAMES                                                                                   \
    "No game is protected yet. 'tractfs scan' finds games, and 'tractfs track PATH' protects one."

/* As a user would type them. The caller frees it. */
static char *spell_commands(const json_t *commands)
{
    char *text = NULL;
    size_t size;
    FILE *line = open_memstream(&text, &size);
    if (!line)
        out_of_memory();
    json_for_each (command, commands) {
        fputs(ftell(line) ? " && tractfs" : "tractfs", line);
        json_for_each (word, command) {
            AUTO_FREE char *plain = json_text_bytes(word);
            AUTO_FREE char *quoted = quoted_for_shell(plain ? plain : "");
            fprintf(line, " %s", quoted);
        }
    }
    if (fclose(line) != 0)
        out_of_memory();
    return text;
}

/* Gives each of the owner's problems that has none a "remedy", which is its commands as text. */
static void spell_remedies(json_t *owner)
{
    json_for_each (problem, json_object_get(owner, "problems")) {
        json_t *advice = json_object_get(problem, "advice");
        AUTO_FREE char *remedy = spell_commands(advice ? advice : json_object_get(problem, "mend"));
        if (!json_object_get(problem, "remedy"))
            request_set(problem, "remedy", remedy);
        json_object_del(problem, "advice");
    }
}

#define add_problem(owner, ...) store_problem_add(json_object_get(owner, "problems"), __VA_ARGS__)

/* Tracking a game's paths again puts back the files that are gone. */
static void add_tracking_problems(const json_t *connection, json_t *item)
{
    json_for_each (problem, json_object_get(connection, "problems")) {
        const char *kind = text_of(problem, "kind");
        json_t *mend = json_null();
        if (strcmp(kind, "missing") == 0 || strcmp(kind, "emptied") == 0) {
            mend = COMMAND("track");
            json_array_extend(json_array_get(mend, 0), json_object_get(connection, "paths"));
        }
        json_object_set_new(problem, "mend", mend);
        json_array_append(json_object_get(item, "problems"), problem);
    }
}

static void check_link(const json_t *game, bool is_running, json_t *item)
{
    AUTO_FREE char *link = json_text_bytes(json_object_get(game, "link"));
    struct stat status;
    if (truth_of(game, "removed"))
        add_problem(item, "link-dangles", COMMAND("undelete", link),
                    "its save was removed, so the link %s dangles", link);
    else if (lstat(link, &status) < 0)
        add_problem(item, "link-missing", COMMAND("adopt", link), "the link %s is gone", link);
    else if (S_ISLNK(status.st_mode) && is_running && stat(link, &status) < 0)
        add_problem(item, "link-dangles", COMMAND("adopt", link),
                    "the link %s dangles: the store has moved, or the save was renamed", link);
    else if (!game_is_linked(game))
        add_problem(item, "link-replaced", COMMAND("adopt", link),
                    "the link %s was replaced, so what the game saves there is not protected",
                    link);
}

static json_t *describe_game(json_t *game, const json_t *tracked, const json_t *overview,
                             const char *top)
{
    static const char *const copied[] = {"title", "save", "named",       "steam_id",       "origin",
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
        add_tracking_problems(connection, item);
    } else if (text_of(game, "link")[0]) {
        request_set(item, "kind", "adopted");
        json_array_append(paths, json_object_get(game, "link"));
        check_link(game, truth_of(overview, "running"), item);
    } else if (game_is_unconnected(game) && is_default_store(text_of(overview, "store"))) {
        AUTO_FREE char *command = game_connecting_command(game);
        request_set(item, "kind", "unconnected");
        json_object_set_new(item, "likely_paths", game_likely_paths(game));
        request_set(add_problem(item, "unconnected", NULL, "it is not connected here"), "remedy",
                    command);
    } else {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s/%s", top, text_of(game, "save"));
        request_set(item, "kind", truth_of(game, "copy") ? "copy" : "mounted");
        json_array_append_new(paths, json_text(path));
    }
    spell_remedies(item);
    return item;
}

static bool has_adopted_games(const json_t *overview)
{
    json_for_each (game, json_object_get(overview, "games"))
        if (strcmp(text_of(game, "kind"), "adopted") == 0)
            return true;
    return false;
}

/* The commands that start the default store's daemon, after one that unmounts `stopped` unless that
 * is NULL. */
static json_t *start_daemon(const json_t *overview, const char *stopped)
{
    json_t *mend = stopped ? COMMAND("unmount", stopped) : json_array();
    json_array_append_new(mend,
                          COMMAND_WORDS("mount", "-o", "fuse_optional", text_of(overview, "store"),
                                        text_of(overview, "mount")));
    return mend;
}

static void check_daemon(const char *store, const char *mount, bool is_checking, json_t *overview)
{
    struct mount_entry stale;
    if (!truth_of(overview, "running"))
        add_problem(
            overview, "not-running",
            start_daemon(overview, mount_table_find_store(store, 0, &stale) == 0 ? mount : NULL),
            "the daemon is not running, so tracked games are not watched and the links of "
            "adopted games dangle");
    else if (!truth_of(overview, "mounted") && has_adopted_games(overview))
        add_problem(
            overview, "not-mounted", start_daemon(overview, mount),
            "the store is not mounted here, so the links of adopted games dangle; they need FUSE");
    /* A container, or a system unit, starts the daemon in its own way. */
    if (is_checking)
        return;
    if (!autostart_is_on())
        add_problem(overview, "no-autostart", COMMAND("autostart", "on"),
                    "tractfs does not start at login");
    else if (autostart_is_out_of_date())
        add_problem(overview, "no-autostart", COMMAND("autostart", "on"),
                    "what starts at login is another copy of tractfs, or for another store");
}

static bool is_of_kind(const json_t *problem, const char *kind)
{
    return strcmp(text_of(problem, "kind"), kind) == 0;
}

/* For people, conflicts and incomplete saves are shown with the rest of the sync. */
static int check_store(struct site *site, bool is_checking, json_t *overview, json_t **stats,
                       struct fault *fault)
{
    bool is_default = is_default_store(site->store_path);
    AUTO_JSON json_t *request = json_pack("{ss sb}", "op", "stats", "problems", true);
    TRY(site_call(site, request, stats, fault));
    json_object_set(overview, "sync", json_object_get(*stats, "sync"));
    json_object_set(overview, "scrub", json_object_get(*stats, "scrub"));
    json_for_each (problem, json_object_get(*stats, "problems")) {
        bool is_of_sync = is_of_kind(problem, "conflict") || is_of_kind(problem, "incomplete");
        if ((is_of_sync && !is_checking) || (is_default && is_of_kind(problem, "not-running")))
            continue;
        /* Another store's daemon has options that only its admin knows. */
        if (is_default && is_of_kind(problem, "program-replaced"))
            json_object_set_new(problem, "mend", start_daemon(overview, site->store_path));
        json_array_append(json_object_get(overview, "problems"), problem);
    }
    spell_remedies(overview);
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

/* The default store's mount point is known even while it is not mounted. */
static int describe_store(const char *store, json_t *overview, struct fault *fault)
{
    struct mount_entry mount = {0};
    if (is_default_store(store))
        TRY(default_path("mnt", mount.directory, fault));
    else if (mount_table_find_store(store, 0, &mount) < 0)
        mount.directory[0] = '\0';
    enum daemon_state daemon = daemon_state_of(store);
    json_t *state =
        json_pack("{so so sb sb sb}", "store", json_text(store), "mount",
                  json_text_or_null(mount.directory), "running", daemon != DAEMON_ABSENT, "mounted",
                  daemon == DAEMON_MOUNTED, "autostart", autostart_is_on());
    return json_object_update_new(overview, state) ? -ENOMEM : 0;
}

/* Where the saves are: in the mount, unless that shows only one. The caller frees it. */
static char *find_top(const json_t *overview)
{
    AUTO_FREE char *mount = json_text_bytes(json_object_get(overview, "mount"));
    char store[PATH_MAX];
    struct name only = {""};
    if (mount && truth_of(overview, "mounted"))
        store_or_default(mount, store, &only, NULL);
    return json_text_bytes(json_object_get(overview, mount && !only.text[0] ? "mount" : "store"));
}

static int add_games(const json_t *games, const json_t *tracked, json_t *overview)
{
    AUTO_FREE char *top = find_top(overview);
    if (!top)
        return -ENOMEM;
    json_for_each (game, games) {
        if (truth_of(game, "removed") && !leaves_link_dangling(games, game))
            continue;
        if (json_array_append_new(json_object_get(overview, "games"),
                                  describe_game(game, tracked, overview, top)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int ask(struct invocation *invocation, struct site *site, const char *operation,
               json_t **result)
{
    AUTO_JSON json_t *request = NULL;
    TRY(request_new(invocation, operation, &request));
    return site_call(site, request, result, &invocation->fault);
}

static int gather_overview(struct invocation *invocation, const char *store, json_t *overview,
                           json_t **games, json_t **stats)
{
    bool is_checking = invocation->flags[FLAG_CHECK] || invocation->flags[FLAG_PROMETHEUS];
    struct fault *fault = &invocation->fault;
    SITE(site);
    AUTO_JSON json_t *tracked = NULL;
    AUTO_JSON json_t *result = NULL;
    TRY(describe_store(store, overview, fault));
    if (!store_exists(store))
        return 0;
    bool scans = is_default_store(store) && !invocation->flags[FLAG_NO_SCAN];
    TRY(site_find(&site, store, fault));
    TRY(site_open(&site, scans ? SITE_WRITES_IF_ALLOWED : SITE_READS, fault));
    TRY(ask(invocation, &site, "tracked", &tracked));
    TRY(ask(invocation, &site, "games", &result));
    *games = json_incref(json_object_get(result, "games"));
    TRY(add_games(*games, json_object_get(tracked, "saves"), overview));
    AUTO_FREE char *mount = json_text_bytes(json_object_get(overview, "mount"));
    if (is_default_store(store))
        check_daemon(store, mount, is_checking, overview);
    return check_store(&site, is_checking, overview, stats, fault);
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

static int show_overview(struct invocation *invocation, const char *store)
{
    AUTO_JSON json_t *overview = json_pack("{s[] s[]}", "games", "problems");
    AUTO_JSON json_t *stored = NULL;
    AUTO_JSON json_t *stats = NULL;
    TRY(gather_overview(invocation, store, overview, &stored, &stats));
    if (printed_as_json(invocation, overview))
        return 0;
    const json_t *games = json_object_get(overview, "games");
    if (!json_array_size(games))
        say(is_default_store(store) ? NO_GAMES : "No saves yet.");
    json_for_each (game, games)
        print_game(game);
    if (is_default_store(store))
        games_print_unconnected(stored);
    if (!store_exists(store))
        return 0;
    putchar('\n');
    if (truth_of(overview, "running") && !truth_of(overview, "mounted"))
        say("The daemon runs with no mount here. It watches tracked games all the same.");
    print_scrub(json_object_get(overview, "scrub"));
    sync_status_print(json_object_get(overview, "sync"));
    print_remedies(overview, "");
    return 0;
}

int overview_for_checking(struct invocation *invocation, json_t **overview, json_t **stats)
{
    char store[PATH_MAX];
    struct name save;
    AUTO_JSON json_t *stored = NULL;
    *overview = json_pack("{s[] s[]}", "games", "problems");
    TRY(store_or_default(invocation->operands[0], store, &save, &invocation->fault));
    if (access(store, R_OK | X_OK) < 0 && errno == EACCES)
        return fail(&invocation->fault, -EACCES,
                    "permission denied: only root and the user who runs %s may check it", store);
    if (!store_exists(store))
        return fail(&invocation->fault, -ENOENT, "there is no store at %s", store);
    return gather_overview(invocation, store, *overview, &stored, stats);
}

json_t *overview_problems(const json_t *overview)
{
    json_t *all = json_copy(json_object_get(overview, "problems"));
    json_for_each (game, json_object_get(overview, "games"))
        json_array_extend(all, json_object_get(game, "problems"));
    return all;
}

static int check(struct invocation *invocation)
{
    AUTO_JSON json_t *overview = NULL;
    AUTO_JSON json_t *stats = NULL;
    TRY(overview_for_checking(invocation, &overview, &stats));
    AUTO_JSON json_t *problems = overview_problems(overview);
    int status = json_array_size(problems) ? EXIT_FAILURE : EXIT_SUCCESS;
    if (printed_as_json(invocation, overview))
        return status;
    print_remedies(overview, "");
    json_for_each (game, json_object_get(overview, "games")) {
        if (json_array_size(json_object_get(game, "problems")))
            say("%s:", text_of(game, "title"));
        print_remedies(game, "  ");
    }
    return status;
}

/* It asks no daemon, so it cannot tell a mount of one save from a mount of them all. */
static bool may_be_whole_store(const char *path)
{
    SITE(site);
    struct mount_entry mount;
    if (site_find(&site, path, NULL) < 0)
        return false;
    return strcmp(site.path, "/") == 0 || (mount_table_find_holder(site.real_path, &mount) == 0 &&
                                           strcmp(mount.directory, site.real_path) == 0);
}

int command_status_or_overview(struct invocation *invocation)
{
    if (invocation->flags[FLAG_CHECK] &&
        (invocation->flags[FLAG_AT] || invocation->flags[FLAG_ALL]))
        return misuse(invocation, "--check compares nothing, so leave out --at and --all");
    if (invocation->flags[FLAG_CHECK])
        return check(invocation);
    suspension_defer(true);
    if (invocation->count && !may_be_whole_store(invocation->operands[0]))
        return command_status(invocation);
    suspension_defer(false);
    char store[PATH_MAX];
    struct name save;
    TRY(store_or_default(invocation->operands[0], store, &save, &invocation->fault));
    if (save.text[0])
        return command_status(invocation);
    if (invocation->flags[FLAG_AT] || invocation->flags[FLAG_ALL])
        return misuse(invocation, "--at and --all need a save to compare");
    return show_overview(invocation, store);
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
