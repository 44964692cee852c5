/* What a directory says about one name. */
#ifndef TRACTFS_ENTRY_H
#define TRACTFS_ENTRY_H

#include <sys/stat.h>

#include "core/index/content.h"

#define FILE_ID_BITS 34
#define DEPTH_MAX 512 /* directories above any name in a save */

struct entry {
    uint64_t id; /* unique in its save; the low bits of the inode number */
    uint64_t version;
    uint32_t mode, uid, gid, device;
    struct timespec atime, mtime, ctime;
    /* Of an area, its bytes; of a symlink, its target. Of a directory, the ref is its tree of names
     * and the size is the sum of the sizes of all the areas below. */
    struct content content;
    struct ref xattrs; /* zeros if it has none */
    /* Of a directory: */
    uint64_t names, subdirectories; /* directly in it */
    uint64_t descendants, areas;    /* at any depth */
};

static inline bool entry_has_xattrs(const struct entry *entry)
{
    return entry->xattrs.key || entry->xattrs.rest;
}

static inline bool time_equal(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static inline int order_times(struct timespec a, struct timespec b)
{
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? -1 : 1;
    return order_of(a.tv_nsec, b.tv_nsec);
}

void entry_encode(struct bytes *bytes, const struct entry *entry);
void entry_decode(struct reader *reader, struct entry *entry);

/* Whether type, mode, owner, mtime, version and xattrs are equal: all that a load restores but the
 * content. */
bool entry_same_attributes(const struct entry *a, const struct entry *b);
bool entry_identical(const struct entry *a, const struct entry *b);

/* Whether a directory may hold this name. */
bool name_is_legal(struct view name);

#endif
