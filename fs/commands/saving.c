/* save, load, fork, rm, undelete and pin. */
#include "fs/commands/request.h"
#include "fs/commands/terminal.h"

int command_save(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    int status = run_simple(invocation, "save", SITE_WRITES, "name", &result);
    if (!status && result)
        say("%s", text_of(result, "checkpoint"));
    return status;
}

int command_load(struct invocation *invocation)
{
    if (invocation->count > 1 && invocation->flags[FLAG_AT])
        return misuse(invocation, "give either a checkpoint's name or --at, not both");
    AUTO_JSON json_t *result = NULL;
    int status = run_simple(invocation, "load", SITE_WRITES, "name", &result);
    if (status || !result)
        return status;
    const char *path = text_of(result, "path");
    say("Loaded %s into %s%s%s: %s changed", text_of(result, "checkpoint"), text_of(result, "save"),
        path[0] ? "/" : "", path, counted(number_of(result, "changed"), "area").text);
    if (text_of(result, "undo")[0])
        say("To undo this, load %s", text_of(result, "undo"));
    return 0;
}

int command_fork(struct invocation *invocation)
{
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    int status = request_new(invocation, "fork", &request);
    if (status || (status = run_request(invocation, SITE_WRITES, request, "new", &result)) ||
        !result)
        return status;
    const char *checkpoint = text_of(result, "checkpoint");
    say("Forked %s from %s%s%s", text_of(result, "save"), text_of(result, "from"),
        checkpoint[0] ? " at " : "", checkpoint);
    return 0;
}

int command_rm(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    int status = run_simple(invocation, "rm", SITE_WRITES, NULL, &result);
    if (status || !result)
        return status;
    if (text_of(result, "checkpoint")[0])
        say("Removed the checkpoint %s of %s", text_of(result, "checkpoint"),
            text_of(result, "save"));
    else
        say("Removed %s; until a reclaim, 'tractfs undelete' brings it back",
            text_of(result, "save"));
    return 0;
}

int command_undelete(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    int status = run_simple(invocation, "undelete", SITE_WRITES, "name", &result);
    if (status == -EINVAL && invocation->count == 1)
        return usage_error(invocation);
    if (!status && result)
        say("Brought back %s", text_of(result, "save"));
    return status;
}

int command_pin(struct invocation *invocation)
{
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    int status = request_new(invocation, "pin", &request);
    if (status)
        return status;
    request_set(request, "name", invocation->operands[1]);
    request_set(request, "as", invocation->count > 2 ? invocation->operands[2] : NULL);
    TRY(run_request(invocation, SITE_WRITES, request, NULL, &result));
    if (result)
        say("%s", text_of(result, "checkpoint"));
    return 0;
}
