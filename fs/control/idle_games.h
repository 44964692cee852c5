/* Which games are known not to be running, so that the daemon may pull them unasked.
 *
 * Most games hold no file open between saves, and would write over what a pull brought. So only a
 * game that Steam has installed can be known to be idle: Steam marks each process that it starts.
 * Any other may have been started in a way that nothing shows, and is left alone. */
#ifndef TRACTFS_IDLE_GAMES_H
#define TRACTFS_IDLE_GAMES_H

#include "fs/control/call.h"
#include "fs/text/texts.h"

/* Whether the daemon of this store pulls at all. */
bool daemon_may_pull(const struct operation_context *context);
/* Adds the saves of the Steam games that are idle. */
int idle_games_list(const struct operation_context *context, struct texts *saves);
/* -EBUSY unless the save is one of those, or is a conflict's copy, which no game plays. */
int idle_game_require(const struct operation_context *context, const char *save,
                      struct fault *fault);

#endif
