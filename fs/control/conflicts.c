/* Describing and resolving the saves that have moved on in two places. */
#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "core/conflicts.h"
#include "fs/control/remotes.h"
#include "fs/control/tracked_calls.h"

#define FILES_SHOWN 20

struct name machine_name(void)
{
    struct name name = {""};
    if (gethostname(name.text, NAME_MAX) < 0 || !name.text[0] || name.text[0] == '.' ||
        strchr(name.text, '/'))
        snprintf(name.text, sizeof name.text, "elsewhere");
    return name;
}

struct differing_files {
    json_t *shown;
    json_int_t count;
};

static int add_file(void *context, const struct difference *difference)
{
    struct differing_files *files = context;
    mode_t here = difference->before.mode;
    mode_t there = difference->after.mode;
    bool is_file = (here && !S_ISDIR(here)) || (there && !S_ISDIR(there));
    if (!difference->content || !is_file)
        return 0;
    files->count++;
    if (files->count > FILES_SHOWN)
        return 0;
    const char *change = "differs";
    if (!here)
        change = "only there";
    if (!there)
        change = "only here";
    json_t *file = json_pack("{so ss}", "path", json_text(difference->path), "change", change);
    return json_array_append_new(files->shown, file) < 0 ? -ENOMEM : 0;
}

static json_t *describe_side(const struct name *machine, int64_t time)
{
    return json_pack("{so so}", "machine", json_name(machine), "time",
                     json_time(clock_timespec(time)));
}

static json_t *describe_conflict(struct store *store, const struct conflict *conflict)
{
    struct differing_files files = {json_array(), 0};
    struct name here = machine_name();
    /* A conflict is worth reporting even if a damaged index cuts the list short. */
    save_diff(store, &(struct state){.save = conflict->save.text},
              &(struct state){.save = conflict->copy.text}, add_file, &files, NULL);
    return json_pack("{so so so so so sI}", "save", json_name(&conflict->save), "copy",
                     json_name(&conflict->copy), "here",
                     describe_side(&here, conflict->changed_here), "there",
                     describe_side(&conflict->machine, conflict->pushed_there), "files",
                     files.shown, "file_count", files.count);
}

json_t *conflicts_to_json(struct store *store)
{
    AUTO_ARRAY struct conflicts conflicts = {0};
    AUTO_JSON json_t *array = json_array();
    if (conflicts_list(store, &conflicts) < 0)
        return NULL;
    for (size_t i = 0; i < conflicts.count; i++)
        if (json_array_append_new(array, describe_conflict(store, conflicts.items + i)) < 0)
            return NULL;
    return json_incref(array);
}

/* Leaves those of the named save, or the one of the named copy. */
static void keep_conflicts_of(struct conflicts *conflicts, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < conflicts->count; i++) {
        const struct conflict *conflict = conflicts->items + i;
        if (strcmp(conflict->save.text, name) == 0 || strcmp(conflict->copy.text, name) == 0)
            conflicts->items[kept++] = *conflict;
    }
    conflicts->count = kept;
}

static int resolve(struct call *call, const struct conflict *conflict, enum side side,
                   json_t *resolved)
{
    struct tracking_guard tracking = tracking_guard_for(call);
    struct update_guard *guard = &tracking.guard;
    const char *save = conflict->save.text;
    struct name here = machine_name();
    struct name kept;
    if (side == SIDE_THERE)
        TRY(guard->prepare(guard, save, call->fault));
    int error = tracking_guard_begin_from(&tracking, conflict->copy.text, call->fault);
    if (!error)
        error = conflict_resolve(call->store, conflict, side, here.text, &kept, call->fault);
    if (side == SIDE_THERE)
        TRY(guard->end(guard, save, !error, error ? NULL : call->fault));
    TRY(error);
    return call_append(call, resolved,
                       json_pack("{so so so}", "copy", json_name(&conflict->copy), "machine",
                                 json_name(&conflict->machine), "checkpoint", json_name(&kept)));
}

int operation_resolve(struct call *call)
{
    const char *name = call->target.save.text;
    enum side side = call_flag(call, "there") ? SIDE_THERE : SIDE_HERE;
    AUTO_ARRAY struct conflicts conflicts = {0};
    AUTO_JSON json_t *resolved = json_array();
    TRY(call_find_save(call, name, false, &(struct save_info){0}));
    TRY(conflicts_list(call->store, &conflicts));
    keep_conflicts_of(&conflicts, name);
    if (!conflicts.count)
        return fail(call->fault, -ENODATA,
                    "'%s' has no conflict here; if another machine has moved on too, 'tractfs "
                    "sync' or 'tractfs pull' fetches its side",
                    name);
    if (conflicts.count > 1 && side == SIDE_THERE)
        return fail(call->fault, -EINVAL,
                    "'%s' has moved on in %zu other places; give the path of the copy to keep, "
                    "such as '%s' or '%s'",
                    name, conflicts.count, conflicts.items[0].copy.text,
                    conflicts.items[1].copy.text);
    call_await_closes(call);
    call_drain(call, NULL);
    for (size_t i = 0; i < conflicts.count; i++)
        TRY(resolve(call, conflicts.items + i, side, resolved));
    return call_answer(call,
                       json_pack("{so ss sO}", "save", json_name(&conflicts.items[0].save), "kept",
                                 side == SIDE_THERE ? "there" : "here", "resolved", resolved));
}
