/* Taking history to get under a limit: measuring what may go, asking core/history/cap.h, and
 * dropping and logging what it chose. The caller holds the store's job. */
#ifndef TRACTFS_TAKING_H
#define TRACTFS_TAKING_H

#include "core/reclaim/census.h"

enum limit_kind {
    LIMIT_OF_STORE,   /* the store's max-size */
    LIMIT_OF_SAVE,    /* a save's own */
    LIMIT_OF_HISTORY, /* the default for a save with no retention; it keeps to the schedule */
    LIMIT_OF_DISK     /* a write finds no room; it takes only dropped checkpoints */
};

struct limit {
    enum limit_kind kind;
    struct root_range roots; /* what it bounds */
    uint64_t bytes, excess;
};

struct taken {
    size_t count;       /* of removed saves and checkpoints */
    uint64_t frees;     /* an estimate */
    bool any_scheduled; /* a checkpoint that the schedule would have kept */
};

/* The limit's roots are held, and no others. Afterwards those that were taken are not. In a
 * compacted store it takes only a part, and the caller should purge, measure and call again. */
int taking_run(struct census *census, const struct limit *limit, struct taken *taken);

/* What the automatic and dropped checkpoints of a save take up beyond the rest of it. It alone is
 * held. */
int taking_measure_history(struct census *census, struct root_range save, uint64_t *bytes);

#endif
