/* How an instant is found.
 *
 * The first pass copies all that differs. A second that finds nothing moved proves that between the
 * two every file was as the draft has it. But a long walk would seldom pass beside a file that
 * changes every second. So the paths that did move, the busy ones, are copied again by themselves
 * until one quick look finds them all unchanged. That look is the instant, and the next full pass
 * has only to confirm that the others did not move across it.
 *
 * The full passes cannot see a file that came and went between them, such as the journal without
 * which a busy database is corrupt. So the quick look also lists the busy paths' directories.
 *
 * A watcher's events can stand in for the full passes. Then the quick look is at the paths that it
 * heard of, and is an instant if it hears of no other before the look ends. */
#include "fs/tracking/scan.h"

#include "fs/system/mount_table.h"
#include "fs/tracking/copy_in.h"
#include "fs/tracking/links.h"
#include "fs/tracking/places.h"

/* A scan tries this many times even after its deadline. */
#define ROUNDS_MIN 6
#define HALF_WRITTEN_WAIT (50 * MILLISECOND)

/* Of an attempt, besides 0 and errors. */
enum {
    UNSETTLED = 1,
    START_ANEW /* the draft has what it should not have taken */
};

struct attempt {
    struct scan *scan;
    struct texts *left_out; /* half-written files, which stay as next has them */
    struct stamps stamps;
    struct suspects suspects;
    struct pass first;
    struct texts busy;
    struct texts known; /* in a partial scan, the paths that it looks at */
    bool is_partial;
    bool has_many_busy; /* too many to list, so only a full pass that finds none will do */
    int64_t deadline;
    unsigned rounds;
};

static void attempt_free(struct attempt *attempt)
{
    stamps_free(&attempt->stamps);
    suspects_free(&attempt->suspects);
    pass_free(&attempt->first);
    texts_free(&attempt->busy);
    texts_free(&attempt->known);
}

/* Only the first pass reports problems, or each would be there several times. */
static struct pass later_pass(struct attempt *attempt)
{
    struct pass pass = {.walk = attempt->scan->walk,
                        .stamps = &attempt->stamps,
                        .suspects = &attempt->suspects,
                        .left_out = attempt->left_out,
                        .accepted_roots = attempt->scan->accepted_roots};
    pass.walk.problems = NULL;
    return pass;
}

/* Gives UNSETTLED if there is no time for another round after a pass that found something moved. */
static int count_round(struct attempt *attempt, const struct pass *pass)
{
    if (++attempt->rounds < ROUNDS_MIN || steady_now() < attempt->deadline)
        return 0;
    return fail(&attempt->scan->why, UNSETTLED, "%s changed each time that it was read",
                pass->last_moved);
}

static int add_busy(struct attempt *attempt, const struct pass *pass)
{
    attempt->has_many_busy |= attempt->busy.count + pass->moved.count >= MOVED_LISTED;
    if (attempt->has_many_busy)
        texts_free(&attempt->busy);
    for (size_t i = 0; i < pass->moved.count && !attempt->has_many_busy; i++)
        TRY(texts_include(&attempt->busy, pass->moved.items[i]));
    return 0;
}

static bool has_all(const struct texts *texts, const struct texts *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!texts_have(texts, wanted->items[i]))
            return false;
    return true;
}

/* For files that are still half written at the deadline. Usually the whole scan is then given up.
 * But if the game has saved other files since, they are probably logs under odd names, which would
 * block every later scan. Then the scan starts again without them. */
static int give_up_on(struct attempt *attempt, const struct half_written *found)
{
    struct scan *scan = attempt->scan;
    scan->why = found->why;
    if (found->are_left_behind) {
        for (size_t i = 0; i < found->paths.count; i++)
            TRY(texts_include(attempt->left_out, found->paths.items[i]));
        return START_ANEW;
    }
    scan->only_half_written = !attempt->has_many_busy &&
                              has_all(&found->paths, &attempt->first.moved) &&
                              has_all(&found->paths, &attempt->busy);
    return UNSETTLED;
}

/* Gives 0 once no file is half written. */
static int await_writers(struct attempt *attempt)
{
    struct scan *scan = attempt->scan;
    for (;;) {
        AUTO(half_written_free) struct half_written found = {0};
        TRY(suspects_find_half_written(&attempt->suspects, scan->heard, &found));
        if (!found.paths.count)
            return 0;
        if (steady_now() >= attempt->deadline)
            return give_up_on(attempt, &found);
        TRY(progress_report(scan->walk.progress, "waiting", 0, 0));
        sleep_for(HALF_WRITTEN_WAIT);
    }
}

static uint64_t roots_apart_from(const struct connection *connection, const char *path)
{
    uint64_t roots = 0;
    for (size_t i = 0; i < connection->root_count; i++)
        if (!root_meets(connection, &connection->roots[i], path))
            roots |= root_bit(i);
    return roots;
}

/* Copies the names that have come or gone beside a busy path. They are busy from then on. */
static int copy_neighbours(struct attempt *attempt, struct pass *pass)
{
    AUTO_TEXTS struct texts listed = {0};
    uint64_t skipped_roots = pass->walk.skipped_roots;
    pass->walk.skips_common_names = true;
    for (size_t i = 0; i < attempt->busy.count; i++) {
        const char *path = attempt->busy.items[i];
        char directory[PATH_MAX];
        TRY(path_join(directory, "", path));
        if (!path_ascend(directory))
            directory[0] = '\0';
        if (texts_have(&listed, directory))
            continue;
        TRY(texts_add(&listed, directory));
        pass->walk.only = listed.items[listed.count - 1];
        /* The top of the save would take in every root. */
        pass->walk.skipped_roots = skipped_roots | roots_apart_from(pass->walk.connection, path);
        TRY(pass_run(pass));
    }
    pass->walk.only = NULL;
    pass->walk.skipped_roots = skipped_roots;
    pass->walk.skips_common_names = false;
    return add_busy(attempt, pass);
}

static int copy_each(struct pass *pass, const struct texts *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        pass->walk.only = paths->items[i];
        TRY(pass_run(pass));
    }
    return 0;
}

/* A file that had no writer, and is then found unchanged, is whole. So each look at the files comes
 * after a look at their writers. */
static int settle_busy(struct attempt *attempt)
{
    for (;;) {
        int result = await_writers(attempt);
        if (result)
            return result;
        AUTO(pass_free) struct pass pass = later_pass(attempt);
        if (attempt->is_partial) {
            TRY(copy_each(&pass, &attempt->known));
            TRY(add_busy(attempt, &pass));
        } else {
            TRY(copy_neighbours(attempt, &pass));
            TRY(copy_each(&pass, &attempt->busy));
        }
        attempt->scan->found.changes += pass.found.changes;
        if (!pass.moves)
            return 0;
        if (count_round(attempt, &pass))
            return UNSETTLED;
    }
}

static int confirm(struct attempt *attempt)
{
    const struct pass *first = &attempt->first;
    for (;;) {
        int result = settle_busy(attempt);
        if (result)
            return result;
        AUTO(pass_free) struct pass pass = later_pass(attempt);
        pass.skipped = &attempt->busy;
        TRY(pass_run(&pass));
        attempt->scan->found.changes += pass.found.changes;
        if (pass.filled_roots != first->filled_roots ||
            pass.found.roots_found != first->found.roots_found)
            return fail(&attempt->scan->why, START_ANEW, "its directories kept coming and going");
        if (!pass.moves)
            return 0;
        if (count_round(attempt, &pass))
            return UNSETTLED;
        TRY(add_busy(attempt, &pass));
    }
}

/* False if a root was skipped, or its drive is unplugged. A root that was deleted hides nothing. */
static bool sees_all_files(const struct walk *walk)
{
    const struct texts *drives = &walk->connection->drives;
    for (size_t i = 0; i < drives->count; i++)
        if (drives_find_absent(drives, drives->items[i]))
            return false;
    return !walk->skipped_roots;
}

static struct pass *begin_first_pass(struct attempt *attempt)
{
    struct pass *first = &attempt->first;
    *first = later_pass(attempt);
    first->walk.problems = attempt->scan->walk.problems;
    first->reports_links = attempt->scan->reports_links;
    first->waits_to_stamp = true;
    return first;
}

static int take_heard(struct attempt *attempt)
{
    struct texts *heard = &attempt->scan->heard_paths->paths;
    for (size_t i = 0; i < heard->count; i++)
        TRY(texts_include(&attempt->known, heard->items[i]));
    texts_free(heard);
    return 0;
}

/* What is heard during the last look stays for the next scan, since it may have come after. */
static int copy_heard_instant(struct attempt *attempt)
{
    struct scan *scan = attempt->scan;
    struct heard_paths *heard = scan->heard_paths;
    struct pass *first = begin_first_pass(attempt);
    TRY(take_heard(attempt));
    TRY(copy_each(first, &attempt->known));
    scan->found = (struct scan_result){.changes = first->found.changes, .is_partial = true};
    attempt->deadline = steady_now() + scan->patience;
    for (;;) {
        int result = settle_busy(attempt);
        if (result)
            return result;
        heard->catch_up(heard->context);
        if (!heard_paths_suffice(heard, &scan->walk))
            return fail(&scan->why, START_ANEW, "its files kept changing");
        if (has_all(&attempt->known, &heard->paths))
            return 0;
        TRY(take_heard(attempt));
        if (count_round(attempt, first))
            return UNSETTLED;
    }
}

static int copy_instant(struct attempt *attempt)
{
    struct scan *scan = attempt->scan;
    struct pass *first = begin_first_pass(attempt);
    if (scan->heard_paths)
        heard_paths_begin_anew(scan->heard_paths);
    TRY(pass_run(first));
    scan->found = first->found;
    if (sees_all_files(&scan->walk))
        stamps_drop_stale(&attempt->stamps);
    /* Nothing but noise has changed since the last scan, so there is nothing to confirm. */
    if (!first->moves)
        return 0;
    attempt->deadline = steady_now() + scan->patience;
    if (first->torn)
        TRY(add_busy(attempt, first));
    return confirm(attempt);
}

static int report_changed(const struct attempt *attempt)
{
    struct texts *changed = attempt->scan->changed;
    const struct texts *lists[] = {&attempt->first.moved, &attempt->busy};
    for (size_t list = 0; changed && list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            TRY(texts_include(changed, lists[list]->items[i]));
    return 0;
}

/* For an attempt that has left anything out of next. */
static void give_back_heard(const struct attempt *attempt)
{
    struct heard_paths *heard = attempt->scan->heard_paths;
    if (heard && !attempt->is_partial)
        heard_paths_note_missed(heard);
    for (size_t i = 0; heard && i < attempt->known.count; i++)
        heard_paths_add(heard, attempt->known.items[i]);
}

static int run_attempt(struct scan *scan, struct texts *left_out)
{
    struct walk *walk = &scan->walk;
    const char *owner = walk->connection->save.text;
    AUTO(attempt_free) struct attempt attempt = {.scan = scan, .left_out = left_out};
    int error = tracked_begin_copy(walk->store, walk->save, &walk->top);
    if (error)
        return fail(walk->fault, error, "cannot update '%s': %s", walk->save, fault_reason(error));
    stamps_read(&attempt.stamps, owner);
    attempt.is_partial = scan->heard_paths && heard_paths_suffice(scan->heard_paths, walk);
    int result = attempt.is_partial ? copy_heard_instant(&attempt) : copy_instant(&attempt);
    if (!result)
        result = report_changed(&attempt);
    error = tracked_end_copy(walk->store, walk->save, result == 0);
    walk->top = NULL;
    stamps_write(&attempt.stamps, owner);
    if (result || error || left_out->count)
        give_back_heard(&attempt);
    if (error)
        return fail(walk->fault, error, "cannot update '%s': %s", walk->save, fault_reason(error));
    return result;
}

int scan_run(struct scan *scan)
{
    links_prune(scan->walk.connection);
    size_t problem_count = json_array_size(scan->walk.problems);
    AUTO_TEXTS struct texts left_out = {0};
    int result = START_ANEW;
    for (int tries = 0; result == START_ANEW && tries < ROUNDS_MIN; tries++) {
        while (json_array_size(scan->walk.problems) > problem_count)
            json_array_remove(scan->walk.problems, problem_count);
        result = run_attempt(scan, &left_out);
    }
    if (result) {
        scan->found.changes = 0;
        scan->found.copied_roots = 0;
    }
    scan->found.is_unsettled = result > 0;
    scan->found.has_left_out = !result && left_out.count;
    for (size_t i = 0; scan->found.has_left_out && i < left_out.count; i++)
        problems_add(scan->walk.problems, PROBLEM_HALF_WRITTEN,
                     "%s is still being written, and was taken as it was before",
                     left_out.items[i]);
    return result > 0 ? 0 : result;
}
