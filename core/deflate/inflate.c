#include "core/deflate/inflate.h"

#include "core/deflate/bits.h"

#define QUICK_BITS 10
#define NO_SYMBOL 0xfff
/* Room for this many tokens is made at a time. */
#define TOKEN_BATCH 256
/* Matches are copied by whole words, which may run over their ends. */
#define COPY_SLACK 32

/* An entry is a symbol << 4 | its length. */
struct decoding_table {
    unsigned quick_bits;
    uint16_t quick[1 << QUICK_BITS]; /* by the next bits; 0 for a longer code */
    uint16_t counts[CODE_BITS_MAX + 1];
    uint16_t sorted[FIXED_LITERAL_SYMBOLS]; /* by length, then by symbol */
};

struct inflater {
    struct bit_reader reader;
    struct bytes *plain;
    struct parse *parse;
    size_t window, enough, token_count;
    struct decoding_table literals, distances;
};

/* How reading a part of a block went. */
enum outcome {
    FINISHED,
    UNFINISHED,
    STARVED,
    INVALID
};

/* Returns how much of the code space is unused, in 32,768ths; negative if it is overused. */
static int count_lengths(struct decoding_table *table, const uint8_t *lengths, size_t count)
{
    memset(table->counts, 0, sizeof table->counts);
    for (size_t i = 0; i < count; i++)
        table->counts[lengths[i]]++;
    int unused = 1 << CODE_BITS_MAX;
    for (unsigned length = 1; length <= CODE_BITS_MAX; length++)
        unused -= table->counts[length] << (CODE_BITS_MAX - length);
    return unused;
}

static void fill_table(struct decoding_table *table, const uint8_t *lengths, size_t count,
                       unsigned quick_bits)
{
    uint16_t codes[FIXED_LITERAL_SYMBOLS];
    assign_codes(lengths, count, codes);
    unsigned starts[CODE_BITS_MAX + 1] = {0};
    for (unsigned length = 2; length <= CODE_BITS_MAX; length++)
        starts[length] = starts[length - 1] + table->counts[length - 1];
    table->quick_bits = quick_bits;
    memset(table->quick, 0, sizeof *table->quick << quick_bits);
    for (size_t symbol = 0; symbol < count; symbol++) {
        unsigned length = lengths[symbol];
        if (!length)
            continue;
        table->sorted[starts[length]++] = symbol;
        if (length > quick_bits)
            continue;
        for (size_t at = codes[symbol]; at < 1U << quick_bits; at += 1U << length)
            table->quick[at] = symbol << 4 | length;
    }
}

/* A code must be complete, unless it has one symbol of one bit, or none. */
static bool make_table(struct decoding_table *table, const uint8_t *lengths, size_t count,
                       unsigned quick_bits)
{
    int unused = count_lengths(table, lengths, count);
    size_t used = count - table->counts[0];
    if (unused && (used > 1 || used != table->counts[1]))
        return false;
    fill_table(table, lengths, count, quick_bits);
    return true;
}

static unsigned decode_long(const struct decoding_table *table, uint64_t bits)
{
    unsigned rank = 0, skipped = 0; /* the rank is among the codes of this length */
    for (unsigned length = 1; length <= CODE_BITS_MAX; length++, bits >>= 1) {
        rank = rank << 1 | (bits & 1);
        if (rank < table->counts[length])
            return table->sorted[skipped + rank] << 4 | length;
        rank -= table->counts[length];
        skipped += table->counts[length];
    }
    return NO_SYMBOL << 4 | 1;
}

static inline unsigned decode(const struct decoding_table *table, uint64_t bits)
{
    unsigned entry = table->quick[low_bits(bits, table->quick_bits)];
    return entry ? entry : decode_long(table, bits);
}

static bool read_runs(struct inflater *inflater, struct block_header *header)
{
    struct bit_reader *reader = &inflater->reader;
    /* That table is free until the header has been read. */
    struct decoding_table *table = &inflater->distances;
    if (count_lengths(table, header->run_lengths, RUN_SYMBOLS) != 0)
        return false;
    fill_table(table, header->run_lengths, RUN_SYMBOLS, RUN_BITS_MAX);
    size_t total = header->literal_count + header->distance_count;
    for (size_t at = 0; at < total;) {
        unsigned entry = decode(table, bits_peek(reader));
        reader->position += entry & 15;
        struct code_run run = {entry >> 4, 1};
        uint8_t length = run.symbol;
        if (run.symbol >= RUN_REPEAT) {
            struct symbol_range range = run_ranges[run.symbol - RUN_REPEAT];
            run.count = range.first + bits_take(reader, range.extra_bits);
            if (at + run.count > total || (run.symbol == RUN_REPEAT && !at))
                return false;
            length = run.symbol == RUN_REPEAT ? header->lengths[at - 1] : 0;
        }
        memset(header->lengths + at, length, run.count);
        header->runs[header->run_count++] = run;
        at += run.count;
    }
    return true;
}

static bool read_dynamic_header(struct inflater *inflater, struct block_header *header)
{
    struct bit_reader *reader = &inflater->reader;
    header->literal_count = FIRST_LENGTH_SYMBOL + bits_take(reader, 5);
    header->distance_count = 1 + bits_take(reader, 5);
    header->run_length_count = 4 + bits_take(reader, 4);
    if (header->literal_count > LITERAL_SYMBOLS || header->distance_count > DISTANCE_SYMBOLS)
        return false;
    for (size_t i = 0; i < header->run_length_count; i++)
        header->run_lengths[run_order[i]] = bits_take(reader, 3);
    return read_runs(inflater, header) && header->lengths[END_OF_BLOCK] &&
           make_table(&inflater->literals, header->lengths, header->literal_count, QUICK_BITS) &&
           make_table(&inflater->distances, header->lengths + header->literal_count,
                      header->distance_count, 8);
}

static void use_fixed_codes(struct inflater *inflater)
{
    uint8_t literals[FIXED_LITERAL_SYMBOLS], distances[DISTANCE_SYMBOLS];
    fixed_code_lengths(literals, distances);
    count_lengths(&inflater->literals, literals, sizeof literals);
    fill_table(&inflater->literals, literals, sizeof literals, 9);
    count_lengths(&inflater->distances, distances, sizeof distances);
    fill_table(&inflater->distances, distances, sizeof distances, 5);
}

static inline void copy_match(uint8_t *out, size_t length, size_t distance)
{
    if (distance == 1) {
        memset(out, out[-1], length);
    } else if (distance >= 16) {
        for (size_t i = 0; i < length; i += 16)
            memcpy(out + i, out + i - distance, 16);
    } else if (distance >= 8) {
        for (size_t i = 0; i < length; i += 8)
            memcpy(out + i, out + i - distance, 8);
    } else {
        for (size_t i = 0; i < length; i++)
            out[i] = *(out + i - distance);
    }
}

/* Gives a match, with the position after it; or a length of 0 if there is no such match. */
static inline struct token read_match(const struct inflater *inflater, struct bit_reader *reader,
                                      unsigned symbol, uint64_t bits)
{
    if (symbol >= LITERAL_SYMBOLS)
        return (struct token){0};
    struct symbol_range lengths = length_ranges[symbol - FIRST_LENGTH_SYMBOL];
    unsigned length = lengths.first + low_bits(bits, lengths.extra_bits);
    bits >>= lengths.extra_bits;
    unsigned entry = decode(&inflater->distances, bits);
    reader->position += lengths.extra_bits + (entry & 15);
    /* The longest match has a second spelling, which the RFC does not list. */
    if (entry >> 4 >= DISTANCE_SYMBOLS || (length == MATCH_LONGEST && lengths.extra_bits))
        return (struct token){0};
    struct symbol_range distances = distance_ranges[entry >> 4];
    reader->position += distances.extra_bits;
    return (struct token){length,
                          distances.first + low_bits(bits >> (entry & 15), distances.extra_bits)};
}

/* The plain bytes have room for a batch. */
static enum outcome read_batch(struct inflater *inflater, struct token *tokens, size_t *count)
{
    struct bit_reader reader = inflater->reader;
    uint8_t *plain = inflater->plain->data;
    size_t size = inflater->plain->size, done = 0, position = reader.position;
    enum outcome outcome = UNFINISHED;
    while (done < TOKEN_BATCH) {
        uint64_t bits = bits_peek(&reader);
        unsigned entry = decode(&inflater->literals, bits);
        unsigned symbol = entry >> 4;
        reader.position += entry & 15;
        struct token token = LITERAL;
        if (symbol > END_OF_BLOCK)
            token = read_match(inflater, &reader, symbol, bits >> (entry & 15));
        if (bits_overrun(&reader) || !token.length || token.distance > size) {
            outcome = bits_overrun(&reader) ? STARVED : INVALID;
            break;
        }
        position = reader.position;
        if (symbol == END_OF_BLOCK) {
            outcome = FINISHED;
            break;
        }
        if (token.distance)
            copy_match(plain + size, token.length, token.distance);
        else
            plain[size] = symbol;
        size += token.length;
        tokens[done++] = token;
    }
    inflater->reader.position = position;
    inflater->plain->size = size;
    *count = done;
    return outcome;
}

static size_t produced(const struct inflater *inflater)
{
    return inflater->plain->size - inflater->window;
}

/* Whether one more batch or stored block might go past the limits. */
static bool is_full(const struct inflater *inflater)
{
    return produced(inflater) + TOKEN_BATCH * MATCH_LONGEST > SEGMENT_PLAIN_MAX ||
           inflater->token_count + TOKEN_BATCH > SEGMENT_TOKENS_MAX ||
           inflater->reader.position / 8 + STORED_MAX + KIB > SEGMENT_PACKED_MAX;
}

static int read_tokens(struct inflater *inflater, struct block *block)
{
    enum outcome outcome = UNFINISHED;
    while (outcome == UNFINISHED && !is_full(inflater)) {
        struct token tokens[TOKEN_BATCH];
        size_t count;
        if (!bytes_room(inflater->plain, TOKEN_BATCH * MATCH_LONGEST + COPY_SLACK))
            return -ENOMEM;
        outcome = read_batch(inflater, tokens, &count);
        block->token_count += count;
        inflater->token_count += count;
        if (inflater->parse)
            TRY(ARRAY_ADD_ALL(&inflater->parse->tokens, tokens, count));
    }
    return outcome;
}

static int read_stored(struct inflater *inflater, struct block *block)
{
    struct bit_reader *reader = &inflater->reader;
    block->padding = bits_take(reader, -reader->position % 8);
    unsigned size = bits_take(reader, 16);
    unsigned complement = bits_take(reader, 16);
    if (bits_overrun(reader))
        return STARVED;
    if ((size ^ complement) != STORED_MAX)
        return INVALID;
    size_t start = reader->position / 8;
    if (size > reader->input.size - start)
        return STARVED;
    bytes_put(inflater->plain, reader->input.data + start, size);
    reader->position += 8 * (size_t)size;
    TRY(bytes_status(inflater->plain));
    return FINISHED;
}

static int read_block(struct inflater *inflater, struct block *block)
{
    struct bit_reader *reader = &inflater->reader;
    unsigned type = BLOCK_FIXED;
    if (!block->continued) {
        block->last = bits_take(reader, 1);
        type = bits_take(reader, 2);
    }
    if (type == BLOCK_STORED)
        return read_stored(inflater, block);
    if (type == BLOCK_FIXED)
        use_fixed_codes(inflater);
    else if (type != BLOCK_DYNAMIC || !read_dynamic_header(inflater, &block->header))
        return bits_overrun(reader) ? STARVED : INVALID;
    block->type = type;
    return read_tokens(inflater, block);
}

/* Reads a block, and keeps it unless it is invalid or has nothing in it yet. */
static int take_block(struct inflater *inflater, struct block *block, struct inflated *result)
{
    size_t plain_start = inflater->plain->size, token_start = inflater->token_count;
    int outcome = read_block(inflater, block);
    TRY(outcome);
    result->effort = inflater->reader.position / 8 + produced(inflater);
    block->open = outcome != FINISHED;
    block->plain_size = inflater->plain->size - plain_start;
    if (outcome == INVALID || (block->open && !block->token_count)) {
        inflater->plain->size = plain_start;
        if (inflater->parse)
            inflater->parse->tokens.count = token_start;
        return outcome == STARVED ? STARVED : INVALID;
    }
    result->bits = inflater->reader.position;
    if (inflater->parse)
        TRY(ARRAY_ADD(&inflater->parse->blocks, block));
    return outcome;
}

/* Returns the segment's end. */
static int read_blocks(struct inflater *inflater, struct restart from, struct inflated *result)
{
    for (size_t count = 1;; count++) {
        struct block block = {.continued = from.in_block && count == 1, .last = from.last};
        int outcome = take_block(inflater, &block, result);
        TRY(outcome);
        if (outcome == STARVED)
            return SEGMENT_STARVED;
        /* To go on inside a dynamic block would take its codes. */
        if (outcome == INVALID || (block.open && block.type != BLOCK_FIXED))
            return SEGMENT_BROKEN;
        result->next = (struct restart){result->bits % 8, block.open, block.open && block.last};
        if (block.last && !block.open)
            return SEGMENT_LAST;
        if (is_full(inflater) || produced(inflater) >= inflater->enough ||
            result->bits / 8 >= SEGMENT_PACKED_MAX / 2 || count == SEGMENT_BLOCKS_MAX)
            return SEGMENT_MORE;
    }
}

int inflate_segment(struct view input, struct restart from, size_t enough, struct bytes *plain,
                    struct parse *parse, struct inflated *result)
{
    struct inflater inflater = {.reader = {input, from.bit},
                                .plain = plain,
                                .parse = parse,
                                .window = plain->size,
                                .enough = enough};
    if (parse) {
        parse->blocks.count = 0;
        parse->tokens.count = 0;
    }
    *result = (struct inflated){.bits = from.bit};
    int end = read_blocks(&inflater, from, result);
    TRY(end);
    result->end = end;
    return 0;
}
