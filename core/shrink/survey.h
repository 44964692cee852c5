/* The walk with which each part of shrinking begins. It finds every reachable blob once.
 *
 * The newest state of each save comes first, in the order of its paths, but for its dormant areas.
 * Those follow, and the checkpoints, each newest first, and then all else that holds blobs. A
 * damaged index node ends the walk with its error, since what lies under it would seem to be
 * garbage. The caller holds the store's job, under which a slot's number names one blob. */
#ifndef TRACTFS_SURVEY_H
#define TRACTFS_SURVEY_H

#include "core/blobs/table.h"
#include "core/index/walk.h"
#include "core/live/roots.h"
#include "core/shrink/dormant/dormant.h"

enum blob_state {
    BLOB_REACHABLE = 0x01,
    BLOB_CURRENT = 0x02, /* in the newest state of a save, and to be fast */
    BLOB_ENTERED = 0x04, /* the walk has been through this node */
    BLOB_MOVING = 0x08   /* a compaction is still to write it anew; see merging.h */
};

struct found_blob {
    uint32_t number; /* of its slot */
    struct slot slot;
    bool is_node, is_current;
    size_t needed; /* of a leaf: so many of its bytes */
};

/* Zeroed is empty. Whoever wants more than the states puts this first in a struct of its own. */
struct survey {
    struct walker walker; /* says where a found blob stands */
    int (*found)(struct survey *survey, const struct found_blob *blob);
    struct pace *pace;
    struct roots roots;
    uint32_t slot_end; /* blobs from this slot on are newer than the survey, and left out */
    uint8_t *states;   /* by slot: enum blob_state */

    /* During the walk: */
    const struct root *root;         /* NULL in a dormant area, */
    const struct candidate *dormant; /* which is this, and has no path */
    uint32_t roots_walked;
    uint64_t blobs_found;
};

void survey_free(struct survey *survey);
/* Set `found` first. */
int survey_take(struct survey *survey, struct pace *pace);

#endif
