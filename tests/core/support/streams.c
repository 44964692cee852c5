#include "tests/core/support/streams.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "core/deflate/emit.h"
#include "core/deflate/huffman.h"
#include "core/deflate/recipe.h"
#include "tests/core/support/chance.h"

static void fill_plain(uint8_t *out, enum plain_kind kind, size_t size, uint64_t seed)
{
    if (kind == PLAIN_TEXT) {
        fill_text(out, size, seed);
        return;
    }
    for (size_t at = 0; at < size; at++) {
        uint64_t random = chance_next(&seed);
        if (kind == PLAIN_RECORDS)
            out[at] = at % 37 < 4 ? random % (4 << at % 37 * 2) : at % 37 * 5;
        else if (kind == PLAIN_RUNS)
            out[at] = at && random % 150 ? out[at - 1] : random >> 60;
        else if (kind == PLAIN_SKEWED)
            out[at] = (uint64_t)__builtin_ctzll(random | 1 << 20) * 8 + (random >> 61);
        else
            out[at] = random;
    }
}

void put_plain(struct bytes *out, enum plain_kind kind, size_t size, uint64_t seed)
{
    uint8_t *room = bytes_extend(out, size);
    if (kind != PLAIN_MIXED) {
        fill_plain(room, kind, size, seed);
        return;
    }
    for (size_t at = 0; at < size;) {
        size_t stretch = least(size - at, 1 + chance_below(&seed, 30000));
        enum plain_kind own = chance_below(&seed, PLAIN_KINDS);
        fill_plain(room + at, own, stretch, chance_next(&seed));
        at += stretch;
    }
}

void put_deflated(struct bytes *out, struct view plain, struct zlib_settings settings)
{
    z_stream stream = {.next_in = plain.data};
    if (deflateInit2(&stream, settings.level, Z_DEFLATED, settings.window_bits,
                     settings.memory_level, settings.strategy) != Z_OK)
        abort();
    size_t left = plain.size;
    do {
        stream.avail_in = settings.piece ? least(left, settings.piece) : left;
        left -= stream.avail_in;
        int ending = settings.unfinished ? Z_SYNC_FLUSH : Z_FINISH;
        size_t room = (size_t)stream.avail_in * 2 + 80 * KIB;
        stream.next_out = bytes_room(out, room);
        stream.avail_out = room;
        if (deflate(&stream, left ? settings.flush : ending) < 0 || stream.avail_in)
            abort();
        out->size += room - stream.avail_out;
    } while (left);
    deflateEnd(&stream);
}

/* The match at one of a few distances that were tried by chance, and not always all of it. */
static struct token foreign_token(struct view plain, size_t at, size_t end, uint64_t *seed)
{
    for (int tries = 0; at && tries < 24; tries++) {
        size_t distance = 1 + chance_below(seed, least(at, tries % 2 ? 80 : WINDOW_SIZE));
        size_t length = 0;
        while (length < least(MATCH_LONGEST, end - at) &&
               plain.data[at + length] == plain.data[at + length - distance])
            length++;
        if (length >= MATCH_SHORTEST)
            return (struct token){length - (length > 3 && !chance_below(seed, 8)), distance};
    }
    return LITERAL;
}

static void swap_first_and_last_used(uint8_t *lengths, size_t count)
{
    size_t first = 0, last = count - 1;
    while (!lengths[first])
        first++;
    while (!lengths[last])
        last--;
    uint8_t held = lengths[first];
    lengths[first] = lengths[last];
    lengths[last] = held;
}

static void spell_out_first_run(struct block_header *header)
{
    for (size_t i = 0; i < header->run_count; i++) {
        struct code_run *run = header->runs + i;
        if (run->symbol != RUN_MANY_ZEROS || run->count < 14)
            continue;
        memmove(run + 2, run, (header->run_count - i) * sizeof *run);
        run[2].count -= 3;
        run[0] = (struct code_run){RUN_FEW_ZEROS, 3};
        run[1] = (struct code_run){0, 1};
        if (run[2].count-- == 11)
            run[2].symbol = RUN_FEW_ZEROS;
        header->run_count += 2;
        return;
    }
}

static void foreign_header(struct block *block, const struct token *tokens, const uint8_t *plain,
                           uint64_t *seed)
{
    struct block_header *header = &block->header;
    predict_lengths(header, tokens, block->token_count, plain);
    if (chance_below(seed, 2)) {
        swap_first_and_last_used(header->lengths, header->literal_count);
        header->distance_count = DISTANCE_SYMBOLS;
    }
    predict_runs(header);
    if (chance_below(seed, 2))
        spell_out_first_run(header);
    predict_run_lengths(header);
    if (chance_below(seed, 2)) {
        swap_first_and_last_used(header->run_lengths, RUN_SYMBOLS);
        header->run_length_count = RUN_SYMBOLS;
    }
}

void put_foreign(struct bytes *out, struct view plain, uint64_t seed)
{
    struct emitter emitter = {out, 0};
    for (size_t start = 0, end; start < plain.size; start = end) {
        end = least(plain.size, start + 100 + chance_below(&seed, 9000));
        struct block block = {.last = end == plain.size, .plain_size = end - start};
        block.type = start ? chance_below(&seed, 3) : BLOCK_DYNAMIC;
        block.padding = chance_below(&seed, 128);
        AUTO_ARRAY ARRAY(struct token) list = {0};
        for (size_t at = start; block.type != BLOCK_STORED && at < end; block.token_count++) {
            struct token token = foreign_token(plain, at, end, &seed);
            if (ARRAY_ADD(&list, &token) < 0)
                abort();
            at += token.length;
        }
        const struct token *tokens = list.items;
        if (block.type == BLOCK_DYNAMIC)
            foreign_header(&block, tokens, plain.data + start, &seed);
        emit_block(&emitter, &block, tokens, plain.data + start);
    }
}

void round_trip_free(struct round_trip *trip)
{
    bytes_free(&trip->plain);
}

static bool same_bits(const uint8_t *a, const uint8_t *b, size_t from, size_t to)
{
    for (size_t at = from; at < to;) {
        bool whole = at % 8 == 0 && at + 8 <= to;
        if ((a[at / 8] ^ b[at / 8]) & (whole ? 0xff : 1 << at % 8))
            return false;
        at += whole ? 8 : 1;
    }
    return true;
}

static int try_segment(const struct scanner *scanner, struct model_memory *memory,
                       struct round_trip *trip)
{
    const struct segment *segment = &scanner->segment;
    struct plain_text text = scanner_text(scanner);
    AUTO_BYTES struct bytes plain = {0}, recipe = {0}, rebuilt = {0};
    AUTO(parse_free) struct parse parse = {0};
    struct inflated inflated;
    bytes_put(&plain, text.data, text.window);
    TRY(inflate_segment((struct view){scanner->packed.data, segment->size}, segment->restart,
                        SEGMENT_USUAL, &plain, &parse, &inflated));
    if (view_compare(bytes_view(&plain), bytes_view(&scanner->plain)) != 0)
        return -ECORRUPT;
    TRY(recipe_make(&parse, text, segment->restart.bit, memory, &recipe));
    TRY(recipe_run(bytes_view(&recipe), text, &rebuilt));
    if (rebuilt.size != segment->size ||
        !same_bits(rebuilt.data, scanner->packed.data, segment->restart.bit, inflated.bits))
        return -ECORRUPT;
    trip->streams += segment->first;
    trip->segments++;
    trip->packed += segment->size;
    trip->recipes += recipe.size;
    bytes_put(&trip->plain, text.data + text.window, segment->plain_size);
    return 0;
}

int round_trip(struct view data, struct round_trip *trip)
{
    struct memory_source memory = source_of(data);
    AUTO(scanner_free) struct scanner scanner = {.source = &memory.source};
    struct model_memory models = trip->first_models;
    for (;;) {
        int found = scanner_next(&scanner, data.size);
        if (found <= 0)
            return found;
        TRY(try_segment(&scanner, &models, trip));
    }
}
