/* Telling a plain file that is half written from one that is merely open.
 *
 * As on a mount, a file is half written from when a program creates or empties it until that
 * program closes it, or for REWRITE_LIMIT at most. Games keep many files open that are whole at any
 * instant, and those do not count: logs and locks, databases, mapped files, files that are only
 * appended to, and files that are changed in place. */
#ifndef TRACTFS_TRACKING_HALF_WRITTEN_H
#define TRACTFS_TRACKING_HALF_WRITTEN_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/file_events.h"
#include "fs/tracking/walk.h"

/* The plain files that the watcher has heard written and not yet closed. It knows two things that
 * no look at a file tells: whether the writer began it from nothing, and how long ago.
 *
 * Safe from any thread. A file is known by its plain path. */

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

/* A file that has been written lately, and so is half written if its writer still has it. */
struct suspect {
    char *path, *plain_path;
    struct stat plain;  /* as it was last copied */
    uint64_t old_size;  /* that the store had before this scan */
    bool is_new;        /* it was created lately */
    bool may_be_log;    /* it ends with a whole line of text, or has never had any bytes */
    bool keeps_old_end; /* as a file does that was appended to */
};

/* Zeroed is empty. */
struct suspects {
    struct suspect *items;
    size_t count;
};

void suspects_free(struct suspects *suspects);

/* For a plain file that is about to be copied over the item's node. */
int suspects_add(struct suspects *suspects, const struct walk *walk, const struct walk_item *item,
                 int file);

/* Zeroed is none. */
struct half_written {
    struct texts paths;
    struct fault why;     /* describes the first */
    bool are_left_behind; /* they may all be logs, and the game has since saved other files */
};

void half_written_free(struct half_written *found);

/* Finds those that are half written now. `heard` is NULL if nothing watches. */
int suspects_find_half_written(const struct suspects *suspects, struct open_writes *heard,
                               struct half_written *found);

#endif
