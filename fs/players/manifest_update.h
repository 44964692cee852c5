/* Downloading the manifest, which is done only when the user asks. */
#ifndef TRACTFS_MANIFEST_UPDATE_H
#define TRACTFS_MANIFEST_UPDATE_H

#include "core/base/fault.h"

/* $TRACTFS_MANIFEST_URL, or else where Ludusavi gets it. */
const char *manifest_address(void);

/* Runs curl. The copy that is there stays unless the new one is whole and well formed. Returns
 * whether there was a new one. */
int manifest_update(struct fault *fault);

#endif
