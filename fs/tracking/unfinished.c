#include "fs/tracking/unfinished.h"

#include <stdio.h>
#include <string.h>

#include "fs/system/plain_tree.h"
#include "fs/tracking/restore.h"

#define UNFINISHED_PROPERTY "unfinished"

bool unfinished_exists(struct store *store, const char *save)
{
    AUTO_BYTES struct bytes value = {0};
    return property_get(store, save, UNFINISHED_PROPERTY, &value) == 0 && value.size;
}

int unfinished_forget(struct tracking *tracking)
{
    struct store *store = tracking->tracker->store;
    if (!unfinished_exists(store, tracking->save.text))
        return 0;
    return property_set(store, tracking->save.text, UNFINISHED_PROPERTY, (struct view){0},
                        tracking->fault);
}

/* The staged files of those releases were named by the prefix and a number. */
static int remove_staged(struct walk *walk, struct walk_item *item)
{
    AUTO_TEXTS struct texts names = {0};
    if (!S_ISDIR(item->plain.st_mode))
        return 0;
    texts_add_names(&names, walk->plain_path);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char path[PATH_MAX];
        if (!has_prefix(name, STAGED_PREFIX) || path_join(path, walk->plain_path, name) < 0)
            continue;
        const char *number = name + strlen(STAGED_PREFIX);
        if (number[0] && !number[strspn(number, "0123456789")] && unlink(path) < 0)
            remove_tree(path);
    }
    return walk_below(walk, item);
}

/* Next, and then the checkpoints that had the bytes of the plain files. */
static int list_keepers(const char *save, const json_t *record, struct texts *keepers)
{
    AUTO_TEXTS struct texts holders = {0};
    TRY(texts_from_json(&holders, json_object_get(record, "holders")));
    TRY(texts_add(keepers, save));
    for (size_t i = 0; i < holders.count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/" CHECKPOINTS_NAME "/%s", save, holders.items[i]);
        TRY(texts_add(keepers, path));
    }
    return 0;
}

/* Whether the load failed before it had changed any file. */
static bool is_untouched(struct restore *restore, const json_t *record)
{
    struct tracking *tracking = restore->tracking;
    AUTO_TREE_VIEW struct tree_view *view = NULL;
    struct name before;
    json_text_copy(json_object_get(record, "before"), before.text, sizeof before.text);
    struct state state = {tracking->save.text, before.text, NULL};
    return tree_view_open(tracking->tracker->store, &state, &view, NULL) == 0 &&
           restore_plan(restore, view) == 0 && !restore->plan.differences;
}

static int finish_or_give_way(struct tracking *tracking, const json_t *record)
{
    struct store *store = tracking->tracker->store;
    const char *save = tracking->save.text;
    bool is_pulled = json_is_true(json_object_get(record, "pulled"));
    char scope[PATH_MAX];
    json_text_copy(json_object_get(record, "scope"), scope, sizeof scope);
    struct texts paths = {&(char *){scope}, 1};
    AUTO_RESTORE struct restore restore = {.tracking = tracking, .scope = scope[0] ? &paths : NULL};
    struct name owed;
    TRY(tracked_keep(store, save, &owed, tracking->fault));
    TRY(list_keepers(save, record, &restore.keepers));
    int error = restore_prepare(&restore);
    if (!error && !is_pulled && is_untouched(&restore, record))
        error = -EALREADY;
    if (!error)
        error = restore_next(&restore);
    if (!error || error == -ENODEV || error == -ECANCELED)
        return error;
    /* The game goes on from its old files, so the next sync must see two sides. */
    if (is_pulled)
        TRY(tracked_break_lineage(store, save));
    problems_add(tracking->problems, PROBLEM_OVERTAKEN,
                 "writing the checkpoint %s to the files of '%s' was cut short, and they stay as "
                 "they are",
                 owed.text, save);
    return 0;
}

int unfinished_settle(struct tracking *tracking)
{
    AUTO_BYTES struct bytes value = {0};
    TRY(property_get(tracking->tracker->store, tracking->save.text, UNFINISHED_PROPERTY, &value));
    if (!value.size)
        return 0;
    AUTO_JSON json_t *record = json_loadb((const char *)value.data, value.size, 0, NULL);
    struct walk walk = tracking_walk(tracking);
    walk.visit = remove_staged;
    walk.problems = NULL;
    int error = walk_roots(&walk);
    if (!error)
        error = finish_or_give_way(tracking, record);
    tracking->is_mid_write |= error < 0;
    TRY(error);
    TRY(restore_recover(tracking));
    return unfinished_forget(tracking);
}
