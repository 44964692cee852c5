#include "fs/daemon/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "fs/control/store_socket.h"
#include "fs/daemon/conversation.h"

/* After a failure such as EMFILE the socket stays readable. */
#define ACCEPT_PAUSE (10 * MILLISECOND)

struct connection {
    struct list link;
    struct listener *listener;
    int socket; /* open until the thread is joined */
    struct caller caller;
    pthread_t thread;
    atomic_bool has_ended;
};

static void converse(const struct connection *connection)
{
    struct conversation conversation;
    conversation_init(&conversation, connection->listener->server);
    while (conversation_hear_socket(&conversation, &connection->caller, connection->socket))
        continue;
    conversation_end(&conversation);
    shutdown(connection->socket, SHUT_RDWR);
}

/* The kernel knows of an unmount before the daemon's own threads do. */
static bool is_leaving(const struct server *server)
{
    struct pollfd kernel = {.fd = server->session ? fuse_session_fd(server->session) : -1};
    return server->leaving || poll(&kernel, 1, 0) > 0;
}

/* Only one command is told the outcome. */
static int become_stopper(const struct connection *connection)
{
    int none = -1;
    int copy = fcntl(connection->socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    if (atomic_compare_exchange_strong(&connection->listener->server->stopper, &none, copy))
        return 0;
    close(copy);
    return -ESHUTDOWN;
}

static void *attend(void *context)
{
    struct connection *connection = context;
    const struct server *server = connection->listener->server;
    int wish = store_socket_hear_wish(connection->socket, &connection->listener->lock);
    struct daemon_welcome welcome = {.has_mount = server->session != NULL};
    bool stops = wish == WISH_STOP && !welcome.has_mount;
    if (wish < 0)
        welcome.error = wish;
    else if (is_leaving(server))
        welcome.error = -ESHUTDOWN;
    else if (stops)
        welcome.error = become_stopper(connection);

    ssize_t sent = send(connection->socket, &welcome, sizeof welcome, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (stops && !welcome.error)
        kill(getpid(), SIGTERM);
    else if (sent >= 0 && !welcome.error && wish == WISH_TALK)
        converse(connection);
    connection->has_ended = true;
    return NULL;
}

static void join(struct connection *connection)
{
    pthread_join(connection->thread, NULL);
    close(connection->socket);
    list_remove(&connection->link);
    free(connection);
}

int listener_start(struct listener *listener, struct server *server)
{
    *listener = (struct listener){.server = server, .socket = -1};
    list_init(&listener->connections);
    if (server->options.read_only)
        return 0;
    listener->socket = store_socket_listen(server->store_path, &listener->lock);
    return listener->socket < 0 ? listener->socket : 0;
}

static int start_connection(struct listener *listener, int socket, const struct ucred *peer)
{
    AUTO_FREE struct connection *connection = malloc(sizeof *connection);
    if (!connection)
        return -ENOMEM;
    *connection = (struct connection){
        .listener = listener, .socket = socket, .caller = {peer->uid, peer->gid, peer->pid}};
    TRY(-pthread_create(&connection->thread, NULL, attend, connection));
    list_append(&listener->connections, &connection->link);
    TAKE(connection);
    return 0;
}

/* A command that is turned away tries again. */
void listener_accept(struct listener *listener)
{
    list_for_each (link, &listener->connections) {
        struct connection *connection = list_item(link, struct connection, link);
        if (connection->has_ended)
            join(connection);
    }
    struct ucred peer;
    int socket = store_socket_accept(listener->socket, &peer);
    if (socket < 0 && socket != -EACCES)
        sleep_for(ACCEPT_PAUSE);
    if (socket >= 0 && start_connection(listener, socket, &peer) < 0)
        close(socket);
}

void listener_stop(struct listener *listener)
{
    cleanup_close(&listener->socket);
    /* An answer that is on its way still goes out. */
    list_for_each (link, &listener->connections)
        shutdown(list_item(link, struct connection, link)->socket, SHUT_RD);
    list_for_each (link, &listener->connections)
        join(list_item(link, struct connection, link));
}
