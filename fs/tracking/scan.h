/* Making a save's next equal its plain files, as they were at one instant.
 *
 * A scan is a transaction. It copies into a draft, confirms that nothing but noise moved meanwhile,
 * and goes round again for what did. Only then does the draft become next. If the files never hold
 * still, or one stays half written, or anything fails, next stays as it was. */
#ifndef TRACTFS_TRACKING_SCAN_H
#define TRACTFS_TRACKING_SCAN_H

#include "fs/tracking/half_written.h"
#include "fs/tracking/heard_paths.h"
#include "fs/tracking/walk.h"

/* A set of roots has a bit for each. */
struct scan_result {
    uint64_t changes;
    uint64_t files, bytes; /* that are tracked */
    size_t roots_found;
    uint64_t copied_roots;  /* that next now equals */
    uint64_t missing_roots; /* that only the store has */
    uint64_t emptied_roots; /* whose files only the store had */
    uint64_t wiped_roots;   /* those of them that it keeps several files of */
    bool has_left_out;      /* a half-written file that the game has left behind stays as it was */
    bool is_partial;   /* it looked only at the paths that were heard of, and made nothing of the
                          roots */
    bool is_unsettled; /* the files had no such instant, so next is as it was */
};

struct scan {
    struct walk walk;                /* the caller fills in all but `visit` and `only` */
    bool reports_links;              /* that lead outside and are not followed */
    uint64_t accepted_roots;         /* that may be left with no files */
    int64_t patience;                /* how long to go on trying, beyond a few rounds */
    struct open_writes *heard;       /* NULL if nothing watches */
    struct heard_paths *heard_paths; /* NULL unless it is the watcher's own scan */

    struct scan_result found;
    struct texts *changed;  /* if set, gets the first paths that changed and are no noise */
    bool only_half_written; /* it is unsettled because of half-written files alone */
    struct fault why;
};

/* The save must be tracked. */
int scan_run(struct scan *scan);

#endif
