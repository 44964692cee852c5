/* The mounts that this process can see. Those of tractfs come from /proc/self/mountinfo: the type
 * is fuse.tractfs and the source is the store's absolute path. Finding them touches no mount, so a
 * dead or hung daemon does no harm. */
#ifndef TRACTFS_MOUNT_TABLE_H
#define TRACTFS_MOUNT_TABLE_H

#include <linux/limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "fs/text/texts.h"

#define MOUNT_SUBTYPE "tractfs"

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

/* Telling a drive that is unplugged from files that were deleted. A drive is known by its mount
 * point. Paths are absolute, and need not exist. */

bool is_mount_point(const char *path);
/* Adds the drive that holds the path now. Returns whether it was new. */
int drives_remember(struct texts *drives, const char *path);
/* One of the drives that should hold the path and is not there, or NULL. */
const char *drives_find_absent(const struct texts *drives, const char *path);

#endif
