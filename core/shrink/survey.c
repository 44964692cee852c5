#include "core/shrink/survey.h"

#include "core/blobs/relocate.h"
#include "core/live/parts.h"

void survey_free(struct survey *survey)
{
    roots_free(&survey->roots);
    free(survey->states);
}

/* Returns whether the walk should go into it, if it is a node. */
static int visit(struct survey *survey, struct ref ref, struct found_blob blob)
{
    blob.number = blobs_find(survey->walker.blobs, ref.key, &blob.slot);
    if (!blob.number || blob.number >= survey->slot_end)
        return 1;
    uint8_t before = survey->states[blob.number];
    if (blob.is_node)
        survey->states[blob.number] |= BLOB_ENTERED;
    if (before & BLOB_REACHABLE)
        return !(before & BLOB_ENTERED);
    survey->states[blob.number] |= BLOB_REACHABLE;
    /* What is small already stays so in a removed save. */
    if (survey->root && survey->root->removed && slot_is_derived(&blob.slot))
        blob.is_current = false;
    if (blob.is_current)
        survey->states[blob.number] |= BLOB_CURRENT;
    TRY(survey->found(survey, &blob));
    survey->blobs_found++;
    TRY(pace_report(survey->pace, "planning", survey->blobs_found, survey->slot_end));
    return 1;
}

static bool is_in_next(const struct survey *survey)
{
    return survey->root && survey->root->kind == ROOT_NEXT;
}

/* Whether the blob is the top of an area that is left for later. */
static bool is_put_off(const struct survey *survey, struct ref ref)
{
    const struct entry *entry = survey->walker.entry;
    if (!is_in_next(survey) || !S_ISREG(entry->mode) || !ref_equal(ref, entry->content.ref))
        return false;
    const struct candidate *area = families_member(survey->pace->families, &entry->content);
    return area && area->is_dormant;
}

static int visit_node(struct walker *walker, struct ref ref)
{
    struct survey *survey = (struct survey *)walker;
    if (is_put_off(survey, ref))
        return 0;
    bool is_current = survey->dormant || is_in_next(survey);
    return visit(survey, ref, (struct found_blob){.is_node = true, .is_current = is_current});
}

static int visit_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    struct survey *survey = (struct survey *)walker;
    if (!is_put_off(survey, ref))
        TRY(visit(survey, ref,
                  (struct found_blob){.needed = needed, .is_current = is_in_next(survey)}));
    return 0;
}

static int visit_fast_chunks(struct survey *survey)
{
    const struct entry *entry = &survey->dormant->entry;
    struct byte_range ranges[BYTE_RANGES_MAX + 2];
    size_t count = dormant_fast_ranges(survey->dormant, ranges);
    survey->walker.entry = entry;
    for (size_t i = 0; i < count; i++) {
        EXTENTS(extents, survey->walker.blobs, &entry->content);
        struct extent extent;
        for (uint64_t at = ranges[i].start; at < least(ranges[i].end, entry->content.size);
             at = extent.offset + extent.size) {
            TRY(extents_find(&extents, at, &extent));
            survey->walker.position = extent.offset;
            if (extent.shape == SHAPE_CHUNK)
                TRY(visit(survey, extent.ref, (struct found_blob){.is_current = true}));
        }
    }
    return 0;
}

static int visit_whole(struct survey *survey)
{
    survey->roots_walked++;
    return walk_entry(&survey->walker, &survey->dormant->entry);
}

static int for_each_dormant(struct survey *survey, int (*visit_area)(struct survey *survey))
{
    const struct candidates *areas = &survey->pace->families->areas;
    survey->root = NULL;
    for (size_t i = 0; i < areas->count; i++) {
        survey->dormant = areas->items + i;
        if (survey->dormant->is_dormant)
            TRY(visit_area(survey));
    }
    survey->dormant = NULL;
    return 0;
}

enum round {
    ROUND_LIVE,
    ROUND_REMOVED, /* such a save will soon be gone, so it is not worth rewriting as history */
    ROUND_CHECKPOINTS,
    ROUND_REST,
    ROUNDS
};

static enum round round_of(const struct root *root)
{
    if (root->kind == ROOT_NEXT)
        return root->removed ? ROUND_REMOVED : ROUND_LIVE;
    return root->kind == ROOT_CHECKPOINT ? ROUND_CHECKPOINTS : ROUND_REST;
}

static int walk_roots(struct survey *survey)
{
    size_t count = roots_count(&survey->roots);
    for (enum round round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            survey->root = roots_at(&survey->roots, round < ROUND_CHECKPOINTS ? i : count - 1 - i);
            if (round_of(survey->root) != round)
                continue;
            survey->roots_walked++;
            TRY(walk_entry(&survey->walker, &survey->root->entry));
        }
        if (round == ROUND_LIVE && survey->pace->families) {
            TRY(for_each_dormant(survey, visit_fast_chunks));
            TRY(for_each_dormant(survey, visit_whole));
        }
    }
    return 0;
}

int survey_take(struct survey *survey, struct pace *pace)
{
    struct blobs *blobs = store_blobs(pace->store);
    survey->walker = (struct walker){.blobs = blobs, .enter = visit_node, .leaf = visit_leaf};
    survey->pace = pace;
    TRY(roots_take(pace->store, &survey->roots));
    TRY(blobs_drain(blobs));
    survey->slot_end = blobs_slot_end(blobs);
    survey->states = calloc(survey->slot_end, 1);
    if (!survey->states)
        return -ENOMEM;
    pace_lower_io(pace, true);
    int error = walk_roots(survey);
    pace_lower_io(pace, false);
    return error;
}
