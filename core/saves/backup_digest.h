/* The digest that a backup of a stored state would have. */
#ifndef TRACTFS_BACKUP_DIGEST_H
#define TRACTFS_BACKUP_DIGEST_H

#include "core/imports.h"
#include "core/saves/states.h"

/* Reads all of it. Without the lock. */
int backup_digest_of_state(const struct held_state *state, struct progress *progress,
                           uint64_t *digest);

#endif
