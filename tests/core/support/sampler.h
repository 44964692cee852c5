/* One small store with every kind of record, node, entry and operation in it. */
#ifndef TRACTFS_SAMPLER_H
#define TRACTFS_SAMPLER_H

#include "tests/core/support/paths.h"
#include "tests/core/support/sim_disk.h"

/* `bulk` is how many names its large directory gets; its large area grows with that too. */
int sampler_make(struct sim_disk *disk, hash_function *hash, unsigned bulk);

#endif
