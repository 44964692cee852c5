/* Work on a whole store. All of it runs while games write; one such job runs at a time, and a
 * second waits for the first. A cancelled job gives -ECANCELED and leaves the store sound. */
#ifndef TRACTFS_UPKEEP_H
#define TRACTFS_UPKEEP_H

#include "core/saves.h"

struct reclaim_options {
    bool dry_run;
    bool compact;
};

struct reclaimed {
    uint64_t orphans;       /* blobs */
    uint64_t removed_saves; /* tombstones dropped */
    uint64_t freed;         /* bytes; an estimate in a dry run */
    uint64_t before, after; /* bytes in the store's files, but for the reserve */
    uint64_t compacted;     /* blobs re-encoded */
};

/* Drops every tombstone and frees every orphan. Deletes nothing if it cannot read an index. */
int store_reclaim(struct store *store, const struct reclaim_options *options,
                  struct progress *progress, struct reclaimed *reclaimed, struct fault *fault);

/* The steady time from which store_tidy would have work if nothing more is written, or NEVER. */
int64_t store_tidy_due(struct store *store);
/* The reclaim that a daemon runs by itself: it spares young tombstones, rewrites only sparse packs,
 * and enforces the size cap. */
int store_tidy(struct store *store, struct progress *progress, struct reclaimed *reclaimed,
               struct fault *fault);

#endif
