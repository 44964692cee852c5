#include "fs/control/loads.h"

#include "fs/control/access.h"
#include "fs/control/box_calls.h"
#include "fs/control/tracked_calls.h"

void changes_free(struct changes *changes)
{
    json_decref(changes->named);
}

int changes_note(void *context, const struct difference *difference)
{
    struct changes *changes = context;
    if (!difference_is_of_file(difference))
        return 0;
    if ((changes->before && !access_may_read(changes->call, changes->before, difference->path)) ||
        !access_may_read(changes->call, changes->after, difference->path))
        return 0;
    if (changes->count++ >= changes->most)
        return 0;
    return call_append(changes->call, changes->named, json_difference(difference, changes->after));
}

/* The diff calls a file removed if the loaded state lacks it. One that was not tracked then is
 * still there, so it is taken off the list. */
static void drop_spared(struct changes *changes)
{
    for (size_t i = json_array_size(changes->named); i--;) {
        const json_t *change = json_array_get(changes->named, i);
        AUTO_FREE char *below = json_text_bytes(json_object_get(change, "path"));
        const char *above = changes->after->path ? changes->after->path : "";
        char path[PATH_MAX];
        if (json_is_null(json_object_get(change, "after")) && below &&
            path_join(path, above, below) == 0 &&
            tracking_has_plain(changes->call->tracking, path)) {
            json_array_remove(changes->named, i);
            changes->count--;
        }
    }
}

int changes_answer(struct changes *changes)
{
    json_t *result = changes->call->result;
    if (changes->call->tracking && !call_flag(changes->call, "dry_run"))
        drop_spared(changes);
    TRY(json_put(result, "changed", json_integer((json_int_t)changes->count)));
    return json_put(result, "changes", json_incref(changes->named));
}

int json_put_scope(json_t *object, const struct load_scope *scope)
{
    struct texts paths = {scope->paths.items, scope->paths.count};
    TRY(json_put(object, "path", json_text_or_null(paths.count == 1 ? paths.items[0] : NULL)));
    if (scope->box) {
        json_object_del(object, "paths");
        TRY(json_put(object, "box", json_text(scope->box)));
        return json_put(object, "dimension", json_text(scope->dimension));
    }
    return paths.count > 1 ? json_put(object, "paths", texts_to_json(&paths)) : 0;
}

static int answer_load(struct call *call, const struct load *load, const struct loaded *loaded)
{
    TRY(call_answer(
        call, json_pack("{so so so sI sI sb}", "save", json_text(load->save), "checkpoint",
                        json_name(&loaded->checkpoint), "undo", json_name(&loaded->undo), "changed",
                        (json_int_t)loaded->changed, "passed_over", (json_int_t)loaded->passed_over,
                        "dry_run", (load->flags & LOAD_IS_DRY_RUN) != 0)));
    return json_put_scope(call->result, &(struct load_scope){.paths = load->paths});
}

/* The area and the process may be ones that this caller cannot see. */
static int hide_writer(const struct call *call, int error, struct fault *fault)
{
    if (error != -EBUSY || call->context->privileged)
        return error;
    return fail(fault, error, "a file of the save '%s' is open for writing; quit the game first",
                call->target.save.text);
}

int call_load(struct call *call, const struct load *load)
{
    struct loaded loaded;
    int error = 0;
    unsigned attempt = 0;
    if (call->tracking) {
        error = tracked_call_load(call, load, &loaded);
    } else {
        do
            error = save_load_parts(call->store, load, &loaded, call->fault);
        while (call_may_retry(call, error, attempt++));
    }
    TRY(hide_writer(call, error, call->fault));
    return answer_load(call, load, &loaded);
}

static int answer_dry_run(struct call *call, const struct load *load, struct changes *changes)
{
    struct loaded loaded;
    struct fault obstacle = {""};
    TRY(save_preview_load(call->store, load, changes_note, changes, &loaded, &obstacle,
                          call->fault));
    if (obstacle.text[0])
        hide_writer(call, -EBUSY, &obstacle);
    else
        tracked_call_find_obstacle(call, load, &obstacle);
    TRY(answer_load(call, load, &loaded));
    return json_put(call->result, "obstacle", json_text_or_null(obstacle.text));
}

static int check_and_load(struct call *call, const struct load *load)
{
    struct state next = {.save = load->save}, source = {load->save, load->checkpoint, NULL};
    AUTO(changes_free)
    struct changes changes = {call, &next, &source, json_array(), CHANGES_NAMED, 0};
    TRY(access_require_load(call, load));
    if (load->flags & LOAD_IS_DRY_RUN) {
        TRY(answer_dry_run(call, load, &changes));
        return changes_answer(&changes);
    }
    /* A load of a whole world or a directory would take twice as long with a list. */
    if (!load->patch && !(load->flags & LOAD_UNDOES))
        return call_load(call, load);
    TRY(unless_damage(save_preview_load(call->store, load, changes_note, &changes,
                                        &(struct loaded){0}, NULL, NULL)));
    TRY(call_load(call, load));
    return changes_answer(&changes);
}

static int load_box(struct call *call, struct load load, const struct load_scope *scope)
{
    struct name dimension;
    struct box_request request;
    struct box_patched patched;
    AUTO_PATCH struct patched_state *patch = NULL;
    int error;
    unsigned attempt = 0;
    TRY(box_call_request(call, scope, &dimension, &request));
    request.state.checkpoint = load.checkpoint;
    /* The load checks again, but a large box takes long to get that far. */
    if (call->tracking && !(load.flags & LOAD_IS_DRY_RUN))
        TRY(restore_require_idle(&(struct restore){.tracking = call->tracking}));
    do {
        patch_free(&patch);
        error = box_patch(call->store, &request, load.flags, &patch, &patched, call->fault);
    } while (call_may_retry(call, error, attempt++));
    TRY(hide_writer(call, error, call->fault));

    char *folders[BOX_FOLDERS];
    for (size_t i = 0; i < BOX_FOLDERS; i++)
        folders[i] = patched.next.folders[i];
    load.paths = (struct path_list){folders, BOX_FOLDERS};
    load.patch = patch;
    TRY(check_and_load(call, &load));
    TRY(json_put(call->result, "chunks", json_integer((json_int_t)patched.chunks)));
    TRY(json_put(call->result, "removed", json_integer((json_int_t)patched.removed)));
    return box_call_answer(call, &request, &patched.next);
}

int call_load_scope(struct call *call, const char *checkpoint, const struct load_scope *scope,
                    unsigned flags)
{
    struct load load = {call->target.save.text, checkpoint, scope->paths, NULL, flags};
    if (flags & LOAD_IS_DRY_RUN) {
        call_await_closes(call);
        call_drain(call, load.save);
    }
    return scope->box ? load_box(call, load, scope) : check_and_load(call, &load);
}
