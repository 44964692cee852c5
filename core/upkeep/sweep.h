/* Giving disk space back: copying the survivors out of packs, then removing the packs. The caller
 * holds the store's job. */
#ifndef TRACTFS_SWEEP_H
#define TRACTFS_SWEEP_H

#include "core/live/live.h"

enum sweep_mode {
    SWEEP_SPARSE, /* packs that are at least a quarter garbage */
    SWEEP_ALL     /* every pack that has more garbage than a few commit records */
};

/* Both count the blobs that are marked as kept as the survivors. */
int sweep_estimate(struct store *store, uint64_t *freed);
int sweep_packs(struct store *store, enum sweep_mode mode, struct progress *progress);

/* Copies out every sound record of the pack, orphan or not, then removes it: or, with a suffix,
 * renames it. */
int sweep_salvage(struct store *store, uint32_t pack, const char *keep_suffix);

/* What a record adds to its pack's index. */
static inline uint64_t index_share(const struct slot *slot)
{
    return slot->type & RECORD_COMPACT ? 4 : 15 + (slot->type & RECORD_SKETCHED ? SKETCH_BYTES : 0);
}

#endif
