#include "core/history/activity.h"

/* However long the quiet time is, a file that changes less often than this is not restless. */
#define RESTLESS_GAP_MAX (2 * SECOND)
#define RESTLESS_SIZE_MAX (64 * KIB)
#define RESTLESS_BEATS 3
#define LOG_BYTES_PER_BEAT (64 * KIB)
/* Appends may be a slow save or a few quick turns of a game, until they have lasted this many gaps.
 */
#define LONG_STREAK_GAPS 5

/* The longest pause within a streak. */
static int64_t streak_gap(int64_t quiet)
{
    return (int64_t)least(quiet, RESTLESS_GAP_MAX);
}

/* A restless file may miss a beat. */
static int64_t rest_time(int64_t quiet)
{
    return 2 * streak_gap(quiet);
}

static bool is_noise(const struct watched_file *file)
{
    return file->is_log || file->restless;
}

static bool is_in_burst(const struct watched_file *file)
{
    return file->unsaved_since && !is_noise(file);
}

static void add_to_burst(int64_t *began, int64_t *latest, int64_t from, int64_t to)
{
    *began = *began ? (int64_t)least(*began, from) : from;
    *latest = (int64_t)greatest(*latest, to);
}

/* What it would cost to stop watching the file. */
static int worth(const struct watched_file *file, int64_t now)
{
    if (file->held_until > now)
        return 2;
    return is_noise(file) ? 1 : 0;
}

static bool is_easier_to_forget(const struct watched_file *a, const struct watched_file *b,
                                int64_t now)
{
    int difference = worth(a, now) - worth(b, now);
    return difference ? difference < 0 : a->changed_at < b->changed_at;
}

/* WATCHED_FILES if it is not watched. */
static size_t find(const struct activity *activity, uint32_t path)
{
    size_t i = 0;
    while (i < WATCHED_FILES && !(activity->files[i].path == path && activity->files[i].changed_at))
        i++;
    return i;
}

static struct watched_file *watch(struct activity *activity, uint32_t path, int64_t now)
{
    size_t found = find(activity, path);
    if (found < WATCHED_FILES)
        return &activity->files[found];
    struct watched_file *slot = activity->files;
    for (size_t i = 1; i < WATCHED_FILES; i++)
        if (is_easier_to_forget(&activity->files[i], slot, now))
            slot = &activity->files[i];
    if (is_in_burst(slot))
        add_to_burst(&activity->burst_began, &activity->burst_latest, slot->unsaved_since,
                     slot->changed_at);
    *slot = (struct watched_file){.path = path};
    return slot;
}

static void forget_appends(struct watched_file *file)
{
    file->appends = 0;
    file->appended = 0;
    file->is_log = false;
    file->may_be_log = false;
}

/* Returns whether the event begins a beat. */
static bool extend_streak(struct watched_file *file, int64_t quiet, int64_t time)
{
    int64_t allowed = file->restless ? rest_time(quiet) : streak_gap(quiet);
    if (!file->changed_at || time - file->changed_at >= allowed) {
        file->streak_began = time;
        file->beats = 0;
        file->restless = false;
        if (!(file->is_log && file->named_like_log))
            forget_appends(file);
    }
    file->changed_at = time;
    if (file->beats && time - file->beat_began < streak_gap(quiet) / 8)
        return false;
    file->beat_began = time;
    file->beats++;
    return true;
}

static bool streak_has_lasted(const struct watched_file *file, int64_t quiet)
{
    return file->changed_at - file->streak_began >= streak_gap(quiet) * 3 / 4;
}

static void note_rewrite(struct watched_file *file, int64_t quiet, const struct file_event *event)
{
    forget_appends(file);
    file->appended_binary = false;
    file->restless = file->beats >= RESTLESS_BEATS && streak_has_lasted(file, quiet) &&
                     event->size <= RESTLESS_SIZE_MAX;
}

/* Whether the burst is only waiting to see what the file turns out to be. */
static bool holds_burst_open(const struct watched_file *file, int64_t now)
{
    return is_in_burst(file) && (file->may_be_log || file->held_until > now);
}

/* When the burst last changed in a file that does not hold it open, or 0 if it never did. */
static int64_t latest_of_finished(const struct activity *activity, int64_t now)
{
    int64_t latest = activity->burst_latest;
    for (const struct watched_file *file = activity->files; file < activity->files + WATCHED_FILES;
         file++)
        if (is_in_burst(file) && !holds_burst_open(file, now))
            latest = (int64_t)greatest(latest, file->changed_at);
    return latest;
}

/* Text that is added to a whole file again and again makes it restless. A file that is being filled
 * from empty, or with other bytes than text, may instead be one long save. If that goes fast it is
 * one. If it trickles it is given time, unless there is no other change to keep it together with.
 */
static void judge_steady_appends(const struct activity *activity, struct watched_file *file,
                                 const struct file_event *event, bool is_long)
{
    bool may_be_save = file->appended_binary || (file->filling && !event->stays_open);
    bool trickles = file->appended <= (uint64_t)file->appends * LOG_BYTES_PER_BEAT;
    if (may_be_save && !trickles)
        return;
    file->may_be_log = true;
    if (!may_be_save || is_long || !latest_of_finished(activity, event->time)) {
        file->may_be_log = false;
        file->restless = true;
    }
}

static void note_append(struct activity *activity, struct watched_file *file, int64_t quiet,
                        const struct file_event *event, bool begins_beat)
{
    if (!file->appends)
        file->appends_began = event->time;
    if (begins_beat || !file->appends)
        file->appends++;
    file->appended += event->length;
    file->appended_binary |= !event->is_text;
    if (file->filling && event->size > RESTLESS_SIZE_MAX && file->appends == 1)
        file->restless = false;

    int64_t lasted = event->time - file->appends_began;
    bool is_long = lasted >= LONG_STREAK_GAPS * streak_gap(quiet);
    if (!file->restless && file->appends >= RESTLESS_BEATS && streak_has_lasted(file, quiet))
        judge_steady_appends(activity, file, event, is_long);
    bool may_be_half_written = file->filling && !event->stays_open && lasted < REWRITE_LIMIT;
    bool chatters = file->restless && is_long && !may_be_half_written;
    /* What is not text may be a database's journal, so it is never more than restless. */
    file->is_log = !file->appended_binary && (event->named_like_log || chatters);
}

/* A file that was filled and then closed was a save, unless it was a log over several beats. */
static void note_finish(struct watched_file *file)
{
    bool was_filled_slowly = file->appends >= RESTLESS_BEATS;
    if (!file->is_log || !was_filled_slowly) {
        file->restless &= !was_filled_slowly;
        forget_appends(file);
    }
    file->filling = false;
    file->held_until = 0;
}

static void note_removal(struct watched_file *file)
{
    forget_appends(file);
    file->filling = false;
    file->held_until = 0;
    file->was_removed = true;
    /* It came and went, as a temporary file or a journal does. */
    if (file->is_new)
        file->unsaved_since = 0;
}

static void note_start(struct watched_file *file, int64_t quiet, const struct file_event *event)
{
    note_rewrite(file, quiet, event);
    file->filling = true;
    file->is_log = event->named_like_log;
}

/* A file in mid-write holds the checkpoint back. A new one does so only once it has bytes, or if it
 * takes another's place: an empty one may be a lock. */
static void note_hold(struct watched_file *file, const struct file_event *event)
{
    bool is_save = event->size || file->was_removed;
    bool holds = event->in_mid_write && (event->kind == FILE_EMPTIED || is_save);
    if (event->stays_open)
        file->held_until = 0;
    else if (holds && file->filling && !file->held_until)
        file->held_until = event->time + REWRITE_LIMIT;
}

void activity_note(struct activity *activity, int64_t quiet, const struct file_event *event)
{
    if (event->kind == FILE_FINISHED) {
        size_t found = find(activity, event->path);
        if (found == WATCHED_FILES || !activity->files[found].filling)
            return;
    }
    if (!activity->unsaved_since)
        activity->unsaved_since = event->time;
    if (event->ignored)
        return;
    struct watched_file *file = watch(activity, event->path, event->time);
    if (!file->unsaved_since) {
        file->unsaved_since = event->time;
        file->is_new = event->kind == FILE_CREATED;
    }
    file->named_like_log = event->named_like_log;
    bool begins_beat = extend_streak(file, quiet, event->time);
    switch (event->kind) {
    case FILE_CREATED:
    case FILE_EMPTIED:
        note_start(file, quiet, event);
        break;
    case FILE_APPENDED:
        note_append(activity, file, quiet, event, begins_beat);
        break;
    case FILE_REWRITTEN:
        note_rewrite(file, quiet, event);
        break;
    case FILE_FINISHED:
        note_finish(file);
        break;
    case FILE_REMOVED:
        note_removal(file);
        break;
    case FILE_TOUCHED:
        /* A lock file may show that its owner lives by nothing but its time. */
        if (!file->appends)
            note_rewrite(file, quiet, event);
        break;
    }
    note_hold(file, event);
}

void activity_note_change(struct activity *activity, int64_t time)
{
    if (!activity->unsaved_since)
        activity->unsaved_since = time;
    add_to_burst(&activity->burst_began, &activity->burst_latest, time, time);
}

void activity_note_checkpoint(struct activity *activity)
{
    activity->unsaved_since = activity->burst_began = activity->burst_latest = 0;
    for (struct watched_file *file = activity->files; file < activity->files + WATCHED_FILES;
         file++) {
        file->restless |= file->may_be_log;
        file->may_be_log = false;
        file->unsaved_since = 0;
        file->is_new = false;
        file->was_removed &= file->restless;
    }
}

int64_t activity_due(const struct activity *activity, int64_t quiet, int64_t longest_wait)
{
    if (!activity->unsaved_since)
        return NEVER;
    int64_t interval = (int64_t)greatest(longest_wait, quiet);
    int64_t noise_due = activity->unsaved_since + interval;
    int64_t began = activity->burst_began;
    int64_t latest = activity->burst_latest;
    for (size_t i = 0; i < WATCHED_FILES; i++) {
        const struct watched_file *file = &activity->files[i];
        int64_t last_change = (int64_t)greatest(file->changed_at, file->held_until);
        if (is_in_burst(file)) {
            add_to_burst(&began, &latest, file->unsaved_since, last_change);
        } else if (file->unsaved_since && !file->is_log) {
            int64_t rested = last_change + (int64_t)greatest(rest_time(quiet), quiet);
            noise_due = (int64_t)least(noise_due, rested);
        }
    }
    /* Noise's turn never comes in the middle of a burst, or the checkpoint would mix two saves. */
    return began ? (int64_t)least(latest + quiet, began + interval) : noise_due;
}

bool activity_has_burst(const struct activity *activity)
{
    for (size_t i = 0; i < WATCHED_FILES; i++)
        if (is_in_burst(&activity->files[i]))
            return true;
    return activity->burst_began != 0;
}

/* NULL if it is not watched. */
static const struct watched_file *watched(const struct activity *activity, uint32_t path)
{
    size_t found = find(activity, path);
    return found < WATCHED_FILES ? &activity->files[found] : NULL;
}

bool activity_begins_next_save(const struct activity *activity, int64_t quiet, uint32_t path,
                               int64_t time)
{
    const struct watched_file *file = watched(activity, path);
    if (!file || is_noise(file) || file->may_be_log || file->filling)
        return false;
    bool is_held_open = false;
    for (size_t i = 0; i < WATCHED_FILES; i++)
        is_held_open |= holds_burst_open(&activity->files[i], time);
    int64_t latest = is_held_open ? latest_of_finished(activity, time) : 0;
    return latest && latest + quiet <= time;
}

bool activity_emptying_loses(const struct activity *activity, uint32_t path)
{
    /* Some games keep a record of moves, and only ever add to it. */
    const struct watched_file *file = watched(activity, path);
    return file && file->unsaved_since && file->appends >= RESTLESS_BEATS &&
           !file->named_like_log && !activity_has_burst(activity);
}

/* Whether the game went on to change a file that it had before. */
static bool is_followed(const struct activity *activity, const struct watched_file *file)
{
    for (size_t i = 0; i < WATCHED_FILES; i++) {
        const struct watched_file *other = &activity->files[i];
        if (other != file && is_in_burst(other) && !other->is_new &&
            other->changed_at >= file->changed_at)
            return true;
    }
    return activity->burst_latest >= file->changed_at;
}

bool activity_deleting_loses(const struct activity *activity, uint32_t path)
{
    const struct watched_file *file = watched(activity, path);
    /* Some games save by deleting a file and making it again. That is no death, and loses nothing.
     */
    if (!file || !file->unsaved_since || file->was_removed)
        return false;
    if (file->is_log)
        return activity_emptying_loses(activity, path);
    if (file->filling)
        return false;
    /* What is left out is a scratch file in the middle of a save. */
    return file->restless || (!file->is_new && !is_followed(activity, file));
}

void activity_update_noise(const struct activity *activity, struct noise_set *noise)
{
    for (size_t i = 0; i < WATCHED_FILES; i++) {
        const struct watched_file *file = &activity->files[i];
        /* A log that is starting up again is being filled, or is restless by appends. */
        bool is_like_log = file->filling || (file->restless && file->appends);
        if (file->is_log)
            noise_add(noise, file->path);
        else if (file->unsaved_since && !is_like_log)
            noise_remove(noise, file->path);
    }
}
