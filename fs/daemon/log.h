/* The daemon's messages, and libfuse's: to standard error, or to syslog once it has detached. */
#ifndef TRACTFS_LOG_H
#define TRACTFS_LOG_H

#include <syslog.h>

/* Call it before any thread starts. */
void log_to_syslog(void);

/* `priority` is one of syslog's. Control characters are shown as '?'. */
void log_message(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sends what libfuse has to say through log_message. */
void log_adopt_libfuse(void);

#endif
