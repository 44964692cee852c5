/* Following a game that has moved to another library, card or mount point. A root gets a new base,
 * and keeps its key and its place, so its history and its sync go on. Each of these returns whether
 * any root moved. */
#ifndef TRACTFS_TRACKING_MOVES_H
#define TRACTFS_TRACKING_MOVES_H

#include "core/store.h"
#include "fs/tracking/patterns.h"

/* For roots that are gone, and that Steam now has in another library, or the game has made again in
 * another letter case. */
int moves_find(struct connection *connection);
/* For patterns that are known to be this game's. A root that none of them touches moves to the one
 * that has its key, if it has no files, or if Steam has left those behind. */
int moves_follow_patterns(struct connection *connection, const struct patterns *patterns);
/* For a rule that now has a Steam game's other build too: Linux's, or Windows's under Proton. */
int moves_follow_builds(struct connection *connection, const struct patterns *patterns);
/* For paths that the user gave, of what may be any game. A root that is gone moves to one of the
 * same name, if that `is_named` as this save's, or lies alike on another drive, or holds one of the
 * save's files. */
int moves_follow_paths(struct connection *connection, const struct patterns *paths, bool is_named,
                       struct store *store);
/* Returns whether the patterns are of an old prefix or install that Steam left behind, which shows
 * only because the game is uninstalled, or its own library is unplugged. */
int patterns_are_left_over(const struct connection *connection, const struct patterns *patterns);
/* Whether the patterns are of a second installation: they have the key of a root that lies
 * elsewhere. Follow the moves first. */
bool patterns_are_second_copy(const struct connection *connection, const struct patterns *patterns);

#endif
