#include "fs/tracking/obstacles.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int obstacles_refuse(const char *path, const char *what, struct fault *fault)
{
    return fail(fault, -EPERM, "%s is %s, and is in the way; move it, and try again", path, what);
}

const char *obstacles_describe_special(mode_t mode)
{
    if (S_ISFIFO(mode))
        return "a FIFO";
    if (S_ISSOCK(mode))
        return "a socket";
    return S_ISCHR(mode) || S_ISBLK(mode) ? "a device" : NULL;
}

int obstacles_refuse_unwritable(const char *path, struct fault *fault)
{
    struct stat status;
    if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0)
        return 0;
    int error = -errno;
    if (error == -EACCES && stat(path, &status) == 0 && status.st_uid != geteuid())
        return fail(fault, error,
                    "cannot write in %s, which is another user's; make it yours, and try again",
                    path);
    return fail(fault, error, "cannot write in %s: %s", path, strerror(-error));
}

int obstacles_refuse_fixed(const char *path, const struct stat *file, const struct stat *directory,
                           struct fault *fault)
{
    uid_t user = geteuid();
    struct statx status;
    if (directory->st_mode & S_ISVTX && user != 0 && user != file->st_uid &&
        user != directory->st_uid)
        return obstacles_refuse(path, "another user's", fault);
    if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &status) < 0)
        return 0;
    if (status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return obstacles_refuse(path, "a mount point", fault);
    if (status.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND))
        return fail(fault, -EPERM, "%s is immutable or append-only; change that with chattr", path);
    return 0;
}

bool directory_is_locked(const struct stat *directory)
{
    return !(directory->st_mode & S_IWUSR) && directory->st_uid == geteuid();
}
