/* Getting trees from a remote into the store, without taking the room that games need. The caller
 * holds the store's job. */
#ifndef TRACTFS_FETCH_H
#define TRACTFS_FETCH_H

#include "core/transfer/pairing.h"

/* -ENOENT if the remote has none. */
int require_saves(const struct remote *remote, struct fault *fault);

/* Returns 1 while the round names data objects to download. Otherwise
 * `whole` has the root_key of each entry that was read back from the store, and the round's
 * `lost_checkpoints` counts the others. */
int fetch_entries(struct pairing *pairing, const struct entries *entries, struct id_set *whole,
                  struct fault *fault);
/* Ends the round, with the most that fetching them could take in its `pending_bytes`. */
int fetch_estimate(struct pairing *pairing, const struct entries *entries);

/* How much of this disk a transfer may take, and still leave the games their room. */
int room_to_spare(struct disk *disk, uint64_t *spare);
/* Call before putting this many fetched bytes. -ENOSPC if they would take the games' room. */
int fetch_admit(struct store *store, size_t size);
/* Frees what was fetched and is in no save. */
int fetch_release(struct store *store, struct progress *progress, struct fault *fault);

#endif
