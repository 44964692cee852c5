/* Stores from before write-outs were transactions. There, next changed first, and the property
 * "unfinished" said that the plain files were still owed it. */
#ifndef TRACTFS_UNFINISHED_H
#define TRACTFS_UNFINISHED_H

#include "fs/tracking/tracking.h"

bool unfinished_exists(struct store *store, const char *save);
/* Before a scan: removes the property and its staged files, and keeps next in a checkpoint. Files
 * that are half written, or are owed a pull, are finished. Any others stay, for the scan to take.
 */
int unfinished_settle(struct tracking *tracking);
/* For a record that is about some other files. */
int unfinished_forget(struct tracking *tracking);

#endif
