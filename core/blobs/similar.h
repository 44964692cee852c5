/* Finding a stored blob that resembles a new one, in fixed memory.
 *
 * A sketch is the smallest few hashes of a blob's 32-byte windows, so blobs that share most of
 * their bytes share most of it. The index forgets old blobs as new ones take their places, and may
 * name a slot that has since been reused: what it gives is a guess. Not locked. */
#ifndef TRACTFS_SIMILAR_H
#define TRACTFS_SIMILAR_H

#include "core/packs/record.h"

struct sketch sketch_of(struct view data);

struct similar {
    uint32_t *cells;
    uint32_t mask;
};

struct resemblance {
    uint32_t slot;
    unsigned votes; /* features in common */
};

int similar_init(struct similar *similar);
/* With room for about this many blobs. */
int similar_init_for(struct similar *similar, size_t blobs);
int similar_init_copy(struct similar *similar, const struct similar *original);
/* Takes no more than a sixteenth of the memory. */
int similar_init_within(struct similar *similar, size_t memory);
/* Touches each of its pages now. Sketches fall all over it, and would each pay for new ones. */
void similar_warm(struct similar *similar);
void similar_destroy(struct similar *similar);
void similar_add(struct similar *similar, const struct sketch *sketch, uint32_t slot);
/* Returns how many it found; the best come first. */
size_t similar_find(const struct similar *similar, const struct sketch *sketch,
                    struct resemblance found[SKETCH_FEATURES]);

#endif
