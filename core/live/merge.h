/* Building the root that a load leads to.
 *
 * The new root is built beside the old one, from what differs, with a list of what that means for
 * the nodes in memory. Nothing changes until all of that has succeeded and merge_publish is called.
 * The lock and the save's claim are held throughout. */
#ifndef TRACTFS_MERGE_H
#define TRACTFS_MERGE_H

#include "core/live/live.h"

struct merge {
    struct store *store;
    struct save *save;
    bool may_remove; /* a path, if the target lacks it */

    /* The results: */
    struct entry root;
    uint64_t changed;  /* paths */
    bool replaces_all; /* the old root was too damaged to build on */

    /* For merge.c: */
    struct node *root_node; /* referenced */
    struct timespec now;
    bool whole; /* else the target's ids may be in use at other paths */
    ARRAY(struct effect) effects;
    uint64_t names_left; /* a few times the target's own count, which may be a lie */
};

void merge_free(struct merge *merge);

/* Takes these paths from the target, or with none all of it. No path lies in another. The save is
 * flushed, unless it is damaged so that it cannot be and there are no paths. -ENOENT if the target
 * lacks one. A file brings along the other files of its database, or their absence. */
int merge_build(struct merge *merge, const struct entry *target, char *const *paths, size_t count,
                bool flushed);
/* Once the catalog has the root: gives it to the nodes, and tells the observer. */
void merge_publish(struct merge *merge);

#endif
