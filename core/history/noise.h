/* Telling the files in a save that are not the game's progress: by what they did before, by their
 * names, and by what the user has said. Paths are from the save's root, as "a/b". */
#ifndef TRACTFS_NOISE_H
#define TRACTFS_NOISE_H

#include "core/file_events.h"
#include "core/file_roles.h"

#define NOISE_PATHS_MAX 64

/* The hashes of the paths that are known to be logs. Zeroed is empty. */
struct noise_set {
    uint32_t paths[NOISE_PATHS_MAX];
    size_t count;
};

/* One step of noise_path_hash, which takes in the names from the last to the first, from 0. */
uint32_t noise_name_hash(uint32_t below, struct view name);

bool noise_has(const struct noise_set *noise, uint32_t path);
/* A full set forgets its oldest. */
void noise_add(struct noise_set *noise, uint32_t path);
void noise_remove(struct noise_set *noise, uint32_t path);
void noise_encode(const struct noise_set *noise, struct bytes *bytes);
void noise_decode(struct view bytes, struct noise_set *noise);

#endif
