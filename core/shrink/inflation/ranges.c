#include "core/shrink/inflation/ranges.h"

/* A change inside a stream changes all the rest of it. So a stream that starts much further back
 * than the change is long has most of its bytes shared already. */
#define MARGIN_MIN (24 * KIB)
#define MARGIN_TIMES 4
/* A change that runs to the area's end is what a single stream shows, and is followed further. */
#define LAST_MARGIN_TIMES 24

static int add_range(struct changed_ranges *ranges, const struct content *content, uint64_t start,
                     uint64_t size)
{
    struct changed_range *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    struct changed_range range = {0, start, start + size};
    bool extends_last = last && last->end == start;
    if (extends_last)
        range.start = last->start;
    uint64_t times = range.end == content->size ? LAST_MARGIN_TIMES : MARGIN_TIMES;
    uint64_t margin = greatest(MARGIN_MIN, times * (range.end - range.start));
    range.search_from = range.start - least(range.start, margin);
    if (!extends_last)
        return ARRAY_ADD(ranges, &range);
    *last = range;
    return 0;
}

/* A scan never goes back, and a stream can come into step again between two changes. */
static void widen_margins(struct changed_ranges *ranges)
{
    for (size_t i = ranges->count; i-- > 1;)
        ranges->items[i - 1].search_from =
            least(ranges->items[i - 1].search_from, ranges->items[i].search_from);
}

int ranges_of_old(const struct versions *versions, const struct old_version *version,
                  struct changed_ranges *ranges)
{
    /* The portions are listed side by side, the last first. */
    const struct old_version *first = version + version->portion, *last = version;
    while (last > versions->old.items && last[-1].portion == last->portion + 1)
        last--;
    for (size_t i = first->first_chunk; i < last->first_chunk + last->chunk_count; i++)
        TRY(add_range(ranges, &version->area.content, versions->chunks.items[i].offset,
                      versions->chunks.items[i].size));
    widen_margins(ranges);
    return 0;
}

static int differs(struct extents *older, const struct extent *extent)
{
    struct extent other;
    TRY(extents_find(older, extent->offset, &other));
    return other.offset != extent->offset || !ref_equal(other.ref, extent->ref);
}

int ranges_of_live(struct blobs *blobs, const struct content *live, const struct content *older,
                   size_t count, struct changed_ranges *ranges)
{
    static const struct content nothing = {0};
    EXTENTS(extents, blobs, live);
    EXTENTS(first, blobs, count ? older : &nothing);
    EXTENTS(last, blobs, count ? older + count - 1 : &nothing);
    struct extent extent = {0};
    for (uint64_t at = 0; at < live->size; at = extent.offset + extent.size) {
        TRY(extents_find(&extents, at, &extent));
        if (extent.shape != SHAPE_CHUNK)
            continue;
        int changed = differs(&first, &extent);
        if (!changed)
            changed = differs(&last, &extent);
        TRY(changed);
        if (changed)
            TRY(add_range(ranges, live, extent.offset, extent.size));
    }
    widen_margins(ranges);
    return 0;
}

int ranges_clip(const struct changed_ranges *ranges, uint64_t start, uint64_t end,
                struct changed_ranges *part)
{
    for (size_t i = 0; i < ranges->count; i++) {
        struct changed_range range = ranges->items[i];
        range.start = greatest(range.start, start);
        range.end = least(range.end, end);
        if (range.start < range.end)
            TRY(ARRAY_ADD(part, &range));
    }
    return 0;
}

uint64_t ranges_searched(const struct changed_ranges *ranges)
{
    uint64_t size = 0, done = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        size += ranges->items[i].end - greatest(ranges->items[i].search_from, done);
        done = ranges->items[i].end;
    }
    return size;
}

void ranged_scan_free(struct ranged_scan *scan)
{
    scanner_free(&scan->scanner);
}

void ranged_scan_start(struct ranged_scan *scan, struct pace *pace, const struct content *content,
                       const struct changed_ranges *ranges)
{
    scan->area = area_source(pace, content);
    scan->scanner.source = &scan->area.source;
    if (ranges->count) {
        scan->range = ranges->items;
        scan->end = scan->range + ranges->count;
    }
}

int ranged_scan_next(struct ranged_scan *scan, bool to_its_end)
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
