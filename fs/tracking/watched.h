/* What the watcher knows of one tracked save, and what an inotify event means for it. Only the
 * watcher's thread uses any of this. */
#ifndef TRACTFS_WATCHED_H
#define TRACTFS_WATCHED_H

#include <sys/inotify.h>

#include "fs/tracking/tracking.h"
#include "fs/tracking/watches.h"
#include "fs/tracking/write_samples.h"

struct watched {
    struct list link;
    struct tracker *tracker;
    int inotify;
    int64_t quiet;                /* the save's rest time, which is not 0 */
    struct connection connection; /* a copy; the watches point into it */
    struct watches watches;
    struct write_samples samples;
    struct heard_paths heard;
    uint32_t staged_cookie;  /* of the last rename of a staged file */
    uint32_t staged_arrival; /* the hash of its path, if that was the last event; or 0 */
    /* Files that the game has just finished. The save is copied ahead of their checkpoint, since it
     * may delete them first. */
    struct texts finished;
    struct texts mapped;            /* files that the game keeps mapped */
    size_t was_mapped;              /* how many, at the look before */
    int64_t early_due, early_delay; /* steady: no copy ahead comes sooner */

    bool is_new;          /* it has not been scanned since the daemon began */
    bool is_dirty;        /* something has happened since the last checkpoint */
    bool is_scanning;     /* the watcher has its tracking open */
    bool saw_too_early;   /* an event came while a command did, which may have reset the activity */
    bool needs_watches;   /* they must be made anew now */
    bool has_old_watches; /* and before the next scan */
    int64_t poll_due;     /* steady, if its watches are incomplete */
    int64_t retry_due, retry_delay;
    uint64_t logged; /* a hash of what was last said to be wrong */
};

/* Does nothing unless the event is of one of its watches. */
void watched_hear(struct watched *watched, const struct inotify_event *event);
/* Something may have changed, and there is no telling what. */
void watched_note_change(struct watched *watched);
/* For a mapped file that a scan has found changed. */
void watched_note_rewrite(struct watched *watched, const char *path);
/* Tells the activity once more that a checkpoint is owed, since a command may have reset it. */
void watched_note_again(struct watched *watched);

/* Finding the tracked files that a game keeps mapped, as emulators do with a cartridge's memory.
 *
 * A write through a mapping raises no event, so the watcher has to poll such a save. Mappings are
 * looked for only after something in a tracked directory has been opened, so an idle watcher still
 * sleeps. Those events have a queue of their own: reading raises so many that they could crowd out
 * the ones that tell of changes. */

/* Has the inotify instance `opens` hear of opens in the save's directories. */
void mapped_watch_opens(int opens, struct watched *watched);

/* Sets `mapped` anew for each struct watched in the list. */
int mapped_find(struct list *saves);

#endif
