/* Packing the blobs that a remote lacks into bundles. The caller holds the store's job. */
#ifndef TRACTFS_EXPORT_H
#define TRACTFS_EXPORT_H

#include "core/transfer/remote.h"

/* Each of `saves` is one save's roots, oldest first. `trees` are those of the store's saves whose
 * bytes may go. Returns 1 once the remote would have them all, and 0 if it has written enough
 * objects for one round. */
int export_blobs(struct store *store, struct remote *remote, struct transfer *transfer,
                 const struct entries *saves, size_t count, const struct id_set *trees);

#endif
