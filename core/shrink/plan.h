/* What a compaction has to arrange: every blob that the survey finds, in that order, with where it
 * stands in its save. */
#ifndef TRACTFS_PLAN_H
#define TRACTFS_PLAN_H

#include "core/shrink/survey.h"

#define NO_ANCHOR UINT32_MAX

struct planned {
    uint32_t slot;
    uint32_t path;     /* a hash of it */
    uint32_t position; /* in the path, in KiB */
    /* Set by arranging: the index of the current blob that this is an older version of. Higher
     * numbers join versions that have no current one. A current blob with an anchor is in a copy of
     * another area. */
    uint32_t anchor;
};

struct planned_list {
    struct planned *items;
    size_t count;
};

struct plan {
    struct planned_list current, old;
    bool has_leads; /* a group of history may stand on the end of the one before */
};

/* Zeroed is empty. */
struct plans {
    struct survey survey;
    struct plan chunks, nodes;
};

void plans_free(struct plans *plans);
int plans_make(struct plans *plans, struct pace *pace);

#endif
