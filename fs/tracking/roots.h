/* From the paths that a user gives to a connection's roots. */
#ifndef TRACTFS_TRACKING_ROOTS_H
#define TRACTFS_TRACKING_ROOTS_H

#include "core/store.h"
#include "fs/tracking/patterns.h"

/* Each name in a directory is tried against each of its globs. */
#define PATHS_MAX 1000

/* Reads absolute paths as a user typed them. A name with brackets is that name, unless the store's
 * save has it as a glob; or, with no such save, it does not exist and matches files as a glob.
 * `store` and `save` may be NULL. The caller frees the items. */
int roots_read_paths(const struct texts *typed, struct store *store, const char *save,
                     struct patterns *paths, struct fault *fault);
/* Adds what the paths choose and the connection lacks. A path that does not exist is taken for a
 * file if the save has it as one. `store` is NULL while the save is not known. New roots have no
 * place yet. With `is_named`, as by --as, a path at which the game has never saved is such a root
 * too, so that it can get what the save has from another system. */
int roots_add_paths(struct connection *connection, const struct patterns *paths, bool is_named,
                    struct store *store, struct fault *fault);

/* Whether the path, which is free of links, is in a tractfs mount or among tractfs's own files. */
bool path_is_ours(const char *path);
int roots_refuse_too_many(struct fault *fault);

#endif
