#include "core/live/pieces.h"

#include <assert.h>
#include <string.h>

void pieces_empty(struct pieces *pieces)
{
    for (size_t i = 0; i < pieces->count; i++)
        blob_release(&pieces->items[i]);
    pieces->count = 0;
    pieces->size = 0;
}

/* Whether the bytes follow those of the last piece in memory. */
static bool continues_last(const struct pieces *pieces, const struct blob *bytes)
{
    if (!pieces->count)
        return false;
    const struct blob *last = &pieces->items[pieces->count - 1];
    return last->owner == bytes->owner && last->data.data + last->data.size == bytes->data.data;
}

/* Takes a reference of its own. */
static void add(struct pieces *pieces, struct blob bytes)
{
    pieces->size += bytes.data.size;
    if (continues_last(pieces, &bytes)) {
        pieces->items[pieces->count - 1].data.size += bytes.data.size;
        return;
    }
    assert(pieces->count < PIECES_MAX);
    pieces->items[pieces->count] = bytes;
    pieces->count++;
    if (bytes.owner)
        decoded_retain(bytes.owner);
}

static void add_from_buffer(struct pieces *pieces, size_t size)
{
    add(pieces, (struct blob){.data = {pieces->buffer + pieces->size, size}});
}

int pieces_copy(struct pieces *pieces, struct blobs *blobs, const struct extent *extent,
                uint64_t offset, size_t size)
{
    TRY(extent_read(blobs, extent, offset, pieces->buffer + pieces->size, size));
    add_from_buffer(pieces, size);
    return 0;
}

int pieces_refer(struct pieces *pieces, struct blobs *blobs, const struct extent *extent,
                 uint64_t offset, size_t size)
{
    AUTO_BLOB struct blob chunk = {0};
    TRY(blobs_get(blobs, extent->ref, &chunk));
    uint64_t skip = extent->skip + (offset - extent->offset);
    if (skip + size > chunk.data.size)
        return -ECORRUPT;
    struct blob wanted = {{chunk.data.data + skip, size}, chunk.owner};
    /* The last piece is kept for the buffer, which can take all the rest. */
    if (continues_last(pieces, &wanted) || pieces->count + 1 < PIECES_MAX) {
        add(pieces, wanted);
        return 0;
    }
    memcpy(pieces->buffer + pieces->size, wanted.data.data, size);
    add_from_buffer(pieces, size);
    return 0;
}

size_t pieces_views(const struct pieces *pieces, size_t offset, size_t size, struct view *views)
{
    assert(offset + size <= pieces->size);
    size_t count = 0;
    size_t start = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        struct view piece = pieces->items[i].data;
        size_t from = greatest(start, offset);
        size_t to = least(start + piece.size, offset + size);
        if (from < to) {
            views[count] = (struct view){piece.data + (from - start), to - from};
            count++;
        }
        start += piece.size;
    }
    return count;
}
