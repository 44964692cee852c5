#include "core/index/content.h"

#include <string.h>

#define COMPARE_STEP (32 * KIB)

int extent_decode(const struct item *item, uint64_t offset, struct extent *extent)
{
    *extent = (struct extent){.offset = offset, .size = item->span};
    if (item->value.size <= 1) {
        extent->shape = item->value.size ? SHAPE_ZEROS : SHAPE_HOLE;
        return 0;
    }
    struct reader reader = reader_of(item->value);
    extent->shape = SHAPE_CHUNK;
    extent->ref = ref_decode(&reader);
    if (reader.rest.size)
        extent->skip = reader_varint(&reader, BLOB_MAX);
    reader_require(&reader, extent->skip + extent->size <= BLOB_MAX);
    return reader_finish(&reader);
}

void extents_open(struct extents *extents, struct blobs *blobs, const struct content *content)
{
    extents->content = *content;
    extents->cursor.blobs = blobs;
    extents->cursor.depth = 0;
}

void extents_close(struct extents *extents)
{
    cursor_close(&extents->cursor);
}

int extents_approach(struct extents *extents, uint64_t offset)
{
    struct cursor *cursor = &extents->cursor;
    if (!cursor->depth || offset < cursor->offset) {
        TRY(cursor_open(cursor, cursor->blobs, TREE_SPANS, extents->content.ref));
        if (cursor->frames[0].node.span != extents->content.size) {
            cursor_close(cursor);
            return -ECORRUPT;
        }
    }
    while (cursor->offset + cursor_item(cursor)->span <= offset)
        cursor_next(cursor);
    return 0;
}

int extents_find(struct extents *extents, uint64_t offset, struct extent *extent)
{
    const struct content *content = &extents->content;
    struct cursor *cursor = &extents->cursor;
    if (offset >= content->size) {
        *extent = (struct extent){.offset = content->size, .size = INT64_MAX};
        return 0;
    }
    if (content->shape != SHAPE_TREE) {
        *extent = (struct extent){content->shape, 0, content->size, content->ref, 0};
        return 0;
    }
    for (;;) {
        TRY(extents_approach(extents, offset));
        if (!cursor_level(cursor))
            return extent_decode(cursor_item(cursor), cursor->offset, extent);
        TRY(cursor_descend(cursor));
    }
}

int extent_read(struct blobs *blobs, const struct extent *extent, uint64_t offset, uint8_t *out,
                size_t size)
{
    if (extent->shape == SHAPE_CHUNK)
        return blobs_read(blobs, extent->ref, extent->skip + (offset - extent->offset), out, size);
    memset(out, 0, size);
    return 0;
}

int content_read(struct blobs *blobs, const struct content *content, uint64_t offset, uint8_t *out,
                 size_t size)
{
    EXTENTS(extents, blobs, content);
    for (uint64_t at = offset; at < offset + size;) {
        struct extent extent;
        TRY(extents_find(&extents, at, &extent));
        uint64_t end = least(extent.offset + extent.size, offset + size);
        TRY(extent_read(blobs, &extent, at, out + (at - offset), end - at));
        at = end;
    }
    return 0;
}

/* Moves `at` past every subtree that both sides share there. */
static int skip_shared(struct extents *a, struct extents *b, uint64_t *at)
{
    if (a->content.shape != SHAPE_TREE || b->content.shape != SHAPE_TREE)
        return 0;
    while (*at < a->content.size) {
        TRY(extents_approach(a, *at));
        TRY(extents_approach(b, *at));
        unsigned a_level = cursor_level(&a->cursor), b_level = cursor_level(&b->cursor);
        if (!a_level || !b_level)
            break;
        const struct item *item = cursor_item(&a->cursor);
        if (a->cursor.offset == b->cursor.offset &&
            ref_equal(item->child, cursor_item(&b->cursor)->child))
            *at = a->cursor.offset + item->span;
        else
            TRY(cursor_descend(a_level >= b_level ? &a->cursor : &b->cursor));
    }
    return 0;
}

static bool is_whole_blob(struct blobs *blobs, const struct extent *extent)
{
    struct slot slot;
    return extent->shape == SHAPE_CHUNK && blobs_find(blobs, extent->ref.key, &slot) &&
           slot.size == extent->size;
}

/* Two blobs of one size differ if their names do, and old ones can be slow to read. Only a salt
 * could give the same bytes two names, and only the weak hash of the tests ever needs one. */
static bool surely_differ(struct blobs *blobs, const struct extent *a, const struct extent *b)
{
    return blobs->hash == hash_blob && a->offset == b->offset && a->size == b->size &&
           is_whole_blob(blobs, a) && is_whole_blob(blobs, b);
}

static int compare(struct blobs *blobs, struct extents *a, struct extents *b)
{
    AUTO_FREE uint8_t *buffer = NULL;
    for (uint64_t at = 0;;) {
        TRY(skip_shared(a, b, &at));
        if (at >= a->content.size)
            return 1;
        struct extent left, right;
        TRY(extents_find(a, at, &left));
        TRY(extents_find(b, at, &right));
        uint64_t size = least(left.offset + left.size, right.offset + right.size) - at;
        bool blank = left.shape != SHAPE_CHUNK && right.shape != SHAPE_CHUNK;
        bool shared = ref_equal(left.ref, right.ref) && left.shape == right.shape &&
                      left.offset - left.skip == right.offset - right.skip;
        if (!blank && !shared) {
            if (surely_differ(blobs, &left, &right))
                return 0;
            size = least(size, COMPARE_STEP);
            if (!buffer)
                buffer = malloc(2 * COMPARE_STEP);
            if (!buffer)
                return -ENOMEM;
            TRY(extent_read(blobs, &left, at, buffer, size));
            TRY(extent_read(blobs, &right, at, buffer + COMPARE_STEP, size));
            if (memcmp(buffer, buffer + COMPARE_STEP, size) != 0)
                return 0;
        }
        at += size;
    }
}

int content_equal(struct blobs *blobs, const struct content *a, const struct content *b)
{
    if (a->size != b->size)
        return 0;
    if (content_identical(a, b))
        return 1;
    EXTENTS(left, blobs, a);
    EXTENTS(right, blobs, b);
    int equal = compare(blobs, &left, &right);
    return unless_damage(equal);
}
