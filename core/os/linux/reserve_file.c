/* Holding disk space in a file, on filesystems that each do it differently.
 *
 * btrfs frees an extent only when no file and no snapshot refers to any part of it. So there the
 * reserve is made of small extents, and lies in a subvolume of its own, which snapshots leave out.
 * It also has no checksums, since btrfs lets no ordinary file share such a one's extents, as `cp`
 * would have a copy do.
 *
 * ext3 and exFAT have no fallocate, so the blocks are written. ZFS's fallocate allocates nothing.
 */
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "core/os/linux/directory_disk.h"

#define SUBVOLUME_NAME "reserve.d"
#define SUBVOLUME_INODE 256
#define BTRFS_EXTENT (256 * KIB)

/* Negative for a plain directory too, such as a copy or a snapshot of the store has there. */
static int open_subvolume(const struct directory_disk *disk)
{
    int opened =
        openat(disk->directory, SUBVOLUME_NAME, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (opened < 0 || (fstat(opened, &status) == 0 && status.st_ino == SUBVOLUME_INODE))
        return opened;
    close(opened);
    return -1;
}

static void remove_plain_directory(const struct directory_disk *disk)
{
    AUTO_CLOSE int plain =
        openat(disk->directory, SUBVOLUME_NAME, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (plain < 0)
        return;
    unlinkat(plain, RESERVE_NAME, 0);
    unlinkat(disk->directory, SUBVOLUME_NAME, AT_REMOVEDIR);
}

/* Negative if it cannot be made, and the reserve then stays in the store's own directory. */
static int make_subvolume(const struct directory_disk *disk)
{
    struct btrfs_ioctl_vol_args arguments = {.name = SUBVOLUME_NAME};
    if (ioctl(disk->directory, BTRFS_IOC_SUBVOL_CREATE, &arguments) < 0)
        return -1;
    int made = open_subvolume(disk);
    if (made < 0 || !disk->adopt || fchown(made, disk->uid, disk->gid) == 0)
        return made;
    close(made);
    remove_plain_directory(disk);
    return -1;
}

void reserve_file_locate(struct directory_disk *disk, bool read_only)
{
    struct statfs filesystem;
    disk->is_btrfs = fstatfs(disk->directory, &filesystem) == 0 &&
                     (uint32_t)filesystem.f_type == BTRFS_SUPER_MAGIC;
    if (disk->is_btrfs)
        disk->reserve_directory = open_subvolume(disk);
    if (read_only)
        return;
    if (disk->reserve_directory < 0)
        remove_plain_directory(disk);
    if (disk->reserve_directory < 0 && disk->is_btrfs)
        disk->reserve_directory = make_subvolume(disk);
    if (disk->reserve_directory >= 0)
        unlinkat(disk->directory, RESERVE_NAME, 0);
}

static int allocate(struct directory_disk *disk, int file, uint64_t from, uint64_t to)
{
    /* Only an empty file takes the flag. Without it the reserve holds until it is copied. */
    if (disk->is_btrfs && from == 0)
        ioctl(file, FS_IOC_SETFLAGS, &(int){FS_NOCOW_FL});
    uint64_t step = disk->is_btrfs ? BTRFS_EXTENT : to - from;
    for (uint64_t at = from; at < to; at += step) {
        if (fallocate(file, 0, (off_t)at, (off_t)least(step, to - at)) == 0)
            continue;
        if (errno != EOPNOTSUPP)
            return -errno;
        disk->backing = RESERVE_WRITTEN;
        return -posix_fallocate(file, (off_t)at, (off_t)(to - at));
    }
    struct stat status;
    TRY(result_of_call(fstat(file, &status)));
    if ((uint64_t)status.st_blocks * 512 < to / 2)
        disk->backing = RESERVE_HOLLOW;
    return 0;
}

static int require_free_space(struct directory_disk *disk, uint64_t size)
{
    struct statvfs space;
    TRY(disk->disk.space(&disk->disk, &space));
    bool is_known = space.f_blocks != 0;
    if (is_known && space_available(&space) < size)
        return -ENOSPC;
    return RESERVE_HOLLOW;
}

static int resize(struct directory_disk *disk, int file, uint64_t size)
{
    struct stat status;
    TRY(result_of_call(fstat(file, &status)));
    uint64_t length = status.st_size;
    /* A copy of the store may have made the file sparse, anywhere. */
    uint64_t held = (uint64_t)status.st_blocks * 512 >= length ? length : 0;
    if (held == size && length == size)
        return 0;
    int error = size > held ? allocate(disk, file, held, size) : 0;
    uint64_t wanted = size;
    if (error)
        wanted = held;
    else if (disk->backing == RESERVE_HOLLOW)
        wanted = 0;
    if (error || wanted != greatest(size, length)) {
        int shrinking = result_of_call(ftruncate(file, (off_t)wanted));
        error = error ? error : shrinking;
    }
    /* With a fixed time, rsync sees that there is nothing new in it. */
    const struct timespec times[] = {{0, UTIME_OMIT}, {1000000000, 0}};
    futimens(file, times);
    return error == -EDQUOT || error == -EFBIG ? -ENOSPC : error;
}

int reserve_file_resize(struct disk *disk, uint64_t size)
{
    struct directory_disk *self = directory_disk_of(disk);
    if (self->backing != RESERVE_HOLLOW) {
        AUTO_CLOSE int file = directory_open_file(self, RESERVE_NAME, O_RDWR | O_CREAT);
        TRY(file);
        TRY(resize(self, file, size));
    }
    return self->backing == RESERVE_HOLLOW ? require_free_space(self, size) : self->backing;
}
