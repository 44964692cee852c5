/* What lies between a chunk's streams, but for runs of zeros, as one piece.
 *
 * A game that rewrites streams in place leaves the ends of older ones behind. Those cannot be
 * compressed, and last through many versions, so they must be shared as the plain bytes are. */
#ifndef TRACTFS_FILLERS_H
#define TRACTFS_FILLERS_H

#include "core/shrink/inflation/batch.h"

/* Set the first three. */
struct fillers {
    struct batch *batch;
    uint32_t area;
    const struct spans *streams; /* what the area's segments give */

    size_t passed;      /* of those, how many end before the chunk in hand */
    struct spans spans; /* of the fillers */
    struct bytes chunk, data;
    uint32_t last_piece;
};

void fillers_free(struct fillers *fillers);
/* Adds the fillers of the chunks in the range. Ranges come in rising order. */
int fillers_find(struct fillers *fillers, uint64_t start, uint64_t end);
/* Gives the area its spans: those of the streams and of the fillers. */
int fillers_finish(struct fillers *fillers);

#endif
