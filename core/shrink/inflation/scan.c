#include "core/shrink/inflation/scan.h"

#include "core/shrink/inflation/fillers.h"
#include "core/shrink/inflation/streams.h"

/* A change inside a stream changes all the rest of it. So a stream that starts much further back
 * than the change is long has most of its bytes shared already. */
#define MARGIN_MIN (24 * KIB)
#define MARGIN_TIMES 4
#define LIVE_SCAN_MAX (256 * MIB)

/* Bytes that changed, and where the search for the streams that hold them starts. */
struct changed_range {
    uint64_t search_from, start, end;
};

struct changed_ranges {
    struct changed_range *items;
    size_t count;
};

static int add_range(struct changed_ranges *ranges, uint64_t start, uint64_t size)
{
    struct changed_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    struct changed_range range = {0, start, start + size};
    bool extends_last = last && last->end == start;
    if (extends_last)
        range.start = last->start;
    uint64_t margin = greatest(MARGIN_MIN, MARGIN_TIMES * (range.end - range.start));
    range.search_from = range.start - least(range.start, margin);
    if (!extends_last)
        return ARRAY_ADD(ranges, &range);
    *last = range;
    return 0;
}

static int old_ranges(const struct versions *versions, const struct old_version *version,
                      struct changed_ranges *ranges)
{
    const struct old_chunk *chunks = versions->chunks.items;
    for (size_t i = 0; i < version->chunk_count; i++)
        TRY(add_range(ranges, chunks[version->first_chunk + i].offset,
                      chunks[version->first_chunk + i].size));
    /* The stream may have begun in an earlier portion. */
    const struct old_chunk *first = chunks + version->first_chunk;
    if (ranges->count && version->portion && first[-1].offset + first[-1].size == first->offset)
        ranges->items[0].search_from = 0;
    return 0;
}

/* Goes through the segments of the streams that touch any of some ranges. */
struct ranged_scan {
    struct area_source area;
    struct scanner scanner;
    const struct changed_range *range, *end;
    bool touches; /* the last segment overlaps a range */
};

static void ranged_scan_free(struct ranged_scan *scan)
{
    scanner_free(&scan->scanner);
}

static void ranged_scan_start(struct ranged_scan *scan, struct pace *pace,
                              const struct content *content, const struct changed_ranges *ranges)
{
    scan->area = area_source(pace, content);
    scan->scanner.source = &scan->area.source;
    if (ranges->count) {
        scan->range = ranges->items;
        scan->end = scan->range + ranges->count;
    }
}

/* Returns whether there is one. With `to_its_end` it follows the stream in hand past the ranges. */
static int next_segment(struct ranged_scan *scan, bool to_its_end)
{
    struct scanner *scanner = &scan->scanner;
    scan->touches = false;
    while (scan->range != scan->end) {
        if (!scanner_is_in_stream(scanner))
            scanner->position = greatest(scanner->position, scan->range->search_from);
        int found = scanner_next(scanner, scan->range->end);
        TRY(found);
        if (!found) {
            scan->range++;
            continue;
        }
        uint64_t end = segment_end(&scanner->segment);
        scan->touches = end > scan->range->start;
        while (scan->range != scan->end && scan->range->end <= end)
            scan->range++;
        /* Only a stream that is all in one segment is known to stay clear of the ranges. */
        if (scan->touches || !scanner->segment.first || !scanner->segment.last)
            return 1;
    }
    return to_its_end ? scanner_next(scanner, 0) : 0;
}

int scan_probe(struct pace *pace, const struct versions *versions,
               const struct old_version *version)
{
    AUTO_ARRAY struct changed_ranges ranges = {0};
    AUTO(ranged_scan_free) struct ranged_scan scan = {0};
    TRY(old_ranges(versions, version, &ranges));
    ranged_scan_start(&scan, pace, &version->area.content, &ranges);
    return next_segment(&scan, false);
}

static int scan_ranges(struct batch *batch, struct scanned_area area,
                       const struct changed_ranges *ranges)
{
    size_t footprint_max = area.version ? BATCH_FOOTPRINT_MAX : BATCH_FOOTPRINT_MAX / 2;
    AUTO(ranged_scan_free) struct ranged_scan scan = {0};
    AUTO(stream_reader_free)
    struct stream_reader reader = {
        .batch = batch, .area = batch->areas.count, .outer = NO_INDEX, .live = !area.version};
    TRY(ARRAY_ADD(&batch->areas, &area));
    ranged_scan_start(&scan, batch->pace, &area.content, ranges);
    while (batch_footprint(batch) < footprint_max) {
        int found = next_segment(&scan, reader.held.size > 0);
        TRY(found);
        if (!found)
            break;
        TRY(stream_reader_take(&reader, &scan.scanner, scan.touches));
    }
    TRY(stream_reader_finish(&reader));
    AUTO(fillers_free) struct fillers fillers = {batch, reader.area, .streams = &reader.spans};
    for (size_t i = 0; i < ranges->count; i++) {
        const struct changed_range *range = ranges->items + i;
        TRY(fillers_find(&fillers, range->start, range->end));
    }
    return fillers_finish(&fillers);
}

int scan_old(struct batch *batch, const struct versions *versions,
             const struct old_version *version)
{
    AUTO_ARRAY struct changed_ranges ranges = {0};
    TRY(old_ranges(versions, version, &ranges));
    batch->old_size += version->size;
    return scan_ranges(batch, (struct scanned_area){version->area.content, version, {0}}, &ranges);
}

static int differs(struct extents *older, const struct extent *extent)
{
    struct extent other;
    TRY(extents_find(older, extent->offset, &other));
    return other.offset != extent->offset || !ref_equal(other.ref, extent->ref);
}

static int note_live_chunk(struct batch *batch, const struct extent *extent,
                           struct changed_ranges *ranges)
{
    AUTO_BLOB struct blob blob = {0};
    uint64_t novel = 0;
    TRY(pace_report(batch->pace, "inflating", 0, 0));
    TRY(blobs_get(batch->blobs, extent->ref, &blob));
    TRY(add_range(ranges, extent->offset, extent->size));
    return novelty_add(&batch->novelty, blob.data, &novel);
}

int scan_live(struct batch *batch, const struct content *live, const struct content *older,
              size_t count)
{
    static const struct content nothing = {0};
    AUTO_ARRAY struct changed_ranges ranges = {0};
    EXTENTS(extents, batch->blobs, live);
    EXTENTS(first, batch->blobs, count ? older : &nothing);
    EXTENTS(last, batch->blobs, count ? older + count - 1 : &nothing);
    struct extent extent = {0};
    for (uint64_t at = 0, noted = 0; at < live->size && noted < LIVE_SCAN_MAX;
         at = extent.offset + extent.size) {
        TRY(extents_find(&extents, at, &extent));
        if (extent.shape != SHAPE_CHUNK)
            continue;
        int changed = differs(&first, &extent);
        if (!changed)
            changed = differs(&last, &extent);
        TRY(changed);
        if (!changed)
            continue;
        TRY(note_live_chunk(batch, &extent, &ranges));
        noted += extent.size;
    }
    return scan_ranges(batch, (struct scanned_area){*live, NULL, {0}}, &ranges);
}
