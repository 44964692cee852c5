/* Moving objects between an exchange directory and a remote: a directory, or anything that rclone
 * reaches. An object appears on the remote whole or, where rclone cannot promise that, fails its
 * hash. */
#ifndef TRACTFS_TRANSPORT_H
#define TRACTFS_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "core/base/fault.h"

struct transport {
    const char *remote, *exchange;
    bool by_rclone;
};

/* "name:path" and ":backend:path" are rclone's, unless a directory has that very name. */
bool transport_needs_rclone(const char *remote);

/* Makes the exchange hold exactly the remote's .keys and .root objects, and the list of its .data
 * objects. A missing remote has none. */
int transport_mirror(const struct transport *transport, struct fault *fault);
/* Also adds the data objects to that list. */
int transport_upload(const struct transport *transport, const char *const *names, size_t count,
                     struct fault *fault);
int transport_download(const struct transport *transport, const char *const *names, size_t count,
                       struct fault *fault);

#endif
