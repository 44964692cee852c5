/* The daemon's thread that looks for problems, and runs the hook on-problem. With no such hook it
 * does nothing. */
#ifndef TRACTFS_MONITOR_H
#define TRACTFS_MONITOR_H

#include <jansson.h>
#include <stdint.h>

struct monitor;
struct server;

/* Sets the server's `monitor`. */
int monitor_start(struct server *server);

/* In all of these the monitor may be NULL. */

/* Call when anything may have changed. */
void monitor_wake(struct monitor *monitor);
/* What is wrong with a tracked save's files, as fs/tracking/problems.h has it; or NULL. It counts
 * once something has been wrong with them for `grace`. */
void monitor_note_files(struct monitor *monitor, const char *save, const json_t *problem,
                        int64_t grace);
void monitor_stop(struct monitor *monitor);
/* Once the store is closed, and so can wake it no more. */
void monitor_free(struct monitor *monitor);

#endif
