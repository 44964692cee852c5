/* Telling the files in a save that are not the game's progress: by what they did before, by their
 * names, and by what the user has said. Paths are from the save's root, as "a/b". */
#ifndef TRACTFS_NOISE_H
#define TRACTFS_NOISE_H

#include "core/base/bytes.h"

#define NOISE_PATHS_MAX 64

/* The hashes of the paths that are known to be logs. Zeroed is empty. */
struct noise_set {
    uint32_t paths[NOISE_PATHS_MAX];
    size_t count;
};

/* The hash of a path takes in its names from the last to the first, starting from 0. */
uint32_t noise_path_hash(const char *path);
uint32_t noise_name_hash(uint32_t below, struct view name);

bool noise_has(const struct noise_set *noise, uint32_t path);
/* A full set forgets its oldest. */
void noise_add(struct noise_set *noise, uint32_t path);
void noise_remove(struct noise_set *noise, uint32_t path);
void noise_encode(const struct noise_set *noise, struct bytes *bytes);
void noise_decode(struct view bytes, struct noise_set *noise);

/* As Player.log, latest.log.1, log.txt, output_log.txt and debug.txt are. Only a hint: a database's
 * journal can have such a name too. */
bool noise_is_named_like_log(const char *name);
/* Whether a game keeps a file of this name open, and whole after each write: a log, a lock or pid
 * file, or a journal of SQLite or LevelDB. It is never taken for half written. */
bool noise_name_stays_open(const char *name);
/* Whether the bytes could be part of a log. */
bool noise_is_text(struct view data);

/* `globs` has one on each line, and letter case does not count. One without a slash matches a name
 * at any depth, and one with a slash a path from the root. All that is under a match matches. */
bool noise_is_ignored(struct view globs, const char *path);

#endif
