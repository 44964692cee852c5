#include "core/shrink/plan.h"

#include "core/base/array.h"

void plans_free(struct plans *plans)
{
    survey_free(&plans->survey);
    free(plans->chunks.current.items);
    free(plans->chunks.old.items);
    free(plans->nodes.current.items);
    free(plans->nodes.old.items);
}

static int add_blob(struct survey *survey, const struct found_blob *blob)
{
    struct plans *plans = (struct plans *)survey;
    struct plan *plan = blob->is_node ? &plans->nodes : &plans->chunks;
    struct planned_list *list = survey->root->kind == ROOT_NEXT ? &plan->current : &plan->old;
    struct planned planned = {.slot = blob->number,
                              .path = checksum(bytes_view(&survey->walker.path), 0),
                              .position = least(survey->walker.position / KIB, UINT32_MAX),
                              .anchor = NO_ANCHOR};
    return ARRAY_ADD(list, &planned);
}

int plans_make(struct plans *plans, struct pace *pace)
{
    plans->survey.found = add_blob;
    return survey_take(&plans->survey, pace);
}
