/* The files that make up one database. SQLite keeps part of world.db in world.db-journal, or in
 * world.db-wal and world.db-shm. Beside another version of the database, these would be replayed
 * into it and corrupt it, so they go wherever it goes. Only the names are looked at. */
#ifndef TRACTFS_COMPANIONS_H
#define TRACTFS_COMPANIONS_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether the two are files of one database, whichever is the database itself. A path goes with
 * itself. */
bool path_goes_with(const char *path, const char *other);

/* Whether it is named as one of those files, and not as the database itself. */
bool path_is_journal(const char *path);

/* Lists the other files of the path's database, whether or not they exist. Start with `*next` at 0.
 * False when there are no more. The path "" has none. */
bool path_next_companion(const char *path, size_t *next, char companion[PATH_MAX]);

#endif
