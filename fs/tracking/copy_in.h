/* One pass of a scan: a walk that copies what differs from the plain files into the save's draft.
 * Only files without a stamp are read. A file that changes while it is read keeps the bytes that
 * the draft had. So does a root that is not there at all, or has lost every file; see emptied.h. */
#ifndef TRACTFS_TRACKING_COPY_IN_H
#define TRACTFS_TRACKING_COPY_IN_H

#include "fs/tracking/half_written.h"
#include "fs/tracking/scan.h"
#include "fs/tracking/stamps.h"

/* A pass lists this many of the paths that moved, and counts the rest. */
#define MOVED_LISTED 256

struct pass {
    /* The caller fills these in, but for the walk's `visit`. With the walk's `only`, a pass looks
     * at that path alone, and makes nothing of the roots. */
    struct walk walk;
    struct stamps *stamps;
    struct suspects *suspects;
    const struct texts *skipped;  /* paths that it leaves as the draft has them; may be NULL */
    const struct texts *left_out; /* likewise, and never NULL */
    uint64_t accepted_roots;      /* that may be left with no files */
    bool reports_links;           /* that lead outside and are not followed */
    bool waits_to_stamp;          /* a moment, for a file that has only just been written */

    /* What it found: */
    struct scan_result found;
    uint64_t filled_roots; /* that have any plain file */
    uint64_t moves;        /* changes to anything but noise, and files that would not keep still */
    struct texts moved;    /* the paths of those */
    uint64_t torn;         /* how many would not keep still */
    char last_moved[PATH_MAX]; /* a plain path */

    bool is_in_memory; /* the directory that is being walked is on tmpfs */
};

int pass_run(struct pass *pass);
void pass_free(struct pass *pass);

#endif
