#include "core/deflate/matcher.h"

#include <assert.h>

#include "core/deflate/bits.h"

/* A shortest match from further away than this costs more than its literals. */
#define SHORT_MATCH_REACH 4096
#define RING_SIZE (2 * WINDOW_SIZE)
/* Where every position joins a chain, they are linked this many ahead, in one quick loop. */
#define LINK_AHEAD (4 * KIB)
#define STEPS_PER_BYTE 512
#define STEPS_FREE (4 * MIB)

/* So that matcher_run can keep its whole state in registers. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* By level. The numbers have to be zlib's, or the predictions would not be. */
static const struct effort {
    uint16_t good;  /* with a match this long in hand, search a quarter as far */
    uint16_t lazy;  /* take one this long. When greedy: the longest whose bytes are linked */
    uint16_t nice;  /* one this long ends a search */
    uint16_t chain; /* the most places that one search tries */
} efforts[LEVEL_RUNS + 1] = {
    [1] = {4, 4, 8, 4},      [2] = {4, 5, 16, 8},        [3] = {4, 6, 32, 32},
    [4] = {4, 4, 16, 16},    [5] = {8, 16, 32, 32},      [6] = {8, 16, 128, 128},
    [7] = {8, 32, 128, 256}, [8] = {32, 128, 258, 1024}, [9] = {32, 258, 258, 4096}};

void matcher_free(struct matcher *matcher)
{
    free(TAKE(matcher->heads));
    free(TAKE(matcher->links));
}

static bool is_greedy(const struct matcher *matcher)
{
    return matcher->chain && matcher->model.level < LEVEL_LAZY_FIRST;
}

ALWAYS_INLINE uint32_t hash_at(const uint8_t *bytes, struct encoder_model model)
{
    if (model.wide_hash) {
        uint32_t word = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
        return word * UINT32_C(2654435761) >> (32 - model.hash_bits);
    }
    unsigned shift = (model.hash_bits + 2) / 3;
    return low_bits((bytes[0] << shift ^ bytes[1]) << shift ^ bytes[2], model.hash_bits);
}

/* Puts the positions up to `end` in their chains. */
ALWAYS_INLINE void link_until(struct matcher *matcher, size_t end)
{
    const struct encoder_model model = matcher->model;
    const uint8_t *data = matcher->text.data;
    uint32_t *heads = matcher->heads;
    uint16_t *links = matcher->links;
    size_t width = MATCH_SHORTEST + model.wide_hash;
    size_t hashable = matcher->text.size - least(matcher->text.size, width - 1);
    size_t at = matcher->linked;
    for (size_t stop = least(end, hashable); at < stop; at++) {
        uint32_t *head = heads + hash_at(data + at, model);
        /* A head of 0 is none, so the first byte is never matched. Nor is it by zlib. */
        size_t distance = at - *head;
        links[at % RING_SIZE] = *head && distance <= WINDOW_SIZE ? distance : 0;
        *head = at;
    }
    for (; at < end; at++)
        links[at % RING_SIZE] = 0;
    matcher->linked = at;
}

int matcher_start(struct matcher *matcher, struct encoder_model model, struct plain_text text)
{
    assert(model.level <= LEVEL_RUNS && model.hash_bits <= HASH_BITS_MAX);
    struct effort effort = efforts[model.level];
    matcher_free(matcher);
    *matcher = (struct matcher){.model = model,
                                .text = text,
                                .good = effort.good,
                                .lazy = effort.lazy,
                                .nice = effort.nice,
                                .chain = effort.chain,
                                .reach = (1U << model.window_bits) - LOOKAHEAD,
                                .position = text.window,
                                .horizon = text.size,
                                .steps_left = STEPS_FREE + STEPS_PER_BYTE * (uint64_t)text.size,
                                .heads = calloc((size_t)1 << model.hash_bits, sizeof(uint32_t)),
                                .links = malloc(RING_SIZE * sizeof(uint16_t))};
    return matcher->heads && matcher->links ? 0 : -ENOMEM;
}

ALWAYS_INLINE unsigned common_length(const uint8_t *a, const uint8_t *b, unsigned most)
{
    unsigned length = 0;
    for (; length + 8 <= most; length += 8) {
        uint64_t difference = load_word(a + length) ^ load_word(b + length);
        if (difference)
            return length + __builtin_ctzll(difference) / 8;
    }
    while (length < most && a[length] == b[length])
        length++;
    return length;
}

ALWAYS_INLINE uint16_t load_pair(const uint8_t *bytes)
{
    uint16_t pair;
    memcpy(&pair, bytes, sizeof pair);
    return pair;
}

static void spend(struct matcher *matcher, uint64_t steps)
{
    matcher->steps_left -= least(matcher->steps_left, steps);
}

/* The nearest of the longest matches at a linked position, if it is longer than `to_beat`. */
ALWAYS_INLINE struct token search(struct matcher *matcher, size_t at, unsigned to_beat)
{
    const uint16_t *links = matcher->links;
    const uint8_t *here = matcher->text.data + at;
    unsigned most = least(MATCH_LONGEST, matcher->horizon - at);
    size_t distance = links[at % RING_SIZE], available = at - least(at, matcher->floor);
    struct token best = LITERAL;
    if (most <= to_beat || !distance || distance > least(matcher->reach, available))
        return best;
    /* Only the first of a chain may be at the full reach. */
    size_t reach = least(matcher->reach - 1, available);
    unsigned nice = least(matcher->nice, most);
    unsigned allowed = to_beat >= matcher->good ? matcher->chain / 4 : matcher->chain;
    unsigned steps = 0;
    for (;;) {
        const uint8_t *there = here - distance;
        steps++;
        if (load_pair(there + to_beat - 1) == load_pair(here + to_beat - 1)) {
            unsigned length = common_length(here, there, most);
            if (length > to_beat) {
                best = (struct token){length, distance};
                to_beat = length;
                if (length >= nice)
                    break;
            }
        }
        size_t link = links[(at - distance) % RING_SIZE];
        distance += link;
        if (!link || distance > reach || steps == allowed)
            break;
    }
    spend(matcher, steps);
    return best;
}

ALWAYS_INLINE struct token search_lazily(struct matcher *matcher, size_t at, unsigned to_beat)
{
    struct token match = search(matcher, at, to_beat);
    if (match.length == MATCH_SHORTEST && match.distance > SHORT_MATCH_REACH)
        return LITERAL;
    return matcher->model.filtered && match.length <= FILTERED_LENGTH ? LITERAL : match;
}

ALWAYS_INLINE struct token search_run(const struct matcher *matcher)
{
    size_t at = matcher->position;
    if (matcher->model.level != LEVEL_RUNS || at <= matcher->floor)
        return LITERAL;
    const uint8_t *here = matcher->text.data + at;
    unsigned length = common_length(here, here - 1, least(MATCH_LONGEST, matcher->horizon - at));
    return length >= MATCH_SHORTEST ? (struct token){length, 1} : LITERAL;
}

ALWAYS_INLINE struct prediction predict(struct matcher *matcher)
{
    size_t at = matcher->position;
    assert(at < matcher->horizon);
    struct token found;
    if (is_greedy(matcher)) {
        link_until(matcher, at + 1);
        found = search(matcher, at, MATCH_SHORTEST - 1);
        return (struct prediction){found, found};
    }
    if (matcher->linked < at + 2)
        link_until(matcher, least(at + LINK_AHEAD, matcher->text.size + 1));
    if (!matcher->chain)
        found = search_run(matcher);
    else if (at && matcher->ahead_at == at)
        found = matcher->ahead;
    else
        found = search_lazily(matcher, at, MATCH_SHORTEST - 1);
    if (found.distance && found.length < matcher->lazy) {
        matcher->ahead = search_lazily(matcher, at + 1, found.length);
        if (matcher->ahead.distance) {
            matcher->ahead_at = at + 1;
            return (struct prediction){LITERAL, found};
        }
    }
    return (struct prediction){found, found};
}

struct prediction matcher_predict(struct matcher *matcher)
{
    return predict(matcher);
}

void matcher_advance(struct matcher *matcher, struct token token)
{
    matcher->position += token.length;
    if (is_greedy(matcher) && token.length > matcher->lazy)
        matcher->linked = matcher->position;
}

ALWAYS_INLINE size_t run(struct matcher *matcher, struct token *tokens, size_t most)
{
    size_t count = 0;
    for (; count < most && matcher->position < matcher->horizon && matcher->steps_left; count++) {
        tokens[count] = predict(matcher).token;
        matcher_advance(matcher, tokens[count]);
    }
    return count;
}

size_t matcher_run(struct matcher *matcher, struct token *tokens, size_t most)
{
    struct matcher local = *matcher;
    size_t count;
    /* Most games use zlib's usual hash, and as a constant it is much faster. */
    if (local.model.hash_bits == USUAL_HASH_BITS && !local.model.wide_hash) {
        local.model.hash_bits = USUAL_HASH_BITS;
        local.model.wide_hash = false;
        count = run(&local, tokens, most);
    } else {
        count = run(&local, tokens, most);
    }
    *matcher = local;
    return count;
}

void matcher_skip(struct matcher *matcher, size_t size)
{
    matcher->position += size;
}

/* Goes along the chain until it meets the rank or the distance, and gives the other. */
static bool follow_chain(struct matcher *matcher, unsigned length, unsigned *rank,
                         unsigned *distance)
{
    size_t at = matcher->position, back = 0;
    const uint8_t *here = matcher->text.data + at;
    unsigned matches = 0;
    for (unsigned steps = 0; steps < RANK_STEPS_MAX; steps++) {
        size_t link = matcher->links[(at - back) % RING_SIZE];
        back += link;
        if (!link || back > WINDOW_SIZE || (*distance && back > *distance))
            return false;
        spend(matcher, 1);
        const uint8_t *there = here - back;
        if (there[length - 1] != here[length - 1] || common_length(here, there, length) < length)
            continue;
        matches++;
        if (matches == *rank || back == *distance) {
            *rank = matches;
            *distance = back;
            return true;
        }
    }
    return false;
}

unsigned matcher_rank(struct matcher *matcher, struct token token)
{
    uint64_t steps_left = matcher->steps_left;
    unsigned rank = 0, distance = token.distance;
    /* A reader follows the chain only for a rank, and both sides must spend alike. */
    if (!follow_chain(matcher, token.length, &rank, &distance))
        matcher->steps_left = steps_left;
    return rank;
}

unsigned matcher_distance(struct matcher *matcher, unsigned length, unsigned rank)
{
    unsigned distance = 0;
    follow_chain(matcher, length, &rank, &distance);
    return distance;
}
