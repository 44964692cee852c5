/* The operations on a whole store. */
#include "core/upkeep.h"
#include "fs/control/call.h"
#include "fs/control/settings.h"

/* A save stands for its store, since a mount may show nothing else; a mistyped one does not. */
static int require_store(struct call *call)
{
    struct save_info info;
    const char *save = call->target.save.text;
    return save[0] ? call_find_save(call, save, false, &info) : 0;
}

int operation_reclaim(struct call *call)
{
    struct reclaim_options options = {.dry_run = call_flag(call, "dry_run"),
                                      .compact = call_flag(call, "compact")};
    struct reclaimed done = {0};
    TRY(require_store(call));
    TRY(store_reclaim(call->store, &options, call->context->progress, &done, call->fault));
    return call_answer(
        call, json_pack("{sb sI sI sI sI sI sI}", "dry_run", options.dry_run, "freed",
                        (json_int_t)done.freed, "orphans", (json_int_t)done.orphans,
                        "removed_saves", (json_int_t)done.removed_saves, "compacted",
                        (json_int_t)done.compacted, "before", (json_int_t)done.before, "after",
                        (json_int_t)done.after));
}

/* "set" holds the settings to change. Null is unlimited, there and in the result. */
int operation_config(struct call *call)
{
    TRY(require_store(call));
    TRY(call_answer(call, json_object()));
    for (enum setting setting = 0; setting < SETTINGS; setting++) {
        const char *name = setting_descriptions[setting].name;
        json_t *wanted = json_object_get(json_object_get(call->request, "set"), name);
        if (json_is_null(wanted))
            TRY(setting_set(call->store, setting, SETTING_UNLIMITED, call->fault));
        else if (json_is_integer(wanted) && json_integer_value(wanted) >= 0)
            TRY(setting_set(call->store, setting, json_integer_value(wanted), call->fault));
        else if (wanted)
            return fail(call->fault, -EINVAL, "'%s' must be a number that is not negative", name);

        uint64_t value = setting_get(call->store, setting);
        if (json_object_set_new(call->result, name,
                                value > INT64_MAX ? json_null() : json_integer(value)))
            return -ENOMEM;
    }
    return 0;
}
