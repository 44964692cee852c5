/* Adding the segments that a scanner finds to a batch, with their recipes and their pieces. */
#ifndef TRACTFS_INFLATION_STREAMS_H
#define TRACTFS_INFLATION_STREAMS_H

#include "core/shrink/inflation/batch.h"

/* Streams are looked for inside a stream, one level deep, in this much of its plain text. */
#define NESTING_PLAIN_MAX (16 * MIB)

/* Reads the streams of one area, or of one stream's plain text. Set the first four. */
struct stream_reader {
    struct batch *batch;
    uint32_t area;
    uint32_t outer; /* NO_INDEX in an area */
    bool live;

    struct spans spans;  /* what the segments give of the area or the outer text */
    bool has_begun;      /* any stream */
    uint32_t stream;     /* the one in hand */
    uint64_t plain_size; /* of that, so far */
    struct bytes held;   /* its plain text, while that may yet be searched for streams */
    uint32_t last_piece; /* plus 1 */
    struct parse parse;
    struct bytes plain, recipe;
};

void stream_reader_free(struct stream_reader *reader);
/* Takes the scanner's segment. Only one that is `wanted` gets a recipe. */
int stream_reader_take(struct stream_reader *reader, const struct scanner *scanner, bool wanted);
/* For when the scan ends before the stream in hand does. */
int stream_reader_finish(struct stream_reader *reader);

#endif
