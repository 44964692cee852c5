/* The daemon's end of what fs/control/protocol.h describes, on one open directory or socket. */
#ifndef TRACTFS_CONVERSATION_H
#define TRACTFS_CONVERSATION_H

#include "fs/control/protocol.h"
#include "fs/daemon/server.h"

struct conversation {
    struct progress progress;
    struct item_stream stream;
    struct upload upload;
    struct server *server;
    struct mount *mount; /* NULL on a socket */
    atomic_bool busy;    /* a handler is in here */
    atomic_bool cancelled;
    struct operation_context context;
    char *at;
    struct bytes question;
    json_t *request;
    char *answer;
    size_t answered, answer_size;
    pthread_t thread;
    bool running;  /* the thread has yet to be joined */
    bool is_guest; /* and it runs for a caller who is not privileged */

    pthread_mutex_t lock;   /* what follows */
    pthread_cond_t changed; /* it finished or was cancelled, or items came or went */
    struct bytes items;     /* streamed and not yet heard; the operation waits while it is full */
    bool finished;
    const char *phase;
    uint64_t done, total;
};

void conversation_init(struct conversation *conversation, struct server *server);
/* Whether ending it has anything to wait for. */
bool conversation_is_slow_to_end(const struct conversation *conversation);
/* Cancels what is running, waits for it, and thaws what the caller froze. */
void conversation_end(struct conversation *conversation);

/* Gives the packet to reply with. The paths of a request start from `directory`. */
int conversation_hear(struct conversation *conversation, const struct caller *caller,
                      struct node *directory, const struct control_packet *said,
                      struct control_packet *heard);
/* Takes one packet from a socket, and replies. False once the other end has gone. */
bool conversation_hear_socket(struct conversation *conversation, const struct caller *caller,
                              int socket);

#endif
