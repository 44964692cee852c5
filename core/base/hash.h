/* The names of blobs, and the checksums of everything else. */
#ifndef TRACTFS_HASH_H
#define TRACTFS_HASH_H

#include "core/base/bytes.h"

/* A blob's XXH3-128. The low half, its key, is unique in a store, and is what packs record. */
struct ref {
    uint64_t key, rest;
};

typedef struct ref hash_function(struct view data, uint64_t salt);

struct ref hash_blob(struct view data, uint64_t salt);
uint64_t hash_short(struct view data, uint64_t seed);

static inline uint32_t checksum(struct view data, uint64_t seed)
{
    return (uint32_t)hash_short(data, seed);
}

static inline bool ref_equal(struct ref a, struct ref b)
{
    return a.key == b.key && a.rest == b.rest;
}

void ref_encode(struct bytes *bytes, struct ref ref);

static inline struct ref ref_decode(struct reader *reader)
{
    struct ref ref;
    ref.key = reader_fixed(reader, 8);
    ref.rest = reader_fixed(reader, 8);
    return ref;
}

/* 256 fixed random numbers, one for each byte value, for rolling hashes. */
const uint64_t *hash_gears(void);

#endif
