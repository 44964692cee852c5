#include "core/shrink/inflation/batch.h"

#include <string.h>

#include "core/blobs/derived.h"
#include "core/live/parts.h"

void batch_init(struct batch *batch, struct pace *pace)
{
    *batch = (struct batch){
        .pace = pace, .blobs = store_blobs(pace->store), .short_epochs = SHORT_EPOCHS};
    table_init(&batch->keys);
}

void batch_free(struct batch *batch)
{
    free(batch->areas.items);
    free(batch->streams.items);
    free(batch->segments.items);
    free(batch->pieces.items);
    free(batch->spans.items);
    bytes_free(&batch->notes);
    bytes_free(&batch->filler);
    blob_release(&batch->fetched);
    table_destroy(&batch->keys);
    sample_index_free(&batch->samples);
    novelty_free(&batch->novelty);
    compressor_free(&batch->compressor);
    for (size_t i = 0; i < SEGMENTS_CACHED; i++)
        bytes_free(&batch->cache[i].plain);
}

size_t batch_footprint(const struct batch *batch)
{
    return batch->areas.count * sizeof *batch->areas.items +
           batch->streams.count * sizeof *batch->streams.items +
           batch->segments.count * sizeof *batch->segments.items +
           batch->pieces.count * sizeof *batch->pieces.items +
           batch->spans.count * sizeof *batch->spans.items + batch->notes.size +
           batch->keys.count * sizeof(struct slot);
}

static int order_offset_and_span(const void *offset, const void *item)
{
    const struct span *span = item;
    return *(const uint64_t *)offset < span->offset + span->size ? 0 : 1;
}

uint32_t batch_find_span(const struct batch *batch, struct index_range spans, uint64_t offset)
{
    if (!spans.count)
        return spans.first;
    return spans.first + array_lower_bound(&offset, &batch->spans.items[spans.first], spans.count,
                                           sizeof(struct span), order_offset_and_span);
}

uint32_t batch_find_segment(const struct batch *batch, uint32_t stream, uint64_t offset)
{
    for (uint32_t index = batch->streams.items[stream].first_segment;; index++) {
        const struct found_segment *found = &batch->segments.items[index];
        if (offset < found->plain_offset + found->segment.plain_size)
            return index;
    }
}

/* Where a piece that is like no other goes: after the lineage of the piece before it, if a live one
 * of about its size is there, as when every record of a file has changed. */
static uint32_t fallback_lineage(const struct batch *batch, const struct piece *piece,
                                 uint32_t last)
{
    uint32_t own = batch->pieces.count;
    if (piece->live || !last)
        return own;
    uint32_t next = batch->pieces.items[last - 1].kin.lineages[0] + 1;
    if (next == own || !batch->pieces.items[next].live)
        return own;
    size_t size = piece->size, other = batch->pieces.items[next].size;
    return greatest(size, other) - least(size, other) <= size / 4 ? next : own;
}

int batch_add_piece(struct batch *batch, struct view data, struct piece piece, uint32_t *last)
{
    piece.key = batch->blobs->hash(data, PLAIN_SALT).key;
    piece.size = data.size;
    uint32_t number = table_find(&batch->keys, piece.key);
    if (!number) {
        TRY(sample_index_add(&batch->samples, data, piece.live,
                             fallback_lineage(batch, &piece, *last), &piece.kin));
        TRY(ARRAY_ADD(&batch->pieces, &piece));
        number = table_add(&batch->keys, piece.key);
    }
    *last = number;
    return number ? 0 : -ENOMEM;
}

int batch_window(const struct batch *batch, const struct found_segment *found, struct bytes *out)
{
    size_t size = segment_window_size(found);
    if (!size)
        return 0;
    uint8_t *room = bytes_extend(out, size);
    if (!room)
        return -ENOMEM;
    return codec_decode(CODEC_LZ4, (struct view){0}, batch_note(batch, found->window), room, size);
}

static int read_area(struct source *source, uint64_t offset, uint8_t *out, size_t size)
{
    struct area_source *area = (struct area_source *)source;
    TRY(pace_report(area->pace, "inflating", 0, 0));
    return content_read(store_blobs(area->pace->store), &area->content, offset, out, size);
}

struct area_source area_source(struct pace *pace, const struct content *content)
{
    return (struct area_source){{read_area, content->size}, pace, *content};
}

static int segment_plain(struct batch *batch, uint32_t index, struct view *plain);

/* The plain text of a stream that holds others. */
struct stream_source {
    struct source source;
    struct batch *batch;
    uint32_t stream;
};

static int read_stream(struct source *source, uint64_t offset, uint8_t *out, size_t size)
{
    struct stream_source *stream = (struct stream_source *)source;
    while (size) {
        uint32_t index = batch_find_segment(stream->batch, stream->stream, offset);
        size_t skip = offset - stream->batch->segments.items[index].plain_offset;
        struct view plain;
        TRY(segment_plain(stream->batch, index, &plain));
        size_t taken = least(size, plain.size - skip);
        memcpy(out, plain.data + skip, taken);
        out += taken;
        offset += taken;
        size -= taken;
    }
    return 0;
}

static int read_packed(struct batch *batch, const struct found_segment *found, struct bytes *packed)
{
    const struct stream *stream = &batch->streams.items[found->stream];
    if (stream->outer != NO_INDEX) {
        struct stream_source outer = {{read_stream, UINT64_MAX}, batch, stream->outer};
        return segment_read(&found->segment, &outer.source, packed);
    }
    struct area_source area = area_source(batch->pace, &batch->areas.items[stream->area].content);
    return segment_read(&found->segment, &area.source, packed);
}

static struct cached_segment *least_recent(struct batch *batch)
{
    struct cached_segment *oldest = batch->cache;
    for (size_t i = 1; i < SEGMENTS_CACHED; i++)
        if (batch->cache[i].used_at < oldest->used_at)
            oldest = batch->cache + i;
    return oldest;
}

static int inflate_again(struct batch *batch, uint32_t index, struct cached_segment **result)
{
    const struct found_segment *found = &batch->segments.items[index];
    AUTO_BYTES struct bytes packed = {0};
    TRY(read_packed(batch, found, &packed));
    struct cached_segment *cached = least_recent(batch);
    struct inflated inflated;
    cached->index = 0;
    /* The rare segment that is very large must not leave its room behind. */
    if (cached->plain.capacity > 4 * SEGMENT_USUAL)
        bytes_free(&cached->plain);
    bytes_rewind(&cached->plain, 0);
    TRY(batch_window(batch, found, &cached->plain));
    TRY(inflate_segment(bytes_view(&packed), found->segment.restart, found->segment.plain_size,
                        &cached->plain, NULL, &inflated));
    if (cached->plain.size < segment_window_size(found) + found->segment.plain_size)
        return -ECORRUPT;
    cached->index = index + 1;
    *result = cached;
    return 0;
}

static int segment_plain(struct batch *batch, uint32_t index, struct view *plain)
{
    struct cached_segment *cached = NULL;
    for (size_t i = 0; i < SEGMENTS_CACHED; i++)
        if (batch->cache[i].index == index + 1)
            cached = batch->cache + i;
    if (!cached)
        TRY(inflate_again(batch, index, &cached));
    cached->used_at = ++batch->cache_clock;
    const struct found_segment *found = &batch->segments.items[index];
    *plain =
        (struct view){cached->plain.data + segment_window_size(found), found->segment.plain_size};
    return 0;
}

static int read_filler(struct batch *batch, const struct piece *piece, struct view *bytes)
{
    const struct span *runs = &batch->spans.items[piece->runs.first];
    const struct span *last = runs + piece->runs.count - 1;
    size_t size = last->offset + last->size - runs->offset;
    bytes_rewind(&batch->filler, 0);
    uint8_t *room = bytes_room(&batch->filler, size);
    if (!room)
        return -ENOMEM;
    TRY(content_read(batch->blobs, &batch->areas.items[piece->area].content, runs->offset, room,
                     size));
    for (const struct span *run = runs; run <= last; run++)
        memmove(room + run->skip, room + (run->offset - runs->offset), run->size);
    *bytes = (struct view){room, piece->size};
    return 0;
}

int batch_piece_bytes(struct batch *batch, const struct piece *piece, struct view *bytes)
{
    if (piece->is_stored) {
        blob_release(&batch->fetched);
        TRY(blobs_fetch(batch->blobs, piece->key, &batch->fetched));
        *bytes = batch->fetched.data;
        return 0;
    }
    if (piece->runs.count)
        return read_filler(batch, piece, bytes);
    struct view plain;
    TRY(segment_plain(batch, piece->segment, &plain));
    *bytes = (struct view){plain.data + piece->offset, piece->size};
    return 0;
}
