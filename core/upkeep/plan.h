/* The order in which compaction writes blobs, so that like meets like.
 *
 * The newest state of each save goes first, in the order of its paths. Each older blob then follows
 * the others that stood near the same place in the same path, newest first. */
#ifndef TRACTFS_PLAN_H
#define TRACTFS_PLAN_H

#include "core/live/live.h"

#define NO_ANCHOR UINT32_MAX

struct planned {
    uint32_t slot;
    uint32_t path;     /* a hash of it */
    uint32_t position; /* in the path, in KiB */
    uint32_t anchor;   /* of an old blob: the current one, by its index, that stands there now */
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

#endif
