/* Which automatic checkpoints go. */
#ifndef TRACTFS_RETENTION_H
#define TRACTFS_RETENTION_H

#include "core/live/live.h"

/* Drops the automatic checkpoints that the settings no longer keep. The lock is held. */
int retention_thin(struct store *store);
/* Drops the oldest share of the automatic checkpoints, and at least one; returns how many. */
int retention_drop_oldest(struct store *store, unsigned one_in);

#endif
