/* The operations that go back in time without naming a checkpoint: back, the states that it
 * offers, and undo. */
#include <string.h>

#include "fs/control/access.h"
#include "fs/control/loads.h"
#include "fs/control/tracked_calls.h"

#define CHANGES_NAMED_IN_TIMELINE 5
#define TIMELINE_STATES 30

static int find_changes(struct call *call, const struct state *before, const struct state *after,
                        size_t most, struct changes *changes)
{
    *changes = (struct changes){call, before, after, json_array(), most, 0};
    int error = save_diff(call->store, before, after, changes_note, changes, NULL);
    /* Going back is a way out of damage, and must not fail for want of a list. */
    return is_damage(error) || error == -ENOENT ? 0 : error;
}

static int find_info(struct call *call, const struct state *state, struct checkpoint_info *info)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, state->save, &infos, call->fault));
    for (size_t i = infos.count; i--;) {
        *info = infos.items[i];
        if (strcmp(info->name.text, state->checkpoint) == 0)
            return 0;
    }
    return -ENOENT;
}

static int answer_time(struct call *call, const struct checkpoint_info *info)
{
    return json_put(call->result, "time", json_time(clock_timespec(info->time)));
}

/* Loads the state, and answers as a load does, with the time and the files that changed too. Those
 * are counted from `present`, which is NULL if there are no files now. */
static int go_from(struct call *call, const struct state *present, const struct state *state,
                   unsigned flags)
{
    struct checkpoint_info info;
    AUTO(changes_free) struct changes changes = {0};
    char *path = (char *)state->path;
    struct load load = {state->save, state->checkpoint, {&path, path != NULL}, NULL, flags};
    TRY(access_require_load(call, &load));
    TRY(find_info(call, state, &info));
    TRY(find_changes(call, present, state, CHANGES_NAMED, &changes));
    TRY(call_load(call, &load));
    TRY(changes_answer(&changes));
    return answer_time(call, &info);
}

static int go_to(struct call *call, const struct state *state, unsigned flags)
{
    return go_from(call, &(struct state){state->save, NULL, state->path}, state, flags);
}

static int no_state_that_early(struct call *call, size_t found, size_t wanted)
{
    const struct target *target = &call->target;
    const char *slash = target->path[0] ? "/" : "";
    if (found)
        return fail(call->fault, -ERANGE,
                    "cannot go back %zu states: %s%s%s has only %zu before this one; 'tractfs back "
                    "--pick' shows them",
                    wanted, target->save.text, slash, target->path, found);
    return fail(call->fault, -ERANGE,
                "no earlier state of %s%s%s is in a checkpoint, but for any that differ only in "
                "logs and the like; 'tractfs list' shows the checkpoints",
                target->save.text, slash, target->path);
}

static int find_timeline(struct call *call, size_t most, struct timeline *timeline)
{
    struct state next = target_state(&call->target);
    TRY(access_require_read(call, &next));
    call_await_closes(call);
    call_drain(call, next.save);
    TRY(save_timeline(call->store, &next, most, call->context->progress, timeline, call->fault));
    return timeline->count ? 0 : no_state_that_early(call, 0, 1);
}

/* Passes over states that would change no plain file, because they differ only in files that were
 * not tracked then. */
static int go_to_first_that_differs(struct call *call)
{
    struct state state = target_state(&call->target);
    int error = -EALREADY;
    call->needs_difference = true;
    for (size_t steps = 1; error == -EALREADY; steps++) {
        AUTO(timeline_free) struct timeline timeline = {0};
        TRY(find_timeline(call, steps, &timeline));
        if (timeline.count < steps)
            return no_state_that_early(call, 0, 1);
        state.checkpoint = timeline.states[steps - 1].name.text;
        error = go_to(call, &state, 0);
    }
    return error;
}

/* "steps" says how far; or "name" gives a checkpoint that was picked from the timeline. */
int operation_back(struct call *call)
{
    struct state state = target_state(&call->target);
    struct name checkpoint;
    size_t steps = greatest(1, json_integer_value(json_object_get(call->request, "steps")));
    TRY(call_name(call, "name", &checkpoint));
    if (checkpoint.text[0]) {
        steps = 0;
    } else {
        int has_vanished = tracked_call_find_vanished(call, &checkpoint);
        TRY(has_vanished);
        state.checkpoint = checkpoint.text;
        if (has_vanished && steps == 1)
            return go_from(call, NULL, &state, 0);
        state.checkpoint = NULL;
        steps -= has_vanished;
    }
    if (steps == 1)
        return go_to_first_that_differs(call);
    if (steps) {
        AUTO(timeline_free) struct timeline timeline = {0};
        TRY(find_timeline(call, steps, &timeline));
        if (timeline.count < steps)
            return no_state_that_early(call, timeline.count, steps);
        checkpoint = timeline.states[steps - 1].name;
    }
    state.checkpoint = checkpoint.text;
    return go_to(call, &state, 0);
}

/* Newest first. Each state has the changes that led from it to the one after it. */
int operation_earlier(struct call *call)
{
    AUTO(timeline_free) struct timeline timeline = {0};
    AUTO_JSON json_t *states = json_array();
    TRY(find_timeline(call, TIMELINE_STATES + 1, &timeline));
    struct state newer = target_state(&call->target);
    for (size_t i = 0; i < least(timeline.count, TIMELINE_STATES); i++) {
        AUTO(changes_free) struct changes changes = {0};
        struct state older = {newer.save, timeline.states[i].name.text, newer.path};
        TRY(find_changes(call, &older, &newer, CHANGES_NAMED_IN_TIMELINE, &changes));
        TRY(call_append(call, states,
                        json_pack("{so sI sI sO}", "checkpoint",
                                  json_checkpoint(&timeline.states[i]), "seconds",
                                  (json_int_t)(timeline.states[i].time / SECOND), "changed",
                                  (json_int_t)changes.count, "changes", changes.named)));
        newer = older;
    }
    return call_answer(
        call, json_pack("{sO sb}", "states", states, "more", timeline.count > TIMELINE_STATES));
}

int operation_undo(struct call *call)
{
    struct name checkpoint;
    char path[PATH_MAX];
    AUTO(load_scope_free) struct load_scope scope = {0};
    const char *save = call->target.save.text;
    TRY(save_find_undo(call->store, save, &checkpoint, path, call->fault));
    TRY(save_peek_undo(call->store, save, &scope) < 0 ? -ENOMEM : 0);
    call_drain(call, save);
    struct state state = {save, checkpoint.text, scope.paths.count ? scope.paths.items[0] : NULL};
    if (scope.paths.count < 2 && !scope.box)
        return go_to(call, &state, LOAD_UNDOES);
    struct checkpoint_info info;
    TRY(find_info(call, &state, &info));
    TRY(call_load_scope(call, checkpoint.text, &scope, LOAD_UNDOES));
    return answer_time(call, &info);
}
