#include "core/reclaim/census.h"

#include <string.h>

#include "core/live/parts.h"

void census_free(struct census *census)
{
    roots_free(&census->roots);
    tally_free(&census->tally);
    free(TAKE(census->held));
}

int census_take(struct census *census, struct store *store, struct progress *progress)
{
    census->store = store;
    TRY(roots_take(store, &census->roots));
    /* What cannot be written now takes up no room yet, and the rest can still be counted. */
    int error = blobs_drain(store_blobs(store));
    if (error == -ENOMEM)
        return error;
    census->held = calloc(roots_count(&census->roots), sizeof *census->held);
    if (!census->held)
        return -ENOMEM;
    return tally_init(&census->tally, store_blobs(store), progress);
}

int census_hold(struct census *census, struct root_range range)
{
    for (size_t i = range.first; i < range.end; i++) {
        if (!census->held[i])
            TRY(tally_hold(&census->tally, &roots_at(&census->roots, i)->entry));
        census->held[i] = true;
    }
    return 0;
}

int census_release(struct census *census, struct root_range range)
{
    for (size_t i = range.first; i < range.end; i++) {
        if (census->held[i])
            TRY(tally_release(&census->tally, &roots_at(&census->roots, i)->entry));
        census->held[i] = false;
    }
    return 0;
}

void census_release_all(struct census *census)
{
    memset(census->held, 0, roots_count(&census->roots) * sizeof *census->held);
    tally_clear(&census->tally);
}

bool census_next_save(const struct census *census, struct root_range *range)
{
    range->first = range->end;
    for (size_t i = range->first; i < roots_count(&census->roots); i++) {
        if (roots_at(&census->roots, i)->kind == ROOT_NEXT) {
            range->end = i + 1;
            return true;
        }
    }
    return false;
}
