/* Ending a mount, and waiting for its daemon to say that all is durable. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "fs/control/store_access.h"
#include "fs/control/store_socket.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/stopping.h"
#include "fs/system/open_files.h"
#include "fs/system/paths.h"
#include "fs/system/processes.h"

#define BUSY_ATTEMPTS 5
#define NOTICE_MILLISECONDS 10000

static int detach(const char *directory, bool lazily, struct fault *fault)
{
    if (geteuid() == 0) {
        if (umount2(directory, UMOUNT_NOFOLLOW | (lazily ? MNT_DETACH : 0)) == 0)
            return 0;
        int error = -errno;
        return fail(fault, error, "cannot unmount %s: %s", directory, strerror(-error));
    }
    int status = process_run(
        (const char *[]){"fusermount3", lazily ? "-uz" : "-u", "--", directory, NULL}, fault);
    if (status <= 0)
        return status;
    return strstr(fault->text, strerror(EBUSY)) ? -EBUSY : -EPERM;
}

static int detach_when_idle(const char *directory, struct fault *fault)
{
    for (unsigned attempt = 0;; attempt++) {
        int error = detach(directory, false, fault);
        if (error != -EBUSY)
            return error;
        if (attempt == BUSY_ATTEMPTS)
            break;
        sleep_for(20 * MILLISECOND);
    }
    char users[512];
    bool known = processes_using(directory, true, users, sizeof users);
    return fail(fault, -EBUSY,
                "%s is busy: %s%s; quit the game or leave the directory, and try again", directory,
                known ? "it is in use by " : "some program is using it", users);
}

static int open_exit_pipe(const struct daemon_identity *identity)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)identity->pid,
             (int)identity->exit_pipe_descriptor);
    if (stat(path, &status) < 0 || !S_ISFIFO(status.st_mode) ||
        status.st_ino != identity->exit_pipe_inode)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC);
}

static int read_outcome(int from_daemon, const char *store, struct fault *fault)
{
    char gone;
    struct daemon_outcome outcome;
    if (TEMP_FAILURE_RETRY(read(from_daemon, &gone, 1)) != 1 ||
        TEMP_FAILURE_RETRY(read(from_daemon, &outcome, sizeof outcome)) != sizeof outcome)
        return fail(fault, -EIO, "the daemon died while closing the store; run 'tractfs check %s'",
                    store);
    outcome.message[sizeof outcome.message - 1] = '\0';
    return outcome.error ? fail(fault, outcome.error, "%s", outcome.message) : 0;
}

static int await_exit_pipe(int exit_pipe, const struct mount_entry *mount, struct fault *fault)
{
    struct mount_entry other;
    for (unsigned index = 0; mount_table_find_store(mount->store, index, &other) == 0; index++)
        if (other.device == mount->device)
            return fail(fault, -EBUSY,
                        "%s is unmounted, but the store is still mounted on %s; unmount that too",
                        mount->directory, other.directory);
    /* The daemon is out of sight, as in another PID namespace; the store's lock still tells. */
    if (exit_pipe < 0) {
        struct store *store;
        if (store_open_when_free(mount->store, &(struct store_options){.read_only = true}, &store,
                                 &other, NULL, fault) == 0)
            store_close(store, NULL);
        return 0;
    }
    if (poll(&(struct pollfd){.fd = exit_pipe, .events = POLLIN}, 1, NOTICE_MILLISECONDS) == 0)
        return fail(fault, -EBUSY,
                    "%s is unmounted and its files are durable, but a container or sandbox still "
                    "has the mount",
                    mount->directory);
    return read_outcome(exit_pipe, mount->store, fault);
}

/* So that nothing depends on the daemon's being told of the unmount. */
static void commit(const char *directory)
{
    AUTO_CLOSE int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        fsync(descriptor);
}

/* The store that a path which is no mount stands for: itself, but the default store for the default
 * mount point. */
static const char *store_meant_by(const char *directory, char usual[PATH_MAX])
{
    bool is_default = default_path("mnt", usual, NULL) == 0 && strcmp(directory, usual) == 0 &&
                      default_path("store", usual, NULL) == 0 &&
                      mount_table_find_store(usual, 0, &(struct mount_entry){0}) < 0;
    return is_default ? usual : directory;
}

/* For a daemon whose mount is not in sight. */
static int stop_by_socket(const char *given, const char *directory, struct fault *fault)
{
    char usual[PATH_MAX];
    const char *store = store_meant_by(directory, usual);
    struct daemon_welcome welcome;
    AUTO_CLOSE int socket = store_socket_connect(store, WISH_STOP, &welcome);
    if (socket < 0)
        return fail(fault, -ENOENT, "%s is not a tractfs mount", given);
    if (welcome.has_mount)
        return fail(
            fault, -EBUSY,
            "the store %s is not mounted here, but a program, container or sandbox still has its "
            "mount; the daemon ends when that does",
            store);
    return read_outcome(socket, store, fault);
}

/* Whether the store has a mount that shows another save than this one does. */
static bool has_sibling(const struct mount_entry *mount)
{
    struct mount_entry other;
    for (unsigned index = 0; mount_table_find_store(mount->store, index, &other) == 0; index++)
        if (other.device != mount->device)
            return true;
    return false;
}

static int end_mount(const struct mount_entry *mount, struct fault *fault)
{
    struct daemon_identity identity = {0};
    int error = daemon_identify(mount->directory, &identity);
    if (error == -ENOTCONN || error == -ECONNABORTED)
        return detach(mount->directory, true, fault);
    AUTO_CLOSE int exit_pipe = error ? -1 : open_exit_pipe(&identity);
    commit(mount->directory);
    TRY(detach_when_idle(mount->directory, fault));
    return await_exit_pipe(exit_pipe, mount, fault);
}

/* The first is in `mount`. */
static int end_all_mounts(const char *store, struct mount_entry *mount, struct fault *fault)
{
    for (;;) {
        bool is_last = !has_sibling(mount);
        TRY(end_mount(mount, fault));
        if (is_last || mount_table_find_store(store, 0, mount) < 0)
            return 0;
    }
}

int daemon_unmount(const char *given, struct fault *fault)
{
    char directory[PATH_MAX];
    struct mount_entry mount;
    int error = mount_point_resolve(given, directory);
    if (error)
        return fail(fault, error, "cannot unmount %s: %s", given, strerror(-error));
    if (mount_table_find_holder(directory, &mount) < 0)
        return mount_table_find_store(directory, 0, &mount) < 0
                   ? stop_by_socket(given, directory, fault)
                   : end_all_mounts(directory, &mount, fault);
    if (strcmp(mount.directory, directory) != 0)
        return fail(fault, -ENOENT, "%s is inside a mount; give the mount point, %s", given,
                    mount.directory);
    return end_mount(&mount, fault);
}

/* Gives the daemon's process id, or a negative number. */
static pid_t find_daemon(const char *given)
{
    char directory[PATH_MAX], usual[PATH_MAX];
    struct mount_entry mount;
    TRY(mount_point_resolve(given, directory));
    bool is_mount_point =
        mount_table_find_holder(directory, &mount) == 0 && strcmp(mount.directory, directory) == 0;
    const char *store = is_mount_point ? mount.store : store_meant_by(directory, usual);
    AUTO_CLOSE int socket = store_socket_connect(store, WISH_TALK, &(struct daemon_welcome){0});
    struct ucred daemon;
    socklen_t size = sizeof daemon;
    if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &daemon, &size) < 0)
        return -ESRCH;
    return daemon.pid;
}

/* systemd runs a unit's ExecStop even if the unit's daemon has ended by itself, or is still waiting
 * to take over. The daemon that has the store is then somebody else's. */
static bool is_outside_stopping_unit(pid_t daemon)
{
    const char *units_own = getenv("MAINPID");
    return getenv("SERVICE_RESULT") && (!units_own || strtol(units_own, NULL, 10) != daemon);
}

static bool is_one_of_several(const char *given, struct mount_entry *mount)
{
    char directory[PATH_MAX];
    return mount_point_resolve(given, directory) == 0 &&
           mount_table_find_holder(directory, mount) == 0 &&
           strcmp(mount->directory, directory) == 0 && has_sibling(mount);
}

bool daemon_serves_others_too(const char *mount_point)
{
    return is_one_of_several(mount_point, &(struct mount_entry){0});
}

int daemon_unmount_after_games(const char *directory, struct fault *fault)
{
    struct mount_entry mount;
    /* A signal to the daemon would end the others too. */
    if (is_one_of_several(directory, &mount)) {
        int error = end_mount(&mount, fault);
        return error == -EBUSY ? detach(mount.directory, true, fault) : error;
    }
    pid_t pid = find_daemon(directory);
    if (pid > 0 && is_outside_stopping_unit(pid))
        return 0;
    AUTO_CLOSE int daemon = pid > 0 ? pidfd_open(pid, 0) : -1;
    if (daemon < 0)
        return daemon_unmount(directory, fault);
    stopping_await_other_units();
    if (pidfd_send_signal(daemon, SIGTERM, NULL, 0) < 0 && errno != ESRCH)
        return fail(fault, -EPERM, "cannot stop the daemon of %s: %s", directory, strerror(errno));
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = daemon, .events = POLLIN}, 1, -1));
    return 0;
}
