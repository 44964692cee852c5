/* Compaction. The caller holds the store's job. */
#ifndef TRACTFS_COMPACT_H
#define TRACTFS_COMPACT_H

#include "core/live/live.h"

/* Re-encodes what is not compact yet, which leaves the old records as garbage. */
int compact_blobs(struct store *store, struct progress *progress, uint64_t *compacted);

#endif
