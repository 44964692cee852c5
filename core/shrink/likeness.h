/* How alike two planned blobs are: by their sketches, which is a guess, and by trial. */
#ifndef TRACTFS_LIKENESS_H
#define TRACTFS_LIKENESS_H

#include "core/shrink/graph.h"

/* Zeroed is empty. */
struct likeness {
    struct blobs *blobs;
    struct sketch *sketches; /* by slot; empty unless the blob is moving and can be read */
    struct compressor compressor;
    struct bytes dictionary, packed;
};

void likeness_free(struct likeness *likeness);
/* Reads every moving blob. */
int likeness_init(struct likeness *likeness, const struct graph *graph, struct pace *pace);

/* Gives empty bytes if the slot's blob is gone or damaged. */
int likeness_fetch(const struct likeness *likeness, uint32_t slot, struct blob *blob);
/* About what the data compresses to, with these slots' blobs as its dictionary. */
size_t likeness_size_beside(struct likeness *likeness, struct view data, const uint32_t *slots,
                            size_t count);

/* Whether a dictionary that gave the first size is clearly better than one that gave the second.
 * Any blob of the same kind of data helps, so only that tells another version of the same blob. */
static inline bool is_clearly_smaller(size_t size, size_t usual)
{
    return size * 3 <= usual * 2;
}

#endif
