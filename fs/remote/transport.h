/* Moving objects between an exchange directory and a remote: a directory, or anything that rclone
 * reaches. An object appears on the remote whole or, where rclone cannot promise that, fails its
 * hash. */
#ifndef TRACTFS_TRANSPORT_H
#define TRACTFS_TRANSPORT_H

#include <linux/limits.h>
#include <stdbool.h>

#include "core/transfer.h"

struct transport {
    const char *remote, *exchange;
    bool by_rclone;
    bool may_prompt; /* for the password of rclone's configuration, on a terminal */
    /* Called several times a second during a long wait, with whether the remote has been heard from
     * since the last call. Returns false to give up. */
    bool (*goes_on)(struct transport *transport, bool has_moved);
};

/* As a driver's. */
int transport_list(struct transport *transport, struct inventory *listing, struct fault *fault);
int transport_move(struct transport *transport, enum motion motion, const struct name *objects,
                   size_t count, struct fault *fault);

/* rclone.c has the same two, for an rclone remote. */
int rclone_list(struct transport *transport, struct inventory *listing, struct fault *fault);
int rclone_move(struct transport *transport, enum motion motion, const struct name *objects,
                size_t count, struct fault *fault);

/* How a user writes a remote. */

/* "NAME:PATH", ":BACKEND:PATH", and either with ",OPTION=VALUE" before the colon, are rclone's. The
 * first two are not if a directory has that very name. */
bool address_is_rclones(const char *address);

struct shown_address {
    char text[PATH_MAX];
};

/* Without the options of a connection string, which may be secrets. */
struct shown_address address_shown(const char *address);

#endif
