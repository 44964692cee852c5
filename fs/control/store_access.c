#include "fs/control/store_access.h"

#include <fcntl.h>

#include "fs/control/store_socket.h"

#define WAIT_LIMIT (30 * SECOND)
#define RETRY (5 * MILLISECOND)
/* A daemon that was signalled a moment ago may not have noticed yet. */
#define SIGNAL_GRACE (20 * MILLISECOND)

int daemon_identify(const char *directory, struct daemon_identity *identity)
{
    AUTO_CLOSE int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor < 0 || ioctl(descriptor, CONTROL_IDENTIFY, identity) < 0 ? -errno : 0;
}

static bool is_served(const char *path, struct mount_entry *mount)
{
    for (unsigned index = 0; mount_table_find_store(path, index, mount) == 0; index++) {
        struct daemon_identity identity = {0};
        int error = daemon_identify(mount->directory, &identity);
        if (error == -EACCES || (!error && !identity.leaving))
            return true;
    }
    return false;
}

enum daemon_state daemon_state_of(const char *store)
{
    struct mount_entry mount;
    struct daemon_welcome welcome;
    if (is_served(store, &mount))
        return DAEMON_MOUNTED;
    AUTO_CLOSE int socket = store_socket_connect(store, WISH_TALK, &welcome);
    if (socket < 0)
        return DAEMON_ABSENT;
    return welcome.has_mount ? DAEMON_MOUNTED_ELSEWHERE : DAEMON_WITHOUT_MOUNT;
}

static bool connect_to_daemon(const char *store, struct channel *socket)
{
    int descriptor = store_socket_connect(store, WISH_TALK, &(struct daemon_welcome){0});
    if (descriptor >= 0)
        *socket = (struct channel){descriptor, .is_socket = true};
    return descriptor >= 0;
}

int store_open_when_free(const char *path, const struct store_options *options,
                         struct store **store, struct mount_entry *mount, struct channel *socket,
                         struct fault *fault)
{
    for (int64_t waited = 0;; waited += RETRY) {
        int error = store_open(path, options, store, fault);
        if (error != -EBUSY)
            return error;
        if (waited >= SIGNAL_GRACE && is_served(path, mount))
            return fail(fault, -EISCONN,
                        "the store %s is already mounted%s on %s; use it there, or run 'tractfs "
                        "unmount' first",
                        path, mount->read_only ? " with -o ro" : "", mount->directory);
        if (waited >= SIGNAL_GRACE && socket && connect_to_daemon(path, socket))
            return fail(fault, -EISCONN, "a daemon has the store %s", path);
        if (waited >= WAIT_LIMIT)
            return fail(fault, error,
                        "the store %s is in use: by a game that is running, by another tractfs "
                        "command, by a daemon whose "
                        "detached mount some program still has open, or by one in a container; try "
                        "again when that ends",
                        path);
        sleep_for(RETRY);
    }
}
