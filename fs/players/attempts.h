/* Work that must not take a game down with it, if it crashes or hangs. */
#ifndef TRACTFS_ATTEMPTS_H
#define TRACTFS_ATTEMPTS_H

#include "core/base/clock.h"
#include "core/base/fault.h"

/* How long a game waits for a store that does not answer. */
#define STORE_TIMEOUT (6 * SECOND)

typedef int attempt(void *context, struct fault *fault);

/* Does it in a child process. Says what went wrong, and returns whether nothing did. `timeout` may
 * be NEVER. */
bool try_in_child(attempt *work, void *context, int64_t timeout);

#endif
