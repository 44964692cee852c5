/* The disk that a real store has: a locked directory. */
#include "core/os/linux/directory_disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/base/clock.h"

#define EARLY_WRITEBACK (128 * KIB)
#define LOCK_NAME "lock"
#define LOCK_ATTEMPTS 20
#define LOCK_PAUSE (25 * MILLISECOND)

static int directory_of(struct disk *disk)
{
    return directory_disk_of(disk)->directory;
}

/* The lock file is the store's mark: a directory that lacks it, or has another, is not the store
 * that was opened, and some other process may be writing there. Moving the store changes nothing.
 */
static int confirm(struct disk *disk)
{
    const struct directory_disk *self = directory_disk_of(disk);
    struct stat held, named;
    if (self->lock_file < 0) {
        TRY(result_of_call(fstat(self->directory, &held)));
        return held.st_nlink ? 0 : -EREMOVED;
    }
    if (fstat(self->lock_file, &held) < 0 ||
        fstatat(self->directory, LOCK_NAME, &named, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || errno == ESTALE ? -EREMOVED : -errno;
    return named.st_ino == held.st_ino ? 0 : -EREMOVED;
}

/* A stranger's store may hold symlinks, FIFOs and devices under the names that we open. */
int directory_open_file(struct directory_disk *disk, const char *name, int flags)
{
    int directory = disk->directory;
    if (disk->reserve_directory >= 0 && strcmp(name, RESERVE_NAME) == 0)
        directory = disk->reserve_directory;
    if (flags & O_CREAT)
        TRY(confirm(&disk->disk));
    int file = openat(directory, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (file < 0 && (errno == ELOOP || errno == EISDIR || errno == ENXIO))
        return -ECORRUPT;
    TRY(result_of_call(file));
    struct stat status;
    int error = result_of_call(fstat(file, &status));
    if (!error && !S_ISREG(status.st_mode))
        error = -ECORRUPT;
    if (!error && (flags & O_CREAT) && disk->adopt)
        error = result_of_call(fchown(file, disk->uid, disk->gid));
    if (error)
        close(file);
    return error ? error : file;
}

static int open_file(struct disk *disk, const char *name, enum disk_mode mode)
{
    static const int flags[] = {[DISK_READ] = O_RDONLY,
                                [DISK_READ_AFRESH] = O_RDONLY,
                                [DISK_UPDATE] = O_RDWR,
                                [DISK_CREATE] = O_RDWR | O_CREAT | O_TRUNC};
    int file = directory_open_file(directory_disk_of(disk), name, flags[mode]);
    /* This drops the clean pages, and keeps those that are still to be written. */
    if (file >= 0 && mode == DISK_READ_AFRESH)
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return file;
}

static void close_file(struct disk *disk, int file)
{
    (void)disk;
    close(file);
}

static ssize_t read_fully(int file, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(file, (char *)buffer + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            return errno == ENOMEM ? -ENOMEM : -EIO;
        if (got == 0)
            break;
        done += got;
    }
    return (ssize_t)done;
}

static ssize_t read_file(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset)
{
    (void)disk;
    ssize_t got = read_fully(file, buffer, size, offset);
    if (got != -EIO)
        return got;
    /* The kernel reads ahead in units of many pages, and one bad sector fails its whole unit, which
     * can be more than parity restores. From here on it reads this file a page at a time. */
    posix_fadvise(file, 0, 0, POSIX_FADV_RANDOM);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return read_fully(file, buffer, size, offset);
}

/* No write leaves a hole. If one would, an older copy of the file has been put in its place. */
static int require_length(int file, uint64_t length)
{
    off_t end = lseek(file, 0, SEEK_END);
    TRY(result_of_call(end));
    return (uint64_t)end < length ? -EREMOVED : 0;
}

static int write_file(struct disk *disk, int file, struct view data, uint64_t offset)
{
    (void)disk;
    TRY(require_length(file, offset));
    for (size_t done = 0; done < data.size;) {
        ssize_t put = TEMP_FAILURE_RETRY(
            pwrite(file, data.data + done, data.size - done, (off_t)(offset + done)));
        TRY(result_of_call(put));
        done += put;
    }
    /* Only a hint, so that the sync that follows has less to wait for. */
    if (data.size >= EARLY_WRITEBACK)
        sync_file_range(file, (off_t)offset, (off_t)data.size, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static int file_size(struct disk *disk, int file, uint64_t *size)
{
    (void)disk;
    struct stat status;
    TRY(result_of_call(fstat(file, &status)));
    *size = status.st_size;
    return 0;
}

static int truncate_file(struct disk *disk, int file, uint64_t size)
{
    (void)disk;
    return result_of_call(ftruncate(file, (off_t)size));
}

/* A sync succeeds on a file that has lost its name, though nobody will find it again. */
static int sync_file(struct disk *disk, int file, enum sync_reason reason)
{
    (void)reason;
    TRY(result_of_call(fdatasync(file)));
    struct stat status;
    TRY(result_of_call(fstat(file, &status)));
    return status.st_nlink ? confirm(disk) : -EREMOVED;
}

static int sync_names(struct disk *disk, enum sync_reason reason)
{
    (void)reason;
    TRY(confirm(disk));
    return result_of_call(fsync(directory_of(disk)));
}

static int rename_file(struct disk *disk, const char *from, const char *to)
{
    return result_of_call(renameat(directory_of(disk), from, directory_of(disk), to));
}

static int unlink_file(struct disk *disk, const char *name)
{
    return result_of_call(unlinkat(directory_of(disk), name, 0));
}

static int list_files(struct disk *disk, int (*visit)(void *context, const char *name),
                      void *context)
{
    int descriptor = openat(directory_of(disk), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TRY(result_of_call(descriptor));
    DIR *directory = fdopendir(descriptor);
    if (!directory) {
        close(descriptor);
        return -ENOMEM;
    }
    int error = 0;
    while (!error) {
        errno = 0;
        struct dirent *entry = readdir(directory);
        if (!entry) {
            error = -errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            error = visit(context, entry->d_name);
    }
    closedir(directory);
    return error;
}

static int free_space(struct disk *disk, struct statvfs *space)
{
    return result_of_call(fstatvfs(directory_of(disk), space));
}

static void destroy(struct disk *disk)
{
    struct directory_disk *self = directory_disk_of(disk);
    cleanup_close(&self->reserve_directory);
    cleanup_close(&self->lock_file);
    close(self->directory);
    free(self);
}

/* -EBUSY if it is held. */
static int take_lock(int descriptor, bool read_only, const char *path, struct fault *fault)
{
    if (flock(descriptor, (read_only ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
        return 0;
    int error = -errno;
    if (error == -EWOULDBLOCK)
        return fail(fault, -EBUSY, "the store %s is in use by another process", path);
    return fail(fault, error, "cannot lock the store %s: %s", path, strerror(-error));
}

/* The directory's lock is held, so no process here has this one, unless it is just dying. */
static int take_file_lock(int file, bool read_only, const char *path, struct fault *fault)
{
    for (unsigned attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        int error = take_lock(file, read_only, path, fault);
        if (error != -EBUSY)
            return error;
        sleep_for(LOCK_PAUSE);
    }
    return fail(fault, -EUSERS, "the store %s is in use by another machine; unmount it there first",
                path);
}

/* A game under Wine or Proton holds a record lock, which flock neither sees nor stops. So both
 * kinds are taken. On some network filesystems a flock is a record lock, and may stand in the way
 * of this process's own: hence the look before it is taken. */
static int take_both_locks(int file, bool read_only, const char *path, struct fault *fault)
{
    struct flock wanted = {.l_type = read_only ? F_RDLCK : F_WRLCK}, found = wanted;
    bool was_held = fcntl(file, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK;
    TRY(take_file_lock(file, read_only, path, fault));
    if (fcntl(file, F_OFD_SETLK, &wanted) < 0 && was_held)
        return fail(fault, -EBUSY, "the store %s is in use by another process", path);
    return 0;
}

int disk_make_directory(const char *path, struct fault *fault)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    int error = -errno;
    return fail(fault, error, "cannot make the directory %s: %s", path, strerror(-error));
}

void disk_finish_directory(const char *path)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int parent = openat(directory, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fchmod(directory, 0700);
    fsync(parent);
}

bool disk_directory_has(const char *path, bool (*test)(const char *name))
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(directory));)
        found = test(entry->d_name);
    closedir(directory);
    return found;
}

int disk_open_directory(const char *path, bool read_only, struct disk **disk, struct fault *fault)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (directory < 0 || fstat(directory, &status) < 0) {
        int error = -errno;
        return fail(fault, error, "cannot open the store %s: %s%s", path, strerror(-error),
                    error == -ENOENT ? "; 'tractfs init' makes one" : "");
    }
    TRY(take_lock(directory, read_only, path, fault));
    struct directory_disk *opened = malloc(sizeof *opened + strlen(path) + 1);
    if (!opened)
        return fail(fault, -ENOMEM, "cannot open the store %s: %s", path, strerror(ENOMEM));
    *opened = (struct directory_disk){.disk = {.path = opened->path,
                                               .open = open_file,
                                               .close = close_file,
                                               .read = read_file,
                                               .write = write_file,
                                               .size = file_size,
                                               .truncate = truncate_file,
                                               .sync = sync_file,
                                               .sync_names = sync_names,
                                               .rename = rename_file,
                                               .unlink = unlink_file,
                                               .list = list_files,
                                               .reserve = reserve_file_resize,
                                               .space = free_space,
                                               .destroy = destroy,
                                               .confirm = confirm},
                                      .directory = take_descriptor(&directory),
                                      .lock_file = -1,
                                      .reserve_directory = -1,
                                      .adopt = geteuid() == 0 && status.st_uid != 0,
                                      .uid = status.st_uid,
                                      .gid = status.st_gid};
    memcpy(opened->path, path, strlen(path) + 1);
    *disk = &opened->disk;
    return 0;
}

int disk_claim(struct disk *disk, bool read_only, struct fault *fault)
{
    struct directory_disk *self = directory_disk_of(disk);
    /* NFS gives an exclusive lock only on a file that is open for writing. */
    int file = directory_open_file(self, LOCK_NAME, read_only ? O_RDONLY : O_RDWR | O_CREAT);
    /* No writer holds a file that is not there, and a full disk must not keep a store shut. */
    bool can_do_without = read_only ? file == -ENOENT : file == -ENOSPC;
    if (file < 0 && !can_do_without)
        return fail(fault, file, "cannot open the store %s: its file '" LOCK_NAME "': %s",
                    disk->path,
                    file == -ECORRUPT ? "it is not a regular file; remove it" : strerror(-file));
    self->lock_file = file;
    if (file >= 0)
        TRY(take_both_locks(file, read_only, disk->path, fault));
    reserve_file_locate(self, read_only);
    return 0;
}
