#include "fs/tracking/tracking.h"

#include <fcntl.h>
#include <string.h>

#include "fs/tracking/emptied.h"
#include "fs/tracking/fitting.h"
#include "fs/tracking/moves.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/restore.h"
#include "fs/tracking/unfinished.h"

/* How long a scan goes on trying: for a checkpoint that was asked for, and otherwise. */
#define PATIENCE_ASKED (3 * SECOND)
#define PATIENCE_USUAL (250 * MILLISECOND)

static struct store *store_of(const struct tracking *tracking)
{
    return tracking->tracker->store;
}

struct walk tracking_walk(struct tracking *tracking)
{
    /* A walk describes only its first failure. */
    if (tracking->fault)
        tracking->fault->text[0] = '\0';
    return (struct walk){.store = store_of(tracking),
                         .save = tracking->save.text,
                         .connection = &tracking->connection,
                         .progress = tracking->progress,
                         .problems = tracking->problems,
                         .fault = tracking->fault};
}

int tracking_checkpoint(struct tracking *tracking)
{
    struct name taken;
    if (tracker_mode_of(tracking->tracker, tracking->save.text) == TRACKER_MANUAL)
        return 0;
    return save_checkpoint(store_of(tracking), tracking->save.text, NULL, CHECKPOINT_AUTOMATIC,
                           &taken, tracking->fault);
}

static int64_t patience_for(enum occasion occasion)
{
    if (occasion == OCCASION_EARLY)
        return 0;
    return occasion == OCCASION_ANY ? PATIENCE_USUAL : PATIENCE_ASKED;
}

/* An empty file beside the connection, made when a scan first finds that the game's files never
 * hold still. Its time says since when, outlasts a daemon, and costs no commit. */
#define UNPROTECTED_FILE "unprotected"

/* Makes the file if this is the first failure. */
static time_t first_failure(const char *save)
{
    char path[PATH_MAX];
    struct stat status;
    if (connection_file_path(save, UNPROTECTED_FILE, path) < 0)
        return time(NULL);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && fstat(file, &status) == 0 ? status.st_mtime : time(NULL);
}

static void unprotected_report(const struct scan *scan, json_t *problems)
{
    const char *save = scan->walk.save;
    time_t since = first_failure(save);
    struct tm local = {0};
    char when[32];
    localtime_r(&since, &local);
    strftime(when, sizeof when, "%F %T", &local);
    if (scan->only_half_written)
        problems_add(problems, PROBLEM_HALF_WRITTEN,
                     "%s, so since %s '%s' has had only its previous bytes", scan->why.text, when,
                     save);
    else
        problems_add(problems, PROBLEM_CHANGING, "%s, so '%s' has been unprotected since %s",
                     scan->why.text, save, when);
}

static void unprotected_end(const char *save)
{
    char path[PATH_MAX];
    if (connection_file_path(save, UNPROTECTED_FILE, path) == 0)
        unlink(path);
}

int tracking_read_exclude(struct tracking *tracking)
{
    struct connection *connection = &tracking->connection;
    AUTO_BYTES struct bytes lines = {0};
    int error = property_get(store_of(tracking), tracking->save.text, EXCLUDE_PROPERTY, &lines);
    TRY(error == -ENOENT ? 0 : error);
    if (!lines.size)
        TRY(property_get(store_of(tracking), NULL, EXCLUDE_PROPERTY, &lines));
    bytes_put_fixed(&lines, 0, 1);
    TRY(bytes_status(&lines));
    const char *text = (const char *)lines.data + strspn((const char *)lines.data, "\n");
    if (strcmp(text, connection->exclude ? connection->exclude : "") == 0)
        return 0;
    TRY(text_replace(&connection->exclude, text[0] ? text : NULL));
    connection->owes_exclusion = tracking->is_connected;
    connection->changed = true;
    return reach_prepare(connection);
}

static int update_connection(struct tracking *tracking)
{
    struct connection *connection = &tracking->connection;
    if (connection->needs_fitting)
        TRY(fitting_follow_next(connection, store_of(tracking)));
    int moved = moves_find(connection);
    TRY(moved);
    if (moved)
        TRY(emptied_note_move(tracking));
    return tracking_read_exclude(tracking);
}

int tracking_scan(struct tracking *tracking)
{
    TRY(store_require_writable(store_of(tracking), tracking->fault));
    if (tracking->is_mid_write) {
        TRY(restore_recover(tracking));
        TRY(unfinished_settle(tracking));
    }
    TRY(update_connection(tracking));
    struct tracker *tracker = tracking->tracker;
    struct scan scan = {.walk = tracking_walk(tracking),
                        .reports_links = tracking->reports_links,
                        .patience = patience_for(tracking->occasion),
                        .heard = tracker_mode_of(tracking->tracker, tracking->save.text) ==
                                         TRACKER_WATCHED
                                     ? &tracker->writes
                                     : NULL,
                        .heard_paths = tracking->heard_paths,
                        .changed = tracking->changed};
    if (scan.heard_paths && (tracking->connection.changed || tracking->connection.owes_exclusion ||
                             json_array_size(tracking->problems)))
        heard_paths_note_missed(scan.heard_paths);
    /* After a write-out was cut short, a new link may be its work and not the user's. */
    scan.walk.follows_new_links = !problems_find(tracking->problems, PROBLEM_OVERTAKEN);
    TRY(emptied_prepare(tracking, &scan.accepted_roots));
    int error = scan_run(&scan);
    tracking->found = scan.found;
    TRY(error);
    if (!scan.found.is_unsettled) {
        tracking->connection.changed |= tracking->connection.owes_exclusion;
        tracking->connection.owes_exclusion = false;
        unprotected_end(tracking->save.text);
        TRY(emptied_review(tracking, &scan.found));
    } else if (tracking->occasion != OCCASION_EARLY) {
        unprotected_report(&scan, tracking->problems);
    }
    return tracking->connection.changed ? tracking_connect(tracking) : 0;
}

int tracking_protect(struct tracking *tracking)
{
    if (!tracking->found.changes)
        return 0;
    if (tracker_mode_of(tracking->tracker, tracking->save.text) != TRACKER_WATCHED)
        return tracking_checkpoint(tracking);
    tracker_tell_watcher(tracking->tracker, tracking->save.text);
    return 0;
}

int tracking_catch_up(struct tracking *tracking)
{
    TRY(tracking_scan(tracking));
    return tracking_protect(tracking);
}

bool tracking_lacks_root(const struct tracking *tracking, const char *path)
{
    const struct connection *connection = &tracking->connection;
    for (size_t i = 0; i < connection->root_count; i++)
        if ((tracking->found.missing_roots & root_bit(i)) &&
            root_meets(connection, &connection->roots[i], path))
            return true;
    return false;
}

bool tracking_has_plain(const struct tracking *tracking, const char *path)
{
    const struct connection *connection = &tracking->connection;
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        char plain[PATH_MAX];
        struct stat status;
        if (root_meets(connection, root, path) && path_below(path, root->place))
            return path_join(plain, root->base, path_below(path, root->place)) == 0 &&
                   lstat(plain, &status) == 0 && !S_ISDIR(status.st_mode);
    }
    return false;
}
