/* Putting a stored state in place of a tracked save's plain files, as one transaction. The store
 * changes last:
 *
 *   1. restore_prepare   keeps the files, just scanned, in a checkpoint
 *   2. restore_begin     plans, writes the journal, stages the new files, swaps them in, and checks
 *                        that the game wrote nothing to those that it moved aside
 *   3. the caller        changes next. The commit of that carries the transaction's mark
 *   4. restore_end       deletes what was moved aside, or else rolls back; then the journal
 *
 * After a kill or a power cut, restore_recover finds the journal, and does step 4 as the mark says.
 * The tracking is open throughout, so no scan sees the files in between. */
#ifndef TRACTFS_RESTORE_H
#define TRACTFS_RESTORE_H

#include "core/views.h"
#include "fs/tracking/tracking.h"
#include "fs/tracking/write_out.h"

/* Zeroed is not begun. The caller fills in the first part. */
struct restore {
    struct tracking *tracking;
    const struct texts
        *scope;            /* paths in the save, with their databases' other files; NULL is all */
    bool needs_idle_game;  /* no file may be open for writing, even outside the scope */
    struct texts keepers;  /* as write_out_plan takes them; next, if there are none */
    bool needs_difference; /* -EALREADY if no file would change */

    struct write_plan plan;
    bool has_begun;
    /* If the wanted state has another layout, the tracking has the connection that fits it, and
     * this is the one that fits next. Else NULL. */
    struct connection *before;
};

/* Rolls back, unless it has ended. */
#define AUTO_RESTORE AUTO(restore_abandon)

/* -EBUSY if a file is open for writing, and -ENODEV if a drive is absent. */
int restore_prepare(struct restore *restore);
/* Only looks for what makes that refuse. */
int restore_require_idle(const struct restore *restore);
/* Only plans, which restore_begin does too. */
int restore_plan(struct restore *restore, const struct tree_view *wanted);
/* After a failure the files are as they were. */
int restore_begin(struct restore *restore, const struct tree_view *wanted);
/* For step 3, when next is the wanted state already. */
int restore_commit(struct restore *restore);
/* Step 3 has succeeded. What fails from here on is reported as a problem, and tried again. */
void restore_end(struct restore *restore);
void restore_abandon(struct restore *restore);
/* Steps 2 to 4, for next itself. */
int restore_next(struct restore *restore);

/* Settles a write-out of the save that was cut short, if there is one. */
int restore_recover(struct tracking *tracking);

#endif
