/* Guessing an encoder's settings, by trying them on a segment's tokens. A writer's choice: any
 * settings give a recipe that works, and the right ones give a short one. */
#include <string.h>

#include "core/deflate/recipe.h"

#define USUAL_LEVEL 6
#define SAMPLE_TOKENS 12000
#define SAMPLE_BYTES (192 * KIB)
/* As many wrong tokens as a flush or the end of a segment can explain. */
#define MISSES_FORGIVEN 2
#define STREAMS_TRUSTED 16
/* With the right settings a recipe takes no more than this, and a little for each block. */
#define RECIPE_USUAL 16

struct trials {
    const struct parse *parse;
    struct plain_text text;
    struct encoder_model best;
    size_t misses; /* of the best */
    bool whole;    /* try all the tokens, and not just the first */
};

/* Returns how many tokens the matcher gets wrong, or the best model's count if that is fewer. */
static size_t count_misses(const struct trials *trials, struct matcher *matcher)
{
    const struct parse *parse = trials->parse;
    const struct block *blocks = parse->blocks.items;
    const struct token *tokens = parse->tokens.items;
    size_t block_count = parse->blocks.count;
    size_t misses = 0, tried = 0, covered = 0;
    for (size_t i = 0; i < block_count; i++) {
        bool flushed = i + 1 < block_count && !blocks[i + 1].plain_size;
        matcher->horizon = flushed ? matcher->position + blocks[i].plain_size : matcher->text.size;
        if (blocks[i].type == BLOCK_STORED)
            matcher_skip(matcher, blocks[i].plain_size);
        for (size_t left = blocks[i].token_count; left; left--) {
            struct token token = tokens[tried];
            if (!token_equal(matcher_predict(matcher).token, token))
                misses++;
            tried++;
            covered += token.length;
            if (misses >= trials->misses || matcher_is_spent(matcher))
                return trials->misses;
            if (!trials->whole && (tried == SAMPLE_TOKENS || covered >= SAMPLE_BYTES))
                return misses;
            matcher_advance(matcher, token);
        }
    }
    return misses;
}

static int try_model(struct trials *trials, struct encoder_model model)
{
    bool known = trials->misses != SIZE_MAX && memcmp(&model, &trials->best, sizeof model) == 0;
    if (!trials->misses || known)
        return 0;
    AUTO(matcher_free) struct matcher matcher = {0};
    TRY(matcher_start(&matcher, model, trials->text));
    size_t misses = count_misses(trials, &matcher);
    if (misses < trials->misses) {
        trials->best = model;
        trials->misses = misses;
    }
    return 0;
}

/* What the tokens show without any trial: zlib ends a block at a count that follows its memLevel,
 * and no distance is beyond its window. */
static struct encoder_model evident_model(const struct parse *parse)
{
    struct encoder_model model = {USUAL_LEVEL, USUAL_HASH_BITS, WINDOW_BITS_MIN, .filtered = true};
    const struct block *blocks = parse->blocks.items;
    size_t fullest = 0;
    for (size_t i = 0; i + 1 < parse->blocks.count; i++)
        fullest = greatest(fullest, blocks[i].token_count);
    for (unsigned bits = HASH_BITS_MIN; bits <= HASH_BITS_MAX; bits++)
        if (fullest + 1 == 1U << (bits - 1))
            model.hash_bits = bits;
    const struct token *tokens = parse->tokens.items;
    size_t farthest = 0;
    for (size_t i = 0; i < parse->tokens.count; i++) {
        farthest = greatest(farthest, tokens[i].distance);
        if (tokens[i].distance && tokens[i].length <= FILTERED_LENGTH)
            model.filtered = false;
    }
    while (model.window_bits < WINDOW_BITS_MAX && farthest + LOOKAHEAD > 1U << model.window_bits)
        model.window_bits++;
    return model;
}

static int try_levels(struct trials *trials, struct encoder_model model)
{
    static const uint8_t by_popularity[] = {6, 1, 9, 5, 4, 3, 2, 7, 8, LEVEL_RUNS, LEVEL_LITERALS};
    for (size_t i = 0; i < COUNT_OF(by_popularity); i++) {
        model.level = by_popularity[i];
        TRY(try_model(trials, model));
    }
    return 0;
}

static int try_hashes(struct trials *trials)
{
    struct encoder_model model = trials->best;
    for (model.hash_bits = HASH_BITS_MAX; model.hash_bits >= HASH_BITS_MIN; model.hash_bits--)
        TRY(try_model(trials, model));
    return 0;
}

static int try_all(struct trials *trials)
{
    struct encoder_model model = evident_model(trials->parse);
    /* A short stream shows little of the window that the next one will use. */
    struct encoder_model usual = {USUAL_LEVEL, model.hash_bits, WINDOW_BITS_MAX, false, false};
    TRY(try_levels(trials, usual));
    if (memcmp(&model, &usual, sizeof model) != 0)
        TRY(try_levels(trials, model));
    TRY(try_hashes(trials));
    if (trials->best.hash_bits != model.hash_bits)
        TRY(try_levels(trials, trials->best));
    model = trials->best;
    model.wide_hash = !model.wide_hash;
    model.hash_bits = model.wide_hash ? HASH_BITS_MAX : USUAL_HASH_BITS;
    return try_levels(trials, model);
}

static struct trials trials_of(const struct parse *parse, struct plain_text text, bool whole)
{
    struct encoder_model usual = {USUAL_LEVEL, USUAL_HASH_BITS, WINDOW_BITS_MAX, false, false};
    return (struct trials){parse, text, usual, SIZE_MAX, whole};
}

/* Starts from the settings in the memory, and leaves the best there. */
static int improve(struct trials *trials, struct model_memory *memory)
{
    bool remembered = memory->model.hash_bits;
    if (remembered)
        TRY(try_model(trials, memory->model));
    size_t misses_before = trials->misses;
    if (misses_before <= MISSES_FORGIVEN)
        return 0;
    TRY(try_all(trials));
    /* No settings fit another encoder, and searching for each of its streams would take long. */
    if (remembered && trials->misses > misses_before - misses_before / 8)
        memory->trusted = STREAMS_TRUSTED;
    memory->model = trials->best;
    return 0;
}

int recipe_make(const struct parse *parse, struct plain_text text, unsigned first_bit,
                struct model_memory *memory, struct bytes *recipe)
{
    bytes_rewind(recipe, 0);
    if (memory->trusted) {
        memory->trusted--;
        return recipe_write(parse, text, first_bit, memory->model, recipe);
    }
    /* Most streams are like the one before, and then no trial is needed. */
    size_t usual = RECIPE_USUAL + 2 * parse->blocks.count;
    enum {
        NO_TRIAL,
        FIRST_TOKENS,
        ALL_TOKENS
    };
    for (int round = memory->model.hash_bits ? NO_TRIAL : FIRST_TOKENS;; round++) {
        struct trials trials = trials_of(parse, text, round == ALL_TOKENS);
        if (round != NO_TRIAL)
            TRY(improve(&trials, memory));
        bytes_rewind(recipe, 0);
        int error = recipe_write(parse, text, first_bit, memory->model, recipe);
        if (error == -E2BIG && round == NO_TRIAL)
            continue;
        /* Settings that fit the first tokens may still be wrong for the rest. */
        bool might_improve =
            round == NO_TRIAL || (round == FIRST_TOKENS && trials.misses <= MISSES_FORGIVEN);
        if (error || recipe->size <= usual || !might_improve)
            return error;
    }
}
