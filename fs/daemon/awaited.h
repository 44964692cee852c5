/* Waiting for names to appear in directories, with inotify. */
#ifndef TRACTFS_AWAITED_H
#define TRACTFS_AWAITED_H

#include "core/base/array.h"
#include "core/base/bytes.h"

struct awaited_name {
    int watch;
    const char *glob;
};

/* Start with a descriptor of -1. */
struct awaited {
    int descriptor;     /* which is readable when something has appeared */
    struct bytes paths; /* as they were given */
    ARRAY(struct awaited_name) names;
};

void awaited_free(struct awaited *awaited);

/* Each path is a plain directory, a slash, the glob of a name in any letter case, and a NUL. They
 * replace the earlier ones. Returns whether a directory is watched now that was not before. */
int awaited_set(struct awaited *awaited, struct view paths);
/* Reads the events, and returns whether any is of an awaited name. */
bool awaited_has_come(struct awaited *awaited);

#endif
