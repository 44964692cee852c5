/* The disk that a real store has on Windows: a locked directory. */
#include <wchar.h>

#include "core/base/hash.h"
#include "core/os/windows/open_files.h"

#define LOCK_NAME "lock"
/* A lock keeps others from reading its bytes, so it lies beyond the end, which is allowed. */
#define LOCK_OFFSET (1U << 30)
#define LOCK_ATTEMPTS 20
#define LOCK_PAUSE_MILLISECONDS 25
/* What a removed file is called until its last handle closes. */
#define REMOVED_PREFIX ".tractfs-removed-"

struct directory_disk {
    struct disk disk;
    wchar_t *directory;
    HANDLE writer_mark; /* NULL for a reader */
    int lock_file;      /* negative if none is held */
    bool is_hollow;     /* the reserve's file takes no room here; the reserve's lock */
    char path[];
};

static struct directory_disk *self_of(struct disk *disk)
{
    return (struct directory_disk *)disk;
}

/* Without FILE_FLAG_OVERLAPPED a handle serves one call at a time, so a read would wait for another
 * thread's flush. */
static int open_named(struct disk *disk, const char *name, DWORD access, DWORD sharing,
                      DWORD disposition)
{
    AUTO_FREE wchar_t *path = NULL;
    TRY(path_join(self_of(disk)->directory, name, &path));
    return open_file_at(path, access, sharing, disposition, FILE_FLAG_OVERLAPPED);
}

/* Windows has no call that drops a file from its cache, so no read is truly afresh. A file is
 * emptied by hand, since CREATE_ALWAYS refuses one that is hidden. */
static int open_file(struct disk *disk, const char *name, enum disk_mode mode)
{
    bool writes = mode == DISK_UPDATE || mode == DISK_CREATE;
    int file = open_named(disk, name, GENERIC_READ | (writes ? GENERIC_WRITE : 0), SHARE_ALL,
                          mode == DISK_CREATE ? OPEN_ALWAYS : OPEN_EXISTING);
    int error = file >= 0 && mode == DISK_CREATE ? open_file_resize(disk, file, 0) : 0;
    if (error)
        open_file_close(disk, file);
    return error ? error : file;
}

/* Microsoft documents no flush of a directory. What it does promise is used elsewhere: flushing a
 * file stores its metadata, and a move is written through. NTFS flushes a directory all the same,
 * so this asks, and a filesystem may refuse. */
static int flush_directory(const wchar_t *path)
{
    HANDLE directory = CreateFileW(path, GENERIC_WRITE, SHARE_ALL, NULL, OPEN_EXISTING,
                                   FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (directory == INVALID_HANDLE_VALUE)
        return last_error() == -ENOENT ? -EREMOVED : 0;
    int error = result_of_call(FlushFileBuffers(directory));
    CloseHandle(directory);
    return error == -EACCES || error == -EINVAL || error == -EOPNOTSUPP ? 0 : error;
}

static int sync_names(struct disk *disk, enum sync_reason reason)
{
    (void)reason;
    return flush_directory(self_of(disk)->directory);
}

static int rename_file(struct disk *disk, const char *from, const char *to)
{
    AUTO_FREE wchar_t *source = NULL;
    AUTO_FREE wchar_t *target = NULL;
    TRY(path_join(self_of(disk)->directory, from, &source));
    TRY(path_join(self_of(disk)->directory, to, &target));
    return path_move(source, target);
}

/* The file goes when its last handle closes. */
static int mark_for_deletion(struct disk *disk, const char *name, DWORD sharing)
{
    AUTO_FREE wchar_t *path = NULL;
    TRY(path_join(self_of(disk)->directory, name, &path));
    HANDLE file = CreateFileW(path, DELETE, sharing, NULL, OPEN_EXISTING,
                              FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return last_error();
    CloseHandle(file);
    return 0;
}

/* A file that is deleted while it is open keeps its name, which can then be neither opened nor made
 * anew. So such a file gives up its name first. */
static int unlink_file(struct disk *disk, const char *name)
{
    int error = mark_for_deletion(disk, name, 0);
    uint64_t number;
    if (error != -EBUSY || !os_random(&number))
        return error;
    char removed[64];
    snprintf(removed, sizeof removed, REMOVED_PREFIX "%016llx", (unsigned long long)number);
    TRY(rename_file(disk, name, removed));
    mark_for_deletion(disk, removed, SHARE_ALL);
    return 0;
}

struct listing {
    struct disk *disk;
    int (*visit)(void *context, const char *name);
    void *context;
};

/* A crash can leave a removed file behind, and a writer that meets one deletes it. */
static int visit_unless_removed(void *context, const char *name)
{
    const struct listing *listing = context;
    if (strncmp(name, REMOVED_PREFIX, strlen(REMOVED_PREFIX)) != 0)
        return listing->visit(listing->context, name);
    if (self_of(listing->disk)->writer_mark)
        mark_for_deletion(listing->disk, name, 0);
    return 0;
}

static int list_files(struct disk *disk, int (*visit)(void *context, const char *name),
                      void *context)
{
    return path_list_names(self_of(disk)->directory, visit_unless_removed,
                           &(struct listing){disk, visit, context});
}

static int free_space(struct disk *disk, struct statvfs *space)
{
    /* A share's path must end in a backslash here. */
    AUTO_FREE wchar_t *path = NULL;
    TRY(path_join(self_of(disk)->directory, "", &path));
    ULARGE_INTEGER available, total;
    if (!GetDiskFreeSpaceExW(path, &available, &total, NULL))
        return last_error();
    *space =
        (struct statvfs){.f_frsize = 1, .f_blocks = total.QuadPart, .f_bavail = available.QuadPart};
    return 0;
}

/* Setting the end of a file allocates its clusters without writing them. Where that did not happen,
 * as for a compressed or sparse file, it is left empty. */
static int allocate(struct disk *disk, int file, uint64_t size)
{
    TRY(open_file_resize(disk, file, size));
    FILE_STANDARD_INFO sizes;
    if (!GetFileInformationByHandleEx(handle_of(file), FileStandardInfo, &sizes, sizeof sizes))
        return last_error();
    BY_HANDLE_FILE_INFORMATION facts;
    if (!GetFileInformationByHandle(handle_of(file), &facts))
        return last_error();
    self_of(disk)->is_hollow =
        (uint64_t)sizes.AllocationSize.QuadPart < size ||
        facts.dwFileAttributes & (FILE_ATTRIBUTE_COMPRESSED | FILE_ATTRIBUTE_SPARSE_FILE);
    return self_of(disk)->is_hollow ? open_file_resize(disk, file, 0) : 0;
}

static int resize_reserve(struct disk *disk, uint64_t size)
{
    if (!self_of(disk)->is_hollow) {
        int file =
            open_named(disk, RESERVE_NAME, GENERIC_READ | GENERIC_WRITE, SHARE_ALL, OPEN_ALWAYS);
        TRY(file);
        int error = allocate(disk, file, size);
        open_file_close(disk, file);
        if (error || !self_of(disk)->is_hollow)
            return error ? error : RESERVE_ALLOCATED;
    }
    struct statvfs space = {0};
    TRY(free_space(disk, &space));
    return space.f_blocks && space_available(&space) < size ? -ENOSPC : RESERVE_HOLLOW;
}

static void destroy(struct disk *disk)
{
    struct directory_disk *self = self_of(disk);
    if (self->lock_file >= 0) {
        /* Windows may take its time over a lock that is only closed. */
        UnlockFileEx(handle_of(self->lock_file), 0, 1, 0, &(OVERLAPPED){.Offset = LOCK_OFFSET});
        open_file_close(disk, self->lock_file);
    }
    if (self->writer_mark)
        CloseHandle(self->writer_mark);
    free(self->directory);
    free(self);
}

/* The directory takes its parent's permissions, and a user's own folders are private. */
int disk_make_directory(const char *path, struct fault *fault)
{
    AUTO_FREE wchar_t *wide = NULL;
    int error = path_widen(path, &wide);
    if (!error && GetFileAttributesW(wide) == INVALID_FILE_ATTRIBUTES)
        error = result_of_call(CreateDirectoryW(wide, NULL));
    if (!error || error == -EEXIST)
        return 0;
    return fail(fault, error, "cannot make the directory %s: %s", path, strerror(-error));
}

void disk_finish_directory(const char *path)
{
    AUTO_FREE char *parent = malloc(strlen(path) + sizeof "/..");
    AUTO_FREE wchar_t *wide = NULL;
    if (parent && sprintf(parent, "%s/..", path) > 0 && path_widen(parent, &wide) == 0)
        flush_directory(wide);
}

static int stop_if_passes(void *context, const char *name)
{
    bool (**test)(const char *name) = context;
    return (*test)(name);
}

bool disk_directory_has(const char *path, bool (*test)(const char *name))
{
    AUTO_FREE wchar_t *wide = NULL;
    return path_widen(path, &wide) == 0 && path_list_names(wide, stop_if_passes, &test) > 0;
}

/* Windows cannot lock a directory, and one that is not yet a store must get no lock file. So its
 * writer holds an event that is named after the path, and that goes when the process does. */
static int mark_writer(struct directory_disk *self)
{
    AUTO_FREE wchar_t *path = NULL;
    TRY(path_join(self->directory, "", &path));
    struct view folded = {(const uint8_t *)_wcslwr(path), wcslen(path) * sizeof *path};
    char name[64];
    snprintf(name, sizeof name, "tractfs-%016llx", (unsigned long long)hash_short(folded, 0));
    self->writer_mark = CreateEventA(NULL, TRUE, FALSE, name);
    if (!self->writer_mark)
        return GetLastError() == ERROR_ACCESS_DENIED ? -EBUSY : last_error();
    return GetLastError() == ERROR_ALREADY_EXISTS ? -EBUSY : 0;
}

static int take_directory(struct directory_disk *self, bool read_only)
{
    TRY(path_widen(self->path, &self->directory));
    DWORD attributes = GetFileAttributesW(self->directory);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return last_error();
    if (!(attributes & FILE_ATTRIBUTE_DIRECTORY))
        return -ENOTDIR;
    return read_only ? 0 : mark_writer(self);
}

static int refuse(const char *path, int error, struct fault *fault)
{
    if (error == -EBUSY)
        return fail(fault, error, "the store %s is in use by another process", path);
    return fail(fault, error, "cannot open the store %s: %s", path, strerror(-error));
}

int disk_open_directory(const char *path, bool read_only, struct disk **disk, struct fault *fault)
{
    struct directory_disk *self = calloc(1, sizeof *self + strlen(path) + 1);
    if (!self)
        return refuse(path, -ENOMEM, fault);
    self->lock_file = -1;
    self->disk = (struct disk){.path = memcpy(self->path, path, strlen(path) + 1),
                               .open = open_file,
                               .close = open_file_close,
                               .read = open_file_read,
                               .write = open_file_write,
                               .size = open_file_size,
                               .truncate = open_file_resize,
                               .sync = open_file_sync,
                               .sync_names = sync_names,
                               .rename = rename_file,
                               .unlink = unlink_file,
                               .list = list_files,
                               .reserve = resize_reserve,
                               .space = free_space,
                               .destroy = destroy};
    int error = take_directory(self, read_only);
    if (error) {
        destroy(&self->disk);
        return refuse(path, error, fault);
    }
    *disk = &self->disk;
    return 0;
}

/* By LockFileEx's page, the lock of a process that has died can outlast it for a while. */
static int lock(int file, bool read_only)
{
    DWORD flags = LOCKFILE_FAIL_IMMEDIATELY | (read_only ? 0 : LOCKFILE_EXCLUSIVE_LOCK);
    for (unsigned attempt = 1;; attempt++) {
        int error = result_of_call(
            LockFileEx(handle_of(file), flags, 0, 1, 0, &(OVERLAPPED){.Offset = LOCK_OFFSET}));
        if (error != -EBUSY || attempt == LOCK_ATTEMPTS)
            return error;
        Sleep(LOCK_PAUSE_MILLISECONDS);
    }
}

/* While it is open without FILE_SHARE_DELETE, nobody can remove the lock file or its directory. */
int disk_claim(struct disk *disk, bool read_only, struct fault *fault)
{
    int file =
        open_named(disk, LOCK_NAME, GENERIC_READ | (read_only ? 0 : GENERIC_WRITE),
                   FILE_SHARE_READ | FILE_SHARE_WRITE, read_only ? OPEN_EXISTING : OPEN_ALWAYS);
    /* No writer holds a file that is not there, and a full disk must not keep a store shut. */
    if (file == (read_only ? -ENOENT : -ENOSPC))
        return 0;
    self_of(disk)->lock_file = file;
    int error = file < 0 ? file : lock(file, read_only);
    return error ? refuse(disk->path, error, fault) : 0;
}
