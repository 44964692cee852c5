#include "core/base/hash.h"

#include <xxhash.h>

/* Where the library has it, this redirects XXH3 to the widest vector unit of the running CPU. */
#ifdef HAVE_XXH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

static uint64_t gears[256];

struct ref hash_blob(struct view data, uint64_t salt)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(data.data, data.size, salt);
    return (struct ref){hash.low64, hash.high64};
}

uint64_t hash_short(struct view data, uint64_t seed)
{
    return XXH3_64bits_withSeed(data.data, data.size, seed);
}

void ref_encode(struct bytes *bytes, struct ref ref)
{
    bytes_put_fixed(bytes, ref.key, 8);
    bytes_put_fixed(bytes, ref.rest, 8);
}

/* Also makes the first call of the dispatcher, whose set-up is not safe from two threads. */
__attribute__((constructor)) static void make_gears(void)
{
    for (size_t i = 0; i < COUNT_OF(gears); i++) {
        uint8_t byte = (uint8_t)i;
        gears[i] = hash_short((struct view){&byte, 1}, 0);
    }
    hash_blob((struct view){(const uint8_t *)gears, sizeof gears}, 0);
}

const uint64_t *hash_gears(void)
{
    return gears;
}
