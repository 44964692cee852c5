#include "core/os/windows/open_files.h"

#define TRANSFER_MAX (16 * MIB)

/* Reparse points are followed, since OneDrive's files are such. */
int open_file_at(const wchar_t *path, DWORD access, DWORD sharing, DWORD disposition, DWORD flags)
{
    DWORD waited = 0;
    do {
        HANDLE file = CreateFileW(path, access, sharing, NULL, disposition,
                                  FILE_ATTRIBUTE_NORMAL | flags, NULL);
        if (file != INVALID_HANDLE_VALUE)
            return HandleToLong(file);
        if (path_is_directory(path))
            return -ECORRUPT;
    } while (should_retry(&waited));
    return last_error();
}

void open_file_close(struct disk *disk, int file)
{
    (void)disk;
    CloseHandle(handle_of(file));
}

/* Gives the bytes moved, which are 0 at the end of the file. Each call waits for an event of its
 * own, since the file's handle is signalled when any thread's call ends. */
static ssize_t transfer(int file, void *buffer, size_t size, uint64_t offset, bool writes)
{
    OVERLAPPED call = {.Offset = (DWORD)offset,
                       .OffsetHigh = (DWORD)(offset >> 32),
                       .hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    if (!call.hEvent)
        return -ENOMEM;
    HANDLE handle = handle_of(file);
    DWORD wanted = (DWORD)least(size, TRANSFER_MAX), moved = 0;
    DWORD waited = 0;
    BOOL is_done;
    do {
        is_done = writes ? WriteFile(handle, buffer, wanted, NULL, &call)
                         : ReadFile(handle, buffer, wanted, NULL, &call);
        if (is_done || GetLastError() == ERROR_IO_PENDING)
            is_done = GetOverlappedResult(handle, &call, &moved, TRUE);
    } while (!is_done && should_retry(&waited));
    int error = is_done || GetLastError() == ERROR_HANDLE_EOF ? 0 : last_error();
    CloseHandle(call.hEvent);
    return error ? error : (ssize_t)moved;
}

ssize_t open_file_read(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset)
{
    (void)disk;
    size_t done = 0;
    while (done < size) {
        ssize_t got = transfer(file, (char *)buffer + done, size - done, offset + done, false);
        if (got < 0)
            return got == -ENOMEM ? -ENOMEM : -EIO;
        if (got == 0)
            break;
        done += got;
    }
    return (ssize_t)done;
}

int open_file_write(struct disk *disk, int file, struct view data, uint64_t offset)
{
    uint64_t length;
    TRY(open_file_size(disk, file, &length));
    /* No write leaves a hole. If one would, an older copy of the file has been put in its place. */
    if (length < offset)
        return -EREMOVED;
    for (size_t done = 0; done < data.size;) {
        ssize_t put =
            transfer(file, (void *)(data.data + done), data.size - done, offset + done, true);
        if (put <= 0)
            return put ? (int)put : -EIO;
        done += put;
    }
    return 0;
}

int open_file_size(struct disk *disk, int file, uint64_t *size)
{
    (void)disk;
    LARGE_INTEGER length = {.QuadPart = 0};
    int error = result_of_call(GetFileSizeEx(handle_of(file), &length));
    *size = length.QuadPart;
    return error;
}

int open_file_resize(struct disk *disk, int file, uint64_t size)
{
    (void)disk;
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
    for (DWORD waited = 0;
         !SetFileInformationByHandle(handle_of(file), FileEndOfFileInfo, &end, sizeof end);)
        if (!should_retry(&waited))
            return last_error();
    return 0;
}

/* By Microsoft's "File Caching", FlushFileBuffers stores the file's metadata as well as its bytes.
 * It needs a handle that may write, which fsync does not. */
int open_file_sync(struct disk *disk, int file, enum sync_reason reason)
{
    (void)disk;
    (void)reason;
    if (FlushFileBuffers(handle_of(file)))
        return 0;
    if (GetLastError() != ERROR_ACCESS_DENIED)
        return last_error();
    HANDLE writable = ReOpenFile(handle_of(file), GENERIC_WRITE, SHARE_ALL, 0);
    if (writable == INVALID_HANDLE_VALUE)
        return last_error();
    int error = result_of_call(FlushFileBuffers(writable));
    CloseHandle(writable);
    return error;
}
