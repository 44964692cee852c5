/* The daemon's own reclaiming: the tidy task, and making room before a write. */
#ifndef TRACTFS_ROOM_H
#define TRACTFS_ROOM_H

#include "fs/daemon/server.h"

/* The function of the server's `tidier`. */
int64_t room_tidy(void *server);

/* For a handler, before it writes this many bytes, or with 0 before any other change that needs
 * room on the disk. It may step aside and wait. Room that it finds is promised to the handler until
 * the end of the scope. */
#define PREPARE_ROOM(holder, size)                                                                 \
    AUTO(room_end_promise) struct server *room_holder = (holder);                                  \
    room_prepare(room_holder, (size))

void room_prepare(struct server *server, size_t size);
void room_end_promise(struct server **server);

#endif
