/* What a limit on size may take, and what each of those things would free. They stand in queues:
 * first what was removed, oldest removal first, and then one queue for each save's history. The
 * caller holds the store's job. */
#ifndef TRACTFS_CANDIDATES_H
#define TRACTFS_CANDIDATES_H

#include "core/reclaim/census.h"
#include "core/saves/thinning.h"

/* A checkpoint, or a removed save with all its checkpoints. The last of its roots names it. */
struct candidate {
    struct root_range roots;
    int64_t time;               /* when it was removed, or else taken */
    struct thinnable listed;    /* zeroed for what was removed */
    uint64_t gain;              /* once those before it in its queue have gone */
    uint64_t in_groups;         /* the part of that which is estimated */
    uint64_t in_plain, rebuilt; /* what it takes off those figures of the tally */
    bool chosen;
};

/* The caller sets the first three. */
struct candidates {
    struct census *census;
    struct root_range range;  /* whole saves; these roots are held, and no others */
    uint64_t trifle;          /* an estimate of less than this is not worth correcting */
    struct bytes items, ends; /* for candidate_at and queue_end */
};

#define AUTO_CANDIDATES AUTO(candidates_free)
void candidates_free(struct candidates *all);

enum candidate_kind {
    CANDIDATES_REMOVED_SAVES = 1, /* and the states before runs of removals */
    CANDIDATES_DROPPED = 2,       /* checkpoints that can be undeleted */
    CANDIDATES_SURPLUS = 4,       /* automatic checkpoints that the schedule does not keep */
    CANDIDATES_AUTOMATIC = 8      /* those and all the others that a cap may take */
};

int candidates_list(struct candidates *all, unsigned kinds);
/* Measures each history as if the removed had gone, and no other history. Leaves the removed
 * released. */
int candidates_measure(struct candidates *all);
/* Makes one queue, by rank and age, of all the histories that have been measured apart, and
 * measures it. */
int candidates_merge(const struct candidates *apart, struct candidates *merged);
uint64_t candidates_history_gain(const struct candidates *all);

static inline size_t candidate_count(const struct candidates *all)
{
    return BYTES_COUNT(&all->items, struct candidate);
}

static inline struct candidate *candidate_at(const struct candidates *all, size_t position)
{
    return BYTES_ITEMS(&all->items, struct candidate) + position;
}

static inline size_t queue_count(const struct candidates *all)
{
    return BYTES_COUNT(&all->ends, size_t);
}

static inline size_t queue_end(const struct candidates *all, size_t queue)
{
    return BYTES_ITEMS(&all->ends, size_t)[queue];
}

static inline size_t queue_start(const struct candidates *all, size_t queue)
{
    return queue ? queue_end(all, queue - 1) : 0;
}

#endif
