/* Filling one group after another, and writing each to the log, within the rules of graph.h. */
#ifndef TRACTFS_GROUPING_H
#define TRACTFS_GROUPING_H

#include "core/blobs/backoff.h"
#include "core/shrink/likeness.h"

/* The groups that one group's bases may lie in. */
#define GROUPING_HOMES_MAX 30

/* The caller sets what comes before `group`, and the group's cost. */
struct grouping {
    struct pace *pace;
    struct graph *graph;
    struct likeness *likeness;
    struct similar *settled; /* gets the sketches of what is written */
    uint64_t *written;       /* counts the blobs */
    uint8_t type;            /* of the record */
    int level;               /* zstd's */

    struct group group;
    uint32_t reached[GROUPING_HOMES_MAX + 1]; /* the slot of one base in each home that has any */
    size_t reached_count;
    size_t copied; /* bytes of the members that are current, in a group of history */
    struct compressor compressor;
    struct backoff strong_level, lz4;
    struct bytes payload, trial;
    enum codec codec; /* of the payload */
    uint64_t unswept; /* bytes written since the last sweep */
};

/* How much a read of the group may have to decode before it. */
struct reach_limit {
    size_t size;
    unsigned depth;
};

/* No group may need more than this. */
extern const struct read_limit readable_history;

void grouping_free(struct grouping *grouping);

enum base_outcome {
    BASE_TAKEN,
    BASE_UNFIT,  /* for any group with that limit */
    BASE_NO_ROOM /* beside the bases that this group has already */
};

enum base_outcome grouping_offer_base(struct grouping *grouping, uint32_t slot,
                                      struct reach_limit limit);
void grouping_add(struct grouping *grouping, uint32_t slot, struct view data);
/* Writes the group, if it has any members, and starts the next. */
int grouping_write(struct grouping *grouping);

#endif
