/* Running a command of tractfs as the daemon's child, for work that may take long, hang or need
 * much memory. The child sends its requests over a socket, which is its standard input, and so
 * keeps nothing open in the mount. */
#ifndef TRACTFS_CHILD_H
#define TRACTFS_CHILD_H

#include "core/base/fault.h"

struct server;

struct child_order {
    const char *command;
    const char
        *variable;      /* which tells the command that it is the child; it gets the store's path */
    int output, errors; /* files that take what it prints; they may be one */
};

/* Serves the child until it ends. If it fails that is -ECOMM, with the last line of its errors. If
 * the daemon leaves first, the child is killed, and that is -ECANCELED. */
int child_run(struct server *server, const struct child_order *order, struct fault *fault);

#endif
