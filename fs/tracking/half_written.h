/* Telling a plain file that is half written from one that is merely open.
 *
 * As on a mount, a file is half written from when a program creates or empties it until that
 * program closes it, or for REWRITE_LIMIT at most. Games keep many files open that are whole at any
 * instant, and those do not count: logs and locks, databases, mapped files, files that are only
 * appended to, and files that are changed in place. */
#ifndef TRACTFS_TRACKING_HALF_WRITTEN_H
#define TRACTFS_TRACKING_HALF_WRITTEN_H

#include "fs/tracking/open_writes.h"
#include "fs/tracking/walk.h"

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
