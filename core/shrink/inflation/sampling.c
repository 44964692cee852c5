#include "core/shrink/inflation/sampling.h"

#include <string.h>

#include "core/base/array.h"
#include "core/base/hash.h"

#define SAMPLE_BITS 20
#define SAMPLES_USUAL 192
#define SAMPLES_MAX 1024
#define SAMPLE_GAP_MIN 48
#define FEW_VOTES_SHARE 8
#define COMMON UINT32_MAX
#define NOVELTY_BITS 24
#define NOVELTY_GAP 32

struct sample {
    uint32_t check;   /* 0 if there is none */
    uint32_t lineage; /* or COMMON */
};

void sample_index_free(struct sample_index *index)
{
    free(TAKE(index->samples));
}

/* A hash that was chosen for being small has few bits left to tell it by, and those are the low. */
static uint64_t scatter(uint64_t hash)
{
    return hash * UINT64_C(0x9e3779b97f4a7c15);
}

/* Returns how many distinct ones it took. */
static size_t take_samples(struct view data, uint64_t hashes[SAMPLES_MAX])
{
    const uint64_t *gears = hash_gears();
    uint64_t hash = 0;
    uint64_t bar = UINT64_MAX / greatest(SAMPLE_GAP_MIN, data.size / SAMPLES_USUAL);
    uint64_t recent[256] = {0};
    size_t count = 0;
    for (size_t at = 0; at < data.size; at++) {
        hash = (hash << 2) + gears[data.data[at]];
        if (__builtin_expect(hash >= bar, 1))
            continue;
        uint64_t sample = scatter(hash);
        if (recent[sample >> 56] != sample && count < SAMPLES_MAX)
            hashes[count++] = sample;
        recent[sample >> 56] = sample;
    }
    return count;
}

static struct sample *cell_of(const struct sample_index *index, uint64_t hash)
{
    return index->samples + (hash >> (64 - SAMPLE_BITS));
}

static uint32_t check_of(uint64_t hash)
{
    return (uint32_t)(hash >> 8) | 1;
}

/* Each vote is for a lineage. Gives those with the most, and sorts the votes. */
static struct kin count_votes(uint64_t *votes, size_t count)
{
    struct kin kin = {0};
    size_t counts[KIN_MAX + 1] = {0};
    uint32_t lineages[KIN_MAX + 1] = {0};
    qsort(votes, count, sizeof *votes, order_uint64);
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && votes[end] == votes[first])
            end++;
        size_t at = KIN_MAX;
        for (; at && counts[at - 1] < end - first; at--) {
            counts[at] = counts[at - 1];
            lineages[at] = lineages[at - 1];
        }
        counts[at] = end - first;
        lineages[at] = votes[first];
    }
    size_t bar = 0;
    for (size_t i = 0; i < KIN_MAX && counts[i] > bar; i++) {
        kin.lineages[kin.count++] = lineages[i];
        /* A further lineage must be worth reading as well. */
        bar = 1 + counts[0] / 32;
    }
    return kin;
}

int sample_index_add(struct sample_index *index, struct view data, bool live, uint32_t fallback,
                     struct kin *kin)
{
    if (!index->samples)
        index->samples = calloc((size_t)1 << SAMPLE_BITS, sizeof *index->samples);
    if (!index->samples)
        return -ENOMEM;
    uint64_t hashes[SAMPLES_MAX], votes[SAMPLES_MAX];
    size_t count = take_samples(data, hashes);
    size_t vote_count = 0;
    for (size_t i = 0; i < count && !live; i++) {
        const struct sample *cell = cell_of(index, hashes[i]);
        if (cell->check == check_of(hashes[i]) && cell->lineage != COMMON)
            votes[vote_count++] = cell->lineage;
    }
    *kin = vote_count ? count_votes(votes, vote_count) : (struct kin){{fallback}, 1};
    if (index->doubts_few_votes && vote_count < count / FEW_VOTES_SHARE &&
        kin->lineages[0] != fallback)
        *kin = (struct kin){{fallback, kin->lineages[0], kin->lineages[1]},
                            least(kin->count + 1, KIN_MAX)};
    for (size_t i = 0; i < count; i++) {
        struct sample *cell = cell_of(index, hashes[i]);
        if (cell->check != check_of(hashes[i]))
            *cell = (struct sample){check_of(hashes[i]), kin->lineages[0]};
        else if (live && cell->lineage != kin->lineages[0])
            cell->lineage = COMMON;
    }
    return 0;
}

void summary_add(struct summary *summary, struct view data)
{
    const uint64_t *gears = hash_gears();
    uint64_t *samples = summary->samples;
    uint64_t hash = 0;
    for (size_t at = 0; at < data.size; at++) {
        hash = (hash << 2) + gears[data.data[at]];
        if (summary->count == SUMMARY_SAMPLES && hash >= samples[SUMMARY_SAMPLES - 1])
            continue;
        uint64_t sample = hash;
        size_t rank =
            array_lower_bound(&sample, samples, summary->count, sizeof hash, order_uint64);
        if (rank < summary->count && samples[rank] == hash)
            continue;
        summary->count = least(summary->count + 1, SUMMARY_SAMPLES);
        memmove(samples + rank + 1, samples + rank, (summary->count - rank - 1) * sizeof hash);
        samples[rank] = hash;
    }
}

uint32_t summary_shared(const struct summary *a, const struct summary *b)
{
    uint32_t shared = 0;
    for (size_t i = 0; i < a->count; i++)
        shared +=
            bsearch(a->samples + i, b->samples, b->count, sizeof *b->samples, order_uint64) != NULL;
    return shared;
}

void novelty_free(struct novelty *novelty)
{
    free(TAKE(novelty->seen));
}

int novelty_add(struct novelty *novelty, struct view data, uint64_t *novel)
{
    if (!novelty->seen)
        novelty->seen = calloc((size_t)1 << (NOVELTY_BITS - 3), 1);
    if (!novelty->seen)
        return -ENOMEM;
    const uint64_t *gears = hash_gears();
    uint64_t hash = 0;
    for (size_t at = 0; at < data.size; at++) {
        hash = (hash << 2) + gears[data.data[at]];
        if (hash >= UINT64_MAX / NOVELTY_GAP)
            continue;
        size_t bit = scatter(hash) >> (64 - NOVELTY_BITS);
        uint8_t mask = 1 << bit % 8;
        if (!(novelty->seen[bit / 8] & mask))
            *novel += NOVELTY_GAP;
        novelty->seen[bit / 8] |= mask;
    }
    return 0;
}
