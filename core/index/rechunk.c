/* Turning an overlay's runs into chunks. Chunking starts at the stored chunk that a run begins in,
 * and stops once a new boundary meets an old one, so a small write stores only its surroundings. */
#include <string.h>

#include "core/base/locks.h"
#include "core/index/chunker.h"
#include "core/index/overlay.h"
#include "core/index/past.h"
#include "core/index/splice.h"

/* Stored chunks to take in after a run, in the hope of meeting an old boundary. */
#define SLACK_CHUNKS 2
#define ZERO_RUN_MIN (8 * KIB)

struct rechunk {
    struct overlay *overlay;
    struct blobs *blobs;
    struct splice *splice; /* its size is where the window starts */
    struct extents *stored;
    struct past *past;
    struct bytes window; /* taken in and not yet chunked */
    size_t next_run;
    bool after_zeros;
};

static uint64_t fed(const struct rechunk *rechunk)
{
    return rechunk->splice->size + rechunk->window.size;
}

static int emit_chunk(struct rechunk *rechunk, struct view data)
{
    uint64_t offset = rechunk->splice->size;
    struct extent chunk = {.shape = SHAPE_ZEROS, .size = data.size};
    if (view_is_zeros(data))
        return splice_extent(rechunk->splice, &chunk);

    struct hint hint = {.follows = rechunk->splice->held.ref.key};
    past_guide(rechunk->past, offset, data.size, &hint, &rechunk->splice->builder);
    chunk.shape = SHAPE_CHUNK;
    TRY(blobs_put(rechunk->blobs, data, &hint, &chunk.ref));
    past_note_chunk(rechunk->past, offset, chunk.ref);
    return splice_extent(rechunk->splice, &chunk);
}

static size_t leading_zeros(struct view data)
{
    size_t count = 0;
    while (count + KIB <= data.size && view_is_zeros((struct view){data.data + count, KIB}))
        count += KIB;
    while (count < data.size && !data.data[count])
        count++;
    return count;
}

/* Emits every whole chunk at the start of the data, and leaves the rest in it. */
static int emit_whole(struct rechunk *rechunk, struct view *data)
{
    while (data->size) {
        size_t size = leading_zeros(*data);
        /* A run of zeros that has begun goes on however short the rest is. */
        size_t shortest_run = rechunk->after_zeros ? 1 : ZERO_RUN_MIN;
        rechunk->after_zeros = size >= shortest_run;
        if (!rechunk->after_zeros)
            size = past_next_boundary(rechunk->past, *data, rechunk->splice->size);
        if (!size)
            break;
        TRY(emit_chunk(rechunk, (struct view){data->data, size}));
        *data = (struct view){data->data + size, data->size - size};
    }
    return 0;
}

static int chunk_window(struct rechunk *rechunk)
{
    struct view rest = bytes_view(&rechunk->window);
    TRY(bytes_status(&rechunk->window));
    TRY(emit_whole(rechunk, &rest));
    if (rest.size)
        memmove(rechunk->window.data, rest.data, rest.size);
    rechunk->window.size = rest.size;
    return 0;
}

/* Chunks straight from the run once the window holds nothing from before it. */
static int feed_run(struct rechunk *rechunk, const struct run *run)
{
    struct view rest = bytes_view(&run->bytes);
    if (rechunk->window.size) {
        size_t step = least(rest.size, CHUNK_MAX);
        bytes_put(&rechunk->window, rest.data, step);
        TRY(chunk_window(rechunk));
        if (step == rest.size)
            return 0;
        size_t taken = rechunk->splice->size - run->offset;
        rest = (struct view){rest.data + taken, rest.size - taken};
        rechunk->window.size = 0;
    }
    TRY(emit_whole(rechunk, &rest));
    bytes_put(&rechunk->window, rest.data, rest.size);
    return bytes_status(&rechunk->window);
}

/* Returns 0 if the chunk is damaged, which then stays as it is around the new bytes. */
static int feed_stored(struct rechunk *rechunk, const struct extent *extent, uint64_t end)
{
    uint64_t at = fed(rechunk);
    uint8_t *room = bytes_room(&rechunk->window, end - at);
    int error = room ? extent_read(rechunk->blobs, extent, at, room, end - at) : -ENOMEM;
    if (error)
        return unless_damage(error);
    rechunk->window.size += end - at;
    TRY(chunk_window(rechunk));
    return 1;
}

static const struct run *next_run(const struct rechunk *rechunk)
{
    bool any = rechunk->next_run < overlay_run_count(rechunk->overlay);
    return any ? overlay_run(rechunk->overlay, rechunk->next_run) : NULL;
}

/* Shares what lies before the next run, and takes in the start of the chunk that it continues. */
static int approach_run(struct rechunk *rechunk)
{
    uint64_t start = next_run(rechunk)->offset, done = rechunk->splice->size;
    struct extent extent;
    EXTENTS(probe, rechunk->blobs, &rechunk->overlay->stored);
    TRY(extents_find(&probe, start, &extent));
    if (extent.shape != SHAPE_CHUNK && extent.offset == start && start)
        TRY(extents_find(&probe, start - 1, &extent));
    uint64_t from = extent.shape == SHAPE_CHUNK ? greatest(extent.offset, done) : start;
    TRY(splice_range(rechunk->splice, rechunk->stored, done, from, false));
    rechunk->after_zeros = rechunk->splice->held.size && rechunk->splice->held.shape == SHAPE_ZEROS;
    if (from == start)
        return 0;
    int read = feed_stored(rechunk, &extent, start);
    return read ? read : splice_range(rechunk->splice, rechunk->stored, from, start, false);
}

/* Goes through one run and all that follow closely. The window may be left holding a last chunk. */
static int chunk_stretch(struct rechunk *rechunk)
{
    TRY(approach_run(rechunk));
    for (unsigned slack = 0;;) {
        const struct run *run = next_run(rechunk);
        if (run && run->offset == fed(rechunk)) {
            TRY(feed_run(rechunk, run));
            rechunk->next_run++;
            slack = 0;
            continue;
        }
        struct extent extent;
        int error = extents_find(rechunk->stored, fed(rechunk), &extent);
        if (error)
            return unless_damage(error);
        if (extent.shape != SHAPE_CHUNK)
            return 0;
        if (extent.offset == fed(rechunk)) {
            bool boundaries_met = !rechunk->window.size;
            if (boundaries_met || slack == SLACK_CHUNKS)
                return 0;
            slack++;
        }
        uint64_t end = least(extent.offset + extent.size, run ? run->offset : UINT64_MAX);
        int read = feed_stored(rechunk, &extent, end);
        if (read <= 0)
            return read;
    }
}

static void rechunk_free(struct rechunk *rechunk)
{
    bytes_free(&rechunk->window);
}

int overlay_chunk(struct overlay *overlay, struct blobs *blobs, const struct content *past,
                  bool more_to_come)
{
    assert_no_store_lock();
    if (overlay_is_chunked(overlay))
        return 0;
    SPLICE(splice, blobs);
    EXTENTS(stored, blobs, &overlay->stored);
    PAST(before, blobs, past ? past : &overlay->stored);
    AUTO(rechunk_free)
    struct rechunk rechunk = {
        .overlay = overlay, .blobs = blobs, .splice = &splice, .stored = &stored, .past = &before};
    while (next_run(&rechunk)) {
        TRY(chunk_stretch(&rechunk));
        if (more_to_come && fed(&rechunk) == overlay->size)
            break;
        if (rechunk.window.size)
            TRY(emit_chunk(&rechunk, bytes_view(&rechunk.window)));
        rechunk.window.size = 0;
    }
    if (!rechunk.window.size)
        TRY(splice_range(&splice, &stored, splice.size, overlay->size, true));
    struct overlay result = {.size = overlay->size};
    int error = splice_finish(&splice, &result.stored);
    if (!error)
        error = overlay_write(&result, bytes_view(&rechunk.window), result.stored.size);
    if (error) {
        overlay_reset(&result, (struct content){0});
        return error;
    }
    overlay_reset(overlay, (struct content){0});
    *overlay = result;
    return 0;
}

int content_store(struct blobs *blobs, struct view data, const struct content *past,
                  struct content *content)
{
    SPLICE(splice, blobs);
    PAST(before, blobs, past);
    struct rechunk rechunk = {.blobs = blobs, .splice = &splice, .past = &before};
    TRY(emit_whole(&rechunk, &data));
    if (data.size)
        TRY(emit_chunk(&rechunk, data));
    return splice_finish(&splice, content);
}
