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
    struct planned_list *list = blob->is_current ? &plan->current : &plan->old;
    uint32_t path = survey->dormant ? (uint32_t)survey->dormant->note->key
                                    : checksum(bytes_view(&survey->walker.path), 0);
    struct planned planned = {.slot = blob->number,
                              .path = path,
                              .position = least(survey->walker.position / KIB, UINT32_MAX),
                              .anchor = NO_ANCHOR};
    return ARRAY_ADD(list, &planned);
}

int plans_make(struct plans *plans, struct pace *pace)
{
    plans->survey.found = add_blob;
    return survey_take(&plans->survey, pace);
}
