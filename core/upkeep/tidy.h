/* The reclaim that a store runs by itself. core/history/tidy.h says when. */
#ifndef TRACTFS_UPKEEP_TIDY_H
#define TRACTFS_UPKEEP_TIDY_H

#include "core/upkeep/limits.h"

struct tidy_request {
    struct progress *progress;
    bool is_forced;           /* it runs though it is not due */
    bool may_defer;           /* it stops where a limit would take something, */
    struct deferral deferral; /* and then sets this */
};

/* As store_tidy. */
int tidy_run(struct store *store, struct tidy_request *request, struct reclaimed *reclaimed,
             struct fault *fault);

#endif
