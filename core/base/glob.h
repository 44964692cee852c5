/* Matching names and paths against the shell's globs. A * matches a leading dot too. */
#ifndef TRACTFS_GLOB_H
#define TRACTFS_GLOB_H

#include <stdbool.h>

#include "core/os/os.h"

enum match_flag {
    MATCH_ANY_CASE = 1,
    MATCH_ANY_DEPTH = 2 /* a name "**" stands for any number of directories */
};

bool glob_matches_name(const char *glob, const char *name, unsigned flags);

/* In rising order. */
enum reach {
    REACH_NONE,
    REACH_ON_THE_WAY, /* as a directory, it may hold a match */
    REACH_INSIDE      /* it matches, or is under a match */
};

/* Both are relative to one directory, and the path "" is that directory itself. */
enum reach glob_reach(const char *glob, const char *path, unsigned flags);

/* A quoted name can be twice as long as the name. */
#define GLOB_PART_SIZE (2 * NAME_MAX + 1)

/* Copies the first name of a glob or a path, and returns the rest. */
const char *glob_take_part(const char *path, char part[GLOB_PART_SIZE]);

#endif
