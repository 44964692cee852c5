/* Telling the desktop that a game in the default store has lost its protection: a tracked one, by
 * the problems that the watcher finds, and an adopted one, by its link. */
#ifndef TRACTFS_ALERTS_H
#define TRACTFS_ALERTS_H

struct alerts;
struct server;

/* Call it before the watcher starts. Gives NULL for any store but the default one. */
int alerts_start(struct server *server, struct alerts **alerts);
/* After the watcher has stopped. It may be NULL. */
void alerts_stop(struct alerts *alerts);

#endif
