/* The table of operations, and the checks that come before each. */
#include "fs/control/operations.h"

#include <string.h>

#include "fs/control/access.h"
#include "fs/control/call.h"
#include "fs/control/game_operations.h"
#include "fs/control/tracked_calls.h"

/* Tells a command where in the store the directory that it opened lies. */
static int operation_locate(struct call *call)
{
    const char *at = call->context->at;
    return call_answer(call, json_pack("{so}", "path", json_text(at ? at : "")));
}

#define TARGET_STATE (TARGET_SAVE | TARGET_CHECKPOINT)

static const struct operation operations[] = {
    {"locate", operation_locate, TARGET_ANY, ANYONE, BRIEF},
    {"save", operation_save, TARGET_SAVE, SAVE_OWNER, LONG_IF_TRACKED},
    {"load", operation_load, TARGET_STATE | TARGET_INSIDE, SAVE_OWNER, LONG_IF_TRACKED},
    {"back", operation_back, TARGET_SAVE | TARGET_INSIDE, SAVE_OWNER, LONG_IF_TRACKED},
    {"timeline", operation_timeline, TARGET_SAVE | TARGET_INSIDE, SAVE_OWNER, LONG_IF_TRACKED},
    {"undo", operation_undo, TARGET_SAVE | TARGET_INSIDE, SAVE_OWNER, LONG_IF_TRACKED},
    {"forget", operation_forget, TARGET_SAVE, SAVE_OWNER, BRIEF},
    {"fork", operation_fork, TARGET_STATE, SAVE_OWNER, LONG_IF_TRACKED},
    {"rm", operation_remove, TARGET_STATE, SAVE_OWNER, BRIEF},
    {"undelete", operation_undelete, TARGET_TOP | TARGET_STATE, ANYONE, BRIEF},
    {"pin", operation_pin, TARGET_STATE, SAVE_OWNER, LONG_IF_TRACKED},
    {"freeze", operation_freeze, TARGET_SAVE, SAVE_OWNER, BRIEF},
    {"thaw", operation_thaw, TARGET_ANY, ANYONE, BRIEF},
    {"list", operation_list, TARGET_TOP | TARGET_SAVE | TARGET_CHECKPOINTS_DIRECTORY, SAVE_OWNER,
     LONG_IF_TRACKED},
    {"log", operation_log, TARGET_STATE | TARGET_INSIDE, SAVE_OWNER, LONG},
    {"status", operation_status, TARGET_STATE | TARGET_INSIDE, SAVE_OWNER, LONG},
    {"diff", operation_diff, TARGET_STATE | TARGET_INSIDE, SAVE_OWNER, LONG},
    {"reclaim", operation_reclaim, TARGET_TOP | TARGET_SAVE, PRIVILEGED, LONG},
    {"config", operation_config, TARGET_TOP | TARGET_SAVE, PRIVILEGED, BRIEF},
    {"stats", operation_stats, TARGET_TOP | TARGET_SAVE, PRIVILEGED, BRIEF},
    {"check", operation_check, TARGET_TOP | TARGET_SAVE, PRIVILEGED, LONG},
    {"du", operation_usage, TARGET_TOP | TARGET_STATE | TARGET_CHECKPOINTS_DIRECTORY, PRIVILEGED,
     LONG},
    {"extract", operation_extract, TARGET_STATE | TARGET_INSIDE, PRIVILEGED, LONG},
    {"map", operation_map, TARGET_SAVE | TARGET_INSIDE, PRIVILEGED, LONG},
    {0}};

static const struct operation *const families[] = {operations, transfer_operations, game_operations,
                                                   tracking_operations};

static const struct operation *find(json_t *request)
{
    const char *name = json_string_value(json_object_get(request, "op"));
    for (size_t i = 0; name && i < COUNT_OF(families); i++)
        for (const struct operation *operation = families[i]; operation->name; operation++)
            if (strcmp(operation->name, name) == 0)
                return operation;
    return NULL;
}

bool operation_is_long(json_t *request)
{
    const struct operation *operation = find(request);
    if (operation && operation->length == LONG_IF_TRACKED)
        return json_is_true(json_object_get(request, "has_tracked"));
    return operation && operation->length == LONG;
}

static int run_checked(struct call *call, const char *name)
{
    const struct operation *operation = find(call->request);
    if (!operation)
        return fail(call->fault, -ENOSYS,
                    "the daemon does not know '%s'; if tractfs was upgraded, mount the store again",
                    name);
    struct target *target = &call->target;
    if (operation->audience == PRIVILEGED)
        TRY(access_require_privilege(call, name));
    TRY(call_target(call, "path", operation->shapes, target));

    int error = 0;
    if (operation->audience == SAVE_OWNER && target->save.text[0])
        error = access_require_owner(call, target->save.text);
    if (error == 0)
        error = tracked_call_run(call, operation);
    return call_explain_missing(call, target, error);
}

int operation_run(struct operation_context *context, json_t *request, json_t **result,
                  struct fault *fault)
{
    const char *name = json_string_value(json_object_get(request, "op"));
    *result = NULL;
    if (!name)
        return fail(fault, -EINVAL, "the request names no operation");

    struct fault described = {""};
    struct call call = {
        .context = context, .store = context->store, .request = request, .fault = &described};
    int error = run_checked(&call, name);
    if (error == 0 && !call.result)
        error = call_answer(&call, json_object());
    if (error < 0) {
        json_decref(call.result);
        if (!described.text[0])
            return fail(fault, error, "%s failed: %s", name, fault_reason(error));
        return fail(fault, error, "%s", described.text);
    }
    *result = call.result;
    return 0;
}
