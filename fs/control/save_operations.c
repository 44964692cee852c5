/* The operations that change saves and checkpoints. */
#include <string.h>

#include "core/forgetting.h"
#include "core/remarks.h"
#include "fs/control/access.h"
#include "fs/control/heirs.h"
#include "fs/control/protection.h"
#include "fs/control/tracked_calls.h"
#include "fs/games/declined.h"
#include "fs/tracking/problems.h"
#include "fs/tracking/tracker.h"

static int answer_state(struct call *call, const struct name *save, const struct name *checkpoint)
{
    return call_answer(
        call, json_pack("{so so}", "save", json_name(save), "checkpoint", json_name(checkpoint)));
}

/* Lets the writes that are under way reach the store, before a state of the save is taken. Gives
 * the paths of the areas that are still half written. */
static int await_writes(struct call *call, struct bytes *unfinished)
{
    const char *save = call->target.save.text;
    call_await_closes(call);
    if (call->context->host)
        TRY(areas_await_writes(call->store, save, call->context->caller.pid, unfinished));
    call_drain(call, save);
    return 0;
}

/* Adds those paths to the answer, and a warning if there are any. */
static int answer_unfinished(struct call *call, const struct bytes *unfinished)
{
    const char *first = (const char *)unfinished->data;
    json_t *paths = json_array();
    TRY(json_put(call->result, "unfinished", paths));
    for (size_t at = 0; at < unfinished->size; at += strlen(first + at) + 1)
        TRY(call_append(call, paths, json_text(first + at)));
    if (!unfinished->size)
        return 0;
    json_t *warnings = json_array();
    problems_add(
        warnings, PROBLEM_HALF_WRITTEN,
        json_array_size(paths) > 1
            ? "%s and other files are still being written, and were taken as they were before"
            : "%s is still being written, and was taken as it was before",
        first);
    return json_put(call->result, "warnings", warnings);
}

/* Gives the checkpoint of the target's save that has the name; zeroed if there is none. */
static int find_info(struct call *call, const struct name *name, struct checkpoint_info *info)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, call->target.save.text, &infos, call->fault));
    *info = (struct checkpoint_info){0};
    for (size_t i = 0; i < infos.count; i++)
        if (strcmp(infos.items[i].name.text, name->text) == 0)
            *info = infos.items[i];
    return 0;
}

int operation_save(struct call *call)
{
    const struct name *save = &call->target.save;
    struct name name, taken;
    AUTO_BYTES struct bytes unfinished = {0};
    bool replaces = call_flag(call, "replace");
    TRY(call_name(call, "name", &name));
    if (replaces && !name.text[0])
        return fail(call->fault, -EINVAL, "--replace needs the name of the checkpoint");
    if (replaces)
        TRY(protection_allow(call->context, save->text, "replace a checkpoint", call->fault));
    TRY(await_writes(call, &unfinished));
    if (replaces)
        TRY(save_checkpoint_over(call->store, save->text, name.text, call->fault));
    else
        TRY(save_checkpoint(call->store, save->text, name_or_null(&name),
                            call_flag(call, "automatic") ? CHECKPOINT_AUTOMATIC : CHECKPOINT_NAMED,
                            &taken, call->fault));
    TRY(answer_state(call, save, replaces ? &name : &taken));
    return answer_unfinished(call, &unfinished);
}

int operation_fork(struct call *call)
{
    struct target new;
    TRY(call_choose_checkpoint(call));
    TRY(call_target(call, "new", TARGET_ANY, &new));
    if (!new.save.text[0] || new.checkpoints_directory || new.checkpoint.text[0] || new.path[0])
        return fail(call->fault, -EINVAL,
                    "the new save must be a new name at the top of the mount");

    struct state from = target_state(&call->target);
    TRY(access_require_top(call, W_OK | X_OK));
    TRY(access_require_read(call, &from));
    AUTO_BYTES struct bytes unfinished = {0};
    if (!from.checkpoint)
        TRY(await_writes(call, &unfinished));
    TRY(save_fork(call->store, &from, new.save.text, call->fault));
    TRY(call_answer(call, json_pack("{so so so}", "save", json_name(&new.save), "from",
                                    json_text(from.save), "checkpoint",
                                    json_name(&call->target.checkpoint))));
    return answer_unfinished(call, &unfinished);
}

int operation_remove(struct call *call)
{
    struct state state = target_state(&call->target);
    struct operation_host *host = call->context->host;
    TRY(protection_allow(call->context, state.save, "remove it or its checkpoints", call->fault));
    if (!state.checkpoint) {
        TRY(access_require_top(call, W_OK | X_OK));
        if (host && host->is_mount_root(host, state.save))
            return fail(call->fault, -EBUSY,
                        "the save '%s' is the root of a mount; unmount it first", state.save);
    }
    bool untracks = !state.checkpoint && tracker_has(call->context->tracker, state.save);
    if (untracks)
        TRY(call_untrack(call));
    else if (!state.checkpoint && call->context->tracker)
        declined_add_save(call->store, state.save, NULL);
    TRY(save_remove(call->store, &state, call->fault));
    TRY(answer_state(call, &call->target.save, &call->target.checkpoint));
    if (!state.checkpoint)
        TRY(call_add_heirs(call, state.save));
    return untracks ? json_put(call->result, "untracked", json_true()) : 0;
}

int operation_forget(struct call *call)
{
    const struct name *save = &call->target.save;
    uint64_t count;
    TRY(protection_allow(call->context, save->text, "remove its checkpoints", call->fault));
    TRY(save_forget_history(call->store, save->text, call_flag(call, "inherited"), &count,
                            call->fault));
    return call_answer(
        call, json_pack("{so sI}", "save", json_name(save), "checkpoints", (json_int_t)count));
}

static int undelete_checkpoint(struct call *call, const struct name *as)
{
    struct target *target = &call->target;
    TRY(call_choose_checkpoint(call));
    TRY(access_require_owner(call, target->save.text));
    struct state state = target_state(target);
    TRY(checkpoint_undelete(call->store, &state, name_or_null(as), call->fault));
    return answer_state(call, &target->save, as->text[0] ? as : &target->checkpoint);
}

static int undelete_by_id(struct call *call, const struct name *name, struct name *as)
{
    const struct target *target = &call->target;
    int64_t id = json_integer_value(json_object_get(json_object_get(call->request, "at"), "id"));
    if (!id || !target->save.text[0] || target->checkpoint.text[0] || name->text[0])
        return fail(call->fault, -EINVAL, "here --at takes id:ID, and a save with no other name");
    TRY(access_require_owner(call, target->save.text));
    TRY(checkpoint_undelete_by_id(call->store, target->save.text, id, as, call->fault));
    return answer_state(call, &target->save, as);
}

/* A save may stand for its store, so SAVE NAME is a checkpoint only if no removed save is NAME. */
static bool means_checkpoint(struct call *call, const struct name *name)
{
    struct save_info info;
    const struct target *target = &call->target;
    if (target->checkpoint.text[0])
        return true;
    return target->save.text[0] && name->text[0] &&
           call_find_save(call, name->text, true, &info) < 0;
}

/* Returns whether the request is for the forgotten checkpoints of a live save, and is answered. */
static int undelete_history(struct call *call, const struct name *save)
{
    struct save_info info;
    uint64_t count;
    bool all = call_flag(call, "all");
    int error = call_find_save(call, save->text, false, &info);
    if (error)
        return all ? error : 0;
    TRY(access_require_owner(call, save->text));
    TRY(save_recall_history(call->store, save->text, all, &count, call->fault));
    if (!count && !all && call_find_save(call, save->text, true, &info) == 0)
        return 0;
    if (!count)
        return fail(call->fault, -ENOENT,
                    "the save '%s' has no %s; 'tractfs list SAVE --removed' shows the checkpoints "
                    "that can come back",
                    save->text, all ? "removed checkpoints" : "'forget' left to take back");
    TRY(call_answer(
        call, json_pack("{so sI}", "save", json_name(save), "checkpoints", (json_int_t)count)));
    return 1;
}

/* Without a "name", the path is the one that the removed save or checkpoint had. */
int operation_undelete(struct call *call)
{
    struct name name, as;
    struct save_info info;
    TRY(call_name(call, "name", &name));
    TRY(call_name(call, "as", &as));
    if (call_flag(call, "all") &&
        (json_object_get(call->request, "at") || as.text[0] || means_checkpoint(call, &name)))
        return fail(call->fault, -EINVAL, "--all takes a save, with no checkpoint and no --as");
    if (json_object_get(call->request, "at"))
        return undelete_by_id(call, &name, &as);
    if (means_checkpoint(call, &name))
        return undelete_checkpoint(call, &as);
    if (!name.text[0])
        name = call->target.save;
    call->target.save.text[0] = '\0';
    if (!name.text[0])
        return fail(call->fault, -EINVAL, "say which save; 'tractfs list --removed' shows them");
    int is_answered = as.text[0] ? 0 : undelete_history(call, &name);
    if (is_answered)
        return is_answered < 0 ? is_answered : 0;
    TRY(access_require_top(call, W_OK | X_OK));
    TRY(call_find_save(call, name.text, true, &info));
    if (!access_owns(call, info.uid))
        return fail(call->fault, -EACCES,
                    "permission denied: the save '%s' belonged to another user", name.text);
    TRY(save_undelete(call->store, name.text, name_or_null(&as), call->fault));
    return call_answer(call, json_pack("{so}", "save", json_name(as.text[0] ? &as : &name)));
}

/* Under `protect`, a name that an admin chose must go on meaning the same checkpoint. */
static int allow_renaming(struct call *call)
{
    struct checkpoint_info info;
    if (call->context->privileged)
        return 0;
    TRY(find_info(call, &call->target.checkpoint, &info));
    if (!info.sequence || info.kind != CHECKPOINT_NAMED)
        return 0;
    return protection_allow(call->context, call->target.save.text, "rename a named checkpoint",
                            call->fault);
}

static int unpin(struct call *call, const struct name *as)
{
    struct state state = target_state(&call->target);
    if (as->text[0])
        return fail(call->fault, -EINVAL, "with --auto a checkpoint keeps its name; give no other");
    TRY(protection_allow(call->context, state.save, "let a checkpoint be thinned", call->fault));
    TRY(checkpoint_unpin(call->store, &state, call->fault));
    return answer_state(call, &call->target.save, &call->target.checkpoint);
}

/* "name" is the checkpoint, unless the path or the time gave that; then it is the new name. */
int operation_pin(struct call *call)
{
    struct target *target = &call->target;
    struct name as;
    TRY(call_name(call, "as", &as));
    if (target->checkpoint.text[0] && !as.text[0])
        TRY(call_name(call, "name", &as));
    else
        TRY(call_choose_checkpoint(call));
    if (!target->checkpoint.text[0])
        return fail(call->fault, -EINVAL, "say which checkpoint of '%s' to pin, by name or --at",
                    target->save.text);
    if (call_flag(call, "automatic"))
        return unpin(call, &as);
    if (as.text[0])
        TRY(allow_renaming(call));
    struct state state = target_state(target);
    TRY(checkpoint_pin(call->store, &state, name_or_null(&as), call->fault));
    return answer_state(call, &target->save, as.text[0] ? &as : &target->checkpoint);
}

/* Under `protect`, a note is as much history as its checkpoint is. */
static int allow_noting(struct call *call)
{
    const char *save = call->target.save.text;
    struct checkpoint_info info;
    struct remarks remarks;
    TRY(find_info(call, &call->target.checkpoint, &info));
    if (checkpoint_remarks(call->store, save, info.sequence, &remarks) < 0 || !remarks.note[0])
        return 0;
    return protection_allow(call->context, save, "change a note", call->fault);
}

static int answer_note(struct call *call)
{
    const struct name *save = &call->target.save, *name = &call->target.checkpoint;
    struct checkpoint_info info;
    struct remarks remarks;
    TRY(find_info(call, name, &info));
    if (!info.sequence)
        return fail(
            call->fault, -ENOENT,
            "the save '%s' has no checkpoint '%s'; 'tractfs undelete' brings a removed one back",
            save->text, name->text);
    TRY(checkpoint_remarks(call->store, save->text, info.sequence, &remarks));
    TRY(answer_state(call, save, name));
    return json_put(call->result, "note", json_text_or_null(remarks.note));
}

/* With no "text" it only reads. If the path or the time has chosen the checkpoint, the command
 * cannot know that, and its "name" is the text. */
int operation_note(struct call *call)
{
    struct target *target = &call->target;
    json_t *given = json_object_get(call->request, "text");
    if (target->checkpoint.text[0] && !given)
        given = json_object_get(call->request, "name");
    else
        TRY(call_choose_checkpoint(call));
    if (!target->checkpoint.text[0])
        return fail(call->fault, -EINVAL, "say which checkpoint of '%s', by name or --at",
                    target->save.text);
    AUTO_FREE char *text = json_text_bytes(given);
    if (given && !text)
        return fail(call->fault, json_is_string(given) ? -ENOMEM : -EINVAL,
                    "cannot read the note in the request");
    struct state state = target_state(target);
    if (text) {
        TRY(allow_noting(call));
        TRY(checkpoint_set_note(call->store, &state, text, call->fault));
    }
    return answer_note(call);
}

int operation_freeze(struct call *call)
{
    const char *save = call->target.save.text;
    if (!call->context->host || !call->context->host->has_mount)
        return fail(call->fault, -ENOTCONN, "freeze needs a mounted store; run 'tractfs mount'");
    if (call->context->frozen)
        return fail(call->fault, -EBUSY, "this caller has frozen a save already");
    struct name view;
    AUTO_BYTES struct bytes unfinished = {0};
    int error = 0;
    unsigned attempt = 0;
    do {
        TRY(await_writes(call, &unfinished));
        error = save_freeze(call->store, save, &call->context->frozen, &view, call->fault);
    } while (call_may_retry(call, error, attempt++));
    TRY(error);
    TRY(call_answer(call, json_pack("{so}", "view", json_name(&view))));
    return answer_unfinished(call, &unfinished);
}

int operation_thaw(struct call *call)
{
    if (call->context->frozen)
        save_thaw(call->store, call->context->frozen);
    call->context->frozen = 0;
    return 0;
}
