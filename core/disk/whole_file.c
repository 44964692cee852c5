/* Reading and replacing small files in one piece, on any disk. */
#include "core/disk/disk.h"

#include <stdio.h>
#include <string.h>

static int read_all(struct disk *disk, int file, size_t most, struct bytes *contents)
{
    uint64_t size;
    TRY(disk->size(disk, file, &size));
    if (size > most)
        return -EFBIG;
    uint8_t *room = bytes_room(contents, size);
    if (!room)
        return -ENOMEM;
    ssize_t got = disk->read(disk, file, room, size, 0);
    if (got < 0)
        return (int)got;
    contents->size += got;
    return 0;
}

int disk_read_file(struct disk *disk, const char *name, size_t most, struct bytes *contents)
{
    int file = disk->open(disk, name, DISK_READ);
    TRY(file);
    int error = read_all(disk, file, most, contents);
    disk->close(disk, file);
    return error;
}

int disk_replace_file(struct disk *disk, const char *name, struct view contents,
                      enum sync_reason reason)
{
    char draft[64];
    snprintf(draft, sizeof draft, "%s" DISK_DRAFT_SUFFIX, name);
    return disk_replace_file_by(disk, draft, name, contents, reason);
}

int disk_replace_file_by(struct disk *disk, const char *draft, const char *name,
                         struct view contents, enum sync_reason reason)
{
    int file = disk->open(disk, draft, DISK_CREATE);
    TRY(file);
    int error = disk->write(disk, file, contents, 0);
    if (!error)
        error = disk->sync(disk, file, reason);
    disk->close(disk, file);
    if (!error)
        error = disk->rename(disk, draft, name);
    if (error)
        disk->unlink(disk, draft);
    return error;
}

int disk_evict_file(struct disk *disk, const char *name)
{
    int file = disk->open(disk, name, DISK_READ_AFRESH);
    TRY(file);
    disk->close(disk, file);
    return 0;
}

static int measure_and_close(struct disk *disk, int file, uint64_t *size)
{
    int error = disk->size(disk, file, size);
    disk->close(disk, file);
    return error;
}

int disk_file_size(struct disk *disk, const char *name, enum disk_mode mode, uint64_t *size)
{
    int file = disk->open(disk, name, mode);
    return file < 0 ? file : measure_and_close(disk, file, size);
}

int disk_measure_file(struct disk *disk, const char *name, uint64_t *size)
{
    *size = 0;
    int file = disk->open(disk, name, DISK_READ);
    return file < 0 ? 0 : measure_and_close(disk, file, size);
}

struct measure {
    struct disk *disk;
    uint64_t bytes;
};

static int measure_file(void *context, const char *name)
{
    struct measure *measure = context;
    uint64_t size = 0;
    if (strcmp(name, RESERVE_NAME) != 0)
        TRY(disk_measure_file(measure->disk, name, &size));
    measure->bytes += size;
    return 0;
}

int disk_measure(struct disk *disk, uint64_t *bytes)
{
    struct measure measure = {disk, 0};
    TRY(disk->list(disk, measure_file, &measure));
    *bytes = measure.bytes;
    return 0;
}
