#include "core/transfer/memory_disk.h"

#include <stdio.h>

/* What it claims to have free, which bounds how much a transfer downloads at a time. */
#define ROOM (256 * MIB)

static struct memory_disk *memory_of(struct disk *disk)
{
    return (struct memory_disk *)disk;
}

static struct bytes *contents_of(struct disk *disk, int file)
{
    return &memory_of(disk)->files.items[file].contents;
}

static int find_file(struct disk *disk, const char *name)
{
    for (size_t i = 0; i < memory_of(disk)->files.count; i++)
        if (strcmp(memory_of(disk)->files.items[i].name, name) == 0)
            return (int)i;
    return -ENOENT;
}

static int open_file(struct disk *disk, const char *name, enum disk_mode mode)
{
    int file = find_file(disk, name);
    if (mode != DISK_CREATE)
        return file;
    if (file >= 0) {
        bytes_rewind(contents_of(disk, file), 0);
        return file;
    }
    struct file_in_memory made = {0};
    snprintf(made.name, sizeof made.name, "%s", name);
    TRY(ARRAY_ADD(&memory_of(disk)->files, &made));
    return (int)memory_of(disk)->files.count - 1;
}

static void close_file(struct disk *disk, int file)
{
    (void)disk;
    (void)file;
}

static ssize_t read_file(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset)
{
    const struct bytes *contents = contents_of(disk, file);
    size = least(size, contents->size - least(offset, contents->size));
    if (size)
        memcpy(buffer, contents->data + offset, size);
    return (ssize_t)size;
}

/* A transfer writes each file from its start to its end. */
static int write_file(struct disk *disk, int file, struct view data, uint64_t offset)
{
    struct bytes *contents = contents_of(disk, file);
    if (offset != contents->size)
        return -EINVAL;
    bytes_put(contents, data.data, data.size);
    return bytes_status(contents);
}

static int file_size(struct disk *disk, int file, uint64_t *size)
{
    *size = contents_of(disk, file)->size;
    return 0;
}

static int unlink_file(struct disk *disk, const char *name)
{
    int file = find_file(disk, name);
    TRY(file);
    bytes_free(contents_of(disk, file));
    memory_of(disk)->files.items[file] = (struct file_in_memory){0};
    return 0;
}

static int list_files(struct disk *disk, int (*visit)(void *context, const char *name),
                      void *context)
{
    for (size_t i = 0; i < memory_of(disk)->files.count; i++)
        if (memory_of(disk)->files.items[i].name[0])
            TRY(visit(context, memory_of(disk)->files.items[i].name));
    return 0;
}

static int free_space(struct disk *disk, struct statvfs *space)
{
    (void)disk;
    *space = (struct statvfs){.f_frsize = MIB, .f_blocks = ROOM / MIB, .f_bavail = ROOM / MIB};
    return 0;
}

static void give_back(struct disk *disk)
{
    (void)disk;
}

void memory_disk_init(struct memory_disk *memory)
{
    *memory = (struct memory_disk){.disk = {.path = "memory",
                                            .open = open_file,
                                            .close = close_file,
                                            .read = read_file,
                                            .write = write_file,
                                            .size = file_size,
                                            .unlink = unlink_file,
                                            .list = list_files,
                                            .space = free_space,
                                            .destroy = give_back}};
}

void memory_disk_free(struct memory_disk *memory)
{
    for (size_t i = 0; i < memory->files.count; i++)
        bytes_free(&memory->files.items[i].contents);
    ARRAY_FREE(&memory->files);
}
