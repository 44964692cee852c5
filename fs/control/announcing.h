/* Running the hook on-problem, once when a problem appears and once when it clears.
 *
 * What it has been told is in a file beside its command. So a restart repeats nothing, and a store
 * that takes no writes can still be told of. A daemon announces by itself; with none, each command
 * that opens the store does. */
#ifndef TRACTFS_ANNOUNCING_H
#define TRACTFS_ANNOUNCING_H

#include "fs/control/hooks.h"

/* Zeroed has nothing to announce. */
struct announcement {
    struct hook hook;
    json_t *problems;
    struct texts unseen; /* tracked saves of whose plain files nothing is known */
};

#define AUTO_ANNOUNCEMENT AUTO(announcement_free)
void announcement_free(struct announcement *announcement);

/* Finds the store's problems, if it has that hook. `games` may be NULL. It has a key for each
 * tracked save whose files have been looked at, with their problem or null. */
int announcement_gather(struct operation_context *context, const json_t *games,
                        struct announcement *announcement);
/* This needs no store, so the hook is free to open it. What the hook fails on is told again by the
 * next call. */
int announcement_make(const struct announcement *announcement, struct progress *progress,
                      struct fault *fault);

#endif
