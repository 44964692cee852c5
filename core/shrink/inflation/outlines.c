#include "core/shrink/inflation/outlines.h"

#include "core/base/hash.h"

/* The stretches of two versions do not end at the same places. */
#define SPARE_STRETCHES 2

static void outline_free(struct outline *outline)
{
    for (size_t i = 0; i < outline->stretches.count; i++)
        scanner_free(&outline->stretches.items[i].before);
    free(outline->stretches.items);
    free(outline->ranges.items);
    *outline = (struct outline){0};
}

void outlines_free(struct outlines *outlines)
{
    outline_free(&outlines->old);
    for (size_t i = 0; i < LIVE_OUTLINES; i++)
        outline_free(outlines->live + i);
}

bool needs_outline(const struct pace *pace, const struct changed_ranges *ranges)
{
    return pace->outlines &&
           ranges_searched(ranges) > STRETCHES_UNOUTLINED * pace->outlines->stretch_size;
}

/* Takes the next segment, which may start a stretch. Returns whether there was one. */
static int add_segment(struct outline *outline, struct ranged_scan *scan, bool starts_stretch)
{
    AUTO(scanner_free) struct scanner before = {0};
    if (starts_stretch)
        TRY(scanner_copy(&before, &scan->scanner));
    int found = ranged_scan_next(scan, false);
    if (found <= 0)
        return found;
    if (starts_stretch) {
        uint64_t start = outline->stretches.count ? segment_end(&scan->scanner.segment) : 0;
        struct stretch stretch = {.before = before, .start = start};
        TRY(ARRAY_ADD(&outline->stretches, &stretch));
        before = (struct scanner){0};
    }
    struct plain_text text = scanner_text(&scan->scanner);
    summary_add(&outline->stretches.items[outline->stretches.count - 1].summary,
                (struct view){text.data + text.window, text.size - text.window});
    return 1;
}

int outline_make(struct outline *outline, struct pace *pace, const struct content *content,
                 const struct changed_ranges *ranges)
{
    struct view listed = {(const uint8_t *)ranges->items, ranges->count * sizeof *ranges->items};
    uint64_t name = hash_short(listed, content->ref.key) | 1;
    if (outline->name == name && ref_equal(outline->content.ref, content->ref))
        return 0;
    outline_free(outline);
    outline->content = *content;
    TRY(ARRAY_ADD_ALL(&outline->ranges, ranges->items, ranges->count));
    uint64_t size = greatest(pace->outlines->stretch_size, ranges_searched(ranges) / STRETCHES_MAX);
    AUTO(ranged_scan_free) struct ranged_scan scan = {0};
    ranged_scan_start(&scan, pace, content, ranges);
    for (uint64_t done = 0, due = 0;;) {
        bool starts_stretch = done >= due && outline->stretches.count < STRETCHES_MAX;
        int found = add_segment(outline, &scan, starts_stretch);
        TRY(found);
        if (!found)
            break;
        if (starts_stretch)
            due = segment_locate(&scan.scanner.segment, 0, &(size_t){0}) + size;
        done = segment_end(&scan.scanner.segment);
    }
    outline->name = name;
    return 0;
}

struct index_range outline_find(const struct outline *outline, uint64_t start, uint64_t end)
{
    struct index_range part = {0};
    for (uint32_t i = 0; i < outline->stretches.count; i++) {
        if (outline->stretches.items[i].start <= start)
            part.first = i;
        if (outline->stretches.items[i].start < end)
            part.count = i + 1 - part.first;
    }
    return part;
}

struct ranked {
    uint32_t stretch, shared, distance;
};

/* Where every record has changed no sample is shared, and the place is all there is to go by. */
static int order_ranked(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    if (left->shared != right->shared)
        return order_of(right->shared, left->shared);
    return order_of(left->distance, right->distance);
}

void outline_match(struct outline *live, const struct outline *old, struct index_range part)
{
    struct ranked ranking[STRETCHES_MAX];
    size_t count = live->stretches.count;
    if (!count || !part.count)
        return;
    uint32_t middle = (part.first + part.count / 2) * count / old->stretches.count;
    for (uint32_t i = 0; i < count; i++) {
        ranking[i] = (struct ranked){i, 0, greatest(i, middle) - least(i, middle)};
        /* The part's last bytes are in the first segment of the stretch after it. */
        for (size_t k = part.first; k <= part.first + part.count && k < old->stretches.count; k++)
            ranking[i].shared +=
                summary_shared(&live->stretches.items[i].summary, &old->stretches.items[k].summary);
    }
    qsort(ranking, count, sizeof *ranking, order_ranked);
    for (size_t i = 0; i < least(count, part.count + 1 + SPARE_STRETCHES); i++)
        live->stretches.items[ranking[i].stretch].is_wanted = true;
}
