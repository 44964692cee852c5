/* What an operation does differently when its save is tracked. */
#ifndef TRACTFS_TRACKED_CALLS_H
#define TRACTFS_TRACKED_CALLS_H

#include "fs/control/call.h"

/* Runs the operation, after bringing a tracked save up to date if it needs that. What is wrong with
 * the plain files goes into the result, under "warnings". */
int tracked_call_run(struct call *call, const struct operation *operation);

/* In place of save_load while the call has a tracking. */
int tracked_call_load(struct call *call, const struct state *state, unsigned flags,
                      struct loaded *loaded);
/* If a tracked directory is gone, next still has its files, and is the state to go back to. Returns
 * whether that is so, and gives a checkpoint that holds it. */
int tracked_call_find_vanished(struct call *call, struct name *checkpoint);

#endif
