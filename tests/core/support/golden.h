/* The stores and remotes that releases wrote, which every later release must read the same. */
#ifndef TRACTFS_GOLDEN_H
#define TRACTFS_GOLDEN_H

#include "tests/core/support/sim_disk.h"

#define GOLDEN_STORE_1 "tests/core/golden/1"
#define GOLDEN_STORE_2 "tests/core/golden/2"
#define GOLDEN_REMOTE_2 "tests/mount/golden/remote-2"
#define GOLDEN_STORE_3 "tests/core/golden/3"
#define GOLDEN_REMOTE_3 "tests/mount/golden/remote-3"
#define GOLDEN_LIBRARY_STORE_3 "tests/core/golden/3-library"
#define GOLDEN_CLOUD_3 "tests/mount/golden/library-3/cloud"
/* Among a golden store's files. */
#define GOLDEN_INVENTORY "inventory.txt"

/* These copy every file, from and to a real directory that exists. */
int golden_load(const char *directory, struct sim_disk *disk);
int golden_save(const struct sim_disk *disk, const char *directory);
/* Removes a store's indexes, parity and mirrors. */
int golden_keep_only_packs(struct sim_disk *disk);

/* Plays on in a copy of the first golden store until it and the remote, which starts empty, use
 * every feature of format 2. See sim_remote.h for how the program must be linked. */
int golden_play(struct sim_disk *disk, struct sim_disk *remote);

#endif
