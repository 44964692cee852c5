/* What some of the store's roots take up, by counting references.
 *
 * A tally has the roots of one instant, and each is either held or released. Changing one goes only
 * into the nodes whose count crosses zero, so the work follows the differences between the roots.
 *
 * A record is needed while any of its members is. A needed group needs its whole dictionary. A
 * member of a derived record needs only the bases that it is rebuilt from, since a purge can trim
 * the others away. Damage counts for nothing. The caller holds the store's job. */
#ifndef TRACTFS_TALLY_H
#define TRACTFS_TALLY_H

#include "core/base/array.h"
#include "core/base/progress.h"
#include "core/blobs/records.h"
#include "core/index/walk.h"
#include "core/live/roots.h"

/* Of roots, by their positions. */
struct root_range {
    size_t first, end;
};

/* A record with several members, once any of them has been held. */
struct tally_group {
    struct stored_record where;
    uint32_t length; /* with its item in the index */
    uint32_t size;   /* of all its members */
    uint32_t held_size, held_count;
    uint8_t type;
};

struct tally_groups {
    struct tally_group *items;
    size_t count;
};

/* Zeroed is empty. */
struct tally {
    struct walker walker;
    struct store *store;
    struct progress *progress;
    struct roots roots;
    bool *held;                 /* for each root */
    struct tally_count *counts; /* by slot */
    uint32_t slots;
    struct tally_groups groups;
    ARRAY(uint64_t) member_bases; /* for each member of a derived record: a count, then the keys */
    bool holding;                 /* else releasing */

    uint64_t by_record; /* the bytes of the needed records, which is what a reclaim keeps */
    uint64_t by_member; /* the same if every group had only its needed members */
    uint64_t estimated; /* the part of `by_member` that is members' shares of groups */
};

#define AUTO_TALLY AUTO(tally_free)
void tally_free(struct tally *tally);
/* No root is held. Blobs that are put later, or are still pending, count for nothing. */
int tally_begin(struct tally *tally, struct store *store, struct progress *progress);

/* These pass over the roots that are so already. */
int tally_hold(struct tally *tally, struct root_range range);
int tally_release(struct tally *tally, struct root_range range);

bool tally_needs(const struct tally *tally, uint32_t slot_number);

/* Moves on to all the roots of the next save or tombstone. Start with a zeroed range; false at the
 * end. The last root in the range is the save's ROOT_NEXT. */
bool tally_next_save(const struct tally *tally, struct root_range *range);

static inline struct root_range root_alone(size_t position)
{
    return (struct root_range){position, position + 1};
}

static inline struct root_range tally_all(const struct tally *tally)
{
    return (struct root_range){0, roots_count(&tally->roots)};
}

/* The root that names the range: a checkpoint alone, or a save's next. */
static inline const struct root *tally_last_root(const struct tally *tally, struct root_range range)
{
    return roots_at(&tally->roots, range.end - 1);
}

/* The part of the group's length that falls to members of this size. */
static inline uint32_t tally_share(const struct tally_group *group, uint32_t members_size)
{
    return (uint64_t)group->length * members_size / group->size;
}

#endif
