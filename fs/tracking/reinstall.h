/* Recognising, afterwards, a root that was emptied or made anew while nothing watched.
 *
 * None of its files is then one that the last scan saw. That is also true of a game that replaces
 * each of its files, so there must be more: the directory is another, or has fewer files, or its
 * times show that the old ones were deleted first. What the last scan saw of the directories is
 * kept beside the connection. */
#ifndef TRACTFS_TRACKING_REINSTALL_H
#define TRACTFS_TRACKING_REINSTALL_H

#include "fs/tracking/walk.h"

/* Before a scan: gives a bit for each such root. `model` says what to walk. */
int reinstall_find_roots(const struct walk *model, uint64_t *roots);

/* The same for the roots that have just moved, and found files that are all older than the newest
 * that the save has. */
int reinstall_find_outdated(const struct walk *model, uint64_t *roots);

/* Whether any of those roots lay in a Wine prefix that has since been deleted or made anew. */
bool reinstall_took_prefix(const struct connection *connection, uint64_t roots);

/* Whether any of those roots is another directory than the last scan saw. */
bool reinstall_has_replaced(const struct connection *connection, uint64_t roots);

/* For when next equals the files of those roots. Losing this record only hides a reinstall. */
void reinstall_note_seen(const struct connection *connection, uint64_t roots);

#endif
