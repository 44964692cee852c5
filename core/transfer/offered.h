/* What a remote has of one save, for a reader that has no store. */
#ifndef TRACTFS_OFFERED_H
#define TRACTFS_OFFERED_H

#include "core/catalog/catalog.h"
#include "core/transfer.h"

/* A checkpoint, or the files as they were at a push, which have no name or sequence. */
struct offered_state {
    struct checkpoint_info info;
    struct entry root;
    struct name machine;
    char *note;         /* or NULL */
    bool is_other_side; /* of a save that has diverged: the chosen head does not have it */
};

struct offered_history {
    struct name save;
    ARRAY(struct offered_state) heads;       /* newest first; more than one if it has diverged */
    size_t chosen;                           /* among those */
    ARRAY(struct offered_state) checkpoints; /* of all the heads, by sequence */
};

#define AUTO_HISTORY AUTO(offered_history_free)

/* After a transfer_mirror. The name is a save's, which chooses its newest head, or a head's own as
 * offered_head_name gives it. Free the history even after a failure. */
int transfer_history(struct transfer *transfer, const char *name, struct offered_history *history,
                     struct fault *fault);
void offered_history_free(struct offered_history *history);

/* SAVE.from-MACHINE, with a number after it if a newer head is of the same machine. */
struct name offered_head_name(const struct offered_history *history, size_t head);

/* These give NULL if there is none. A name means the chosen head's checkpoint if that has one. */
const struct offered_state *offered_by_name(const struct offered_history *history,
                                            const char *name);
const struct offered_state *offered_by_id(const struct offered_history *history, int64_t sequence);
/* The chosen head's newest at that time. */
int offered_at(const struct offered_history *history, int64_t time, int64_t now,
               const struct offered_state **found);

#endif
