/* Saves that hold the history of an earlier directory with their name; see core/forgetting.h. */
#ifndef TRACTFS_HEIRS_H
#define TRACTFS_HEIRS_H

#include "fs/control/call.h"

/* Puts in the result "inherited": each "save" that has so many such "checkpoints". Given the name
 * of a removed save, only those that it had too. */
int call_add_heirs(struct call *call, const char *removed);
/* The same for the target's save alone, if the result's "checkpoint" is one of those. */
int call_add_loaded_heir(struct call *call);

#endif
