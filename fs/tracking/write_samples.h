/* What kind of write an inotify event stands for.
 *
 * A mount sees each write, but inotify says only that a file was modified, and merges events. So
 * the file is compared with how it looked the time before: it was appended to if it is longer and
 * still has its old end. In doubt a write counts as a rewrite, which may cause a needless
 * checkpoint but never misses one. */
#ifndef TRACTFS_WRITE_SAMPLES_H
#define TRACTFS_WRITE_SAMPLES_H

#include <sys/stat.h>

#include "core/file_events.h"

struct write_sample {
    uint32_t path;
    int64_t time; /* steady; 0 for a free slot */
    uint64_t size, end_hash;
    struct timespec modified;
    bool was_appended;
    bool is_open; /* it has not been closed since */
};

/* Zeroed is empty. It has the files that were written last. */
struct write_samples {
    struct write_sample files[WATCHED_FILES];
};

/* For a file that was modified. `stored_size` is what the store has of it. Returns false if there
 * is nothing to tell. */
bool write_samples_note_write(struct write_samples *samples, const char *path,
                              const char *plain_path, uint64_t stored_size,
                              struct file_event *event);
void write_samples_note_creation(struct write_samples *samples, const char *path);
/* Returns whether a write had been seen since it was last closed. */
bool write_samples_note_close(struct write_samples *samples, const char *path);
/* Whether the file is as it was at the last look. */
bool write_samples_have_seen(struct write_samples *samples, const char *path,
                             const struct stat *status);
void write_samples_forget(struct write_samples *samples, const char *path);

#endif
