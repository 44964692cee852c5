/* The games that the player does not want tracked: those that they untracked, removed, or left out
 * when `scan` asked. Nothing automatic tracks one of these again. The record says nothing of a game
 * while that is tracked, so `track` has no need to change it.
 *
 * It is of this machine, and lies beside the default store. */
#ifndef TRACTFS_DECLINED_H
#define TRACTFS_DECLINED_H

#include "fs/games/game.h"

/* Zeroed is empty. */
struct declined {
    struct game *items;
    size_t count;
};

void declined_free(struct declined *declined);
int declined_read(struct declined *declined);
bool declined_has(const struct declined *declined, const struct game *game);

int declined_add(const struct game *game, struct fault *fault);
/* Does nothing for a save that is no game's. */
int declined_add_save(struct store *store, const char *save, struct fault *fault);

#endif
