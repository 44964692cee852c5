/* Conflicts. When a save has moved on in two places, a pull keeps the other machine's state as a
 * copy beside it, until someone resolves the two. Each call takes the store's lock. */
#ifndef TRACTFS_CONFLICTS_H
#define TRACTFS_CONFLICTS_H

#include "core/saves.h"

struct conflict {
    struct name save, copy, machine;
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
    SIDE_HERE,
    SIDE_THERE
};

/* Gives the save the files of that side and the history of both, and removes the copy. The other
 * side's files become the named checkpoint `kept`. The save's next push follows on from both
 * states. `machine` is this one's name. Durable when it returns. */
int conflict_resolve(struct store *store, const struct conflict *conflict, enum side side,
                     const char *machine, struct name *kept, struct fault *fault);

#endif
