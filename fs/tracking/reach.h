/* Which paths a root takes in. A path is relative to the root's base, and "" is the base itself.
 *
 * A root takes what its globs choose, but for:
 *   - what it excludes: the game's settings, and what another save tracks;
 *   - what the save's `exclude` setting names;
 *   - what a root further down in the same save takes;
 *   - Steam's own records. */
#ifndef TRACTFS_TRACKING_REACH_H
#define TRACTFS_TRACKING_REACH_H

#include "fs/tracking/connection.h"

/* Call it when the connection's roots or its `exclude` have changed. */
int reach_prepare(struct connection *connection);

/* For glob_reach. */
unsigned root_match_flags(const struct root *root);
enum reach root_reach(const struct root *root, const char *path);
bool root_leaves_out(const struct root *root, const char *path);
/* Whether these lines of an `exclude` setting, which may be NULL, name the path. */
bool setting_excludes(const char *lines, const struct root *root, const char *path);

/* The same for a glob, whose wildcards stand for themselves. That finds one that a wider covers. */
enum reach root_reach_of_glob(const struct root *root, const char *glob);
/* Whether `outer` takes any of `inner`, whose base is its own or lies below it. */
bool root_reaches_into(const struct root *outer, const struct root *inner);
bool roots_overlap(const struct root *a, const struct root *b);
bool connections_overlap(const struct connection *a, const struct connection *b);

/* Whether it takes anything on the disk but directories. */
bool root_has_files(const struct root *root);
/* The latest mtime of those; 0 if there are none. */
time_t root_last_write(const struct root *root);
/* Where the plain path lies in the save. REACH_NONE, and no path, if no root leads to it. */
enum reach connection_locate(const struct connection *connection, const char *plain_path,
                             char path[PATH_MAX]);

#endif
