#include "core/shrink/inflation/sources.h"

/* Far beyond any chain that can be read. */
#define DEPTH_MAX 256

void sources_free(struct sources *sources)
{
    free(sources->counts.items);
}

/* A source can only lose bases, by being stored alone. Those then stay sources, which is safe.
 */
static int change(struct sources *sources, struct view bases, bool adding, unsigned depth)
{
    if (depth > DEPTH_MAX)
        return -ECORRUPT;
    AUTO_BYTES struct bytes head = {0};
    for (struct reader keys = reader_of(bases); keys.rest.size;) {
        struct slot slot;
        uint32_t number = blobs_find(sources->blobs, reader_fixed(&keys, 8), &slot);
        while (sources->counts.count <= number)
            TRY(ARRAY_ADD(&sources->counts, &(uint32_t){0}));
        uint32_t *count = &sources->counts.items[number];
        if (!number || (!adding && !*count))
            continue;
        *count = adding ? *count + 1 : *count - 1;
        bool crossed_zero = *count == (adding ? 1 : 0);
        if (!crossed_zero || !slot_has_stored_bases(&slot))
            continue;
        struct record record;
        TRY(packs_read_head(sources->blobs->packs, slot.place, &head, &record));
        TRY(change(sources, record.bases, adding, depth + 1));
    }
    return 0;
}

int sources_add(struct sources *sources, struct view bases)
{
    return change(sources, bases, true, 0);
}

int sources_remove(struct sources *sources, struct view bases)
{
    return change(sources, bases, false, 0);
}

bool sources_have(const struct sources *sources, uint64_t key)
{
    struct slot slot;
    uint32_t number = blobs_find(sources->blobs, key, &slot);
    return number < sources->counts.count && sources->counts.items[number];
}
