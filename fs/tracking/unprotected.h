/* Telling the user that a game's files have had no instant to copy, and since when. The time is
 * that of an empty file beside the connection, so it outlasts a daemon and costs no commit. */
#ifndef TRACTFS_TRACKING_UNPROTECTED_H
#define TRACTFS_TRACKING_UNPROTECTED_H

#include "fs/tracking/scan.h"

/* After a scan that was unsettled. */
void unprotected_report(const struct scan *scan, json_t *problems);
/* After one that was not. */
void unprotected_end(const char *save);

#endif
