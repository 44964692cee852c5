/* Deflate streams for tests, from the system's zlib and from an encoder that is nothing like it. */
#ifndef TRACTFS_STREAMS_H
#define TRACTFS_STREAMS_H

#include "core/deflate/recipe.h"
#include "core/deflate/scanner.h"

enum plain_kind {
    PLAIN_TEXT,
    PLAIN_RECORDS, /* fixed fields among random ones */
    PLAIN_RUNS,
    PLAIN_SKEWED, /* some bytes are so rare that their codes would be too long */
    PLAIN_MIXED,  /* stretches of each, and of noise */
    PLAIN_KINDS
};

/* The golden recipes depend on these never changing. */
void put_plain(struct bytes *out, enum plain_kind kind, size_t size, uint64_t seed);

/* As deflateInit2 takes them. */
struct zlib_settings {
    int level, window_bits, memory_level, strategy;
    int flush; /* between pieces of `piece` bytes, if that is not 0 */
    size_t piece;
    bool unfinished; /* it ends in a sync flush */
};

#define ZLIB_USUAL ((struct zlib_settings){.level = 6, .window_bits = 15, .memory_level = 8})

void put_deflated(struct bytes *out, struct view plain, struct zlib_settings settings);
/* A bare stream with other matches, blocks, codes, runs and padding than zlib would choose. */
void put_foreign(struct bytes *out, struct view plain, uint64_t seed);

struct round_trip {
    struct model_memory first_models; /* that the search for settings starts from */
    size_t streams, segments, packed, recipes;
    struct bytes plain;
};

void round_trip_free(struct round_trip *trip);
/* Finds every segment, and writes and runs its recipe. -ECORRUPT if one gives other bits. */
int round_trip(struct view data, struct round_trip *trip);

#endif
