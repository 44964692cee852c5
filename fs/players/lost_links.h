/* Putting back the link of an adopted game, which goes when its Wine prefix or its directory is
 * made anew. The files are still in the store. */
#ifndef TRACTFS_LOST_LINKS_H
#define TRACTFS_LOST_LINKS_H

#include "core/base/fault.h"
#include "fs/text/json_text.h"

/* `game` is an item of what games_read gives. Makes its link again if nothing is in its place, or
 * only empty directories, and says so. Where there are files it warns, and leaves them: `adopt`
 * chooses between two sides. Returns whether the game has its link now. */
bool lost_link_put_back(const json_t *game);
/* Under Steam, before that: if the game's prefix is in another library now, its link belongs there.
 */
int lost_link_follow_prefix(json_t *game, struct fault *fault);

#endif
