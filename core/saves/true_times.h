/* Format 1 keeps checkpoints in order by pushing a time past the one before it. So once a clock has
 * been ahead, every later checkpoint has that wrong time. The files in them do not. */
#ifndef TRACTFS_TRUE_TIMES_H
#define TRACTFS_TRUE_TIMES_H

#include "core/store.h"

/* Gives each such checkpoint the time of the last change that it holds. One that cannot be read
 * keeps its time. Takes the store's lock, and reads without it. */
void true_times_restore(struct store *store);

#endif
