/* Checkpoints that were stored before parents were. They have only their order, and a log of the
 * save's last 32 loads, in the property "loads". */
#ifndef TRACTFS_OLD_LOADS_H
#define TRACTFS_OLD_LOADS_H

#include "core/catalog/catalog.h"

/* Gives each such checkpoint its parentage, and turns the log into the save's undos. */
int old_loads_migrate(struct catalog *catalog, struct save *save);

#endif
