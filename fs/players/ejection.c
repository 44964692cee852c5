/* eject: plain files again, for one adopted directory or for every game. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "fs/cli/request.h"
#include "fs/players/game_list.h"
#include "fs/players/links.h"
#include "fs/players/old_links.h"
#include "fs/players/track.h"
#include "fs/players/tree_copy.h"
#include "fs/system/plain_tree.h"

static int eject(const char *given, json_t **result, struct fault *fault)
{
    char link[PATH_MAX], save[PATH_MAX], draft[LONG_PATH];
    struct mount_entry mount;
    TRY(locate_last_link(given, link, fault));
    TRY(default_store_mount_for(link, fault));
    if (path_resolve(link, save, NULL) < 0 || strcmp(save, link) == 0 ||
        mount_table_find_holder(save, &mount) < 0 ||
        basename(save) != save + strlen(mount.directory) + 1)
        return fail(fault, -EINVAL,
                    "%s is not an adopted directory, which is a link to a mounted save", given);
    if (access(save, F_OK) < 0 && errno == ENOENT)
        return fail(fault, -ENOENT,
                    "%s leads to a save that was removed; 'tractfs undelete' brings it back",
                    given);
    TRY(refuse_if_in_use(save, fault));
    AUTO_CLOSE int parent = open_parent(link);
    if (flock(parent, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return fail(fault, -EBUSY, "another eject is at work beside %s; wait for it to end", link);
    /* The same name each time, so that what an interrupted eject left does not pile up. */
    snprintf(draft, sizeof draft, "%.*s.ejecting-%016llx", (int)(basename(link) - link), link,
             (unsigned long long)hash_short(view_of_string(link), 0));
    remove_tree(draft);
    if (mkdir(draft, 0700) < 0)
        return fail(fault, -EIO, "cannot make a directory beside %s: %s", link, strerror(errno));
    int error = tree_copy(save, draft, fault);
    if (error) {
        remove_tree(draft);
        return fail(fault, error, "%s; %s is as it was", fault->text, link);
    }
    TRY(exchange_names(link, draft, fault));
    unlink(draft);
    warn_of_stragglers(save, link);
    played_path_remember(link);
    /* If this fails, the only harm is that `status` reports the link as replaced. */
    site_call_at(save, json_pack("{ss so}", "op", "link", "left", json_text(link)), NULL, NULL);
    *result = json_pack("{so so}", "directory", json_text(link), "path", json_text(save));
    return 0;
}

/* With these problems the store may have the only whole copy of a tracked game's files. */
static int refuse_if_files_are_owed(const json_t *game, const json_t *tracked, struct fault *fault)
{
    const json_t *problems = json_object_get(game_among(tracked, game), "problems");
    json_for_each (problem, problems) {
        const char *kind = text_of(problem, "kind");
        if (strcmp(kind, "missing") == 0 || strcmp(kind, "unplugged") == 0 ||
            strcmp(kind, "emptied") == 0 || strcmp(kind, "unfinished") == 0)
            return fail(fault, -ENOENT,
                        "%s stays tracked, since its files may be only in the store: %s; %s",
                        text_of(game, "title"), text_of(problem, "message"),
                        text_of(problem, "remedy"));
    }
    return 0;
}

/* For a save that is neither tracked nor linked. */
static bool is_only_in_store(const json_t *game)
{
    return !truth_of(game, "removed") && !truth_of(game, "copy") && !truth_of(game, "was_left") &&
           json_integer_value(json_object_get(game, "files")) > 0;
}

static int release(const json_t *game, const json_t *tracked, json_t *all, bool is_quiet,
                   struct fault *fault)
{
    if (truth_of(game, "tracked")) {
        TRY(refuse_if_files_are_owed(game, tracked, fault));
        AUTO_FREE char *save = json_text_bytes(json_object_get(game, "save"));
        TRY(default_store_call(save, SITE_WRITES, json_pack("{ss}", "op", "untrack"), NULL, fault));
        json_array_append(json_object_get(all, "untracked"), json_object_get(game, "save"));
        if (!is_quiet)
            say("%s is no longer tracked; its files are as they were", text_of(game, "title"));
    } else if (game_is_linked(game)) {
        AUTO_FREE char *link = json_text_bytes(json_object_get(game, "link"));
        AUTO_JSON json_t *result = NULL;
        TRY(eject(link, &result, fault));
        json_array_append(json_object_get(all, "ejected"), result);
        if (!is_quiet)
            say("%s holds plain files again", link);
    } else if (!is_only_in_store(game)) {
        return 0;
    } else if (game_is_unconnected(game)) {
        /* It came from a remote, which has it too. */
        complain("%s is not connected here, so its files may be only in the store",
                 text_of(game, "title"));
    } else {
        return fail(fault, -ENOENT,
                    "no link to the save '%s' was found, so its files are only in the store; eject "
                    "its link if it has one, or copy them out of the mount and 'tractfs rm' it",
                    text_of(game, "save"));
    }
    return 0;
}

/* One game that fails does not stop the others. */
static int eject_all(struct invocation *invocation)
{
    AUTO_JSON json_t *games = NULL;
    AUTO_JSON json_t *all = json_pack("{s[] s[]}", "ejected", "untracked");
    bool is_json = invocation->flags[FLAG_JSON];
    size_t failures = 0;
    AUTO_JSON json_t *tracked = NULL;
    TRY(tracked_list(&tracked, &invocation->fault));
    TRY(games_read(&games, &invocation->fault));
    old_links_find(games, true);
    json_for_each (game, games) {
        struct fault fault = {""};
        if (release(game, tracked, all, is_json, &fault) < 0) {
            complain("%s", fault.text);
            failures++;
        }
    }
    if (is_json)
        print_json(all);
    if (failures)
        return fail(&invocation->fault, -EIO, "could not let go of %s; keep the store for now",
                    counted(failures, "game").text);
    if (!is_json)
        say("No game is tracked or adopted now. The checkpoints stay in the store.");
    return 0;
}

int command_eject(struct invocation *invocation)
{
    if (invocation->flags[FLAG_ALL] && invocation->count)
        return misuse(invocation, "give either a directory or --all, not both");
    if (invocation->flags[FLAG_ALL])
        return eject_all(invocation);
    if (!invocation->count)
        return misuse(invocation, "give the adopted directory, or --all");
    AUTO_JSON json_t *result = NULL;
    TRY(eject(invocation->operands[0], &result, &invocation->fault));
    if (printed_as_json(invocation, result))
        return 0;
    say("%s holds plain files again", text_of(result, "directory"));
    say("Its checkpoints stay in %s until you remove that with 'tractfs rm'.",
        text_of(result, "path"));
    return 0;
}
