/* A root that has lost all its files: to the game, as at a death, or to an accident, such as a
 * reinstall.
 *
 * Only a loss under `tractfs run` is known to be the game's, and only one that the user saves is
 * known to be meant. Any other leaves the files in the store, so that no other machine loses them.
 * The root is then in doubt if it had several files, if nothing watched it, or once `run` starts
 * the game on it. So is one that was wiped and filled again while nothing watched; see reinstall.h.
 * New files in such a root do not follow on from the old, and the next sync sees two sides. */
#ifndef TRACTFS_EMPTIED_H
#define TRACTFS_EMPTIED_H

#include "fs/tracking/tracking.h"

/* A set of roots has a bit for each. */

/* Before a scan. Gives the roots that it may leave with no files. */
int emptied_prepare(struct tracking *tracking, uint64_t *accepted);
/* After it. */
int emptied_review(struct tracking *tracking, const struct scan_result *scan);

int emptied_doubt(struct tracking *tracking, uint64_t roots);
/* For when all the files have been written from the store, or are no longer tracked. */
int emptied_forget(struct tracking *tracking);
/* Roots have moved to where nothing has watched them, and may have found a new start there, or an
 * old copy. */
int emptied_note_move(struct tracking *tracking);

#endif
