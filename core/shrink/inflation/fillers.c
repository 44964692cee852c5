#include "core/shrink/inflation/fillers.h"

/* Shorter runs, and smaller fillers, cost less as literals. */
#define RUN_MIN 16
#define FILLER_MIN 64
/* This many zeros end a run. */
#define ZEROS_MIN 64

void fillers_free(struct fillers *fillers)
{
    bytes_free(&fillers->spans);
    bytes_free(&fillers->chunk);
    bytes_free(&fillers->data);
}

/* Appends to the batch's spans the runs in a gap of the chunk, which starts at `base`. */
static void add_runs(struct fillers *fillers, uint64_t base, size_t at, size_t end)
{
    const uint8_t *chunk = fillers->chunk.data;
    while (at < end) {
        if (!chunk[at]) {
            at++;
            continue;
        }
        size_t start = at, filled_end = at;
        for (; at < end && at - filled_end < ZEROS_MIN; at++)
            if (chunk[at])
                filled_end = at + 1;
        struct span run = {base + start, filled_end - start, .skip = fillers->data.size,
                           .is_piece = true};
        if (run.size < RUN_MIN)
            continue;
        bytes_put(&fillers->batch->spans, &run, sizeof run);
        bytes_put(&fillers->data, chunk + start, run.size);
    }
}

static int add_filler(struct fillers *fillers, struct index_range runs)
{
    struct batch *batch = fillers->batch;
    struct piece piece = {
        .area = fillers->area, .runs = runs, .live = !batch_area(batch, fillers->area)->version};
    TRY(batch_add_piece(batch, bytes_view(&fillers->data), piece, &fillers->last_piece));
    for (size_t i = 0; i < runs.count; i++) {
        struct span run = *batch_span(batch, runs.first + i);
        run.index = fillers->last_piece - 1;
        bytes_put(&fillers->spans, &run, sizeof run);
    }
    return bytes_status(&fillers->spans);
}

static int search_chunk(struct fillers *fillers, const struct extent *extent)
{
    struct batch *batch = fillers->batch;
    const struct span *streams = BYTES_ITEMS(fillers->streams, struct span);
    size_t count = BYTES_COUNT(fillers->streams, struct span);
    uint64_t start = extent->offset, end = start + extent->size;
    while (fillers->passed < count &&
           streams[fillers->passed].offset + streams[fillers->passed].size <= start)
        fillers->passed++;
    if (fillers->passed == count || streams[fillers->passed].offset >= end)
        return 0;
    bytes_rewind(&fillers->chunk, 0);
    bytes_rewind(&fillers->data, 0);
    if (!bytes_extend(&fillers->chunk, extent->size))
        return -ENOMEM;
    TRY(pace_report(batch->pace, "inflating", 0, 0));
    TRY(extent_read(batch->blobs, extent, start, fillers->chunk.data, extent->size));

    struct index_range runs = {batch_span_count(batch), 0};
    size_t at = 0;
    for (size_t i = fillers->passed; i < count && streams[i].offset < end; i++) {
        add_runs(fillers, start, at, greatest(streams[i].offset, start) - start);
        at = least(streams[i].offset + streams[i].size, end) - start;
    }
    add_runs(fillers, start, at, extent->size);
    TRY(bytes_status(&batch->spans));
    TRY(bytes_status(&fillers->data));
    runs.count = batch_span_count(batch) - runs.first;
    if (fillers->data.size >= FILLER_MIN)
        return add_filler(fillers, runs);
    batch->spans.size = runs.first * sizeof(struct span);
    return 0;
}

int fillers_find(struct fillers *fillers, uint64_t start, uint64_t end)
{
    struct batch *batch = fillers->batch;
    EXTENTS(extents, batch->blobs, &batch_area(batch, fillers->area)->content);
    while (start < end && batch_footprint(batch) < BATCH_FOOTPRINT_MAX) {
        struct extent extent;
        TRY(extents_find(&extents, start, &extent));
        if (extent.shape == SHAPE_CHUNK)
            TRY(search_chunk(fillers, &extent));
        start = extent.offset + extent.size;
    }
    return 0;
}

static int order_spans(const void *a, const void *b)
{
    return order_of(((const struct span *)a)->offset, ((const struct span *)b)->offset);
}

int fillers_finish(struct fillers *fillers)
{
    struct batch *batch = fillers->batch;
    bytes_put(&fillers->spans, fillers->streams->data, fillers->streams->size);
    TRY(bytes_status(&fillers->spans));
    bytes_sort(&fillers->spans, sizeof(struct span), order_spans);
    batch_area(batch, fillers->area)->spans =
        (struct index_range){batch_span_count(batch), BYTES_COUNT(&fillers->spans, struct span)};
    bytes_put(&batch->spans, fillers->spans.data, fillers->spans.size);
    return bytes_status(&batch->spans);
}
