/* Opening a store that a daemon may have, or may just be letting go of. */
#ifndef TRACTFS_STORE_ACCESS_H
#define TRACTFS_STORE_ACCESS_H

#include "core/store.h"
#include "fs/control/client.h"
#include "fs/control/protocol.h"
#include "fs/system/mount_table.h"

/* Waits for a daemon that is leaving, and for a while for any other holder. -EISCONN if a daemon
 * goes on serving it: then `mount` is set, or else, if no mount is in sight, `socket` is connected.
 * With a NULL `socket` such a daemon is waited for. The path is as realpath gives it. */
int store_open_when_free(const char *path, const struct store_options *options,
                         struct store **store, struct mount_entry *mount, struct channel *socket,
                         struct fault *fault);

enum daemon_state {
    DAEMON_ABSENT,
    DAEMON_MOUNTED,
    DAEMON_MOUNTED_ELSEWHERE, /* its mount is detached, or only a container has it */
    DAEMON_WITHOUT_MOUNT
};

/* A daemon that is leaving counts as absent. */
enum daemon_state daemon_state_of(const char *store);

/* Asks the daemon of a mount point. */
int daemon_identify(const char *directory, struct daemon_identity *identity);

#endif
