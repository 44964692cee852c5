#include "core/shrink/likeness.h"

#include "core/base/array.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"

void likeness_free(struct likeness *likeness)
{
    free(likeness->sketches);
    compressor_free(&likeness->compressor);
    bytes_free(&likeness->dictionary);
    bytes_free(&likeness->packed);
}

int likeness_fetch(const struct likeness *likeness, uint32_t slot, struct blob *blob)
{
    struct slot found;
    *blob = (struct blob){0};
    if (!blobs_slot(likeness->blobs, slot, &found))
        return 0;
    int error = blobs_fetch(likeness->blobs, found.key, blob);
    return unless_damage(error);
}

/* Group by group, so that each is decoded once however small the cache is. */
static int take_sketches(struct likeness *likeness, const struct graph *graph, struct pace *pace)
{
    AUTO_ARRAY ARRAY(uint64_t) order = {0};
    for (uint32_t slot = 1; slot < graph->slot_end; slot++) {
        uint64_t home_and_slot = (uint64_t)graph->home_of.items[slot] << 32 | slot;
        if (graph->survey->states[slot] & BLOB_MOVING)
            TRY(ARRAY_ADD(&order, &home_and_slot));
    }
    ARRAY_SORT(&order, order_uint64);
    for (size_t i = 0; i < order.count; i++) {
        uint32_t slot = (uint32_t)order.items[i];
        AUTO_BLOB struct blob blob = {0};
        TRY(pace_report(pace, "comparing", i, order.count));
        TRY(likeness_fetch(likeness, slot, &blob));
        if (blob.data.size)
            likeness->sketches[slot] = sketch_of(blob.data);
    }
    return 0;
}

int likeness_init(struct likeness *likeness, const struct graph *graph, struct pace *pace)
{
    likeness->blobs = store_blobs(pace->store);
    likeness->sketches = calloc(graph->slot_end, sizeof *likeness->sketches);
    return likeness->sketches ? take_sketches(likeness, graph, pace) : -ENOMEM;
}

size_t likeness_size_beside(struct likeness *likeness, struct view data, const uint32_t *slots,
                            size_t count)
{
    bytes_rewind(&likeness->dictionary, 0);
    for (size_t i = 0; i < count; i++) {
        AUTO_BLOB struct blob blob = {0};
        if (likeness_fetch(likeness, slots[i], &blob) == 0)
            bytes_put(&likeness->dictionary, blob.data.data, blob.data.size);
    }
    struct view dictionary = bytes_view(&likeness->dictionary);
    size_t size = data.size;
    if (codec_lz4(&likeness->compressor, dictionary, data, size, &likeness->packed) == 0)
        size = likeness->packed.size;
    if (codec_long_matches(dictionary, data, size, false, &likeness->packed) == 0)
        size = likeness->packed.size;
    return size;
}
