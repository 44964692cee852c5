/* The tractfs mounts that this process can see, from /proc/self/mountinfo. A mount's type is
 * fuse.tractfs and its source is the store's absolute path. Nothing here touches a mount, so a dead
 * or hung daemon does no harm. */
#ifndef TRACTFS_MOUNT_TABLE_H
#define TRACTFS_MOUNT_TABLE_H

#include <linux/limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "fs/text/texts.h"

#define MOUNT_SUBTYPE "tractfs"
/* As many symlinks as the kernel follows in one path. */
#define LINKS_MAX 40

struct mount_entry {
    char directory[PATH_MAX]; /* the mount point */
    char store[PATH_MAX];
    char root[PATH_MAX]; /* what is mounted: "/", or a directory below it for a bind mount */
    dev_t device;
    uid_t owner; /* who mounted it */
    bool read_only;
};

/* Paths are absolute and free of symlinks, as realpath gives them. -ENOENT if there is none. */

/* The mount that holds the path, if that is a tractfs mount. */
int mount_table_find_holder(const char *path, struct mount_entry *entry);
/* The store's mounts in the order that they were made, from index 0. */
int mount_table_find_store(const char *store, unsigned index, struct mount_entry *entry);

/* As realpath, but the last name may be a mount point whose daemon is dead. The caller frees it. */
int mount_table_resolve(const char *path, char **resolved);

#endif
