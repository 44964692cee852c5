/* The life of a daemon: opening the store, mounting, serving, and leaving with nothing lost. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "core/saves.h"
#include "fs/control/store_access.h"
#include "fs/daemon/alerts.h"
#include "fs/daemon/listener.h"
#include "fs/daemon/stopping.h"
#include "fs/daemon/watchdog.h"
#include "fs/system/processes.h"
#include "fs/tracking/watcher.h"

/* With larger requests, the disk has to wait longer for the first bytes of a save. */
#define LARGEST_WRITE (256 * KIB)
#define BACKGROUND_REQUESTS 64
/* How often a daemon that has been told to end looks whether its games have. */
#define GAMES_LOOK_MS 100

static void negotiate(void *context, struct fuse_conn_info *connection)
{
    struct server *server = context;
    unsigned wanted = FUSE_CAP_ASYNC_READ | FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_IOCTL_DIR |
                      FUSE_CAP_READDIRPLUS | FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_ASYNC_DIO |
                      FUSE_CAP_CACHE_SYMLINKS;
    connection->want = wanted & connection->capable;
    connection->max_write = LARGEST_WRITE;
    connection->max_background = BACKGROUND_REQUESTS;
    connection->congestion_threshold = BACKGROUND_REQUESTS * 3 / 4;
    server->can_expire = connection->capable & FUSE_CAP_EXPIRE_ONLY;
}

static int check_mount_point(const char *store, const char *directory, struct fault *fault)
{
    struct statvfs space;
    struct mount_entry mount;
    if (statvfs(directory, &space) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
        return fail(fault, -ENOTCONN,
                    "%s is a stale mount whose daemon has died; clear it with 'tractfs unmount "
                    "%s', and mount again",
                    directory, directory);
    if (mount_table_find_holder(directory, &mount) == 0 && strcmp(mount.directory, directory) == 0)
        return fail(
            fault, -EBUSY,
            "the store %s is already mounted on %s; unmount it, or choose another directory",
            mount.store, directory);
    if (path_is_within(directory, store))
        return fail(fault, -ELOOP, "%s is in the store itself; choose a directory outside it",
                    directory);
    AUTO_TEXTS struct texts names = {0};
    int error = access(directory, F_OK) < 0 ? -errno : texts_add_names(&names, directory);
    if (error)
        return fail(fault, error, "cannot mount on %s: %s%s", directory, strerror(-error),
                    error == -ENOENT ? "; make the directory first" : "");
    if (names.count)
        return fail(
            fault, -ENOTEMPTY,
            "%s is not empty, and a mount would hide what is in it; choose an empty directory",
            directory);
    return 0;
}

static int check_fuse(struct fault *fault)
{
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        return fail(fault, -ENODEV, "cannot use /dev/fuse: %s; %s", strerror(errno),
                    errno == ENOENT
                        ? "load the module with 'modprobe fuse', or give the container that device"
                        : "its mode is usually 0666");
    return 0;
}

static int find_root(struct server *server, struct fault *fault)
{
    const char *save = server->options.save.text;
    struct found found = {.node = node_top(server->store)};
    if (save[0] && (node_lookup(server->store, found.node, save, &found) < 0 ||
                    !S_ISDIR(found.status.st_mode)))
        return fail(fault, -ENOENT,
                    "the store has no save named '%s'; 'tractfs list %s' shows its saves", save,
                    server->store_path);
    server->root = found.node;
    return 0;
}

/* libfuse does not pass the cause on. */
static const char *why_mount_fails(const struct mount_options *options)
{
    if (options->allow_other && geteuid() != 0)
        return "allow_other needs the line user_allow_other in /etc/fuse.conf";
    return "that needs fusermount3, from the package fuse3, and a directory that you can write to. "
           "Where AppArmor confines fusermount3, as on Ubuntu, the directory must also be in your "
           "home, /mnt, /media or /tmp, or be allowed in /etc/apparmor.d/local/fusermount3";
}

static int start_session(struct server *server, struct fault *fault)
{
    const struct mount_options *options = &server->options;
    struct fuse_lowlevel_ops handlers = {.init = negotiate};
    add_name_handlers(&handlers);
    add_attribute_handlers(&handlers);
    add_area_handlers(&handlers);
    add_directory_handlers(&handlers);
    char flags[256], source[PATH_MAX + 8];
    snprintf(flags, sizeof flags,
             "subtype=" MOUNT_SUBTYPE ",nosuid,nodev,default_permissions%s%s%s%s%s%s",
             options->allow_other ? ",allow_other" : "", options->read_only ? ",ro" : "",
             options->no_exec ? ",noexec" : "", options->synchronous ? ",sync" : "",
             options->synchronous_directories ? ",dirsync" : "", options->debug ? ",debug" : "");
    snprintf(source, sizeof source, "fsname=%s", server->store_path);
    AUTO_FREE char *list = NULL;
    if (fuse_opt_add_opt(&list, flags) == 0 && fuse_opt_add_opt_escaped(&list, source) == 0) {
        char *words[] = {"tractfs", "-o", list};
        struct fuse_args arguments = FUSE_ARGS_INIT(COUNT_OF(words), words);
        server->session = fuse_session_new(&arguments, &handlers, sizeof handlers, server);
        fuse_opt_free_args(&arguments);
    }
    if (!server->session)
        return fail(fault, -ENOMEM, "cannot start a FUSE session");
    if (fuse_session_mount(server->session, server->directory) == 0)
        return 0;
    fuse_session_destroy(TAKE(server->session));
    return fail(fault, -EPERM, "cannot mount on %s; %s", server->directory,
                why_mount_fails(options));
}

/* Takes a signal, and gives the steady time until which running games may keep the daemon. Ctrl-C
 * and `unmount` do not wait for them. */
static int64_t hear_signal(struct server *server, int signals)
{
    struct signalfd_siginfo heard;
    if (read(signals, &heard, sizeof heard) < 0 || heard.ssi_signo == SIGINT ||
        server->stopper >= 0)
        return 0;
    server->ends_with_session = true;
    return steady_now() + GAMES_ENDING_LIMIT;
}

/* Accepts commands meanwhile. */
static void wait_for_the_end(struct server *server, int signals, struct listener *listener)
{
    enum {
        UNMOUNT,
        SIGNAL,
        COMMAND
    };
    struct pollfd sources[] = {
        [UNMOUNT] = {.fd = server->loop ? loop_ended_descriptor(server->loop) : -1,
                     .events = POLLIN},
        [SIGNAL] = {.fd = signals, .events = POLLIN},
        [COMMAND] = {.fd = listener->socket, .events = POLLIN},
    };
    int64_t deadline = NEVER;
    while (deadline == NEVER ||
           (steady_now() < deadline && playing_store_is_marked(server->store_path))) {
        int timeout = deadline == NEVER ? -1 : GAMES_LOOK_MS;
        if (TEMP_FAILURE_RETRY(poll(sources, COUNT_OF(sources), timeout)) < 0 ||
            sources[UNMOUNT].revents)
            break;
        if (sources[SIGNAL].revents)
            deadline = (int64_t)least(deadline, hear_signal(server, signals));
        else if (sources[COMMAND].revents)
            listener_accept(listener);
    }
    server->leaving = true;
    if (!sources[UNMOUNT].revents) {
        mappings_drain(server, NULL);
        loop_settle(server->loop);
    }
}

/* Nobody may be listening. */
static void report_exit(const struct server *server, const void *words, size_t size)
{
    if (write(server->exit_pipe, words, size) < 0 && errno != EPIPE)
        log_message(LOG_WARNING, "cannot report the unmount: %s", strerror(errno));
    if (server->stopper >= 0)
        send(server->stopper, words, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Leaves the session NULL, and the reason in the fault, if the daemon is to do without a mount. */
static int mount_if_possible(struct server *server, struct fault *fault)
{
    int error = check_fuse(fault);
    if (!error)
        error = start_session(server, fault);
    bool lacks_fuse = error == -ENODEV || error == -EPERM;
    return lacks_fuse && server->options.fuse_optional && !server->options.read_only ? 0 : error;
}

/* A daemon with a mount can still be reached through that. */
static int start_listening(struct server *server, struct listener *listener)
{
    int error = listener_start(listener, server);
    if (error)
        log_message(LOG_WARNING, "%s: cannot make the socket for commands: %s", server->store_path,
                    strerror(-error));
    return server->session ? 0 : error;
}

static int run(struct server *server, int signals, serving_ready *ready, void *context,
               struct fault *fault)
{
    TRY(check_mount_point(server->store_path, server->directory, fault));
    TRY(find_root(server, fault));
    TRY(mount_if_possible(server, fault));
    server->host.has_mount = server->session != NULL;
    area_cache_init(&server->cache, server->store, &server->pages, server->options.cache / 2,
                    server->options.prefetch, &server->options.juice);
    struct watchdog watchdog = {0};
    struct watcher *watcher = NULL;
    struct alerts *alerts = NULL;
    struct listener listener;
    int error = start_listening(server, &listener);
    if (!error)
        error = monitor_start(server);
    if (!error && !server->options.read_only)
        error = alerts_start(server, &alerts);
    if (!error && !server->options.read_only)
        error = watcher_start(server->tracker, log_message, &watcher);
    if (!error && server->session)
        error = loop_start(server->session, &server->loop);
    if (!error && server->session)
        watchdog_start(&watchdog, server->directory);
    if (!error)
        error = host_start(server);
    if (!error) {
        ready(context, server->session ? NULL : fault->text);
        wait_for_the_end(server, signals, &listener);
    }
    /* At once: `unmount` takes a long silence to mean that something else still has the mount. */
    report_exit(server, "", 1);
    server->leaving = true;
    listener_stop(&listener);
    watcher_stop(watcher);
    alerts_stop(alerts);
    host_stop(server);
    if (server->loop)
        loop_stop(server->loop);
    if (server->session)
        fuse_session_unmount(server->session);
    watchdog_stop(&watchdog);
    directories_close(server);
    control_files_close(server);
    if (server->session)
        fuse_session_destroy(server->session);
    area_cache_destroy(&server->cache);
    return error ? fail(fault, error, "cannot serve %s: %s", server->directory, strerror(-error))
                 : 0;
}

/* With allow_other, a save that has another uid may really be another user's. */
static void mend_owners(struct server *server)
{
    struct fault fault;
    if (server->options.read_only || server->options.allow_other)
        return;
    if (saves_mend_owners(server->store, geteuid(), getegid(), &fault) < 0)
        log_message(LOG_ERR, "%s: %s", server->store_path, fault.text);
}

/* Such a daemon never leaves by itself, so there is nothing to wait for. */
static int refuse_daemon_without_mount(const struct server *server, struct fault *fault)
{
    if (daemon_state_of(server->store_path) != DAEMON_WITHOUT_MOUNT)
        return 0;
    if (!server->options.fuse_optional)
        TRY(check_fuse(fault));
    return fail(
        fault, -EISCONN,
        "the store %s has a daemon that runs with no mount, since FUSE could not be used when it "
        "started; stop it with 'tractfs unmount %s', and try again",
        server->store_path, server->store_path);
}

static int open_and_run(struct server *server, int signals, serving_ready *ready, void *context,
                        struct fault *fault)
{
    struct store_options options = {.read_only = server->options.read_only,
                                    .show_checkpoints = server->options.show_checkpoints,
                                    .threads = true,
                                    .cache = server->options.cache,
                                    .quiet = server->options.quiet,
                                    .observer = &server->observer};
    struct mount_entry mount;
    TRY(refuse_daemon_without_mount(server, fault));
    TRY(store_open_when_free(server->store_path, &options, &server->store, &mount, NULL, fault));
    mend_owners(server);
    int error = tracker_new(server->store, server->store_path, &server->tracker);
    if (error)
        fault_describe(fault, "cannot find which saves are tracked: %s", strerror(-error));
    else
        error = run(server, signals, ready, context, fault);
    tracker_free(server->tracker);
    AUTO_FREE char *remote =
        server->ends_with_session ? stopping_find_owed_remote(server->store) : NULL;
    struct fault closing = {""};
    struct daemon_outcome outcome = {store_close(server->store, &closing), ""};
    memcpy(outcome.message, closing.text, sizeof outcome.message);
    report_exit(server, &outcome, sizeof outcome);
    if (remote)
        stopping_push(server->store_path, remote);
    return error || !outcome.error ? error : fail(fault, outcome.error, "%s", closing.text);
}

int serve(const char *store, const char *directory, const struct mount_options *options,
          serving_ready *ready, void *context, struct fault *fault)
{
    memory_prepare();
    log_adopt_libfuse();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    AUTO_CLOSE int signals = signalfd(-1, &endings, SFD_CLOEXEC);
    int ends[2];
    if (signals < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return fail(fault, -EMFILE, "cannot start the daemon: %s", strerror(errno));
    close(ends[0]);
    AUTO_CLOSE int exit_pipe = ends[1];

    struct server server = {.options = *options,
                            .store_path = store,
                            .directory = directory,
                            .exit_pipe = exit_pipe,
                            .stopper = -1,
                            .delivery_lock = PTHREAD_MUTEX_INITIALIZER,
                            .notices_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&server.directories);
    list_init(&server.control_files);
    host_init(&server);
    int error = open_and_run(&server, signals, ready, context, fault);
    if (server.stopper >= 0)
        close(server.stopper);
    monitor_free(server.monitor);
    bytes_free(&server.notices);
    id_set_free(&server.inodes);
    return error;
}
