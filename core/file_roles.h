/* What a file is to a game, by its name or its bytes: a log, a lock, or part of a database. */
#ifndef TRACTFS_FILE_ROLES_H
#define TRACTFS_FILE_ROLES_H

#include "core/base/bytes.h"

/* As Player.log, latest.log.1, log.txt, output_log.txt and debug.txt are. Only a hint: a database's
 * journal can have such a name too. */
bool noise_is_named_like_log(const char *name);
/* Whether a game keeps a file of this name open, and whole after each write: a log, a lock or pid
 * file, or a journal of SQLite or LevelDB. It is never taken for half written. */
bool noise_name_stays_open(const char *name);
/* Whether the bytes could be part of a log. */
bool noise_is_text(struct view data);

/* For the settings `ignore` and `exclude`. `globs` has one on each line, and letter case does not
 * count. One without a slash matches a name at any depth, and one with a slash a path from the
 * save's top. All that is under a match matches. */
bool path_is_listed(struct view globs, const char *path);

/* SQLite keeps part of world.db in world.db-journal, or in world.db-wal and world.db-shm. Beside
 * another version of the database, these companions would be replayed into it and corrupt it, so
 * they go wherever it goes. Only the names are looked at. */

/* Whether the two are files of one database, whichever is the database itself. A path goes with
 * itself. */
bool path_goes_with(const char *path, const char *other);

/* Whether it is named as one of those files, and not as the database itself. */
bool path_is_journal(const char *path);

/* Lists the other files of the path's database, whether or not they exist. Start with `*next` at 0.
 * False when there are no more. The path "" has none. */
bool path_next_companion(const char *path, size_t *next, char companion[PATH_MAX]);

#endif
