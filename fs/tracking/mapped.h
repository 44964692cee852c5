/* Finding the tracked files that a game keeps mapped, as emulators do with a cartridge's memory.
 *
 * A write through a mapping raises no event, so the watcher has to poll such a save. Mappings are
 * looked for only after something in a tracked directory has been opened, so an idle watcher still
 * sleeps. Those events have a queue of their own: reading raises so many that they could crowd out
 * the ones that tell of changes. */
#ifndef TRACTFS_TRACKING_MAPPED_H
#define TRACTFS_TRACKING_MAPPED_H

#include "fs/tracking/watched.h"

/* Has the inotify instance `opens` hear of opens in the save's directories. */
void mapped_watch_opens(int opens, struct watched *watched);

/* Sets `mapped` anew for each struct watched in the list. */
int mapped_find(struct list *saves);

#endif
