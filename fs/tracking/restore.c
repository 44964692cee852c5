/* Writing a tracked save's files back. */
#include <stdio.h>
#include <string.h>

#include "fs/tracking/emptied.h"
#include "fs/tracking/tracking.h"
#include "fs/tracking/write_out.h"
#include "fs/tracking/writers.h"

static struct store *store_of(const struct tracking *tracking)
{
    return tracking->tracker->store;
}

static int stop_at_difference(void *context, const struct difference *difference)
{
    (void)difference;
    *(bool *)context = true;
    return -ECANCELED;
}

static int differs_from(struct tracking *tracking, const char *checkpoint)
{
    const char *save = tracking->save.text;
    struct state before = {save, checkpoint, NULL};
    struct state next = {save, NULL, NULL};
    bool differs = false;
    int error = save_diff(store_of(tracking), checkpoint[0] ? &before : NULL, &next,
                          stop_at_difference, &differs, NULL);
    if (error == -ENOMEM)
        return error;
    /* What cannot be compared is not known to be the same. */
    return differs || error;
}

int tracking_has_changed(struct tracking *tracking)
{
    return differs_from(tracking, tracking->unfinished.before.text);
}

/* Whether the record is all that there is: it was made, and then next stayed as it was. */
static int is_idle_record(struct tracking *tracking)
{
    if (!tracking->unfinished.is_first)
        return 0;
    int changed = tracking_has_changed(tracking);
    return changed < 0 ? changed : !changed;
}

static int clear_record(struct tracking *tracking)
{
    return unfinished_clear(store_of(tracking), tracking->save.text, &tracking->unfinished,
                            tracking->fault);
}

static int give_way_to_files(struct tracking *tracking)
{
    const char *save = tracking->save.text;
    struct name kept;
    TRY(tracked_keep(store_of(tracking), save, &kept, tracking->fault));
    /* The game went on from its old files, so the next sync must see two sides. */
    if (tracking->unfinished.is_pulled)
        TRY(tracked_break_lineage(store_of(tracking), save));
    problems_add(tracking->problems, PROBLEM_OVERTAKEN,
                 "the files of '%s' changed before the checkpoint %s was all written to them, and "
                 "stay as they are",
                 save, kept.text);
    return clear_record(tracking);
}

/* Leaves the record in place if the files are still owed their write-out. */
int tracking_review_unfinished(struct tracking *tracking)
{
    int is_idle = is_idle_record(tracking);
    TRY(is_idle);
    if (is_idle)
        return clear_record(tracking);
    struct walk walk = tracking_walk(tracking);
    walk.clears_staged = true;
    struct survey survey;
    TRY(write_out_survey(&walk, &tracking->unfinished.holders, &survey));
    if (survey.has_unheld)
        return give_way_to_files(tracking);
    problems_add(tracking->problems, PROBLEM_UNFINISHED,
                 "writing the files of '%s' was cut short, so some may be from an older state",
                 tracking->save.text);
    return 0;
}

int tracking_begin_write(struct tracking *tracking, const char *path)
{
    struct unfinished *unfinished = &tracking->unfinished;
    const char *save = tracking->save.text;
    bool widens = unfinished->exists && strcmp(unfinished->scope, path) != 0;
    snprintf(unfinished->scope, sizeof unfinished->scope, "%s", widens ? "" : path);
    struct walk walk = tracking_walk(tracking);
    walk.only = unfinished->scope;
    TRY(writers_refuse(&walk));
    if (tracking->is_unsettled && !unfinished->scope[0])
        return fail(tracking->fault, -EBUSY, "%s; quit the game first",
                    problems_find(tracking->problems, PROBLEM_CHANGING));
    unfinished->is_first = !unfinished->exists;
    TRY(tracked_keep(store_of(tracking), save, &unfinished->before, tracking->fault));
    if (unfinished->before.text[0])
        TRY(texts_include(&unfinished->holders, unfinished->before.text));
    return unfinished_write(store_of(tracking), save, unfinished, tracking->fault);
}

int tracking_write_out(struct tracking *tracking, uint64_t *changed)
{
    if (!tracking->unfinished.exists)
        return 0;
    /* The files must never be ahead of what a crash leaves of the store. */
    TRY(store_commit(store_of(tracking), tracking->fault));
    struct walk walk = tracking_walk(tracking);
    walk.only = tracking->unfinished.scope;
    walk.problems = NULL;
    int error = write_out_run(&walk, &tracking->unfinished.holders, changed, tracking->problems);
    if (error && tracking->fault) {
        struct fault cause = *tracking->fault;
        return fail(tracking->fault, error,
                    "%.800s; no file is half written, and running this again finishes", cause.text);
    }
    TRY(error);
    tracking->written += *changed;
    problems_drop(tracking->problems, PROBLEM_UNFINISHED);
    problems_drop(tracking->problems, PROBLEM_MISSING);
    problems_drop(tracking->problems, PROBLEM_EMPTIED);
    if (!tracking->unfinished.scope[0])
        TRY(emptied_forget(tracking));
    /* The next scan may replace this state. Its files are in place even if this fails. */
    tracking_checkpoint(tracking);
    return clear_record(tracking);
}

int tracking_abandon_write(struct tracking *tracking)
{
    int is_idle = is_idle_record(tracking);
    return is_idle > 0 ? clear_record(tracking) : is_idle;
}
