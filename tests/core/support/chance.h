/* Seeded random numbers and bytes. The golden store depends on these never changing. */
#ifndef TRACTFS_CHANCE_H
#define TRACTFS_CHANCE_H

#include "core/base/bytes.h"

static inline uint64_t chance_next(uint64_t *state)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return mixed ^ mixed >> 32;
}

static inline uint64_t chance_below(uint64_t *state, uint64_t bound)
{
    return bound ? chance_next(state) % bound : 0;
}

static inline void fill_noise(uint8_t *out, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)chance_next(&seed);
}

/* Words from a small vocabulary, which compress about three times. */
static inline void fill_text(uint8_t *out, size_t size, uint64_t seed)
{
    for (size_t at = 0; at < size;)
        for (uint64_t word = chance_below(&seed, 40) + 1, letters = chance_next(&word) >> 16;
             letters && at < size; letters >>= 4)
            out[at++] = (uint8_t)('a' + (letters & 15));
}

#endif
