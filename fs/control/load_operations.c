/* The operation load. */
#include <inttypes.h>

#include "fs/control/access.h"
#include "fs/control/heirs.h"
#include "fs/control/loads.h"

#define PATHS_MAX 2000

/* Names prev outright, so that what is checked is what is loaded. */
static int name_prev(struct call *call)
{
    struct target *target = &call->target;
    struct save_info info;
    TRY(call_find_save(call, target->save.text, false, &info));
    if (!info.prev.text[0])
        return fail(call->fault, -ENOENT,
                    "the save '%s' has not been saved or loaded yet; name a checkpoint",
                    target->save.text);
    target->checkpoint = info.prev;
    return 0;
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

/* Adds the path, unless another covers it, in place of those that it covers. */
static int add_path(struct texts *paths, const char *path)
{
    for (size_t i = paths->count; i--;) {
        if (path_is_within(path, paths->items[i]))
            return 0;
        if (path_is_within(paths->items[i], path)) {
            free(paths->items[i]);
            ARRAY_REMOVE(paths, &paths->items[i]);
        }
    }
    return texts_add(paths, path);
}

static int add_other_path(struct call *call, const json_t *given, struct texts *paths)
{
    const struct target *first = &call->target;
    struct target other;
    AUTO_FREE char *path = json_text_bytes(given);
    TRY(target_parse("", path ? path : "", &other, call->fault));
    if (strcmp(other.save.text, first->save.text) != 0)
        return fail(call->fault, -EXDEV, "one load takes paths of one save, and %s is not in '%s'",
                    path, first->save.text);
    if (!first->path[0] || !other.path[0])
        return fail(call->fault, -EINVAL,
                    "give either the whole save '%s' and just a checkpoint's name, or paths in it "
                    "with that name last",
                    first->save.text);
    return add_path(paths, other.path);
}

/* A path may lead into a checkpoint, and so choose that; but then all must. */
static int require_one_checkpoint(struct call *call, const json_t *others)
{
    struct target first;
    TRY(call_target(call, "path", TARGET_ANY, &first));
    json_for_each (given, others) {
        struct target other;
        AUTO_FREE char *path = json_text_bytes(given);
        TRY(target_parse("", path ? path : "", &other, call->fault));
        if (strcmp(other.checkpoint.text, first.checkpoint.text) != 0)
            return fail(call->fault, -EINVAL,
                        "one load takes its paths from one checkpoint; give them in the save "
                        "itself, and then the checkpoint's name");
    }
    return 0;
}

static int has_checkpoint(struct call *call, const char *name)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    TRY(checkpoints_list(call->store, call->target.save.text, &infos, call->fault));
    for (size_t i = 0; i < infos.count; i++)
        if (strcmp(infos.items[i].name.text, name) == 0)
            return 1;
    return 0;
}

/* The command's last word is its "name". If a file has that name too, it is also "name_as_path".
 * After one path that word has always been a checkpoint, and after several it must be plain. */
static int settle_last_word(struct call *call, struct texts *paths)
{
    json_t *as_path = json_object_get(call->request, "name_as_path");
    struct name name;
    TRY(call_name(call, "name", &name));
    if (!as_path || !call->target.path[0])
        return call_choose_checkpoint(call);
    int is_checkpoint = has_checkpoint(call, name.text);
    TRY(is_checkpoint);
    if (!is_checkpoint)
        return add_other_path(call, as_path, paths);
    if (json_array_size(json_object_get(call->request, "others")))
        return fail(call->fault, -EINVAL,
                    "'%s' is both a file and a checkpoint; write ./%s for the file, or choose the "
                    "checkpoint with --at or from another directory",
                    name.text, name.text);
    return call_choose_checkpoint(call);
}

static int choose_paths(struct call *call, struct texts *paths)
{
    const json_t *others = json_object_get(call->request, "others");
    if (json_array_size(others) >= PATHS_MAX)
        return fail(call->fault, -E2BIG,
                    "one load takes at most %d paths; load their directory instead", PATHS_MAX);
    if (call->target.path[0])
        TRY(texts_add(paths, call->target.path));
    json_for_each (other, others)
        TRY(add_other_path(call, other, paths));
    TRY(require_one_checkpoint(call, others));
    return settle_last_word(call, paths);
}

int operation_load(struct call *call)
{
    const struct name *checkpoint = &call->target.checkpoint;
    AUTO_TEXTS struct texts paths = {0};
    TRY(choose_paths(call, &paths));
    TRY(choose_version(call));
    struct load_scope scope = {.paths = {paths.items, paths.count},
                               .box = json_string_value(json_object_get(call->request, "box")),
                               .dimension =
                                   json_string_value(json_object_get(call->request, "dimension"))};
    unsigned flags = call_flag(call, "discard") ? LOAD_DISCARDS : 0;
    if (!checkpoint->text[0])
        flags |= LOAD_IS_BARE;
    if (flags & LOAD_DISCARDS && !call->tracking)
        flags |= LOAD_MAY_RESTART;
    if (call_flag(call, "dry_run"))
        flags |= LOAD_IS_DRY_RUN;
    if (!checkpoint->text[0] && (scope.box || !call->context->privileged))
        TRY(name_prev(call));
    TRY(call_load_scope(call, name_or_null(checkpoint), &scope, flags));
    return flags & LOAD_IS_BARE ? call_add_loaded_heir(call) : 0;
}
