/* The daemon's thread that watches tracked saves, and gives them their automatic checkpoints.
 *
 * Events only say when. They go to the save's activity (core/history/activity.h), as a mount's do,
 * and when that says that a checkpoint is due, a scan finds what has changed. So an event that is
 * missed can delay a checkpoint, but cannot make one wrong. With nothing due, the thread sleeps. */
#ifndef TRACTFS_WATCHER_H
#define TRACTFS_WATCHER_H

#include "fs/tracking/tracker.h"

struct watcher;

/* `priority` is one of syslog's. */
typedef void watcher_log(int priority, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Call it before any operation runs. Gives NULL for a NULL tracker. A save whose automatic
 * checkpoints are off is not watched. */
int watcher_start(struct tracker *tracker, watcher_log *log, struct watcher **watcher);
/* Takes the checkpoints that are owed, and frees it. It may be NULL. */
void watcher_stop(struct watcher *watcher);

#endif
