/* Where a stream differs from what the model predicts. Part of the format.
 *
 * Like the range coder, each function here both writes and reads: a writer passes the truth, and a
 * reader passes zeroed values and gets it. */
#ifndef TRACTFS_DEFLATE_CORRECTIONS_H
#define TRACTFS_DEFLATE_CORRECTIONS_H

#include "core/deflate/matcher.h"
#include "core/deflate/range_coder.h"

#define TOKEN_CLASSES 8

/* Zeroed is ready. */
struct token_odds {
    unsigned history; /* a bit for each of the last two tokens: whether it was mispredicted */
    struct odds missed[TOKEN_CLASSES][2][4];
    struct odds literal[TOKEN_CLASSES][2];
    struct odds as_found[TOKEN_CLASSES][2], longer[TOKEN_CLASSES];
    struct number_odds excess[TOKEN_CLASSES], shortfall[TOKEN_CLASSES];
    struct number_odds rank[3];
    struct odds distance[32];
};

/* Zeroed is ready. */
struct header_odds {
    struct odds wrong_lengths, wrong_runs, wrong_run_lengths;
    struct odds lengths[CODE_BITS_MAX + 1][CODE_BITS_MAX + 1];
    struct odds run_kind[2][2][4][4], run_cut_short[3];
    struct odds run_lengths[RUN_BITS_MAX + 1][RUN_BITS_MAX + 1];
};

/* The token at the matcher's position. Its length is 0 if a reader was given nonsense. */
struct token code_token(struct range_coder *coder, struct token_odds *odds, struct matcher *matcher,
                        struct token token);

/* The header of a dynamic block with these tokens. -ECORRUPT if a reader was given nonsense. */
int code_header(struct range_coder *coder, struct header_odds *odds, struct block *block,
                const struct token *tokens, const uint8_t *plain);

#endif
