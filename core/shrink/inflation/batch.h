/* Some versions of some areas, taken apart and converted together.
 *
 * An area holds streams. A stream is read by segments, and its plain bytes are cut into pieces,
 * each of which may become a blob; or they hold further streams. What lies between the streams in a
 * chunk is a piece too, a *filler*. No piece's bytes stay in memory: they are read again from their
 * area whenever they are wanted. */
#ifndef TRACTFS_BATCH_H
#define TRACTFS_BATCH_H

#include "core/base/array.h"
#include "core/blobs/codec.h"
#include "core/deflate/recipe.h"
#include "core/deflate/scanner.h"
#include "core/shrink/inflation/sampling.h"
#include "core/shrink/inflation/versions.h"

#define NO_INDEX UINT32_MAX
#define SEGMENTS_CACHED 4
#define SHORT_EPOCHS 2
/* What a batch may take for its lists. Live areas get half of it at most. */
#define BATCH_FOOTPRINT_MAX (20 * MIB)

struct index_range {
    uint32_t first, count;
};

/* Bytes of an area or of a stream's plain text that a piece holds, or that a segment gives. */
struct span {
    uint64_t offset;
    uint32_t size;
    uint32_t index; /* of the piece or the segment */
    uint32_t skip;  /* its bytes before the span */
    bool is_piece;
};

struct spans {
    struct span *items;
    size_t count;
};

struct scanned_area {
    struct content content;
    const struct old_version *version; /* NULL if it is live */
    struct index_range spans;          /* with gaps */
};

struct stream {
    uint32_t area;
    uint32_t outer; /* the stream in whose plain text it lies, or NO_INDEX */
    uint32_t first_segment;
    struct index_range spans; /* with no gaps */
};

struct found_segment {
    struct segment segment;
    uint32_t stream;
    uint64_t plain_offset;
    /* These two are in the batch's `notes`. The window is an LZ4 block, and has zeros for the bytes
     * that no match reaches. */
    struct index_range recipe, window;
    bool is_stored;         /* nearly all of it is stored blocks */
    uint32_t program, step; /* the last program that has a step for it, from 1, and that step */
};

struct piece {
    uint64_t key;
    uint32_t size;
    union {
        uint32_t segment; /* whose plain bytes have it */
        uint32_t area;    /* of a filler */
    };
    uint32_t offset;         /* in that segment */
    struct index_range runs; /* of a filler: spans that say where its bytes are */
    bool is_stored;          /* it is read from its blob, and so has no segment or runs */
    bool live;               /* it was found in a live area */
    bool used;               /* some record that is being made has it as a base */
    struct kin kin;
};

struct cached_segment {
    uint32_t index; /* plus 1 */
    uint64_t used_at;
    struct bytes plain; /* its window first */
};

struct batch {
    struct pace *pace;
    struct blobs *blobs;
    ARRAY(struct scanned_area) areas;
    ARRAY(struct stream) streams;
    ARRAY(struct found_segment) segments;
    ARRAY(struct piece) pieces;
    struct spans spans;
    struct bytes notes;
    struct blob_table keys; /* a piece's slot is its index plus 1 */
    struct sample_index samples;
    struct novelty novelty; /* of the packed bytes, which is what they cost if they stay */
    uint64_t old_size;      /* of the old chunks */
    struct model_memory outer_models, inner_models; /* the second for streams in streams */
    struct compressor compressor;
    struct cached_segment cache[SEGMENTS_CACHED];
    uint64_t cache_clock;
    struct bytes filler; /* the last that was read */
    struct blob fetched; /* the last stored piece that was read */
    uint32_t outlined; /* how many of the pass's live outlines the next old version is matched to */
    bool is_past_live; /* the last scan was of an old version, so a live one starts those anew */
    uint32_t short_epochs; /* how many come before the long ones; see groups.c */
    uint32_t programs;     /* how many have been begun */
};

void batch_init(struct batch *batch, struct pace *pace);
void batch_free(struct batch *batch);
/* The memory that grows with what it has scanned. */
size_t batch_footprint(const struct batch *batch);

static inline struct view batch_note(const struct batch *batch, struct index_range note)
{
    return note.count ? (struct view){batch->notes.data + note.first, note.count}
                      : (struct view){0};
}

static inline size_t segment_window_size(const struct found_segment *found)
{
    return least(found->plain_offset, WINDOW_SIZE);
}

/* The index of the first of the spans that ends after the offset, or one past them. */
uint32_t batch_find_span(const struct batch *batch, struct index_range spans, uint64_t offset);
/* The index of the segment that gives this plain byte of a stream that holds others. */
uint32_t batch_find_segment(const struct batch *batch, uint32_t stream, uint64_t offset);
/* Adds a piece, of which only the source is set, unless the batch has one with its bytes. `last` is
 * one more than the index of the piece before it, or 0, and becomes that of this one. */
int batch_add_piece(struct batch *batch, struct view data, struct piece piece, uint32_t *last);
/* Appends the segment's window. */
int batch_window(const struct batch *batch, const struct found_segment *found, struct bytes *out);
/* The bytes last until the next call. */
int batch_piece_bytes(struct batch *batch, const struct piece *piece, struct view *bytes);

struct area_source {
    struct source source;
    struct pace *pace;
    struct content content;
};

struct area_source area_source(struct pace *pace, const struct content *content);

#endif
