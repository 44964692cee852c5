/* The daemon's syncing with the remote that `sync` remembers. It pushes after play, and at an
 * interval. It pulls the games that are idle: when it starts, on waking, and at an interval.
 *
 * A child process talks to the remote, so that no network and no rclone can hold the daemon up. It
 * sends its requests over a socket, and so keeps nothing open in the mount. */
#ifndef TRACTFS_SYNCER_H
#define TRACTFS_SYNCER_H

#include "fs/games/running.h"

/* In that child's environment, one of these has the path of the store. */
#define PUSHER_VARIABLE SYNC_VARIABLES "PUSH"
#define PULLER_VARIABLE SYNC_VARIABLES "PULL"

struct syncer;
struct server;

/* Gives NULL for a read-only store. */
int syncer_start(struct server *server, struct syncer **syncer);
/* Call when the store may have changed. These two do nothing for NULL. */
void syncer_wake(struct syncer *syncer);
/* For a daemon that is leaving: ends any transfer in progress, and frees it. */
void syncer_stop(struct syncer *syncer);

#endif
