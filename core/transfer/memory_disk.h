/* Files in memory, which serve as an exchange where there may be no directory to spare. Unlike a
 * store's disk it is for one thread, and has no sync, rename or reserve. */
#ifndef TRACTFS_MEMORY_DISK_H
#define TRACTFS_MEMORY_DISK_H

#include "core/disk/disk.h"
#include "core/transfer.h"

struct file_in_memory {
    char name[OBJECT_NAME_SIZE]; /* empty once it is removed */
    struct bytes contents;
};

struct memory_disk {
    struct disk disk;                   /* its `destroy` does nothing, so it can be lent out */
    ARRAY(struct file_in_memory) files; /* by number */
};

#define MEMORY_DISK(name)                                                                          \
    AUTO(memory_disk_free) struct memory_disk name;                                                \
    memory_disk_init(&(name))

void memory_disk_init(struct memory_disk *memory);
void memory_disk_free(struct memory_disk *memory);

#endif
