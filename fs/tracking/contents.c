#include "fs/tracking/contents.h"

#include <fcntl.h>
#include <string.h>

#include "fs/system/file_writes.h"
#include "fs/system/holes.h"

#define BLOCK MIB

int contents_open(int directory, const char *name)
{
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int file = openat(directory, name, flags | O_NOATIME);
    if (file < 0 && errno == EPERM)
        file = openat(directory, name, flags);
    return file < 0 ? -errno : file;
}

int contents_are_readable(int directory, const char *name, struct progress *progress)
{
    AUTO_CLOSE int file = contents_open(directory, name);
    struct stat status;
    if (file < 0)
        return file != -EACCES && file != -EPERM && file != -EIO;
    if (fstat(file, &status) < 0)
        return 0;
    uint8_t buffer[16 * KIB];
    struct data_run run = {0};
    ssize_t length = 1;
    for (uint64_t at = 0; length > 0; at += length) {
        TRY(progress_report(progress, "reading", at, status.st_size));
        data_run_follow(&run, file, at, status.st_size);
        at = greatest(at, run.start);
        length = pread(file, buffer, least(sizeof buffer, run.end - at), (off_t)at);
    }
    return length == 0;
}

struct reading {
    struct store *store;
    struct handle *handle;
};

static void reading_close(struct reading *reading)
{
    if (reading->handle)
        area_release(reading->store, reading->handle);
}

/* As data_run_follow, for an area. */
static int follow_stored(const struct reading *reading, struct data_run *run, uint64_t at,
                         uint64_t size)
{
    if (at < run->end)
        return 0;
    *run = (struct data_run){size, size};
    int64_t data = area_seek(reading->store, reading->handle, at, SEEK_DATA);
    if (data == -ENXIO)
        return 0;
    int64_t hole = data < 0 ? data : area_seek(reading->store, reading->handle, data, SEEK_HOLE);
    if (hole < 0)
        return (int)hole;
    *run = (struct data_run){data, hole};
    return 0;
}

int contents_equal(struct store *store, struct node *node, int file, uint64_t size,
                   struct progress *progress)
{
    AUTO(reading_close) struct reading reading = {.store = store};
    size_t block = least(size, BLOCK);
    AUTO_FREE uint8_t *plain = malloc(2 * block + 1);
    if (!plain)
        return -ENOMEM;
    uint8_t *stored = plain + block;
    TRY(area_open(store, node, O_RDONLY, 0, &reading.handle));
    struct data_run plain_run = {0};
    struct data_run stored_run = {0};
    for (uint64_t at = 0; at < size;) {
        TRY(progress_report(progress, "comparing", at, size));
        data_run_follow(&plain_run, file, at, size);
        /* What cannot be read is not known to be equal. */
        if (follow_stored(&reading, &stored_run, at, size) < 0)
            return 0;
        size_t wanted = data_runs_next(&plain_run, &stored_run, &at, block);
        if (!wanted)
            break;
        ssize_t length = pread(file, plain, wanted, (off_t)at);
        if (length <= 0 || area_read(store, reading.handle, stored, length, at) != length ||
            memcmp(plain, stored, length) != 0)
            return 0;
        at += length;
    }
    return 1;
}

int contents_copy_in(struct store *store, struct handle *handle, int file, uint64_t size,
                     struct progress *progress, bool *unreadable)
{
    AUTO_FREE uint8_t *buffer = malloc(least(size, BLOCK) + 1);
    if (!buffer)
        return -ENOMEM;
    struct data_run run = {0};
    for (uint64_t at = 0; at < size;) {
        data_run_follow(&run, file, at, size);
        at = greatest(at, run.start);
        if (at == size)
            break;
        TRY(progress_report(progress, "reading", at, size));
        ssize_t length = pread(file, buffer, least(BLOCK, run.end - at), (off_t)at);
        *unreadable = length < 0;
        if (length <= 0)
            return length ? -errno : -EAGAIN;
        int wants_spill = area_write(store, handle, (struct view){buffer, length}, at);
        TRY(wants_spill);
        if (wants_spill)
            area_spill(store);
        at += length;
    }
    return 0;
}

int contents_copy_out(struct store *store, struct node *node, int file, uint64_t size,
                      struct progress *progress)
{
    AUTO(reading_close) struct reading reading = {.store = store};
    AUTO_FREE uint8_t *buffer = malloc(least(size, BLOCK) + 1);
    if (!buffer)
        return -ENOMEM;
    TRY(area_open(store, node, O_RDONLY, 0, &reading.handle));
    struct data_run run = {0};
    for (uint64_t at = 0; at < size;) {
        TRY(follow_stored(&reading, &run, at, size));
        at = greatest(at, run.start);
        if (at == size)
            return ftruncate(file, (off_t)size) < 0 ? -errno : 0;
        TRY(progress_report(progress, "writing", at, size));
        ssize_t length = area_read(store, reading.handle, buffer, least(BLOCK, run.end - at), at);
        if (length <= 0)
            return length ? (int)length : -ECORRUPT;
        TRY(file_write_all(file, (struct view){buffer, length}, at));
        at += length;
    }
    return 0;
}
