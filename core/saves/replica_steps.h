/* What the files that work on replicas share. */
#ifndef TRACTFS_REPLICA_STEPS_H
#define TRACTFS_REPLICA_STEPS_H

#include "core/saves/replicas.h"
#include "core/saves/states.h"

/* No root has this digest, so a save that is given it counts as changed. */
#define DIGEST_OF_NOTHING 0

/* Changes when the root does. */
int root_digest(const struct entry *root, int64_t *digest);

/* In place of catalog_add_state, since it keeps UNRECORDED_KEY too. Needs the store's lock. */
int save_add_state(struct store *store, struct save *save, uint64_t state, int64_t digest);

/* These need the store's lock, and give -EAGAIN if the save is gone. */
int replica_find_save(struct store *store, const struct replica *replica, struct save **save);
/* Also if it has been removed, or no longer has the replica's root; `save` is set all the same.
 * Needs the save's claim. */
int replica_find_unchanged(struct store *store, const struct replica *replica, struct save **save);

#endif
