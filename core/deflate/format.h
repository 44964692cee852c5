/* Deflate streams as RFC 1951 defines them: their alphabets, and a parsed run of blocks.
 *
 * core/deflate is a pure library. It turns a *segment*, a bounded run of a stream's blocks, into
 * its plain bytes and a small *recipe*, and those two back into the very same bits. */
#ifndef TRACTFS_DEFLATE_FORMAT_H
#define TRACTFS_DEFLATE_FORMAT_H

#include "core/base/bytes.h"

#define WINDOW_SIZE (32 * KIB)
#define MATCH_SHORTEST 3
#define MATCH_LONGEST 258
#define STORED_MAX 65535

#define END_OF_BLOCK 256
#define FIRST_LENGTH_SYMBOL 257
#define LITERAL_SYMBOLS 286 /* literals, the end of a block, and lengths */
#define FIXED_LITERAL_SYMBOLS 288
#define DISTANCE_SYMBOLS 30
#define CODE_BITS_MAX 15

/* A dynamic block's header gives its code lengths as runs, in a third code. */
#define RUN_SYMBOLS 19
#define RUN_BITS_MAX 7
#define RUN_REPEAT 16
#define RUN_FEW_ZEROS 17
#define RUN_MANY_ZEROS 18

/* The limits of one segment. zlib's largest block has 32,767 tokens and 8.1 MiB of plain bytes. */
#define SEGMENT_PLAIN_MAX (10 * MIB)
#define SEGMENT_PACKED_MAX (2 * MIB)
#define SEGMENT_TOKENS_MAX (2 * MIB)
#define SEGMENT_BLOCKS_MAX 4096

enum block_type {
    BLOCK_STORED,
    BLOCK_FIXED,
    BLOCK_DYNAMIC
};

/* A literal has length 1 and distance 0; the plain bytes say which it is. */
struct token {
    uint16_t length, distance;
};

#define LITERAL ((struct token){1, 0})

static inline bool token_equal(struct token a, struct token b)
{
    return a.length == b.length && a.distance == b.distance;
}

struct code_run {
    uint8_t symbol;
    uint8_t count; /* of the lengths that it stands for */
};

struct block_header {
    uint16_t literal_count, distance_count, run_length_count, run_count;
    uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS]; /* literals', then at once distances' */
    uint8_t run_lengths[RUN_SYMBOLS];
    struct code_run runs[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
};

struct block {
    enum block_type type;
    bool last;       /* of the stream */
    bool continued;  /* a fixed block that began in the segment before, so it has no header here */
    bool open;       /* the segment ends before the block does */
    uint8_t padding; /* the bits before a stored block's length */
    uint32_t plain_size, token_count;
    struct block_header header; /* of a dynamic block */
};

/* Plain bytes, directly after the earlier ones that their matches may reach. */
struct plain_text {
    const uint8_t *data;
    size_t window; /* how many of the bytes are those earlier ones */
    size_t size;   /* the window included */
};

/* Zeroed is empty. */
struct parse {
    ARRAY(struct block) blocks;
    ARRAY(struct token) tokens; /* of all the blocks */
};

void parse_free(struct parse *parse);

/* The values that a length's or a distance's symbol stands for. */
struct symbol_range {
    uint16_t first;
    uint8_t extra_bits;
};

extern const struct symbol_range length_ranges[LITERAL_SYMBOLS - FIRST_LENGTH_SYMBOL];
extern const struct symbol_range distance_ranges[DISTANCE_SYMBOLS];
extern const struct symbol_range run_ranges[RUN_SYMBOLS - RUN_REPEAT];
/* The order in which a header lists the lengths of the runs' code. */
extern const uint8_t run_order[RUN_SYMBOLS];

void fixed_code_lengths(uint8_t literals[FIXED_LITERAL_SYMBOLS],
                        uint8_t distances[DISTANCE_SYMBOLS]);
/* Gives each symbol its canonical code, with the first bit lowest. */
void assign_codes(const uint8_t *lengths, size_t count, uint16_t *codes);

static inline unsigned highest_bit(uint32_t value)
{
    return 31 - __builtin_clz(value);
}

/* An index into length_ranges. */
static inline unsigned length_symbol(unsigned length)
{
    unsigned excess = length - MATCH_SHORTEST;
    if (excess < 8)
        return excess;
    if (length == MATCH_LONGEST)
        return 28;
    unsigned extra_bits = highest_bit(excess) - 2;
    return 4 * extra_bits + (excess >> extra_bits);
}

static inline unsigned distance_symbol(unsigned distance)
{
    unsigned excess = distance - 1;
    if (excess < 4)
        return excess;
    unsigned extra_bits = highest_bit(excess) - 1;
    return 2 * extra_bits + (excess >> extra_bits);
}

#endif
