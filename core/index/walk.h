/* Goes through every blob that an entry refers to, depth first, in the order of the names. */
#ifndef TRACTFS_WALK_H
#define TRACTFS_WALK_H

#include "core/index/directory.h"

struct walker {
    struct blobs *blobs;
    /* A node of an index. Returns 1 to go into it, or 0 to pass it by. */
    int (*enter)(struct walker *walker, struct ref ref);
    /* After a node that was entered, with -ECORRUPT if it or anything below is damaged. May be
     * NULL. */
    int (*leave)(struct walker *walker, struct ref ref, int error);
    /* A chunk, a symlink's target or a set of xattrs, of which this many bytes are needed. */
    int (*leaf)(struct walker *walker, struct ref ref, size_t needed);
    /* If set, damage ends nothing: this hears of each path that is hurt, and the walk gives
     * -ECORRUPT at the end. */
    int (*hurt)(struct walker *walker, bool directory);

    /* The walk sets these for each call: */
    const struct entry *entry; /* whose blobs these are */
    struct bytes path;         /* ends in a NUL, which is not counted */
    uint64_t position; /* in the area, or by its first bytes the first name in a directory's node */
};

/* A failure of any call ends the walk, but for damage where there is a `hurt`. */
int walk_entry(struct walker *walker, const struct entry *entry);

/* A `hurt` for a walk that only has to get past damage. */
int walk_past_damage(struct walker *walker, bool directory);

#endif
