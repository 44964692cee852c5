/* The order in which compaction writes blobs, so that like meets like.
 *
 * The newest state of each save goes first, in the order of its paths. Each older blob then follows
 * the others that stood near the same place in the same area, newest first. An area is the same if
 * it has the same path, or else if it is alike: a game may give each save a new name, and a copy
 * that it keeps under the old one counts as older. */
#ifndef TRACTFS_PLAN_H
#define TRACTFS_PLAN_H

#include "core/live/live.h"

#define NO_ANCHOR UINT32_MAX

struct planned {
    uint32_t slot;
    uint32_t path;     /* a hash of it */
    uint32_t position; /* in the path, in KiB */
    /* The current blob, by its index, that stands in its place now. Beyond those, a place that none
     * does. A current blob with an anchor is in a copy, and is among the old ones too. */
    uint32_t anchor;
};

struct plan {
    struct bytes current, old; /* struct planned */
};

struct plans {
    struct plan chunks, nodes;
    struct bytes reachable; /* a byte for each slot */
};

void plans_free(struct plans *plans);
/* The caller holds the store's job. */
int plans_make(struct store *store, struct plans *plans, struct progress *progress);

/* Gives the anchors, and sorts the old blobs. `homes` is not 0 for each slot that needs no place,
 * and `settled` has their sketches. */
int plan_arrange(struct plan *plan, struct blobs *blobs, const uint32_t *homes, size_t slots,
                 const struct similar *settled, struct progress *progress);

#endif
