/* How shrinking shares the machine with games.
 *
 * Shrinking holds the store's job. In a command it keeps the job and runs at full speed. Under the
 * scheduler it has an idler, and lets go of the job whenever it waits or compresses. If another job
 * drops or moves blobs meanwhile, what the shrinking knows is out of date, and it is cancelled. */
#ifndef TRACTFS_PACE_H
#define TRACTFS_PACE_H

#include "core/store.h"

/* Uses only what its context holds: no lock, and nothing of the store's. */
typedef int pace_work(void *context);

/* What the scheduler provides. It is called with no lock held. */
struct idler {
    /* Waits until games leave the store alone, and then runs the work, unless that is NULL, in
     * the background. Gives the work's result, or -ECANCELED. */
    int (*run)(struct idler *idler, pace_work *work, void *context);
    /* Whether the calling thread's I/O should wait for everyone else's. */
    void (*lower_io)(struct idler *idler, bool lowered);
    /* Unless this is 0, the cap is waiting for the pass, which may fill the packs up to here. */
    _Atomic uint64_t ceiling;
};

struct families;

/* Only the store must be set. */
struct pace {
    struct store *store;
    struct progress *progress;
    struct idler *idler;
    const struct families *families; /* of slots; NULL is none */
    struct outlines *outlines; /* without them, a large compressed area shares only its start */
    bool thorough;             /* size counts for everything, as in `reclaim --compact` */
    int64_t last_change;       /* the store's, when an idle pass began */
    int64_t step_ends;         /* steady; when the job is next let go */
};

/* Each of these may let go of the job, and gives -ECANCELED if the work has to end. */

/* To be called often. */
int pace_report(struct pace *pace, const char *phase, uint64_t done, uint64_t total);
/* For anything that takes more than a few milliseconds of CPU. */
int pace_run(struct pace *pace, pace_work *work, void *context);

/* -ENOSPC if writing this much would take room on the disk that games need. */
int pace_require_disk(struct pace *pace, uint64_t size);
/* The same, or if it would go too far past the store's size cap. Ask once for a step that gains
 * nothing until all of it is written. */
int pace_require_room(struct pace *pace, uint64_t size);

/* Brackets reads that hold up nothing else. A write or a sync does, so it must not come between. */
void pace_lower_io(struct pace *pace, bool lowered);

#endif
