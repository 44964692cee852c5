#include "fs/system/plain_files.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

#define READ_STEP (64 * KIB)

int plain_make(int directory, const char *name, const struct stat *status, const char *link_text,
               int *file)
{
    int made;
    if (S_ISREG(status->st_mode))
        made = *file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    else if (S_ISDIR(status->st_mode))
        made = mkdirat(directory, name, 0700);
    else if (S_ISLNK(status->st_mode))
        made = symlinkat(link_text, directory, name);
    else
        made = mknodat(directory, name, (status->st_mode & S_IFMT) | 0600, status->st_rdev);
    return made < 0 ? -errno : 0;
}

/* For the result of a call that sets an attribute. */
static int unless_unsupported(int result)
{
    bool is_unsupported =
        errno == EPERM || errno == EACCES || errno == EOPNOTSUPP || errno == ENOSYS;
    return result < 0 && !is_unsupported ? -errno : 0;
}

int plain_set_attributes(int file, const struct stat *status, struct view xattrs)
{
    mode_t mode = status->st_mode & ALLPERMS;
    if (status->st_uid != SAME_OWNER && fchown(file, status->st_uid, status->st_gid) < 0) {
        if (errno == EDQUOT)
            return -EDQUOT;
        /* A program that could not be given to its owner must not run as this user. */
        if (!S_ISDIR(status->st_mode))
            mode &= ~(mode_t)(S_ISUID | S_ISGID);
    }
    for (struct reader reader = reader_of(xattrs); reader.rest.size;) {
        struct view name = reader_view(&reader, SIZE_MAX);
        struct view value = reader_view(&reader, SIZE_MAX);
        fsetxattr(file, (const char *)name.data, value.data, value.size, 0);
    }
    TRY(unless_unsupported(fchmod(file, mode)));
    return unless_unsupported(
        futimens(file, (struct timespec[]){status->st_atim, status->st_mtim}));
}

int plain_set_attributes_at(int directory, const char *name, const struct stat *status)
{
    if (status->st_uid != SAME_OWNER &&
        fchownat(directory, name, status->st_uid, status->st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
        errno == EDQUOT)
        return -EDQUOT;
    if (!S_ISLNK(status->st_mode))
        TRY(unless_unsupported(fchmodat(directory, name, status->st_mode & ACCESSPERMS, 0)));
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    return unless_unsupported(utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW));
}

int plain_read_xattrs(const char *path, const char *skipped_prefix, struct bytes *xattrs)
{
    AUTO_FREE char *names = malloc(XATTR_LIST_MAX);
    AUTO_FREE uint8_t *value = malloc(XATTR_SIZE_MAX);
    if (!names || !value)
        return -ENOMEM;
    ssize_t length = llistxattr(path, names, XATTR_LIST_MAX);
    for (const char *name = names; length > name - names; name += strlen(name) + 1) {
        ssize_t size = lgetxattr(path, name, value, XATTR_SIZE_MAX);
        if (size < 0 || has_prefix(name, skipped_prefix))
            continue;
        bytes_put_view(xattrs, (struct view){(const uint8_t *)name, strlen(name) + 1});
        bytes_put_view(xattrs, (struct view){value, size});
    }
    return bytes_status(xattrs);
}

int plain_write(int file, struct view data, uint64_t offset)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t length = pwrite(file, data.data + done, data.size - done, (off_t)(offset + done));
        if (length < 0)
            return -errno;
        done += length;
    }
    return 0;
}

int plain_read(const char *path, size_t most, struct bytes *contents)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -errno;
    while (contents->size <= most) {
        uint8_t *room = bytes_room(contents, READ_STEP);
        if (!room)
            return -ENOMEM;
        ssize_t length = read(file, room, READ_STEP);
        if (length <= 0)
            return length < 0 ? -errno : 0;
        contents->size += length;
    }
    return -EFBIG;
}

int plain_sync_directory(int directory, const char *name)
{
    AUTO_CLOSE int opened = openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return opened < 0 || (fsync(opened) < 0 && errno != EINVAL) ? -errno : 0;
}
