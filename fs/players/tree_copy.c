/* This needs no other program, so that the portable build does not. */
#include "fs/players/tree_copy.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "fs/cli/meter.h"
#include "fs/cli/site.h"
#include "fs/system/file_writes.h"
#include "fs/system/holes.h"
#include "fs/system/tree_walk.h"

#define BLOCK MIB
#define ACL_GROUP_TAG 4

/* The functions that copy one thing leave the cause of a failure in errno. */

/* Holes are not read, and a block of zeros becomes one. */
static bool copy_bytes(int original, int copy)
{
    AUTO_FREE uint8_t *block = malloc(BLOCK);
    struct stat status;
    struct data_run run = {0};
    if (!block || fstat(original, &status) < 0)
        return false;
    uint64_t size = status.st_size;
    uint64_t written_to = 0;
    for (uint64_t at = 0; at < size;) {
        data_run_follow(&run, original, at, size);
        at = greatest(at, run.start);
        ssize_t got = pread(original, block, least(BLOCK, run.end - at), (off_t)at);
        if (got < 0 || progress_report(progress_begin(), "copying", at, size) < 0)
            return false;
        if (!got)
            break;
        struct view data = {block, got};
        if (!view_is_zeros(data)) {
            if (file_write_all(copy, data, at) < 0)
                return false;
            written_to = at + got;
        }
        at += got;
    }
    return written_to == size || ftruncate(copy, (off_t)size) == 0;
}

static bool copy_file(const char *from, const char *to)
{
    AUTO_CLOSE int original = open(from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    int copy = original < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0)
        return false;
    bool is_copied = copy_bytes(original, copy);
    return close(copy) == 0 && is_copied;
}

static bool copy_link(const char *from, const char *to)
{
    char target[PATH_MAX] = "";
    return readlink(from, target, sizeof target - 1) >= 0 && symlink(target, to) == 0;
}

/* As far as the other filesystem takes them. */
static void copy_xattrs(const char *from, const char *to)
{
    AUTO_FREE char *names = malloc(XATTR_LIST_MAX);
    AUTO_FREE char *value = malloc(XATTR_SIZE_MAX);
    ssize_t length = names && value ? llistxattr(from, names, XATTR_LIST_MAX) : 0;
    for (ssize_t at = 0; at < length; at += strlen(names + at) + 1) {
        ssize_t size = lgetxattr(from, names + at, value, XATTR_SIZE_MAX);
        if (size >= 0 && !has_prefix(names + at, "system."))
            lsetxattr(to, names + at, value, size, 0);
    }
}

/* With an ACL, a mode's group bits are the most that any entry gets, not what the group does. */
static mode_t mode_without_acl(const FTSENT *item)
{
    uint8_t acl[4 * KIB];
    mode_t mode = item->fts_statp->st_mode & 07777;
    ssize_t size = lgetxattr(item->fts_path, ACCESS_ACL, acl, sizeof acl);
    struct reader reader = reader_of((struct view){acl, size > 0 ? size : 0});
    reader_take(&reader, 4); /* the version */
    while (reader.rest.size) {
        uint64_t tag = reader_fixed(&reader, 2);
        uint64_t permissions = reader_fixed(&reader, 2);
        reader_take(&reader, 4); /* the user or group */
        if (tag == ACL_GROUP_TAG)
            mode &= ~S_IRWXG | permissions << 3;
    }
    return mode;
}

static bool copy_attributes(const FTSENT *item, const char *to)
{
    const struct stat *status = item->fts_statp;
    mode_t mode = mode_without_acl(item);
    /* Only root can give a file away, and what is not given away must not run as its new owner. */
    if (lchown(to, status->st_uid, status->st_gid) < 0 && !S_ISDIR(status->st_mode))
        mode &= ~(mode_t)(S_ISUID | S_ISGID);
    copy_xattrs(item->fts_path, to);
    if (!S_ISLNK(status->st_mode) && chmod(to, mode) < 0)
        return false;
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    return utimensat(AT_FDCWD, to, times, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A directory gets its attributes last, since filling it would change or be stopped by them. */
static bool copy_item(const FTSENT *item, const char *to)
{
    switch (item->fts_info) {
    case FTS_D:
        return item->fts_level == 0 || mkdir(to, 0700) == 0;
    case FTS_DP:
        return copy_attributes(item, to);
    case FTS_F:
        return copy_file(item->fts_path, to) && copy_attributes(item, to);
    case FTS_SL:
        return copy_link(item->fts_path, to) && copy_attributes(item, to);
    case FTS_DEFAULT:
        return mknod(to, item->fts_statp->st_mode, item->fts_statp->st_rdev) == 0 &&
               copy_attributes(item, to);
    default:
        errno = item->fts_errno ? item->fts_errno : ELOOP;
        return false;
    }
}

static int copy_all(const char *from, const char *to, struct fault *fault)
{
    AUTO_WALK FTS *walk = open_walk(from);
    if (!walk)
        return fail(fault, -ENOMEM, "cannot copy %s: %s", from, strerror(errno));
    for (const FTSENT *item = fts_read(walk); item; item = fts_read(walk)) {
        char copy[2 * PATH_MAX];
        snprintf(copy, sizeof copy, "%s%s", to, item->fts_path + strlen(from));
        bool is_copied = copy_item(item, copy);
        int cause = errno;
        if (progress_report(progress_begin(), "copying", 0, 0) < 0)
            return fail(fault, -ECANCELED, "interrupted");
        if (!is_copied)
            return fail(fault, -EIO, "cannot copy %s: %s", item->fts_path, strerror(cause));
    }
    return 0;
}

int tree_copy(const char *from, const char *to, struct fault *fault)
{
    int error = copy_all(from, to, fault);
    progress_end();
    TRY(error);
    AUTO_CLOSE int directory = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || syncfs(directory) < 0 || fsync(directory) < 0)
        return fail(fault, -EIO, "cannot make %s durable: %s", to, strerror(errno));
    return tree_compare(from, to, fault);
}
