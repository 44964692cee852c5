#include "fs/tracking/watched.h"

#include <stdio.h>
#include <string.h>

#include "core/file_roles.h"
#include "fs/system/open_files.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/stamps.h"

/* A larger file, such as a database, costs too much to read each time that it is closed. */
#define FINISHED_SIZE_MAX (16 * MIB)
#define FINISHED_NOISE_SIZE_MAX (256 * KIB)
#define FINISHED_FILES_MAX WATCHED_FILES

/* One name that an event is about. */
struct subject {
    struct watched *watched;
    char path[PATH_MAX];
    char plain_path[PATH_MAX];
};

static struct store *store_of(const struct watched *watched)
{
    return watched->tracker->store;
}

static const char *name_of(const struct watched *watched)
{
    return watched->connection.save.text;
}

static bool is_with_command(const struct watched *watched)
{
    return !watched->is_scanning && tracking_is_open(watched->tracker, name_of(watched));
}

static void owe_checkpoint(struct watched *watched)
{
    watched->is_dirty = true;
    watched->saw_too_early |= is_with_command(watched);
    tracked_note(store_of(watched), name_of(watched), NULL, NULL);
}

void watched_note_change(struct watched *watched)
{
    heard_paths_note_missed(&watched->heard);
    owe_checkpoint(watched);
}

static void note(const struct subject *subject, struct file_event event)
{
    struct watched *watched = subject->watched;
    watched->is_dirty = true;
    tracked_note(store_of(watched), name_of(watched), subject->path, &event);
    if (is_with_command(watched) &&
        !tracked_is_noise(store_of(watched), name_of(watched), subject->path))
        watched->saw_too_early = true;
}

/* The mode is 0 if there is none. */
static struct stat stored_status(const struct subject *subject)
{
    return status_in_save(store_of(subject->watched), name_of(subject->watched), subject->path);
}

static struct stat plain_status(const struct subject *subject)
{
    struct stat status;
    return lstat(subject->plain_path, &status) == 0 ? status : (struct stat){0};
}

static bool would_lose(const struct subject *subject, enum file_event_kind kind)
{
    const struct watched *watched = subject->watched;
    return tracked_would_lose(store_of(watched), name_of(watched), subject->path, kind);
}

/* The game has deleted or emptied a file whose last version is in no checkpoint. Next still has
 * that version, so it is checkpointed now. It is safe to wait for a command that is scanning the
 * save, since its scan takes the same checkpoint. */
static void keep_last_version(const struct subject *subject, enum file_event_kind kind)
{
    struct watched *watched = subject->watched;
    AUTO_TRACKING struct tracking turn = {0};
    struct name taken;
    if (!would_lose(subject, kind))
        return;
    if (!watched->is_scanning)
        tracking_open(&turn, watched->tracker, name_of(watched), NULL);
    if (would_lose(subject, kind))
        save_checkpoint(store_of(watched), name_of(watched), NULL, CHECKPOINT_AUTOMATIC, &taken,
                        NULL);
}

void watched_note_rewrite(struct watched *watched, const char *path)
{
    struct subject subject = {.watched = watched};
    snprintf(subject.path, sizeof subject.path, "%s", path);
    note(&subject,
         (struct file_event){.kind = FILE_REWRITTEN, .size = stored_status(&subject).st_size});
}

void watched_note_again(struct watched *watched)
{
    owe_checkpoint(watched);
    /* Otherwise the activity would take these for temporary files, and their deletion would get no
     * checkpoint. */
    for (size_t i = 0; i < watched->finished.count; i++) {
        struct subject subject = {.watched = watched};
        snprintf(subject.path, sizeof subject.path, "%s", watched->finished.items[i]);
        note(&subject,
             (struct file_event){.kind = FILE_TOUCHED, .size = stored_status(&subject).st_size});
    }
}

static void hear_write(const struct subject *subject)
{
    struct watched *watched = subject->watched;
    struct file_event event;
    texts_remove(&watched->finished, subject->path);
    if (!write_samples_note_write(&watched->samples, subject->path, subject->plain_path,
                                  stored_status(subject).st_size, &event))
        return;
    open_writes_note(&watched->tracker->writes, subject->plain_path, event.kind);
    keep_last_version(subject, event.kind);
    note(subject, event);
}

static void finish(const struct subject *subject, const struct stat *plain)
{
    struct watched *watched = subject->watched;
    note(subject, (struct file_event){.kind = FILE_FINISHED, .size = plain->st_size});
    if (!S_ISREG(plain->st_mode) || watched->finished.count >= FINISHED_FILES_MAX ||
        !would_lose(subject, FILE_REMOVED))
        return;
    bool is_noise = tracked_is_noise(store_of(watched), name_of(watched), subject->path);
    if ((uint64_t)plain->st_size <= (is_noise ? FINISHED_NOISE_SIZE_MAX : FINISHED_SIZE_MAX))
        texts_include(&watched->finished, subject->path);
}

static void hear_close(const struct subject *subject)
{
    struct stat plain = plain_status(subject);
    struct write_samples *samples = &subject->watched->samples;
    /* Writes through a mapping raise no event of their own. */
    if (!write_samples_note_close(samples, subject->path)) {
        bool is_known = write_samples_have_seen(samples, subject->path, &plain) ||
                        same_time(plain.st_mtim, stored_status(subject).st_mtim);
        if (!plain.st_mode || (is_known && !path_misses_mapped_writes(subject->plain_path)))
            return;
        note(subject, (struct file_event){.kind = FILE_REWRITTEN, .size = plain.st_size});
    }
    finish(subject, &plain);
}

static void hear_arrival(const struct subject *subject)
{
    struct stat plain = plain_status(subject);
    enum file_event_kind kind = stored_status(subject).st_mode ? FILE_REWRITTEN : FILE_CREATED;
    note(subject, (struct file_event){.kind = kind, .size = plain.st_size});
    finish(subject, &plain);
}

static void hear_of_file(const struct subject *subject, const struct inotify_event *event)
{
    struct watched *watched = subject->watched;
    if (event->mask & (IN_CREATE | IN_DELETE | IN_MOVE))
        write_samples_forget(&watched->samples, subject->path);
    if (event->mask & (IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE))
        open_writes_forget(&watched->tracker->writes, subject->plain_path);
    if (event->mask & IN_MODIFY) {
        hear_write(subject);
    } else if (event->mask & IN_CLOSE_WRITE) {
        hear_close(subject);
    } else if (event->mask & IN_CREATE) {
        write_samples_note_creation(&watched->samples, subject->path);
        open_writes_note(&watched->tracker->writes, subject->plain_path, FILE_CREATED);
        note(subject, (struct file_event){.kind = FILE_CREATED});
    } else if (event->mask & IN_MOVED_TO) {
        /* A file that a load renames into place is not the game's write. */
        if (event->cookie != watched->staged_cookie)
            hear_arrival(subject);
    } else if (event->mask & IN_ATTRIB) {
        note(subject,
             (struct file_event){.kind = FILE_TOUCHED, .size = plain_status(subject).st_size});
    } else if (event->mask & (IN_DELETE | IN_MOVED_FROM)) {
        if (event->mask & IN_DELETE)
            keep_last_version(subject, FILE_REMOVED);
        note(subject, (struct file_event){.kind = FILE_REMOVED});
    }
}

static void hear_of_directory(const struct subject *subject, const struct inotify_event *event)
{
    struct watched *watched = subject->watched;
    bool is_there = event->mask & (IN_CREATE | IN_MOVED_TO | IN_ATTRIB);
    if (is_there &&
        watches_add(&watched->watches, watched->inotify, &watched->connection, subject->path) < 0)
        watched->needs_watches = true;
    if (event->mask & IN_CREATE) {
        note(subject, (struct file_event){.kind = FILE_CREATED});
        note(subject, (struct file_event){.kind = FILE_FINISHED});
    } else if (event->mask & IN_DELETE) {
        note(subject, (struct file_event){.kind = FILE_REMOVED});
    } else if (event->mask & IN_ATTRIB) {
        note(subject, (struct file_event){.kind = FILE_TOUCHED});
    } else {
        watched_note_change(watched);
    }
}

static void hear_of_name(struct watched *watched, struct watch watch,
                         const struct inotify_event *event)
{
    struct subject subject = {.watched = watched};
    uint32_t arrived = watched->staged_arrival;
    watched->staged_arrival = 0;
    if (has_prefix(event->name, watched->tracker->staged_prefix)) {
        if (event->mask & IN_MOVED_FROM)
            watched->staged_cookie = event->cookie;
        return;
    }
    if (path_join(subject.path, watch.path, event->name) < 0 ||
        path_join(subject.plain_path, watch.plain_path, event->name) < 0)
        return;
    enum reach reach = root_reach(watch.root, path_below(subject.path, watch.root->place));
    if (reach == REACH_NONE)
        return;
    heard_paths_add(&watched->heard, subject.path);
    if (event->mask & (IN_DELETE | IN_MOVED_FROM) && (event->mask & IN_ISDIR || watch.is_anchor))
        watched->has_old_watches = true;
    if (event->mask & IN_MOVED_TO && event->cookie == watched->staged_cookie)
        watched->staged_arrival = noise_path_hash(subject.path);
    /* An exchange is heard as the new file coming, and then the old one going. */
    if (event->mask & IN_MOVED_FROM && arrived == noise_path_hash(subject.path))
        watched_note_change(watched);
    else if (event->mask & IN_ISDIR)
        hear_of_directory(&subject, event);
    else if (reach == REACH_INSIDE)
        hear_of_file(&subject, event);
}

static void hear_above(struct watched *watched, struct watch watch,
                       const struct inotify_event *event)
{
    if (!event->len || strcasecmp(event->name, watch.path) != 0)
        return;
    watched->needs_watches = true;
    /* A scan follows a root that has come back in another letter case. */
    if (strcmp(event->name, watch.path) != 0)
        watched_note_change(watched);
}

void watched_hear(struct watched *watched, const struct inotify_event *event)
{
    const struct watches *watches = &watched->watches;
    /* Hearing may add watches, and so move these. */
    for (size_t nth = 0;; nth++) {
        size_t at = watches_find(watches, event->wd) + nth;
        if (at >= watches->count || watches->items[at].descriptor != event->wd)
            return;
        struct watch watch = watches->items[at];
        if (event->mask & (IN_DELETE_SELF | IN_MOVE_SELF | IN_UNMOUNT | IN_IGNORED))
            watched->needs_watches |= watch.is_anchor;
        else if (!watch.root)
            hear_above(watched, watch, event);
        else if (event->len)
            hear_of_name(watched, watch, event);
        else if (watch.is_anchor && !watch.root->globs.count)
            watched_note_change(watched);
    }
}

/* Of one save. These watches count against the same limit as those that tell of changes. */
#define OPEN_WATCHES_MAX 1000

void mapped_watch_opens(int opens, struct watched *watched)
{
    const struct watches *watches = &watched->watches;
    const struct connection *connection = &watched->connection;
    /* A root that the game has not made yet may wait in a busy directory, such as the home. */
    uint64_t in_use = 0;
    for (size_t i = 0; i < connection->root_count; i++)
        if (!connection->roots[i].is_awaited || root_has_files(&connection->roots[i]))
            in_use |= root_bit(i);
    for (size_t i = 0; i < least(watches->count, OPEN_WATCHES_MAX); i++) {
        const struct watch *watch = &watches->items[i];
        if (watch->root && in_use & root_bit(watch->root - connection->roots))
            inotify_add_watch(opens, watch->plain_path, IN_OPEN | IN_ONLYDIR);
    }
}

/* A game in a container has another path for the file, but below the root the names are the same.
 */
static int add_if_in(struct watched *watched, const struct watch *watch, ino_t inode,
                     const char *directory, const char *name)
{
    char plain_path[PATH_MAX];
    char path[PATH_MAX];
    struct stat status;
    if (!watch->root || (!watch->is_anchor && strcmp(basename(watch->plain_path), directory) != 0))
        return 0;
    if (path_join(plain_path, watch->plain_path, name) < 0 || lstat(plain_path, &status) < 0 ||
        status.st_ino != inode || path_join(path, watch->path, name) < 0 ||
        root_reach(watch->root, path_below(path, watch->root->place)) != REACH_INSIDE)
        return 0;
    return texts_include(&watched->mapped, path);
}

static int visit_mapping(void *saves, ino_t inode, const char *path)
{
    char directory[PATH_MAX];
    const char *name = basename(path);
    /* SQLite maps its -shm, but never changes the database without a plain write. */
    if (noise_name_stays_open(name) || strstr(name, " (deleted)") ||
        path_join(directory, "", path) < 0 || !path_ascend(directory))
        return 0;
    list_for_each (link, (struct list *)saves) {
        struct watched *watched = list_item(link, struct watched, link);
        for (size_t i = 0; i < watched->watches.count; i++)
            TRY(add_if_in(watched, &watched->watches.items[i], inode, basename(directory), name));
    }
    return 0;
}

int mapped_find(struct list *saves)
{
    list_for_each (link, saves) {
        struct watched *watched = list_item(link, struct watched, link);
        watched->was_mapped = watched->mapped.count;
        texts_free(&watched->mapped);
    }
    int error = mappings_visit(0, visit_mapping, saves);
    /* The last write through a mapping may have come after the last poll. */
    list_for_each (link, saves) {
        struct watched *watched = list_item(link, struct watched, link);
        if (watched->mapped.count < watched->was_mapped)
            watched_note_change(watched);
    }
    return error;
}
