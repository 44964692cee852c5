/* Working on one tracked save: taking turns, and scanning its files.
 *
 * Invariants:
 *   1. One thread at a time has a save's tracking open.
 *   2. Next is what the plain files were at the last scan, or what a write-out made them since.
 *   3. No scan sees the files in the middle of a write-out; see restore.h. */
#ifndef TRACTFS_TRACKING_TRACKING_H
#define TRACTFS_TRACKING_TRACKING_H

#include "core/base/list.h"
#include "fs/tracking/scan.h"
#include "fs/tracking/steps.h"
#include "fs/tracking/tracker.h"

/* The save that takes the files found at a reconnect, until they are a checkpoint. */
#define DRAFT_NAME ".tracking-draft"

enum tracker_mode {
    TRACKER_ALONE,   /* nothing watches, so each scan that finds changes takes a checkpoint */
    TRACKER_WATCHED, /* a watcher decides when */
    TRACKER_MANUAL   /* automatic checkpoints are off */
};

/* How a tracked save gets its automatic checkpoints. */
enum tracker_mode tracker_mode_of(const struct tracker *tracker, const char *save);

struct tracker {
    struct store *store;
    bool has_watcher;           /* set before any operation runs */
    int wake;                   /* an eventfd that a watcher polls for `pending` */
    pthread_mutex_t connecting; /* held through a `track`, and taken before any tracking opens */
    char staged_prefix[STAGED_PREFIX_SIZE]; /* of the hidden names of all its write-outs */
    _Atomic uint64_t write_outs;
    _Atomic uint64_t trouble_changes; /* how often a game has lost or regained its protection */
    problems_listener *listener;      /* or NULL */
    void *listener_context;

    pthread_mutex_t lock; /* a leaf, for what follows */
    pthread_cond_t closed, heard;
    struct list open;      /* of struct tracking */
    struct texts saves;    /* that are tracked */
    struct texts pending;  /* saves whose connection or files changed without the watcher */
    struct texts polled;   /* saves that it could not watch */
    struct texts followed; /* saves that it has watched ever since a scan */
    bool is_hearing;       /* it has taken the pending saves, and is making their watches */

    struct open_writes writes;
};

/* Why a save is scanned, which says what to make of a root that has lost its files. */
enum occasion {
    OCCASION_ANY,
    OCCASION_EARLY,      /* ahead of a checkpoint, so the game may well be in mid-save */
    OCCASION_AFTER_PLAY, /* under `run` */
    OCCASION_SAVE        /* the user asks for a checkpoint */
};

/* Zeroed is closed. */
struct tracking {
    struct tracker *tracker;
    struct list link;
    struct name save;
    bool is_connected;
    struct connection connection;
    bool is_mid_write; /* a write-out was cut short, and is not settled yet */
    json_t *problems;
    struct progress *progress; /* the caller may set it */
    struct fault *fault;
    bool reports_links;              /* likewise; see struct scan */
    enum occasion occasion;          /* likewise */
    struct texts *changed;           /* likewise; see struct scan */
    struct heard_paths *heard_paths; /* likewise */
    uint64_t written;                /* files, by its write-outs */

    struct scan_result found; /* by the last scan */
};

#define AUTO_TRACKING AUTO(tracking_close)

/* Waits for its turn. It opens for any name, tracked or not. Close it even after a failure. */
int tracking_open(struct tracking *tracking, struct tracker *tracker, const char *save,
                  struct fault *fault);
void tracking_close(struct tracking *tracking);
bool tracking_is_open(struct tracker *tracker, const char *save);

/* Makes its connection durable, and the save tracked; and the reverse. */
int tracking_connect(struct tracking *tracking);
int tracking_disconnect(struct tracking *tracking);
void tracker_tell_watcher(struct tracker *tracker, const char *save);
/* Until it watches what it has been told of; a watcher that is busy gets a second. */
void tracker_await_watcher(struct tracker *tracker);

/* A walk of all the files, for the caller to narrow. */
struct walk tracking_walk(struct tracking *tracking);
/* Gives the connection the `exclude` setting as it is now, which a scan does too. */
int tracking_read_exclude(struct tracking *tracking);
/* First settles a write-out that was cut short. Takes no checkpoint of what it finds. */
int tracking_scan(struct tracking *tracking);
/* Sees to it that what the scan found gets its automatic checkpoint. */
int tracking_protect(struct tracking *tracking);
/* Both of those. */
int tracking_catch_up(struct tracking *tracking);
int tracking_checkpoint(struct tracking *tracking);

/* After a scan: whether a root that the path in the save meets is gone, or emptied. */
bool tracking_lacks_root(const struct tracking *tracking, const char *path);

/* Whether a path in the save has a plain file now. */
bool tracking_has_plain(const struct tracking *tracking, const char *path);

#endif
