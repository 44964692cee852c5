#include "fs/control/client.h"

#include <string.h>
#include <sys/socket.h>

#include "core/base/bytes.h"
#include "fs/control/protocol.h"
#include "fs/text/json_text.h"

static int talk_by_ioctl(int directory, struct control_packet *packet)
{
    if (ioctl(directory, CONTROL_TALK, packet) >= 0)
        return 0;
    /* Other filesystems refuse the ioctl in several ways, or answer it with something else. */
    bool is_unknown = errno == ENOSYS || errno == EINVAL || errno == EOPNOTSUPP;
    return is_unknown ? -ENOTTY : -errno;
}

static int talk_by_socket(int socket, struct control_packet *packet)
{
    if (TEMP_FAILURE_RETRY(send(socket, packet, sizeof *packet, MSG_NOSIGNAL)) < 0)
        return errno == EPIPE ? -ECONNRESET : -errno;
    if (TEMP_FAILURE_RETRY(recv(socket, packet, sizeof *packet, 0)) < (ssize_t)CONTROL_HEADER_SIZE)
        return -ECONNRESET;
    return packet->kind == HEAR_ERROR ? -(int)packet->done : 0;
}

static int talk(struct channel channel, enum control_kind kind, struct view data,
                struct control_packet *packet)
{
    *packet = (struct control_packet){CONTROL_PROTOCOL, kind, .size = data.size};
    if (data.size)
        memcpy(packet->data, data.data, data.size);
    TRY(channel.is_socket ? talk_by_socket(channel.descriptor, packet)
                          : talk_by_ioctl(channel.descriptor, packet));
    if (packet->kind < HEAR_PROGRESS || packet->size > sizeof packet->data)
        return -ENOTTY;
    return 0;
}

/* Leaves the daemon's answer to the last part in `packet`. */
static int send_request(struct channel channel, json_t *request, struct control_packet *packet)
{
    AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);
    if (!text)
        return -ENOMEM;
    struct reader reader = reader_of(view_of_string(text));
    while (reader.rest.size > sizeof packet->data)
        TRY(talk(channel, SAY_PART, reader_take(&reader, sizeof packet->data), packet));
    return talk(channel, SAY_LAST, reader.rest, packet);
}

struct incoming {
    struct progress *progress;
    struct item_stream *stream;
    struct bytes reply;
    bool cancelled;
    int stream_error;
};

static void hear(struct incoming *incoming, struct control_packet *packet)
{
    struct view data = {(const uint8_t *)packet->data, packet->size};
    int error = 0;
    if (packet->kind == HEAR_ITEMS) {
        if (!incoming->stream_error)
            incoming->stream_error =
                incoming->stream ? incoming->stream->write(incoming->stream, data) : -EPROTO;
        error = incoming->stream_error;
        if (!error)
            error = progress_report(incoming->progress, "reading", 0, 0);
    } else if (packet->kind != HEAR_PROGRESS) {
        bytes_put(&incoming->reply, data.data, data.size);
    } else if (packet->size) {
        packet->data[packet->size - 1] = '\0';
        error = progress_report(incoming->progress, packet->data, packet->done, packet->total);
    }
    if (error < 0)
        incoming->cancelled = true;
}

static int converse(struct channel channel, json_t *request, struct incoming *incoming)
{
    struct control_packet packet;
    if (incoming->stream && json_object_set_new(request, "stream", json_true()) != 0)
        return -ENOMEM;
    if (channel.upload)
        TRY(json_put(request, "upload", json_true()));
    TRY(send_request(channel, request, &packet));
    for (;;) {
        hear(incoming, &packet);
        if (packet.kind == HEAR_LAST)
            break;
        enum control_kind kind = incoming->cancelled ? SAY_CANCEL : SAY_MORE;
        uint8_t data[sizeof packet.data];
        ssize_t size = 0;
        if (channel.upload && kind == SAY_MORE && packet.kind == HEAR_PROGRESS)
            size = upload_read(channel.upload, data, sizeof data);
        TRY((int)size);
        TRY(talk(channel, kind, (struct view){data, size}, &packet));
    }
    TRY(incoming->stream_error);
    return bytes_status(&incoming->reply);
}

static const char *explain(int error)
{
    switch (-error) {
    case ENOTTY:
        return "not in a tractfs mount";
    case ENOTCONN:
    case ECONNABORTED:
        return "the daemon has gone; clear the mount with 'tractfs unmount', and mount again";
    case ECONNRESET:
        return "the daemon stopped before it had answered";
    case ESHUTDOWN:
        return "the store is being unmounted";
    case EUSERS:
        return "the daemon is answering too many other users; try again in a moment";
    case EPROTO:
        return "the daemon is from another version of tractfs; restart it: quit any game on the "
               "mount, run 'tractfs unmount' on the mount point or the store, and mount again";
    default:
        return strerror(-error);
    }
}

int control_call(struct channel channel, json_t *request, struct progress *progress,
                 struct item_stream *stream, json_t **result, struct fault *fault)
{
    *result = NULL;
    struct incoming incoming = {.progress = progress, .stream = stream};
    int error = converse(channel, request, &incoming);
    AUTO_BYTES struct bytes text = incoming.reply;
    if (error < 0)
        return fail(fault, error, "%s", explain(error));
    AUTO_JSON json_t *reply = json_loadb((const char *)text.data, text.size, 0, NULL);
    AUTO_FREE char *message = json_text_bytes(json_object_get(reply, "message"));
    if (!message)
        return fail(fault, -EPROTO, "cannot read the daemon's reply");
    *result = json_incref(json_object_get(reply, "result"));
    error = (int)json_integer_value(json_object_get(reply, "error"));
    return error < 0 ? fail(fault, error, "%s", message) : error;
}
