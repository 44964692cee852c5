#include "core/deflate/corrections.h"

#include <string.h>

#include "core/deflate/huffman.h"

#define NONSENSE ((struct token){0})

/* The odds of a correction depend on how long the match that was found is, by powers of two. */
static unsigned class_of(struct token found)
{
    if (found.length <= 4)
        return found.length / 2;
    return least(highest_bit(found.length - 1) + 1, TOKEN_CLASSES - 1);
}

/* Returns 0 for nonsense. */
static unsigned code_length(struct range_coder *coder, struct token_odds *odds, struct token found,
                            bool displaced, unsigned length)
{
    unsigned class = class_of(found);
    if (!found.distance)
        return MATCH_SHORTEST +
               code_number(coder, &odds->excess[class], length - least(length, MATCH_SHORTEST));
    if (code_bit(coder, &odds->as_found[class][displaced], length == found.length))
        return found.length;
    if (code_bit(coder, &odds->longer[class], length > found.length))
        return found.length + 1 +
               code_number(coder, &odds->excess[class], length - found.length - 1);
    unsigned shortfall = 1 + code_number(coder, &odds->shortfall[class], found.length - length - 1);
    return found.length - least(found.length, shortfall);
}

/* Returns 0 for nonsense. */
static unsigned code_distance(struct range_coder *coder, struct token_odds *odds,
                              struct matcher *matcher, struct token found, struct token token)
{
    /* Shorter than what was found, as long, or longer. */
    unsigned context = 1 + order_of(token.length, found.length);
    unsigned rank = coder->out ? matcher_rank(matcher, token) : 0;
    rank = code_number(coder, &odds->rank[context], rank);
    if (rank)
        return matcher_distance(matcher, token.length, rank);
    unsigned symbol = coder->out ? distance_symbol(token.distance) : 0;
    symbol = code_symbol(coder, odds->distance, 5, symbol);
    if (symbol >= DISTANCE_SYMBOLS)
        return 0;
    struct symbol_range range = distance_ranges[symbol];
    return range.first + code_even(coder, range.extra_bits, token.distance - range.first);
}

struct token code_token(struct range_coder *coder, struct token_odds *odds, struct matcher *matcher,
                        struct token token)
{
    struct prediction guess = matcher_predict(matcher);
    unsigned class = class_of(guess.found);
    bool displaced = guess.found.distance && !guess.token.distance;
    bool missed = !token_equal(token, guess.token);
    missed = code_bit(coder, &odds->missed[class][displaced][odds->history], missed);
    bool missed_before = odds->history & 1;
    odds->history = missed_before << 1 | missed;
    if (!missed)
        return guess.token;
    if (guess.token.distance &&
        code_bit(coder, &odds->literal[class][missed_before], !token.distance))
        return LITERAL;
    unsigned length = code_length(coder, odds, guess.found, displaced, token.length);
    if (length < MATCH_SHORTEST ||
        length > least(MATCH_LONGEST, matcher->horizon - matcher->position))
        return NONSENSE;
    token.length = length;
    token.distance = code_distance(coder, odds, matcher, guess.found, token);
    return token.distance ? token : NONSENSE;
}

static void code_lengths_beside(struct range_coder *coder, struct header_odds *odds,
                                struct view guesses, uint8_t *lengths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned guess = i < guesses.size ? guesses.data[i] : 0;
        lengths[i] = code_symbol(coder, odds->lengths[guess], 4, lengths[i]);
    }
}

static int code_lengths(struct range_coder *coder, struct header_odds *odds,
                        const struct block_header *guess, struct block_header *header)
{
    bool wrong = header->literal_count != guess->literal_count ||
                 header->distance_count != guess->distance_count ||
                 memcmp(header->lengths, guess->lengths, sizeof guess->lengths) != 0;
    if (!code_bit(coder, &odds->wrong_lengths, wrong)) {
        header->literal_count = guess->literal_count;
        header->distance_count = guess->distance_count;
        memcpy(header->lengths, guess->lengths, sizeof guess->lengths);
        return 0;
    }
    header->literal_count =
        FIRST_LENGTH_SYMBOL + code_even(coder, 5, header->literal_count - FIRST_LENGTH_SYMBOL);
    header->distance_count = 1 + code_even(coder, 5, header->distance_count - 1);
    if (header->literal_count > LITERAL_SYMBOLS || header->distance_count > DISTANCE_SYMBOLS)
        return -ECORRUPT;
    code_lengths_beside(coder, odds, (struct view){guess->lengths, guess->literal_count},
                        header->lengths, header->literal_count);
    code_lengths_beside(coder, odds,
                        (struct view){guess->lengths + guess->literal_count, guess->distance_count},
                        header->lengths + header->literal_count, header->distance_count);
    return 0;
}

/* The run that starts at this length. Its count is 0 for nonsense. */
static struct code_run code_run(struct range_coder *coder, struct header_odds *odds,
                                const struct block_header *header, size_t at, struct code_run run)
{
    const uint8_t *lengths = header->lengths;
    size_t total = header->literal_count + header->distance_count;
    size_t equal = 1;
    while (at + equal < total && lengths[at + equal] == lengths[at])
        equal++;
    if (equal < 3)
        return (struct code_run){lengths[at], 1};
    bool repeats = at && lengths[at - 1] == lengths[at];
    unsigned class = (equal > 3) + (equal > 6) + (equal > 10);
    unsigned kind = run.symbol < RUN_REPEAT ? 0 : run.symbol - RUN_REPEAT + 1;
    kind = code_symbol(coder, odds->run_kind[!lengths[at]][repeats][class], 2, kind);
    if (!kind)
        return (struct code_run){lengths[at], 1};
    struct symbol_range range = run_ranges[kind - 1];
    unsigned most = least(equal, range.first + (1U << range.extra_bits) - 1);
    unsigned count = most;
    if (code_bit(coder, &odds->run_cut_short[kind - 1], run.count != most))
        count = range.first + code_even(coder, range.extra_bits, run.count - range.first);
    if (count < range.first || count > most)
        return (struct code_run){0};
    return (struct code_run){RUN_REPEAT + kind - 1, count};
}

static int code_runs(struct range_coder *coder, struct header_odds *odds,
                     struct block_header *header)
{
    struct block_header guess = *header;
    predict_runs(&guess);
    bool wrong = header->run_count != guess.run_count ||
                 memcmp(header->runs, guess.runs, guess.run_count * sizeof *guess.runs) != 0;
    if (!code_bit(coder, &odds->wrong_runs, wrong)) {
        *header = guess;
        return 0;
    }
    header->run_count = 0;
    for (size_t at = 0; at < (size_t)header->literal_count + header->distance_count;) {
        struct code_run *run = header->runs + header->run_count++;
        *run = code_run(coder, odds, header, at, *run);
        if (!run->count)
            return -ECORRUPT;
        at += run->count;
    }
    return 0;
}

static void code_run_lengths(struct range_coder *coder, struct header_odds *odds,
                             struct block_header *header)
{
    struct block_header guess = *header;
    predict_run_lengths(&guess);
    bool wrong = header->run_length_count != guess.run_length_count ||
                 memcmp(header->run_lengths, guess.run_lengths, RUN_SYMBOLS) != 0;
    if (!code_bit(coder, &odds->wrong_run_lengths, wrong)) {
        *header = guess;
        return;
    }
    header->run_length_count = 4 + code_even(coder, 4, header->run_length_count - 4);
    for (size_t i = 0; i < header->run_length_count; i++) {
        uint8_t *length = header->run_lengths + run_order[i];
        *length =
            code_symbol(coder, odds->run_lengths[guess.run_lengths[run_order[i]]], 3, *length);
    }
}

int code_header(struct range_coder *coder, struct header_odds *odds, struct block *block,
                const struct token *tokens, const uint8_t *plain)
{
    struct block_header guess;
    predict_lengths(&guess, tokens, block->token_count, plain);
    TRY(code_lengths(coder, odds, &guess, &block->header));
    TRY(code_runs(coder, odds, &block->header));
    code_run_lengths(coder, odds, &block->header);
    return 0;
}
