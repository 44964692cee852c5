#include "fs/tracking/drives.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

bool is_mount_point(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static void find_mount_point(const char *path, char point[PATH_MAX])
{
    snprintf(point, PATH_MAX, "%s", path);
    while (!is_mount_point(point) && path_ascend(point))
        continue;
}

int drives_remember(struct texts *drives, const char *path)
{
    char point[PATH_MAX];
    find_mount_point(path, point);
    return strcmp(point, "/") == 0 ? 0 : texts_include(drives, point);
}

/* A container may show the same files through a mount further down, so any will do that is not
 * above the drive's. */
const char *drives_find_absent(const struct texts *drives, const char *path)
{
    char point[PATH_MAX];
    find_mount_point(path, point);
    for (size_t i = 0; i < drives->count; i++)
        if (path_below(path, drives->items[i]) && !path_below(point, drives->items[i]))
            return drives->items[i];
    return NULL;
}
