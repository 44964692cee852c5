#include "fs/control/box_calls.h"

#include "fs/control/access.h"
#include "fs/control/loads.h"

static bool may_read(void *call, const struct state *state)
{
    return access_may_read(call, state, "");
}

int box_call_request(struct call *call, const struct load_scope *scope, struct name *dimension,
                     struct box_request *request)
{
    if (scope->paths.count > 1)
        return fail(call->fault, -EINVAL, "--box takes one world, and a checkpoint's name");
    *request = (struct box_request){
        .state = {call->target.save.text, NULL, scope->paths.count ? scope->paths.items[0] : NULL},
        .dimension = scope->dimension ? dimension->text : NULL,
        .progress = call->context->progress,
        .may_read = call->context->privileged ? NULL : may_read,
        .context = call};
    if (scope->dimension)
        TRY(dimension_parse(scope->dimension, dimension, call->fault));
    TRY(box_parse(scope->box, &request->box, call->fault));
    return access_require_read(call, &request->state);
}

int box_call_answer(struct call *call, const struct box_request *request,
                    const struct box_location *location)
{
    char *directory = (char *)location->directory;
    struct box_text box = box_format(request->box);
    return json_put_scope(call->result,
                          &(struct load_scope){.paths = {&directory, *directory != 0},
                                               .box = box.text,
                                               .dimension = location->dimension.text});
}

static json_t *json_box_change(const struct box_change *change)
{
    const struct checkpoint_info *checkpoint = &change->checkpoint;
    return json_pack("{so sI sI}", "checkpoint",
                     checkpoint->name.text[0] ? json_checkpoint(checkpoint) : json_null(), "chunks",
                     (json_int_t)change->chunks, "damaged", (json_int_t)change->damaged);
}

int box_call_log(struct call *call)
{
    char *path = call->target.path;
    struct load_scope scope = {.paths = {&path, *path != 0},
                               .box = json_string_value(json_object_get(call->request, "box")),
                               .dimension =
                                   json_string_value(json_object_get(call->request, "dimension"))};
    struct name dimension;
    struct box_request request;
    struct box_location location;
    AUTO_ARRAY struct box_changes found = {0};
    AUTO_JSON json_t *changes = json_array();
    AUTO_JSON json_t *damaged = json_array();
    TRY(box_call_request(call, &scope, &dimension, &request));
    call_drain(call, request.state.save);
    TRY(box_history(call->store, &request, &found, &location, call->fault));
    for (size_t i = 0; i < found.count; i++) {
        const struct box_change *change = &found.items[i];
        TRY(change->is_unreadable ? call_append(call, damaged, json_name(&change->checkpoint.name))
                                  : call_append(call, changes, json_box_change(change)));
    }
    TRY(call_answer(call, json_pack("{so sO sO}", "save", json_name(&call->target.save), "changes",
                                    changes, "damaged", damaged)));
    return box_call_answer(call, &request, &location);
}
