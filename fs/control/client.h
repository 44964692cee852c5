/* A command's end of the conversation with a daemon. */
#ifndef TRACTFS_CLIENT_H
#define TRACTFS_CLIENT_H

#include <jansson.h>

#include "core/base/fault.h"
#include "core/base/progress.h"
#include "fs/control/protocol.h"
#include "fs/control/upload.h"

struct channel {
    int descriptor; /* a directory of the mount, or the store's socket; negative if closed */
    bool is_socket;
    struct upload *upload; /* goes with each call while it is set */
};

/* Runs operation_run in the daemon, with `at` set to that directory or to the top, and returns what
 * it did. The kernel has forgotten whatever the operation changed by the time that this returns.
 * Closing the channel cancels a running operation and thaws a freeze. -ENOTTY if it is not in a
 * tractfs mount. `progress` and `stream` may be NULL. */
int control_call(struct channel channel, json_t *request, struct progress *progress,
                 struct item_stream *stream, json_t **result, struct fault *fault);

#endif
