#include "fs/control/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/remarks.h"
#include "core/trash.h"
#include "fs/control/access.h"
#include "fs/text/json_text.h"
#include "fs/text/suggest.h"
#include "fs/tracking/tracking.h"

static int check_shape(const struct target *target, unsigned shapes, struct fault *fault)
{
    const char *save = target->save.text;
    if (!save[0] && !(shapes & TARGET_TOP))
        return fail(fault, -EINVAL,
                    "that is the whole store; give one of its saves, which 'tractfs list' shows");
    if (!save[0])
        return 0;
    if (target->checkpoints_directory && !(shapes & TARGET_CHECKPOINTS_DIRECTORY))
        return fail(fault, -EINVAL, "'%s/%s' is neither a save nor a checkpoint; give one of those",
                    save, CHECKPOINTS_NAME);
    if (target->checkpoint.text[0] && !(shapes & TARGET_CHECKPOINT))
        return fail(fault, -EINVAL, "'%s' is a checkpoint, not a save; give the save '%s' itself",
                    target->checkpoint.text, save);
    if (target->path[0] && !(shapes & TARGET_INSIDE))
        return fail(fault, -EINVAL,
                    "'%s' is inside the save '%s'; a save is a directory at the top of the mount",
                    target->path, save);
    if (!target->checkpoints_directory && !target->checkpoint.text[0] && !(shapes & TARGET_SAVE))
        return fail(fault, -EINVAL, "'%s' is a save; give the mount point or the store", save);
    return 0;
}

int call_target(struct call *call, const char *key, unsigned shapes, struct target *target)
{
    json_t *given = json_object_get(call->request, key);
    AUTO_FREE char *path = json_text_bytes(given);
    if (given && !path)
        return fail(call->fault, json_is_string(given) ? -ENOMEM : -EINVAL,
                    "cannot read \"%s\" in the request", key);
    const char *at = call->context->at;
    TRY(target_parse(at ? at : "", path ? path : "", target, call->fault));
    return check_shape(target, shapes, call->fault);
}

static int find_by_id(struct call *call, int64_t id, struct target *target)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, target->save.text, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++) {
        if (infos.items[i].sequence == id) {
            target->checkpoint = infos.items[i].name;
            return 0;
        }
    }
    return fail(
        call->fault, -ENOENT,
        "the save '%s' has no checkpoint with that id; it may have been deleted, replaced or "
        "thinned",
        target->save.text);
}

int call_time(struct call *call, const char *key, struct target *target)
{
    json_t *time = json_object_get(call->request, key);
    json_t *id = json_object_get(time, "id");
    if (!json_is_integer(time) && !id)
        return 0;
    if (target->checkpoint.text[0])
        return fail(call->fault, -EINVAL, "give either the checkpoint '%s' or --at, not both",
                    target->checkpoint.text);
    if (id)
        return find_by_id(call, json_integer_value(id), target);
    return checkpoint_at(call->store, target->save.text, json_integer_value(time),
                         &target->checkpoint, call->fault);
}

int call_name(struct call *call, const char *key, struct name *name)
{
    json_t *given = json_object_get(call->request, key);
    name->text[0] = '\0';
    if (!given || json_is_null(given))
        return 0;
    AUTO_FREE char *text = json_text_bytes(given);
    if (!text)
        return fail(call->fault, json_is_string(given) ? -ENOMEM : -EINVAL,
                    "cannot read \"%s\" in the request", key);
    return name_set(name, text, call->fault);
}

bool call_flag(const struct call *call, const char *key)
{
    return json_is_true(json_object_get(call->request, key));
}

int call_answer(struct call *call, json_t *result)
{
    json_decref(call->result);
    call->result = result;
    return result ? 0 : fail(call->fault, -ENOMEM, "out of memory");
}

int call_append(struct call *call, json_t *array, json_t *item)
{
    return json_array_append_new(array, item) ? fail(call->fault, -ENOMEM, "out of memory") : 0;
}

static int append_text(const char *text, size_t size, void *line)
{
    bytes_put(line, text, size);
    return bytes_status(line) < 0 ? -1 : 0;
}

int stream_item(struct item_stream *stream, const char *key, json_t *array, json_t *item)
{
    AUTO_JSON json_t *owned = item;
    if (!stream)
        return json_array_append(array, owned) ? -ENOMEM : 0;
    AUTO_BYTES struct bytes line = {0};
    bytes_put(&line, key, strlen(key));
    bytes_put(&line, " ", 1);
    if (json_dump_callback(owned, append_text, &line, JSON_COMPACT) != 0)
        return -ENOMEM;
    bytes_put(&line, "\n", 1);
    TRY(bytes_status(&line));
    return stream->write(stream, bytes_view(&line));
}

static int no_such_save(struct call *call, const struct save_infos *infos, const char *name,
                        bool removed)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < infos->count; i++) {
        const struct save_info *info = &infos->items[i];
        if (!access_owns(call, info->uid))
            continue;
        if (strcmp(info->name.text, name) == 0 && info->removed)
            return fail(call->fault, -ENOENT,
                        "the save '%s' was removed; 'tractfs undelete' brings it back", name);
        if (strcmp(info->name.text, name) == 0)
            return fail(call->fault, -ENOENT,
                        "the save '%s' exists; 'tractfs list' shows its earlier states", name);
        if (info->removed == removed)
            suggestion_consider(&suggestion, info->name.text);
    }
    const char *kind = removed ? "removed save" : "save";
    if (suggestion.best)
        return fail(call->fault, -ENOENT, "there is no %s '%s'; did you mean '%s'?", kind, name,
                    suggestion.best);
    return fail(call->fault, -ENOENT, "there is no %s '%s'; 'tractfs list%s' shows what there is",
                kind, name, removed ? " --removed" : "");
}

int call_find_save(struct call *call, const char *name, bool removed, struct save_info *info)
{
    AUTO_ARRAY struct save_infos infos = {0};
    TRY(saves_list(call->store, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++) {
        *info = infos.items[i];
        if (info->removed == removed && strcmp(info->name.text, name) == 0)
            return 0;
    }
    return no_such_save(call, &infos, name, removed);
}

static bool was_dropped(struct call *call, const char *save, const char *name)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    checkpoints_list_dropped(call->store, save, &infos, NULL);
    for (size_t i = 0; i < infos.count; i++)
        if (strcmp(infos.items[i].name.text, name) == 0)
            return true;
    return false;
}

int call_explain_missing(struct call *call, const struct target *target, int error)
{
    const char *save = target->save.text, *wanted = target->checkpoint.text;
    struct save_info info;
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    if (error != -ENOENT || !save[0] || call_find_save(call, save, false, &info) < 0)
        return error;
    if (!wanted[0] || !access_owns(call, info.uid) ||
        checkpoints_list(call->store, save, &infos, NULL) < 0)
        return error;

    if (strchr(wanted, '/'))
        return fail(call->fault, error,
                    "'%s' is a path; after the save, give just a checkpoint's name", wanted);
    /* The store's own message says that it can be undeleted. */
    if (was_dropped(call, save, wanted))
        return error;
    struct suggestion suggestion = {.typed = wanted};
    for (size_t i = 0; i < infos.count; i++) {
        const char *name = infos.items[i].name.text;
        if (strcmp(name, wanted) == 0)
            return error;
        suggestion_consider(&suggestion, name);
    }
    if (suggestion.best)
        return fail(call->fault, error, "the save '%s' has no checkpoint '%s'; did you mean '%s'?",
                    save, wanted, suggestion.best);
    return fail(call->fault, error,
                "the save '%s' has no checkpoint '%s'; 'tractfs list' shows those that it has",
                save, wanted);
}

void call_drain(struct call *call, const char *save)
{
    struct operation_host *host = call->context->host;
    if (host)
        host->drain_mappings(host, save);
}

void call_await_closes(struct call *call)
{
    struct operation_host *host = call->context->host;
    if (host)
        host->await_releases(host, 0);
}

int call_add_remarks(struct call *call, const char *save, int64_t sequence, json_t *item)
{
    struct remarks remarks;
    /* One that was thinned since the caller listed it has none. */
    checkpoint_remarks(call->store, save, sequence, &remarks);
    TRY(json_put(item, "note", json_text_or_null(remarks.note)));
    return json_put(item, "machine", json_name(&remarks.machine));
}

bool save_is_listed(const char *name)
{
    return !save_is_trash(name) && !has_prefix(name, ADOPTION_DRAFT_PREFIX) &&
           strcmp(name, DRAFT_NAME) != 0;
}

bool difference_is_of_file(const struct difference *difference)
{
    mode_t before = difference->before.mode;
    mode_t after = difference->after.mode;
    bool is_directory = (!before || S_ISDIR(before)) && (!after || S_ISDIR(after));
    return !is_directory && (difference->content || before != after);
}

json_t *json_name(const struct name *name)
{
    return json_text_or_null(name->text);
}

json_t *json_id(int64_t sequence)
{
    return sequence ? json_sprintf("%" PRId64, sequence) : json_null();
}

json_t *json_checkpoint(const struct checkpoint_info *checkpoint)
{
    static const char *const kinds[] = {[CHECKPOINT_NAMED] = "named",
                                        [CHECKPOINT_AUTOMATIC] = "automatic",
                                        [CHECKPOINT_UNDO] = "undo"};
    return json_pack("{so so ss so sb}", "id", json_id(checkpoint->sequence), "name",
                     json_name(&checkpoint->name), "kind", kinds[checkpoint->kind], "time",
                     json_time(clock_timespec(checkpoint->time)), "prev", checkpoint->is_prev);
}

static const char *type_name(mode_t mode)
{
    if (S_ISREG(mode))
        return "area";
    if (S_ISDIR(mode))
        return "directory";
    return S_ISLNK(mode) ? "symlink" : "special";
}

json_t *json_path_info(const struct path_info *info)
{
    if (!info->mode)
        return json_null();
    bool is_area = S_ISREG(info->mode);

    return json_pack("{ss so so so so}", "type", type_name(info->mode), "version",
                     is_area ? json_integer(info->version) : json_null(), "size",
                     is_area ? json_integer(info->size) : json_null(), "mode",
                     json_sprintf("%04o", info->mode & ALLPERMS), "mtime", json_time(info->mtime));
}

bool call_may_retry(struct call *call, int error, unsigned attempt)
{
    struct operation_host *host = call->context->host;
    return error == -EBUSY && host && host->await_releases(host, attempt);
}

int call_choose_checkpoint(struct call *call)
{
    struct name name;
    TRY(call_name(call, "name", &name));
    if (!name.text[0])
        return 0;
    if (call->target.checkpoint.text[0])
        return fail(call->fault, -EINVAL, "both '%s' and '%s' name a checkpoint; give one",
                    call->target.checkpoint.text, name.text);
    call->target.checkpoint = name;
    return 0;
}
