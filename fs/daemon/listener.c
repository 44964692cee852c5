#include "fs/daemon/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "fs/control/store_socket.h"
#include "fs/daemon/conversation.h"
#include "fs/daemon/joining.h"

/* After a failure such as EMFILE the socket stays readable. */
#define ACCEPT_PAUSE (10 * MILLISECOND)

struct client {
    struct list link;
    struct listener *listener;
    int socket; /* open until the thread is joined */
    struct caller caller;
    pthread_t thread;
    atomic_bool has_ended;
};

static void converse(const struct client *client)
{
    struct conversation conversation;
    conversation_init(&conversation, client->listener->server);
    while (conversation_hear_socket(&conversation, &client->caller, client->socket))
        continue;
    conversation_end(&conversation);
    shutdown(client->socket, SHUT_RDWR);
}

/* The kernel knows of an unmount before the daemon's own threads do. */
static bool is_connected(struct mount *mount, void *context)
{
    (void)context;
    return poll(&(struct pollfd){.fd = fuse_session_fd(mount->session)}, 1, 0) <= 0;
}

static bool is_leaving(struct server *server)
{
    return server->leaving || (server->host.has_mount && !mounts_visit(server, is_connected, NULL));
}

/* Only one command is told the outcome. */
static int become_stopper(const struct client *client)
{
    int none = -1;
    int copy = fcntl(client->socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    if (atomic_compare_exchange_strong(&client->listener->server->stopper, &none, copy))
        return 0;
    close(copy);
    return -ESHUTDOWN;
}

static void *attend(void *context)
{
    struct client *client = context;
    struct server *server = client->listener->server;
    int wish = store_socket_hear_wish(client->socket, &client->listener->lock);
    struct daemon_welcome welcome = {.has_mount = server->host.has_mount};
    bool stops = wish == WISH_STOP && !welcome.has_mount;
    if (wish < 0)
        welcome.error = wish;
    else if (is_leaving(server))
        welcome.error = -ESHUTDOWN;
    else if (stops)
        welcome.error = become_stopper(client);

    ssize_t sent = send(client->socket, &welcome, sizeof welcome, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (stops && !welcome.error)
        kill(getpid(), SIGTERM);
    else if (sent >= 0 && !welcome.error && wish == WISH_TALK)
        converse(client);
    else if (sent >= 0 && !welcome.error && wish == WISH_MOUNT && welcome.has_mount)
        joining_answer(server, client->socket);
    client->has_ended = true;
    return NULL;
}

static void join(struct client *client)
{
    pthread_join(client->thread, NULL);
    close(client->socket);
    list_remove(&client->link);
    free(client);
}

int listener_start(struct listener *listener, struct server *server)
{
    *listener = (struct listener){.server = server, .socket = -1};
    list_init(&listener->clients);
    if (server->options.read_only)
        return 0;
    listener->socket = store_socket_listen(server->store_path, &listener->lock);
    return listener->socket < 0 ? listener->socket : 0;
}

static int start_client(struct listener *listener, int socket, const struct ucred *peer)
{
    AUTO_FREE struct client *client = malloc(sizeof *client);
    if (!client)
        return -ENOMEM;
    *client = (struct client){
        .listener = listener, .socket = socket, .caller = {peer->uid, peer->gid, peer->pid}};
    TRY(-pthread_create(&client->thread, NULL, attend, client));
    list_append(&listener->clients, &client->link);
    TAKE(client);
    return 0;
}

/* A command that is turned away tries again. */
void listener_accept(struct listener *listener)
{
    list_for_each (link, &listener->clients) {
        struct client *client = list_item(link, struct client, link);
        if (client->has_ended)
            join(client);
    }
    struct ucred peer;
    int socket = store_socket_accept(listener->socket, &peer);
    if (socket < 0 && socket != -EACCES)
        sleep_for(ACCEPT_PAUSE);
    if (socket >= 0 && start_client(listener, socket, &peer) < 0)
        close(socket);
}

void listener_stop(struct listener *listener)
{
    cleanup_close(&listener->socket);
    /* An answer that is on its way still goes out. */
    list_for_each (link, &listener->clients)
        shutdown(list_item(link, struct client, link)->socket, SHUT_RD);
    list_for_each (link, &listener->clients)
        join(list_item(link, struct client, link));
}
