/* Content that is being written: stored extents, with the bytes written since laid over them. */
#ifndef TRACTFS_OVERLAY_H
#define TRACTFS_OVERLAY_H

#include "core/index/content.h"

struct run {
    uint64_t offset;
    struct bytes bytes;
};

/* Zeroed is empty. A call that fails changes nothing. */
struct overlay {
    struct content stored;
    uint64_t size;          /* at least that of `stored`; the rest is a hole, under any runs */
    ARRAY(struct run) runs; /* in order; they may touch but never overlap */
    size_t memory;          /* that the runs take */
    size_t written;         /* bytes in the runs */
};

static inline size_t overlay_run_count(const struct overlay *overlay)
{
    return overlay->runs.count;
}

static inline struct run *overlay_run(const struct overlay *overlay, size_t position)
{
    return overlay->runs.items + position;
}

static inline uint64_t run_end(const struct run *run)
{
    return run->offset + run->bytes.size;
}

static inline bool overlay_is_chunked(const struct overlay *overlay)
{
    return !overlay->runs.count && overlay->size == overlay->stored.size;
}

/* How much of the range the overlay has. */
static inline size_t overlay_clamp(const struct overlay *overlay, size_t size, uint64_t offset)
{
    return offset < overlay->size ? least(size, overlay->size - offset) : 0;
}

/* Frees the runs, and makes the overlay exactly this content. */
void overlay_reset(struct overlay *overlay, struct content content);
int overlay_write(struct overlay *overlay, struct view data, uint64_t offset);
/* Whether any run lies in the range. */
bool overlay_touches(const struct overlay *overlay, uint64_t offset, uint64_t size);
int overlay_read(const struct overlay *overlay, struct blobs *blobs, uint64_t offset, uint8_t *out,
                 size_t size);
int overlay_truncate(struct overlay *overlay, struct blobs *blobs, uint64_t size);

/* Splits the runs into chunks and stores them, as deltas against `past` if it is not NULL and
 * against what they overwrite otherwise. With `more_to_come`, an unfinished last chunk stays a run.
 */
int overlay_chunk(struct overlay *overlay, struct blobs *blobs, const struct content *past,
                  bool more_to_come);

/* The same for all of an area's bytes at once, with no overlay and no copy. */
int content_store(struct blobs *blobs, struct view data, const struct content *past,
                  struct content *content);

/* In an overlay that is chunked, replaces a range with one of `source`, by sharing. */
int overlay_paste(struct overlay *overlay, struct blobs *blobs, uint64_t offset,
                  const struct content *source, uint64_t source_offset, uint64_t size);

#endif
