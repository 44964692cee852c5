/* The daemon's scans for games that were installed, have moved or have saved for the first time
 * since `scan --track`.
 *
 * A child does each, so the daemon never holds the manifest. The child tracks what it finds, and
 * prints the names that it awaits; see fs/daemon/awaited.h. The next scan follows when one of those
 * appears, or after an hour. */
#ifndef TRACTFS_RESCANS_H
#define TRACTFS_RESCANS_H

/* In that child's environment, the path of the store. */
#define RESCAN_VARIABLE "TRACTFS_RESCAN"

struct rescans;
struct server;

/* Gives NULL for any store but the default one. */
int rescans_start(struct server *server, struct rescans **rescans);
/* Call when the store's settings may have changed. These two do nothing for NULL. */
void rescans_wake(struct rescans *rescans);
/* For a daemon that is leaving: ends any scan in progress, and frees it. */
void rescans_stop(struct rescans *rescans);

#endif
