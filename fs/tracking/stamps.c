#include "fs/tracking/stamps.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "fs/system/contents.h"
#include "fs/tracking/connection.h"

#define STAMPS_FILE "stamps"
/* Twice the longest tick of the kernel, and a little more than FAT's step. */
#define FINE_STEP (20 * MILLISECOND)
#define COARSE_STEP (2100 * MILLISECOND)

uint64_t stamp_of(const char *path, const struct stat *plain, const struct stat *stored)
{
    uint64_t stamp = hash_short(view_of_string(path), 0);
    const struct stat *sides[] = {plain, stored};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const struct stat *side = sides[i];
        uint64_t fields[] = {side->st_mode,        side->st_ino,          side->st_size,
                             side->st_mtim.tv_sec, side->st_mtim.tv_nsec, side->st_ctim.tv_sec,
                             side->st_ctim.tv_nsec};
        /* Of a directory only the mode counts. */
        size_t size = S_ISDIR(side->st_mode) ? sizeof fields[0] : sizeof fields;
        stamp = hash_short((struct view){(const uint8_t *)fields, size}, stamp);
    }
    return stamp;
}

void stamps_read(struct stamps *stamps, const char *save)
{
    AUTO_BYTES struct bytes stored = {0};
    if (connection_file_read(save, STAMPS_FILE, &stored) == 0)
        id_set_decode(&stamps->all, bytes_view(&stored));
}

bool stamps_confirm(struct stamps *stamps, uint64_t stamp)
{
    if (!id_set_has(&stamps->all, stamp))
        return false;
    id_set_add(&stamps->current, stamp);
    return true;
}

void stamps_add(struct stamps *stamps, uint64_t stamp)
{
    stamps->any_new |= id_set_add(&stamps->all, stamp) > 0;
    id_set_add(&stamps->current, stamp);
}

void stamps_drop_stale(struct stamps *stamps)
{
    id_set_free(&stamps->all);
    stamps->all = stamps->current;
    stamps->current = (struct id_set){0};
}

void stamps_write(const struct stamps *stamps, const char *save)
{
    char path[PATH_MAX];
    AUTO_BYTES struct bytes stored = {0};
    if (!stamps->any_new || connection_file_path(save, STAMPS_FILE, path) < 0)
        return;
    id_set_encode(&stamps->all, &stored);
    /* A torn file only lacks some stamps, so it is written in place. */
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file >= 0 &&
        (write(file, stored.data, stored.size) < 0 || ftruncate(file, (off_t)stored.size) < 0))
        unlink(path);
}

void stamps_free(struct stamps *stamps)
{
    id_set_free(&stamps->all);
    id_set_free(&stamps->current);
}

/* A write through a mapping moves no time while its page is dirty, so the pages are cleaned. On
 * overlayfs they belong to the file underneath, which only a real sync reaches. */
int status_take(int file, struct stat *status)
{
    struct statfs system;
    if (fstatfs(file, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC)
        fdatasync(file);
    else
        sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    return fstat(file, status) < 0 ? -errno : 0;
}

/* overlayfs does not say what lies under it, but a file in memory has no extents to ask for. */
static bool lacks_extents(int file)
{
    struct fiemap extents = {.fm_length = 1};
    struct stat status;
    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
           ioctl(file, FS_IOC_FIEMAP, &extents) < 0 && errno == EOPNOTSUPP;
}

/* Pages that have no disk behind them are never clean. */
static bool is_in_memory(const struct statfs *system)
{
    return system->f_type == TMPFS_MAGIC || (unsigned long)system->f_type == RAMFS_MAGIC;
}

bool status_misses_mapped_writes(int file)
{
    struct statfs system;
    if (fstatfs(file, &system) < 0)
        return false;
    return system.f_type == OVERLAYFS_SUPER_MAGIC ? lacks_extents(file) : is_in_memory(&system);
}

/* A load may ask this of every file, so only one on overlayfs is opened. */
bool path_misses_mapped_writes(const char *path)
{
    struct statfs system;
    if (statfs(path, &system) < 0)
        return false;
    if (system.f_type != OVERLAYFS_SUPER_MAGIC)
        return is_in_memory(&system);
    AUTO_CLOSE int file = contents_open(AT_FDCWD, path);
    return lacks_extents(file);
}

struct timespec status_birth(int directory, const char *name)
{
    struct statx status;
    if (statx(directory, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status) < 0 ||
        !(status.stx_mask & STATX_BTIME))
        return (struct timespec){0};
    return (struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
}

bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool time_is_after(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

bool status_is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_mode == b->st_mode && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           same_time(a->st_mtim, b->st_mtim) && same_time(a->st_ctim, b->st_ctim);
}

int64_t status_racy_time(const struct stat *plain)
{
    struct timespec changed = plain->st_ctim;
    int64_t step = changed.tv_nsec % (10 * MILLISECOND) ? FINE_STEP : COARSE_STEP;
    int64_t now = system_clock.wall(&system_clock);
    /* A time that is far off is no more likely to come again for being in the future. */
    if (changed.tv_sec > now / SECOND + 3 || changed.tv_sec < now / SECOND - 3)
        return 0;
    int64_t left = changed.tv_sec * SECOND + changed.tv_nsec + step - now;
    return left > 0 ? (int64_t)least(left, step) : 0;
}

struct stat status_in_save(struct store *store, const char *save, const char *path)
{
    char whole[PATH_MAX];
    struct found found;
    if (path_join(whole, save, path) < 0 || node_resolve(store, whole, &found) < 0)
        return (struct stat){0};
    node_forget(store, found.node, 1);
    return found.status;
}
