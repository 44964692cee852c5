/* A watcher process reads a pipe to its end, and then writes to the connection's abort file. The
 * other end of the pipe is in a thread that shares no descriptors, so it closes whatever becomes of
 * the other threads. */
#include "fs/daemon/watchdog.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>

#include "core/base/cleanup.h"
#include "fs/system/mount_table.h"
#include "fs/system/processes.h"

#define CONNECTIONS "/sys/fs/fuse/connections"

static int open_abort_file(dev_t device)
{
    char path[sizeof CONNECTIONS + 32];
    snprintf(path, sizeof path, CONNECTIONS "/%u/abort", minor(device));
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file >= 0 || geteuid() != 0)
        return file;
    /* Where nothing has mounted that directory, root can have an instance that is attached nowhere.
     */
    AUTO_CLOSE int context = fsopen("fusectl", FSOPEN_CLOEXEC);
    if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    AUTO_CLOSE int connections = fsmount(context, FSMOUNT_CLOEXEC, 0);
    return openat(connections, path + sizeof CONNECTIONS, O_WRONLY | O_CLOEXEC);
}

/* wc writes only after the end of its input. In a group of its own, it outlives a kill of ours. */
static pid_t start_watcher(int input, int output)
{
    struct process_setup setup = {.arguments = (const char *[]){"wc", "-c", NULL},
                                  .streams = (int[]){input, output, NO_STREAM},
                                  .signals = SIGNALS_INHERITED,
                                  .is_detached = true};
    pid_t pid;
    return process_start(&setup, &pid) < 0 ? 0 : pid;
}

static void await(sem_t *event)
{
    while (sem_wait(event) < 0)
        continue;
}

static void *hold(void *context)
{
    struct watchdog *watchdog = context;
    watchdog->holding = close_range(watchdog->end + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
    if (watchdog->holding && watchdog->end)
        close_range(0, watchdog->end - 1, 0);
    sem_post(&watchdog->held);
    await(&watchdog->released);
    return NULL;
}

void watchdog_start(struct watchdog *watchdog, const char *directory)
{
    *watchdog = (struct watchdog){0};
    struct mount_entry mount;
    int ends[2];
    AUTO_CLOSE int abort_file =
        mount_table_find_holder(directory, &mount) == 0 ? open_abort_file(mount.device) : -1;
    if (abort_file < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return;
    watchdog->end = ends[1];
    sem_init(&watchdog->held, 0, 0);
    sem_init(&watchdog->released, 0, 0);
    watchdog->started = pthread_create(&watchdog->holder, NULL, hold, watchdog) == 0;
    if (watchdog->started)
        await(&watchdog->held);
    if (watchdog->holding)
        watchdog->watcher = start_watcher(ends[0], abort_file);
    close(ends[0]);
    close(ends[1]);
}

void watchdog_stop(struct watchdog *watchdog)
{
    if (!watchdog->started)
        return;
    sem_post(&watchdog->released);
    pthread_join(watchdog->holder, NULL);
    if (watchdog->watcher)
        process_wait(watchdog->watcher);
}
