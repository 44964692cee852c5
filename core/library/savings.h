/* The saves that a game has asked for, from the call until they are durable.
 *
 * Asking only adds to a queue. A save then takes its checkpoint, and later a commit makes that
 * durable.
 *
 * Invariants:
 *   1. Whoever claims the game's save first takes the checkpoints that are owed. So each has next
 *      as it was at its call, and a change waits for no sync.
 *   2. What a save replaces is dropped at first, and deleted only once the save is durable.
 *   3. If the commit fails, every save that has its checkpoint is taken back, the newest first.
 *   4. Saves end in the order that they were asked for. */
#ifndef TRACTFS_SAVINGS_H
#define TRACTFS_SAVINGS_H

#include "core/library/handles.h"

/* The lock and the save's claim are held. */
void savings_take_checkpoints(tractfs_game *game, struct save *save);

/* These need no lock, and hold none of the store's. */

/* Returns once every save that has been asked for has ended, in whichever way. */
void savings_finish(tractfs_game *game);
/* For the owner's task. */
int64_t savings_finish_all(void *owner);
/* Describes a failure that nobody has asked about, if there is one. */
int savings_report_unheard(tractfs_game *game);
void savings_free(tractfs_game *game);

/* After a put has failed, next has a hole. The next save then fails too, and so does each later one
 * that would replace a slot. A new slot with a hole is better than a player who can never save.
 * Call this after each put or removal, with its described result. */
void savings_note_put(tractfs_game *game, const char *area, int error);

#endif
