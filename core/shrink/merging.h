/* Which blobs a compaction writes anew, so that its work follows what has changed.
 *
 * A blob that is in no group yet moves, unless it is current and cannot be compressed.
 *
 * A group of current blobs is taken apart once an eighth of it has become history or garbage. With
 * less than that it is taken apart only as far as a budget goes, which grows with the change.
 *
 * History is merged as in a log-structured tree. Each compaction writes its history into one tier,
 * and tier t holds up to 2^t full groups. It takes the lowest tier in which the new history fits
 * together with all that is in that tier and below, and rewrites the tiers below. So a blob is
 * rewritten about log2 times, and an interrupted merge picks the same tier again and goes on. */
#ifndef TRACTFS_MERGING_H
#define TRACTFS_MERGING_H

#include "core/shrink/graph.h"
#include "core/shrink/plan.h"

/* What differs between chunks and the nodes of indexes, which are read far more often. */
struct group_sizes {
    size_t current, history;             /* of a full group */
    size_t current_reach, history_reach; /* what a read may have to decode besides its own group */
};

const struct group_sizes *group_sizes_in(const struct blobs *blobs, bool nodes);

struct merge {
    uint8_t chunk_tier, node_tier; /* for the history that it writes */
    uint64_t moving;               /* bytes of blobs */
    uint64_t compressible;         /* bytes of the blobs that are in groups or moving */
    uint64_t owed; /* about the bytes of the store that are not stored as they should be */
};

/* Sets which homes are leaving, and which blobs are moving. With `current_only` no old blob moves,
 * though the figures count those that would. */
int merge_choose(struct merge *merge, const struct plans *plans, struct graph *graph,
                 struct pace *pace, bool current_only);

#define DELTA_ROOTS_MAX 5

/* The blobs at the far ends of a loose delta's chain, as slots of the plan. Returns how many. */
size_t delta_roots(const struct graph *graph, struct blobs *blobs, const struct slot *delta,
                   uint32_t roots[DELTA_ROOTS_MAX]);

#endif
