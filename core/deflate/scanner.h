/* Finding deflate streams in any bytes, by their content, and going through them by segments.
 *
 * It finds whatever follows a zlib, gzip or zip header, and a bare stream that starts on a byte
 * with a dynamic or a stored block. It holds one segment at a time, whatever the stream's size. */
#ifndef TRACTFS_DEFLATE_SCANNER_H
#define TRACTFS_DEFLATE_SCANNER_H

#include "core/deflate/inflate.h"

/* A segment ends with the block that brings it this many plain bytes. It is a little above the
 * mebibyte at which many games end their streams, so that those stay whole. */
#define SEGMENT_USUAL (MIB + 64 * KIB)
/* Streams past these are followed no further. */
#define STREAM_PLAIN_MAX (UINT64_C(16) << 30)
#define STREAM_RATIO_MAX 1000 /* counted from STREAM_RATIO_FREE plain bytes on */
#define STREAM_RATIO_FREE (64 * MIB)

struct source {
    /* The range is within the size. */
    int (*read)(struct source *source, uint64_t offset, uint8_t *out, size_t size);
    uint64_t size;
};

struct memory_source {
    struct source source;
    const uint8_t *data;
};

struct memory_source source_of(struct view view);

/* Some games break a stream into frames, each after its length. Zeroed is a stream in one piece. */
struct framing {
    uint64_t origin; /* where the first frame starts */
    uint32_t period; /* the bytes of the stream in each frame */
};

/* Where a segment lies, and how to start reading it. */
struct segment {
    struct framing framing;
    uint64_t offset; /* of its first byte, as if there were no frames */
    uint32_t size;   /* of the bytes that hold any of its bits */
    uint32_t plain_size;
    struct restart restart;
    bool first, last; /* of its stream */
};

/* Where the segment's byte with this number is in the source. `run` gets how many more of its
 * bytes, that one included, lie there together. */
uint64_t segment_locate(const struct segment *segment, size_t at, size_t *run);
/* One past its last byte in the source. */
uint64_t segment_end(const struct segment *segment);
/* Replaces `packed` with the segment's bytes. */
int segment_read(const struct segment *segment, struct source *source, struct bytes *packed);

/* Zeroed but for the source is ready. */
struct scanner {
    struct source *source;
    uint64_t position; /* where the search goes on. Its user may move it between streams */

    /* The segment that was found last: */
    struct segment segment;
    struct bytes packed; /* its bytes, and maybe more */
    struct bytes plain;  /* its window, then its plain bytes */

    struct bytes searched; /* the source's bytes from `searched_at` */
    uint64_t searched_at;
    struct restart next;
    uint64_t next_offset, stream_packed, stream_plain;
    size_t read_ahead;
    uint64_t wasted, passed; /* effort spent on false starts, and bytes searched */
};

void scanner_free(struct scanner *scanner);
/* Makes a zeroed scanner go on from where another is, once it has a source. Of the bytes it takes
 * only the next segment's window. */
int scanner_copy(struct scanner *copy, const struct scanner *scanner);
/* Finds the next segment of the stream in hand, or else the first of a stream that starts before
 * `limit`. Returns whether there is one. */
int scanner_next(struct scanner *scanner, uint64_t limit);

static inline bool scanner_is_in_stream(const struct scanner *scanner)
{
    return scanner->segment.plain_size && !scanner->segment.last;
}

static inline struct plain_text scanner_text(const struct scanner *scanner)
{
    const struct bytes *plain = &scanner->plain;
    return (struct plain_text){plain->data, plain->size - scanner->segment.plain_size, plain->size};
}

#endif
