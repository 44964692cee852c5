/* How the groups of plain blobs stand on one another, and so what a read of each has to decode.
 *
 * A group's bases are inflated from the live save when it is written. When the save moves on they
 * go to a group themselves, and every group that stood on them gets a longer chain. This knows
 * how long. A group that is added and never written only makes it more careful. */
#ifndef TRACTFS_CHAINS_H
#define TRACTFS_CHAINS_H

#include "core/blobs/group.h"
#include "core/blobs/table.h"
#include "core/shrink/pace.h"

/* Zeroed is not loaded. */
struct chains {
    bool loaded;
    bool is_ahead; /* see chains_lift */
    struct blob_table keys;
    struct bytes blobs, groups, links;
    uint32_t visits;
    uint32_t stored_groups; /* the first so many were in the store when it was loaded */
};

/* They can then be loaded again. */
void chains_free(struct chains *chains);
/* Reads the heads of the store's groups, the first time. */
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

struct key_list {
    uint64_t *items;
    size_t count;
};

/* Groups of one version each, that stand on one another and in the end on the live save. */
struct chain_run {
    struct key_list live; /* the bases that are inflated from the live save */
    struct key_list old;  /* the groups' members, those nearest to the live save first */
};

struct chain_runs {
    struct chain_run *items;
    size_t count;
};

void chain_runs_free(struct chain_runs *runs);
/* Finds the runs that a group added since the loading has made a multiple of `depth` deep. One that
 * is left as it is therefore comes up again only after as many more saves. */
int chains_find_runs(struct chains *chains, uint32_t depth, struct chain_runs *runs);

#endif
