/* The daemon's pushes, to the remote that `sync` remembers: after play, and at an interval.
 *
 * A child process talks to the remote, so that no network and no rclone can hold the daemon up. It
 * sends its requests over a socket, and so keeps nothing open in the mount. */
#ifndef TRACTFS_PUSHER_H
#define TRACTFS_PUSHER_H

/* In that child's environment, the path of the store. */
#define PUSHER_VARIABLE "TRACTFS_PUSHER"

struct pusher;
struct server;

/* Gives NULL for a read-only store. */
int pusher_start(struct server *server, struct pusher **pusher);
/* Call when the store may have changed. These two do nothing for NULL. */
void pusher_wake(struct pusher *pusher);
/* For a daemon that is leaving: ends any push in progress, and frees it. */
void pusher_stop(struct pusher *pusher);

#endif
