/* Bytes that a command sends to an operation while that runs, such as the files of an import.
 *
 * It is a pipe between two threads. With no daemon the operation reads the command's own. Otherwise
 * the command's is emptied into packets (protocol.h), and those fill one in the daemon. The bytes
 * must show where they end. */
#ifndef TRACTFS_UPLOAD_H
#define TRACTFS_UPLOAD_H

#include <sys/types.h>

#include "core/base/bytes.h"
#include "core/base/progress.h"

/* Zeroed is closed. */
struct upload {
    bool is_open;
    int ends[2]; /* for the reader and the writer */
};

int upload_open(struct upload *upload);
/* Once neither thread uses it. */
void upload_close(struct upload *upload);

/* Waits while it is full. -EPIPE after upload_stop. */
int upload_write(struct upload *upload, struct view data);
/* Waits a moment for any bytes. Gives how many it read, or 0 if none came. */
ssize_t upload_read(struct upload *upload, void *buffer, size_t size);
/* The reader wants no more. The upload may be NULL. */
void upload_stop(struct upload *upload);

#endif
