/* What a reader of the bundle that is being written will have to fetch besides: the bundles that
 * hold its bases, those that hold theirs, and so on. */
#ifndef TRACTFS_REACH_H
#define TRACTFS_REACH_H

#include "core/transfer/remote.h"

/* Set `remote`. Bundles go by number: the remote's, and then those that have been written since. */
struct reach {
    const struct remote *remote;
    struct id_set written_keys;
    ARRAY(struct written_bundle {
        size_t keys_end; /* among `written_keys` */
        uint64_t size;
        struct id_set holders; /* of its bases */
    }) written;

    struct id_set reached, too_far; /* for the bundle that is being written */
    uint64_t size;                  /* of those that are reached */
};

void reach_free(struct reach *reach);
/* Returns whether a blob of an earlier bundle may be a base, with no more than `limit` bytes to
 * fetch in all. If so, it is counted. */
bool reach_extend(struct reach *reach, uint64_t key, uint64_t limit);
/* Notes the bundle that was being written, and starts on the next. */
int reach_end_bundle(struct reach *reach, const struct bundle *bundle, struct view keys);

#endif
