/* Finding the orphans, and sweeping them. The caller holds the store's job. */
#ifndef TRACTFS_RECLAIM_H
#define TRACTFS_RECLAIM_H

#include "core/reclaim/sweep.h"
#include "core/upkeep.h"

/* Forgets the removed saves that have expired, drops the orphans, and sweeps. `fault` may be NULL;
 * it is set only if the cause is a damaged index. */
int reclaim_expired(struct store *store, struct sweep_goal goal, struct progress *progress,
                    struct reclaimed *reclaimed, struct fault *fault);

/* The same for all that was removed, as a user asks. A dry run only counts. */
int reclaim_removed(struct store *store, const struct reclaim_options *options,
                    struct sweep_goal goal, struct progress *progress, struct reclaimed *reclaimed,
                    struct fault *fault);

/* For after either: frees what inflated records hold for members that have gone. */
int reclaim_inflated(struct store *store, struct sweep_goal goal, struct progress *progress,
                     struct reclaimed *reclaimed);

/* Both, so closely that a store which has been shrunk has its small size on the disk. */
int reclaim_after_shrinking(struct store *store, struct progress *progress);

#endif
