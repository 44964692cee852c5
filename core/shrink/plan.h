/* What a compaction has to place: every reachable blob, with where it stands in its save.
 *
 * The newest state of each save comes first, in the order of its paths. Older blobs follow, newest
 * first. The caller holds the store's job, under which a slot's number names one blob. */
#ifndef TRACTFS_PLAN_H
#define TRACTFS_PLAN_H

#include "core/blobs/blobs.h"
#include "core/shrink/pace.h"

#define NO_ANCHOR UINT32_MAX

struct planned {
    uint32_t slot;
    uint32_t path;     /* a hash of it */
    uint32_t position; /* in the path, in KiB */
    /* Set by arranging: the current blob, by its index, that stands in its place now. Beyond those,
     * a place that none does. A current blob with an anchor is in a copy of another area. */
    uint32_t anchor;
};

struct planned_list {
    struct bytes items; /* for planned_at */
};

static inline size_t planned_count(const struct planned_list *list)
{
    return BYTES_COUNT(&list->items, struct planned);
}

static inline struct planned *planned_at(const struct planned_list *list, size_t index)
{
    return BYTES_ITEMS(&list->items, struct planned) + index;
}

struct plan {
    struct planned_list current, old;
};

enum blob_state {
    BLOB_REACHABLE = 0x01,
    BLOB_CURRENT = 0x02, /* in the newest state of a save */
    BLOB_ENTERED = 0x04, /* the walk has been through this node */
    BLOB_MOVING = 0x08   /* it is still to be written anew; see merging.h */
};

/* Zeroed is empty. */
struct plans {
    struct plan chunks, nodes;
    uint32_t slot_end; /* blobs from this slot on are newer than the plan, and left out */
    uint8_t *states;   /* by slot: enum blob_state */
};

void plans_free(struct plans *plans);
int plans_make(struct plans *plans, struct pace *pace);

#endif
