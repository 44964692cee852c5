/* How much a path takes in, and whether that can be one game's saves. A manifest sometimes gives a
 * whole home or a whole installed game. */
#ifndef TRACTFS_WIDTH_H
#define TRACTFS_WIDTH_H

#include <stdint.h>
#include <time.h>

#include "core/saves.h"
#include "fs/games/matching.h"

struct width {
    uint64_t files, size;
    time_t newest;        /* of those files' times */
    struct name example;  /* the path of one of them below the match, if that has a `last` */
    const char *too_wide; /* why it cannot be one game's saves, as a clause; or NULL */
};

/* These two give such a clause or NULL, whatever files there are. The first is for a manifest's
 * pattern, and the second for a glob that was made of one. */
const char *pattern_too_wide(const char *pattern);
const char *glob_too_wide(const char *glob);

/* Counts no further once it is too wide. It passes over Steam's records, and what the absolute
 * globs in `excluded` match. */
int width_measure(const struct match *match, const struct texts *excluded, struct width *width);

#endif
