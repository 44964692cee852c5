/* What `track` does: connecting plain paths to a new save, or to one that the store has. */
#ifndef TRACTFS_CONNECT_H
#define TRACTFS_CONNECT_H

#include "fs/tracking/descent.h"
#include "fs/tracking/owner.h"
#include "fs/tracking/tracking.h"

enum connect_outcome {
    CONNECT_CREATED,    /* a new save */
    CONNECT_UNCHANGED,  /* the paths were tracked already */
    CONNECT_EXTENDED,   /* a tracked save has more of them now */
    CONNECT_RECONNECTED /* to a save that the store had */
};

struct connected {
    /* The caller fills in `choice` and `may_ask`. If it comes back with a question, nothing was
     * connected. */
    struct descent descent;
    enum connect_outcome outcome;
    uint64_t written; /* plain files that were written or removed */
    struct name kept; /* the checkpoint of the files that were there, if they differed; or empty */
};

/* The tracking is open for the save, which need not exist. The tracker's `connecting` is held.
 * -EALREADY if a rule would make a save with no files. */
int connect_paths(struct tracking *tracking, const struct track_request *request,
                  struct connected *connected);

/* After a scan, and before `run` starts the game: puts back the files of the roots that an accident
 * has emptied, and adds their number to `written`. */
int connect_before_play(struct tracking *tracking, uint64_t *written);

#endif
