/* A game's slots, for the rest of the library. */
#ifndef TRACTFS_SLOTS_H
#define TRACTFS_SLOTS_H

#include "core/library/slot_names.h"

/* Waits for the saves that have begun, and holds that slot's root. It describes its failure, and
 * takes the lock. */
int slot_hold(tractfs_game *game, const char *slot, struct held_state *held);

#endif
