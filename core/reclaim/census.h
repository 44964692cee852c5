/* The store's roots at one instant, any of which can be held in a tally. The caller holds the
 * store's job. */
#ifndef TRACTFS_CENSUS_H
#define TRACTFS_CENSUS_H

#include "core/live/roots.h"
#include "core/reclaim/tally.h"

/* Of roots, by their positions. */
struct root_range {
    size_t first, end;
};

/* Zeroed is empty. */
struct census {
    struct store *store;
    struct roots roots;
    struct tally tally;
    bool *held; /* for each root */
};

#define AUTO_CENSUS AUTO(census_free)
void census_free(struct census *census);
/* No root is held. */
int census_take(struct census *census, struct store *store, struct progress *progress);

/* These pass over the roots that are so already. */
int census_hold(struct census *census, struct root_range range);
int census_release(struct census *census, struct root_range range);
void census_release_all(struct census *census);

static inline struct root_range root_alone(size_t position)
{
    return (struct root_range){position, position + 1};
}

static inline struct root_range census_all(const struct census *census)
{
    return (struct root_range){0, roots_count(&census->roots)};
}

/* Moves on to all the roots of the next save or tombstone. Start with a zeroed range; false at the
 * end. The last root in the range is the save's ROOT_NEXT. */
bool census_next_save(const struct census *census, struct root_range *range);

#endif
