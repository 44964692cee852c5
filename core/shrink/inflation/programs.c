#include "core/shrink/inflation/programs.h"

#include "core/blobs/program.h"

/* Each read of a member parses the whole program, so a record must not grow large. But a segment
 * that two records share is rebuilt twice, so it should not end early either. */
#define DEFLATE_STEPS_USUAL 256
#define INFLATE_STEPS_USUAL 64
#define BASES_USUAL 1024
#define LITERALS_USUAL MIB
/* A record with this much ends with its version, so that it can be freed with it. */
#define VERSION_RECORD_MIN (256 * KIB)
/* A chunk is derived only if its streams are at least this share of what it would take. */
#define STREAMED_SHARE 16

struct writer {
    struct batch *batch;
    struct bytes *records;
    uint8_t type;
    struct program program;
    size_t data_size;
};

static void writer_free(struct writer *writer)
{
    program_free(&writer->program);
}

static int encode_program(void *context)
{
    struct writer *writer = context;
    return program_encode(&writer->program, &writer->batch->compressor, writer->type,
                          writer->records);
}

static int end_record(struct writer *writer)
{
    writer->batch->programs++;
    writer->data_size = 0;
    return pace_run(writer->batch->pace, encode_program, writer);
}

static int add_member(struct writer *writer, uint64_t key, uint32_t size, struct parts *list)
{
    struct program *program = &writer->program;
    program_add_member(program, key, size, list);
    writer->data_size += size;
    size_t steps_usual = writer->type & RECORD_PLAIN ? INFLATE_STEPS_USUAL : DEFLATE_STEPS_USUAL;
    bool full = writer->data_size + BLOB_MAX > RECORD_DATA_MAX ||
                program_step_count(program) >= steps_usual ||
                program_output_count(program) == RECORD_MEMBERS_MAX ||
                program->bases.size / 8 >= BASES_USUAL ||
                program->own_literals.size >= LITERALS_USUAL;
    return full ? end_record(writer) : 0;
}

/* `whole` is the size of the base or of the step's output. */
static void put_part(struct parts *list, struct part part, size_t whole)
{
    if (part.offset + part.size == whole)
        part.size = 0;
    ARRAY_PUT(list, &part);
}

/* Returns whether the program has a step for the segment. */
static bool has_step(const struct writer *writer, const struct found_segment *found)
{
    return found->program == writer->batch->programs + 1;
}

static void add_step(struct writer *writer, struct found_segment *found, struct step step,
                     struct parts *list)
{
    step.window_size = segment_window_size(found);
    found->program = writer->batch->programs + 1;
    found->step = program_add_step(&writer->program, step, list);
}

static void put_span(struct writer *writer, struct parts *list, const struct span *span,
                     uint64_t start, uint64_t end);

static uint32_t deflate_step(struct writer *writer, struct found_segment *found)
{
    struct batch *batch = writer->batch;
    if (has_step(writer, found))
        return found->step;
    AUTO_ARRAY struct parts list = {0};
    program_put_literals(&writer->program, &list, batch_note(batch, found->recipe));
    uint64_t start = found->plain_offset - segment_window_size(found);
    uint64_t end = found->plain_offset + found->segment.plain_size;
    uint32_t index = batch_find_span(batch, batch->streams.items[found->stream].spans, start);
    while (start < end) {
        const struct span *span = &batch->spans.items[index++];
        put_span(writer, &list, span, start, least(end, span->offset + span->size));
        start = span->offset + span->size;
    }
    add_step(writer, found, (struct step){.recipe_size = found->recipe.count}, &list);
    return found->step;
}

/* The range is within the span. */
static void put_span(struct writer *writer, struct parts *list, const struct span *span,
                     uint64_t start, uint64_t end)
{
    struct part part = {.offset = span->skip + (start - span->offset), .size = end - start};
    if (span->is_piece) {
        struct piece *piece = &writer->batch->pieces.items[span->index];
        piece->used = true;
        part.origin = FROM_BASE;
        part.index = program_add_base(&writer->program, piece->key);
        put_part(list, part, piece->size);
        return;
    }
    struct found_segment *found = &writer->batch->segments.items[span->index];
    part.origin = FROM_STEP;
    part.index = deflate_step(writer, found);
    put_part(list, part, found->segment.size);
}

/* The area's spans that overlap the chunk. */
static struct index_range spans_of(const struct batch *batch, const struct scanned_area *area,
                                   const struct old_chunk *chunk)
{
    struct index_range spans = {batch_find_span(batch, area->spans, chunk->offset), 0};
    while (spans.first + spans.count < area->spans.first + area->spans.count &&
           batch->spans.items[spans.first + spans.count].offset < chunk->offset + chunk->size)
        spans.count++;
    return spans;
}

/* Stored blocks hide nothing from a delta, unless there are streams in them. In other data they are
 * mostly five bytes that look like a header by chance. */
static bool hides_its_bytes(const struct batch *batch, const struct found_segment *found)
{
    if (!found->is_stored)
        return true;
    struct index_range spans = batch->streams.items[found->stream].spans;
    for (size_t i = 0; i < spans.count; i++)
        if (!batch->spans.items[spans.first + i].is_piece)
            return true;
    return false;
}

/* How many of the chunk's bytes its streams hide. */
static size_t streamed_size(const struct batch *batch, struct index_range spans,
                            const struct old_chunk *chunk)
{
    size_t size = 0;
    for (size_t i = 0; i < spans.count; i++) {
        const struct span *span = &batch->spans.items[spans.first + i];
        if (!span->is_piece && hides_its_bytes(batch, &batch->segments.items[span->index]))
            size += least(span->offset + span->size, chunk->offset + chunk->size) -
                    greatest(span->offset, chunk->offset);
    }
    return size;
}

/* Adds about what the chunk would take if it stayed as it is: the bytes that no newer chunk has,
 * compressed. Returns whether streams are enough of it to be worth the slower reads. */
static int weigh_chunk(struct batch *batch, struct view data, size_t streamed, uint64_t *novel)
{
    AUTO_BYTES struct bytes packed = {0};
    TRY(codec_zstd(&batch->compressor, 1, (struct view){0}, data, SIZE_MAX, &packed));
    if (streamed * STREAMED_SHARE < least(packed.size, data.size))
        return 0;
    uint64_t fresh = 0;
    /* Zeros give no samples, and cost next to nothing. This starts at 1 to be a divisor. */
    size_t filled = 1;
    for (size_t i = 0; i < data.size; i++)
        filled += data.data[i] != 0;
    TRY(novelty_add(&batch->novelty, data, &fresh));
    *novel += fresh * least(packed.size, filled) / filled;
    return 1;
}

static int add_chunk(struct writer *writer, const struct scanned_area *area,
                     const struct old_chunk *chunk, uint64_t *novel)
{
    struct batch *batch = writer->batch;
    struct index_range spans = spans_of(batch, area, chunk);
    if (!spans.count)
        return 0;
    AUTO_BLOB struct blob blob = {0};
    TRY(pace_report(batch->pace, "inflating", 0, 0));
    TRY(blobs_fetch(batch->blobs, chunk->key, &blob));
    if (blob.data.size != chunk->size)
        return -ECORRUPT;
    int worthy = weigh_chunk(batch, blob.data, streamed_size(batch, spans, chunk), novel);
    if (worthy <= 0)
        return worthy;

    AUTO_ARRAY struct parts list = {0};
    size_t done = 0;
    for (size_t i = 0; i < spans.count; i++) {
        const struct span *span = &batch->spans.items[spans.first + i];
        uint64_t start = greatest(span->offset, chunk->offset);
        uint64_t end = least(span->offset + span->size, chunk->offset + chunk->size);
        struct view before = {blob.data.data + done, start - chunk->offset - done};
        program_put_literals(&writer->program, &list, before);
        put_span(writer, &list, span, start, end);
        done = end - chunk->offset;
    }
    program_put_literals(&writer->program, &list,
                         (struct view){blob.data.data + done, chunk->size - done});
    return add_member(writer, chunk->key, chunk->size, &list);
}

int programs_for_chunks(struct batch *batch, const struct versions *versions, struct bytes *records,
                        uint64_t *novel)
{
    AUTO(writer_free) struct writer writer = {.batch = batch, .records = records};
    const struct old_chunk *chunks = versions->chunks.items;
    for (size_t i = 0; i < batch->areas.count; i++) {
        const struct scanned_area *area = &batch->areas.items[i];
        for (size_t k = 0; area->version && k < area->version->chunk_count; k++)
            TRY(add_chunk(&writer, area, chunks + area->version->first_chunk + k, novel));
        if (writer.data_size >= VERSION_RECORD_MIN)
            TRY(end_record(&writer));
    }
    return end_record(&writer);
}

static int put_area_range(struct writer *writer, struct parts *list, const struct content *content,
                          uint64_t start, uint64_t end)
{
    static const uint8_t zeros[4 * KIB];
    EXTENTS(extents, writer->batch->blobs, content);
    while (start < end) {
        struct extent extent;
        struct slot slot;
        TRY(extents_find(&extents, start, &extent));
        size_t size = least(end - start, extent.size - (start - extent.offset));
        if (extent.shape != SHAPE_CHUNK) {
            size = least(size, sizeof zeros);
            program_put_literals(&writer->program, list, (struct view){zeros, size});
        } else if (blobs_find(writer->batch->blobs, extent.ref.key, &slot)) {
            uint32_t base = program_add_base(&writer->program, extent.ref.key);
            put_part(list,
                     (struct part){FROM_BASE, base, extent.skip + (start - extent.offset), size},
                     slot.size);
        } else {
            return -ECORRUPT;
        }
        start += size;
    }
    return 0;
}

static int put_plain_range(struct writer *writer, struct parts *list, uint32_t segment,
                           size_t offset, size_t size);

static int put_outer_range(struct writer *writer, struct parts *list, uint32_t outer,
                           uint64_t start, uint64_t end)
{
    while (start < end) {
        uint32_t index = batch_find_segment(writer->batch, outer, start);
        const struct found_segment *found = &writer->batch->segments.items[index];
        size_t offset = start - found->plain_offset;
        size_t size = least(end - start, found->segment.plain_size - offset);
        TRY(put_plain_range(writer, list, index, offset, size));
        start += size;
    }
    return 0;
}

static int add_inflate_step(struct writer *writer, struct found_segment *found)
{
    struct batch *batch = writer->batch;
    const struct stream *stream = &batch->streams.items[found->stream];
    const struct segment *segment = &found->segment;
    AUTO_ARRAY struct parts list = {0};
    AUTO_BYTES struct bytes window = {0};
    TRY(batch_window(batch, found, &window));
    program_put_literals(&writer->program, &list, bytes_view(&window));
    for (size_t at = 0, run; at < segment->size; at += run) {
        uint64_t start = segment_locate(segment, at, &run);
        if (stream->outer == NO_INDEX)
            TRY(put_area_range(writer, &list, &batch->areas.items[stream->area].content, start,
                               start + run));
        else
            TRY(put_outer_range(writer, &list, stream->outer, start, start + run));
    }
    struct step step = {.restart = segment->restart, .plain_size = segment->plain_size};
    add_step(writer, found, step, &list);
    return 0;
}

static int put_plain_range(struct writer *writer, struct parts *list, uint32_t segment,
                           size_t offset, size_t size)
{
    struct found_segment *found = &writer->batch->segments.items[segment];
    if (!has_step(writer, found))
        TRY(add_inflate_step(writer, found));
    put_part(list, (struct part){FROM_STEP, found->step, offset, size}, found->segment.plain_size);
    return 0;
}

static int put_piece(struct writer *writer, struct parts *list, const struct piece *piece)
{
    if (!piece->runs.count)
        return put_plain_range(writer, list, piece->segment, piece->offset, piece->size);
    for (size_t i = 0; i < piece->runs.count; i++) {
        const struct span *run = &writer->batch->spans.items[piece->runs.first + i];
        TRY(put_area_range(writer, list, &writer->batch->areas.items[piece->area].content,
                           run->offset, run->offset + run->size));
    }
    return 0;
}

int programs_for_live_pieces(struct batch *batch, struct bytes *records)
{
    AUTO(writer_free) struct writer writer = {batch, records, .type = RECORD_PLAIN};
    AUTO_ARRAY struct parts list = {0};
    for (size_t i = 0; i < batch->pieces.count; i++) {
        const struct piece *piece = &batch->pieces.items[i];
        if (!piece->live || !piece->used)
            continue;
        TRY(put_piece(&writer, &list, piece));
        TRY(add_member(&writer, piece->key, piece->size, &list));
    }
    return end_record(&writer);
}
