/* The plain files that the watcher has heard written and not yet closed. It knows two things that
 * no look at a file tells: whether the writer began it from nothing, and how long ago.
 *
 * Safe from any thread. A file is known by its plain path. */
#ifndef TRACTFS_TRACKING_OPEN_WRITES_H
#define TRACTFS_TRACKING_OPEN_WRITES_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/file_events.h"

/* Beyond these, the one that was written least lately is forgotten. */
#define OPEN_WRITES_MAX 256

struct open_write {
    uint64_t path;         /* its hash */
    int64_t began, latest; /* steady; 0 for a free slot */
    int64_t other_ended;   /* steady; when the write of any other file last ended */
    bool was_written;      /* and not only created, as a link is too */
    bool is_kept_open;     /* it was rewritten after a pause, and never closed between */
    bool began_empty;      /* the file was created or emptied */
};

struct open_writes {
    pthread_mutex_t lock; /* a leaf */
    struct open_write files[OPEN_WRITES_MAX];
};

void open_writes_note(struct open_writes *writes, const char *path, enum file_event_kind kind);
/* For a file that is closed, or is no longer at that path. With NULL, for all of them. */
void open_writes_forget(struct open_writes *writes, const char *path);
/* Zeroed if there is none. */
struct open_write open_writes_find(struct open_writes *writes, const char *path);

#endif
