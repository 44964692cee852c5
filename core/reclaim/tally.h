/* What a set of roots takes up, by counting references.
 *
 * Holding or releasing a root goes only into the nodes whose count crosses zero, so the work
 * follows the differences between the roots. A record is needed while any member is, or while a
 * needed record has one as a base. Damage counts for nothing. The caller holds the store's job. */
#ifndef TRACTFS_TALLY_H
#define TRACTFS_TALLY_H

#include "core/base/progress.h"
#include "core/index/walk.h"

/* A record with several members, once any of them has been held. */
struct tally_group {
    struct place place;
    uint32_t stored_length, data_size;
    uint32_t length;                /* with its item in the index */
    uint32_t shares;                /* of all its members, which is about its length */
    uint32_t held_share;            /* of those that are held */
    uint32_t held_size, held_count; /* likewise */
    uint8_t type;
};

struct tally {
    struct walker walker;
    struct progress *progress;
    struct tally_count *counts; /* by slot */
    uint32_t slots;
    struct bytes groups; /* for tally_group */
    bool holding;        /* else releasing */

    uint64_t by_record; /* the bytes of the needed records, which is what a reclaim keeps */
    uint64_t by_member; /* the same if every group had only its needed members; an estimate */
    uint64_t in_groups; /* the part of `by_member` that is estimated */
    uint64_t in_plain;  /* the part of that which is the plain bytes of deflate streams */
    uint64_t rebuilt;   /* the size of the needed chunks that are rebuilt from those */
};

/* Nothing is held. Blobs that are put later, or are still pending, count for nothing. Call
 * tally_free even after a failure. */
int tally_init(struct tally *tally, struct blobs *blobs, struct progress *progress);
void tally_free(struct tally *tally);

int tally_hold(struct tally *tally, const struct entry *root);
/* The root must be held. */
int tally_release(struct tally *tally, const struct entry *root);
/* Releases everything, without walking it. */
void tally_clear(struct tally *tally);
bool tally_needs(const struct tally *tally, uint32_t slot_number);

static inline size_t tally_group_count(const struct tally *tally)
{
    return BYTES_COUNT(&tally->groups, struct tally_group);
}

static inline struct tally_group *tally_group(const struct tally *tally, size_t position)
{
    return BYTES_ITEMS(&tally->groups, struct tally_group) + position;
}

/* About what a needed group would lose if it were written without the members that are not. */
static inline uint32_t tally_group_waste(const struct tally_group *group)
{
    return group->held_count ? group->shares - group->held_share : 0;
}

#endif
