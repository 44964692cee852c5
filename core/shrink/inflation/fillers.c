#include "core/shrink/inflation/fillers.h"

/* Shorter runs, and smaller fillers, cost less as literals. */
#define RUN_MIN 16
#define FILLER_MIN 64
/* This many zeros end a run. */
#define ZEROS_MIN 64

void fillers_free(struct fillers *fillers)
{
    free(fillers->spans.items);
    bytes_free(&fillers->chunk);
    bytes_free(&fillers->data);
}

/* Appends to the batch's spans the runs in a gap of the chunk, which starts at `base`. */
static int add_runs(struct fillers *fillers, uint64_t base, size_t at, size_t end)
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
        TRY(ARRAY_ADD(&fillers->batch->spans, &run));
        bytes_put(&fillers->data, chunk + start, run.size);
    }
    return bytes_status(&fillers->data);
}

static int add_filler(struct fillers *fillers, struct index_range runs)
{
    struct batch *batch = fillers->batch;
    struct piece piece = {
        .area = fillers->area, .runs = runs, .live = !batch->areas.items[fillers->area].version};
    TRY(batch_add_piece(batch, bytes_view(&fillers->data), piece, &fillers->last_piece));
    for (size_t i = 0; i < runs.count; i++) {
        struct span run = batch->spans.items[runs.first + i];
        run.index = fillers->last_piece - 1;
        TRY(ARRAY_ADD(&fillers->spans, &run));
    }
    return 0;
}

static int search_chunk(struct fillers *fillers, const struct extent *extent)
{
    struct batch *batch = fillers->batch;
    const struct span *streams = fillers->streams->items;
    size_t count = fillers->streams->count;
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

    struct index_range runs = {batch->spans.count, 0};
    size_t at = 0;
    for (size_t i = fillers->passed; i < count && streams[i].offset < end; i++) {
        TRY(add_runs(fillers, start, at, greatest(streams[i].offset, start) - start));
        at = least(streams[i].offset + streams[i].size, end) - start;
    }
    TRY(add_runs(fillers, start, at, extent->size));
    runs.count = batch->spans.count - runs.first;
    if (fillers->data.size >= FILLER_MIN)
        return add_filler(fillers, runs);
    batch->spans.count = runs.first;
    return 0;
}

int fillers_find(struct fillers *fillers, uint64_t start, uint64_t end)
{
    struct batch *batch = fillers->batch;
    EXTENTS(extents, batch->blobs, &batch->areas.items[fillers->area].content);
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
    TRY(ARRAY_ADD_ALL(&fillers->spans, fillers->streams->items, fillers->streams->count));
    ARRAY_SORT(&fillers->spans, order_spans);
    batch->areas.items[fillers->area].spans =
        (struct index_range){batch->spans.count, fillers->spans.count};
    return ARRAY_ADD_ALL(&batch->spans, fillers->spans.items, fillers->spans.count);
}
