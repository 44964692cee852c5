/* The globs at which one game keeps its files on this machine, before it is known whose they are:
 * they still have ACCOUNT_PLACEHOLDER. */
#ifndef TRACTFS_SIGHTING_H
#define TRACTFS_SIGHTING_H

#include "fs/games/locations.h"

struct sighted_glob {
    char *text;
    char *real; /* the same with its links followed, to tell two names of one place */
    bool any_case;
    const char *too_wide; /* as in struct width */
};

/* Zeroed is empty. */
struct sighting {
    struct name title;
    uint32_t steam_id; /* or 0 */
    bool has_files;    /* or at least an empty directory for them */
    bool is_installed, is_steams;
    bool has_wanted_path;
    ARRAY(struct sighted_glob) globs;
    struct texts excluded;
};

void sighting_free(struct sighting *sighting);

/* Adds the entry's patterns for each location in which the game has files. Where no location of a
 * kind has any, it takes the one in which the game is installed, if there is one. `wanted_path` is
 * NULL, or a path at which the user says that a game saves. */
int sighting_add(struct sighting *sighting, const struct manifest_entry *entry,
                 const struct locations *locations, const char *wanted_path,
                 struct listings *listings);

#endif
