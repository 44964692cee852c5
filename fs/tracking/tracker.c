/* Which saves are tracked, and whose turn it is to work on each. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include "core/intervals.h"
#include "fs/system/paths.h"
#include "fs/tracking/emptied.h"
#include "fs/tracking/restore.h"
#include "fs/tracking/step_journal.h"
#include "fs/tracking/unfinished.h"

static bool is_connected(struct store *store, const char *save)
{
    AUTO_CONNECTION struct connection connection = {0};
    AUTO_BYTES struct bytes id = {0};
    return connection_read(save, &connection) == 0 &&
           property_get(store, save, TRACKED_PROPERTY, &id) == 0 && id.size &&
           view_compare(bytes_view(&id), view_of_string(connection.id)) == 0;
}

/* A `track` may have been cut short before it connected, and nothing else would open that save. */
static void recover_unconnected(struct tracker *tracker, const char *save)
{
    AUTO_TRACKING struct tracking tracking = {0};
    if (step_journal_has(save, JOURNAL_STAGING))
        tracking_open(&tracking, tracker, save, NULL);
}

static int choose_staged_prefix(struct tracker *tracker)
{
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) < 0)
        return -errno;
    snprintf(tracker->staged_prefix, sizeof tracker->staged_prefix, STAGED_PREFIX "%016" PRIx64 "-",
             token);
    return 0;
}

static int find_tracked(struct tracker *tracker)
{
    AUTO_TEXTS struct texts names = {0};
    /* One is left only by a crash, and a store that takes no changes may keep it. */
    tracked_discard(tracker->store, DRAFT_NAME);
    TRY(connections_list(&names));
    for (size_t i = 0; i < names.count; i++) {
        if (!is_connected(tracker->store, names.items[i])) {
            recover_unconnected(tracker, names.items[i]);
            continue;
        }
        TRY(texts_add(&tracker->saves, names.items[i]));
        TRY(save_set_tracked(tracker->store, names.items[i], true));
    }
    return 0;
}

int tracker_new(struct store *store, const char *store_path, struct tracker **result)
{
    *result = NULL;
    if (!is_default_store(store_path))
        return 0;
    struct tracker *tracker = malloc(sizeof *tracker);
    if (!tracker)
        return -ENOMEM;
    *tracker = (struct tracker){.store = store,
                                .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .connecting = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .closed = PTHREAD_COND_INITIALIZER,
                                .heard = PTHREAD_COND_INITIALIZER,
                                .writes = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    list_init(&tracker->open);
    int error = tracker->wake < 0 ? -errno : choose_staged_prefix(tracker);
    if (!error)
        error = find_tracked(tracker);
    if (error)
        tracker_free(tracker);
    else
        *result = tracker;
    return error;
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    assert(list_is_empty(&tracker->open));
    cleanup_close(&tracker->wake);
    texts_free(&tracker->saves);
    texts_free(&tracker->pending);
    texts_free(&tracker->polled);
    texts_free(&tracker->followed);
    free(tracker);
}

bool tracker_has(struct tracker *tracker, const char *save)
{
    if (!tracker)
        return false;
    LOCKED(&tracker->lock);
    return texts_have(&tracker->saves, save);
}

int tracker_list(struct tracker *tracker, struct texts *saves)
{
    if (!tracker)
        return 0;
    LOCKED(&tracker->lock);
    for (size_t i = 0; i < tracker->saves.count; i++)
        TRY(texts_add(saves, tracker->saves.items[i]));
    texts_sort(saves);
    return 0;
}

enum tracker_mode tracker_mode_of(const struct tracker *tracker, const char *save)
{
    bool rests = save_rest_time(tracker->store, save);
    if (tracker->has_watcher)
        return rests ? TRACKER_WATCHED : TRACKER_MANUAL;
    /* Only a daemon has a rest time of its own. */
    return rests || setting_get(tracker->store, save, SETTING_AUTO) != SETTING_UNLIMITED
               ? TRACKER_ALONE
               : TRACKER_MANUAL;
}

void tracker_tell_watcher(struct tracker *tracker, const char *save)
{
    LOCKED(&tracker->lock);
    texts_include(&tracker->pending, save);
    eventfd_write(tracker->wake, 1);
}

void tracker_await_watcher(struct tracker *tracker)
{
    struct timespec deadline = clock_timespec(steady_now() + SECOND);
    LOCKED(&tracker->lock);
    while (tracker->has_watcher && (tracker->pending.count || tracker->is_hearing))
        if (pthread_cond_clockwait(&tracker->heard, &tracker->lock, CLOCK_MONOTONIC, &deadline))
            return;
}

/* With the lock held. */
static struct tracking *find_open(struct tracker *tracker, const char *save)
{
    list_for_each (link, &tracker->open) {
        struct tracking *tracking = list_item(link, struct tracking, link);
        if (strcmp(tracking->save.text, save) == 0)
            return tracking;
    }
    return NULL;
}

bool tracking_is_open(struct tracker *tracker, const char *save)
{
    LOCKED(&tracker->lock);
    return find_open(tracker, save);
}

int tracking_open(struct tracking *tracking, struct tracker *tracker, const char *save,
                  struct fault *fault)
{
    *tracking = (struct tracking){.tracker = tracker, .problems = json_array(), .fault = fault};
    snprintf(tracking->save.text, sizeof tracking->save.text, "%s", save);
    {
        LOCKED(&tracker->lock);
        while (find_open(tracker, save))
            pthread_cond_wait(&tracker->closed, &tracker->lock);
        list_append(&tracker->open, &tracking->link);
        tracking->is_connected = texts_have(&tracker->saves, save);
        if (texts_have(&tracker->polled, save))
            problems_add(tracking->problems, PROBLEM_POLLED,
                         "the limit on inotify watches is reached, so '%s' is only looked at every "
                         "few seconds",
                         save);
    }
    if (!tracking->problems)
        return -ENOMEM;
    /* A failure is among its problems. History can be read all the same. */
    tracking->fault = NULL;
    restore_recover(tracking);
    tracking->fault = fault;
    if (!tracking->is_connected)
        return 0;
    int error = connection_read(save, &tracking->connection);
    if (error)
        return fail(fault, error,
                    "cannot read which files '%s' stands for: %s; run 'tractfs untrack', and track "
                    "them again",
                    save, strerror(-error));
    tracking->is_mid_write |= unfinished_exists(tracker->store, save);
    return 0;
}

void tracking_close(struct tracking *tracking)
{
    struct tracker *tracker = TAKE(tracking->tracker);
    if (!tracker)
        return;
    connection_free(&tracking->connection);
    json_decref(TAKE(tracking->problems));
    LOCKED(&tracker->lock);
    list_remove(&tracking->link);
    pthread_cond_broadcast(&tracker->closed);
}

int tracking_connect(struct tracking *tracking)
{
    struct tracker *tracker = tracking->tracker;
    const char *save = tracking->save.text;
    TRY(connection_write(&tracking->connection, tracking->fault));
    if (!tracking->is_connected) {
        TRY(property_set(tracker->store, save, TRACKED_PROPERTY,
                         view_of_string(tracking->connection.id), tracking->fault));
        LOCKED(&tracker->lock);
        TRY(texts_include(&tracker->saves, save));
        tracking->is_connected = true;
    }
    tracker_tell_watcher(tracker, save);
    return 0;
}

static bool are_nested(const struct connection *a, const struct connection *b)
{
    for (size_t i = 0; i < a->root_count; i++)
        for (size_t j = 0; j < b->root_count; j++)
            if (path_is_within(a->roots[i].base, b->roots[j].base) ||
                path_is_within(b->roots[j].base, a->roots[i].base))
                return true;
    return false;
}

/* Saves that left files to this one are to be given their rules again. */
static void unsettle_neighbours(const struct connection *connection)
{
    AUTO_TEXTS struct texts saves = {0};
    connections_list(&saves);
    for (size_t i = 0; i < saves.count; i++) {
        AUTO_CONNECTION struct connection other = {0};
        if (connection_read(saves.items[i], &other) == 0 && are_nested(connection, &other))
            connection_file_remove(saves.items[i], RULE_HASH_NAME, NULL);
    }
}

int tracking_disconnect(struct tracking *tracking)
{
    struct tracker *tracker = tracking->tracker;
    const char *save = tracking->save.text;
    TRY(property_set(tracker->store, save, TRACKED_PROPERTY, (struct view){0}, tracking->fault));
    {
        LOCKED(&tracker->lock);
        texts_remove(&tracker->saves, save);
        tracking->is_connected = false;
    }
    connection_remove(save);
    unsettle_neighbours(&tracking->connection);
    tracker_tell_watcher(tracker, save);
    TRY(save_set_tracked(tracker->store, save, false));
    TRY(emptied_forget(tracking));
    return unfinished_forget(tracking);
}

int tracker_catch_up(struct tracker *tracker, const char *save, struct fault *fault)
{
    if (!tracker_has(tracker, save))
        return 0;
    AUTO_TRACKING struct tracking tracking = {0};
    TRY(tracking_open(&tracking, tracker, save, fault));
    return tracking.is_connected ? tracking_catch_up(&tracking) : 0;
}

void tracker_report_problems(struct tracker *tracker, problems_listener *listener, void *context)
{
    tracker->listener = listener;
    tracker->listener_context = context;
}
