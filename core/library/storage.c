#include "core/library/storage.h"

#include <string.h>

struct storage_disk {
    struct disk disk;
    tractfs_storage calls;
    char name[];
};

static const tractfs_storage *calls_of(struct disk *disk)
{
    return &((struct storage_disk *)disk)->calls;
}

static int error_of(int code)
{
    switch (code) {
    case TRACTFS_OK:
        return 0;
    case TRACTFS_NOT_FOUND:
        return -ENOENT;
    case TRACTFS_FULL:
        return -ENOSPC;
    case TRACTFS_NO_MEMORY:
        return -ENOMEM;
    default:
        return -EIO;
    }
}

#define CALL(disk, function, ...)                                                                  \
    error_of(calls_of(disk)->function(calls_of(disk)->context, __VA_ARGS__))

static int open_file(struct disk *disk, const char *name, enum disk_mode mode)
{
    static const int modes[] = {[DISK_READ] = TRACTFS_FILE_READ,
                                [DISK_READ_AFRESH] = TRACTFS_FILE_READ,
                                [DISK_UPDATE] = TRACTFS_FILE_UPDATE,
                                [DISK_CREATE] = TRACTFS_FILE_CREATE};
    int file = -1;
    TRY(CALL(disk, open, name, modes[mode], &file));
    return file < 0 ? -EIO : file;
}

static void close_file(struct disk *disk, int file)
{
    calls_of(disk)->close(calls_of(disk)->context, file);
}

static ssize_t read_file(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset)
{
    size_t got = 0;
    TRY(CALL(disk, read, file, offset, buffer, size, &got));
    return got > size ? -EIO : (ssize_t)got;
}

static int write_file(struct disk *disk, int file, struct view data, uint64_t offset)
{
    return data.size ? CALL(disk, write, file, offset, data.data, data.size) : 0;
}

static int file_size(struct disk *disk, int file, uint64_t *size)
{
    return CALL(disk, size, file, size);
}

static int truncate_file(struct disk *disk, int file, uint64_t size)
{
    return CALL(disk, truncate, file, size);
}

static int sync_file(struct disk *disk, int file, enum sync_reason reason)
{
    (void)reason;
    return CALL(disk, sync, file);
}

static int sync_names(struct disk *disk, enum sync_reason reason)
{
    (void)reason;
    return error_of(calls_of(disk)->sync_names(calls_of(disk)->context));
}

static int rename_file(struct disk *disk, const char *from, const char *to)
{
    return CALL(disk, rename, from, to);
}

static int unlink_file(struct disk *disk, const char *name)
{
    return CALL(disk, remove, name);
}

/* The visitor's own result does not pass through the caller's code, which has other codes. */
struct visiting {
    int (*visit)(void *context, const char *name);
    void *context;
    int result;
};

static int visit_name(void *visitor, const char *name)
{
    struct visiting *visiting = visitor;
    if (!visiting->result)
        visiting->result = visiting->visit(visiting->context, name);
    return visiting->result != 0;
}

static int list_files(struct disk *disk, int (*visit)(void *context, const char *name),
                      void *context)
{
    struct visiting visiting = {visit, context, 0};
    int error = CALL(disk, list, visit_name, &visiting);
    return visiting.result ? visiting.result : error;
}

static int measure_space(struct disk *disk, struct statvfs *space)
{
    uint64_t total = 0, available = 0;
    TRY(CALL(disk, space, &total, &available));
    *space = (struct statvfs){.f_frsize = 1, .f_blocks = total, .f_bavail = available};
    return 0;
}

/* Holding room would mean writing it, which wears a console's storage. Nothing else writes there,
 * so it is enough that the room is free. */
static int look_for_room(struct disk *disk, uint64_t size)
{
    struct statvfs space;
    TRY(measure_space(disk, &space));
    return space_available(&space) < size ? -ENOSPC : RESERVE_HOLLOW;
}

static void destroy(struct disk *disk)
{
    free(disk);
}

int storage_open(const tractfs_storage *given, const char *name, struct disk **disk)
{
    tractfs_storage calls;
    TRY(TAKE_STRUCT(tractfs_storage, &calls, given));
    if (!calls.open || !calls.close || !calls.read || !calls.write || !calls.size ||
        !calls.truncate || !calls.sync || !calls.sync_names || !calls.rename || !calls.remove ||
        !calls.list || !calls.space)
        return refuse(-EINVAL, "the tractfs_storage lacks one of its functions");
    struct storage_disk *made = malloc(sizeof *made + strlen(name) + 1);
    if (!made)
        return describe(NULL, -ENOMEM, "open", name);
    *made = (struct storage_disk){.disk = {.path = made->name,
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
                                           .reserve = look_for_room,
                                           .space = measure_space,
                                           .destroy = destroy},
                                  .calls = calls};
    memcpy(made->name, name, strlen(name) + 1);
    *disk = &made->disk;
    return 0;
}
