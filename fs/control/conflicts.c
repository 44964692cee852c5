/* Describing and resolving the saves that have moved on in two places. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "core/conflicts.h"
#include "fs/control/remotes.h"
#include "fs/control/tracked_calls.h"
#include "fs/games/text_file.h"

#define FILES_SHOWN 20

struct name machine_name(void)
{
    struct name name = {""};
    if (gethostname(name.text, NAME_MAX) < 0 || !name.text[0] || name.text[0] == '.' ||
        strchr(name.text, '/'))
        snprintf(name.text, sizeof name.text, "elsewhere");
    return name;
}

/* The system's own id must not be published, so this is a short hash of it. The store's path counts
 * too, for two users of one machine, and its inode for systems that were cloned from one image. */
uint32_t machine_id(const char *store)
{
    struct stat status = {0};
    AUTO_FREE char *system = NULL;
    text_file_read("/etc/machine-id", KIB, &system, NULL);
    stat(store, &status);
    uint64_t hash = hash_short(view_of_string(system ? system : ""), status.st_ino);
    return (uint32_t)hash_short(view_of_string(store), hash) | 1;
}

struct differing_files {
    json_t *shown;
    json_int_t count;
    bool is_mergeable;
};

static const char *const side_names[] = {
    [SIDE_HERE] = "here", [SIDE_THERE] = "there", [SIDE_BOTH] = "both"};

static int add_file(void *context, const struct divergence *divergence)
{
    struct differing_files *files = context;
    files->is_mergeable &= divergence_is_mergeable(divergence);
    files->count++;
    if (files->count > FILES_SHOWN)
        return 0;
    const char *change = "differs";
    if (!divergence->is_here)
        change = "only there";
    if (!divergence->is_there)
        change = "only here";
    json_t *file = json_pack("{so ss ss?}", "path", json_text(divergence->path), "change", change,
                             "changed_by", side_names[divergence->changed_by]);
    return json_array_append_new(files->shown, file) < 0 ? -ENOMEM : 0;
}

/* The machine's name, and its id too if it has a namesake. */
static json_t *describe_side(const struct name *machine, uint32_t id, bool has_namesake,
                             int64_t time)
{
    char label[NAME_MAX + 16];
    snprintf(label, sizeof label, "%s (%06" PRIx32 ")", machine->text, id >> 8);
    return json_pack("{so so so}", "machine", json_name(machine), "label",
                     json_text(has_namesake && id ? label : machine->text), "time",
                     json_time(clock_timespec(time)));
}

/* How many of the save's other sides come from a machine of this name. */
static size_t count_sides_from(const struct conflicts *all, const struct name *save,
                               const struct name *machine)
{
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        count += strcmp(all->items[i].save.text, save->text) == 0 &&
                 strcmp(all->items[i].machine.text, machine->text) == 0;
    return count;
}

static json_t *describe_conflict(const struct operation_context *context,
                                 const struct conflicts *all, const struct conflict *conflict)
{
    struct differing_files files = {json_array(), 0, true};
    struct name here = machine_name();
    const struct name *there = &conflict->machine;
    /* A conflict is worth reporting even if a damaged index cuts the list short. */
    if (conflict_compare(context->store, conflict, add_file, &files) < 0)
        files.is_mergeable = false;
    bool here_has_namesake = count_sides_from(all, &conflict->save, &here) > 0;
    bool there_has_namesake =
        strcmp(here.text, there->text) == 0 || count_sides_from(all, &conflict->save, there) > 1;
    return json_pack(
        "{so so so so so sI sb}", "save", json_name(&conflict->save), "copy",
        json_name(&conflict->copy), "here",
        describe_side(&here, machine_id(context->store_path), here_has_namesake,
                      conflict->changed_here),
        "there",
        describe_side(there, conflict->machine_id, there_has_namesake, conflict->pushed_there),
        "files", files.shown, "file_count", files.count, "mergeable", files.is_mergeable);
}

json_t *conflicts_to_json(const struct operation_context *context)
{
    AUTO_ARRAY struct conflicts conflicts = {0};
    AUTO_JSON json_t *array = json_array();
    if (conflicts_list(context->store, &conflicts) < 0)
        return NULL;
    for (size_t i = 0; i < conflicts.count; i++)
        if (json_array_append_new(array,
                                  describe_conflict(context, &conflicts, conflicts.items + i)) < 0)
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

static int merge(struct call *call, const struct conflict *conflict, json_t *resolved)
{
    struct tracking_guard tracking = tracking_guard_for(call);
    struct kept_sides kept;
    TRY(conflict_merge(call->store, conflict, machine_name().text, &tracking.guard, &kept,
                       call->fault));
    return call_append(call, resolved,
                       json_pack("{so so so so}", "copy", json_name(&conflict->copy), "machine",
                                 json_name(&conflict->machine), "checkpoint",
                                 json_name(&kept.there), "checkpoint_here", json_name(&kept.here)));
}

/* The request's flags "here" and "there" say which sides go on. */
int operation_resolve(struct call *call)
{
    const char *name = call->target.save.text;
    enum side side = call_flag(call, "there") ? SIDE_THERE : SIDE_HERE;
    if (call_flag(call, "here"))
        side |= SIDE_HERE;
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
    if (conflicts.count > 1 && side != SIDE_HERE)
        return fail(call->fault, -EINVAL,
                    "'%s' has moved on in %zu other places; give the path of the copy to keep, "
                    "such as '%s' or '%s'",
                    name, conflicts.count, conflicts.items[0].copy.text,
                    conflicts.items[1].copy.text);
    call_await_closes(call);
    call_drain(call, NULL);
    for (size_t i = 0; i < conflicts.count; i++)
        TRY(side == SIDE_BOTH ? merge(call, conflicts.items + i, resolved)
                              : resolve(call, conflicts.items + i, side, resolved));
    return call_answer(call, json_pack("{so ss sO}", "save", json_name(&conflicts.items[0].save),
                                       "kept", side_names[side], "resolved", resolved));
}
