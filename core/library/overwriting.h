/* Putting a new slot in the place of old ones, in a way that can be taken back.
 *
 * What a player saves over can be undeleted, but only its last version, so that a quicksave has a
 * bound. What leaves a ring cannot. The lock and the save's claim are held. */
#ifndef TRACTFS_OVERWRITING_H
#define TRACTFS_OVERWRITING_H

#include "core/library/slot_names.h"

/* Checkpoints are given by their trees. */
struct overwrite {
    const char *slot; /* or the ring's name */
    uint64_t ring;    /* its size, or 0 */

    uint32_t added, old_prev;
    ARRAY(uint32_t) replaced; /* dropped by it */
    ARRAY(uint32_t) doomed;   /* to be deleted when it is durable */
};

void overwrite_free(struct overwrite *overwrite);

bool overwrite_replaces_any(const struct save *save, const struct overwrite *overwrite);
/* Makes next, which is flushed, the slot and prev. After a failure nothing has changed. */
int overwrite_begin(tractfs_game *game, struct save *save, struct overwrite *overwrite);
void overwrite_complete(tractfs_game *game, struct save *save, const struct overwrite *overwrite);
void overwrite_take_back(tractfs_game *game, struct save *save, const struct overwrite *overwrite);

#endif
