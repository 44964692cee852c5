/* Making a connection's roots those of a state of its save.
 *
 * Two machines may have laid one game out in different ways, by the files that each had. The state
 * leads: this machine takes the same patterns as before, under the state's roots and in its places.
 * A pattern goes to the first of these that there is:
 *   1. the nearest root above it that takes such files, by their keys; or the one that it has;
 *   2. a root of the same name from another system, as between a Linux and a Windows build,
 *      unless two directories here have that name;
 *   3. if the user gave the path, the root that is left over;
 *   4. a place of its own.
 * No state can make a connection take a path that its patterns did not. */
#ifndef TRACTFS_TRACKING_FITTING_H
#define TRACTFS_TRACKING_FITTING_H

#include "fs/tracking/places.h"

/* `fitted` is empty, and becomes the connection's successor. Roots may lack their places. */
int fitting_run(const struct connection *connection, const struct layout *layout,
                struct connection *fitted);
/* Replaces the connection by the one that fits next. */
int fitting_follow_next(struct connection *connection, struct store *store);

#endif
