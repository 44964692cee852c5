/* The daemon's thread that takes a checkpoint of each save at its interval, between its hooks. */
#ifndef TRACTFS_DAEMON_INTERVALS_H
#define TRACTFS_DAEMON_INTERVALS_H

struct interval_keeper;
struct server;

/* Gives NULL for a read-only store. */
int intervals_start(struct server *server, struct interval_keeper **keeper);
/* Call when the saves or their settings may have changed. In both, the keeper may be NULL. */
void intervals_wake(struct interval_keeper *keeper);
/* Cancels a first hook that is running, and waits for the second. */
void intervals_stop(struct interval_keeper *keeper);

#endif
