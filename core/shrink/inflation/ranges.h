/* The parts of an area that differ from its other versions, and going through their streams. */
#ifndef TRACTFS_INFLATION_RANGES_H
#define TRACTFS_INFLATION_RANGES_H

#include "core/shrink/inflation/batch.h"

/* Bytes that changed, and where the search for the streams that hold them starts. */
struct changed_range {
    uint64_t search_from, start, end;
};

struct changed_ranges {
    struct changed_range *items;
    size_t count;
};

/* Those of the whole version, whichever portion of it this is. */
int ranges_of_old(const struct versions *versions, const struct old_version *version,
                  struct changed_ranges *ranges);
/* Where the area differs from the first or the last of the `count` older ones, or all of it if
 * there are none. */
int ranges_of_live(struct blobs *blobs, const struct content *live, const struct content *older,
                   size_t count, struct changed_ranges *ranges);
/* Appends to `part` what the ranges have from `start` to before `end`. */
int ranges_clip(const struct changed_ranges *ranges, uint64_t start, uint64_t end,
                struct changed_ranges *part);
/* How many bytes a scan of them goes through. */
uint64_t ranges_searched(const struct changed_ranges *ranges);

/* Goes through the segments of the streams that touch any of some ranges. Zeroed starts at the
 * area's first byte. */
struct ranged_scan {
    struct area_source area;
    struct scanner scanner;
    const struct changed_range *range, *end;
    bool touches; /* the last segment overlaps a range */
};

void ranged_scan_free(struct ranged_scan *scan);
void ranged_scan_start(struct ranged_scan *scan, struct pace *pace, const struct content *content,
                       const struct changed_ranges *ranges);
/* Returns whether there is a segment. With `to_its_end` it follows the stream in hand past the
 * ranges. */
int ranged_scan_next(struct ranged_scan *scan, bool to_its_end);

#endif
