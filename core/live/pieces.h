/* A stretch of an area, decoded and verified, in a few pieces. A piece is part of a buffer, or of a
 * decoded group that is kept alive for it, which saves copying the bytes. Not locked. */
#ifndef TRACTFS_PIECES_H
#define TRACTFS_PIECES_H

#include "core/index/content.h"

#define PIECES_MAX 4

struct pieces {
    uint8_t *buffer; /* the caller's, with room for the whole stretch */
    size_t size;     /* of all the pieces */
    struct blob items[PIECES_MAX];
    size_t count;
};

void pieces_empty(struct pieces *pieces);

/* Each adds the next `size` bytes, which lie in the extent at `offset` of the area. The second
 * keeps the chunk's group alive instead of copying from it, if there is a piece to spare. */
int pieces_copy(struct pieces *pieces, struct blobs *blobs, const struct extent *extent,
                uint64_t offset, size_t size);
int pieces_refer(struct pieces *pieces, struct blobs *blobs, const struct extent *extent,
                 uint64_t offset, size_t size);

/* Gives where the range of the stretch lies, in at most PIECES_MAX views, and returns how many. */
size_t pieces_views(const struct pieces *pieces, size_t offset, size_t size, struct view *views);

#endif
