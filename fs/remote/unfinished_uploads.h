/* Uploads that were cut short. On some of rclone's remotes they leave part of an object under its
 * name, which every machine would then report as damaged. So the names and sizes of an upload are
 * kept in the exchange directory until it has ended, and a later transfer deletes such parts. */
#ifndef TRACTFS_UNFINISHED_UPLOADS_H
#define TRACTFS_UNFINISHED_UPLOADS_H

#include "fs/remote/transport.h"

int unfinished_uploads_begin(const struct transport *transport, const struct name *objects,
                             size_t count, struct fault *fault);
void unfinished_uploads_end(const struct transport *transport);

/* Deletes the parts from the remote, and from its listing. */
int unfinished_uploads_clear(struct transport *transport, struct inventory *listing,
                             struct fault *fault);

#endif
