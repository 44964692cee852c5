/* The operations that compare two states: status, diff and map. */
#include <stdio.h>
#include <string.h>

#include "core/grid.h"
#include "fs/control/access.h"
#include "fs/control/call.h"

struct comparison {
    struct call *call;
    const struct state *before, *after; /* `before` is NULL for an empty save */
    bool all;
    json_t *changes;
    /* A difference is sent only once the next is known; see is_implied. */
    struct difference held;
    char *held_path; /* NULL while none is held */
};

static void comparison_free(struct comparison *comparison)
{
    free(comparison->held_path);
}

const char *difference_kind(const struct difference *difference)
{
    if (!difference->before.mode)
        return "added";
    if (!difference->after.mode)
        return "removed";
    return difference->content ? "changed" : "attributes";
}

json_t *json_difference(const struct difference *difference, const struct state *after)
{
    const char *path = difference->path;
    if (!path[0]) {
        bool is_directory = S_ISDIR(difference->before.mode) || S_ISDIR(difference->after.mode);
        path = is_directory || !after->path ? "." : basename(after->path);
    }
    return json_pack("{so ss so so}", "path", json_text(path), "change",
                     difference_kind(difference), "before", json_path_info(&difference->before),
                     "after", json_path_info(&difference->after));
}

static int send_held(struct comparison *comparison)
{
    if (!comparison->held_path)
        return 0;
    return stream_item(comparison->call->context->stream, "changes", comparison->changes,
                       json_difference(&comparison->held, comparison->after));
}

/* A directory that came or went needs no line of its own if its contents have theirs. Those come
 * right after it. */
static bool is_implied(const struct difference *difference, const struct difference *following)
{
    size_t length = strlen(difference->path);
    if (difference->before.mode && difference->after.mode)
        return false;
    return length == 0 || (strncmp(following->path, difference->path, length) == 0 &&
                           following->path[length] == '/');
}

static bool is_shown(const struct comparison *comparison, const struct difference *difference)
{
    /* Games rewrite many areas with the same bytes, which moves only their times. */
    if (!comparison->all && !difference->content &&
        difference->before.mode == difference->after.mode)
        return false;
    if (comparison->before &&
        !access_may_read(comparison->call, comparison->before, difference->path))
        return false;
    return access_may_read(comparison->call, comparison->after, difference->path);
}

static int consider(void *context, const struct difference *difference)
{
    struct comparison *comparison = context;
    TRY(progress_report(comparison->call->context->progress, "comparing", 0, 0));
    if (!is_shown(comparison, difference))
        return 0;
    bool replaces_held =
        comparison->held_path && !comparison->all && is_implied(&comparison->held, difference);
    if (!replaces_held)
        TRY(send_held(comparison));
    free(comparison->held_path);
    comparison->held_path = strdup(difference->path);
    comparison->held = *difference;
    comparison->held.path = comparison->held_path;
    return comparison->held_path ? 0 : -ENOMEM;
}

static int compare(struct call *call, const struct state *before, const struct state *after,
                   json_t *changes)
{
    AUTO(comparison_free)
    struct comparison comparison = {.call = call,
                                    .before = before,
                                    .after = after,
                                    .all = call_flag(call, "all"),
                                    .changes = changes};
    if (before)
        TRY(access_require_read(call, before));
    TRY(access_require_read(call, after));
    if (before && !before->checkpoint)
        call_drain(call, before->save);
    if (!after->checkpoint)
        call_drain(call, after->save);
    TRY(save_diff(call->store, before, after, consider, &comparison, call->fault));
    return send_held(&comparison);
}

static json_t *json_state(const struct target *target)
{
    return json_pack("{so so so}", "save", json_name(&target->save), "checkpoint",
                     json_name(&target->checkpoint), "path", json_text_or_null(target->path));
}

int operation_status(struct call *call)
{
    struct target *target = &call->target;
    struct save_info info;
    TRY(call_find_save(call, target->save.text, false, &info));
    if (!target->checkpoint.text[0])
        target->checkpoint = info.prev;

    struct state before = target_state(target);
    struct state after = {before.save, NULL, before.path};
    AUTO_JSON json_t *changes = json_array();
    TRY(compare(call, before.checkpoint ? &before : NULL, &after, changes));
    return call_answer(call, json_pack("{so so so sO}", "save", json_name(&target->save), "prev",
                                       json_name(&info.prev), "checkpoint",
                                       json_name(&target->checkpoint), "changes", changes));
}

/* The second of two states: the request's "other", or else the target's own path in next. */
static int find_other(struct call *call, struct target *other)
{
    *other = call->target;
    other->checkpoint.text[0] = '\0';
    if (json_object_get(call->request, "other")) {
        TRY(call_target(call, "other", TARGET_SAVE | TARGET_CHECKPOINT | TARGET_INSIDE, other));
        TRY(access_require_owner(call, other->save.text));
    }
    return call_time(call, "other_at", other);
}

int operation_diff(struct call *call)
{
    if (!json_object_get(call->request, "other") && !call->target.checkpoint.text[0])
        return fail(call->fault, -EINVAL,
                    "nothing to compare '%s' with; give a second path or --at, or run 'tractfs "
                    "status'",
                    call->target.save.text);
    struct target other;
    int error = find_other(call, &other);
    struct state before = target_state(&call->target), after = target_state(&other);
    AUTO_JSON json_t *changes = json_array();
    if (error == 0)
        error = compare(call, &before, &after, changes);
    TRY(call_explain_missing(call, &other, error));
    return call_answer(call, json_pack("{so so sO}", "before", json_state(&call->target), "after",
                                       json_state(&other), "changes", changes));
}

/* The areas of a save that have grid coordinates, with their juice and what has changed. */
struct map {
    struct call *call;
    const struct target *shown;
    json_t *areas, *changed; /* an array, and an object whose keys are paths */
    bool shows_removed;
};

/* It does nothing for an area that is on no grid. `change` may be NULL. */
static int add_area(struct map *map, const char *below, const char *change)
{
    struct operation_host *host = map->call->context->host;
    char path[PATH_MAX] = "";
    struct cell cell;
    if (path_descend(path, map->shown->save.text, NULL) < 0 ||
        path_descend(path, map->shown->path, NULL) < 0 || path_descend(path, below, NULL) < 0 ||
        !grid_parse(path, &cell))
        return 0;
    bool is_player = false;
    double juice = host ? host->juice(host, path, &is_player) : 0;
    return call_append(map->call, map->areas,
                       json_pack("{so sI sI sI so sf sb ss?}", "path", json_text(below), "x",
                                 (json_int_t)cell.axes[0].value, "y",
                                 (json_int_t)cell.axes[1].value, "z",
                                 (json_int_t)cell.axes[2].value, "grid",
                                 json_sprintf("%016llx", (unsigned long long)cell.grid), "juice",
                                 juice, "player", is_player, "change", change));
}

static int note_change(void *context, const struct difference *difference)
{
    struct map *map = context;
    if (map->shows_removed && S_ISREG(difference->before.mode) && !difference->after.mode)
        return add_area(map, difference->path, "removed");
    if (!difference->content || !S_ISREG(difference->after.mode))
        return 0;
    json_t *change = json_string(difference_kind(difference));
    /* A path need not be UTF-8, and these keys are never printed. */
    if (json_object_set_new_nocheck(map->changed, difference->path, change) != 0)
        return -ENOMEM;
    return 0;
}

static int note_area(void *context, const struct difference *difference)
{
    struct map *map = context;
    TRY(progress_report(map->call->context->progress, "comparing", 0, 0));
    if (!S_ISREG(difference->after.mode))
        return 0;
    return add_area(map, difference->path,
                    json_string_value(json_object_get(map->changed, difference->path)));
}

/* Of a save alone, it shows next beside prev. Otherwise the two states are those of a diff. */
int operation_map(struct call *call)
{
    AUTO_JSON json_t *areas = json_array();
    AUTO_JSON json_t *changed = json_object();
    struct save_info info;
    struct target other;
    struct state before = target_state(&call->target);
    bool is_diff = before.checkpoint || json_object_get(call->request, "other");
    struct map map = {call, &other, areas, changed, is_diff};
    TRY(call_find_save(call, before.save, false, &info));
    TRY(find_other(call, &other));
    struct state after = target_state(&other);
    if (!is_diff)
        before.checkpoint = name_or_null(&info.prev);
    TRY(save_diff(call->store, is_diff || before.checkpoint ? &before : NULL, &after, note_change,
                  &map, call->fault));
    TRY(save_diff(call->store, NULL, &after, note_area, &map, call->fault));
    return call_answer(call, json_pack("{so so sO}", "save", json_name(&info.name), "prev",
                                       json_name(&info.prev), "areas", areas));
}
