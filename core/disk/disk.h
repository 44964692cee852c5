/* The only way that the store touches its directory, so that tests can put a faulty disk here.
 *
 * A store is one flat directory. Written bytes are durable after `sync`; a name's creation, removal
 * or change is durable after `sync_names`. Every call is safe from any thread. */
#ifndef TRACTFS_DISK_H
#define TRACTFS_DISK_H

#include <sys/types.h>

#include "core/base/bytes.h"
#include "core/base/fault.h"

#define RESERVE_NAME "reserve"

/* The store's files were removed or replaced while it was open. */
#define EREMOVED EIDRM

enum disk_mode {
    DISK_READ,
    DISK_READ_AFRESH, /* from the device: the kernel's cache can hide rot, or a failed sync */
    DISK_UPDATE,
    DISK_CREATE /* makes the file, or empties it */
};

/* Why the store syncs. Each is one call in the code, which the power-loss test leaves out in turn
 * to show that it would notice. */
enum sync_reason {
    SYNC_COMMIT,        /* a commit record and the blobs before it */
    SYNC_SEAL,          /* a full pack, before its index vouches for it */
    SYNC_PACK_INDEX,    /* a pack's index, before it takes its name */
    SYNC_PACK_NAME,     /* the name of a new pack, before a commit relies on it */
    SYNC_RECOVERY,      /* the last pack as an open found it, before anything builds on it */
    SYNC_CATALOG,       /* a rewritten catalog, before it takes its name */
    SYNC_CATALOG_NAME,  /* that name, before the other catalog vouches for it */
    SYNC_CATALOG_CLOSE, /* both catalogs, before either says that they agree */
    SYNC_REASONS,
    SYNC_SPARE = SYNC_REASONS /* a file that nothing depends on, such as parity */
};

/* How a disk holds the reserve's space. */
enum reserve_backing {
    RESERVE_ALLOCATED,
    RESERVE_WRITTEN, /* growing it costs a write to every block */
    RESERVE_HOLLOW   /* it cannot: all that is known is that so much is free just now */
};

struct disk {
    const char *path; /* for messages */
    /* Returns a file number. */
    int (*open)(struct disk *disk, const char *name, enum disk_mode mode);
    void (*close)(struct disk *disk, int file);
    /* Returns the bytes read, fewer only at the end of the file. */
    ssize_t (*read)(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset);
    /* Writes all of it, from no further than the file's end. After a failure any part may have been
     * written. */
    int (*write)(struct disk *disk, int file, struct view data, uint64_t offset);
    int (*size)(struct disk *disk, int file, uint64_t *size);
    int (*truncate)(struct disk *disk, int file, uint64_t size);
    int (*sync)(struct disk *disk, int file, enum sync_reason reason);
    int (*sync_names)(struct disk *disk, enum sync_reason reason);
    int (*rename)(struct disk *disk, const char *from, const char *to);
    int (*unlink)(struct disk *disk, const char *name);
    /* Stops at, and returns, the first failure of `visit`. */
    int (*list)(struct disk *disk, int (*visit)(void *context, const char *name), void *context);
    /* Makes the file "reserve" occupy this many bytes, and returns an enum reserve_backing. After a
     * failure it occupies what it did. */
    int (*reserve)(struct disk *disk, uint64_t size);
    int (*space)(struct disk *disk, struct statvfs *space);
    void (*destroy)(struct disk *disk);
    /* -EREMOVED if the store is no longer there. Syncs and creations look too. May be NULL. */
    int (*confirm)(struct disk *disk);
};

/* Of the filesystem, in bytes; 0 if it does not know. */
static inline uint64_t space_total(const struct statvfs *space)
{
    return (uint64_t)space->f_blocks * space->f_frsize;
}

/* The bytes that an ordinary user can still write. */
static inline uint64_t space_available(const struct statvfs *space)
{
    return (uint64_t)space->f_bavail * space->f_frsize;
}

/* Makes a private directory, unless it is there. */
int disk_make_directory(const char *path, struct fault *fault);
/* Makes a new store's directory private and its name durable, where the filesystem can. */
void disk_finish_directory(const char *path);
/* Whether the directory has a name that passes the test. Takes no lock. */
bool disk_directory_has(const char *path, bool (*test)(const char *name));

/* Opens and locks a real directory: exclusively, or shared when read-only. -EBUSY if it is held. */
int disk_open_directory(const char *path, bool read_only, struct disk **disk, struct fault *fault);
/* Call next, once the directory is known to be a store. NFS keeps a directory's lock on one host,
 * so this locks a file in it as well. -EUSERS if another host has that. */
int disk_claim(struct disk *disk, bool read_only, struct fault *fault);

/* Appends the whole file to `contents`; -EFBIG if it is longer than `most`. */
int disk_read_file(struct disk *disk, const char *name, size_t most, struct bytes *contents);

/* So that the next read of the file is from the device. */
int disk_evict_file(struct disk *disk, const char *name);

int disk_file_size(struct disk *disk, const char *name, enum disk_mode mode, uint64_t *size);
/* Gives a size of 0 for a file that has gone or cannot be opened. */
int disk_measure_file(struct disk *disk, const char *name, uint64_t *size);
/* The bytes in all files but the reserve. */
int disk_measure(struct disk *disk, uint64_t *bytes);

/* What disk_replace_file calls a file until it is whole. A crash may leave one behind. */
#define DISK_DRAFT_SUFFIX ".new"

/* Gives the name these contents, whole or not at all. The new name is not yet durable. */
int disk_replace_file(struct disk *disk, const char *name, struct view contents,
                      enum sync_reason reason);
/* The same, by way of a draft with this name. */
int disk_replace_file_by(struct disk *disk, const char *draft, const char *name,
                         struct view contents, enum sync_reason reason);

#endif
