/* LZ4 and zstd, each with an optional dictionary that stands just before the data. */
#ifndef TRACTFS_CODEC_H
#define TRACTFS_CODEC_H

#include <lz4.h>
#include <zstd.h>

#include "core/packs/record.h"

/* One thread's working memory for compressing. Zeroed is ready. */
struct compressor {
    LZ4_stream_t *lz4;
    ZSTD_CCtx *zstd;
    bool small_tables;  /* zstd takes a quarter of the memory, and finds a little less */
    bool fewer_matches; /* only longer ones: quicker to decode, and mostly no larger */
};

/* Exchanges a trial that has won with the best so far. */
static inline void bytes_swap(struct bytes *a, struct bytes *b)
{
    struct bytes held = *a;
    *a = *b;
    *b = held;
}

void compressor_free(struct compressor *compressor);

/* These replace `out` with the compressed data, or give -E2BIG if that takes over `most` bytes. */
int codec_lz4(struct compressor *compressor, struct view dictionary, struct view data, size_t most,
              struct bytes *out);
/* With no dictionary. A higher acceleration than 1 is faster and finds less. */
int codec_lz4_alone(struct compressor *compressor, int acceleration, struct view data, size_t most,
                    struct bytes *out);
/* With no dictionary, and a search that is too slow for a game to wait for. */
int codec_lz4_dense(struct view data, size_t most, struct bytes *out);
/* Writes LZ4 too, and does better where the data is the dictionary with a few edits. In a
 * hurry it misses some short matches, and soon gives up on data that has few long ones. */
int codec_long_matches(struct view dictionary, struct view data, size_t most, bool hurried,
                       struct bytes *out);
/* In background work it can pause, and give -ECANCELED: see task_yield. */
int codec_zstd(struct compressor *compressor, int level, struct view dictionary, struct view data,
               size_t most, struct bytes *out);

/* -ECORRUPT unless the payload decodes to exactly `size` bytes. Safe from any thread. */
int codec_decode(enum codec codec, struct view dictionary, struct view payload, uint8_t *out,
                 size_t size);

#endif
