#include "core/shrink/inflation/scan.h"

#include "core/shrink/dormant/dormant.h"
#include "core/shrink/inflation/fillers.h"
#include "core/shrink/inflation/groups.h"
#include "core/shrink/inflation/outlines.h"
#include "core/shrink/inflation/streams.h"

int scan_probe(struct pace *pace, const struct versions *versions,
               const struct old_version *version)
{
    AUTO_ARRAY struct changed_ranges ranges = {0};
    TRY(ranges_of_old(versions, version, &ranges));
    if (needs_outline(pace, &ranges)) {
        TRY(outline_make(&pace->outlines->old, pace, &version->area.content, &ranges));
        return pace->outlines->old.stretches.count > 0;
    }
    AUTO(ranged_scan_free) struct ranged_scan scan = {0};
    ranged_scan_start(&scan, pace, &version->area.content, &ranges);
    return ranged_scan_next(&scan, false);
}

/* Starts at the stretch, unless that is NULL. */
static int scan_ranges(struct batch *batch, struct scanned_area area,
                       const struct changed_ranges *ranges, const struct stretch *from)
{
    size_t footprint_max = area.version ? BATCH_FOOTPRINT_MAX : BATCH_FOOTPRINT_MAX / 2;
    AUTO(ranged_scan_free) struct ranged_scan scan = {0};
    AUTO(stream_reader_free)
    struct stream_reader reader = {
        .batch = batch, .area = batch->areas.count, .outer = NO_INDEX, .live = !area.version};
    TRY(ARRAY_ADD(&batch->areas, &area));
    if (from)
        TRY(scanner_copy(&scan.scanner, &from->before));
    ranged_scan_start(&scan, batch->pace, &area.content, ranges);
    while (batch_footprint(batch) < footprint_max) {
        int found = ranged_scan_next(&scan, reader.held.size > 0);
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

static int note_live_chunks(struct batch *batch, const struct content *live,
                            const struct changed_range *range)
{
    EXTENTS(extents, batch->blobs, live);
    struct extent extent = {0};
    for (uint64_t at = range->start, novel = 0; at < range->end; at = extent.offset + extent.size) {
        AUTO_BLOB struct blob blob = {0};
        TRY(pace_report(batch->pace, "inflating", 0, 0));
        TRY(extents_find(&extents, at, &extent));
        TRY(blobs_get(batch->blobs, extent.ref, &blob));
        TRY(novelty_add(&batch->novelty, blob.data, &novel));
    }
    return 0;
}

static int scan_live_ranges(struct batch *batch, const struct content *live,
                            const struct changed_ranges *ranges, const struct stretch *from)
{
    for (size_t i = 0; i < ranges->count; i++)
        TRY(note_live_chunks(batch, live, ranges->items + i));
    return scan_ranges(batch, (struct scanned_area){*live, NULL, {0}}, ranges, from);
}

static int scan_wanted_stretches(struct batch *batch, struct outline *live)
{
    struct stretch *stretches = live->stretches.items;
    size_t count = live->stretches.count;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        for (; end < count && stretches[end].is_wanted && !stretches[end].is_scanned; end++)
            stretches[end].is_scanned = true;
        if (end == first)
            continue;
        AUTO_ARRAY struct changed_ranges ranges = {0};
        TRY(ranges_clip(&live->ranges, stretches[first].start,
                        end < count ? stretches[end].start : UINT64_MAX, &ranges));
        TRY(scan_live_ranges(batch, &live->content, &ranges, stretches + first));
    }
    return 0;
}

/* Whether the short epochs of its history are full of newer versions. */
static bool is_far_back(const struct versions *versions, const struct old_version *version)
{
    const ptrdiff_t recent = (ptrdiff_t)SHORT_EPOCHS * EPOCH_VERSIONS;
    if (version - versions->old.items < recent)
        return false;
    for (const struct old_version *newer = version - recent; newer < version; newer++) {
        bool is_same_area = version->renamed ? newer->renamed && newer->age != newer[1].age
                                             : versions_successor(versions, newer) ==
                                                   versions_successor(versions, version);
        if (newer->portion || newer->area.save != version->area.save || !is_same_area)
            return false;
    }
    return true;
}

static void choose_epochs(struct batch *batch, const struct versions *versions,
                          const struct old_version *version)
{
    if (families_member(batch->pace->families, &version->area.content)) {
        /* A game may load an older slot, so that must be as quick to read as a recent version. */
        batch->short_epochs = greatest(SHORT_EPOCHS, batch->areas.count / EPOCH_VERSIONS + 1);
    } else if (!batch->old_size && is_far_back(versions, version)) {
        batch->short_epochs = 0;
        batch->samples.doubts_few_votes = true;
    }
}

int scan_old(struct batch *batch, const struct versions *versions,
             const struct old_version *version)
{
    struct outlines *outlines = batch->pace->outlines;
    const struct old_chunk *first = versions->chunks.items + version->first_chunk;
    const struct old_chunk *last = first + version->chunk_count - 1;
    AUTO_ARRAY struct changed_ranges whole = {0}, ranges = {0};
    TRY(ranges_of_old(versions, version, &whole));
    TRY(ranges_clip(&whole, first->offset, last->offset + last->size, &ranges));
    const struct stretch *from = NULL;
    if (batch->outlined || needs_outline(batch->pace, &whole)) {
        struct outline *old = &outlines->old;
        TRY(outline_make(old, batch->pace, &version->area.content, &whole));
        struct index_range part = outline_find(old, first->offset, last->offset + last->size);
        for (size_t i = 0; i < batch->outlined; i++) {
            outline_match(outlines->live + i, old, part);
            TRY(scan_wanted_stretches(batch, outlines->live + i));
        }
        from = part.count ? old->stretches.items + part.first : NULL;
    }
    choose_epochs(batch, versions, version);
    batch->old_size += version->size;
    batch->is_past_live = true;
    return scan_ranges(batch, (struct scanned_area){version->area.content, version, {0}}, &ranges,
                       from);
}

int scan_live(struct batch *batch, const struct content *live, const struct content *older,
              size_t count)
{
    if (batch->is_past_live)
        batch->outlined = 0;
    batch->is_past_live = false;
    AUTO_ARRAY struct changed_ranges ranges = {0};
    TRY(ranges_of_live(batch->blobs, live, older, count, &ranges));
    if (!needs_outline(batch->pace, &ranges))
        return scan_live_ranges(batch, live, &ranges, NULL);
    if (batch->outlined == LIVE_OUTLINES)
        return 0;
    struct outline *outline = batch->pace->outlines->live + batch->outlined;
    TRY(outline_make(outline, batch->pace, live, &ranges));
    for (size_t i = 0; i < outline->stretches.count; i++)
        outline->stretches.items[i].is_wanted = outline->stretches.items[i].is_scanned = false;
    batch->outlined++;
    return 0;
}
