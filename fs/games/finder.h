/* Finding the games on this machine, and where each keeps its saves. Nothing is written.
 *
 *   machine.h    what the launchers have installed
 *   locations.h  where one game of the manifest may run: homes, Flatpaks, prefixes, libraries
 *   sighting.h   its patterns, filled in for those where it does
 *   accounts.h   those, parted by whose saves they are, as findings */
#ifndef TRACTFS_FINDER_H
#define TRACTFS_FINDER_H

#include "fs/games/accounts.h"
#include "fs/games/findings.h"

/* Zeroed is every game. */
struct wanted {
    const char *path;  /* see sighting_add */
    uint32_t steam_id; /* other games may then be passed over, which is quicker */
};

struct finder_order {
    const char *manifest;         /* or NULL, which leaves little but what Steam itself keeps */
    const struct texts *prefixes; /* of Wine, beside the usual ones */
    struct wanted wanted;
    struct account_saves saves;
};

/* Free the findings even after a failure. */
int findings_search(const struct finder_order *order, struct findings *findings,
                    struct fault *fault);

#endif
