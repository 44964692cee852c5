#include "fs/tracking/contents.h"

#include <fcntl.h>
#include <string.h>

#include "fs/system/file_writes.h"

#define BLOCK MIB

int contents_open(int directory, const char *name)
{
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int file = openat(directory, name, flags | O_NOATIME);
    if (file < 0 && errno == EPERM)
        file = openat(directory, name, flags);
    return file < 0 ? -errno : file;
}

bool contents_are_readable(int directory, const char *name)
{
    AUTO_CLOSE int file = contents_open(directory, name);
    if (file < 0)
        return file != -EACCES && file != -EPERM && file != -EIO;
    uint8_t buffer[16 * KIB];
    ssize_t length = 1;
    while (length > 0)
        length = read(file, buffer, sizeof buffer);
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

int contents_equal(struct store *store, struct node *node, int file, uint64_t size)
{
    AUTO(reading_close) struct reading reading = {.store = store};
    size_t block = least(size, BLOCK);
    AUTO_FREE uint8_t *plain = malloc(2 * block + 1);
    if (!plain)
        return -ENOMEM;
    uint8_t *stored = plain + block;
    TRY(area_open(store, node, O_RDONLY, 0, &reading.handle));
    for (uint64_t at = 0; at < size;) {
        ssize_t length = pread(file, plain, least(block, size - at), (off_t)at);
        /* What cannot be read is not known to be equal. */
        if (length <= 0 || area_read(store, reading.handle, stored, length, at) != length ||
            memcmp(plain, stored, length) != 0)
            return 0;
        at += length;
    }
    return 1;
}

/* Narrows the range to its first run of data. It is left empty if there is none. */
static void find_plain_data(int file, uint64_t *from, uint64_t *to)
{
    off_t data = lseek(file, (off_t)*from, SEEK_DATA);
    if (data < 0 && errno == ENXIO)
        *from = *to;
    if (data < 0)
        return;
    off_t hole = lseek(file, data, SEEK_HOLE);
    *from = least(data, *to);
    if (hole > data)
        *to = least(hole, *to);
}

int contents_copy_in(struct store *store, struct handle *handle, int file, uint64_t size,
                     struct progress *progress, bool *unreadable)
{
    AUTO_FREE uint8_t *buffer = malloc(least(size, BLOCK) + 1);
    if (!buffer)
        return -ENOMEM;
    uint64_t at = 0;
    uint64_t data_end = 0;
    while (at < size) {
        if (at == data_end) {
            data_end = size;
            find_plain_data(file, &at, &data_end);
            continue;
        }
        TRY(progress_report(progress, "reading", at, size));
        ssize_t length = pread(file, buffer, least(BLOCK, data_end - at), (off_t)at);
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

int contents_copy_out(struct store *store, struct node *node, int file, uint64_t size)
{
    AUTO(reading_close) struct reading reading = {.store = store};
    AUTO_FREE uint8_t *buffer = malloc(least(size, BLOCK) + 1);
    if (!buffer)
        return -ENOMEM;
    TRY(area_open(store, node, O_RDONLY, 0, &reading.handle));
    for (uint64_t at = 0; at < size;) {
        int64_t data = area_seek(store, reading.handle, at, SEEK_DATA);
        if (data == -ENXIO)
            return ftruncate(file, (off_t)size) < 0 ? -errno : 0;
        int64_t hole = data < 0 ? data : area_seek(store, reading.handle, data, SEEK_HOLE);
        if (hole < 0)
            return (int)hole;
        for (at = data; at < (uint64_t)hole;) {
            ssize_t length = area_read(store, reading.handle, buffer, least(BLOCK, hole - at), at);
            if (length <= 0)
                return length ? (int)length : -ECORRUPT;
            TRY(file_write_all(file, (struct view){buffer, length}, at));
            at += length;
        }
    }
    return 0;
}
