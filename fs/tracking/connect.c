#include "fs/tracking/connect.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "fs/tracking/emptied.h"
#include "fs/tracking/places.h"
#include "fs/tracking/reinstall.h"
#include "fs/tracking/restore.h"
#include "fs/tracking/roots.h"
#include "fs/tracking/unfinished.h"

static const struct root *find_overlap(const struct connection *a, const struct connection *b)
{
    for (size_t i = 0; i < a->root_count; i++)
        for (size_t j = 0; j < b->root_count; j++)
            if (roots_overlap(&a->roots[i], &b->roots[j]))
                return &a->roots[i];
    return NULL;
}

int connect_find_owner(struct tracker *tracker, const struct texts *paths, struct name *owner,
                       bool *has_files, struct fault *fault)
{
    AUTO_CONNECTION struct connection wanted = {0};
    AUTO_TEXTS struct texts saves = {0};
    TRY(roots_add_paths(&wanted, paths, NULL, fault));
    TRY(connections_list(&saves));
    owner->text[0] = '\0';
    for (size_t i = 0; i < saves.count; i++) {
        AUTO_CONNECTION struct connection other = {0};
        if (connection_read(saves.items[i], &other) < 0 || !find_overlap(&wanted, &other))
            continue;
        /* It is from a store that has since been replaced. */
        if (!tracker_has(tracker, other.save.text)) {
            connection_remove(other.save.text);
            continue;
        }
        if (owner->text[0])
            return fail(fault, -EEXIST,
                        "those paths overlap two tracked saves, '%s' and '%s'; run 'tractfs "
                        "untrack' on one first",
                        owner->text, other.save.text);
        *owner = other.save;
    }
    *has_files = false;
    for (size_t i = 0; i < wanted.root_count; i++)
        *has_files |= root_has_files(&wanted.roots[i]);
    return 0;
}

struct connecting {
    struct tracking *tracking;
    struct store *store;
    const char *save;
    struct connected *connected;
    bool is_new_save;
    bool has_draft; /* DRAFT_NAME holds the files that were found */
    size_t old_roots;
    uint64_t restored_roots; /* a bit for each that is to get its files from the store */
};

static int stop_at_stored_file(struct walk *walk, struct walk_item *item)
{
    if (!item->node)
        return 0;
    return item->parent && item->reach == REACH_INSIDE ? -EEXIST : walk_below(walk, item);
}

/* Returns whether the save has anything that the root chooses. */
static int is_stored(struct connecting *connecting, size_t index)
{
    if (connecting->is_new_save)
        return 0;
    struct walk walk = tracking_walk(connecting->tracking);
    walk.visit = stop_at_stored_file;
    walk.skipped_roots = ~root_bit(index);
    walk.problems = NULL;
    int error = walk_roots(&walk);
    return error == -EEXIST ? 1 : error;
}

static int choose_restored(struct connecting *connecting)
{
    const struct connection *connection = &connecting->tracking->connection;
    for (size_t i = 0; i < connection->root_count; i++) {
        const char *base = connection->roots[i].base;
        bool is_new = i >= connecting->old_roots;
        int error = access(base, R_OK | X_OK) < 0 ? -errno : 0;
        bool is_emptied = connecting->tracking->found.emptied_roots & root_bit(i);
        if (!is_new && error != -ENOENT && !is_emptied)
            continue;
        if (error && error != -ENOENT)
            return fail(connecting->tracking->fault, error, "cannot read %s: %s", base,
                        strerror(-error));
        int stored = is_stored(connecting, i);
        TRY(stored);
        if (stored)
            connecting->restored_roots |= root_bit(i);
        else if (is_new && error)
            return fail(connecting->tracking->fault, error,
                        "%s does not exist, and the store has no files for it; check the path, or "
                        "let the game save once",
                        base);
    }
    return 0;
}

static int make_save(struct connecting *connecting)
{
    struct store *store = connecting->store;
    const struct root *first = &connecting->tracking->connection.roots[0];
    struct making making = {.caller = {geteuid(), getegid(), getpid()}, .mode = S_IFDIR | 0755};
    struct found found;
    int error = node_make(store, node_top(store), connecting->save, &making, &found);
    if (error)
        return fail(connecting->tracking->fault, error, "cannot make the save '%s': %s",
                    connecting->save, fault_reason(error));
    if (!first->place[0])
        error = place_mark(store, found.node, first);
    node_forget(store, found.node, 1);
    tracked_tell_name(store, node_top(store), connecting->save);
    return error;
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
    for (size_t i = connecting->old_roots; i < connection->root_count; i++)
        if (connecting->restored_roots & root_bit(i) && root_has_files(&connection->roots[i]))
            descent->compared |= root_bit(i);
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
        TRY(tracking_catch_up(tracking));
        connecting->old_roots = tracking->connection.root_count;
        return 0;
    }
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
    return tracking->connection.changed ? CONNECT_EXTENDED : CONNECT_UNCHANGED;
}

static int connect_all(struct connecting *connecting, const struct texts *paths)
{
    struct tracking *tracking = connecting->tracking;
    struct connection *connection = &tracking->connection;
    TRY(begin(connecting));
    TRY(roots_add_paths(connection, paths, connecting->store, tracking->fault));
    TRY(places_choose(connection, connecting->old_roots, connecting->store));
    TRY(choose_restored(connecting));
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

int connect_paths(struct tracking *tracking, const struct texts *paths, struct connected *connected)
{
    struct connecting connecting = {.tracking = tracking,
                                    .store = tracking->tracker->store,
                                    .save = tracking->save.text,
                                    .connected = connected};
    int error = connect_all(&connecting, paths);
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
