/* Making a save's next equal its plain files. Only files without a stamp are read, and a file that
 * changes while it is read keeps the bytes that the store had. So does a root that is not
 * there at all, or has lost every file; see emptied.h. */
#ifndef TRACTFS_TRACKING_SCAN_H
#define TRACTFS_TRACKING_SCAN_H

#include "fs/tracking/stamps.h"
#include "fs/tracking/walk.h"

struct scan {
    struct walk walk;   /* the caller fills in all but `visit` */
    bool reports_links; /* that lead outside and are not followed */
    bool is_early; /* copies only the one file at `walk.only`, and only if that is still a file */
    uint64_t accepted_roots; /* that may be left with no files */

    uint64_t changes;
    uint64_t files, bytes; /* that are tracked */
    size_t roots_found;
    uint64_t copied_roots;  /* that next now equals */
    uint64_t missing_roots; /* that only the store has */
    uint64_t emptied_roots; /* whose files only the store had */
    uint64_t wiped_roots;   /* those of them that it keeps several files of */
    bool has_progress;      /* a file that is no noise has changed */
    bool is_unsettled;      /* a file that is no noise would not keep still */
    struct stamps stamps;
};

/* The save must be tracked. After a failure next holds some of the changes. */
int scan_run(struct scan *scan);

#endif
