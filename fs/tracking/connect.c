#include "fs/tracking/connect.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "fs/tracking/emptied.h"
#include "fs/tracking/fitting.h"
#include "fs/tracking/marks.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/reinstall.h"
#include "fs/tracking/restore.h"
#include "fs/tracking/roots.h"
#include "fs/tracking/rules.h"
#include "fs/tracking/unfinished.h"

/* A set of roots has a bit for each. */
struct connecting {
    struct tracking *tracking;
    struct store *store;
    const char *save;
    const struct track_request *request;
    struct connected *connected;
    struct connection before; /* as of the last scan; empty if the save was not tracked */
    bool is_new_save;
    bool has_moved;
    bool has_draft;           /* DRAFT_NAME holds the files that were found */
    uint64_t restored_roots;  /* that are to get their files from the store */
    uint64_t contested_roots; /* those of them that have files which no scan has seen */
};

/* A search of one root for what the connection did not take before, or had elsewhere in the save.
 */
struct news {
    struct walk walk;
    const struct connection *before;
    bool is_stored, is_plain;
};

static int note_news(struct walk *walk, struct walk_item *item)
{
    struct news *news = list_item(walk, struct news, walk);
    char path[PATH_MAX];
    if (item->parent && item->reach == REACH_INSIDE) {
        if (connection_locate(news->before, walk->plain_path, path) != REACH_INSIDE ||
            strcmp(path, walk->path) != 0) {
            news->is_stored |= item->node != NULL;
            news->is_plain |= item->plain.st_mode && !S_ISDIR(item->plain.st_mode);
        }
        if (news->is_stored && news->is_plain)
            return -EEXIST;
    }
    return walk_below(walk, item);
}

static int find_news(struct connecting *connecting, size_t index, const struct connection *before,
                     struct news *news)
{
    *news = (struct news){.walk = tracking_walk(connecting->tracking), .before = before};
    if (connecting->is_new_save)
        return 0;
    news->walk.visit = note_news;
    news->walk.skipped_roots = ~root_bit(index);
    news->walk.problems = NULL;
    int error = walk_roots(&news->walk);
    return error == -EEXIST ? 0 : error;
}

/* Only the user's own word brings back what has gone. A rule is applied again and again, also to a
 * game that has been uninstalled. */
static bool is_put_back(const struct connecting *connecting, const struct root *root)
{
    const struct root *old = connection_root_at(&connecting->before, root->base);
    if (!old || connecting->request->rule)
        return false;
    uint64_t bit = root_bit(old - connecting->before.roots);
    return connecting->tracking->found.emptied_roots & bit ||
           (access(root->base, F_OK) < 0 && errno == ENOENT);
}

static int choose_if_restored(struct connecting *connecting, size_t index, bool has_grown)
{
    const struct root *root = &connecting->tracking->connection.roots[index];
    struct fault *fault = connecting->tracking->fault;
    bool is_given = !root->is_awaited && !connection_root_at(&connecting->before, root->base);
    bool puts_back = is_put_back(connecting, root);
    int error = access(root->base, R_OK | X_OK) < 0 ? -errno : 0;
    if (is_given && error && error != -ENOENT)
        return fail(fault, error, "cannot read %s: %s", root->base, strerror(-error));
    if (!has_grown && !puts_back)
        return 0;
    struct news news;
    static const struct connection nothing;
    TRY(find_news(connecting, index, puts_back ? &nothing : &connecting->before, &news));
    if (news.is_stored)
        connecting->restored_roots |= root_bit(index);
    if (news.is_stored && news.is_plain)
        connecting->contested_roots |= root_bit(index);
    if (!news.is_stored && is_given && error)
        return fail(fault, error,
                    "%s does not exist, and the store has no files for it; check the path, or "
                    "let the game save once",
                    root->base);
    return 0;
}

static int make_save(struct connecting *connecting)
{
    struct store *store = connecting->store;
    const struct connection *connection = &connecting->tracking->connection;
    struct making making = {.caller = {geteuid(), getegid(), getpid()}, .mode = S_IFDIR | 0755};
    struct found found;
    int error = node_make(store, node_top(store), connecting->save, &making, &found);
    if (error)
        return fail(connecting->tracking->fault, error, "cannot make the save '%s': %s",
                    connecting->save, fault_reason(error));
    for (size_t i = 0; i < connection->root_count; i++)
        if (!connection->roots[i].place[0])
            error = marks_begin(store, found.node, &connection->roots[i]);
    node_forget(store, found.node, 1);
    tracked_tell_name(store, node_top(store), connecting->save);
    return error < 0 ? error : 0;
}

static int scan_roots(struct connecting *connecting, const char *save, uint64_t skipped,
                      uint64_t *missing)
{
    struct scan scan = {.walk = tracking_walk(connecting->tracking)};
    scan.walk.save = save;
    scan.walk.skipped_roots = skipped;
    scan.walk.follows_new_links = true;
    scan.walk.problems = NULL;
    TRY(save_set_tracked(connecting->store, save, true));
    TRY(scan_run(&scan));
    *missing = scan.found.missing_roots;
    if (scan.found.is_unsettled || scan.found.has_left_out)
        return fail(scan.walk.fault, -EBUSY, "the files of '%s' keep changing; quit the game first",
                    connecting->save);
    return 0;
}

/* The files that are there go into a fork, so that next stays exactly what was pulled. */
static int scan_into_draft(struct connecting *connecting, uint64_t *missing)
{
    struct tracking *tracking = connecting->tracking;
    TRY(tracked_discard(connecting->store, DRAFT_NAME));
    TRY(save_fork(connecting->store, &(struct state){.save = connecting->save}, DRAFT_NAME,
                  tracking->fault));
    connecting->has_draft = true;
    return scan_roots(connecting, DRAFT_NAME, 0, missing);
}

static bool replaces_files(const struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        if (step->kind == STEP_SWAP && step->old.st_mode && !S_ISDIR(step->old.st_mode))
            return true;
    }
    return false;
}

/* Gives the restored roots the store's files, and keeps those that they have now. */
static int restore_roots(struct connecting *connecting)
{
    struct tracking *tracking = connecting->tracking;
    struct connected *connected = connecting->connected;
    AUTO_TREE_VIEW struct tree_view *next = NULL;
    AUTO_RESTORE struct restore restore = {.tracking = tracking};
    TRY(restore_prepare(&restore));
    TRY(scan_roots(connecting, connecting->save, connecting->restored_roots, &(uint64_t){0}));
    TRY(texts_add(&restore.keepers, connecting->has_draft ? DRAFT_NAME : connecting->save));
    TRY(tree_view_open(connecting->store, &(struct state){.save = connecting->save}, &next,
                       tracking->fault));
    TRY(restore_begin(&restore, next));
    if (connecting->has_draft && replaces_files(&restore.plan.steps)) {
        snprintf(connected->kept.text, sizeof connected->kept.text, FOUND_NAME);
        TRY(tracked_keep_draft(connecting->store, connecting->save, DRAFT_NAME, &connected->kept,
                               tracking->fault));
    }
    TRY(restore_commit(&restore));
    restore_end(&restore);
    connected->written = tracking->written;
    return 0;
}

/* Where new roots hold files and the store has some too, one side has to give way. */
static int weigh_found_files(struct connecting *connecting)
{
    const struct connection *connection = &connecting->tracking->connection;
    struct descent *descent = &connecting->connected->descent;
    descent->compared = connecting->contested_roots;
    if (!descent->compared)
        return 0;
    uint64_t missing;
    TRY(scan_into_draft(connecting, &missing));
    descent->compared &= ~missing;
    descent->store = connecting->store;
    descent->save = connecting->save;
    descent->draft = DRAFT_NAME;
    descent->roots = connection->roots;
    TRY(descent_decide(descent, connecting->tracking->fault));
    if (descent->winner == WINNER_FILES)
        connecting->restored_roots &= ~descent->compared;
    return 0;
}

static int name_connection(struct tracking *tracking)
{
    uint64_t chance[2];
    if (getrandom(chance, sizeof chance, 0) < 0)
        return -errno;
    tracking->connection.save = tracking->save;
    snprintf(tracking->connection.id, CONNECTION_ID_SIZE, "%016" PRIx64 "%016" PRIx64, chance[0],
             chance[1]);
    return 0;
}

static int begin(struct connecting *connecting)
{
    struct tracking *tracking = connecting->tracking;
    if (tracking->is_connected) {
        int moved = owner_follow(&tracking->connection, connecting->request, connecting->store);
        TRY(moved);
        connecting->has_moved = moved;
        if (moved)
            TRY(emptied_note_move(tracking));
        TRY(tracking_catch_up(tracking));
        return connection_copy(&connecting->before, &tracking->connection);
    }
    TRY(tracking_read_exclude(tracking));
    TRY(restore_recover(tracking));
    struct found found;
    connecting->is_new_save = node_resolve(connecting->store, connecting->save, &found) < 0;
    if (connecting->is_new_save)
        return name_connection(tracking);
    node_forget(connecting->store, found.node, 1);
    /* A record that came with the store is about some other files. */
    TRY(unfinished_forget(tracking));
    TRY(save_set_tracked(connecting->store, connecting->save, true));
    return name_connection(tracking);
}

static enum connect_outcome outcome_of(const struct connecting *connecting)
{
    const struct tracking *tracking = connecting->tracking;
    if (connecting->is_new_save)
        return CONNECT_CREATED;
    if (connecting->restored_roots || !tracking->is_connected)
        return CONNECT_RECONNECTED;
    return tracking->connection.changed || connecting->has_moved ? CONNECT_EXTENDED
                                                                 : CONNECT_UNCHANGED;
}

static int apply_rule(struct connecting *connecting)
{
    struct tracking *tracking = connecting->tracking;
    struct connection *connection = &tracking->connection;
    const struct track_request *request = connecting->request;
    AUTO_TEXTS struct texts others = {0};
    TRY(tracker_list(tracking->tracker, &others));
    texts_remove(&others, connecting->save);
    TRY(rule_apply(connection, request->rule, &request->patterns, &others, tracking->fault));
    bool has_use = connection->root_count && !connecting->is_new_save;
    for (size_t i = 0; i < connection->root_count && !has_use; i++)
        has_use = root_has_files(&connection->roots[i]);
    if (!has_use)
        return fail(tracking->fault, -EALREADY, "it has no files that are not tracked already");
    return 0;
}

static int add_roots(struct connecting *connecting)
{
    struct tracking *tracking = connecting->tracking;
    struct connection *connection = &tracking->connection;
    const struct track_request *request = connecting->request;
    TRY(request->rule
            ? apply_rule(connecting)
            : roots_add_paths(connection, &request->patterns, request->game->chosen_name.text[0],
                              connecting->store, tracking->fault));
    int error = fitting_follow_next(connection, connecting->store);
    TRY(error == -E2BIG ? roots_refuse_too_many(tracking->fault) : error);
    connection->changed = !connections_equal(connection, &connecting->before);
    for (size_t i = 0; i < connection->root_count; i++)
        TRY(choose_if_restored(connecting, i, connection->changed));
    return 0;
}

static int connect_all(struct connecting *connecting)
{
    struct tracking *tracking = connecting->tracking;
    struct connection *connection = &tracking->connection;
    TRY(begin(connecting));
    TRY(add_roots(connecting));
    connecting->connected->outcome = outcome_of(connecting);
    if (connecting->is_new_save)
        TRY(make_save(connecting));
    TRY(save_set_tracked(connecting->store, connecting->save, true));
    TRY(weigh_found_files(connecting));
    if (connecting->connected->descent.question)
        return -EAGAIN;
    if (connecting->restored_roots)
        TRY(restore_roots(connecting));
    if (connection->changed)
        TRY(tracking_connect(tracking));
    TRY(descent_forget(connecting->store, connection, tracking->fault));
    problems_drop_recurring(tracking->problems);
    tracking->reports_links = true;
    TRY(tracking_scan(tracking));
    return tracking_checkpoint(tracking);
}

int connect_paths(struct tracking *tracking, const struct track_request *request,
                  struct connected *connected)
{
    struct connecting connecting = {.tracking = tracking,
                                    .store = tracking->tracker->store,
                                    .save = tracking->save.text,
                                    .request = request,
                                    .connected = connected};
    int error = connect_all(&connecting);
    connection_free(&connecting.before);
    if (connecting.has_draft)
        tracked_discard(connecting.store, DRAFT_NAME);
    if (!error)
        return 0;
    tracking->fault = NULL;
    if (connecting.is_new_save && tracking->is_connected)
        tracking_disconnect(tracking);
    if (connecting.is_new_save)
        tracked_discard(connecting.store, connecting.save);
    else if (!tracking->is_connected)
        save_set_tracked(connecting.store, connecting.save, false);
    return connected->descent.question ? 0 : error;
}

int connect_before_play(struct tracking *tracking, uint64_t *written)
{
    TRY(emptied_doubt(tracking, tracking->found.emptied_roots));
    /* A lone file may be a character that died while the game ran without tractfs. */
    if (!tracking->found.wiped_roots &&
        !reinstall_took_prefix(&tracking->connection, tracking->found.emptied_roots))
        return 0;
    struct connected connected = {0};
    struct connecting connecting = {.tracking = tracking,
                                    .store = tracking->tracker->store,
                                    .save = tracking->save.text,
                                    .connected = &connected,
                                    .restored_roots = tracking->found.emptied_roots};
    TRY(restore_roots(&connecting));
    *written += connected.written;
    return 0;
}
