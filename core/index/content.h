/* The bytes of an area, as a sequence of extents: chunks, holes, and runs of zeros. */
#ifndef TRACTFS_CONTENT_H
#define TRACTFS_CONTENT_H

#include "core/index/tree.h"

enum shape {
    SHAPE_HOLE,
    SHAPE_ZEROS, /* reads as a hole does, and counts as written */
    SHAPE_CHUNK,
    SHAPE_TREE
};

/* Zeroed is empty. Content of one extent needs no tree. */
struct content {
    enum shape shape;
    struct ref ref;
    uint64_t size, filled;
};

struct extent {
    enum shape shape; /* never a tree */
    uint64_t offset, size;
    struct ref ref;
    uint32_t skip; /* the bytes of the chunk that come before the extent */
};

static inline bool content_identical(const struct content *a, const struct content *b)
{
    return a->shape == b->shape && a->size == b->size && ref_equal(a->ref, b->ref);
}

int extent_decode(const struct item *item, uint64_t offset, struct extent *extent);

/* Finds extents by offset; quick when the offsets rise. */
struct extents {
    struct content content;
    struct cursor cursor;
};

#define EXTENTS(name, store_blobs, of_content)                                                     \
    AUTO(extents_close) struct extents name;                                                       \
    extents_open(&(name), (store_blobs), (of_content))

void extents_open(struct extents *extents, struct blobs *blobs, const struct content *content);
void extents_close(struct extents *extents);
/* Gives the extent that holds the offset. Beyond the content lies one endless hole. */
int extents_find(struct extents *extents, uint64_t offset, struct extent *extent);
/* For a tree: moves the cursor to the highest item that it has reached and that holds the offset.
 */
int extents_approach(struct extents *extents, uint64_t offset);

/* `offset` counts from the start of the area. */
int extent_read(struct blobs *blobs, const struct extent *extent, uint64_t offset, uint8_t *out,
                size_t size);
int content_read(struct blobs *blobs, const struct content *content, uint64_t offset, uint8_t *out,
                 size_t size);
/* 1 if the bytes are equal, else 0. Reads only where the chunks differ. Damage counts as unequal.
 */
int content_equal(struct blobs *blobs, const struct content *a, const struct content *b);

#endif
