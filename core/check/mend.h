/* Healing damaged areas from good copies in the store.
 *
 * Writing a copy heals an area by itself if both are split into the same chunks. One with holes, or
 * one that was written out of order, may not be. */
#ifndef TRACTFS_MEND_H
#define TRACTFS_MEND_H

#include "core/live/live.h"

/* The caller holds the store's job, and commits. */
int mend_from_copies(struct store *store, struct progress *progress);

#endif
