/* The table of operations, and the checks that come before each. */
#include "fs/control/operations.h"

#include <string.h>

#include "fs/control/access.h"
#include "fs/control/call.h"
#include "fs/control/hooked_calls.h"
#include "fs/control/tracked_calls.h"

/* Tells a command where in the store the directory that it opened lies. */
static int operation_locate(struct call *call)
{
    const char *at = call->context->at;
    return call_answer(call, json_pack("{so}", "path", json_text(at ? at : "")));
}

#define TOP TARGET_TOP
#define SAVE TARGET_SAVE
#define STATE (TARGET_SAVE | TARGET_CHECKPOINT)
#define HISTORY TARGET_CHECKPOINTS_DIRECTORY
#define INSIDE TARGET_INSIDE
#define ANY TARGET_ANY

/* clang-format off */
static const struct operation operations[] = {
    {"save",         operation_save,        SAVE,                  SAVE_OWNER, LONG_IF_TRACKED, SAVES_FILES, ITS_SAVE},
    {"load",         operation_load,        STATE | INSIDE,        SAVE_OWNER, LONG_IF_TRACKED, LOADS_FILES, ITSELF_OR_SAVE},
    {"forget",       operation_forget,      SAVE,                  SAVE_OWNER, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"fork",         operation_fork,        STATE,                 SAVE_OWNER, LONG_IF_TRACKED, TRY_SCAN,    ITS_SAVE},
    {"rm",           operation_remove,      STATE,                 SAVE_OWNER, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"undelete",     operation_undelete,    TOP | STATE,           ANYONE,     BRIEF,           NO_SCAN,     ITS_SAVE},
    {"pin",          operation_pin,         STATE,                 SAVE_OWNER, LONG_IF_TRACKED, TRY_SCAN,    ITS_SAVE},
    {"note",         operation_note,        STATE,                 SAVE_OWNER, LONG_IF_TRACKED, TRY_SCAN,    ITS_SAVE},
    {"freeze",       operation_freeze,      SAVE,                  SAVE_OWNER, BRIEF,           TRY_SCAN,    ITS_SAVE},
    {"thaw",         operation_thaw,        ANY,                   ANYONE,     BRIEF,           NO_SCAN,     ITS_SAVE},

    {"back",         operation_back,        SAVE | INSIDE,         SAVE_OWNER, LONG_IF_TRACKED, LOADS_FILES, ITSELF_OR_SAVE},
    {"earlier",      operation_earlier,     SAVE | INSIDE,         SAVE_OWNER, LONG_IF_TRACKED, TRY_SCAN,    ITSELF_OR_SAVE},
    {"undo",         operation_undo,        SAVE | INSIDE,         SAVE_OWNER, LONG_IF_TRACKED, LOADS_FILES, ITS_SAVE},

    {"locate",       operation_locate,      ANY,                   ANYONE,     BRIEF,           NO_SCAN,     ITS_SAVE},
    {"list",         operation_list,        TOP | SAVE | HISTORY,  SAVE_OWNER, LONG_IF_TRACKED, TRY_SCAN,    ITS_SAVE},
    {"timeline",     operation_timeline,    SAVE,                  PRIVILEGED, LONG,            TRY_SCAN,    ITS_SAVE},
    {"marks",        operation_marks,       TOP,                   PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"cover",        operation_cover,       SAVE,                  PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"files",        operation_files,       STATE | INSIDE,        PRIVILEGED, LONG,            NO_SCAN,     ITSELF},
    {"read",         operation_read,        STATE | INSIDE,        PRIVILEGED, LONG,            NO_SCAN,     ITSELF},
    {"log",          operation_log,         STATE | INSIDE,        SAVE_OWNER, LONG,            TRY_SCAN,    ITSELF},
    {"status",       operation_status,      STATE | INSIDE,        SAVE_OWNER, LONG,            TRY_SCAN,    ITSELF_OR_SAVE},
    {"diff",         operation_diff,        STATE | INSIDE,        SAVE_OWNER, LONG,            TRY_SCAN,    ITSELF_OR_SAVE},
    {"map",          operation_map,         STATE | INSIDE,        PRIVILEGED, LONG,            TRY_SCAN,    ITS_SAVE},

    {"reclaim",      operation_reclaim,     TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"config",       operation_config,      TOP | SAVE,            PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"stats",        operation_stats,       TOP | SAVE,            PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"check",        operation_check,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"du",           operation_usage,       TOP | STATE | HISTORY, PRIVILEGED, LONG,            TRY_SCAN,    ITS_SAVE},
    {"extract",      operation_extract,     STATE | INSIDE,        PRIVILEGED, LONG,            TRY_SCAN,    ITSELF_OR_SAVE},

    {"import-target", operation_import_target, SAVE,               PRIVILEGED, LONG_IF_TRACKED, TRY_SCAN,    ITS_SAVE},
    {"import-plan",  operation_import_plan, SAVE,                  PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"import",       operation_import,      SAVE,                  PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},

    {"push",         operation_round,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"pull",         operation_round,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"heal",         operation_round,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"prune",        operation_round,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"check-remote", operation_round,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"release",      operation_round,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"remote",       operation_remote,      TOP | SAVE,            PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"sync-status",  operation_sync_status, TOP | SAVE,            PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"idle-games",   operation_idle_games,  TOP,                   PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"resolve",      operation_resolve,     SAVE,                  PRIVILEGED, LONG_IF_TRACKED, NO_SCAN,     ITS_SAVE},

    {"games",        operation_games,       TOP,                   PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"choose-save",  operation_choose_save, TOP,                   PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"link",         operation_link,        SAVE,                  PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"keep-draft",   operation_keep_draft,  SAVE,                  PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
    {"track",        operation_track,       TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"untrack",      operation_untrack,     SAVE,                  PRIVILEGED, LONG_IF_TRACKED, DISCONNECTS, ITS_SAVE},
    {"tracked",      operation_tracked,     TOP | SAVE,            PRIVILEGED, LONG,            NO_SCAN,     ITS_SAVE},
    {"write-out",    operation_write_out,   SAVE,                  PRIVILEGED, BRIEF,           NO_SCAN,     ITS_SAVE},
};
/* clang-format on */

const struct operation *operation_find(const json_t *request)
{
    const char *name = json_string_value(json_object_get(request, "op"));
    for (size_t i = 0; name && i < COUNT_OF(operations); i++)
        if (strcmp(operations[i].name, name) == 0)
            return &operations[i];
    return NULL;
}

static bool has_hooks(const struct operation *operation, const json_t *request)
{
    return operation->run == operation_save && json_is_true(json_object_get(request, "hooks"));
}

bool operation_is_long(json_t *request)
{
    const struct operation *operation = operation_find(request);
    if (operation && has_hooks(operation, request))
        return true;
    /* A load of a box has chunks to compare and to verify. */
    if (json_object_get(request, "box"))
        return true;
    if (operation && operation->length == LONG_IF_TRACKED)
        return json_is_true(json_object_get(request, "has_tracked"));
    return operation && operation->length == LONG;
}

static int run_checked(struct call *call, const char *name)
{
    const struct operation *operation = operation_find(call->request);
    if (!name)
        return fail(call->fault, -EINVAL, "the request names no operation");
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
        error = has_hooks(operation, call->request) ? hooked_call_run(call, operation)
                                                    : tracked_call_run(call, operation);
    return call_explain_missing(call, target, error);
}

int operation_run(struct operation_context *context, json_t *request, json_t **result,
                  struct fault *fault)
{
    const char *name = json_string_value(json_object_get(request, "op"));
    *result = NULL;
    struct fault described = {""};
    struct call call = {
        .context = context, .store = context->store, .request = request, .fault = &described};
    int error = run_checked(&call, name);
    upload_stop(context->upload);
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
