/* Conflicts. When a save has moved on in two places, a pull keeps the other machine's state as a
 * copy beside it, until someone resolves the two. Each call takes the store's lock. */
#ifndef TRACTFS_COPIES_H
#define TRACTFS_COPIES_H

#include "core/base/bytes.h"
#include "core/saves.h"

/* What a copy's COPY_PROPERTY holds. */
struct copy_record {
    struct name original; /* the save here that it conflicts with */
    struct name given;    /* the name that the pull gave the copy; a user may change that */
    struct name machine;
    int64_t time;   /* at which that machine pushed it */
    uint64_t state; /* that a pull last gave it; 0 from older releases */
};

void copy_record_encode(struct bytes *bytes, const struct copy_record *record);
/* Whether the save with this name and this value of the property is a copy. One that a user has
 * put in the original's place is not. */
bool copy_record_decode(struct view value, const char *save, struct copy_record *record);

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

struct replica;

/* For a copy whose conflict is over. It is removed, unless a user has renamed it or `stays`; then
 * it is a save like any other. Does not commit. */
int copy_dismiss(struct store *store, const struct replica *copy, bool stays);

#endif
