/* How a game began, for quitting one that was never saved. The store's lock is held. */
#ifndef TRACTFS_BEGINNING_H
#define TRACTFS_BEGINNING_H

#include "core/saves/states.h"

#define BEGINNING_NAME "new-game"

/* Whether it is an engine's game with no prev and no named checkpoint, dropped or not. A player's
 * tracked or adopted game is not: it never takes such checkpoints, and began before the store knew
 * it. */
bool save_awaits_first_save(const struct save *save);

/* Call when the save has been made as a fork. */
void beginning_note_fork(struct store *store, struct save *save);
/* An empty root, or for a fork the one that it was made from. -ENOENT if nothing has that now. */
int beginning_find(struct store *store, const struct save *save, struct entry *root,
                   struct fault *fault);

#endif
