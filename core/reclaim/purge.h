/* Writing groups again without the members that nothing needs. Until then those take up their
 * share of a compacted store, since a reclaim keeps a record whole. A new group has the bases of
 * the old one, so no chain grows. Nothing is dropped: the old group is left for a reclaim to find.
 * The caller holds the store's job. */
#ifndef TRACTFS_PURGE_H
#define TRACTFS_PURGE_H

#include "core/reclaim/tally.h"
#include "core/store.h"

/* Takes the most wasteful groups first, until about `wanted` bytes are saved or it is time to
 * reclaim the old ones. Returns how many it wrote. With `hurry` it compresses less hard. */
int purge_groups(struct store *store, const struct tally *tally, uint64_t wanted, bool hurry);

/* Shrinking leaves the records of inflated streams alone, so this purges those that have much
 * waste. Returns how many it wrote. */
int purge_inflated(struct store *store, struct progress *progress);

/* What purging the group would save, by a quick trial that writes nothing. The tally's estimate is
 * far too high where the members that go are much like one that stays. */
int purge_try(const struct tally *tally, const struct tally_group *group, uint64_t *saved);

#endif
