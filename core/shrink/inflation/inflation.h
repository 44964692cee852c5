/* Sharing inside the saves that games compress: a pass of the shrinking.
 *
 * It finds the deflate streams in old chunks, stores their plain bytes as deltas against those of
 * the live save's streams, and moves the chunks to records that deflate them again. The live
 * chunks stay as they are. core/blobs/derived.h has the records.
 *
 *   versions -> scan -> sampling -> programs -> groups -> does it pay? -> publish
 *
 * Invariants:
 *   1. A blob moves only to a record that has been run from the disk, and gave the same bytes.
 *   2. A chunk that any plain blob is inflated from, however indirectly, is never derived
 * (sources.h), and a chunk that stands on others is stored alone before it becomes such a source.
 * So there is no cycle.
 *   3. No group is written that would put a chain of groups past a reader's limits (chains.h).
 *   4. Each record leaves the store whole, so the pass may end after any of them. */
#ifndef TRACTFS_INFLATION_H
#define TRACTFS_INFLATION_H

#include "core/shrink/pace.h"

/* Adds the number of blobs that it moved to `moved`; a sweep then frees their old records. The
 * caller holds the store's job. What is damaged is left as it is. */
int inflate_history(struct store *store, struct pace *pace, uint64_t *moved);

#endif
