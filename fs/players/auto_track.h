/* Protecting games without the player's naming them. Where a game has files that differ from the
 * store's, these choose neither side. They pass over games that the player has declined. */
#ifndef TRACTFS_AUTO_TRACK_H
#define TRACTFS_AUTO_TRACK_H

#include "fs/players/choice.h"

/* Connects each save that waits for a game which is installed here. Gives an array of what `track`
 * gave for each. What fails is reported, and fails nothing else. With no user at hand it takes only
 * Steam's games. */
json_t *auto_connect_waiting(bool is_attended);

/* The game that `run` starts, by the first of these that is set. */
struct played {
    const char *path; /* absolute, at which it saves */
    const char *save;
    uint32_t steam_id;
};

/* Connects that game if its save waits, or else tracks it if new games are tracked. The context is
 * a struct played. */
int auto_track_played(void *context, struct fault *fault);

/* For `track`: if that game's save waits, connects all its paths, though the player has
 * declined it before. Otherwise it leaves the result NULL. */
int auto_connect_game(const struct played *which, const struct choice *choice, json_t **result,
                      struct fault *fault);

/* The work of the daemon's child; see fs/daemon/rescans.h. */
int auto_track_all(struct fault *fault);

#endif
