/* What syncing.c shares with sync_play.c. */
#ifndef TRACTFS_SYNC_STEPS_H
#define TRACTFS_SYNC_STEPS_H

#include "fs/commands/exchange.h"
#include "fs/commands/syncing.h"

/* The results of the two transfers. That of the pull also has the store's "conflicts". */
struct synced {
    json_t *pulled, *pushed;
};

void synced_free(struct synced *synced);

/* Opens the exchange, pulls and pushes. A pull that fails is no reason to leave this machine's
 * progress unsent, so it pushes even then. */
int sync_both_ways(struct exchange *exchange, const char *remote, struct synced *synced,
                   struct fault *fault);
/* A line for each save that has moved, or has been held back. */
void sync_print_moved(const json_t *result, bool is_push, line_printer *print);

#endif
