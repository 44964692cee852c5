/* Keeping short the chains in which groups of plain blobs stand on one another.
 *
 * A group's bases are inflated from the live save when it is written. When the save moves on they
 * go to a group themselves, and every group that stood on them gets a longer chain. A group that is
 * added and never written only makes this more careful. */
#ifndef TRACTFS_CHAINS_H
#define TRACTFS_CHAINS_H

#include "core/shrink/graph.h"

/* Zeroed is not loaded. */
struct chains {
    struct graph graph; /* a blob that has no home in it is inflated from the live save */
    bool is_ahead;      /* see chains_lift */
};

/* They can then be loaded again. */
void chains_free(struct chains *chains);
/* Reads the graph, the first time. -ECORRUPT if the head of some group is damaged. */
int chains_load(struct chains *chains, struct pace *pace);

/* The blob is about to be inflated from the live save again, as after a load, and so to end chains.
 * If that changes anything, the chains are ahead of the store until it is so. */
void chains_lift(struct chains *chains, uint64_t key);

enum chain_verdict {
    CHAIN_WITH_BASES,
    CHAIN_ALONE /* with its bases, a read would be slow */
};

/* Adds a group as the new home of its members, and returns how it has to be written. -E2BIG if it
 * must not be written at all. */
int chains_add(struct chains *chains, const struct group *group);

#endif
