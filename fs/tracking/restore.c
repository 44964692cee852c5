#include "fs/tracking/restore.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs/system/mount_table.h"
#include "fs/tracking/emptied.h"
#include "fs/tracking/fitting.h"
#include "fs/tracking/stamps.h"
#include "fs/tracking/step_journal.h"
#include "fs/tracking/writers.h"

/* FAT rounds a time down by less than this. */
#define ROUNDING_SECONDS 2

static struct store *store_of(const struct tracking *tracking)
{
    return tracking->tracker->store;
}

static struct walk walk_of(const struct restore *restore)
{
    struct walk walk = tracking_walk(restore->tracking);
    walk.scope = restore->scope;
    return walk;
}

/* Of the files that no program may be writing. */
static struct walk guarded_walk_of(const struct restore *restore)
{
    return restore->needs_idle_game ? tracking_walk(restore->tracking) : walk_of(restore);
}

int restore_require_idle(const struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    struct walk walk = guarded_walk_of(restore);
    TRY(writers_refuse(&walk));
    if (tracking->found.is_unsettled && !walk.scope)
        return fail(tracking->fault, -EBUSY, "the files of '%s' keep changing; quit the game first",
                    tracking->save.text);
    return 0;
}

int restore_prepare(struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    TRY(restore_require_idle(restore));
    return tracked_keep(store_of(tracking), tracking->save.text, &(struct name){0},
                        tracking->fault);
}

static void forget_nodes(struct restore *restore)
{
    struct steps *steps = &restore->plan.steps;
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].node)
            node_forget(store_of(restore->tracking), TAKE(steps->items[i].node), 1);
}

static bool has_difference(const struct write_plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].kind == STEP_SWAP || plan->steps.items[i].kind == STEP_RESPELL)
            return true;
    return plan->differences;
}

/* A path in the save must mean the same plain file in both layouts. */
static int require_same_scope(const struct restore *restore, const struct connection *fitted)
{
    const struct connection *connection = &restore->tracking->connection;
    struct walk walk = walk_of(restore);
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        const struct root *then = connection_root_at(fitted, root->base);
        if (walk_meets_root(&walk, root) && (!then || strcmp(then->place, root->place) != 0))
            return fail(restore->tracking->fault, -EXDEV,
                        "that checkpoint is from a machine that had the game's directories in "
                        "another order; load all of it, or copy the file out of it");
    }
    return 0;
}

static void drop_old_layout(struct restore *restore)
{
    if (restore->before)
        connection_free(restore->before);
    free(TAKE(restore->before));
}

static void return_to_old_layout(struct restore *restore)
{
    if (restore->before)
        connection_swap(&restore->tracking->connection, restore->before);
    drop_old_layout(restore);
}

static int follow_layout(struct restore *restore, const struct tree_view *wanted)
{
    struct tracking *tracking = restore->tracking;
    AUTO_LAYOUT struct layout layout = {0};
    AUTO_CONNECTION struct connection fitted = {0};
    return_to_old_layout(restore);
    TRY(layout_read(store_of(tracking), tracking->save.text, tree_view_top(wanted), &layout));
    TRY(fitting_run(&tracking->connection, &layout, &fitted));
    if (connections_equal(&fitted, &tracking->connection))
        return 0;
    if (restore->scope)
        return require_same_scope(restore, &fitted);
    restore->before = calloc(1, sizeof *restore->before);
    if (!restore->before)
        return -ENOMEM;
    connection_swap(restore->before, &tracking->connection);
    connection_swap(&tracking->connection, &fitted);
    return 0;
}

static int plan(struct restore *restore, const struct tree_view *wanted)
{
    TRY(follow_layout(restore, wanted));
    struct walk walk = walk_of(restore);
    walk.top = tree_view_top(wanted);
    steps_free(&restore->plan.steps);
    restore->plan = (struct write_plan){0};
    if (!restore->keepers.count)
        TRY(texts_add(&restore->keepers, walk.save));
    TRY(write_out_plan(&walk, &restore->keepers, restore->before, &restore->plan));
    return restore->needs_difference && !has_difference(&restore->plan) ? -EALREADY : 0;
}

int restore_plan(struct restore *restore, const struct tree_view *wanted)
{
    int error = plan(restore, wanted);
    forget_nodes(restore);
    return_to_old_layout(restore);
    return error;
}

static bool has_work(const struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].kind != STEP_NONE)
            return true;
    return false;
}

static int stage_and_swap(struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    struct steps *steps = &restore->plan.steps;
    const struct texts *drives = &tracking->connection.drives;
    const char *save = tracking->save.text;
    if (!has_work(steps))
        return 0;
    /* The checkpoint of the files must outlast them. */
    TRY(store_commit(store_of(tracking), tracking->fault));
    TRY(step_journal_write(save, JOURNAL_STAGING, steps, drives, tracking->fault));
    TRY(staged_make(steps, store_of(tracking), tracking->progress, tracking->fault));
    TRY(step_journal_write(save, JOURNAL_SWAPPING, steps, drives, tracking->fault));
    /* Staging can take long, and a game may have started meanwhile. */
    struct walk walk = guarded_walk_of(restore);
    walk.hidden = steps->prefix;
    TRY(writers_refuse(&walk));
    return steps_swap(steps, tracking->progress, tracking->fault);
}

int restore_begin(struct restore *restore, const struct tree_view *wanted)
{
    struct tracking *tracking = restore->tracking;
    struct steps *steps = &restore->plan.steps;
    int error = plan(restore, wanted);
    /* After a crash there is no telling yet which of the two next will have. */
    if (!error && restore->before && tracking->is_connected) {
        restore->before->needs_fitting = true;
        error = connection_write(restore->before, tracking->fault);
    }
    if (!error) {
        snprintf(steps->prefix, sizeof steps->prefix, "%.40s%" PRIu64 "-",
                 tracking->tracker->staged_prefix, ++tracking->tracker->write_outs);
        restore->has_begun = true;
        error = stage_and_swap(restore);
    }
    forget_nodes(restore);
    if (error)
        restore_abandon(restore);
    else
        tracked_mark_next_load(store_of(tracking), tracking->save.text, steps->prefix);
    return error;
}

int restore_commit(struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    return property_set(store_of(tracking), tracking->save.text, WRITTEN_PROPERTY,
                        view_of_string(restore->plan.steps.prefix), tracking->fault);
}

/* Returns whether the store has the mark of these steps. */
static int is_marked(const struct tracking *tracking, const struct steps *steps)
{
    AUTO_BYTES struct bytes mark = {0};
    int error = property_get(store_of(tracking), tracking->save.text, WRITTEN_PROPERTY, &mark);
    if (error)
        return error == -ENOENT ? 0 : error;
    return view_compare(bytes_view(&mark), view_of_string(steps->prefix)) == 0;
}

/* Leaves no hidden file, and of the journal only its first part. */
static int settle_files(struct tracking *tracking, const struct steps *steps, bool committed,
                        struct fault *fault)
{
    const char *save = tracking->save.text;
    if (step_journal_has(save, JOURNAL_SWAPPING)) {
        TRY(committed ? steps_drop_old(steps, tracking->problems, fault)
                      : steps_roll_back(steps, tracking->problems, fault));
        TRY(step_journal_remove(save, JOURNAL_SWAPPING, fault));
    }
    return staged_clear(steps, committed, fault);
}

static int settle(struct tracking *tracking, const struct steps *steps, bool committed,
                  struct fault *fault)
{
    const char *save = tracking->save.text;
    if (!step_journal_has(save, JOURNAL_STAGING))
        return 0;
    TRY(settle_files(tracking, steps, committed, fault));
    int marked = is_marked(tracking, steps);
    TRY(marked);
    /* The store took a state that the files did not. The next scan brings them back into it, and no
     * other machine must take that for progress. */
    if (marked && !committed) {
        TRY(store_require_writable(store_of(tracking), fault));
        TRY(tracked_break_lineage(store_of(tracking), save));
        TRY(store_commit(store_of(tracking), fault));
    }
    TRY(step_journal_remove(save, JOURNAL_STAGING, fault));
    return step_journal_remove(save, JOURNAL_REFUSED, fault);
}

/* Whether the plain file, which is now so, is still the one that the step left there. */
static bool is_as_left(const struct step *step, bool committed, const struct stat *now)
{
    if (!committed)
        return step->was_stamped && status_is_like(now, &step->old);
    if (step->kind == STEP_SWAP || S_ISDIR(step->new.st_mode))
        return status_is_like(now, &step->new);
    /* Only its time was set, which the filesystem may have rounded down. A write by the game would
     * have raised it. */
    struct timespec time = now->st_mtim;
    struct timespec wanted = step->new.st_mtim;
    if (!step->new.st_mode || now->st_size != step->new.st_size)
        return false;
    return time.tv_sec + ROUNDING_SECONDS >= wanted.tv_sec && !time_is_after(time, wanted);
}

/* A rename or a load changes a ctime on one side. New stamps spare the next scan from reading those
 * files, and from taking a mode or time that the filesystem could not keep for a change. */
static void stamp_files(const struct restore *restore, bool committed)
{
    const struct tracking *tracking = restore->tracking;
    const struct steps *steps = &restore->plan.steps;
    struct stamps stamps = {0};
    stamps_read(&stamps, tracking->save.text);
    for (const struct step *step = steps->items; step < steps->items + steps->count; step++) {
        struct stat now = step->old;
        int flags = S_ISDIR(step->new.st_mode) ? 0 : AT_SYMLINK_NOFOLLOW;
        bool is_known = step->kind == STEP_NONE
                            ? committed
                            : fstatat(AT_FDCWD, step->plain_path, &now, flags) == 0 &&
                                  is_as_left(step, committed, &now);
        if (!is_known || !step->path ||
            (S_ISREG(now.st_mode) && path_misses_mapped_writes(step->plain_path)))
            continue;
        struct stat stored = status_in_save(store_of(tracking), tracking->save.text, step->path);
        if (stored.st_mode)
            stamps_add(&stamps, stamp_of(step->path, &now, &stored));
    }
    stamps_write(&stamps, tracking->save.text);
    stamps_free(&stamps);
}

static void report_unsettled(struct tracking *tracking, const struct fault *cause)
{
    tracking->is_mid_write = true;
    problems_add(tracking->problems, PROBLEM_UNFINISHED,
                 "writing the files of '%s' is not cleared up yet: %s", tracking->save.text,
                 cause->text);
}

static void finish(struct restore *restore, bool committed)
{
    struct tracking *tracking = restore->tracking;
    const struct steps *steps = &restore->plan.steps;
    struct fault cause = {""};
    restore->has_begun = false;
    tracked_mark_next_load(store_of(tracking), tracking->save.text, NULL);
    bool is_refused = !committed && is_marked(tracking, steps) && has_work(steps);
    if (is_refused)
        step_journal_write(tracking->save.text, JOURNAL_REFUSED, steps, NULL, NULL);
    if (settle(tracking, steps, committed, &cause) < 0)
        report_unsettled(tracking, &cause);
    else if (!is_refused)
        stamp_files(restore, committed);
}

static void restore_free(struct restore *restore)
{
    steps_free(&restore->plan.steps);
    texts_free(&restore->keepers);
}

void restore_end(struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    bool has_new_layout = restore->before && tracking->is_connected;
    finish(restore, true);
    drop_old_layout(restore);
    restore_free(restore);
    tracking->written += restore->plan.differences;
    problems_drop(tracking->problems, PROBLEM_MISSING);
    problems_drop(tracking->problems, PROBLEM_EMPTIED);
    struct fault *fault = TAKE(tracking->fault);
    if (has_new_layout)
        tracking_connect(tracking);
    if (!restore->scope)
        emptied_forget(tracking);
    /* Where case is folded, loading only "Slot" over "slot" leaves both names in next. */
    if (restore->scope && restore->plan.has_respelled)
        tracking_scan(tracking);
    /* The next scan may replace this state. */
    tracking_checkpoint(tracking);
    tracking->fault = fault;
}

void restore_abandon(struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    if (restore->has_begun) {
        finish(restore, false);
        /* An operation that fails returns no warnings, so they are added to its message. */
        const char *more = problems_find(tracking->problems, PROBLEM_SET_ASIDE);
        if (step_journal_has(tracking->save.text, JOURNAL_SWAPPING))
            more = problems_find(tracking->problems, PROBLEM_UNFINISHED);
        if (more && tracking->fault) {
            struct fault cause = *tracking->fault;
            fault_describe(tracking->fault, "%s; %s", cause.text, more);
        }
    }
    return_to_old_layout(restore);
    restore_free(restore);
}

int restore_next(struct restore *restore)
{
    struct tracking *tracking = restore->tracking;
    AUTO_TREE_VIEW struct tree_view *next = NULL;
    TRY(tree_view_open(store_of(tracking), &(struct state){.save = tracking->save.text}, &next,
                       tracking->fault));
    TRY(restore_begin(restore, next));
    TRY(restore_commit(restore));
    restore_end(restore);
    return 0;
}

static int recover(struct tracking *tracking, struct fault *fault)
{
    const char *save = tracking->save.text;
    AUTO(steps_free) struct steps steps = {0};
    AUTO_TEXTS struct texts drives = {0};
    TRY(store_require_writable(store_of(tracking), fault));
    TRY(step_journal_read(save, &steps, &drives, fault));
    for (size_t i = 0; i < steps.count; i++) {
        const struct step *step = &steps.items[i];
        const char *absent =
            step->kind == STEP_ATTRIBUTES ? drives_find_absent(&drives, step->plain_path) : NULL;
        if (absent)
            return fail(fault, -ENODEV, "the drive at %s is not there", absent);
    }
    int marked = is_marked(tracking, &steps);
    TRY(marked);
    bool stays = marked && !step_journal_has(save, JOURNAL_REFUSED);
    /* The game has loaded the new state and saved over it. Rolling back the other files would leave
     * it half of each. */
    if (!stays && step_journal_has(save, JOURNAL_SWAPPING) && steps_were_played_on(&steps)) {
        stays = true;
        problems_add(tracking->problems, PROBLEM_OVERTAKEN,
                     "writing the files of '%s' was cut short once all were in place; the game has "
                     "played on from them, so they stay as they are",
                     save);
    }
    return settle(tracking, &steps, stays, fault);
}

int restore_recover(struct tracking *tracking)
{
    const char *save = tracking->save.text;
    struct fault cause = {""};
    problems_drop(tracking->problems, PROBLEM_UNFINISHED);
    tracking->is_mid_write = false;
    if (!step_journal_has(save, JOURNAL_STAGING))
        return step_journal_remove(save, JOURNAL_REFUSED, tracking->fault);
    int error = recover(tracking, &cause);
    if (!error)
        return 0;
    report_unsettled(tracking, &cause);
    return fail(tracking->fault, error, "%s",
                problems_find(tracking->problems, PROBLEM_UNFINISHED));
}
