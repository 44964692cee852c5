#include "core/deflate/recipe.h"

#include "core/deflate/corrections.h"
#include "core/deflate/emit.h"

/* A block, and what the matcher must know before its tokens. */
struct outline {
    struct block block;
    bool is_final;   /* of the segment */
    bool to_the_end; /* it takes all the plain bytes that are left */
    bool flushed;    /* a flush follows, so no match of its own was longer for the bytes after it */
    bool forgets;    /* after this stored block no match reaches back across it */
};

struct block_odds {
    struct odds is_final, continued, open, last, type[3][4];
    struct odds to_the_end, flushed, recounted, corrected, padded, forgets;
    struct number_odds size, count;
};

/* What writing and running a recipe have in common. */
struct coding {
    struct range_coder coder;
    struct matcher matcher;
    struct block_odds blocks;
    struct token_odds tokens;
    struct header_odds headers;
    enum block_type previous_type;
    uint32_t usual_count; /* of a block's tokens */
};

static void coding_free(struct coding *coding)
{
    matcher_free(&coding->matcher);
}

static int coding_start(struct coding *coding, struct encoder_model model, struct plain_text text)
{
    coding->usual_count = (1U << (model.hash_bits - 1)) - 1;
    return matcher_start(&coding->matcher, model, text);
}

static void code_kind(struct coding *coding, struct outline *outline, bool first)
{
    struct range_coder *coder = &coding->coder;
    struct block_odds *odds = &coding->blocks;
    struct block *block = &outline->block;
    outline->is_final = code_bit(coder, &odds->is_final, outline->is_final);
    if (first)
        block->continued = code_bit(coder, &odds->continued, block->continued);
    if (outline->is_final) {
        block->last = code_bit(coder, &odds->last, block->last);
        block->open = code_bit(coder, &odds->open, block->open);
    }
    block->type = code_symbol(coder, odds->type[coding->previous_type], 2, block->type);
}

static void code_stored(struct coding *coding, struct outline *outline)
{
    struct range_coder *coder = &coding->coder;
    struct block_odds *odds = &coding->blocks;
    struct block *block = &outline->block;
    if (!outline->to_the_end)
        block->plain_size = code_number(coder, &odds->size, block->plain_size);
    if (code_bit(coder, &odds->padded, block->padding))
        block->padding = code_even(coder, 7, block->padding);
    if (!block->plain_size)
        outline->forgets = code_bit(coder, &odds->forgets, outline->forgets);
}

static void code_extent(struct coding *coding, struct outline *outline)
{
    struct range_coder *coder = &coding->coder;
    struct block_odds *odds = &coding->blocks;
    struct block *block = &outline->block;
    if (outline->to_the_end)
        return;
    outline->flushed = code_bit(coder, &odds->flushed, outline->flushed);
    if (outline->flushed) {
        block->plain_size = code_number(coder, &odds->size, block->plain_size);
        return;
    }
    if (code_bit(coder, &odds->recounted, block->token_count != coding->usual_count))
        coding->usual_count = code_number(coder, &odds->count, block->token_count);
    block->token_count = coding->usual_count;
}

static bool is_sized(const struct outline *outline)
{
    return outline->to_the_end || outline->flushed || outline->block.type == BLOCK_STORED;
}

/* Also sets the matcher's limits for the block. */
static int code_outline(struct coding *coding, struct outline *outline, bool first)
{
    struct matcher *matcher = &coding->matcher;
    struct block *block = &outline->block;
    size_t left = matcher->text.size - matcher->position;
    code_kind(coding, outline, first);
    if (block->type > BLOCK_DYNAMIC)
        return -ECORRUPT;
    coding->previous_type = block->type;
    outline->to_the_end = outline->is_final || code_bit(&coding->coder, &coding->blocks.to_the_end,
                                                        block->plain_size == left);
    if (outline->to_the_end)
        block->plain_size = left;
    if (block->type == BLOCK_STORED)
        code_stored(coding, outline);
    else
        code_extent(coding, outline);
    if (block->plain_size > left || (block->type == BLOCK_STORED && block->plain_size > STORED_MAX))
        return -ECORRUPT;
    matcher->horizon = matcher->position + (is_sized(outline) ? block->plain_size : left);
    if (outline->forgets)
        matcher->floor = matcher->position + 1;
    return 0;
}

static bool is_flush(const struct block *block)
{
    return !block->plain_size;
}

/* Whether the tokens from this block on stay clear of all that came before it, and of its first
 * byte, as zlib's do after a full flush. */
static bool starts_afresh(const struct block *block, const struct block *end,
                          const struct token *tokens)
{
    size_t at = 0;
    for (; block < end && at <= WINDOW_SIZE; block++) {
        if (block->type == BLOCK_STORED)
            at += block->plain_size;
        for (size_t i = 0; i < block->token_count && at <= WINDOW_SIZE; i++) {
            if (tokens->distance && tokens->distance >= at)
                return false;
            at += tokens->length;
            tokens++;
        }
    }
    return at > 0;
}

/* Writes a block's tokens with their corrections, then takes that back if there were none. */
static void write_tokens(struct coding *coding, const struct block *block,
                         const struct token *tokens)
{
    struct range_coder *coder = &coding->coder;
    struct range_coder coder_before = *coder;
    struct odds corrected_before = coding->blocks.corrected;
    struct token_odds odds_before = coding->tokens;
    size_t size_before = coder->out->size;
    bool corrected = false;
    code_bit(coder, &coding->blocks.corrected, true);
    for (size_t i = 0; i < block->token_count && !matcher_is_spent(&coding->matcher); i++) {
        code_token(coder, &coding->tokens, &coding->matcher, tokens[i]);
        corrected |= coding->tokens.history & 1;
        matcher_advance(&coding->matcher, tokens[i]);
    }
    if (corrected)
        return;
    *coder = coder_before;
    coder->out->size = size_before;
    coding->blocks.corrected = corrected_before;
    coding->tokens = odds_before;
    code_bit(coder, &coding->blocks.corrected, false);
}

static int write_blocks(struct coding *coding, const struct parse *parse)
{
    struct matcher *matcher = &coding->matcher;
    const struct block *first = parse->blocks.items;
    const struct block *end = first + parse->blocks.count;
    const struct token *tokens = parse->tokens.items;
    for (const struct block *block = first; block < end; block++) {
        struct outline outline = {.block = *block, .is_final = block + 1 == end};
        outline.flushed = !outline.is_final && is_flush(block + 1);
        outline.forgets =
            block->type == BLOCK_STORED && is_flush(block) && starts_afresh(block + 1, end, tokens);
        TRY(code_outline(coding, &outline, block == first));
        const uint8_t *plain = matcher->text.data + matcher->position;
        if (block->type == BLOCK_STORED)
            matcher_skip(matcher, block->plain_size);
        else
            write_tokens(coding, block, tokens);
        if (matcher_is_spent(matcher))
            return -E2BIG;
        if (block->type == BLOCK_DYNAMIC)
            TRY(code_header(&coding->coder, &coding->headers, &outline.block, tokens, plain));
        if (block->token_count)
            tokens += block->token_count;
    }
    return 0;
}

int recipe_write(const struct parse *parse, struct plain_text text, unsigned first_bit,
                 struct encoder_model model, struct bytes *recipe)
{
    bytes_put_fixed(recipe, model.level | (model.hash_bits - HASH_BITS_MIN) << 4, 1);
    bytes_put_fixed(recipe,
                    first_bit | (WINDOW_BITS_MAX - model.window_bits) << 3 | model.filtered << 6 |
                        model.wide_hash << 7,
                    1);
    AUTO(coding_free) struct coding coding = {.coder = coder_writing(recipe)};
    TRY(coding_start(&coding, model, text));
    TRY(write_blocks(&coding, parse));
    return coder_finish(&coding.coder);
}

/* `most` is how many tokens the segment may still have. */
static int read_tokens(struct coding *coding, struct outline *outline, size_t most,
                       struct bytes *tokens)
{
    struct matcher *matcher = &coding->matcher;
    struct block *block = &outline->block;
    bool corrected = code_bit(&coding->coder, &coding->blocks.corrected, false);
    size_t wanted = least(is_sized(outline) ? block->plain_size : block->token_count, most);
    size_t count = 0;
    struct token *next = (struct token *)(void *)bytes_room(tokens, (wanted + 1) * sizeof *next);
    if (!next)
        return -ENOMEM;
    if (!corrected)
        count = matcher_run(matcher, next, wanted);
    for (; corrected && count < wanted && matcher->position < matcher->horizon; count++) {
        next[count] = code_token(&coding->coder, &coding->tokens, matcher, (struct token){0});
        if (!next[count].length || matcher_is_spent(matcher))
            return -ECORRUPT;
        matcher_advance(matcher, next[count]);
    }
    bool whole =
        is_sized(outline) ? matcher->position == matcher->horizon : count == block->token_count;
    block->token_count = count;
    return whole && !matcher_is_spent(matcher) ? 0 : -ECORRUPT;
}

static int run_blocks(struct coding *coding, struct emitter *emitter)
{
    struct matcher *matcher = &coding->matcher;
    AUTO_BYTES struct bytes room = {0};
    size_t tokens_left = SEGMENT_TOKENS_MAX;
    for (size_t count = 0; count < SEGMENT_BLOCKS_MAX; count++) {
        struct outline outline = {0};
        struct block *block = &outline.block;
        TRY(code_outline(coding, &outline, !count));
        const uint8_t *plain = matcher->text.data + matcher->position;
        if (block->type == BLOCK_STORED)
            matcher_skip(matcher, block->plain_size);
        else
            TRY(read_tokens(coding, &outline, tokens_left, &room));
        tokens_left -= block->token_count;
        const struct token *tokens = (const void *)room.data;
        if (block->type == BLOCK_DYNAMIC)
            TRY(code_header(&coding->coder, &coding->headers, block, tokens, plain));
        TRY(emit_block(emitter, block, tokens, plain));
        if (emitter->out->size > SEGMENT_PACKED_MAX)
            break;
        if (outline.is_final)
            return 0;
    }
    return -ECORRUPT;
}

int recipe_run(struct view recipe, struct plain_text text, struct bytes *out)
{
    struct reader reader = reader_of(recipe);
    unsigned first = reader_fixed(&reader, 1);
    unsigned second = reader_fixed(&reader, 1);
    struct encoder_model model = {.level = first & 15,
                                  .hash_bits = HASH_BITS_MIN + (first >> 4),
                                  .window_bits = WINDOW_BITS_MAX - (second >> 3 & 7),
                                  .filtered = second >> 6 & 1,
                                  .wide_hash = second >> 7};
    if (reader.failed || model.level > LEVEL_RUNS || model.hash_bits > HASH_BITS_MAX ||
        model.window_bits < WINDOW_BITS_MIN || text.window > least(text.size, WINDOW_SIZE) ||
        text.size - text.window > SEGMENT_PLAIN_MAX)
        return -ECORRUPT;
    struct emitter emitter = {out, second & 7};
    bytes_rewind(out, 0);
    if (emitter.bits)
        bytes_put_fixed(out, 0, 1);
    AUTO(coding_free) struct coding coding = {.coder = coder_reading(reader.rest)};
    TRY(coding_start(&coding, model, text));
    return run_blocks(&coding, &emitter);
}
