/* Keeping a store within its limits on size. The caller holds the store's job, and has just
 * reclaimed the orphans. */
#ifndef TRACTFS_LIMITS_H
#define TRACTFS_LIMITS_H

#include "core/history/tidy.h"
#include "core/upkeep.h"

/* How long a limit that has been passed can wait for shrinking, in bytes that the packs may gain.
 * Zeroed is no deferral. */
struct deferral {
    uint64_t growth;    /* in all */
    uint64_t overdraft; /* by shrinking's own writes, before it sweeps */
};

/* No call of the store or the system gives this. */
#define LIMITS_DEFERRED (-ERESTART)

struct enforcement {
    struct store *store;
    struct progress *progress;
    const struct tidy_facts *facts;
    bool hurry;                /* games are writing */
    struct deferral *deferral; /* unless NULL, nothing is taken yet */
    struct tidy_notes *notes;
    struct reclaimed *reclaimed;
};

/* First each save's own max-size and the default limit on its history, then the store's max-size.
 * Logs what it takes, and a cap that cannot be met. LIMITS_DEFERRED if it has set the deferral. */
int limits_enforce(const struct enforcement *enforcement);
/* For a write that still finds the disk full: takes the oldest dropped checkpoints, to free about
 * so many bytes, and logs that. */
int limits_free_dropped(const struct enforcement *enforcement, uint64_t wanted);

#endif
