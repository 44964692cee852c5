/* Reading and replacing small files in one piece, on any disk. */
#include "core/disk/disk.h"

#include <stdio.h>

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
