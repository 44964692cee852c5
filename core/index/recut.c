/* Turning an overlay's runs into chunks. Cutting starts at the stored chunk that a run begins in,
 * and stops once a new boundary meets an old one, so a small write stores only its surroundings. */
#include <string.h>

#include "core/index/chunker.h"
#include "core/index/overlay.h"
#include "core/index/splice.h"

/* Stored chunks to take in after a run, in the hope of meeting an old boundary. */
#define SLACK_CHUNKS 2
#define ZERO_RUN_MIN (8 * KIB)
#define BULK_MIN (512 * KIB)
/* How far from its expected place a chunk of the past is looked for. */
#define DRIFT_REACH (48 * KIB)

struct recut {
    struct overlay *overlay;
    struct blobs *blobs;
    struct splice *splice; /* its size is where the window starts */
    struct extents *stored, *past;
    struct bytes window; /* taken in and not yet cut */
    size_t next_run;
    bool after_zeros, bulk;
    int64_t drift; /* from an offset here to the like one in the past */
};

struct neighbourhood {
    struct extent extents[24];
    size_t count;
};

static uint64_t fed(const struct recut *recut)
{
    return recut->splice->size + recut->window.size;
}

/* Damage in the past costs only a delta. */
static void survey_past(struct recut *recut, uint64_t start, uint64_t end,
                        struct neighbourhood *near)
{
    near->count = 0;
    end = least(end + DRIFT_REACH, recut->past->content.size);
    for (uint64_t at = start - least(start, DRIFT_REACH);
         at < end && near->count < COUNT_OF(near->extents);) {
        struct extent *extent = &near->extents[near->count];
        if (extents_find(recut->past, at, extent) < 0)
            return;
        if (extent->offset <= start)
            builder_follow(&recut->splice->builder, &recut->past->cursor);
        at = extent->offset + extent->size;
        near->count += extent->shape == SHAPE_CHUNK;
    }
}

static int emit_chunk(struct recut *recut, struct view data)
{
    uint64_t offset = recut->splice->size;
    struct extent chunk = {.shape = SHAPE_ZEROS, .size = data.size};
    if (view_is_zeros(data))
        return splice_extent(recut->splice, &chunk);

    int64_t drifted = (int64_t)offset + recut->drift;
    uint64_t start = drifted < 0 ? 0 : drifted, end = start + data.size;
    struct neighbourhood near;
    survey_past(recut, start, end, &near);
    struct hint hint = {.follows = recut->splice->held.ref.key};
    for (size_t i = 0; i < near.count && hint.base_count < HINT_BASES; i++) {
        const struct extent *old = &near.extents[i];
        uint64_t from = greatest(old->offset, start), to = least(old->offset + old->size, end);
        if (from < to && to - from > least(data.size, old->size) / 16)
            hint.bases[hint.base_count++] = old->ref.key;
    }
    hint.bulk = recut->bulk && !hint.base_count;
    chunk.shape = SHAPE_CHUNK;
    TRY(blobs_put(recut->blobs, data, &hint, &chunk.ref));
    for (size_t i = 0; i < near.count; i++)
        if (ref_equal(near.extents[i].ref, chunk.ref))
            recut->drift = (int64_t)(near.extents[i].offset - offset);
    return splice_extent(recut->splice, &chunk);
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
static int emit_whole(struct recut *recut, struct view *data)
{
    while (data->size) {
        size_t size = leading_zeros(*data);
        recut->after_zeros = size >= (recut->after_zeros ? 1 : ZERO_RUN_MIN);
        if (!recut->after_zeros && !(size = chunker_cut(*data)))
            break;
        TRY(emit_chunk(recut, (struct view){data->data, size}));
        *data = (struct view){data->data + size, data->size - size};
    }
    return 0;
}

static int cut_window(struct recut *recut)
{
    struct view rest = bytes_view(&recut->window);
    TRY(bytes_status(&recut->window));
    TRY(emit_whole(recut, &rest));
    if (rest.size)
        memmove(recut->window.data, rest.data, rest.size);
    recut->window.size = rest.size;
    return 0;
}

/* Cuts straight from the run once the window holds nothing from before it. */
static int feed_run(struct recut *recut, const struct run *run)
{
    struct view rest = bytes_view(&run->bytes);
    if (recut->window.size) {
        size_t step = least(rest.size, CHUNK_MAX);
        bytes_put(&recut->window, rest.data, step);
        TRY(cut_window(recut));
        if (step == rest.size)
            return 0;
        size_t taken = recut->splice->size - run->offset;
        rest = (struct view){rest.data + taken, rest.size - taken};
        recut->window.size = 0;
    }
    TRY(emit_whole(recut, &rest));
    bytes_put(&recut->window, rest.data, rest.size);
    return bytes_status(&recut->window);
}

/* Returns 0 if the chunk is damaged, which then stays as it is around the new bytes. */
static int feed_stored(struct recut *recut, const struct extent *extent, uint64_t end)
{
    uint64_t at = fed(recut);
    uint8_t *room = bytes_room(&recut->window, end - at);
    int error = room ? extent_read(recut->blobs, extent, at, room, end - at) : -ENOMEM;
    if (error)
        return error == -EIO ? 0 : error;
    recut->window.size += end - at;
    TRY(cut_window(recut));
    return 1;
}

static const struct run *next_run(const struct recut *recut)
{
    bool any = recut->next_run < overlay_run_count(recut->overlay);
    return any ? overlay_run(recut->overlay, recut->next_run) : NULL;
}

/* Shares what lies before the next run, and takes in the start of the chunk that it continues. */
static int approach_run(struct recut *recut)
{
    uint64_t start = next_run(recut)->offset, done = recut->splice->size;
    struct extent extent;
    EXTENTS(probe, recut->blobs, &recut->overlay->stored);
    TRY(extents_find(&probe, start, &extent));
    if (extent.shape != SHAPE_CHUNK && extent.offset == start && start)
        TRY(extents_find(&probe, start - 1, &extent));
    uint64_t from = extent.shape == SHAPE_CHUNK ? greatest(extent.offset, done) : start;
    TRY(splice_range(recut->splice, recut->stored, done, from, false));
    recut->after_zeros = recut->splice->held.size && recut->splice->held.shape == SHAPE_ZEROS;
    if (from == start)
        return 0;
    int read = feed_stored(recut, &extent, start);
    return read ? read : splice_range(recut->splice, recut->stored, from, start, false);
}

/* Goes through one run and all that follow closely. The window may be left holding a last chunk. */
static int cut_stretch(struct recut *recut)
{
    TRY(approach_run(recut));
    for (unsigned slack = 0;;) {
        const struct run *run = next_run(recut);
        if (run && run->offset == fed(recut)) {
            TRY(feed_run(recut, run));
            recut->next_run++;
            slack = 0;
            continue;
        }
        struct extent extent;
        int error = extents_find(recut->stored, fed(recut), &extent);
        if (error)
            return error == -EIO ? 0 : error;
        if (extent.shape != SHAPE_CHUNK ||
            (extent.offset == fed(recut) && (!recut->window.size || ++slack > SLACK_CHUNKS)))
            return 0;
        uint64_t end = least(extent.offset + extent.size, run ? run->offset : UINT64_MAX);
        int read = feed_stored(recut, &extent, end);
        if (read <= 0)
            return read;
    }
}

static void recut_free(struct recut *recut)
{
    bytes_free(&recut->window);
}

int overlay_cut(struct overlay *overlay, struct blobs *blobs, const struct content *past,
                bool more_to_come)
{
    if (overlay_is_cut(overlay))
        return 0;
    SPLICE(splice, blobs);
    EXTENTS(stored, blobs, &overlay->stored);
    EXTENTS(before, blobs, past ? past : &overlay->stored);
    AUTO(recut_free)
    struct recut recut = {.overlay = overlay,
                          .blobs = blobs,
                          .splice = &splice,
                          .stored = &stored,
                          .past = &before,
                          .bulk = past && overlay->size >= BULK_MIN};
    while (next_run(&recut)) {
        TRY(cut_stretch(&recut));
        if (more_to_come && fed(&recut) == overlay->size)
            break;
        if (recut.window.size)
            TRY(emit_chunk(&recut, bytes_view(&recut.window)));
        recut.window.size = 0;
    }
    if (!recut.window.size)
        TRY(splice_range(&splice, &stored, splice.size, overlay->size, true));
    struct overlay result = {.size = overlay->size};
    int error = splice_finish(&splice, &result.stored);
    if (!error)
        error = overlay_write(&result, bytes_view(&recut.window), result.stored.size);
    overlay_reset(error ? &result : overlay, (struct content){0});
    if (!error)
        *overlay = result;
    return error;
}
