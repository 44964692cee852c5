/* What kind of write an inotify event stands for.
 *
 * A mount sees each write, but inotify says only that a file was modified, and merges events. So
 * the file is compared with how it looked the time before: it was appended to if it is longer and
 * still has its old end. In doubt a write is a rewrite, which can cost a checkpoint but never lose
 * one. */
#ifndef TRACTFS_GLIMPSES_H
#define TRACTFS_GLIMPSES_H

#include <sys/stat.h>

#include "core/file_events.h"

struct glimpse {
    uint32_t path;
    int64_t time; /* steady; 0 for a free slot */
    uint64_t size, end_hash;
    struct timespec modified;
    bool was_appended;
    bool is_open; /* it has not been closed since */
};

/* Zeroed is empty. It has the files that were written last. */
struct glimpses {
    struct glimpse files[WATCHED_FILES];
};

/* For a file that was modified. `stored_size` is what the store has of it. Returns false if there
 * is nothing to tell. */
bool glimpses_note_write(struct glimpses *glimpses, const char *path, const char *plain_path,
                         uint64_t stored_size, struct file_event *event);
void glimpses_note_creation(struct glimpses *glimpses, const char *path);
/* Returns whether a write had been seen since it was last closed. */
bool glimpses_note_close(struct glimpses *glimpses, const char *path);
/* Whether the file is as it was at the last look. */
bool glimpses_have_seen(struct glimpses *glimpses, const char *path, const struct stat *status);
void glimpses_forget(struct glimpses *glimpses, const char *path);

#endif
