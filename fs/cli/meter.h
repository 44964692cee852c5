/* Showing long work on standard error, and cancelling it. */
#ifndef TRACTFS_METER_H
#define TRACTFS_METER_H

#include "core/base/progress.h"

/* For --progress: each report is a line of JSON, {"phase", "done", "total"}. */
void progress_use_json(void);
/* For commands that cron runs, since it mails whatever they print: only a terminal and --progress
 * get reports. */
void progress_keep_out_of_logs(void);
/* From the first call on, SIGINT and SIGTERM cancel the work that reports here. */
struct progress *progress_begin(void);
void progress_end(void);
/* For when no work is left to cancel: those signals end the program at once again. */
void progress_restore_signals(void);

#endif
