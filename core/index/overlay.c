#include "core/index/overlay.h"

#include <string.h>

#include "core/index/splice.h"

/* A run that has grown this long is not lengthened, which would copy it. */
#define RUN_GROWTH_MAX (128 * KIB)
#define RUN_OVERHEAD 64

/* The first run that ends after the offset. */
static size_t first_after(const struct overlay *overlay, uint64_t offset)
{
    size_t low = 0, high = overlay_run_count(overlay);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (run_end(overlay_run(overlay, middle)) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop_runs(struct overlay *overlay, size_t first, size_t end)
{
    if (first == end)
        return;
    for (size_t position = first; position < end; position++) {
        struct run *run = overlay_run(overlay, position);
        overlay->memory -= run->bytes.capacity + RUN_OVERHEAD;
        overlay->written -= run->bytes.size;
        bytes_free(&run->bytes);
    }
    memmove(overlay_run(overlay, first), overlay_run(overlay, end),
            (overlay_run_count(overlay) - end) * sizeof(struct run));
    overlay->runs.count -= end - first;
}

void overlay_reset(struct overlay *overlay, struct content content)
{
    drop_runs(overlay, 0, overlay_run_count(overlay));
    ARRAY_FREE(&overlay->runs);
    overlay->stored = content;
    overlay->size = content.size;
}

static int lengthen(struct overlay *overlay, struct run *run, struct view data)
{
    size_t capacity = run->bytes.capacity;
    bytes_put(&run->bytes, data.data, data.size);
    int error = bytes_status(&run->bytes);
    bytes_rewind(&run->bytes, run->bytes.size);
    overlay->memory += run->bytes.capacity - capacity;
    overlay->written += error ? 0 : data.size;
    return error;
}

/* Puts the bytes before the run at this position. */
static int fill_gap(struct overlay *overlay, size_t position, struct view data, uint64_t offset)
{
    struct run *before = position ? overlay_run(overlay, position - 1) : NULL;
    if (before && run_end(before) == offset && before->bytes.size + data.size <= RUN_GROWTH_MAX)
        return lengthen(overlay, before, data);
    struct run run = {.offset = offset};
    TRY(ARRAY_EXTEND(&overlay->runs, 1));
    int error = lengthen(overlay, &run, data);
    if (error) {
        overlay->runs.count--;
        return error;
    }
    struct run *gap = overlay_run(overlay, position);
    memmove(gap + 1, gap, (overlay->runs.count - 1 - position) * sizeof run);
    *gap = run;
    overlay->memory += RUN_OVERHEAD;
    return 0;
}

/* The runs that hold either end take their part in place, and one new run replaces all between. */
int overlay_write(struct overlay *overlay, struct view data, uint64_t offset)
{
    if (!data.size)
        return 0;
    uint64_t end = offset + data.size;
    /* The new run goes from `start` to `stop`, and replaces the runs from `first` up to `tail`. */
    uint64_t start = offset;
    uint64_t stop = end;
    size_t count = overlay_run_count(overlay);
    size_t head = first_after(overlay, offset);
    size_t first = head;
    if (head < count && overlay_run(overlay, head)->offset <= offset) {
        start = least(end, run_end(overlay_run(overlay, head)));
        first++;
    }
    size_t tail = greatest(first, first_after(overlay, end));
    if (tail < count)
        stop = least(end, overlay_run(overlay, tail)->offset);
    if (start < stop)
        TRY(fill_gap(overlay, first, (struct view){data.data + (start - offset), stop - start},
                     start));
    size_t added = overlay_run_count(overlay) - count;
    if (offset < start) {
        struct run *run = overlay_run(overlay, head);
        memcpy(run->bytes.data + (offset - run->offset), data.data, start - offset);
    }
    if (stop < end)
        memcpy(overlay_run(overlay, tail + added)->bytes.data, data.data + (stop - offset),
               end - stop);
    drop_runs(overlay, first + added, tail + added);
    overlay->size = greatest(overlay->size, end);
    return 0;
}

bool overlay_touches(const struct overlay *overlay, uint64_t offset, uint64_t size)
{
    size_t position = first_after(overlay, offset);
    return position < overlay_run_count(overlay) &&
           overlay_run(overlay, position)->offset < offset + size;
}

int overlay_read(const struct overlay *overlay, struct blobs *blobs, uint64_t offset, uint8_t *out,
                 size_t size)
{
    size_t position = first_after(overlay, offset);
    for (uint64_t at = offset, end = offset + size, stop; at < end; at = stop) {
        const struct run *run =
            position < overlay_run_count(overlay) ? overlay_run(overlay, position) : NULL;
        if (run && run->offset <= at) {
            stop = least(end, run_end(run));
            memcpy(out + (at - offset), run->bytes.data + (at - run->offset), stop - at);
            position++;
        } else {
            stop = run ? least(end, run->offset) : end;
            TRY(content_read(blobs, &overlay->stored, at, out + (at - offset), stop - at));
        }
    }
    return 0;
}

int overlay_truncate(struct overlay *overlay, struct blobs *blobs, uint64_t size)
{
    if (size < overlay->stored.size) {
        SPLICE(splice, blobs);
        EXTENTS(stored, blobs, &overlay->stored);
        TRY(splice_range(&splice, &stored, 0, size, true));
        TRY(splice_finish(&splice, &overlay->stored));
    }
    size_t position = first_after(overlay, size);
    if (position < overlay_run_count(overlay) && overlay_run(overlay, position)->offset < size) {
        struct run *run = overlay_run(overlay, position++);
        overlay->written -= run_end(run) - size;
        run->bytes.size = size - run->offset;
    }
    drop_runs(overlay, position, overlay_run_count(overlay));
    overlay->size = size;
    return 0;
}

int overlay_paste(struct overlay *overlay, struct blobs *blobs, uint64_t offset,
                  const struct content *source, uint64_t source_offset, uint64_t size)
{
    struct content result = *source;
    if (offset || source_offset || size != source->size || size < overlay->size) {
        SPLICE(splice, blobs);
        EXTENTS(stored, blobs, &overlay->stored);
        EXTENTS(pasted, blobs, source);
        TRY(splice_range(&splice, &stored, 0, offset, false));
        TRY(splice_range(&splice, &pasted, source_offset, source_offset + size,
                         offset + size >= overlay->size));
        TRY(splice_range(&splice, &stored, offset + size, overlay->size, true));
        TRY(splice_finish(&splice, &result));
    }
    overlay_reset(overlay, result);
    return 0;
}
