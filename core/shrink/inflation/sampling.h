/* Telling by samples of their content which pieces are versions of each other, wherever they stand.
 *
 * A *lineage* is a piece with all its older versions, and has that piece's index. A sample is the
 * hash of some 32 bytes, taken where that hash is small. Each remembers the lineage in which it was
 * first seen; one that two live pieces have says nothing. All of it is a guess, in fixed memory. */
#ifndef TRACTFS_SAMPLING_H
#define TRACTFS_SAMPLING_H

#include "core/base/bytes.h"

#define KIN_MAX 3

/* The lineages that a piece has most in common with. The first is its own. */
struct kin {
    uint32_t lineages[KIN_MAX];
    uint32_t count;
};

/* Zeroed is empty. */
struct sample_index {
    struct sample *samples;
    /* Far from the live save little is left of it, and chance would crowd pieces into one lineage.
     */
    bool doubts_few_votes;
};

void sample_index_free(struct sample_index *index);
/* A live piece founds the lineage `fallback`. An old one joins the lineage that it is most like, or
 * else `fallback`. */
int sample_index_add(struct sample_index *index, struct view data, bool live, uint32_t fallback,
                     struct kin *kin);

#define SUMMARY_SAMPLES 64

/* The smallest samples of any amount of data, in order, as in MinHash. Zeroed is empty. */
struct summary {
    uint64_t samples[SUMMARY_SAMPLES];
    uint32_t count;
};

void summary_add(struct summary *summary, struct view data);
/* How many samples both have. */
uint32_t summary_shared(const struct summary *a, const struct summary *b);

/* Which bytes have been seen before, by the same kind of samples. Zeroed is none. */
struct novelty {
    uint8_t *seen;
};

void novelty_free(struct novelty *novelty);
/* Takes note of the data, and adds to `novel` about how many of its bytes are new. */
int novelty_add(struct novelty *novelty, struct view data, uint64_t *novel);

#endif
