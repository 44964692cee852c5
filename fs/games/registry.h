/* The games that a store's saves are of, kept in the saves' properties. For operations.
 *
 *   origin     JSON: the game, as game.h has it. It is pushed, so it may come from anyone: it
 *              is shown and compared, and never leads a write out of what this machine tracks.
 *   identity   opaque, and pushed. Equal in two stores exactly when the game is the same.
 *   link       the absolute path of the link that adopt made. Of this machine, and never pushed.
 *
 * No two saves of a store are given the same identity here. */
#ifndef TRACTFS_REGISTRY_H
#define TRACTFS_REGISTRY_H

#include "fs/games/game.h"

/* Leaves the game empty, with a NULL identity, for a save that was never adopted or tracked. */
int registry_read(struct store *store, const char *save, struct game *game);

/* The origin of the remote's save with another identity that this one was paired with, if any. */
int registry_read_paired(struct store *store, const char *save, struct game *game);

/* Where adopt made the save's link, whatever is there now; or empty. */
int registry_read_link(struct store *store, const char *save, bool is_removed, char link[PATH_MAX]);
/* An empty link says that there is none. */
int registry_record_link(struct store *store, const char *save, const char *link,
                         struct fault *fault);

/* Call it once the save exists. A save that has an identity keeps it, and its origin. */
int registry_record(struct store *store, const char *save, const struct game *game,
                    struct fault *fault);

#endif
