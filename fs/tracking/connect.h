/* What `track` does: connecting plain paths to a new save, or to one that the store has. */
#ifndef TRACTFS_CONNECT_H
#define TRACTFS_CONNECT_H

#include "fs/tracking/descent.h"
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

/* Gives the tracked save that the paths overlap, or an empty name. -EEXIST if there are two.
 * `has_files` is whether anything lies at them now. */
int connect_find_owner(struct tracker *tracker, const struct texts *paths, struct name *owner,
                       bool *has_files, struct fault *fault);

/* The tracking is open for the save, which need not exist. The tracker's `connecting` is held. */
int connect_paths(struct tracking *tracking, const struct texts *paths,
                  struct connected *connected);

/* After a scan, and before `run` starts the game: puts back the files of the roots that an accident
 * has emptied, and adds their number to `written`. */
int connect_before_play(struct tracking *tracking, uint64_t *written);

#endif
