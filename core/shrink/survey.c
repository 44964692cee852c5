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
    if (survey->root->kind == ROOT_NEXT)
        survey->states[blob.number] |= BLOB_CURRENT;
    TRY(survey->found(survey, &blob));
    survey->blobs_found++;
    TRY(pace_report(survey->pace, "planning", survey->blobs_found, survey->slot_end));
    return 1;
}

static int visit_node(struct walker *walker, struct ref ref)
{
    return visit((struct survey *)walker, ref, (struct found_blob){.is_node = true});
}

static int visit_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    TRY(visit((struct survey *)walker, ref, (struct found_blob){.needed = needed}));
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
