/* Taking blobs in from a remote's bundles. The caller holds the store's job. */
#ifndef TRACTFS_IMPORT_H
#define TRACTFS_IMPORT_H

#include "core/transfer/remote.h"

/* Returns 1 while the transfer names data objects to download.
 * Otherwise the remote has no more that would help, and `whole` has the entries whose every blob
 * was read back from the store. */
int import_blobs(struct store *store, const struct remote *remote, struct transfer *transfer,
                 const struct entries *entries, struct entries *whole, struct fault *fault);

/* Puts every member of a bundle's records. -ENODATA if a base was missing, after doing the rest. */
int import_records(struct store *store, struct view data);

#endif
