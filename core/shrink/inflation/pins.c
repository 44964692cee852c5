#include "core/shrink/inflation/pins.h"

#include <string.h>

/* Far beyond any chain that can be read. */
#define DEPTH_MAX 256

void pins_free(struct pins *pins)
{
    bytes_free(&pins->counts);
}

static uint32_t *count_of(struct pins *pins, uint32_t number)
{
    size_t needed = ((size_t)number + 1) * sizeof(uint32_t);
    if (needed > pins->counts.size) {
        size_t more = needed - pins->counts.size;
        void *room = bytes_extend(&pins->counts, more);
        if (!room)
            return NULL;
        memset(room, 0, more);
    }
    return BYTES_ITEMS(&pins->counts, uint32_t) + number;
}

/* A pinned blob can only lose bases, by being stored alone. Those then stay pinned, which is safe.
 */
static int change(struct pins *pins, struct view bases, bool adding, unsigned depth)
{
    if (depth > DEPTH_MAX)
        return -ECORRUPT;
    AUTO_BYTES struct bytes head = {0};
    for (struct reader keys = reader_of(bases); keys.rest.size;) {
        struct slot slot;
        uint32_t number = blobs_find(pins->blobs, reader_fixed(&keys, 8), &slot);
        uint32_t *count = count_of(pins, number);
        if (!count)
            return -ENOMEM;
        if (!number || (!adding && !*count))
            continue;
        *count = adding ? *count + 1 : *count - 1;
        bool crossed_zero = *count == (adding ? 1 : 0);
        if (!crossed_zero || !slot_has_stored_bases(&slot))
            continue;
        struct record record;
        TRY(packs_read_head(pins->blobs->packs, slot.place, &head, &record));
        TRY(change(pins, record.bases, adding, depth + 1));
    }
    return 0;
}

int pins_add(struct pins *pins, struct view bases)
{
    return change(pins, bases, true, 0);
}

int pins_remove(struct pins *pins, struct view bases)
{
    return change(pins, bases, false, 0);
}

bool pins_hold(const struct pins *pins, uint64_t key)
{
    struct slot slot;
    uint32_t number = blobs_find(pins->blobs, key, &slot);
    return number < BYTES_COUNT(&pins->counts, uint32_t) &&
           BYTES_ITEMS(&pins->counts, uint32_t)[number];
}
