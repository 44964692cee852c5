#include "fs/tracking/watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <syslog.h>

#include "core/intervals.h"
#include "fs/tracking/watched.h"

/* The events of this long are read together, which merges those of a busy writer. */
#define BATCH_TIME (10 * MILLISECOND)
/* So that a flood of events cannot keep all else waiting. */
#define READS_AT_ONCE 64
#define COMMAND_WAIT (100 * MILLISECOND)
#define RETRY_FIRST (5 * SECOND)
#define POLL_INTERVAL_MIN SECOND
/* A save that is polled may take one part in this many of the thread's time. */
#define POLL_SHARE 50
/* Likewise one that is copied ahead of its checkpoint, and one that would not hold still. */
#define EARLY_SHARE 20
#define UNSETTLED_SHARE 10
/* A walk of fewer files costs little, and finds even the changes that raise no event. */
#define PARTIAL_SCAN_FILES 2000

struct watcher {
    struct progress progress;
    struct tracker *tracker;
    watcher_log *log;
    pthread_t thread;
    atomic_bool stopping;
    int inotify;                          /* negative if the kernel would give none */
    int opens;                            /* a second one; see mapped_find */
    int64_t mappings_due, mappings_delay; /* NEVER until something is opened */
    int mounts;                           /* wakes when anything is mounted or unmounted */
    struct list saves;
};

static struct watched *watched_of(struct list *link)
{
    return list_item(link, struct watched, link);
}

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    return !list_item(progress, struct watcher, progress)->stopping;
}

/* How often to look for changes that raise no event, such as writes through a mapping. */
static int64_t poll_interval(const struct watcher *watcher)
{
    int64_t interval = POLL_INTERVAL_MIN;
    list_for_each (link, &watcher->saves)
        interval = (int64_t)least(interval, watched_of(link)->quiet / 2);
    return interval;
}

static void hear(struct watcher *watcher, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW)
        open_writes_forget(&watcher->tracker->writes, NULL);
    list_for_each (link, &watcher->saves) {
        struct watched *watched = watched_of(link);
        if (event->mask & IN_Q_OVERFLOW) {
            watched->needs_watches = true;
            watched_note_change(watched);
        } else {
            watched_hear(watched, event);
        }
    }
}

/* Returns whether there were any. */
static bool read_events(struct watcher *watcher)
{
    _Alignas(struct inotify_event) char buffer[16 * KIB];
    for (int reads = 0; reads < READS_AT_ONCE; reads++) {
        ssize_t size = read(watcher->inotify, buffer, sizeof buffer);
        if (size <= 0)
            return reads > 0;
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            hear(watcher, event);
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
    return true;
}

static void catch_up(void *watcher)
{
    read_events(watcher);
}

/* Gives the kernel back those that no save has now. */
static void release_watches(struct watcher *watcher, struct watches *old)
{
    for (size_t i = 0; i < old->count; i++) {
        bool is_wanted = false;
        list_for_each (link, &watcher->saves)
            is_wanted |= watches_have(&watched_of(link)->watches, old->items[i].descriptor);
        if (!is_wanted)
            inotify_rm_watch(watcher->inotify, old->items[i].descriptor);
    }
    watches_free(old);
}

static void set_polled(struct watcher *watcher, const char *save, bool is_polled)
{
    struct tracker *tracker = watcher->tracker;
    LOCKED(&tracker->lock);
    if (is_polled)
        texts_include(&tracker->polled, save);
    else
        texts_remove(&tracker->polled, save);
}

/* Returns whether the save's directories are others than they were. */
static bool renew_watches(struct watcher *watcher, struct watched *watched)
{
    struct watches old = watched->watches;
    watched->watches = (struct watches){0};
    watched->needs_watches = watched->has_old_watches = false;
    if (watches_add(&watched->watches, watcher->inotify, &watched->connection, NULL) < 0)
        watched->watches.is_incomplete = true;
    bool differ = !watches_equal(&old, &watched->watches);
    release_watches(watcher, &old);
    mapped_watch_opens(watcher->opens, watched);
    set_polled(watcher, watched->connection.save.text, watched->watches.is_incomplete);
    return differ;
}

/* Saves can share a directory, so the watches for opens are made anew for those that are left. */
static void renew_open_watches(struct watcher *watcher)
{
    cleanup_close(&watcher->opens);
    watcher->opens = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    list_for_each (link, &watcher->saves)
        mapped_watch_opens(watcher->opens, watched_of(link));
    /* An open that the old instance had heard of may have led to a mapping. */
    watcher->mappings_due = steady_now() + poll_interval(watcher);
}

static void drop_save(struct watcher *watcher, struct watched *watched)
{
    list_remove(&watched->link);
    release_watches(watcher, &watched->watches);
    set_polled(watcher, watched->connection.save.text, false);
    connection_free(&watched->connection);
    texts_free(&watched->finished);
    texts_free(&watched->mapped);
    texts_free(&watched->heard.paths);
    free(watched);
}

static struct watched *find_or_add_save(struct watcher *watcher, const char *save)
{
    list_for_each (link, &watcher->saves)
        if (strcmp(watched_of(link)->connection.save.text, save) == 0)
            return watched_of(link);
    struct watched *watched = malloc(sizeof *watched);
    if (!watched)
        return NULL;
    *watched = (struct watched){.tracker = watcher->tracker,
                                .inotify = watcher->inotify,
                                .heard = {.catch_up = catch_up, .context = watcher}};
    list_append(&watcher->saves, &watched->link);
    return watched;
}

static void reload_save(struct watcher *watcher, const char *save, bool is_at_start)
{
    AUTO_CONNECTION struct connection connection = {0};
    struct watched *watched = find_or_add_save(watcher, save);
    int error = watched ? connection_read(save, &connection) : -ENOMEM;
    int64_t quiet = save_rest_time(watcher->tracker->store, save);
    bool is_wanted = quiet && tracker_has(watcher->tracker, save);
    if (error && is_wanted)
        watcher->log(LOG_ERR, "cannot watch '%s': %s", save, strerror(-error));
    if (error || !is_wanted) {
        if (watched)
            drop_save(watcher, watched);
        renew_open_watches(watcher);
        return;
    }
    connection_free(&watched->connection);
    watched->quiet = quiet;
    watched->connection = connection;
    connection = (struct connection){0};
    heard_paths_note_missed(&watched->heard);
    watched->is_dirty = true;
    watched->is_new |= is_at_start;
    if (renew_watches(watcher, watched) && !watched->is_new)
        watched_note_change(watched);
}

static void take_pending(struct watcher *watcher, bool is_at_start)
{
    struct tracker *tracker = watcher->tracker;
    AUTO_TEXTS struct texts pending = {0};
    eventfd_read(tracker->wake, &(eventfd_t){0});
    {
        LOCKED(&tracker->lock);
        pending = tracker->pending;
        tracker->pending = (struct texts){0};
        tracker->is_hearing = true;
    }
    for (size_t i = 0; i < pending.count; i++)
        reload_save(watcher, pending.items[i], is_at_start);
    LOCKED(&tracker->lock);
    tracker->is_hearing = false;
    pthread_cond_broadcast(&tracker->heard);
}

/* The same trouble is logged once. */
static void log_problems(struct watcher *watcher, struct watched *watched, const json_t *problems)
{
    AUTO_FREE char *text = json_dumps(problems, JSON_COMPACT);
    uint64_t hash = text ? hash_short(view_of_string(text), 0) : 0;
    for (size_t i = 0; hash != watched->logged && i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        watcher->log(LOG_WARNING, "%s; %s", json_string_value(json_object_get(problem, "message")),
                     json_string_value(json_object_get(problem, "remedy")));
    }
    watched->logged = hash;
}

static int64_t checkpoint_due(const struct watched *watched)
{
    return tracked_due(watched->tracker->store, watched->connection.save.text);
}

/* Scans, and tells the activity of the changes that raise no events. */
static int scan_and_note(struct watched *watched, struct tracking *tracking)
{
    AUTO_TEXTS struct texts changed = {0};
    if (watched->watches.is_incomplete || watched->needs_watches)
        heard_paths_note_missed(&watched->heard);
    for (size_t i = 0; i < watched->mapped.count; i++)
        heard_paths_add(&watched->heard, watched->mapped.items[i]);
    tracking->changed = &changed;
    tracking->heard_paths = &watched->heard;
    int error = tracking_scan(tracking);
    tracking->changed = NULL;
    tracking->heard_paths = NULL;
    /* While anything is wrong, only a walk tells when that ends. */
    bool is_small = !tracking->found.is_partial && tracking->found.files < PARTIAL_SCAN_FILES;
    if (is_small || (json_array_size(tracking->problems) && !tracking->found.is_unsettled))
        heard_paths_note_missed(&watched->heard);
    TRY(error);
    if (watched->is_new)
        return 0;
    if (watched->watches.is_incomplete && changed.count)
        watched_note_change(watched);
    for (size_t i = 0; i < watched->mapped.count; i++)
        if (texts_have(&changed, watched->mapped.items[i]))
            watched_note_rewrite(watched, watched->mapped.items[i]);
    return 0;
}

/* If the game starts to save again during the scan, the checkpoint waits until it has finished.
 */
static int scan_and_checkpoint(struct watcher *watcher, struct watched *watched,
                               struct tracking *tracking)
{
    TRY(scan_and_note(watched, tracking));
    read_events(watcher);
    if (tracking->found.is_unsettled && tracking->progress) {
        watched->is_new = false;
        watched->is_dirty = true;
        return 0;
    }
    /* What changed while no daemon ran is kept at once, since the game may be about to save. */
    bool is_owed = watched->is_new || checkpoint_due(watched) <= steady_now();
    /* That checkpoint resets the activity, so events from during the scan must be noted again. */
    watched->saw_too_early |= watched->is_new && checkpoint_due(watched) != NEVER;
    watched->is_new = false;
    if (!is_owed && tracking->progress)
        return 0;
    TRY(tracking_checkpoint(tracking));
    watched->is_dirty = watched->saw_too_early || tracking->found.has_left_out;
    return 0;
}

/* `is_last` is for the daemon's end, when nothing can wait and nothing is cancelled. */
static void update(struct watcher *watcher, struct watched *watched, bool is_last)
{
    struct fault fault = {""};
    AUTO_TRACKING struct tracking tracking = {0};
    int64_t began = steady_now();
    int64_t used = thread_time();
    if (watched->has_old_watches || watched->watches.is_incomplete)
        renew_watches(watcher, watched);
    texts_free(&watched->finished);
    int error = tracking_open(&tracking, watcher->tracker, watched->connection.save.text, &fault);
    tracking.progress = is_last ? NULL : &watcher->progress;
    watched->is_scanning = true;
    if (!error && !tracking.is_connected)
        watched->is_dirty = false;
    else if (!error)
        error = scan_and_checkpoint(watcher, watched, &tracking);
    watched->is_scanning = false;
    if (error && error != -ECANCELED)
        problems_add(tracking.problems, PROBLEM_FAILED, "%s",
                     fault.text[0] ? fault.text : fault_reason(error));
    log_problems(watcher, watched, tracking.problems);
    if (watcher->tracker->listener && error != -ECANCELED)
        watcher->tracker->listener(watcher->tracker->listener_context,
                                   watched->connection.save.text, tracking.problems);

    int64_t now = steady_now();
    int64_t pause = (int64_t)greatest(POLL_INTERVAL_MIN, least(2 * watched->quiet, MINUTE));
    watched->poll_due = now + (int64_t)greatest(pause, POLL_SHARE * (now - began));
    int64_t longer = (int64_t)least(2 * watched->retry_delay, RESTLESS_INTERVAL);
    watched->retry_delay = error ? (int64_t)greatest(RETRY_FIRST, longer) : 0;
    watched->retry_due = now + watched->retry_delay;
    if (!error && tracking.found.is_unsettled)
        watched->retry_due = now + (int64_t)greatest(poll_interval(watcher),
                                                     UNSETTLED_SHARE * (thread_time() - used));
    /* A new directory has no watch for opens yet. */
    mapped_watch_opens(watcher->opens, watched);
}

static bool wants_early_copy(const struct watched *watched)
{
    return (watched->finished.count || watched->mapped.count) && !watched->retry_delay;
}

/* Brings next up to date, and takes no checkpoint. If this fails, so will the scan that is due, and
 * that says why. */
static void copy_early(struct watcher *watcher, struct watched *watched)
{
    AUTO_TRACKING struct tracking tracking = {0};
    int64_t used = thread_time();
    int error = tracking_open(&tracking, watcher->tracker, watched->connection.save.text, NULL);
    tracking.occasion = OCCASION_EARLY;
    tracking.progress = &watcher->progress;
    watched->is_scanning = true;
    if (!error && tracking.is_connected)
        error = scan_and_note(watched, &tracking);
    watched->is_scanning = false;

    int64_t delay = EARLY_SHARE * (thread_time() - used);
    if (error || tracking.found.is_unsettled)
        delay = (int64_t)greatest(delay, least(2 * watched->early_delay, RETRY_FIRST));
    else
        texts_free(&watched->finished);
    if (watched->mapped.count)
        delay = (int64_t)greatest(delay, poll_interval(watcher));
    watched->early_delay = delay;
    watched->early_due = steady_now() + delay;
}

static int64_t update_due(struct watched *watched)
{
    if (watched->saw_too_early || (watched->is_dirty && checkpoint_due(watched) == NEVER)) {
        watched->saw_too_early = false;
        if (!watched->is_new)
            watched_note_again(watched);
    }
    int64_t due = watched->is_new ? 0 : checkpoint_due(watched);
    if (watched->watches.is_incomplete)
        due = (int64_t)least(due, watched->poll_due);
    return (int64_t)greatest(due, watched->retry_due);
}

/* Returns when there is more to do for the save. */
static int64_t attend(struct watcher *watcher, struct watched *watched)
{
    if (watched->needs_watches && renew_watches(watcher, watched))
        watched_note_change(watched);
    if (!watched->is_dirty && !watched->watches.is_incomplete && !watched->mapped.count)
        return NEVER;
    if (tracking_is_open(watcher->tracker, watched->connection.save.text))
        return steady_now() + COMMAND_WAIT;
    int64_t due = update_due(watched);
    if (due <= steady_now()) {
        update(watcher, watched, false);
        /* It has read events, which may be of any save. */
        return 0;
    }
    if (!wants_early_copy(watched))
        return due;
    if (watched->early_due > steady_now())
        return (int64_t)least(due, watched->early_due);
    copy_early(watcher, watched);
    return 0;
}

/* Returns when to call again. */
static int64_t attend_to_mappings(struct watcher *watcher)
{
    if (watcher->mappings_due > steady_now())
        return watcher->mappings_due;
    int64_t used = thread_time();
    int error = mapped_find(&watcher->saves);
    if (error)
        watcher->log(LOG_ERR, "cannot look for mapped saves: %s", strerror(-error));
    watcher->mappings_delay = POLL_SHARE * (thread_time() - used);
    watcher->mappings_due = NEVER;
    return NEVER;
}

/* Which files were opened does not matter. A mapping follows its open, so the look comes later. */
static void hear_opens(struct watcher *watcher)
{
    _Alignas(struct inotify_event) char buffer[16 * KIB];
    for (int reads = 0; reads < READS_AT_ONCE; reads++)
        if (read(watcher->opens, buffer, sizeof buffer) <= 0)
            break;
    watcher->mappings_due =
        steady_now() + (int64_t)greatest(poll_interval(watcher), watcher->mappings_delay);
}

static void wait_until(struct watcher *watcher, int64_t time)
{
    int opens = watcher->mappings_due == NEVER ? watcher->opens : -1;
    struct pollfd sources[] = {{.fd = watcher->mounts, .events = POLLPRI},
                               {.fd = opens, .events = POLLIN},
                               {.fd = watcher->inotify, .events = POLLIN},
                               {.fd = watcher->tracker->wake, .events = POLLIN}};
    int64_t now = steady_now();
    struct timespec limit = clock_timespec(time > now ? time - now : 0);
    if (ppoll(sources, COUNT_OF(sources), time == NEVER ? NULL : &limit, NULL) <= 0)
        return;
    if (sources[1].revents)
        hear_opens(watcher);
    if (!sources[0].revents)
        return;
    list_for_each (link, &watcher->saves) {
        struct watched *watched = watched_of(link);
        watched->needs_watches |= watches_are_misplaced(&watched->watches, &watched->connection);
    }
}

static void *run(void *context)
{
    struct watcher *watcher = context;
    take_pending(watcher, true);
    for (;;) {
        take_pending(watcher, false);
        bool heard = read_events(watcher);
        if (watcher->stopping)
            break;
        int64_t next = attend_to_mappings(watcher);
        list_for_each (link, &watcher->saves)
            next = (int64_t)least(next, attend(watcher, watched_of(link)));
        if (heard)
            sleep_for(BATCH_TIME);
        wait_until(watcher, next);
    }
    list_for_each (link, &watcher->saves) {
        struct watched *watched = watched_of(link);
        bool may_have_changed = watched->is_dirty || watched->needs_watches ||
                                watched->watches.is_incomplete || watched->mapped.count;
        if (may_have_changed)
            update(watcher, watched, true);
    }
    return NULL;
}

static void watcher_free(struct watcher *watcher)
{
    cleanup_close(&watcher->inotify);
    watcher->inotify = -1;
    list_for_each (link, &watcher->saves)
        drop_save(watcher, watched_of(link));
    cleanup_close(&watcher->opens);
    cleanup_close(&watcher->mounts);
    free(watcher);
}

int watcher_start(struct tracker *tracker, watcher_log *log, struct watcher **result)
{
    *result = NULL;
    if (!tracker)
        return 0;
    tracker->has_watcher = true;
    TRY(tracker_list(tracker, &tracker->pending));
    struct watcher *watcher = malloc(sizeof *watcher);
    if (!watcher)
        return -ENOMEM;
    *watcher = (struct watcher){.progress = {goes_on},
                                .tracker = tracker,
                                .log = log,
                                .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                .opens = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                .mappings_due = NEVER,
                                .mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)};
    list_init(&watcher->saves);
    int error = -pthread_create(&watcher->thread, NULL, run, watcher);
    if (error) {
        watcher_free(watcher);
        return error;
    }
    pthread_setname_np(watcher->thread, "tractfs-watch");
    *result = watcher;
    return 0;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher->stopping = true;
    eventfd_write(watcher->tracker->wake, 1);
    pthread_join(watcher->thread, NULL);
    watcher_free(watcher);
}
