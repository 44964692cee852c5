/* scan: the saves that are on this machine, and tracking them all at once. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/terminal.h"
#include "fs/games/finder.h"
#include "fs/games/game.h"
#include "fs/games/manifest.h"
#include "fs/players/autostart.h"
#include "fs/players/game_list.h"
#include "fs/players/track.h"
#include "fs/tracking/connection.h"

static bool has_drive_c(const char *directory, const char *below, char prefix[PATH_MAX])
{
    char joined[PATH_MAX];
    AUTO_TEXTS struct texts names = {0};
    if (path_join(joined, directory, below) < 0 || !realpath(joined, prefix))
        return false;
    texts_add_names(&names, prefix);
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.items[i], "drive_c") == 0)
            return true;
    return false;
}

/* People also give drive_c itself, or Proton's directory above the prefix. */
static int add_prefix(const char *given, struct texts *prefixes, struct fault *fault)
{
    char prefix[PATH_MAX];
    if (access(given, R_OK) < 0)
        return fail(fault, -ENOENT, "cannot use the prefix %s: %s", given, strerror(errno));
    bool is_drive = fnmatch("*drive_c?(/)", given, FNM_CASEFOLD | FNM_EXTMATCH) == 0;
    if (has_drive_c(given, is_drive ? ".." : ".", prefix) || has_drive_c(given, "pfx", prefix))
        return texts_include(prefixes, prefix);
    return fail(fault, -ENOENT, "%s is not a Wine prefix: it has no drive_c", given);
}

static int search(struct invocation *invocation, char manifest[PATH_MAX], struct findings *findings)
{
    struct fault *fault = &invocation->fault;
    const char *const *flags = invocation->flags;
    AUTO_TEXTS struct texts prefixes = {0};
    AUTO_FREE char *list = strdup(flags[FLAG_PREFIX] ? flags[FLAG_PREFIX] : "");
    for (char *rest = list; flags[FLAG_PREFIX] && rest;)
        TRY(add_prefix(strsep(&rest, "\n"), &prefixes, fault));
    if (flags[FLAG_MANIFEST])
        snprintf(manifest, PATH_MAX, "%s", flags[FLAG_MANIFEST]);
    else if (!manifest_find(manifest))
        return fail(
            fault, -ENOENT,
            "scan needs Ludusavi's manifest of games, and found none. Run Ludusavi once, or "
            "download %s and give it with --manifest FILE",
            MANIFEST_ADDRESS);
    TRY(findings_search(manifest, &prefixes, findings, fault));
    for (size_t i = 0; i < findings->problems.count; i++)
        complain("%s; the games that it tells of may be missed", findings->problems.items[i]);
    return 0;
}

/* "tracked", "adopted" or NULL. */
static const char *protection_of(const struct found_path *found)
{
    char real[PATH_MAX], whole[2 * PATH_MAX], mount_point[PATH_MAX];
    struct mount_entry mount;
    struct tracked_path place;
    if (path_resolve(found->path, real, NULL) < 0)
        return NULL;
    if (mount_table_find_holder(real, &mount) == 0 ||
        (default_path("mnt", mount_point, NULL) == 0 && path_is_within(real, mount_point)))
        return "adopted";
    snprintf(whole, sizeof whole, "%s%s%s", real, found->last ? "/" : "",
             found->last ? found->last : "");
    return connection_find(whole, &place) == 0 ? "tracked" : NULL;
}

/* Where several games name the same files, one of them gets them: the one that takes in more, or
 * else the one that is installed, or else the first. */
static const struct finding *find_holder(const struct findings *findings, const struct finding *own,
                                         const struct found_path *found)
{
    for (const struct finding *other = findings->items; other < findings->items + findings->count;
         other++) {
        bool comes_first =
            other->is_installed == own->is_installed ? other < own : other->is_installed;
        for (size_t i = 0; other != own && i < other->count; i++) {
            const struct found_path *theirs = &other->paths[i];
            if (!theirs->width.too_wide && found_path_is_within(found, theirs) &&
                (comes_first || !found_path_is_within(theirs, found)))
                return other;
        }
    }
    return NULL;
}

static void append(json_t *object, const char *key, json_t *item)
{
    if (json_array_append_new(json_object_get(object, key), item) < 0)
        out_of_memory();
}

/* Of the paths that nothing protects. */
static int identify(const json_t *found, struct texts *paths, json_t **identified,
                    struct fault *fault)
{
    AUTO_GAME struct game game = {.steam_id = number_of(found, "steam_id")};
    snprintf(game.title.text, sizeof game.title.text, "%s", text_of(found, "title"));
    TRY(texts_from_json(paths, json_object_get(found, "unprotected")));
    TRY(game_identify((const char *const *)paths->items, paths->count, NULL, &game, fault));
    *identified = game_to_json(&game);
    return *identified ? 0 : -ENOMEM;
}

/* Tracking may put the files of that save in place, so the preview must say if there is one. */
static void add_stored_save(json_t *found)
{
    AUTO_TEXTS struct texts paths = {0};
    AUTO_JSON json_t *game = NULL;
    AUTO_JSON json_t *choice = NULL;
    struct fault fault;
    json_object_set_new(found, "reconnects", json_null());
    if (!json_array_size(json_object_get(found, "unprotected")) || !default_store_exists() ||
        identify(found, &paths, &game, &fault) < 0)
        return;
    json_t *request = json_pack("{ss sO sb}", "op", "choose-save", "game", game, "has_files", true);
    if (default_store_call(NULL, SITE_READS, request, &choice, &fault) == 0 &&
        truth_of(choice, "reconnects"))
        json_object_set(found, "reconnects", json_object_get(choice, "save"));
}

static json_t *describe(const struct findings *findings, const struct finding *finding)
{
    json_t *game =
        json_pack("{so so s[] s[] s[] sn}", "title", json_text(finding->title.text), "steam_id",
                  finding->steam_id ? json_integer(finding->steam_id) : json_null(), "paths",
                  "unprotected", "left_out", "shared_with");
    struct width total = {0};
    const char *protection = NULL;
    for (const struct found_path *found = finding->paths; found < finding->paths + finding->count;
         found++) {
        AUTO_FREE char *path = found_path_glob(found);
        if (!path)
            out_of_memory();
        if (found->width.too_wide) {
            append(game, "left_out",
                   json_pack("{so ss}", "path", json_text(path), "reason", found->width.too_wide));
            continue;
        }
        append(game, "paths", json_text(path));
        total.files += found->width.files;
        total.size += found->width.size;
        const struct finding *holder = find_holder(findings, finding, found);
        const char *kind = protection_of(found);
        if (holder)
            request_set(game, "shared_with", holder->title.text);
        if (kind)
            protection = kind;
        else if (!holder)
            append(game, "unprotected", json_text(path));
    }
    if (json_array_size(json_object_get(game, "unprotected")))
        protection = NULL;
    if (json_object_update_new(game, json_pack("{sI sI sb ss?}", "files", (json_int_t)total.files,
                                               "size", (json_int_t)total.size, "protected",
                                               protection != NULL, "protection", protection)) < 0)
        out_of_memory();
    add_stored_save(game);
    return game;
}

static void describe_all(const struct findings *findings, json_t *result)
{
    json_object_set_new(result, "games", json_array());
    for (size_t i = 0; i < findings->count; i++)
        append(result, "games", describe(findings, &findings->items[i]));
}

static void print_game(const json_t *game)
{
    const json_t *paths = json_object_get(game, "paths");
    const json_t *left_out = json_object_get(game, "left_out");
    if (json_array_size(paths))
        say("%s: %s in %s, %s", text_of(game, "title"), human_size(number_of(game, "size")).text,
            counted(number_of(game, "files"), "file").text,
            truth_of(game, "protected") ? text_of(game, "protection") : "not protected");
    else
        say("%s:", text_of(game, "title"));
    for (size_t i = 0; i < json_array_size(paths); i++) {
        AUTO_FREE char *path = json_text_bytes(json_array_get(paths, i));
        say("  %s", path);
    }
    if (text_of(game, "reconnects")[0])
        say("  tracking replaces these files with the store's save '%s', unless they go on from "
            "it; the other side is kept as a checkpoint",
            text_of(game, "reconnects"));
    if (text_of(game, "shared_with")[0])
        say("  shares files with %s, and they are kept in its save", text_of(game, "shared_with"));
    for (size_t i = 0; i < json_array_size(left_out); i++)
        say("  left out as too wide, since %s: %s", text_of(json_array_get(left_out, i), "reason"),
            text_of(json_array_get(left_out, i), "path"));
}

static size_t count_unprotected(const json_t *games)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(games); i++)
        count += json_array_size(json_object_get(json_array_get(games, i), "unprotected")) > 0;
    return count;
}

static bool is_confirmed(size_t count)
{
    char answer[16];
    fflush(stdout);
    fprintf(stderr, "Track the %s that nothing protects? [y/N] ", counted(count, "game").text);
    return fgets(answer, sizeof answer, stdin) && strchr("yY", answer[strspn(answer, " ")]);
}

static int track_game(const json_t *found, bool may_ask, json_t **result, struct fault *fault)
{
    AUTO_TEXTS struct texts paths = {0};
    AUTO_JSON json_t *game = NULL;
    TRY(identify(found, &paths, &game, fault));
    struct track_order order = {.paths = (const char *const *)paths.items,
                                .count = paths.count,
                                .game = game,
                                .choice.may_ask = may_ask};
    return track_paths(&order, result, fault);
}

/* One game that fails does not stop the others. Returns how many did. */
static size_t track_all(json_t *result, bool is_quiet)
{
    const json_t *games = json_object_get(result, "games");
    size_t failures = 0;
    for (size_t i = 0; i < json_array_size(games); i++) {
        const json_t *game = json_array_get(games, i);
        AUTO_JSON json_t *tracked = NULL;
        struct fault fault = {""};
        if (!json_array_size(json_object_get(game, "unprotected")))
            continue;
        int error = track_game(game, !is_quiet && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
                               &tracked, &fault);
        if (error) {
            complain("cannot track %s: %s", text_of(game, "title"),
                     fault.text[0] ? fault.text : fault_reason(error));
            failures++;
            continue;
        }
        append(result, "tracked", json_incref(tracked));
        if (!is_quiet)
            track_print(tracked);
    }
    return failures;
}

/* What was found is worth showing even if the store cannot be read. */
static void add_unconnected(json_t *result, bool is_quiet)
{
    struct fault fault;
    AUTO_JSON json_t *stored = NULL;
    if (games_read(&stored, &fault) < 0)
        complain("%s", fault.text);
    for (size_t i = 0; i < json_array_size(stored); i++) {
        json_t *game = json_array_get(stored, i);
        if (!game_is_unconnected(game))
            continue;
        AUTO_FREE char *command = game_connecting_command(game);
        append(result, "unconnected",
               json_pack("{sO sO sO so}", "title", json_object_get(game, "title"), "save",
                         json_object_get(game, "save"), "origin", json_object_get(game, "origin"),
                         "remedy", json_text(command)));
    }
    if (!is_quiet)
        games_print_unconnected(stored);
}

int command_scan(struct invocation *invocation)
{
    char manifest[PATH_MAX];
    AUTO(findings_free) struct findings findings = {0};
    TRY(search(invocation, manifest, &findings));
    AUTO_JSON json_t *result = json_pack("{so s[] s[] s[]}", "manifest", json_text(manifest),
                                         "games", "tracked", "unconnected");
    describe_all(&findings, result);
    const json_t *games = json_object_get(result, "games");
    bool is_json = invocation->flags[FLAG_JSON];
    for (size_t i = 0; !is_json && i < json_array_size(games); i++)
        print_game(json_array_get(games, i));
    if (!is_json && !findings.count)
        say("Found no saves of the games in %s; 'tractfs track PATH' protects any other.",
            manifest);

    size_t unprotected = count_unprotected(games);
    size_t failures = 0;
    bool asks = isatty(STDIN_FILENO) && !is_json;
    if (unprotected && invocation->flags[FLAG_TRACK]) {
        if (asks && !is_confirmed(unprotected))
            return fail(&invocation->fault, -ECANCELED, "nothing was tracked");
        failures = track_all(result, is_json);
        describe_all(&findings, result);
        if (!is_json)
            autostart_mention();
    } else if (unprotected && !is_json) {
        say("Add --track to protect %s.", counted(unprotected, "game").text);
    }
    add_unconnected(result, is_json);
    if (is_json)
        print_json(result);
    return failures ? EXIT_FAILURE : 0;
}
