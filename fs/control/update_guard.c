#include "fs/control/update_guard.h"

#include "fs/system/paths.h"
#include "fs/system/processes.h"

int refuse_while_played(const json_t *request, const char *save, struct fault *fault)
{
    char playing[PATH_MAX];
    char store[PATH_MAX];
    json_text_copy(json_object_get(request, "playing"), playing, sizeof playing);
    json_text_copy(json_object_get(request, "store"), store, sizeof store);
    const json_t *force = json_object_get(request, "force");
    if (!playing[0] || json_is_true(force) || !playing_is_marked(playing, store, save))
        return 0;
    return fail(fault, -EBUSY, "cannot update '%s' while its game runs; quit the game first%s",
                save, force ? ", or give --force" : "");
}

static int end_update(struct update_guard *base, const char *save, bool committed,
                      struct fault *fault)
{
    struct tracking_guard *guard = (struct tracking_guard *)base;
    (void)save;
    (void)fault;
    if (committed && guard->restore.has_begun)
        restore_end(&guard->restore);
    restore_abandon(&guard->restore);
    tracking_close(&guard->tracking);
    return 0;
}

static int open_and_prepare(struct tracking_guard *guard, const char *save, struct fault *fault)
{
    struct tracking *tracking = &guard->tracking;
    TRY(tracking_open(tracking, guard->call->context->tracker, save, fault));
    tracking->progress = guard->call->context->progress;
    if (!tracking->is_connected)
        return 0;
    guard->restore.tracking = tracking;
    TRY(tracking_catch_up(tracking));
    return restore_prepare(&guard->restore);
}

static int prepare_update(struct update_guard *base, const char *save, struct fault *fault)
{
    struct tracking_guard *guard = (struct tracking_guard *)base;
    guard->restore = (struct restore){0};
    TRY(refuse_while_played(guard->call->request, save, fault));
    if (!tracker_has(guard->call->context->tracker, save))
        return 0;
    int error = open_and_prepare(guard, save, fault);
    if (error)
        end_update(base, save, false, NULL);
    return error;
}

static int begin_update(struct update_guard *base, const char *save, const struct entry *root,
                        struct fault *fault)
{
    struct tracking_guard *guard = (struct tracking_guard *)base;
    AUTO_TREE_VIEW struct tree_view *wanted = NULL;
    if (!guard->restore.tracking)
        return 0;
    TRY(tree_view_open_root(guard->call->store, save, root, &wanted, fault));
    int error = restore_begin(&guard->restore, wanted);
    /* To a pull, -ENOSPC is the store's disk, and ends it for every save. */
    return error == -ENOSPC ? -EDQUOT : error;
}

int tracking_guard_begin_from(struct tracking_guard *guard, const char *from, struct fault *fault)
{
    AUTO_TREE_VIEW struct tree_view *wanted = NULL;
    if (!guard->restore.tracking)
        return 0;
    TRY(tree_view_open(guard->call->store, &(struct state){.save = from}, &wanted, fault));
    return restore_begin(&guard->restore, wanted);
}

struct tracking_guard tracking_guard_for(struct call *call)
{
    return (struct tracking_guard){{prepare_update, begin_update, end_update}, .call = call};
}
