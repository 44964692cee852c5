/* Finding the bases for a new blob's delta, within the limit on what a read may decode. */
#ifndef TRACTFS_BASES_H
#define TRACTFS_BASES_H

#include "core/blobs/encoding.h"

/* Blobs that might serve, by key. */
struct candidates {
    uint64_t keys[HINT_BASES];
    size_t count;
};

/* Zeroed is none. */
struct bases {
    uint64_t keys[HINT_BASES];
    size_t count;
    unsigned cost; /* about how many records a read of them decodes */
    bool has_delta;
    bool restarted; /* one is the start of a chain that was too long, and so an older version */
    uint32_t last_slot;
    struct place last_place;
};

/* Replaces the dictionary with those of the blobs that fit and can be read back from the disk, and
 * keeps them from any reclaim that is under way. Where a chain is spent it starts again near its
 * root. */
int bases_gather(struct blobs *blobs, const uint64_t *keys, size_t count, struct bases *bases,
                 struct bytes *dictionary);

struct guesses {
    struct candidates alike;   /* each by itself; the likeliest is last */
    struct candidates stretch; /* the old chunks around this place, in their order */
};

/* Guesses from the sketch, and from the chunk before: if that was old or like an old one, as in a
 * new copy of an old area, then what came after the old one is likely to be like this. */
struct guesses bases_guess(struct blobs *blobs, const struct encoder *encoder,
                           const struct hint *hint, const struct sketch *sketch);

#endif
