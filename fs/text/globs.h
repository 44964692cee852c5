/* The globs that choose part of a directory. They are the shell's, with ** for any depth of
 * directories, and * matches a leading dot too. All that is under a match matches. */
#ifndef TRACTFS_GLOBS_H
#define TRACTFS_GLOBS_H

#include "core/base/glob.h"
#include "fs/text/texts.h"

#define MATCH_ANY_SPELLING (MATCH_ANY_CASE | MATCH_ANY_DEPTH)

/* No globs at all choose everything. The path is relative, and "" is the directory itself. */
enum reach globs_reach(const struct texts *globs, const char *path, unsigned flags);
/* Whether the path is at or under a match. Here no globs match nothing. */
bool globs_match(const struct texts *globs, const char *path, unsigned flags);

/* The glob that matches only this path, and the other way round. glob_unquote returns false for one
 * that has a wildcard. */
int glob_quote(const char *path, char glob[PATH_MAX]);
bool glob_unquote(const char *glob, char path[PATH_MAX]);

/* Splits a glob before its first name that has a wildcard, into a plain path and a glob that is
 * relative to it. `rest` is left empty if no name has one. */
int glob_split(const char *glob, char start[PATH_MAX], char rest[PATH_MAX]);
/* The same for a path as a user typed it. Brackets alone do not make a name a glob, and nor does
 * anything if the name exists as it is written. */
int glob_split_typed(const char *typed, char start[PATH_MAX], char rest[PATH_MAX]);
/* The reverse: `start` is plain. */
int glob_join(char glob[PATH_MAX], const char *start, const char *rest);

/* Whether "." or ".." is among its names. */
bool glob_climbs(const char *glob);

/* What is left of a glob to match below a directory, which is "" if it takes in all of that.
 * Returns false if it can match nothing there. */
bool glob_below(const char *glob, const char *directory, unsigned flags, char rest[PATH_MAX]);

#endif
