/* The operations that list saves, checkpoints and the versions of one area. */
#include <string.h>

#include "fs/control/access.h"
#include "fs/control/call.h"

/* The totals count directories that an unprivileged caller may be unable to read. */
static json_t *with_totals(const struct call *call, json_t *item, uint64_t areas, uint64_t size)
{
    bool shown = call->context->privileged;
    if (json_object_set_new(item, "areas", shown ? json_integer(areas) : json_null()) ||
        json_object_set_new(item, "size", shown ? json_integer(size) : json_null())) {
        json_decref(item);
        return NULL;
    }
    return item;
}

static bool is_spent_draft(const struct save_info *info)
{
    return info->removed && has_prefix(info->name.text, ADOPTION_DRAFT_PREFIX);
}

static int list_saves(struct call *call)
{
    AUTO_BYTES struct bytes infos = {0};
    AUTO_JSON json_t *saves = json_array();
    TRY(access_require_top(call, R_OK | X_OK));
    TRY(saves_list(call->store, &infos, call->fault));
    for (size_t i = 0; i < BYTES_COUNT(&infos, struct save_info); i++) {
        const struct save_info *info = &BYTES_ITEMS(&infos, struct save_info)[i];
        if (info->removed != call_flag(call, "removed") || !access_owns(call, info->uid) ||
            is_spent_draft(info))
            continue;
        json_t *item =
            json_pack("{so so so sI}", "name", json_name(&info->name), "time",
                      json_time(clock_timespec(info->time)), "prev", json_name(&info->prev),
                      "checkpoints", (json_int_t)info->checkpoints);
        TRY(call_append(call, saves, with_totals(call, item, info->areas, info->size)));
    }
    return call_answer(call, json_pack("{sO}", "saves", saves));
}

static int list_checkpoints(struct call *call)
{
    const struct name *save = &call->target.save;
    AUTO_BYTES struct bytes infos = {0};
    AUTO_JSON json_t *checkpoints = json_array();
    if (call_flag(call, "removed"))
        return fail(call->fault, -EINVAL,
                    "--removed lists saves; give the mount point or the store, not '%s'",
                    save->text);
    TRY(checkpoints_list(call->store, save->text, &infos, call->fault));
    for (size_t i = 0; i < BYTES_COUNT(&infos, struct checkpoint_info); i++) {
        const struct checkpoint_info *info = &BYTES_ITEMS(&infos, struct checkpoint_info)[i];
        TRY(call_append(call, checkpoints,
                        with_totals(call, json_checkpoint(info), info->areas, info->size)));
    }
    return call_answer(call,
                       json_pack("{so sO}", "save", json_name(save), "checkpoints", checkpoints));
}

int operation_list(struct call *call)
{
    return call->target.save.text[0] ? list_checkpoints(call) : list_saves(call);
}

/* Checkpoints in a row that hold the same version are one item of the log. */
struct log {
    json_t *versions, *damaged;
    json_t *current; /* the last of `versions`, or NULL after a gap */
    uint64_t current_version;
};

static int log_item(struct call *call, struct log *log, const struct history_item *item)
{
    const struct name *checkpoint = &item->checkpoint.name;
    struct state state = {call->target.save.text, name_or_null(checkpoint), NULL};
    bool readable = access_may_read(call, &state, call->target.path);
    if (item->damaged || !item->info.mode || !readable) {
        log->current = NULL;
        return item->damaged && readable ? call_append(call, log->damaged, json_name(checkpoint))
                                         : 0;
    }
    if (!log->current || item->changed || item->info.version != log->current_version) {
        log->current = json_path_info(&item->info);
        log->current_version = item->info.version;
        TRY(call_append(call, log->versions, log->current));
        if (json_object_set_new(log->current, "checkpoints", json_array()) ||
            json_object_set_new(log->current, "next", json_false()))
            return -ENOMEM;
    }
    if (!state.checkpoint)
        return json_object_set_new(log->current, "next", json_true()) ? -ENOMEM : 0;
    return call_append(call, json_object_get(log->current, "checkpoints"),
                       json_checkpoint(&item->checkpoint));
}

int operation_log(struct call *call)
{
    const struct target *target = &call->target;
    struct state next = {target->save.text, NULL, target->path};
    if (!target->path[0])
        return fail(call->fault, -EISDIR,
                    "'%s' is a whole save; give an area in it, or run 'tractfs list' for its "
                    "checkpoints",
                    next.save);
    TRY(access_require_read(call, &next));

    AUTO_BYTES struct bytes items = {0};
    AUTO_JSON json_t *versions = json_array();
    AUTO_JSON json_t *damaged = json_array();
    struct log log = {.versions = versions, .damaged = damaged};
    call_drain(call, next.save);
    TRY(save_history(call->store, next.save, next.path, &items, call->fault));
    for (size_t i = 0; i < BYTES_COUNT(&items, struct history_item); i++)
        TRY(log_item(call, &log, &BYTES_ITEMS(&items, struct history_item)[i]));
    if (!json_array_size(versions) && !json_array_size(damaged))
        return fail(call->fault, -ENOENT, "'%s' is in neither the save '%s' nor its checkpoints",
                    next.path, next.save);
    return call_answer(call,
                       json_pack("{so so sO sO}", "save", json_text(next.save), "path",
                                 json_text(next.path), "versions", versions, "damaged", damaged));
}
