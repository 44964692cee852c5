/* The calls of a struct disk that take a file's number, which is its HANDLE: Microsoft promises
 * that only 32 bits of one matter. */
#ifndef TRACTFS_WINDOWS_OPEN_FILES_H
#define TRACTFS_WINDOWS_OPEN_FILES_H

#include "core/disk/disk.h"
#include "core/os/windows/paths.h"

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

static inline HANDLE handle_of(int file)
{
    return LongToHandle(file); /* NOLINT(performance-no-int-to-ptr) */
}

/* Gives the number, and -ECORRUPT for a directory. */
int open_file_at(const wchar_t *path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags);
void open_file_close(struct disk *disk, int file);
ssize_t open_file_read(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset);
int open_file_write(struct disk *disk, int file, struct view data, uint64_t offset);
int open_file_size(struct disk *disk, int file, uint64_t *size);
int open_file_resize(struct disk *disk, int file, uint64_t size);
int open_file_sync(struct disk *disk, int file, enum sync_reason reason);

#endif
