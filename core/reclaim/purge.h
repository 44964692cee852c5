/* Writing groups again without the members that nothing needs. Until then those take up their
 * share of a compacted store, since a reclaim keeps a record whole. A new group has the bases of
 * the old one, so no chain grows. Nothing is dropped: the old group is left for a reclaim to find.
 * The caller holds the store's job. */
#ifndef TRACTFS_PURGE_H
#define TRACTFS_PURGE_H

#include "core/reclaim/tally.h"

/* Trims every derived record, and then the most wasteful groups, until about `wanted` bytes are
 * saved or it is time to reclaim the old ones. Returns how many it wrote. With `hurry` it
 * compresses less hard. */
int purge_groups(const struct tally *tally, uint64_t wanted, bool hurry);

/* Shrinking leaves the records of inflated streams alone, so this purges those that have much
 * waste. Returns how many it wrote. */
int purge_inflated(struct store *store, struct progress *progress);

/* By how much the tally overrates what purging would save, of what has been released since its
 * groups were as in `before`. A member's share says too much where it is nearly the same as one
 * that stays, so this compresses a few groups on trial. It writes nothing. */
int purge_overestimate(const struct tally *tally, const struct tally_groups *before,
                       uint64_t *bytes);

#endif
