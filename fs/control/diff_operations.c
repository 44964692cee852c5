/* The operations that compare two states: status and diff. */
#include <string.h>

#include "fs/control/access.h"
#include "fs/control/call.h"

struct comparison {
    struct call *call;
    const struct state *before, *after; /* `before` is NULL for an empty save */
    bool all;
    struct bytes differences; /* of struct difference, each of which owns its path */
};

static void comparison_free(struct comparison *comparison)
{
    struct bytes *differences = &comparison->differences;
    for (size_t i = 0; i < BYTES_COUNT(differences, struct difference); i++)
        free((char *)BYTES_ITEMS(differences, struct difference)[i].path);
    bytes_free(differences);
}

static int collect(void *context, const struct difference *difference)
{
    struct comparison *comparison = context;
    struct call *call = comparison->call;
    TRY(progress_report(call->context->progress, "comparing", 0, 0));
    bool stays_a_directory = S_ISDIR(difference->before.mode) && S_ISDIR(difference->after.mode);
    struct difference kept = *difference;
    kept.content = difference->content && !stays_a_directory;
    /* Games rewrite many areas with the same bytes, which moves only their times. */
    if (!comparison->all && !kept.content && kept.before.mode == kept.after.mode)
        return 0;
    if ((comparison->before && !access_may_read(call, comparison->before, kept.path)) ||
        !access_may_read(call, comparison->after, kept.path))
        return 0;

    AUTO_FREE char *path = strdup(kept.path);
    struct difference *slot = path ? bytes_extend(&comparison->differences, sizeof kept) : NULL;
    if (!slot)
        return -ENOMEM;
    kept.path = TAKE(path);
    *slot = kept;
    return 0;
}

/* Puts what is in a directory right after it. */
static int order_by_path(const void *first, const void *second)
{
    const unsigned char *a = (const unsigned char *)((const struct difference *)first)->path;
    const unsigned char *b = (const unsigned char *)((const struct difference *)second)->path;
    while (*a && *a == *b)
        a++, b++;
    return order_of(*a == '/' ? 1 : *a * 2U, *b == '/' ? 1 : *b * 2U);
}

/* A directory that came or went needs no line of its own if its contents have theirs. */
static bool is_implied(const struct difference *difference, const struct difference *following)
{
    size_t length = strlen(difference->path);
    if (difference->before.mode && difference->after.mode)
        return false;
    return length == 0 || (strncmp(following->path, difference->path, length) == 0 &&
                           following->path[length] == '/');
}

static json_t *json_difference(const struct difference *difference, const struct state *after)
{
    const char *change = !difference->before.mode  ? "added"
                         : !difference->after.mode ? "removed"
                         : difference->content     ? "changed"
                                                   : "attributes";
    const char *path = difference->path;
    if (!path[0]) {
        bool is_directory = S_ISDIR(difference->before.mode) || S_ISDIR(difference->after.mode);
        path = is_directory || !after->path ? "." : basename(after->path);
    }
    return json_pack("{so ss so so}", "path", json_text(path), "change", change, "before",
                     json_path_info(&difference->before), "after",
                     json_path_info(&difference->after));
}

static int compare(struct call *call, const struct state *before, const struct state *after,
                   json_t *changes)
{
    AUTO(comparison_free)
    struct comparison comparison = {call, before, after, call_flag(call, "all"), {0}};
    if (before)
        TRY(access_require_read(call, before));
    TRY(access_require_read(call, after));
    if (before && !before->checkpoint)
        call_drain(call, before->save);
    if (!after->checkpoint)
        call_drain(call, after->save);
    TRY(save_diff(call->store, before, after, collect, &comparison, call->fault));

    bytes_sort(&comparison.differences, sizeof(struct difference), order_by_path);
    const struct difference *found = BYTES_ITEMS(&comparison.differences, struct difference);
    size_t count = BYTES_COUNT(&comparison.differences, struct difference);
    for (size_t i = 0; i < count; i++)
        if (comparison.all || i + 1 == count || !is_implied(&found[i], &found[i + 1]))
            TRY(call_append(call, changes, json_difference(&found[i], after)));
    return 0;
}

static json_t *json_state(const struct target *target)
{
    return json_pack("{so so so}", "save", json_name(&target->save), "checkpoint",
                     json_name(&target->checkpoint), "path",
                     target->path[0] ? json_text(target->path) : json_null());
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

static int choose_other(struct call *call, struct target *other)
{
    TRY(call_target(call, "other", TARGET_SAVE | TARGET_CHECKPOINT | TARGET_INSIDE, other));
    TRY(access_require_owner(call, other->save.text));
    return call_time(call, "other_at", other);
}

int operation_diff(struct call *call)
{
    struct target other = call->target;
    other.checkpoint.text[0] = '\0';
    int error = 0;
    if (json_object_get(call->request, "other"))
        error = choose_other(call, &other);
    else if (!call->target.checkpoint.text[0])
        return fail(call->fault, -EINVAL,
                    "nothing to compare '%s' with; give a second path or --at, or run 'tractfs "
                    "status'",
                    other.save.text);
    else
        error = call_time(call, "other_at", &other);

    struct state before = target_state(&call->target), after = target_state(&other);
    AUTO_JSON json_t *changes = json_array();
    if (error == 0)
        error = compare(call, &before, &after, changes);
    TRY(call_explain_missing(call, &other, error));
    return call_answer(call, json_pack("{so so sO}", "before", json_state(&call->target), "after",
                                       json_state(&other), "changes", changes));
}
