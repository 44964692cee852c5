/* Going through what a directory or an archive holds. Nothing is ever unpacked to a disk.
 *
 * A failure's message does not name the backup; the caller does. */
#ifndef TRACTFS_IMPORT_MEMBERS_H
#define TRACTFS_IMPORT_MEMBERS_H

#include <sys/stat.h>

#include "core/base/bytes.h"
#include "core/base/progress.h"

/* Of one backup. */
#define MEMBERS_MAX 1000000
#define MEMBER_DEPTH_MAX 100

struct member {
    const char *path; /* relative, with no "." or ".." and no empty name */
    mode_t mode;      /* of any type */
    struct timespec mtime;
    uint64_t size;
    const char *target;   /* of a symlink; else NULL */
    const char *original; /* the path that it is a hard link to, cleaned likewise; else NULL */
};

struct member_visitor {
    /* Returns whether it wants the bytes of a regular file. Then the other two follow. */
    int (*begin)(struct member_visitor *visitor, const struct member *member);
    /* At rising offsets, within the size. The rest is a hole. */
    int (*data)(struct member_visitor *visitor, struct view data, uint64_t offset);
    int (*end)(struct member_visitor *visitor, const struct member *member);

    struct progress *progress; /* is told nothing, and only asked whether to go on */
    struct fault *fault;
};

/* It follows no link but the path itself. */
int directory_visit(const char *path, struct member_visitor *visitor);
/* For an archive that anyone may have made. It refuses one that has a path which leads out of it,
 * that is encrypted, damaged or cut short, or that unpacks to far more than it takes. */
int archive_visit(const char *path, struct member_visitor *visitor);

/* The limit on the length of its files with their holes, or their hard links. */
int archive_check_apparent_size(uint64_t packed, uint64_t size, struct fault *fault);

/* The length of the name without an archive's ending, such as ".tar.gz"; all of it if it has none.
 */
size_t archive_stem_length(const char *name);

#endif
