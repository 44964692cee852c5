/* The part of the migration that lies outside the store.
 *
 * Format 1 recorded neither the link to an adopted save nor its game. Without the link, `eject
 * --all` would leave the game's files only in the store. Without the game, a remote would take two
 * games whose saves have one name for one. Each link that is found is recorded, with its game, and
 * nothing is searched while no save lacks one. */
#ifndef TRACTFS_OLD_LINKS_H
#define TRACTFS_OLD_LINKS_H

#include "fs/cli/default_store.h"

/* Records the link that the path leads through, if it is such a one. */
void old_links_claim(const char *path);
/* Searches the home, and updates `games`, which games_read gave. Unless `is_thorough`, it gives up
 * after a second. */
void old_links_find(json_t *games, bool is_thorough);
/* Searches briefly if this is the default store, which the caller must not have open. */
void old_links_find_before_transfer(const char *store);

#endif
