/* Compaction: writing blobs again as large zstd groups. It goes in five stages:
 *
 *   plan.h      lists the blobs that are current and those that are history
 *   graph.h     reads which groups there are, and what each depends on
 *   merging.h   chooses the blobs that move
 *   arrange.h   puts each version of an area beside the others
 *   grouping.h  compresses and writes, with the dictionaries that compact.c picks
 *
 * The newest state goes first, in the order of its paths, in groups that mostly stand alone and so
 * are quick to read. History follows, with the newest state as its dictionary. */
#ifndef TRACTFS_COMPACT_H
#define TRACTFS_COMPACT_H

#include "core/shrink/pace.h"

/* A merge reads several groups of history side by side. With a smaller cache than this it would
 * decode one for each blob. */
#define COMPACT_CACHE_MIN (18 * MIB)

enum compact_part {
    COMPACT_CURRENT, /* the newest state alone */
    COMPACT_REST     /* all that is left after that */
};

/* Adds to `compacted` the blobs that it writes, whose old records become garbage. With an idler it
 * leaves a small change for later, unless that count shows that work has begun. The caller holds
 * the store's job. */
int compact_store(struct pace *pace, enum compact_part part, uint64_t *compacted);

#endif
