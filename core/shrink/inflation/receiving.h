/* Taking in another store's inflated records, which are not trusted.
 *
 * A record keeps its small form only for members that the store does not have, and only if it
 * stands on what such records should. So it makes no cycle, and lengthens no chain past the limits.
 * Any other member that is needed is stored alone. The caller holds the store's job. */
#ifndef TRACTFS_RECEIVING_H
#define TRACTFS_RECEIVING_H

#include "core/shrink/inflation/chains.h"

/* Set the pace's store. */
struct receiver {
    struct pace pace;
    struct chains chains;
    struct compressor compressor;
};

void receiver_free(struct receiver *receiver);
/* -ENODATA if a base is missing, -ECORRUPT if the record does not give its members, and -EEXIST if
 * a member's key names other bytes here. */
int receiver_take(struct receiver *receiver, const struct record *record);

#endif
