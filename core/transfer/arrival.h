/* What a pull does with one head of the remote.
 *
 * A save takes the head's state only if that loses none of its own changes. Otherwise the state
 * goes into a copy beside it, named for the machine that pushed it. */
#ifndef TRACTFS_ARRIVAL_H
#define TRACTFS_ARRIVAL_H

#include "core/transfer/pairing.h"

enum arrival_kind {
    ARRIVAL_KNOWN,     /* the save has been through that state */
    ARRIVAL_FOLLOWS,   /* it takes the head's files */
    ARRIVAL_EQUAL,     /* it has the same bytes already */
    ARRIVAL_OVERTAKEN, /* it has moved on, and the head has only bytes that it had before */
    ARRIVAL_NEW        /* it needs a new save, or a new copy if the game has an original */
};

struct arrival {
    struct pairing *pairing;
    const struct remote_game *game;
    const struct manifest *head;
    enum arrival_kind kind;
    struct replica *original;    /* or NULL */
    const struct manifest *base; /* of the last state that it and the head share, or NULL */
    struct replica *target;      /* NULL for ARRIVAL_NEW */

    struct checkpoint_list fetched; /* that the target lacks, with the remote's roots */
    struct checkpoint_list local;   /* likewise, but the store has their roots already */
    struct id_set removed;          /* the sequences of those that the target is to lose */
};

#define AUTO_ARRIVAL AUTO(arrival_free)

/* Reads blobs. What it cannot read counts as different, so the plan may change once the head's
 * blobs are here. Call arrival_free even after a failure. */
int arrival_plan(struct arrival *arrival, struct pairing *pairing, const struct remote_game *game,
                 const struct manifest *head);
void arrival_free(struct arrival *arrival);

/* Whether a save gets the head's files, and not only checkpoints. */
static inline bool arrival_takes_files(const struct arrival *arrival)
{
    return arrival->kind == ARRIVAL_FOLLOWS || arrival->kind == ARRIVAL_NEW;
}

/* What would come of it. */
struct transferred arrival_outcome(const struct arrival *arrival);

/* Carries the plan out, with those fetched checkpoints whose roots' keys are among the whole.
 * -EAGAIN if the target has changed since. For ARRIVAL_FOLLOWS it calls the `begin` of the
 * transfer's guard, which must have been prepared. */
int arrival_settle(struct arrival *arrival, const struct id_set *whole, struct transferred *result,
                   struct fault *fault);

/* Whether the head goes into a copy that lacks its base, which `resolve --keep both` needs. */
bool arrival_wants_base(const struct arrival *arrival);
/* Follows arrival_settle, with the name of the save that has the head. */
int arrival_record_base(const struct arrival *arrival, const struct id_set *whole,
                        const char *copy);

/* Tells roots apart, for the set above. */
uint64_t root_key(const struct entry *root);

#endif
