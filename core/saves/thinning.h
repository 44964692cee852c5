/* Carrying out what core/history/retention.h decides. These take the store's lock, and read without
 * it; a save is given by its tree, and one that has gone is no error. */
#ifndef TRACTFS_THINNING_H
#define TRACTFS_THINNING_H

#include "core/history/retention.h"
#include "core/store.h"

/* A checkpoint that may go. */
struct thinnable {
    uint32_t tree;
    unsigned rank; /* see retention_rank; 0 for all by the schedule */
    int64_t sequence;
    bool is_scheduled; /* the schedule would keep it */
};

/* Zeroed is empty. */
struct thinnables {
    struct thinnable *items;
    size_t count;
};

enum thinning_reason {
    THIN_BY_SCHEDULE, /* those that the schedule does not keep, oldest first */
    THIN_FOR_CAP      /* all but the named, prev and the newest, least wanted first */
};

/* Gives a verdict for each checkpoint, which the caller frees, and how many of the surplus ones
 * have to go whatever their size. The save need not be in the catalog. This one needs the lock. */
int thinning_judge(struct store *store, const struct save *save, struct aged_checkpoint **verdicts,
                   size_t *excess);
/* The checkpoints that may go, in that order. */
int thinning_candidates(struct store *store, uint32_t save, enum thinning_reason reason,
                        struct thinnables *candidates);
/* Deletes them for good, and logs that with the reason. It passes over any that has gone, or has
 * become named, prev or the newest. */
int thinning_drop(struct store *store, uint32_t save, const struct thinnable *checkpoints,
                  size_t count, const char *why);
/* Whether the user has set no schedule for the save. */
bool thinning_is_automatic(struct store *store, uint32_t save);

/* The steady time from which thinning_run has work, or NEVER. */
int64_t thinning_due(struct store *store);
/* Thins each save by its schedule or its number of checkpoints, and deletes the dropped checkpoints
 * whose time is up. A failure is logged. */
int thinning_run(struct store *store);

#endif
