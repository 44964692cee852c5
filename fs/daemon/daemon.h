/* Starting and stopping the daemon that serves a store through FUSE. */
#ifndef TRACTFS_DAEMON_H
#define TRACTFS_DAEMON_H

#include <stdbool.h>

#include "core/base/fault.h"

/* The unit of the user's systemd that runs the default store's daemon. */
#define UNIT_NAME "tractfs.service"

/* Mounts the store. `options` is a comma-separated list, or NULL. In the background this forks, so
 * call it before starting any thread; it returns once the mount answers, or with the error that
 * stopped the daemon from starting. In the foreground it returns when the mount has ended.
 * -EINVAL means a bad option and nothing else; -EISCONN, that the store is mounted already. Beside
 * mounts of other saves, one with save= is served by their daemon. */
int daemon_mount(const char *store, const char *directory, const char *options, bool foreground,
                 struct fault *fault);

/* Returns once everything is durable and the store is free. Also clears a mount whose daemon has
 * died. -EBUSY, naming the processes, while the mount is in use. The store may be given instead,
 * which ends all its mounts, and is how a daemon with no mount is stopped. While it has another
 * mount the store stays in use. */
int daemon_unmount(const char *directory, struct fault *fault);
/* The same for a logout or a shutdown; see stopping.h. It ends even a mount that is in use. */
int daemon_unmount_after_games(const char *directory, struct fault *fault);
/* Whether it is a mount point, and its store has a mount of another save. */
bool daemon_serves_others_too(const char *mount_point);

struct mount_option_help {
    const char *usage; /* such as "cache=SIZE" */
    const char *meaning;
};

/* The options for --help, from index 0; NULL past the last. */
const struct mount_option_help *mount_option_help(unsigned index);

#endif
