/* The operation load. */
#include <inttypes.h>

#include "fs/control/access.h"
#include "fs/control/tracked_calls.h"

/* Names prev outright, so that what is checked is what is loaded. */
static int check_load(struct call *call)
{
    struct target *target = &call->target;
    if (!target->checkpoint.text[0]) {
        struct save_info info;
        TRY(call_find_save(call, target->save.text, false, &info));
        if (!info.prev.text[0])
            return fail(call->fault, -ENOENT,
                        "the save '%s' has not been saved or loaded yet; name a checkpoint",
                        target->save.text);
        target->checkpoint = info.prev;
    }
    struct state state = target_state(target);
    return access_require_load(call, &state);
}

int call_load(struct call *call, const struct state *state, unsigned flags)
{
    struct loaded loaded;
    int error = 0;
    unsigned attempt = 0;
    if (call->tracking) {
        error = tracked_call_load(call, state, flags, &loaded);
    } else {
        do
            error = save_load(call->store, state, flags, &loaded, call->fault);
        while (call_may_retry(call, error, attempt++));
    }
    /* The area and the process may be ones that this caller cannot see. */
    if (error == -EBUSY && !call->context->privileged)
        return fail(call->fault, error,
                    "a file of the save '%s' is open for writing; quit the game first",
                    state->save);
    TRY(error);
    return call_answer(
        call, json_pack("{so so so so sI sI}", "save", json_text(state->save), "path",
                        json_text_or_null(state->path), "checkpoint", json_name(&loaded.checkpoint),
                        "undo", json_name(&loaded.undo), "changed", (json_int_t)loaded.changed,
                        "passed_over", (json_int_t)loaded.passed_over));
}

static int note_any_change(void *context, const struct difference *difference)
{
    *(bool *)context |= difference->content;
    return 0;
}

/* A load rewinds versions, so one number can stand for other bytes on another branch. */
static int check_same_bytes(struct call *call, const struct name *a, const struct name *b,
                            uint64_t version)
{
    const struct target *target = &call->target;
    bool differ = false;
    TRY(save_diff(call->store, &(struct state){target->save.text, a->text, target->path},
                  &(struct state){target->save.text, b->text, target->path}, note_any_change,
                  &differ, call->fault));
    if (!differ)
        return 0;
    return fail(call->fault, -EINVAL,
                "%s has had more than one version %" PRIu64 ", since a load rewinds versions; "
                "name the checkpoint instead, such as %s or %s",
                target->path, version, a->text, b->text);
}

/* Lets the request's "version" choose the newest checkpoint that holds it. */
static int choose_version(struct call *call)
{
    struct target *target = &call->target;
    const json_t *wanted = json_object_get(call->request, "version");
    uint64_t version = json_integer_value(wanted);
    if (!wanted)
        return 0;
    if (!target->path[0] || target->checkpoint.text[0])
        return fail(call->fault, -EINVAL,
                    "--version takes the path of one file in the live save, and no checkpoint");
    AUTO_ARRAY struct history_items history = {0};
    struct state next = target_state(target);
    TRY(access_require_read(call, &next));
    TRY(save_versions(call->store, &next, NULL, &history, call->fault));
    struct name found = {""};
    bool is_new_run = true;
    for (size_t i = 0; i + 1 < history.count; i++) {
        const struct history_item *item = history.items + i;
        bool holds_it = S_ISREG(item->info.mode) && item->info.version == version;
        if (holds_it && found.text[0] && (is_new_run || item->changed))
            TRY(check_same_bytes(call, &found, &item->checkpoint.name, version));
        if (holds_it)
            found = item->checkpoint.name;
        is_new_run = !holds_it;
    }
    if (!found.text[0])
        return fail(call->fault, -ENOENT,
                    "no checkpoint holds a version %" PRIu64
                    " of %s; 'tractfs log' shows its versions",
                    version, target->path);
    target->checkpoint = found;
    return 0;
}

int operation_load(struct call *call)
{
    TRY(call_choose_checkpoint(call));
    TRY(choose_version(call));
    unsigned flags = call_flag(call, "discard") ? LOAD_DISCARDS : 0;
    if (!call->target.checkpoint.text[0])
        flags |= LOAD_IS_BARE;
    if (flags & LOAD_DISCARDS && !call->tracking)
        flags |= LOAD_MAY_RESTART;
    if (!call->context->privileged)
        TRY(check_load(call));
    struct state state = target_state(&call->target);
    return call_load(call, &state, flags);
}
