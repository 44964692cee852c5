/* What time makes due: commits, automatic checkpoints, thinning and the end of a rewrite. */
#ifndef TRACTFS_TIMERS_H
#define TRACTFS_TIMERS_H

#include "core/live/live.h"

/* For a store that is closing: releases every handle, and takes each checkpoint that is owed. Takes
 * the lock. */
void timers_finish(struct store *store);

#endif
