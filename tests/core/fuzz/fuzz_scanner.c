/* Any bytes as an area: every segment that is found must come back bit for bit. */
#include <limits.h>

#include "tests/core/fuzz/harness.h"
#include "tests/core/support/streams.h"

/* The search for the best settings tries dozens for each stream, so few inputs get it. */
#define SEARCH_ONE_IN 32

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    (void)sample;
    static const int wrappers[] = {15, -15, 15 + 16};
    AUTO_BYTES struct bytes plain = {0};
    put_plain(&plain, PLAIN_TEXT, 600, 1);
    bytes_put_fixed(seed, 4096, 4);
    for (int i = 0; i < 6; i++)
        put_deflated(
            seed, bytes_view(&plain),
            (struct zlib_settings){(i + 1) % 6, wrappers[i % 3], 1, .flush = i % 4, .piece = 400});
    put_foreign(seed, bytes_view(&plain), 1);
}

/* A recipe must give the same bits with any settings, however badly they fit. */
static struct model_memory any_settings(uint64_t *chance)
{
    struct encoder_model model = {.window_bits = WINDOW_BITS_MAX};
    model.level = chance_below(chance, LEVEL_RUNS + 1);
    model.hash_bits = HASH_BITS_MIN + chance_below(chance, HASH_BITS_MAX - HASH_BITS_MIN + 1);
    return (struct model_memory){.model = model, .trusted = UINT_MAX};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(round_trip_free) struct round_trip trip = {0};
    struct view input = {data, size};
    uint64_t chance = fuzz_chance(input);
    if (chance_below(&chance, SEARCH_ONE_IN) != 0)
        trip.first_models = any_settings(&chance);
    int error = round_trip(input, &trip);
    if (error && error != -E2BIG)
        abort();
    return 0;
}
