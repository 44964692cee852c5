/* Tracked saves, for commands. They are all in the default store. */
#ifndef TRACTFS_TRACK_H
#define TRACTFS_TRACK_H

#include "fs/players/choice.h"

struct track_order {
    const char *const *paths; /* directories, files or globs; a backslash quotes in a glob */
    size_t count;
    const char *name; /* of the save, which is reconnected if it exists; or NULL */
    json_t *game;     /* which game it is, if the caller knows; or NULL */
    struct choice choice;
};

/* Makes the default store if need be, and mounts it if it can. Call it before starting any thread.
 * The result is as `track --json` prints it. */
int track_paths(const struct track_order *order, json_t **result, struct fault *fault);
/* Says what that did. */
void track_print(const json_t *result);

/* An array, empty if there is no default store, of
 *     {"save", "paths": [...], "watched", "problems": [{"kind", "message", "remedy"}]}.
 * It first brings each save up to date from its files. */
int tracked_list(json_t **saves, struct fault *fault);

#endif
