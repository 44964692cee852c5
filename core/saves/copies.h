/* The copies that a pull keeps for a conflict; see core/conflicts.h. */
#ifndef TRACTFS_COPIES_H
#define TRACTFS_COPIES_H

#include "core/base/bytes.h"
#include "core/conflicts.h"
#include "core/index/entry.h"

/* What a copy's COPY_PROPERTY holds. */
struct copy_record {
    struct name original; /* the save here that it conflicts with */
    struct name given;    /* the name that the pull gave the copy; a user may change that */
    struct name machine;
    int64_t time;        /* at which that machine pushed it */
    uint64_t state;      /* that a pull last gave it; 0 from older releases */
    uint32_t machine_id; /* likewise */
};

void copy_record_encode(struct bytes *bytes, const struct copy_record *record);
/* Whether the save with this name and this value of the property is a copy. One that a user has
 * put in the original's place is not. */
bool copy_record_decode(struct view value, const char *save, struct copy_record *record);

struct claim;
struct replica;

/* Claims and flushes both sides, in a store that must be writable. */
int conflict_claim(struct claim *claim, const struct conflict *conflict, struct save **save,
                   struct save **copy, struct fault *fault);

/* For a copy whose conflict is over. It is removed, unless a user has renamed it or `stays`; then
 * it is a save like any other. Does not commit. */
int copy_dismiss(struct store *store, const struct replica *copy, bool stays);

struct merged_sides {
    struct entry here, there; /* as they were when they were merged */
    struct entry merged;
};

/* The last step of conflict_merge. -EAGAIN if either side has changed. Does not commit. */
int copy_merge_in(struct store *store, const struct conflict *conflict,
                  const struct merged_sides *roots, const char *machine, struct kept_sides *kept,
                  struct fault *fault);

/* conflict_merge.c */

/* The base of a conflict is the last state that the copy and its original share. */
bool copy_has_base(struct store *store, const char *copy, uint64_t state);
/* A NULL root says that none is known. Does not commit. */
int copy_set_base(struct store *store, const char *copy, uint64_t state, const struct entry *root);

#endif
