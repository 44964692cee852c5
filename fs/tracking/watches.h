/* The inotify watches of one tracked save: one on each of its directories, and one on each
 * directory above a root, to see the root go and come back. */
#ifndef TRACTFS_WATCHES_H
#define TRACTFS_WATCHES_H

#include "fs/tracking/connection.h"

struct watch {
    int descriptor;          /* inotify's; other watches may have the same */
    const struct root *root; /* NULL for a directory above one */
    char *plain_path;
    char *path;     /* in the save; above a root, the name that leads towards it */
    bool is_anchor; /* its going would show in no other watch */
};

/* Zeroed is empty. They point into the connection that they were made from. */
struct watches {
    struct watch *items; /* by descriptor */
    size_t count;
    uint64_t whereabouts; /* a hash, for watches_are_misplaced */
    bool is_incomplete;   /* the kernel would give no more */
};

/* Adds those for a directory in the save and all below it, or with a NULL path for everything. */
int watches_add(struct watches *watches, int inotify, struct connection *connection,
                const char *path);
/* The index of the first with this descriptor or a later one. */
size_t watches_find(const struct watches *watches, int descriptor);
bool watches_have(const struct watches *watches, int descriptor);
/* Whether they are on the same directories of the save. */
bool watches_equal(const struct watches *a, const struct watches *b);
/* Whether the connection's roots, links or drives lead elsewhere than when all its watches were
 * added, as after a mount. It reads no directory. */
bool watches_are_misplaced(const struct watches *watches, const struct connection *connection);
/* The kernel's watches stay. */
void watches_free(struct watches *watches);

#endif
