/* Any bytes as a bare deflate stream. The plain bytes must be those that zlib gets, and the parse
 * must give the same bits again. */
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "core/deflate/emit.h"
#include "tests/core/fuzz/harness.h"
#include "tests/core/support/streams.h"

void fuzz_seed(struct sim_disk *sample, struct bytes *seed)
{
    (void)sample;
    AUTO_BYTES struct bytes plain = {0};
    put_plain(&plain, PLAIN_TEXT, 1500, 1);
    put_deflated(seed, bytes_view(&plain),
                 (struct zlib_settings){6, -15, 1, .flush = Z_SYNC_FLUSH, .piece = 700});
}

static void compare_with_zlib(struct view input, struct view plain)
{
    AUTO_FREE uint8_t *expected = malloc(plain.size);
    z_stream stream = {.next_in = input.data, .avail_in = input.size};
    stream.next_out = expected;
    stream.avail_out = plain.size;
    if (inflateInit2(&stream, -15) != Z_OK)
        abort();
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    if (stream.avail_out || memcmp(expected, plain.data, plain.size) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BYTES struct bytes plain = {0}, rebuilt = {0};
    AUTO(parse_free) struct parse parse = {0};
    struct view input = {data, size};
    struct inflated inflated;
    if (inflate_segment(input, (struct restart){0}, SIZE_MAX, &plain, &parse, &inflated) < 0)
        abort();
    if (!plain.size)
        return 0;
    compare_with_zlib(input, bytes_view(&plain));

    struct emitter emitter = {&rebuilt, 0};
    const struct token *tokens = parse.tokens.items;
    const uint8_t *next = plain.data;
    for (size_t i = 0; i < parse.blocks.count; i++) {
        const struct block *block = parse.blocks.items + i;
        emit_block(&emitter, block, tokens, next);
        if (block->token_count)
            tokens += block->token_count;
        next += block->plain_size;
    }
    if (rebuilt.size != (inflated.bits + 7) / 8)
        abort();
    if (rebuilt.size && memcmp(rebuilt.data, data, inflated.bits / 8) != 0)
        abort();
    return 0;
}
