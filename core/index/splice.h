/* Makes new content from ranges of old content, new chunks and gaps, front to back. */
#ifndef TRACTFS_SPLICE_H
#define TRACTFS_SPLICE_H

#include "core/index/content.h"

struct splice {
    struct builder builder;
    struct extent held; /* the last extent, which the next may still lengthen */
    uint64_t size;
};

#define SPLICE(name, store_blobs)                                                                  \
    AUTO(splice_free) struct splice name = {.builder = {.blobs = (store_blobs), .kind = TREE_SPANS}}

void splice_free(struct splice *splice);
/* The extent's own offset is ignored. */
int splice_extent(struct splice *splice, const struct extent *extent);
/* Shares a range without reading its chunks. `last` says that nothing will follow it. */
int splice_range(struct splice *splice, struct extents *source, uint64_t start, uint64_t end,
                 bool last);
int splice_finish(struct splice *splice, struct content *content);

#endif
