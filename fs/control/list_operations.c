/* The operations that list saves, checkpoints and the versions of one area. */

#include "core/trash.h"
#include "fs/control/access.h"
#include "fs/control/box_calls.h"

/* So many of the newest checkpoints get a count of all their changes. For the others the comparison
 * ends once it has the names, so that a long history of a big world is listed quickly. */
#define FULLY_COMPARED 100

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
    AUTO_ARRAY struct save_infos infos = {0};
    AUTO_JSON json_t *saves = json_array();
    TRY(access_require_top(call, R_OK | X_OK));
    TRY(saves_list(call->store, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++) {
        const struct save_info *info = &infos.items[i];
        if (info->removed != call_flag(call, "removed") || !access_owns(call, info->uid) ||
            is_spent_draft(info) || save_is_trash(info->name.text))
            continue;
        json_t *item =
            json_pack("{so so so sI}", "name", json_name(&info->name), "time",
                      json_time(clock_timespec(info->time)), "prev", json_name(&info->prev),
                      "checkpoints", (json_int_t)info->checkpoints);
        TRY(call_append(call, saves, with_totals(call, item, info->areas, info->size)));
    }
    return call_answer(call, json_pack("{sO}", "saves", saves));
}

/* Gives each checkpoint its changes, and "now" if the save came from it. The result's "now" has the
 * changes since. */
static int add_all_changes(struct call *call, const struct checkpoint_infos *infos,
                           json_t *checkpoints)
{
    json_t *now = json_object();
    TRY(json_put(call->result, "now", now));
    call_drain(call, call->target.save.text);
    TRY(call_add_descent(call, 0, SIZE_MAX, now));
    for (size_t i = 0; i < infos->count; i++) {
        json_t *item = json_array_get(checkpoints, i);
        size_t most = infos->count - i <= FULLY_COMPARED ? SIZE_MAX : DESCENT_CHANGES;
        TRY(progress_report(call->context->progress, "comparing", i, infos->count));
        TRY(call_add_descent(call, infos->items[i].sequence, most, item));
        if (json_equal(json_object_get(item, "id"), json_object_get(now, "parent")))
            TRY(json_put(item, "now", json_true()));
    }
    return 0;
}

static int list_checkpoints(struct call *call)
{
    const struct name *save = &call->target.save;
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    AUTO_JSON json_t *checkpoints = json_array();
    bool removed = call_flag(call, "removed");
    if (removed)
        TRY(checkpoints_list_dropped(call->store, save->text, &infos, call->fault));
    else
        TRY(checkpoints_list(call->store, save->text, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++) {
        const struct checkpoint_info *info = &infos.items[i];
        json_t *item = with_totals(call, json_checkpoint(info), info->areas, info->size);
        TRY(call_append(call, checkpoints, item));
        TRY(call_add_remarks(call, save->text, info->sequence, item));
        if (removed)
            TRY(json_put(item, "removed", json_time(clock_timespec(info->dropped_at))));
    }
    TRY(call_answer(call,
                    json_pack("{so sO}", "save", json_name(save), "checkpoints", checkpoints)));
    if (removed || !call_flag(call, "changes") || !call->context->privileged)
        return 0;
    return add_all_changes(call, &infos, checkpoints);
}

int operation_list(struct call *call)
{
    return call->target.save.text[0] ? list_checkpoints(call) : list_saves(call);
}

/* Whether the path is there in that state, and the caller may know it. */
static bool is_visible(const struct history_item *item)
{
    return item->info.mode && !item->damaged;
}

/* Makes what the caller may not read look absent. */
static void hide_unreadable(struct call *call, struct history_item *item)
{
    struct state state = {call->target.save.text, name_or_null(&item->checkpoint.name), NULL};
    if (!access_may_read(call, &state, call->target.path)) {
        item->info.mode = 0;
        item->damaged = false;
    }
}

/* States in a row that hold the same version are one item of the log. Returns how many. */
static size_t count_holders(const struct history_item *items, size_t count)
{
    size_t holders = 1;
    while (holders < count && is_visible(&items[holders]) && !items[holders].changed &&
           items[holders].info.version == items[0].info.version)
        holders++;
    return holders;
}

static int send_version(struct call *call, json_t *versions, const struct history_item *holders,
                        size_t count)
{
    struct item_stream *stream = call->context->stream;
    bool in_next = !holders[count - 1].checkpoint.name.text[0];
    AUTO_JSON json_t *version = json_path_info(&holders[0].info);
    AUTO_JSON json_t *checkpoints = json_array();
    if (json_object_set(version, "checkpoints", checkpoints) ||
        json_object_set_new(version, "next", json_boolean(in_next)))
        return -ENOMEM;
    TRY(stream_item(stream, "versions", versions, json_incref(version)));
    size_t checkpoint_count = in_next ? count - 1 : count;
    for (size_t i = 0; i < checkpoint_count; i++)
        TRY(stream_item(stream, "checkpoints", checkpoints,
                        json_checkpoint(&holders[i].checkpoint)));
    return 0;
}

/* Returns whether it found any version or damage. */
static int send_versions(struct call *call, struct history_item *items, size_t count,
                         json_t *versions, json_t *damaged)
{
    bool any = false;
    for (size_t i = 0; i < count; i++)
        hide_unreadable(call, &items[i]);
    for (size_t i = 0; i < count;) {
        size_t taken = 1;
        if (items[i].damaged) {
            TRY(call_append(call, damaged, json_name(&items[i].checkpoint.name)));
            any = true;
        } else if (is_visible(&items[i])) {
            taken = count_holders(items + i, count - i);
            TRY(send_version(call, versions, items + i, taken));
            any = true;
        }
        i += taken;
    }
    return any;
}

int operation_log(struct call *call)
{
    const struct target *target = &call->target;
    struct state next = {target->save.text, NULL, target->path};
    if (json_is_string(json_object_get(call->request, "box")))
        return box_call_log(call);
    if (!target->path[0])
        return fail(call->fault, -EISDIR,
                    "'%s' is a whole save; give a file in it, or run 'tractfs list' for its "
                    "checkpoints",
                    next.save);
    TRY(access_require_read(call, &next));

    AUTO_ARRAY struct history_items history = {0};
    AUTO_JSON json_t *versions = json_array();
    AUTO_JSON json_t *damaged = json_array();
    call_drain(call, next.save);
    TRY(save_versions(call->store, &next, call->context->progress, &history, call->fault));
    int found = send_versions(call, history.items, history.count, versions, damaged);
    TRY(found);
    if (!found)
        return fail(call->fault, -ENOENT, "'%s' is in neither the save '%s' nor its checkpoints",
                    next.path, next.save);
    return call_answer(call,
                       json_pack("{so so sO sO}", "save", json_text(next.save), "path",
                                 json_text(next.path), "versions", versions, "damaged", damaged));
}
