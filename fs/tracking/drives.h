/* Telling a drive that is unplugged from files that were deleted. A drive is known by its mount
 * point. Paths are absolute, and need not exist. */
#ifndef TRACTFS_DRIVES_H
#define TRACTFS_DRIVES_H

#include "fs/text/texts.h"

bool is_mount_point(const char *path);
/* Adds the drive that holds the path now. Returns whether it was new. */
int drives_remember(struct texts *drives, const char *path);
/* One of the drives that should hold the path and is not there, or NULL. */
const char *drives_find_absent(const struct texts *drives, const char *path);

#endif
