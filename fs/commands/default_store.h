/* The store that adopted games share. */
#ifndef TRACTFS_DEFAULT_STORE_H
#define TRACTFS_DEFAULT_STORE_H

#include "fs/commands/site.h"

/* Mounts it unless it is mounted, first clearing a stale mount, and gives the mount point. With
 * `create` it also makes the store, and says so. Call it before starting any thread. */
int default_store_mount(bool create, char directory[PATH_MAX], struct fault *fault);

/* Does that if the path leads to where the default store is mounted. */
int default_store_mount_for(const char *path, struct fault *fault);

#endif
