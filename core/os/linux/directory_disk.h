/* What the files that make up a real directory's disk share. */
#ifndef TRACTFS_DIRECTORY_DISK_H
#define TRACTFS_DIRECTORY_DISK_H

#include <stdatomic.h>

#include "core/disk/disk.h"

struct directory_disk {
    struct disk disk;
    int directory;
    int lock_file;         /* negative if none is held */
    int reserve_directory; /* negative while the reserve lies in `directory` */
    atomic_int backing;    /* enum reserve_backing, as far as it is known */
    bool is_btrfs;
    bool adopt; /* root is working in another user's store, whose files must stay that user's */
    uid_t uid;
    gid_t gid;
    char path[];
};

static inline struct directory_disk *directory_disk_of(struct disk *disk)
{
    return (struct directory_disk *)disk;
}

/* 0, or the negative errno of a system call. A quota that is used up counts as a full disk. */
static inline int result_of_call(long returned)
{
    if (returned >= 0)
        return 0;
    return errno == EDQUOT ? -ENOSPC : -errno;
}

/* Gives a descriptor, and -ECORRUPT for anything but a regular file. */
int directory_open_file(struct directory_disk *disk, const char *name, int flags);

/* reserve_file.c */

/* Finds where the reserve lies; for a writer, makes the best place for it. */
void reserve_file_locate(struct directory_disk *disk, bool read_only);
int reserve_file_resize(struct disk *disk, uint64_t size);

#endif
