/* The changes that a write-out makes to the plain files, in a form that can be taken back.
 *
 * A new file, link or empty directory is staged under a hidden name, and one rename puts it in
 * place. What it replaces is moved to a hidden name, and so is what is removed: a directory after
 * everything in it. Nothing is deleted before the write-out has committed or been rolled back.
 *
 * Invariants:
 *   1. How far a step has come can be read from the disk: from which of its hidden names exist, and
 *      whether one holds the file that was staged. So settling can be run again from any point.
 *   2. A file is deleted only if it is still as it was found or staged, and has no writer.
 *      Any other stays in place, or gets a visible name beside it. */
#ifndef TRACTFS_STEPS_H
#define TRACTFS_STEPS_H

#include "core/files.h"
#include "fs/text/texts.h"
#include "fs/tracking/problems.h"

/* Starts every hidden name. A random token follows, so no file of a user's is taken for one. */
#define STAGED_PREFIX ".tractfs-staged-"
#define STAGED_PREFIX_SIZE 64

enum step_kind {
    STEP_SWAP,       /* `new` takes the place of `old`; either may be missing */
    STEP_RESPELL,    /* where case is folded, the name gets the spelling `new_name` */
    STEP_ATTRIBUTES, /* gets the mode and time of `new`, if any. Each directory that changes has one
                      */
    STEP_NONE,       /* the file is right already, and only needs a stamp */
    STEP_KINDS
};

/* What becomes of the old file of a swap that commits. */
enum disposal {
    DISPOSAL_DELETED,    /* the store has its bytes */
    DISPOSAL_UNREADABLE, /* it gets a visible name */
    DISPOSAL_UNTRACKED,  /* likewise; it is the journal of a database that was replaced */
    DISPOSALS
};

struct step {
    enum step_kind kind;
    enum disposal disposal;
    char *plain_path;
    char *new_name;       /* or NULL */
    size_t holder_length; /* so much of the path is the directory that has its hidden names */
    struct stat old, new; /* a mode of 0 is missing. Staging makes `new` that of the staged file */
    bool unlocks;         /* a read-only directory, which is writable meanwhile */
    bool is_removed;      /* a directory that is gone once the write-out commits */

    /* Not in the journal: */
    char *path;        /* in the save, or NULL */
    struct node *node; /* to be staged; referenced until then */
    bool was_stamped;  /* the old file is known to be what next has */
};

/* Zeroed is empty. */
struct steps {
    struct step *items;
    size_t count;
    char prefix[STAGED_PREFIX_SIZE]; /* of its hidden names */
};

/* Copies the strings. */
int steps_add(struct steps *steps, const struct step *step);
void steps_free(struct steps *steps);

/* Whether it puts a new file, link or directory in place. */
bool step_stages(const struct step *step);

/* A step has two hidden names. An exchange leaves the old file under the first. */
enum hidden {
    HIDDEN_STAGED,
    HIDDEN_ASIDE
};

int step_hidden_path(const struct steps *steps, const struct step *step, enum hidden which,
                     char path[PATH_MAX]);
/* Says that the step failed, and why. Passes 0 through. */
int step_explain(const struct step *step, int error, struct fault *fault);
/* Whether a file has the type, size and mtime of the model: what a rename leaves alone. */
bool status_is_like(const struct stat *status, const struct stat *model);

/* staged.c. Unlocks the directories, then writes and syncs what each swap puts in place. */
int staged_make(struct steps *steps, struct store *store, struct progress *progress,
                struct fault *fault);
/* Removes what is still staged, and carries out each STEP_ATTRIBUTES, or undoes it. */
int staged_clear(const struct steps *steps, bool committed, struct fault *fault);
/* Syncs each directory that has a STEP_ATTRIBUTES. */
int steps_sync(const struct steps *steps, struct fault *fault);

/* swaps.c. With everything staged: carries the steps out, and syncs. -EBUSY if the game has written
 * to what was moved aside, or is about to. */
int steps_swap(const struct steps *steps, struct progress *progress, struct fault *fault);
/* Whether every swap was made, and a file that one put in place has been written since. */
bool steps_were_played_on(const struct steps *steps);
/* After any part of steps_swap: moves everything back. After all of it: lets go of what was moved
 * aside. Both sync, and tell `problems` of each file that gets a visible name. */
int steps_roll_back(const struct steps *steps, json_t *problems, struct fault *fault);
int steps_drop_old(const struct steps *steps, json_t *problems, struct fault *fault);

#endif
