/* When a save gets its automatic checkpoints, by its settings.
 *
 * The store takes one when the files have rested, and one every five minutes if they never do. A
 * host takes over the second kind for a save that has an interval or commands, since only a host
 * can have a server hold still. */
#ifndef TRACTFS_INTERVALS_H
#define TRACTFS_INTERVALS_H

#include "core/saves.h"

/* How long the files must rest; 0 if resting never brings a checkpoint. NULL is the store. */
int64_t save_rest_time(struct store *store, const char *save);

struct interval {
    struct name save;
    int64_t length;
    int64_t last_checkpoint; /* by the wall clock; 0 if there is none */
};

struct intervals {
    struct interval *items;
    size_t count;
};

/* Appends each save for which the host has to take checkpoints. */
int intervals_list(struct store *store, struct intervals *intervals);

#endif
