/* Desktop notifications, for troubles that happen where no terminal shows them.
 *
 * A trouble has a topic, and is told once: a file in the user's cache remembers that, until the
 * trouble is over. */
#ifndef TRACTFS_NOTIFICATIONS_H
#define TRACTFS_NOTIFICATIONS_H

#include <stdbool.h>

/* A topic is a kind of trouble, and a subject such as a save's name, which may be "". */

/* Notes that the trouble is being told. False if it has been already. */
bool trouble_claim(const char *kind, const char *subject);
/* The trouble is over, or could not be told. If it comes again, it is told again. */
void trouble_clear(const char *kind, const char *subject);

/* Waits a few seconds at most, and returns whether the desktop took it. The summary is the
 * program's own text. The body may have any bytes, and is shown as plain text. */
bool notification_send(const char *summary, const char *body);

/* All of that: sends the notification unless the trouble has been told. */
void trouble_tell(const char *kind, const char *subject, const char *summary, const char *body);

#endif
