/* Starting a daemon, in the foreground or detached. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/control/store_access.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/joining.h"
#include "fs/daemon/server.h"
#include "fs/system/open_files.h"
#include "fs/system/paths.h"
#include "fs/system/processes.h"

#define TAKE_OVER_PAUSE SECOND

struct launch {
    char store[PATH_MAX], directory[PATH_MAX];
    struct mount_options options;
    int report; /* to the process that waits for the mount; negative once it has been told */
};

static void report(struct launch *launch, int error, const char *message)
{
    struct daemon_outcome outcome = {error, ""};
    snprintf(outcome.message, sizeof outcome.message, "%s", message);
    if (write(launch->report, &outcome, sizeof outcome) < 0)
        log_message(LOG_WARNING, "cannot report the mount: %s", strerror(errno));
    close(launch->report);
    launch->report = -1;
}

static void log_no_mount(const struct launch *launch, const char *reason)
{
    log_message(LOG_WARNING, "%s is served with no mount: %s", launch->store, reason);
}

/* Lets the process that waits for the mount go, unless it has gone. */
static void go_to_background(struct launch *launch)
{
    if (launch->report < 0)
        return;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    log_to_syslog();
    report(launch, 0, "");
}

static void detach(void *context, const char *why_no_mount)
{
    struct launch *launch = context;
    go_to_background(launch);
    if (why_no_mount)
        log_no_mount(launch, why_no_mount);
    else
        log_message(LOG_INFO, "%s is mounted on %s", launch->store, launch->directory);
}

static void stay(void *context, const char *why_no_mount)
{
    if (why_no_mount)
        log_no_mount(context, why_no_mount);
}

/* Stops the daemon that has the store, or clears the mount of a dead one. False if it must stay. */
static bool clear_the_way(const struct launch *launch)
{
    char users[512];
    struct mount_entry mount;
    bool is_mounted = mount_table_find_store(launch->store, 0, &mount) == 0;
    if (daemon_state_of(launch->store) != DAEMON_ABSENT &&
        (playing_store_is_marked(launch->store) ||
         (is_mounted && processes_using(mount.directory, true, users, sizeof users))))
        return false;
    daemon_unmount(launch->store, &(struct fault){""});
    return daemon_state_of(launch->store) == DAEMON_ABSENT;
}

/* The wait may last as long as a game, so the caller is not kept for it. */
static void await_turn(struct launch *launch)
{
    if (!launch->options.take_over || clear_the_way(launch))
        return;
    go_to_background(launch);
    log_message(LOG_INFO, "%s has a daemon that is in use; this one takes over after that",
                launch->store);
    do
        sleep_for(TAKE_OVER_PAUSE);
    while (store_exists(launch->store) && !clear_the_way(launch));
}

static int serve_in_turn(struct launch *launch, serving_ready *ready, struct fault *fault)
{
    await_turn(launch);
    return serve(launch->store, launch->directory, &launch->options, ready, launch, fault);
}

/* The daemon keeps none of its caller's descriptors: a lock or a pipe would outlive the caller. */
static _Noreturn void become_daemon(struct launch *launch, int pipe_end)
{
    launch->report = STDERR_FILENO + 1;
    dup2(pipe_end, launch->report);
    fcntl(launch->report, F_SETFD, FD_CLOEXEC);
    closefrom(launch->report + 1);
    setsid();
    struct fault fault;
    int error = chdir("/") < 0 ? fail(&fault, -EIO, "cannot change to /: %s", strerror(errno))
                               : serve_in_turn(launch, detach, &fault);
    if (launch->report >= 0)
        report(launch, error, fault.text);
    else if (error)
        log_message(LOG_ERR, "%s", fault.text);
    else
        log_message(LOG_INFO, "%s is unmounted", launch->store);
    _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int start_detached(struct launch *launch, struct fault *fault)
{
    int ends[2];
    fflush(NULL);
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return fail(fault, -EAGAIN, "cannot start the daemon: %s", strerror(errno));
    if (child == 0)
        become_daemon(launch, ends[1]);
    close(ends[1]);
    AUTO_CLOSE int heard = ends[0];
    struct daemon_outcome outcome;
    if (TEMP_FAILURE_RETRY(read(heard, &outcome, sizeof outcome)) != sizeof outcome)
        return fail(fault, -EIO, "the daemon died while starting, with status %d",
                    process_wait(child));
    if (!outcome.error)
        return 0;
    process_wait(child);
    return fail(fault, outcome.error, "%s", outcome.message);
}

static int join_daemon(const struct launch *launch, const char *options, bool foreground,
                       struct fault *fault)
{
    if (!launch->options.save.text[0] || launch->options.take_over)
        return -ESRCH;
    return joining_ask(launch->store, launch->directory, options, foreground, fault);
}

/* The lines of an fstab are mounted side by side, so another may get the store in between. */
static int join_or_start(struct launch *launch, const char *options, bool foreground,
                         struct fault *fault)
{
    int error = join_daemon(launch, options, foreground, fault);
    if (error != -ESRCH)
        return error;
    error = foreground ? serve_in_turn(launch, stay, fault) : start_detached(launch, fault);
    int joined = error == -EISCONN ? join_daemon(launch, options, foreground, fault) : -ESRCH;
    return joined == -ESRCH ? error : joined;
}

int daemon_mount(const char *store, const char *directory, const char *options, bool foreground,
                 struct fault *fault)
{
    struct launch launch = {.report = -1};
    TRY(mount_options_parse(options, &launch.options, fault));
    if (!realpath(store, launch.store))
        return fail(fault, -ENOENT, "cannot open the store %s: %s%s", store, strerror(errno),
                    errno == ENOENT ? "; 'tractfs init' makes one" : "");
    int error = mount_point_resolve(directory, launch.directory);
    if (error)
        return fail(fault, -ENOENT, "cannot mount on %s: %s%s", directory, strerror(-error),
                    error == -ENOENT ? "; make the directory first" : "");
    error = join_or_start(&launch, options, foreground, fault);
    return error == -EINVAL ? -EIO : error;
}
