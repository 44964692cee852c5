/* Tracked saves, for commands. They are all in the default store. */
#ifndef TRACTFS_TRACK_H
#define TRACTFS_TRACK_H

#include "fs/games/rule.h"
#include "fs/players/choice.h"

struct track_order {
    const char *const *paths; /* directories, files or globs; a backslash quotes in a glob */
    size_t count;
    const struct rule *rule; /* of a whole game, in place of paths; or NULL */
    const char *name;        /* of the save, which is reconnected if it exists; or NULL */
    json_t *game; /* which game it is, if the caller knows, as it must with a rule; or NULL */
    struct choice choice;
};

/* Makes the default store if need be, and mounts it if it can. Call it before starting any thread.
 * The result is as `track --json` prints it.
 *
 * A rule goes to the save that is tracked for its game, or else to the one that waits for it, or
 * else to a new one. What other saves track stays theirs. -EALREADY if it would make a save with no
 * files. */
int track_paths(const struct track_order *order, json_t **result, struct fault *fault);
/* Says what that did. */
void track_print(const json_t *result);

/* An array, empty if there is no default store, of
 *     {"save", "paths": [...], "watched", "problems": [{"kind", "message", "remedy"}]}.
 * It first brings each save up to date from its files. */
int tracked_list(json_t **saves, struct fault *fault);

#endif
