#include "fs/control/upload.h"

#include <poll.h>
#include <sys/socket.h>

#define WAIT_MILLISECONDS 100

enum {
    READER,
    WRITER
};

/* A socket, since a write to a closed pipe would raise a signal. */
int upload_open(struct upload *upload)
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, upload->ends) < 0)
        return -errno;
    upload->is_open = true;
    return 0;
}

void upload_close(struct upload *upload)
{
    if (!upload->is_open)
        return;
    close(upload->ends[READER]);
    close(upload->ends[WRITER]);
    upload->is_open = false;
}

int upload_write(struct upload *upload, struct view data)
{
    for (struct reader left = reader_of(data); left.rest.size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(
            send(upload->ends[WRITER], left.rest.data, left.rest.size, MSG_NOSIGNAL));
        if (sent < 0)
            return -errno;
        reader_take(&left, sent);
    }
    return 0;
}

ssize_t upload_read(struct upload *upload, void *buffer, size_t size)
{
    ssize_t got = recv(upload->ends[READER], buffer, size, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) {
        poll(&(struct pollfd){upload->ends[READER], POLLIN, 0}, 1, WAIT_MILLISECONDS);
        got = recv(upload->ends[READER], buffer, size, MSG_DONTWAIT);
    }
    if (got >= 0)
        return got;
    return errno == EAGAIN ? 0 : -errno;
}

/* Only ending both directions wakes a writer that is waiting for room. */
void upload_stop(struct upload *upload)
{
    if (upload && upload->is_open)
        shutdown(upload->ends[READER], SHUT_RDWR);
}
