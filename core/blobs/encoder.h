/* Choosing how a new blob is stored, with a small and bounded effort on each byte: as a delta where
 * one is plainly there, or else as LZ4, or raw. Searching and zstd are left to shrinking. */
#ifndef TRACTFS_ENCODER_H
#define TRACTFS_ENCODER_H

#include "core/blobs/backoff.h"
#include "core/blobs/codec.h"

/* The working memory of one thread that encodes, and what it has learned from the last blobs. */
struct encoder {
    bool busy; /* the blobs' lock */
    struct compressor compressor;
    struct bytes dictionary, trial, best, head;
    struct bytes encoded;           /* the last record */
    struct backoff hints, guesses;  /* of deltas */
    uint32_t last_size, last_alone; /* of the last chunk that it compressed alone: before, after */
    uint32_t previous_slot, previous_base; /* of the last chunk that it encoded */
};

void encoder_init(struct encoder *encoder);
void encoder_free(struct encoder *encoder);

#endif
