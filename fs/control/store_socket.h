/* The socket by which a command reaches the daemon of a store without going through a mount.
 *
 * 1. Its name is abstract, and is made from the identity of the store's lock file. So it adds no
 *    file to the store, works on any filesystem and for any path, and ends with its daemon. It is
 *    seen only in the daemon's network namespace.
 * 2. Anyone can connect to such a name, or take it first. So each end checks the other's user, as
 *    the kernel gives it.
 * 3. A command also passes the lock file, open for writing. That keeps out a container or sandbox
 *    that shares the user and the network, but may not write the store.
 *
 * A command first sends its wish, and gets a struct daemon_welcome. Those two stay the same in
 * every version, so that any tractfs can stop any daemon. */
#ifndef TRACTFS_STORE_SOCKET_H
#define TRACTFS_STORE_SOCKET_H

#include <stdint.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum socket_wish {
    WISH_TALK, /* the packets of protocol.h follow */
    WISH_STOP, /* a daemon with no mount ends, and sends what it would write to its exit pipe */
    WISH_MOUNT /* see fs/daemon/joining.h */
};

struct daemon_welcome {
    int32_t error;
    int32_t has_mount;
};

/* Gives a connected socket, or a negative errno if no daemon takes commands from this process. */
int store_socket_connect(const char *store, enum socket_wish wish, struct daemon_welcome *welcome);

/* The rest is for the daemon. */

/* Gives a listening socket that does not block, and the status of the lock file. */
int store_socket_listen(const char *store, struct stat *lock);
/* Touches the lock file, to wake `tractfs events` for news that is in no catalog. */
void store_announce(const char *store);
/* Gives a connection from root or from this process's user. -EACCES if it turned another away. */
int store_socket_accept(int listening, struct ucred *peer);
/* Waits for the command's wish, and gives it. -EACCES if the lock file does not come with it. */
int store_socket_hear_wish(int connection, const struct stat *lock);

#endif
