/* load. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/boxes.h"
#include "fs/commands/inheritance.h"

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

/* The last operand, if it could name a checkpoint; else NULL. With --at it can only be a file. */
static const char *last_name(const struct invocation *invocation)
{
    const char *last = invocation->operands[invocation->count - 1];
    struct stat status;
    if (invocation->count == 1 || strchr(last, '/'))
        return NULL;
    return invocation->flags[FLAG_AT] && lstat(last, &status) == 0 ? NULL : last;
}

static int check_choices(struct invocation *invocation, const char *name)
{
    const char *const *flags = invocation->flags;
    size_t paths = invocation->count - (name != NULL);
    if (name && flags[FLAG_AT])
        return misuse(invocation, "give either a checkpoint's name or --at, not both");
    if (flags[FLAG_VERSION] && (name || flags[FLAG_AT]))
        return misuse(invocation, "--version chooses the checkpoint, so give no name and no --at");
    if (flags[FLAG_VERSION] && (paths > 1 || flags[FLAG_BOX]))
        return misuse(invocation, "--version is of one whole file; name a checkpoint instead");
    if (flags[FLAG_BOX] && paths > 1)
        return misuse(invocation, "--box takes one world, and then a checkpoint's name");
    return 0;
}

/* Gives the operand's path from the top of the first operand's store. */
static int locate(struct invocation *invocation, struct site *first, const char *operand,
                  json_t **located)
{
    SITE(site);
    AUTO_JSON json_t *holder = json_object();
    TRY(site_add_other(first, operand, holder, "path", &invocation->fault));
    TRY(site_find(&site, operand, &invocation->fault));
    TRY(request_add_exact_path(holder, &site));
    *located = json_incref(json_object_get(holder, "path"));
    return 0;
}

static int add_operands(struct invocation *invocation, struct site *site, const char *name,
                        json_t *request)
{
    struct stat status;
    json_t *others = json_array(), *located;
    TRY(json_put(request, "others", others));
    for (size_t i = 1; i < invocation->count - (name != NULL); i++) {
        TRY(locate(invocation, site, invocation->operands[i], &located));
        TRY(json_array_append_new(others, located) ? -ENOMEM : 0);
    }
    if (json_array_size(others) || invocation->flags[FLAG_BOX])
        TRY(request_add_exact_path(request, site));
    request_set(request, "name", name);
    /* Only the store knows whether it is a checkpoint too. */
    if (name && !invocation->flags[FLAG_BOX] && lstat(name, &status) == 0 &&
        locate(invocation, site, name, &located) == 0)
        TRY(json_put(request, "name_as_path", located));
    return 0;
}

static void print_dry_run(const json_t *result, const char *scope, const char *amount)
{
    const json_t *changes = json_object_get(result, "changes");
    uint64_t unnamed = number_of(result, "changed") - json_array_size(changes);
    say("Would load %s into %s: %s would change", text_of(result, "checkpoint"), scope, amount);
    print_changes(changes);
    if (unnamed)
        say("and %" PRIu64 " more", unnamed);
    if (text_of(result, "obstacle")[0])
        complain("it would be refused now: %s", text_of(result, "obstacle"));
}

static void print_cautions(const json_t *result)
{
    inheritance_print(result, "That is of an earlier world: ");
    if (number_of(result, "removed"))
        say("The checkpoint lacks %s of those, which the game will generate anew",
            counted(number_of(result, "removed"), "chunk").text);
}

static void print_load(const json_t *result)
{
    AUTO_FREE char *scope = describe_scope(result);
    bool is_box = text_of(result, "box")[0];
    char amount[2 * sizeof(struct words) + sizeof " in "];
    snprintf(amount, sizeof amount, "%s%s%s",
             is_box ? counted(number_of(result, "chunks"), "chunk").text : "", is_box ? " in " : "",
             counted(number_of(result, "changed"), "file").text);
    if (truth_of(result, "dry_run")) {
        print_dry_run(result, scope, amount);
        print_cautions(result);
        return;
    }
    say("Loaded %s into %s: %s changed", text_of(result, "checkpoint"), scope, amount);
    print_cautions(result);
    if (number_of(result, "passed_over"))
        say("That is the checkpoint last saved or loaded, and passes over %s; 'tractfs undo' and "
            "then 'tractfs back' goes back one state at a time",
            counted(number_of(result, "passed_over"), "newer automatic checkpoint").text);
    if (number_of(result, "chunks"))
        say("Players' inventories stay as they are, so items that were taken from there now exist "
            "twice");
    if (text_of(result, "undo")[0])
        say("To undo this, run 'tractfs undo', or load %s", text_of(result, "undo"));
}

int command_load(struct invocation *invocation)
{
    const char *name = last_name(invocation);
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    SITE(site);
    TRY(request_new(invocation, "load", &request));
    TRY(request_add_box(invocation, request));
    TRY(check_choices(invocation, name));
    TRY(add_version(invocation, request));
    TRY(site_find(&site, invocation->operands[0], &invocation->fault));
    TRY(add_operands(invocation, &site, name, request));
    TRY(site_call_once(&site, invocation->flags[FLAG_DRY_RUN] ? SITE_READS : SITE_WRITES, request,
                       &result, &invocation->fault));
    if (!printed_as_json(invocation, result))
        print_load(result);
    return 0;
}
