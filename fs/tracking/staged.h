/* The first and the last that a write-out does on the disk: making its new files under hidden
 * names, and clearing up. */
#ifndef TRACTFS_STAGED_H
#define TRACTFS_STAGED_H

#include "fs/tracking/steps.h"

/* Unlocks the directories, then writes and syncs what each swap puts in place. */
int staged_make(struct steps *steps, struct store *store, struct progress *progress,
                struct fault *fault);
/* Removes what is still staged, and gives each label its new attributes, or its old ones. */
int staged_clear(const struct steps *steps, bool committed, struct fault *fault);

#endif
