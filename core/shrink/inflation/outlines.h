/* Finding one's way in an area that is too large for a batch.
 *
 * A stream can only be read from its start, and a batch has room for some tens of megabytes. So
 * such an area is read through once, and cut into *stretches*. Each keeps what the scanner needs to
 * go on from there, and a summary of its plain bytes. A batch then takes a portion of the old
 * version, and only those stretches of the live one that are like it, wherever they stand. */
#ifndef TRACTFS_INFLATION_OUTLINES_H
#define TRACTFS_INFLATION_OUTLINES_H

#include "core/shrink/inflation/ranges.h"

#define STRETCH_USUAL (2 * MIB)
/* An area gets an outline if a scan would go through more than so many usual stretches. */
#define STRETCHES_UNOUTLINED 8
/* Each holds a window of 32 KiB. In a larger area they are longer. */
#define STRETCHES_MAX 128
#define LIVE_OUTLINES 3

struct stretch {
    struct scanner before;
    /* Where its first segment ends. That one is only the window of the next, so a scan from
     * `before` serves the ranges from here on. 0 in the first stretch. */
    uint64_t start;
    struct summary summary;
    bool is_wanted, is_scanned; /* by the batch in hand */
};

struct outline {
    uint64_t name; /* a hash of the content and the ranges; 0 if it is not whole */
    struct content content;
    struct changed_ranges ranges;
    ARRAY(struct stretch) stretches; /* none if the ranges touch no stream */
};

/* Those that a pass used last. Set `stretch_size`. */
struct outlines {
    uint64_t stretch_size;
    struct outline old, live[LIVE_OUTLINES];
};

void outlines_free(struct outlines *outlines);
bool needs_outline(const struct pace *pace, const struct changed_ranges *ranges);
/* Does nothing if it is the outline of these already. */
int outline_make(struct outline *outline, struct pace *pace, const struct content *content,
                 const struct changed_ranges *ranges);
/* The stretches that hold the bytes from `start` to before `end`. */
struct index_range outline_find(const struct outline *outline, uint64_t start, uint64_t end);
/* Marks as wanted the live stretches that are most like that part of the old area. */
void outline_match(struct outline *live, const struct outline *old, struct index_range part);

#endif
