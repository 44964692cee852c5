/* What a size cap takes: the least that will do. Pure functions of sizes.
 *
 * What a user removed goes first. Then the least wanted checkpoints go, each from the save whose
 * history frees most at that point. What frees next to nothing stays, and no checkpoint goes for a
 * cap that would not be met even then. */
#ifndef TRACTFS_CAP_H
#define TRACTFS_CAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Things that may go, in the order in which they would. */
struct cap_queue {
    const uint64_t *gains; /* what each frees once those before it have gone */
    size_t count;
    /* Set by cap_choose: */
    size_t taken;  /* the first so many */
    uint64_t left; /* what the others would free */
};

struct cap_demand {
    uint64_t cap, excess;
    bool cautious; /* the gains are estimates: take a part, so that the caller can measure again */
    bool takes_part; /* checkpoints go even if the excess is out of reach */
};

struct cap_choice {
    uint64_t frees;
    uint64_t slack;  /* so much of that is not needed */
    uint64_t mean;   /* what a chosen checkpoint frees on average */
    uint64_t trifle; /* less than this is next to nothing */
    bool reachable;  /* all that may go would meet the cap */
};

/* `removed` has the removed saves and dropped checkpoints; each of `histories` has one save's
 * automatic checkpoints. */
struct cap_choice cap_choose(struct cap_demand demand, struct cap_queue *removed,
                             struct cap_queue *histories, size_t history_count);

/* Whether something that was chosen can stay after all, at this cost: because the rest will do, or
 * because it only stood in front of the checkpoints that matter. The caller then takes the cost off
 * the slack. */
bool cap_spares(const struct cap_choice *choice, uint64_t cost, bool removed);

/* Less than this is next to nothing, beside that cap. */
uint64_t cap_trifle(uint64_t cap);

/* What the history of a save with no retention set may take. A disk of size 0 is unknown. */
uint64_t cap_of_history(uint64_t disk_size);

#endif
