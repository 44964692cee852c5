/* Conflicts. When a save has moved on in two places, a pull keeps the other machine's state as a
 * copy beside it, until someone resolves the two. Each call takes the store's lock. */
#ifndef TRACTFS_CONFLICTS_H
#define TRACTFS_CONFLICTS_H

#include "core/saves.h"

struct conflict {
    struct name save, copy, machine;
    uint32_t machine_id; /* 0 if that machine gave none */
    int64_t changed_here, pushed_there;
};

struct conflicts {
    struct conflict *items;
    size_t count;
};

/* Free the items even after a failure. */
int conflicts_list(struct store *store, struct conflicts *conflicts);

/* The checkpoint that a resolve makes of the losing side is named this, the machine and the time.
 */
#define LOSER_PREFIX "from-"

enum side {
    SIDE_UNKNOWN = 0,
    SIDE_HERE = 1,
    SIDE_THERE = 2,
    SIDE_BOTH = SIDE_HERE | SIDE_THERE
};

/* A file that differs between the two sides. */
struct divergence {
    const char *path;
    bool is_here, is_there;
    enum side changed_by; /* since the last state that they share, if that is known */
    bool is_noise;        /* it is named as a log, or is ignored */
};

/* Where both sides have written a log, this side's stays. */
static inline bool divergence_is_mergeable(const struct divergence *file)
{
    return file->changed_by != SIDE_UNKNOWN && (file->changed_by != SIDE_BOTH || file->is_noise);
}

/* Called with no lock held. A failure ends the comparison. */
typedef int divergence_visitor(void *context, const struct divergence *divergence);

int conflict_compare(struct store *store, const struct conflict *conflict,
                     divergence_visitor *visit, void *context);

/* Gives the save the files of one side and the history of both, and removes the copy. The other
 * side's files become the named checkpoint `kept`. The save's next push follows on from both
 * states. `machine` is this one's name. Durable when it returns. */
int conflict_resolve(struct store *store, const struct conflict *conflict, enum side side,
                     const char *machine, struct name *kept, struct fault *fault);

struct kept_sides {
    struct name here, there;
};

/* The same, but takes each file from the side that changed it, and keeps both sides as checkpoints.
 * It changes nothing if a file is not mergeable, and gives -ENODATA if the store lacks the state
 * that both came from, which a pull may bring. */
int conflict_merge(struct store *store, const struct conflict *conflict, const char *machine,
                   struct update_guard *guard, struct kept_sides *kept, struct fault *fault);

#endif
