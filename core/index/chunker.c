/* A gear hash with two thresholds, as in FastCDC: strict before the usual size and lax after it,
 * which keeps most chunks near that size. */
#include "core/index/chunker.h"

#include "core/base/hash.h"

#define CHUNK_USUAL (12 * KIB)
#define WINDOW 64
#define STRICT (UINT64_MAX >> 14)
#define LAX (UINT64_MAX >> 12)

/* Gives where the first hash below the threshold ends, or 0. */
static size_t scan(const uint8_t *data, size_t from, size_t to, uint64_t threshold, uint64_t *state)
{
    const uint64_t *gears = hash_gears();
    uint64_t hash = *state;
    size_t at = from;
    /* Each hash waits for the one before, so taking two bytes in one step halves the waiting. */
#pragma GCC unroll 4
    for (; at + 2 <= to; at += 2) {
        uint64_t first = gears[data[at]];
        uint64_t both = (first << 1) + gears[data[at + 1]];
        uint64_t between = (hash << 1) + first;
        hash = (hash << 2) + both;
        if (__builtin_expect(between < threshold, 0))
            return at + 1;
        if (__builtin_expect(hash < threshold, 0))
            return at + 2;
    }
    if (at < to) {
        hash = (hash << 1) + gears[data[at]];
        if (hash < threshold)
            return to;
    }
    *state = hash;
    return 0;
}

size_t chunker_next_boundary(struct view data)
{
    if (data.size <= CHUNK_MIN)
        return 0;
    uint64_t hash = 0;
    scan(data.data, CHUNK_MIN - WINDOW, CHUNK_MIN, 0, &hash);
    size_t boundary = scan(data.data, CHUNK_MIN, least(data.size, CHUNK_USUAL), STRICT, &hash);
    if (!boundary)
        boundary = scan(data.data, CHUNK_USUAL, least(data.size, CHUNK_MAX), LAX, &hash);
    if (!boundary && data.size >= CHUNK_MAX)
        return CHUNK_MAX;
    return boundary;
}

bool chunker_may_end(struct view chunk)
{
    if (chunk.size <= CHUNK_MIN || chunk.size >= CHUNK_MAX)
        return chunk.size == CHUNK_MAX;
    uint64_t hash = 0;
    scan(chunk.data, chunk.size - WINDOW, chunk.size, 0, &hash);
    return hash < (chunk.size <= CHUNK_USUAL ? STRICT : LAX);
}
