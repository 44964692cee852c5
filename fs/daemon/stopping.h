/* A daemon's end at a logout or a shutdown, when its games are told to quit at the same moment.
 * Many games save as they quit, so the daemon stays for that, and then pushes what is unsent. */
#ifndef TRACTFS_STOPPING_H
#define TRACTFS_STOPPING_H

#include "core/store.h"

/* The two together stay below the 90 seconds after which systemd kills a unit. */
#define GAMES_ENDING_LIMIT MINUTE
#define LAST_PUSH_LIMIT (20 * SECOND)

/* The remote that `sync` remembers, if that lacks something; else NULL. The caller frees it. */
char *stopping_find_owed_remote(struct store *store);
/* For a store that has been closed. A failure is logged, and the next daemon pushes instead. */
void stopping_push(const char *store, const char *remote);

/* Waits, within the limit, while the user's systemd is stopping other programs. Any of them may be
 * a game, and systemd cannot be told to stop one unit after all those that it does not know yet. */
void stopping_await_other_units(void);

#endif
