/* The globs that choose part of a directory. They are the shell's, with ** for any depth of
 * directories, and * matches a leading dot too. All that is under a match matches. */
#ifndef TRACTFS_GLOBS_H
#define TRACTFS_GLOBS_H

#include "core/base/glob.h"
#include "fs/text/texts.h"

/* No globs at all choose everything. The path is relative, and "" is the directory itself. */
enum reach globs_reach(const struct texts *globs, const char *path);

/* The glob that matches only this path, and the other way round. glob_unquote returns false for one
 * that has a wildcard. */
int glob_quote(const char *path, char glob[PATH_MAX]);
bool glob_unquote(const char *glob, char path[PATH_MAX]);

/* Splits an absolute glob before its first name that has a wildcard. A name that exists as it is
 * written has none. `glob` is left empty if no name has one. */
int glob_split(const char *whole, char base[PATH_MAX], char glob[PATH_MAX]);

#endif
