/* Keeps the plain files of tracked saves in step with a pull or a resolve, and keeps either from a
 * save that is being played: the request's "playing" and "store" are those of play_locks.h. */
#ifndef TRACTFS_UPDATE_GUARD_H
#define TRACTFS_UPDATE_GUARD_H

#include "core/transfer.h"
#include "fs/control/call.h"

struct tracking_guard {
    struct update_guard guard;
    struct tracker *tracker;
    const json_t *request;
};

struct tracking_guard tracking_guard_for(struct call *call);

#endif
