/* A further mount of a store that has a daemon: the command asks that daemon, over the store's
 * socket, to make it. */
#ifndef TRACTFS_JOINING_H
#define TRACTFS_JOINING_H

#include "core/base/fault.h"

struct server;

/* For the command. -ESRCH, with no fault, if the store has no daemon with a mount that is going to
 * stay. In the foreground it returns when the new mount has ended, and a signal ends that. */
int joining_ask(const char *store, const char *directory, const char *options, bool foreground,
                struct fault *fault);

/* For the daemon, after it has welcomed WISH_MOUNT. */
void joining_answer(struct server *server, int socket);

#endif
