/* Taking blobs in from a remote's bundles. The caller holds the store's job. */
#ifndef TRACTFS_IMPORT_H
#define TRACTFS_IMPORT_H

#include "core/transfer/remote.h"

enum import_state {
    IMPORT_WAITING,   /* the transfer names data objects to download */
    IMPORT_COMPLETE,  /* every blob of the entries has been read back from the store */
    IMPORT_INCOMPLETE /* the remote has nothing more that would help */
};

/* `entries` holds struct entry. */
int import_blobs(struct store *store, const struct remote *remote, struct transfer *transfer,
                 const struct bytes *entries, struct fault *fault);

/* Puts every member of a bundle's records. -ENODATA if a base was missing, after doing the rest. */
int import_records(struct store *store, struct view data);

#endif
