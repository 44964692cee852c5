/* The daemon's end of fs/control/store_socket.h: a thread and a conversation for each command.
 * These functions are for the daemon's main thread alone. */
#ifndef TRACTFS_LISTENER_H
#define TRACTFS_LISTENER_H

#include "fs/daemon/server.h"

struct listener {
    struct server *server;
    int socket; /* readable when a command waits to be accepted; negative if there is none */
    struct stat lock;
    struct list clients;
};

/* Call listener_stop even if it fails. A read-only daemon gets no socket: it shares the store with
 * the commands that read, and can do nothing for the others. */
int listener_start(struct listener *listener, struct server *server);
void listener_accept(struct listener *listener);
/* Cancels what is running and waits for it. Call it while the loop still runs. */
void listener_stop(struct listener *listener);

#endif
