/* Giving disk space back: copying the survivors out of packs, then removing the packs. The caller
 * holds the store's job. */
#ifndef TRACTFS_SWEEP_H
#define TRACTFS_SWEEP_H

#include "core/blobs/table.h"
#include "core/store.h"

/* Which packs are worth writing again, by the share of them that is garbage. */
enum sweep_mode {
    SWEEP_HALF,
    SWEEP_SPARSE,  /* a quarter */
    SWEEP_CLOSE,   /* a sixteenth */
    SWEEP_GAINFUL, /* as SWEEP_ALL, but it copies only so much for garbage that lies thinly */
    SWEEP_ALL      /* more than a few commit records */
};

struct sweep_goal {
    enum sweep_mode mode;
    uint64_t
        at_most; /* further packs go, emptiest first, until all take only this; 0 is no limit */
};

/* To free this much of packs that have this size, if they have the garbage. */
static inline struct sweep_goal sweep_goal_freeing(uint64_t packs, uint64_t wanted)
{
    return (struct sweep_goal){SWEEP_SPARSE, greatest(packs - least(packs, wanted), 1)};
}

struct swept {
    uint64_t freed;    /* about so many bytes went */
    uint64_t left;     /* garbage in the packs that were not chosen */
    uint64_t stubborn; /* garbage that lies too thinly for any goal to have its pack copied */
};

/* For when the orphans have been dropped: every blob in the table survives. */
int sweep_packs(struct store *store, struct sweep_goal goal, struct progress *progress,
                struct swept *swept);
/* For packs whose blobs have mostly been written again elsewhere. It needs no marking. */
int sweep_superseded(struct store *store, struct progress *progress);
/* Gives what has been moved its parity at once, unless the disk is full. */
int sweep_protect(struct store *store);
/* What SWEEP_GAINFUL would free if only the blobs that the collector has kept survived. */
int sweep_estimate(struct store *store, uint64_t *freed);

/* Copies out every record of the pack, orphan or not, and removes it. If one is damaged, that is a
 * finding, and the pack stays. */
int sweep_replace(struct store *store, uint32_t pack);
/* Copies out every sound record of the pack, orphan or not, then removes it: or, with a suffix,
 * renames it. */
int sweep_salvage(struct store *store, uint32_t pack, const char *keep_suffix);

/* What a record adds to its pack's index. */
static inline uint64_t index_share(const struct slot *slot)
{
    if (slot->type & RECORD_COMPACT)
        return 4;
    return slot->type & RECORD_SKETCHED ? 15 + SKETCH_BYTES : 15;
}

#endif
