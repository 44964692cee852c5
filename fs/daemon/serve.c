/* The life of a daemon: opening the store, mounting, serving, and leaving with nothing lost. */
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
#include "fs/system/processes.h"
#include "fs/tracking/watcher.h"

/* How often a daemon that has been told to end looks whether its games have. */
#define GAMES_LOOK_MS 100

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
        [UNMOUNT] = {.fd = server->endings, .events = POLLIN},
        [SIGNAL] = {.fd = signals, .events = POLLIN},
        [COMMAND] = {.fd = listener->socket, .events = POLLIN},
    };
    int64_t deadline = NEVER;
    while (deadline == NEVER ||
           (steady_now() < deadline && playing_store_is_marked(server->store_path))) {
        int timeout = deadline == NEVER ? -1 : GAMES_LOOK_MS;
        if (TEMP_FAILURE_RETRY(poll(sources, COUNT_OF(sources), timeout)) < 0)
            break;
        if (sources[UNMOUNT].revents)
            mounts_hear_ending(server);
        if (server->leaving)
            return;
        if (sources[SIGNAL].revents)
            deadline = (int64_t)least(deadline, hear_signal(server, signals));
        else if (sources[COMMAND].revents)
            listener_accept(listener);
    }
    server->leaving = true;
    mappings_drain(server, NULL);
    mounts_settle(server);
}

static void report_exit(struct server *server, const void *words, size_t size)
{
    mounts_report(server, words, size);
    if (server->stopper >= 0)
        send(server->stopper, words, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Leaves the reason in the fault if the daemon is to do without a mount. */
static int mount_if_possible(struct server *server, const char *directory, struct fault *fault)
{
    int error = mounts_add(server, directory, &server->options, -1, fault);
    bool lacks_fuse = error == -ENODEV || error == -EPERM;
    return lacks_fuse && server->options.fuse_optional && !server->options.read_only ? 0 : error;
}

static int run(struct server *server, const char *directory, int signals, serving_ready *ready,
               void *context, struct fault *fault)
{
    area_cache_init(&server->cache, server->store, &server->pages, server->options.cache / 2,
                    server->options.prefetch, &server->options.juice);
    struct watcher *watcher = NULL;
    struct alerts *alerts = NULL;
    struct listener listener;
    /* Before the mount, so that a command which sees that finds the socket too. */
    int deafness = listener_start(&listener, server);
    if (deafness)
        log_message(LOG_WARNING, "%s: cannot make the socket for commands: %s", server->store_path,
                    strerror(-deafness));
    int error = monitor_start(server);
    if (!error && !server->options.read_only)
        error = alerts_start(server, &alerts);
    if (!error && !server->options.read_only)
        error = watcher_start(server->tracker, log_message, &watcher);
    int refusal = error ? 0 : mount_if_possible(server, directory, fault);
    /* A daemon with a mount can still be reached through that. */
    if (!error && (refusal || !server->host.has_mount))
        error = refusal ? refusal : deafness;
    if (!error)
        error = host_start(server);
    if (!error) {
        ready(context, server->host.has_mount ? NULL : fault->text);
        wait_for_the_end(server, signals, &listener);
    }
    /* At once: `unmount` takes a long silence to mean that something else still has the mount. */
    report_exit(server, "", 1);
    server->leaving = true;
    listener_stop(&listener);
    watcher_stop(watcher);
    alerts_stop(alerts);
    host_stop(server);
    mounts_stop(server);
    area_cache_destroy(&server->cache);
    TRY(refusal);
    return error ? fail(fault, error, "cannot serve %s: %s", directory, strerror(-error)) : 0;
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
        TRY(fuse_require(fault));
    return fail(
        fault, -EISCONN,
        "the store %s has a daemon that runs with no mount, since FUSE could not be used when it "
        "started; stop it with 'tractfs unmount %s', and try again",
        server->store_path, server->store_path);
}

static int open_and_run(struct server *server, const char *directory, int signals,
                        serving_ready *ready, void *context, struct fault *fault)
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
        error = run(server, directory, signals, ready, context, fault);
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

int ending_signals_open(void)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    return signalfd(-1, &endings, SFD_CLOEXEC);
}

int serve(const char *store, const char *directory, const struct mount_options *options,
          serving_ready *ready, void *context, struct fault *fault)
{
    memory_prepare();
    log_adopt_libfuse();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    AUTO_CLOSE int signals = ending_signals_open();
    if (signals < 0)
        return fail(fault, -EMFILE, "cannot start the daemon: %s", strerror(errno));

    struct server server = {.options = *options,
                            .store_path = store,
                            .stopper = -1,
                            .delivery_lock = PTHREAD_MUTEX_INITIALIZER,
                            .notices_lock = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    mounts_init(&server);
    host_init(&server);
    int error = open_and_run(&server, directory, signals, ready, context, fault);
    if (server.stopper >= 0)
        close(server.stopper);
    monitor_free(server.monitor);
    mounts_free(&server);
    bytes_free(&server.last_answer);
    bytes_free(&server.notices);
    id_set_free(&server.inodes);
    return error;
}
