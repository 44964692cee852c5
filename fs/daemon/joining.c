#include "fs/daemon/joining.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "fs/control/store_socket.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/server.h"

/* The daemon answers with a struct daemon_outcome, and hangs up when the mount has ended. */
struct mount_request {
    uint64_t namespace; /* of the command's mounts */
    char directory[PATH_MAX], options[PATH_MAX];
};

static uint64_t mount_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/mnt", &status) == 0 ? status.st_ino : 0;
}

static int stay_until_unmounted(int socket, int signals, const char *directory, struct fault *fault)
{
    struct pollfd sources[] = {{.fd = socket, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    TEMP_FAILURE_RETRY(poll(sources, COUNT_OF(sources), -1));
    return sources[0].revents ? 0 : daemon_unmount_after_games(directory, fault);
}

int joining_ask(const char *store, const char *directory, const char *options, bool foreground,
                struct fault *fault)
{
    struct daemon_welcome welcome;
    AUTO_CLOSE int socket = store_socket_connect(store, WISH_MOUNT, &welcome);
    if (socket == -EPROTO)
        return fail(fault, -EISCONN,
                    "the store %s is already mounted by an older tractfs, which serves only one "
                    "mount; run 'tractfs unmount' first, and mount both again",
                    store);
    if (socket < 0 || !welcome.has_mount)
        return -ESRCH;
    struct mount_request request = {.namespace = mount_namespace()};
    snprintf(request.directory, sizeof request.directory, "%s", directory);
    if (snprintf(request.options, sizeof request.options, "%s", options) >= PATH_MAX)
        return fail(fault, -EINVAL, "the mount options are longer than %d bytes", PATH_MAX - 1);
    /* Before the mount is there, so that no signal can leave it behind. */
    AUTO_CLOSE int signals = foreground ? ending_signals_open() : -1;
    struct daemon_outcome outcome;
    if (send(socket, &request, sizeof request, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(recv(socket, &outcome, sizeof outcome, 0)) != sizeof outcome ||
        outcome.error == -ESHUTDOWN)
        return -ESRCH;
    outcome.message[sizeof outcome.message - 1] = '\0';
    if (outcome.error)
        return fail(fault, outcome.error, "%s", outcome.message);
    return foreground ? stay_until_unmounted(socket, signals, directory, fault) : 0;
}

static int add_mount(struct server *server, const struct mount_request *request, int socket,
                     struct fault *fault)
{
    struct mount_options options;
    if (request->namespace != mount_namespace())
        return fail(fault, -EISCONN,
                    "the store %s is already mounted in another container or mount namespace; "
                    "make the further mount there",
                    server->store_path);
    /* Each is a good option by itself, so this is no misuse of the command. */
    if (mount_options_parse_further(request->options, &server->options, &options, fault) < 0)
        return -EISCONN;
    TRY(mounts_add(server, request->directory, &options, socket, fault));
    log_message(LOG_INFO, "%s is mounted on %s too", server->store_path, request->directory);
    return 0;
}

void joining_answer(struct server *server, int socket)
{
    struct mount_request request;
    if (TEMP_FAILURE_RETRY(recv(socket, &request, sizeof request, 0)) != sizeof request)
        return;
    request.directory[PATH_MAX - 1] = request.options[PATH_MAX - 1] = '\0';
    struct fault fault = {""};
    struct daemon_outcome outcome = {add_mount(server, &request, socket, &fault), ""};
    memcpy(outcome.message, fault.text, sizeof outcome.message);
    send(socket, &outcome, sizeof outcome, MSG_DONTWAIT | MSG_NOSIGNAL);
}
