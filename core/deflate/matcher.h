/* Predicts a stream's next token from its plain bytes, as zlib would choose it.
 *
 * Part of the format: a change to any prediction makes stored recipes unreadable. A prediction
 * depends only on the plain bytes and on the tokens so far, whether or not those were foreseen. */
#ifndef TRACTFS_DEFLATE_MATCHER_H
#define TRACTFS_DEFLATE_MATCHER_H

#include "core/deflate/format.h"

/* Levels 1 to 9 are zlib's. */
#define LEVEL_LITERALS 0
#define LEVEL_LAZY_FIRST 4
#define LEVEL_RUNS 10 /* only matches at distance 1 */

#define HASH_BITS_MIN 8
#define HASH_BITS_MAX 16
#define USUAL_HASH_BITS 15
#define WINDOW_BITS_MIN 9
#define WINDOW_BITS_MAX 15
/* zlib keeps this much of its window for the bytes that are still to come. */
#define LOOKAHEAD 262
/* zlib's filtered strategy makes literals of matches up to this long. */
#define FILTERED_LENGTH 5
/* How far along a chain a correction may point. */
#define RANK_STEPS_MAX 4096

/* The settings of the encoder that is being imitated. */
struct encoder_model {
    uint8_t level;
    uint8_t hash_bits; /* zlib's memLevel + 7 */
    uint8_t window_bits;
    bool filtered;  /* no match is shorter than 6 */
    bool wide_hash; /* of four bytes, as in zlib's faster descendants */
};

struct prediction {
    struct token token;
    struct token found; /* the match here, even if a better one at the next byte displaced it */
};

/* Zeroed is ready for matcher_start. */
struct matcher {
    struct encoder_model model;
    struct plain_text text;
    unsigned good, lazy, nice, chain, reach;
    size_t position;
    size_t floor;   /* no match starts before this */
    size_t linked;  /* positions before this are in their chains, or never will be */
    size_t horizon; /* no match goes past this */
    uint64_t steps_left;
    size_t ahead_at; /* the position that `ahead` was found at, or 0 */
    struct token ahead;
    uint32_t *heads;
    uint16_t *links; /* by position, in a ring: how far back the next in its chain is, or 0 */
};

int matcher_start(struct matcher *matcher, struct encoder_model model, struct plain_text text);
void matcher_free(struct matcher *matcher);

/* The position is before the horizon. */
struct prediction matcher_predict(struct matcher *matcher);
/* Steps over the token that the stream really has. */
void matcher_advance(struct matcher *matcher, struct token token);
/* Predicts and steps over tokens until it has `most`, meets the horizon, or is spent. Returns how
 * many. */
size_t matcher_run(struct matcher *matcher, struct token *tokens, size_t most);
/* Steps over a stored block. */
void matcher_skip(struct matcher *matcher, size_t size);

/* Among the places in this position's chain that match for this length, nearest first, the number
 * of the one at the token's distance, from 1; or 0. Call these after matcher_predict. */
unsigned matcher_rank(struct matcher *matcher, struct token token);
/* The inverse. 0 if there is no such place. */
unsigned matcher_distance(struct matcher *matcher, unsigned length, unsigned rank);

/* Searching has a budget, so that no recipe takes long. Past it, predictions mean nothing. */
static inline bool matcher_is_spent(const struct matcher *matcher)
{
    return !matcher->steps_left;
}

#endif
