/* Shrinking a remote while other machines use it. There are three steps, and the remote is whole
 * before, between and in the middle of each.
 *
 *   1. Plan. Write one manifest for each head, with the checkpoints that stay. Then write a notice
 *      that retires the other manifests, and the bundles that hold much garbage.
 *   2. Copy. Push whatever only retired bundles hold. Other machines' saves are fetched for that.
 *   3. Delete the objects that were retired at least the grace ago, after reading back those that
 *      replace them. A notice goes when its objects have been gone for as long again.
 *
 * A push lists the remote before and after it writes its manifests, and starts again if a notice
 * has come or an object has gone. A prune lists it again before it deletes, and goes back to the
 * second step if anything has come. So of two that overlap, at least one sees the other.
 *
 * That holds only where all machines see one directory. In a folder that is carried late, a push
 * can count on an object for as long as the notice is on its way, and the grace is the time for the
 * notice to get there and the push to get back. A prune that then finds a retired object needed
 * copies from it, and starts the grace again, so that the copy too travels before the deletion. */
#ifndef TRACTFS_PRUNE_H
#define TRACTFS_PRUNE_H

#include "core/transfer/pairing.h"

/* What the first step makes of the manifests. */
struct consolidation {
    struct manifest_list manifests; /* to write; it owns them */
    struct id_set retired;
    struct entries entries; /* the roots that stay */
};

void consolidation_free(struct consolidation *consolidation);
/* Adds one game's part, and an outcome to the round. */
int consolidate(struct pairing *pairing, const struct remote_game *game,
                struct consolidation *consolidation);

/* deletion.c: the third step. */

/* Adds the objects that have waited long enough. */
int deletion_list_due(const struct pairing *pairing, struct id_set *due);
/* Ends the round with what to delete and to read back first, and with what has to wait. Every head
 * must be whole without the retired objects. */
int deletion_order(struct pairing *pairing);

#endif
