/* Any bytes as a Minecraft region: each chunk is read and verified, and putting one in changes no
 * other. A whole header would soak up the mutations, so an input is only the first few locations,
 * and then the sectors. */
#include "core/minecraft/region.h"
#include "core/minecraft/streams.h"
#include "tests/core/fuzz/harness.h"
#include "tests/core/support/streams.h"

#define FUZZED_CHUNKS 8
#define LOCATION_BYTES ((size_t)4 * FUZZED_CHUNKS)

static void put_big_endian(struct bytes *bytes, uint32_t number)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        bytes_put_fixed(bytes, number >> shift & 0xff, 1);
}

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    (void)sample;
    static const int wrappers[] = {15 + 16, 15};
    AUTO_BYTES struct bytes plain = {0}, stream = {0};
    put_plain(&plain, PLAIN_TEXT, 600, 1);
    for (uint32_t i = 0; i < FUZZED_CHUNKS; i++)
        put_big_endian(seed, i <= COUNT_OF(wrappers) ? (2 + i) << 8 | 1 : 0);
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        while (seed->size < LOCATION_BYTES + i * SECTOR_BYTES)
            bytes_put_fixed(seed, 0, 1);
        bytes_rewind(&stream, 0);
        put_deflated(&stream, bytes_view(&plain),
                     (struct zlib_settings){6, wrappers[i], 1, .flush = 0, .piece = 400});
        put_big_endian(seed, stream.size + 1);
        bytes_put_fixed(seed, COMPRESSION_GZIP + i, 1);
        bytes_put(seed, stream.data, stream.size);
    }
    /* One block of five literal bytes, with a wrong checksum. */
    static const char lz4[] = "\0\0\0\x1c\4LZ4Block\x26\6\0\0\0\5\0\0\0sum.\x50stone";
    while (seed->size < LOCATION_BYTES + COUNT_OF(wrappers) * SECTOR_BYTES)
        bytes_put_fixed(seed, 0, 1);
    bytes_put(seed, lz4, sizeof lz4 - 1);
}

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void open_region(struct region *region, struct view input)
{
    struct reader reader = reader_of(input);
    struct view locations = reader_take(&reader, least(input.size, LOCATION_BYTES));
    require(!locations.size || overlay_write(&region->file, locations, 0) == 0);
    require(!reader.rest.size || overlay_write(&region->file, reader.rest, 2 * SECTOR_BYTES) == 0);
    require(region_read_header(region) == 0);
}

static struct chunk_stream stream_of(const struct bytes *record)
{
    return (struct chunk_stream){record->data[0], {record->data + 1, record->size - 1}};
}

static void require_record(const struct region *region, unsigned index, const struct bytes *record)
{
    AUTO_REGION_CHUNK struct region_chunk chunk = {0};
    require(region_read_chunk(region, index, &chunk) == 0 && !chunk.damage);
    require(view_compare(bytes_view(&chunk.record), bytes_view(record)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct view input = {data, size};
    uint64_t chance = fuzz_chance(input);
    AUTO_REGION struct region region = {0};
    struct region_chunk chunks[FUZZED_CHUNKS] = {0};
    open_region(&region, input);
    for (unsigned i = 0; i < FUZZED_CHUNKS; i++) {
        require(region_read_chunk(&region, i, &chunks[i]) == 0);
        if (chunks[i].record.size)
            require(chunk_stream_is_sound(stream_of(&chunks[i].record)) >= 0);
    }
    const struct bytes *first = &chunks[0].record, *second = &chunks[1].record;
    if (first->size && second->size)
        require(chunk_streams_agree(stream_of(first), stream_of(second)) ==
                chunk_streams_agree(stream_of(second), stream_of(first)));

    unsigned to = chance_below(&chance, FUZZED_CHUNKS);
    const struct bytes *moved = &chunks[chance_below(&chance, FUZZED_CHUNKS)].record;
    require(region_put_chunk(&region, to, bytes_view(moved), 1) == 0);
    require(region_read_header(&region) == 0 && !region_chunk_overlaps(&region, to));
    require_record(&region, to, moved);
    for (unsigned i = 0; i < FUZZED_CHUNKS; i++)
        if (i != to && chunks[i].record.size)
            require_record(&region, i, &chunks[i].record);
    for (unsigned i = 0; i < FUZZED_CHUNKS; i++)
        region_chunk_free(&chunks[i]);
    return 0;
}
