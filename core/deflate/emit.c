#include "core/deflate/emit.h"

#include "core/deflate/bits.h"

#define HEADER_BYTES_MAX 1024
#define TOKEN_BYTES_MAX 6

struct code {
    uint8_t lengths[FIXED_LITERAL_SYMBOLS];
    uint16_t codes[FIXED_LITERAL_SYMBOLS];
};

static void make_code(struct code *code, const uint8_t *lengths, size_t count)
{
    *code = (struct code){0};
    memcpy(code->lengths, lengths, count);
    assign_codes(lengths, count, code->codes);
}

static inline void put_symbol(struct bit_writer *writer, const struct code *code, unsigned symbol)
{
    bits_put(writer, code->codes[symbol], code->lengths[symbol]);
}

static inline void put_in_range(struct bit_writer *writer, const struct code *code, unsigned symbol,
                                struct symbol_range range, unsigned value)
{
    unsigned length = code->lengths[symbol];
    bits_put(writer, code->codes[symbol] | (uint64_t)(value - range.first) << length,
             length + range.extra_bits);
}

static void put_header(struct bit_writer *writer, const struct block_header *header)
{
    bits_put(writer, header->literal_count - FIRST_LENGTH_SYMBOL, 5);
    bits_put(writer, header->distance_count - 1, 5);
    bits_put(writer, header->run_length_count - 4, 4);
    for (size_t i = 0; i < header->run_length_count; i++)
        bits_put(writer, header->run_lengths[run_order[i]], 3);
    struct code code;
    make_code(&code, header->run_lengths, RUN_SYMBOLS);
    for (size_t i = 0; i < header->run_count; i++) {
        struct code_run run = header->runs[i];
        if (run.symbol < RUN_REPEAT)
            put_symbol(writer, &code, run.symbol);
        else
            put_in_range(writer, &code, run.symbol, run_ranges[run.symbol - RUN_REPEAT], run.count);
    }
}

static void make_codes(const struct block *block, struct code *literals, struct code *distances)
{
    if (block->type == BLOCK_DYNAMIC) {
        const struct block_header *header = &block->header;
        make_code(literals, header->lengths, header->literal_count);
        make_code(distances, header->lengths + header->literal_count, header->distance_count);
        return;
    }
    uint8_t literal_lengths[FIXED_LITERAL_SYMBOLS], distance_lengths[DISTANCE_SYMBOLS];
    fixed_code_lengths(literal_lengths, distance_lengths);
    make_code(literals, literal_lengths, sizeof literal_lengths);
    make_code(distances, distance_lengths, sizeof distance_lengths);
}

/* The writer goes by value, so that it can stay in registers. */
static struct bit_writer put_tokens(struct bit_writer writer, const struct block *block,
                                    const struct token *tokens, const uint8_t *plain)
{
    struct code literals, distances;
    make_codes(block, &literals, &distances);
    for (const struct token *end = tokens + block->token_count; tokens < end; tokens++) {
        struct token token = *tokens;
        if (token.distance) {
            unsigned symbol = length_symbol(token.length);
            put_in_range(&writer, &literals, FIRST_LENGTH_SYMBOL + symbol, length_ranges[symbol],
                         token.length);
            symbol = distance_symbol(token.distance);
            put_in_range(&writer, &distances, symbol, distance_ranges[symbol], token.distance);
        } else {
            put_symbol(&writer, &literals, *plain);
        }
        plain += token.length;
    }
    if (!block->open)
        put_symbol(&writer, &literals, END_OF_BLOCK);
    return writer;
}

static void put_stored(struct bit_writer *writer, const struct block *block, const uint8_t *plain)
{
    unsigned padding_bits = -writer->count % 8;
    bits_put(writer, low_bits(block->padding, padding_bits), padding_bits);
    bits_put(writer, block->plain_size, 16);
    bits_put(writer, block->plain_size ^ STORED_MAX, 16);
    memcpy(writer->next, plain, block->plain_size);
    writer->next += block->plain_size;
}

int emit_block(struct emitter *emitter, const struct block *block, const struct token *tokens,
               const uint8_t *plain)
{
    struct bytes *out = emitter->out;
    size_t body = block->type == BLOCK_STORED ? block->plain_size
                                              : (size_t)block->token_count * TOKEN_BYTES_MAX;
    struct bit_writer writer = {.next = bytes_room(out, HEADER_BYTES_MAX + body)};
    if (!writer.next)
        return -ENOMEM;
    /* The block starts in the last byte that is there. */
    if (emitter->bits) {
        writer.next--;
        writer.pending = *writer.next;
        writer.count = emitter->bits;
    }
    if (!block->continued)
        bits_put(&writer, block->last | block->type << 1, 3);
    if (block->type == BLOCK_DYNAMIC)
        put_header(&writer, &block->header);
    if (block->type == BLOCK_STORED)
        put_stored(&writer, block, plain);
    else
        writer = put_tokens(writer, block, tokens, plain);
    emitter->bits = writer.count;
    out->size = writer.next - out->data + (writer.count > 0);
    return 0;
}
