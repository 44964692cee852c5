/* A state that no checkpoint has: next, with parts of some files as a checkpoint has them. A load
 * takes its paths from that, in place of the checkpoint itself. */
#ifndef TRACTFS_PATCH_H
#define TRACTFS_PATCH_H

#include "core/saves/states.h"

struct patched_state {
    struct held_state base;               /* next, when the patch was begun */
    struct held_state made;               /* the same, for a dry run */
    ARRAY(struct difference) differences; /* it owns their paths */
    struct bytes scope;                   /* for the undo; see undo_scope.h */
};

/* Records that a file changes. An entry with a mode of 0 is one that is not there. */
int patch_note(struct patched_state *patch, const char *path, const struct entry *before,
               const struct entry *after);
/* Returns whether this root still has at the path what the patch was made from. */
int patch_fits(const struct patched_state *patch, const struct entry *root, const char *path);

#endif
