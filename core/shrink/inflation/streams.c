#include "core/shrink/inflation/streams.h"

#include <string.h>

/* A stream that starts this early in a plain text is a reason to search all of it. */
#define NESTING_PROBE 256

void stream_reader_free(struct stream_reader *reader)
{
    free(reader->spans.items);
    bytes_free(&reader->held);
    parse_free(&reader->parse);
    bytes_free(&reader->plain);
    bytes_free(&reader->recipe);
}

/* Cuts some of a segment's plain bytes into pieces of one size, and appends their spans. */
static int add_pieces(struct stream_reader *reader, struct view data, uint32_t segment,
                      uint32_t offset, struct spans *spans)
{
    uint64_t start = reader->batch->segments.items[segment].plain_offset + offset;
    size_t count = (data.size + BLOB_MAX - 1) / BLOB_MAX;
    for (size_t at = 0; count; count--) {
        struct span span = {start + at, (data.size - at + count - 1) / count, .is_piece = true};
        struct piece piece = {.segment = segment, .offset = offset + at, .live = reader->live};
        TRY(batch_add_piece(reader->batch, (struct view){data.data + at, span.size}, piece,
                            &reader->last_piece));
        span.index = reader->last_piece - 1;
        TRY(ARRAY_ADD(spans, &span));
        at += span.size;
    }
    return 0;
}

/* The same for a range of the held text, which may cross segments. */
static int add_held_pieces(struct stream_reader *reader, uint64_t start, uint64_t end)
{
    struct batch *batch = reader->batch;
    while (start < end) {
        uint32_t index = batch_find_segment(batch, reader->stream, start);
        const struct found_segment *found = &batch->segments.items[index];
        size_t offset = start - found->plain_offset;
        size_t size = least(end - start, found->segment.plain_size - offset);
        TRY(add_pieces(reader, (struct view){reader->held.data + start, size}, index, offset,
                       &batch->spans));
        start += size;
    }
    return 0;
}

static void claim_spans(struct batch *batch, uint32_t stream, uint32_t first)
{
    struct index_range *spans = &batch->streams.items[stream].spans;
    if (!spans->count)
        spans->first = first;
    spans->count += batch->spans.count - first;
}

/* The held text becomes the streams that are in it, and pieces for the bytes between them. */
static int open_held(struct stream_reader *reader)
{
    struct batch *batch = reader->batch;
    if (!reader->held.size)
        return 0;
    struct memory_source text = source_of(bytes_view(&reader->held));
    AUTO(scanner_free) struct scanner scanner = {.source = &text.source};
    AUTO(stream_reader_free)
    struct stream_reader inner = {batch, reader->area, reader->stream, .live = reader->live};
    while (batch_footprint(batch) < BATCH_FOOTPRINT_MAX) {
        int found = scanner_next(&scanner, UINT64_MAX);
        TRY(found);
        if (!found)
            break;
        TRY(stream_reader_take(&inner, &scanner, true));
    }
    uint32_t first = batch->spans.count;
    uint64_t done = 0;
    for (size_t i = 0; i < inner.spans.count; i++) {
        const struct span *span = inner.spans.items + i;
        TRY(add_held_pieces(reader, done, span->offset));
        TRY(ARRAY_ADD(&batch->spans, span));
        done = span->offset + span->size;
    }
    TRY(add_held_pieces(reader, done, reader->held.size));
    claim_spans(batch, reader->stream, first);
    bytes_free(&reader->held);
    return 0;
}

/* Whether the stream's first segment hardly shrank, or starts with another stream. */
static int may_hold_streams(const struct scanner *scanner)
{
    if (3 * (uint64_t)scanner->segment.size > 2 * (uint64_t)scanner->segment.plain_size)
        return 1;
    struct view start = {scanner->plain.data, least(scanner->plain.size, 4 * KIB)};
    struct memory_source text = source_of(start);
    AUTO(scanner_free) struct scanner inner = {.source = &text.source};
    return scanner_next(&inner, NESTING_PROBE);
}

struct analysis {
    struct stream_reader *reader;
    const struct scanner *scanner;
    struct model_memory *models; /* NULL if no recipe is wanted */
    size_t bits;
};

static int analyse(void *context)
{
    struct analysis *analysis = context;
    struct stream_reader *reader = analysis->reader;
    const struct segment *segment = &analysis->scanner->segment;
    struct plain_text text = scanner_text(analysis->scanner);
    struct inflated inflated;
    bytes_rewind(&reader->plain, 0);
    bytes_put(&reader->plain, text.data, text.window);
    TRY(bytes_status(&reader->plain));
    TRY(inflate_segment((struct view){analysis->scanner->packed.data, segment->size},
                        segment->restart, SEGMENT_USUAL, &reader->plain, &reader->parse,
                        &inflated));
    analysis->bits = inflated.bits;
    bytes_rewind(&reader->recipe, 0);
    if (!analysis->models || reader->plain.size != text.size)
        return 0;
    int error =
        recipe_make(&reader->parse, text, segment->restart.bit, analysis->models, &reader->recipe);
    /* An empty recipe leaves the segment as it is. */
    if (error != -E2BIG && reader->recipe.size < segment->size)
        return error;
    bytes_rewind(&reader->recipe, 0);
    return 0;
}

static int add_note(struct batch *batch, struct view note, struct index_range *where)
{
    *where = (struct index_range){batch->notes.size, note.size};
    bytes_put(&batch->notes, note.data, note.size);
    return bytes_status(&batch->notes);
}

/* Copies the bytes of the text's window that some match reaches. */
static void copy_reached(const struct parse *parse, struct plain_text text, uint8_t *window)
{
    const struct block *blocks = parse->blocks.items;
    const struct token *tokens = parse->tokens.items;
    size_t at = text.window, next = 0;
    for (size_t i = 0; i < parse->blocks.count; i++) {
        if (blocks[i].type == BLOCK_STORED)
            at += blocks[i].plain_size;
        for (size_t left = blocks[i].token_count; left && at < 2 * WINDOW_SIZE; left--) {
            struct token token = tokens[next++];
            size_t from = at - token.distance;
            if (from < text.window)
                memcpy(window + from, text.data + from, least(token.length, text.window - from));
            at += token.length;
        }
    }
}

static int note_window(struct stream_reader *reader, struct plain_text text,
                       struct index_range *where)
{
    if (!text.window)
        return 0;
    AUTO_FREE uint8_t *window = calloc(text.window, 1);
    AUTO_BYTES struct bytes packed = {0};
    if (!window)
        return -ENOMEM;
    copy_reached(&reader->parse, text, window);
    TRY(codec_lz4(&reader->batch->compressor, (struct view){0}, (struct view){window, text.window},
                  SIZE_MAX, &packed));
    return add_note(reader->batch, bytes_view(&packed), where);
}

/* A recipe gives zeros for the bits that are not the segment's own, so a byte that it shares with
 * its neighbour is left out. */
static int add_segment_spans(struct stream_reader *reader, const struct scanner *scanner,
                             size_t bits, uint32_t index)
{
    const struct segment *segment = &scanner->segment;
    size_t end = bits / 8;
    if (bits % 8 && scanner->packed.data[end] >> bits % 8 == 0)
        end++;
    size_t start = segment->restart.bit ? 1 : 0;
    for (size_t at = start, run; at < end; at += run) {
        uint64_t offset = segment_locate(segment, at, &run);
        run = least(run, end - at);
        struct span span = {offset, run, index, at, false};
        TRY(ARRAY_ADD(&reader->spans, &span));
    }
    return 0;
}

static bool is_mostly_stored(const struct parse *parse, const struct segment *segment)
{
    uint64_t stored = 0;
    for (size_t i = 0; i < parse->blocks.count; i++)
        if (parse->blocks.items[i].type == BLOCK_STORED)
            stored += parse->blocks.items[i].plain_size;
    return stored >= segment->size - segment->size / 32;
}

static int add_segment(struct stream_reader *reader, const struct scanner *scanner, bool wanted)
{
    struct batch *batch = reader->batch;
    struct analysis analysis = {.reader = reader, .scanner = scanner};
    if (wanted && !reader->live)
        analysis.models = reader->outer == NO_INDEX ? &batch->outer_models : &batch->inner_models;
    TRY(pace_run(batch->pace, analyse, &analysis));
    struct found_segment found = {scanner->segment, reader->stream,
                                  .plain_offset = reader->plain_size,
                                  .is_stored = is_mostly_stored(&reader->parse, &scanner->segment)};
    TRY(add_note(batch, bytes_view(&reader->recipe), &found.recipe));
    TRY(note_window(reader, scanner_text(scanner), &found.window));
    if (reader->live || reader->recipe.size)
        TRY(add_segment_spans(reader, scanner, analysis.bits, batch->segments.count));
    TRY(ARRAY_ADD(&batch->segments, &found));
    reader->plain_size += found.segment.plain_size;
    return 0;
}

/* Returns whether to hold the stream's plain text. */
static int begin_stream(struct stream_reader *reader, const struct scanner *scanner)
{
    struct batch *batch = reader->batch;
    struct stream stream = {reader->area, reader->outer, batch->segments.count, {0}};
    reader->stream = batch->streams.count;
    reader->plain_size = scanner_text(scanner).window;
    reader->has_begun = true;
    TRY(ARRAY_ADD(&batch->streams, &stream));
    return reader->outer == NO_INDEX && scanner->segment.first ? may_hold_streams(scanner) : 0;
}

int stream_reader_take(struct stream_reader *reader, const struct scanner *scanner, bool wanted)
{
    struct batch *batch = reader->batch;
    const struct segment *segment = &scanner->segment;
    if (segment->first || reader->held.size + segment->plain_size > NESTING_PLAIN_MAX)
        TRY(open_held(reader));
    /* A scan that starts inside a stream has no pieces for its first segment's window. */
    bool joins = !segment->first && !reader->has_begun;
    int holding = segment->first || joins ? begin_stream(reader, scanner) : reader->held.size > 0;
    TRY(holding);
    TRY(add_segment(reader, scanner, wanted && !joins));
    struct plain_text text = scanner_text(scanner);
    struct view plain = {text.data + text.window, segment->plain_size};
    if (holding) {
        bytes_put(&reader->held, plain.data, plain.size);
        TRY(bytes_status(&reader->held));
        return segment->last ? open_held(reader) : 0;
    }
    uint32_t first = batch->spans.count;
    TRY(add_pieces(reader, plain, batch->segments.count - 1, 0, &batch->spans));
    claim_spans(batch, reader->stream, first);
    return 0;
}

int stream_reader_finish(struct stream_reader *reader)
{
    return open_held(reader);
}
