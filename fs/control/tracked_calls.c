#include "fs/control/tracked_calls.h"

#include "fs/control/idle_games.h"
#include "fs/system/paths.h"
#include "fs/system/processes.h"
#include "fs/tracking/restore.h"

/* A failure is only a warning, so that history can still be read on a full disk or a read-only
 * store. */
static int catch_up_if_possible(struct tracking *tracking)
{
    int error = tracking_catch_up(tracking);
    if (error == -ECANCELED)
        return error;
    if (error && !problems_find(tracking->problems, PROBLEM_UNFINISHED))
        problems_add(tracking->problems, PROBLEM_FAILED, "%s", tracking->fault->text);
    tracking->fault->text[0] = '\0';
    return 0;
}

static int refuse_for(struct tracking *tracking, enum problem kind)
{
    const char *message = problems_find(tracking->problems, kind);
    if (!message)
        return 0;
    return fail(tracking->fault, -EBUSY, "cannot save: %s; %s", message, problem_remedy(kind));
}

/* A named checkpoint is refused unless the scan could copy the files as they are now. */
static int require_true_copy(struct tracking *tracking)
{
    TRY(refuse_for(tracking, PROBLEM_CHANGING));
    /* While some of its files are there, the rest get only a warning. */
    if (tracking->found.roots_found)
        return 0;
    TRY(refuse_for(tracking, PROBLEM_UNPLUGGED));
    TRY(refuse_for(tracking, PROBLEM_MISSING));
    return refuse_for(tracking, PROBLEM_UNREADABLE);
}

static int prepare(struct call *call, struct tracking *tracking, enum file_use use)
{
    if (use == TRY_SCAN)
        return catch_up_if_possible(tracking);
    if (use == SAVES_FILES && (!call_flag(call, "automatic") || call_flag(call, "exact")))
        tracking->occasion = OCCASION_SAVE;
    else if (call_flag(call, "played"))
        tracking->occasion = OCCASION_AFTER_PLAY;
    TRY(tracking_scan(tracking));
    call->tracking = tracking;
    return tracking->occasion == OCCASION_SAVE ? require_true_copy(tracking) : 0;
}

static int run(struct call *call, const struct operation *operation)
{
    if (operation->audience != ANYONE && operation->shapes & TARGET_CHECKPOINT)
        TRY(call_time(call, "at", &call->target));
    return operation->run(call);
}

int tracked_call_run(struct call *call, const struct operation *operation)
{
    const char *save = call->target.save.text;
    enum file_use use = operation->file_use;
    if (call_flag(call, "tracked") && use != DISCONNECTS &&
        !tracker_has(call->context->tracker, save))
        return fail(call->fault, -ENOTCONN,
                    "that path was tracked as '%s', but this store is not connected to it; "
                    "'tractfs track' connects it again",
                    save);
    /* An adopted game would write over what was loaded, just as a tracked one would. */
    bool is_dry_run = use == LOADS_FILES && call_flag(call, "dry_run");
    if (use == LOADS_FILES && !is_dry_run)
        TRY(refuse_while_played(call->request, save, call->fault));
    if (use == TRY_SCAN && call_flag(call, "no_scan"))
        use = NO_SCAN;
    if (use == NO_SCAN || use == DISCONNECTS || !tracker_has(call->context->tracker, save))
        return run(call, operation);

    AUTO_TRACKING struct tracking tracking = {0};
    TRY(tracking_open(&tracking, call->context->tracker, save, call->fault));
    tracking.progress = call->context->progress;
    AUTO_JSON json_t *problems = json_incref(tracking.problems);
    int error = tracking.is_connected ? prepare(call, &tracking, use) : 0;
    /* A slow reader of the answer must not hold up the checkpoints. */
    if (use == TRY_SCAN)
        tracking_close(&tracking);
    if (!error)
        error = run(call, operation);
    /* The operation took no checkpoint of what the scan found, and the next scan would overwrite
     * it. */
    if ((error || is_dry_run) && call->tracking) {
        tracking.fault = NULL;
        tracking_protect(&tracking);
    }
    call->tracking = NULL;
    if (!error && json_array_size(problems))
        json_object_set(call->result, "warnings", problems);
    return error;
}

int tracked_call_find_vanished(struct call *call, struct name *checkpoint)
{
    struct tracking *tracking = call->tracking;
    if (!tracking || !tracking_lacks_root(tracking, call->target.path))
        return 0;
    TRY(tracked_keep(call->store, call->target.save.text, checkpoint, call->fault));
    return checkpoint->text[0] != '\0';
}

static int stop_at_once(void *context, const struct difference *difference)
{
    (void)context;
    (void)difference;
    return -EALREADY;
}

/* A load would refuse too, but only once the files had been replaced. */
static int require_loadable(struct call *call, const struct load *load, struct loaded *loaded)
{
    struct fault fault;
    int error = save_preview_load(call->store, load, stop_at_once, NULL, loaded, NULL, &fault);
    return error == -ENOENT || error == -E2BIG ? fail(call->fault, error, "%s", fault.text) : 0;
}

static struct restore restore_for(const struct call *call, const struct load *load,
                                  struct texts *scope)
{
    *scope = (struct texts){load->paths.items, load->paths.count};
    return (struct restore){.tracking = call->tracking,
                            .scope = scope->count ? scope : NULL,
                            .needs_idle_game = load->patch != NULL,
                            .needs_difference = call->needs_difference};
}

int tracked_call_load(struct call *call, const struct load *given, struct loaded *loaded)
{
    struct load load = *given;
    struct loaded foreseen;
    struct texts scope;
    TRY(require_loadable(call, given, &foreseen));
    if (!load.checkpoint)
        load.checkpoint = foreseen.checkpoint.text;
    AUTO_TREE_VIEW struct tree_view *wanted = NULL;
    AUTO_RESTORE struct restore restore = restore_for(call, &load, &scope);
    TRY(tree_view_open_load(call->store, &load, &wanted, call->fault));
    TRY(restore_prepare(&restore));
    TRY(restore_begin(&restore, wanted));
    TRY(save_load_parts(call->store, &load, loaded, call->fault));
    restore_end(&restore);
    loaded->changed = restore.plan.differences;
    return 0;
}

void tracked_call_find_obstacle(struct call *call, const struct load *load, struct fault *obstacle)
{
    struct texts scope;
    if (refuse_while_played(call->request, load->save, obstacle) < 0 || !call->tracking)
        return;
    struct restore restore = restore_for(call, load, &scope);
    call->tracking->fault = obstacle;
    restore_require_idle(&restore);
    call->tracking->fault = call->fault;
}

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

/* It is asked again just before the files are replaced, since the game may have started by then. */
static int refuse_if_in_use(const struct call *call, const char *save, struct fault *fault)
{
    TRY(refuse_while_played(call->request, save, fault));
    return call_flag(call, "unattended") ? idle_game_require(call->context, save, fault) : 0;
}

static int prepare_update(struct update_guard *base, const char *save, struct fault *fault)
{
    struct tracking_guard *guard = (struct tracking_guard *)base;
    guard->restore = (struct restore){0};
    TRY(refuse_if_in_use(guard->call, save, fault));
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
    TRY(refuse_if_in_use(guard->call, save, fault));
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
