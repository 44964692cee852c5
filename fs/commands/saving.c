/* save, fork, forget, rm, undelete, pin and note. */
#include <string.h>

#include "fs/cli/meter.h"
#include "fs/cli/request.h"
#include "fs/cli/terminal.h"
#include "fs/commands/inheritance.h"
#include "fs/commands/syncing.h"
#include "fs/control/hooks.h"
#include "fs/players/game_list.h"
#include "fs/players/links.h"

int command_save(struct invocation *invocation)
{
    bool replace = invocation->flags[FLAG_REPLACE];
    if (replace && invocation->count < 2)
        return misuse(invocation, "--replace needs the name of the checkpoint to replace");
    if (replace && invocation->flags[FLAG_AUTO])
        return misuse(invocation, "--replace is for named checkpoints, so leave out --auto");
    /* One that a checkpoint's own hook runs would wait for that checkpoint. */
    const char *within = getenv(HOOK_VARIABLE);
    bool is_nested = within && strcmp(within, ON_PROBLEM_PROPERTY) != 0;
    AUTO_JSON json_t *request =
        json_pack("{ss sb sb sb sb}", "op", "save", "replace", replace, "automatic",
                  invocation->flags[FLAG_AUTO] != NULL, "exact", true, "hooks",
                  !is_nested && !invocation->flags[FLAG_FORCE]);
    AUTO_JSON json_t *result = NULL;
    SITE(site);
    progress_keep_out_of_logs();
    request_set(request, "name", invocation->operands[1]);
    TRY(site_find(&site, invocation->operands[0], &invocation->fault));
    TRY(site_call_once(&site, SITE_WRITES, request, &result, &invocation->fault));
    if (!printed_as_json(invocation, result) && text_of(result, "checkpoint")[0])
        say("%s", text_of(result, "checkpoint"));
    if (!text_of(result, "failure")[0])
        return 0;
    complain("the checkpoint was taken, but %s", text_of(result, "failure"));
    return EXIT_FAILURE;
}

int command_forget(struct invocation *invocation)
{
    if (invocation->count == 2)
        return command_forget_remote(invocation);
    AUTO_JSON json_t *result = NULL;
    AUTO_JSON json_t *request = json_pack("{ss sb}", "op", "forget", "inherited",
                                          invocation->flags[FLAG_INHERITED] != NULL);
    TRY(run_request(invocation, SITE_WRITES, request, NULL, &result));
    if (result)
        say("Removed %s of %s; until a reclaim, 'tractfs undelete' with the save alone brings them "
            "back",
            counted(number_of(result, "checkpoints"), "checkpoint").text, text_of(result, "save"));
    return 0;
}

int command_fork(struct invocation *invocation)
{
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    TRY(request_new(invocation, "fork", &request));
    TRY(run_request(invocation, SITE_WRITES, request, "new", &result));
    if (!result)
        return 0;
    const char *checkpoint = text_of(result, "checkpoint");
    say("Forked %s from %s%s%s", text_of(result, "save"), text_of(result, "from"),
        checkpoint[0] ? " at " : "", checkpoint);
    return 0;
}

/* If the path is a save of the default store that has a link, gives that link. */
static char *link_of_save_at(const char *path)
{
    SITE(site);
    AUTO_JSON json_t *games = NULL;
    if (site_find(&site, path, NULL) < 0 || !is_default_store(site.store_path) ||
        strstr(site.real_path, "/" CHECKPOINTS_NAME "/") || games_read(&games, NULL) < 0)
        return NULL;
    json_for_each (game, games)
        if (strcmp(text_of(game, "save"), basename(site.real_path)) == 0 && game_is_linked(game))
            return json_text_bytes(json_object_get(game, "link"));
    /* It may have been adopted before links were recorded. */
    char link[PATH_MAX], target[1];
    if (locate_last_link(path, link, NULL) == 0 && readlink(link, target, sizeof target) > 0)
        return strdup(link);
    return NULL;
}

int command_rm(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    AUTO_FREE char *link =
        invocation->flags[FLAG_AT] ? NULL : link_of_save_at(invocation->operands[0]);
    int status = run_simple(invocation, "rm", SITE_WRITES, NULL, &result);
    if (!status && link)
        complain("the link %s stays, and now dangles, so the game cannot save there; remove the "
                 "link to let it start afresh, or undelete the save and eject it to keep the files",
                 link);
    if (status || !result)
        return status;
    if (text_of(result, "checkpoint")[0])
        say("Removed the checkpoint %s of %s; until a reclaim, 'tractfs undelete' brings it back",
            text_of(result, "checkpoint"), text_of(result, "save"));
    else
        say("Removed %s; until a reclaim, 'tractfs undelete' brings it back",
            text_of(result, "save"));
    inheritance_print(result, "Its space stays in use: ");
    if (truth_of(result, "untracked"))
        say("It is no longer tracked, and the game's own files stay as they are.");
    return 0;
}

int command_undelete(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    int status = run_simple(invocation, "undelete", SITE_WRITES, "name", &result);
    if (status == -EINVAL && invocation->count == 1)
        return -EUSAGE;
    if (status || !result)
        return status;
    if (text_of(result, "checkpoint")[0])
        say("Brought back the checkpoint %s of %s", text_of(result, "checkpoint"),
            text_of(result, "save"));
    else if (number_of(result, "checkpoints"))
        say("Brought back %s of %s", counted(number_of(result, "checkpoints"), "checkpoint").text,
            text_of(result, "save"));
    else
        say("Brought back %s", text_of(result, "save"));
    return 0;
}

/* For SAVE CHECKPOINT WORD, in which a path or --at can stand for the first two. */
static int run_on_checkpoint(struct invocation *invocation, const char *operation,
                             enum site_use use, const char *word_key, json_t **result)
{
    AUTO_JSON json_t *request = NULL;
    TRY(request_new(invocation, operation, &request));
    request_set(request, "name", invocation->operands[1]);
    TRY(json_put(request, "automatic", json_boolean(invocation->flags[FLAG_AUTO])));
    request_set(request, word_key, invocation->count > 2 ? invocation->operands[2] : NULL);
    return run_request(invocation, use, request, NULL, result);
}

int command_pin(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    TRY(run_on_checkpoint(invocation, "pin", SITE_WRITES, "as", &result));
    if (result)
        say("%s", text_of(result, "checkpoint"));
    return 0;
}

int command_note(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    enum site_use use = invocation->count > 1 ? SITE_WRITES_IF_ALLOWED : SITE_READS;
    TRY(run_on_checkpoint(invocation, "note", use, "text", &result));
    for (const char *rest = text_of(result, "note"); *rest; rest += *rest == '\n') {
        int length = (int)strcspn(rest, "\n");
        say("%.*s", length, rest);
        rest += length;
    }
    return 0;
}
