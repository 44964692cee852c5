/* What a limit on size takes: the least that will do, and the least wanted.
 *
 * All that may go stands in one line. What a user removed is least wanted, the oldest removal
 * first. Then come the checkpoints of whichever save has most history left at that point, each
 * save's in the order of core/history/retention.h. The limit keeps what fits, from the most wanted
 * end, and the rest is dropped and logged. The caller holds the store's job. */
#ifndef TRACTFS_EVICTION_H
#define TRACTFS_EVICTION_H

#include "core/reclaim/tally.h"

enum limit_kind {
    LIMIT_OF_STORE,   /* the store's max-size */
    LIMIT_OF_SAVE,    /* a save's own */
    LIMIT_OF_HISTORY, /* the default for a save with no retention; it keeps to the schedule */
    LIMIT_OF_DISK     /* a write finds no room; it takes only dropped checkpoints */
};

struct limit {
    enum limit_kind kind;
    struct root_range roots; /* the saves that it bounds */
    uint64_t bytes, excess;
};

struct evicted {
    size_t count;       /* of removed saves and checkpoints */
    uint64_t frees;     /* an estimate */
    bool any_scheduled; /* a checkpoint that the schedule would have kept */
};

struct size_text {
    char text[32];
};

/* For the log, as in "1.5 MiB". */
struct size_text size_text_of(uint64_t bytes);

/* The limit's roots are held, and no others. Afterwards those that were taken are not. In a
 * compacted store it takes only a part, and the caller should purge, measure and call again. */
int evict(struct tally *tally, const struct limit *limit, struct evicted *evicted);

/* What the automatic and dropped checkpoints of a save take up beyond the rest of it. It alone is
 * held. */
int eviction_measure_history(struct tally *tally, struct root_range save, uint64_t *bytes);

#endif
