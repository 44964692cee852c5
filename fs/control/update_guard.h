/* Keeps the plain files of tracked saves in step with a pull or a resolve, and keeps either from a
 * save that is being played. */
#ifndef TRACTFS_UPDATE_GUARD_H
#define TRACTFS_UPDATE_GUARD_H

#include "core/transfer.h"
#include "fs/control/call.h"
#include "fs/tracking/restore.h"

struct tracking_guard {
    struct update_guard guard;
    struct call *call;
    /* From `prepare` to `end`, if the save is tracked: */
    struct tracking tracking;
    struct restore restore;
};

struct tracking_guard tracking_guard_for(struct call *call);
/* In place of the guard's `begin`, for a save that is about to take next of the save `from`. */
int tracking_guard_begin_from(struct tracking_guard *guard, const char *from, struct fault *fault);

/* -EBUSY if the save's game runs under `run`, unless the request has "force". Its "playing" and
 * "store" are those of fs/system/processes.h; the second is the default store unless it is given.
 */
int refuse_while_played(const json_t *request, const char *save, struct fault *fault);

#endif
