/* load. */
#include <string.h>

#include "fs/cli/request.h"
#include "fs/cli/terminal.h"

/* As `log` prints it, "v3", or bare. */
static int add_version(struct invocation *invocation, json_t *request)
{
    const char *text = invocation->flags[FLAG_VERSION];
    if (!text)
        return 0;
    const char *digits = text + (text[0] == 'v' || text[0] == 'V');
    size_t length = strspn(digits, "0123456789");
    if (!length || length > 18 || digits[length])
        return misuse(invocation, "'%s' is not a version; 'tractfs log' shows them, as v3", text);
    return json_put(request, "version", json_integer(strtoll(digits, NULL, 10)));
}

int command_load(struct invocation *invocation)
{
    const char *const *flags = invocation->flags;
    int choices = (invocation->count > 1) + (flags[FLAG_AT] != NULL);
    if (choices > 1)
        return misuse(invocation, "give either a checkpoint's name or --at, not both");
    if (choices && flags[FLAG_VERSION])
        return misuse(invocation, "--version chooses the checkpoint, so give no name and no --at");
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    TRY(request_new(invocation, "load", &request));
    TRY(add_version(invocation, request));
    request_set(request, "name", invocation->operands[1]);
    TRY(run_request(invocation, SITE_WRITES, request, NULL, &result));
    if (!result)
        return 0;
    const char *path = text_of(result, "path");
    say("Loaded %s into %s%s%s: %s changed", text_of(result, "checkpoint"), text_of(result, "save"),
        path[0] ? "/" : "", path, counted(number_of(result, "changed"), "file").text);
    if (number_of(result, "passed_over"))
        say("That is the checkpoint last saved or loaded, and passes over %s; 'tractfs undo' and "
            "then 'tractfs back' goes back one state at a time",
            counted(number_of(result, "passed_over"), "newer automatic checkpoint").text);
    if (text_of(result, "undo")[0])
        say("To undo this, run 'tractfs undo', or load %s", text_of(result, "undo"));
    return 0;
}
