/* Shrinking: the slow work on size that writes leave for later.
 *
 * A write spends little on each byte, and leaves each blob in a loose record of its own. Shrinking
 * compacts those, and whatever they have made into history. Each record that it writes stands by
 * itself and what is owed is read from the log, so it may stop anywhere and keeps what it did. */
#ifndef TRACTFS_SHRINK_H
#define TRACTFS_SHRINK_H

#include "core/shrink/pace.h"

/* Does what is owed, at full speed, and counts the blobs that it writes. Unless `thorough`, it does
 * nothing if the setting has turned shrinking off. The caller holds the store's job, and sweeps
 * afterwards. -ENOSPC if it stopped for lack of room. */
int shrink_blobs(struct store *store, bool thorough, struct progress *progress,
                 uint64_t *compacted);

struct shrunk {
    uint64_t blobs; /* written anew */
    uint64_t freed; /* bytes */
};

/* The same in small steps, each when the idler says, and then the sweep. It takes the store's job
 * itself. -ECANCELED if it was told to stop or another job got in its way. Until the store
 * changes, the caller keeps the size cap from being enforced. */
int shrink_when_idle(struct store *store, struct idler *idler, struct progress *progress,
                     struct shrunk *shrunk);

#endif
