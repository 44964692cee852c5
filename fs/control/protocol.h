/* What a command and a daemon say to each other, by ioctls on an open directory of the mount, or
 * through the store's socket (store_socket.h).
 *
 * A request is JSON text, sent as any number of SAY_PART packets and one SAY_LAST. The daemon
 * answers each packet with one of its own. After HEAR_PROGRESS or HEAR_PART the command sends
 * SAY_MORE, or SAY_CANCEL to stop the work as well, until it gets HEAR_LAST. The parts make
 * {"error": negative errno or 0, "message": text, "result": anything}. So a short operation is one
 * round trip.
 *
 * If the request has "stream": true, HEAR_ITEMS packets may come before those parts, and are
 * answered in the same way. Together they are the lines of a struct item_stream. The operation
 * waits while the command does not ask for more.
 *
 * If the request has "upload": true, the data of each SAY_MORE goes to the operation (upload.h).
 * The daemon answers such a packet without waiting for news.
 *
 * Both ends are on one machine, and the layouts are the same for 32 and 64 bits. */
#ifndef TRACTFS_PROTOCOL_H
#define TRACTFS_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>

#include "core/base/bytes.h"

/* Raise it whenever a request or a result changes, so that a command and a daemon of different
 * releases refuse each other. */
#define CONTROL_PROTOCOL 2
#define CONTROL_LARGEST_REQUEST (1 << 20)

enum control_kind {
    SAY_PART,
    SAY_LAST,
    SAY_MORE,
    SAY_CANCEL,
    HEAR_PROGRESS, /* the data is the phase, and is empty if there is no news */
    HEAR_PART,
    HEAR_LAST,
    HEAR_ITEMS,
    HEAR_ERROR /* on the socket, where an ioctl would fail; `done` is the errno */
};

struct control_packet {
    uint16_t protocol, kind;
    uint32_t size; /* of the data */
    uint64_t done, total;
    char data[8160]; /* some architectures have 13 bits for an ioctl's size */
};

#define CONTROL_HEADER_SIZE offsetof(struct control_packet, data)
#define CONTROL_TALK _IOWR('t', 0xF0, struct control_packet)

/* How another process can follow the daemon to its end, when the mount is no longer there. */
struct daemon_identity {
    int32_t pid;
    int32_t leaving; /* a signal has told it to unmount */
    /* A pipe, to be opened as /proc/PID/fd/N. The daemon writes one byte to it when the mount has
     * gone, and a struct daemon_outcome when the store is free. */
    int64_t exit_pipe_descriptor;
    uint64_t exit_pipe_inode;
};

struct daemon_outcome {
    int32_t error;
    char message[1024];
};

#define CONTROL_IDENTIFY _IOR('t', 0xF1, struct daemon_identity)

/* Sending the items of a long array one by one, so that no whole answer is ever in memory.
 *
 * Each item is a line: the array's key, a space, and compact JSON. The result keeps an empty array
 * under that key. An item may hold such an array too; its items then follow it directly. */

struct item_stream {
    /* Takes the next bytes, which need not be whole lines. It may wait for a slow reader, so the
     * caller holds no lock. A failure ends the operation. */
    int (*write)(struct item_stream *stream, struct view text);
};

#endif
