#include "fs/control/store_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "core/base/cleanup.h"
#include "core/base/clock.h"

/* A daemon that was killed can let go of the store a moment before it lets go of the name. */
#define BIND_ATTEMPTS 20
#define BIND_PAUSE (5 * MILLISECOND)

/* One byte, and one descriptor with it. */
struct wish_message {
    uint8_t wish;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
};

static void wish_message_init(struct wish_message *message)
{
    *message = (struct wish_message){.data = {&message->wish, sizeof message->wish},
                                     .header = {.msg_iov = &message->data,
                                                .msg_iovlen = 1,
                                                .msg_control = message->control,
                                                .msg_controllen = CMSG_LEN(sizeof(int))}};
}

static int open_lock(const char *store, struct stat *status)
{
    char path[PATH_MAX + sizeof "/lock"];
    snprintf(path, sizeof path, "%s/lock", store);
    AUTO_CLOSE int lock = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (lock < 0 || fstat(lock, status) < 0)
        return -errno;
    return take_descriptor(&lock);
}

/* Returns the length of the address. The zero byte at its start makes it abstract. */
static socklen_t make_address(const struct stat *lock, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "tractfs/%ju/%ju",
                          (uintmax_t)lock->st_dev, (uintmax_t)lock->st_ino);
    return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static int find_peer(int connection, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, peer, &size) < 0 ? -errno : 0;
}

static bool is_root_or_self(uid_t user)
{
    return user == 0 || user == geteuid();
}

static int send_wish(int connection, enum socket_wish wish, int lock)
{
    struct wish_message message;
    wish_message_init(&message);
    message.wish = wish;
    struct cmsghdr *rights = (struct cmsghdr *)message.control;
    rights->cmsg_len = CMSG_LEN(sizeof lock);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &lock, sizeof lock);
    return TEMP_FAILURE_RETRY(sendmsg(connection, &message.header, MSG_NOSIGNAL)) < 0 ? -errno : 0;
}

int store_socket_connect(const char *store, enum socket_wish wish, struct daemon_welcome *welcome)
{
    struct stat status = {0};
    AUTO_CLOSE int lock = open_lock(store, &status);
    TRY(lock);
    struct sockaddr_un address;
    socklen_t length = make_address(&status, &address);
    /* It does not block yet, since a stranger who has the name might never accept. */
    AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, length) < 0 ||
        fcntl(connection, F_SETFL, 0) < 0)
        return -errno;
    struct ucred daemon;
    TRY(find_peer(connection, &daemon));
    if (!is_root_or_self(daemon.uid) && daemon.uid != status.st_uid)
        return -EACCES;
    TRY(send_wish(connection, wish, lock));
    if (TEMP_FAILURE_RETRY(recv(connection, welcome, sizeof *welcome, 0)) != sizeof *welcome)
        return -ECONNRESET;
    TRY(welcome->error);
    return take_descriptor(&connection);
}

int store_socket_listen(const char *store, struct stat *lock)
{
    AUTO_CLOSE int file = open_lock(store, lock);
    TRY(file);
    struct sockaddr_un address;
    socklen_t length = make_address(lock, &address);
    AUTO_CLOSE int listening = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listening < 0)
        return -errno;
    for (unsigned attempt = 1; bind(listening, (struct sockaddr *)&address, length) < 0;
         attempt++) {
        if (errno != EADDRINUSE || attempt == BIND_ATTEMPTS)
            return -errno;
        sleep_for(BIND_PAUSE);
    }
    if (listen(listening, SOMAXCONN) < 0)
        return -errno;
    store_announce(store);
    return take_descriptor(&listening);
}

void store_announce(const char *store)
{
    AUTO_CLOSE int lock = open_lock(store, &(struct stat){0});
    if (lock >= 0)
        futimens(lock, NULL);
}

int store_socket_accept(int listening, struct ucred *peer)
{
    AUTO_CLOSE int connection = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return -errno;
    TRY(find_peer(connection, peer));
    return is_root_or_self(peer->uid) ? take_descriptor(&connection) : -EACCES;
}

static bool is_open_for_writing(int file, const struct stat *wanted)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == wanted->st_dev &&
           status.st_ino == wanted->st_ino && (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDWR;
}

int store_socket_hear_wish(int connection, const struct stat *lock)
{
    struct wish_message message;
    wish_message_init(&message);
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC)) < 0)
        return -errno;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);
    AUTO_CLOSE int file = -1;
    if (rights && rights->cmsg_type == SCM_RIGHTS && rights->cmsg_len == CMSG_LEN(sizeof file))
        memcpy(&file, CMSG_DATA(rights), sizeof file);
    if (file < 0 || !is_open_for_writing(file, lock))
        return -EACCES;
    return message.wish <= WISH_MOUNT ? message.wish : -EPROTO;
}
