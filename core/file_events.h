/* What happens to the files of a save. From these the store tells when a game has saved. */
#ifndef TRACTFS_FILE_EVENTS_H
#define TRACTFS_FILE_EVENTS_H

#include <stdbool.h>

#include "core/base/clock.h"

/* A save that is never quiet is checkpointed this often. */
#define RESTLESS_INTERVAL (5 * MINUTE)
/* How long a file that was created or emptied, and is still open, counts as half written. */
#define REWRITE_LIMIT (30 * SECOND)
/* The files that are watched one by one. Any others count as part of a burst. */
#define WATCHED_FILES 64

enum file_event_kind {
    FILE_CREATED,   /* a name that was free, and is now to be filled */
    FILE_EMPTIED,   /* an existing file, which is now to be filled again */
    FILE_APPENDED,  /* at its end */
    FILE_REWRITTEN, /* elsewhere, or by a rename over it */
    FILE_FINISHED,  /* its writer has closed or synced it */
    FILE_TOUCHED,   /* only its attributes changed */
    FILE_REMOVED    /* or renamed away */
};

struct file_event {
    enum file_event_kind kind;
    int64_t time;
    uint32_t path; /* as noise_path_hash gives it */
    uint64_t size; /* of the file, afterwards */
    bool ignored, named_like_log;
    bool stays_open;   /* its name or O_APPEND says that it is whole after each write */
    bool in_mid_write; /* only a mount knows this; the scan of plain files looks for itself */
    /* Of what was appended: */
    uint64_t length;
    bool is_text;
};

/* Of a path from the save's root, as "a/b". */
uint32_t noise_path_hash(const char *path);

#endif
