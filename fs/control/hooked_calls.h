/* The checkpoints that `save` and the interval take: between the save's two hooks, and with a
 * record of how that went. */
#ifndef TRACTFS_HOOKED_CALLS_H
#define TRACTFS_HOOKED_CALLS_H

#include "fs/control/call.h"
#include "fs/control/hooks.h"

/* Holds what went wrong with the last of them, until one goes well. */
#define CHECKPOINT_FAILURE_PROPERTY "checkpoint-failure"

/* As tracked_call_run, for the operation `save`. If a hook has failed though there is a checkpoint,
 * the result's "failure" says so. */
int hooked_call_run(struct call *call, const struct operation *operation);

/* Adds to the result's warnings, if the hook is foreign. */
int call_warn_of_foreign_hook(struct call *call, const struct hook *hook);

#endif
