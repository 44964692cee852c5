/* What an operation does differently when its save is tracked. */
#ifndef TRACTFS_TRACKED_CALLS_H
#define TRACTFS_TRACKED_CALLS_H

#include "core/transfer.h"
#include "fs/control/call.h"
#include "fs/tracking/restore.h"

/* Runs the operation, after bringing a tracked save up to date if it needs that. What is wrong with
 * the plain files goes into the result, under "warnings". */
int tracked_call_run(struct call *call, const struct operation *operation);

/* In place of save_load_parts while the call has a tracking. */
int tracked_call_load(struct call *call, const struct load *load, struct loaded *loaded);
/* For a dry run of any save: describes a running game that the store does not know of. */
void tracked_call_find_obstacle(struct call *call, const struct load *load, struct fault *obstacle);
/* If a tracked directory is gone, next still has its files, and is the state to go back to. Returns
 * whether that is so, and gives a checkpoint that holds it. */
int tracked_call_find_vanished(struct call *call, struct name *checkpoint);

/* Keeps the plain files of tracked saves in step with a pull or a resolve, and keeps either from a
 * save that is being played. */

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
