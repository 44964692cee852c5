/* The changes that a write-out makes to the plain files, once every new file has been staged.
 *
 * A staged file lies under a hidden name in the directory that it is for, or under its own name in
 * a staged directory. It is whole and synced before a rename puts it in place. */
#ifndef TRACTFS_STEPS_H
#define TRACTFS_STEPS_H

#include "fs/tracking/problems.h"
#include "fs/tracking/stamps.h"

/* They are carried out in this order, and those of one kind in the order that they were added. */
enum step_kind {
    STEP_SET_ASIDE, /* a plain file that cannot be read gets another name */
    STEP_REMOVE,
    STEP_RENAME,    /* of what is staged */
    STEP_ARRIVE,    /* it comes with a staged directory */
    STEP_LABEL,     /* only the mode and the time are set */
    STEP_DIRECTORY, /* the same for a directory, which is synced too */
    STEP_SYNC,      /* of a directory that is only on the way */
    STEP_KINDS
};

struct step {
    enum step_kind kind;
    char *plain_path, *path;
    char *staged_path;         /* or NULL */
    struct stat plain, stored; /* the first as it was found, with a mode of 0 if it was not there */
};

/* Zeroed is empty. */
struct steps {
    struct step *items;
    size_t count;
};

/* Copies the paths. */
int steps_add(struct steps *steps, const struct step *step);
/* Syncs what is staged, and checks that no plain file has changed since it was found. */
int steps_prepare(const struct steps *steps, struct fault *fault);
int steps_carry_out(const struct steps *steps, struct stamps *stamps, json_t *problems,
                    struct fault *fault);
/* Removes whatever is still staged. */
void steps_free(struct steps *steps);

#endif
