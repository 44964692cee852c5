/* The store's groups as a graph: which blobs live in each, and which blobs each has as its bases.
 *
 * A record names its bases by key, so when a base moves, every group that stands on it comes to
 * depend on the base's new home. This is what lets history stay where it is while the newest state
 * is rewritten. It could also make a cycle, or a chain too long to read, and so:
 *
 *   1. A new group takes as bases only settled blobs: those whose homes, and every home that a read
 *      of those needs, are staying. Its own members are leaving theirs, so it makes no cycle.
 *   2. A group is written only if every group that depends on its members stays readable. That
 *      holds after each single write, so a compaction may stop anywhere.
 *
 * One thread uses it, with the store's job held. */
#ifndef TRACTFS_LAYOUT_H
#define TRACTFS_LAYOUT_H

#include "core/blobs/group.h"
#include "core/blobs/similar.h"
#include "core/shrink/plan.h"

/* A group in the log. */
struct home {
    uint32_t size;      /* of its members */
    uint32_t length;    /* of its record */
    uint32_t work;      /* bytes that decoding it goes through: those two and its dictionary */
    uint32_t reachable; /* bytes of the reachable blobs that still live in it */
    uint32_t current;   /* those of them that are current */
    uint32_t first_base, base_count; /* among the layout's bases */
    uint8_t role;                    /* enum group_role */
    bool nodes;
    bool vacated; /* some members have newer homes */
    bool leaving; /* its members are to be written anew */

    /* For the walk whose number is `visited`: */
    uint32_t visited;
    uint32_t found;
};

/* Zeroed is empty. */
struct layout {
    const struct plans *plans;
    uint32_t *home_numbers; /* by slot: from 1, or 0 for a blob that is in no group */
    struct bytes homes;     /* for layout_home */
    struct bytes bases;     /* for layout_base */
    uint32_t walks;
};

/* What reading some blobs has to decode. */
struct reach {
    uint64_t size, work; /* as for a home, summed */
    uint32_t groups, depth;
    bool unsettled; /* it needs a blob that is in no group, or in one that is leaving */
};

static inline uint32_t layout_home_count(const struct layout *layout)
{
    return BYTES_COUNT(&layout->homes, struct home);
}

static inline struct home *layout_home(const struct layout *layout, uint32_t index)
{
    return BYTES_ITEMS(&layout->homes, struct home) + index;
}

/* NULL if the slot's blob is in no group. */
static inline struct home *layout_home_of(const struct layout *layout, uint32_t slot)
{
    uint32_t number = slot < layout->plans->slot_end ? layout->home_numbers[slot] : 0;
    return number ? layout_home(layout, number - 1) : NULL;
}

/* A slot of the plan, or 0 for a base that is missing or newer. */
static inline uint32_t layout_base(const struct layout *layout, const struct home *home,
                                   size_t index)
{
    return BYTES_ITEMS(&layout->bases, uint32_t)[home->first_base + index];
}

void layout_free(struct layout *layout);
/* Reads the head of every group. The plans must outlive the layout. */
int layout_read(struct layout *layout, const struct plans *plans, struct pace *pace);
/* Adds the sketches of the blobs whose groups are staying. */
int layout_read_sketches(const struct layout *layout, struct pace *pace, struct similar *similar);

struct reach layout_reach(struct layout *layout, const uint32_t *slots, size_t count);
/* The same for the members of one group. */
struct reach layout_reach_of(struct layout *layout, struct home *home);

/* Moves the group's members to a new home, with or without the group's bases. Gives -ELOOP, and
 * changes nothing, if that would break the second rule above. */
int layout_add(struct layout *layout, struct blobs *blobs, const struct group *group,
               bool with_bases);

#endif
