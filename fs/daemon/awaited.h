/* Waiting for names to appear in directories, with inotify. */
#ifndef TRACTFS_AWAITED_H
#define TRACTFS_AWAITED_H

#include <stdbool.h>
#include <stdio.h>

#include "core/base/array.h"

/* A manifest gives about 100,000, so a plain name is kept only as a hash. */
struct awaited_name {
    int watch;
    uint32_t hash; /* of the name in lower case; or 0 for a glob with wildcards */
    char *glob;    /* or NULL for a plain name */
};

/* Start with a descriptor of -1. */
struct awaited {
    int descriptor; /* which is readable when something has appeared */
    ARRAY(struct awaited_name) names;
};

void awaited_free(struct awaited *awaited);

/* Reads paths from the start of the file. Each is a plain directory, a slash, the glob of a name in
 * any letter case, and a NUL. They replace the earlier ones. Returns whether a directory is watched
 * now that was not before. */
int awaited_set(struct awaited *awaited, FILE *paths);
/* Reads the events, and returns whether any is of an awaited name. */
bool awaited_has_come(struct awaited *awaited);

#endif
