/* Checkpoints that were stored before parents were. They have only their order, and a log of the
 * save's last 32 loads, in the property "loads". */
#ifndef TRACTFS_OLD_LOADS_H
#define TRACTFS_OLD_LOADS_H

#include "core/store.h"

/* Gives each such checkpoint its parentage, and turns the log into the save's undos. For a store
 * that has just been opened; one that is read-only gets them in memory alone. */
int old_loads_migrate(struct store *store);

#endif
