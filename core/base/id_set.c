#include "core/base/id_set.h"

#include "core/base/array.h"

#define FIRST_SLOT_COUNT 16

void id_set_free(struct id_set *set)
{
    free(set->items);
    free(set->slots);
    *set = (struct id_set){0};
}

/* The slot that has the id, or the empty one where it would go. */
static uint32_t *slot_of(const struct id_set *set, uint64_t id)
{
    size_t mask = set->slot_count - 1;
    /* Ids can be times in whole seconds, so their bits have to be mixed. */
    size_t at = (size_t)((id ^ id >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & mask;
    while (set->slots[at] && set->items[set->slots[at] - 1] != id)
        at = (at + 1) & mask;
    return set->slots + at;
}

size_t id_set_position(const struct id_set *set, uint64_t id)
{
    return set->count ? *slot_of(set, id) : 0;
}

bool id_set_has(const struct id_set *set, uint64_t id)
{
    return id_set_position(set, id) != 0;
}

static int grow(struct id_set *set)
{
    size_t slot_count = set->slot_count ? 2 * set->slot_count : FIRST_SLOT_COUNT;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return -ENOMEM;
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < set->count; i++)
        *slot_of(set, set->items[i]) = i + 1;
    return 0;
}

int id_set_add(struct id_set *set, uint64_t id)
{
    if (id_set_has(set, id))
        return 0;
    if (2 * set->count >= set->slot_count)
        TRY(grow(set));
    TRY(ARRAY_ADD(set, &id));
    *slot_of(set, id) = set->count;
    return 1;
}

int id_set_add_all(struct id_set *set, const struct id_set *more)
{
    for (size_t i = 0; i < more->count; i++)
        TRY(id_set_add(set, more->items[i]));
    return 0;
}

void id_set_encode(const struct id_set *set, struct bytes *bytes)
{
    AUTO_ARRAY ARRAY(uint64_t) sorted = {0};
    bytes->failed |= ARRAY_ADD_ALL(&sorted, set->items, set->count) < 0;
    ARRAY_SORT(&sorted, order_uint64);
    for (size_t i = 0; i < sorted.count; i++)
        bytes_put_fixed(bytes, sorted.items[i], 8);
}

int id_set_decode(struct id_set *set, struct view bytes)
{
    for (struct reader reader = reader_of(bytes); reader.rest.size >= 8;)
        TRY(id_set_add(set, reader_fixed(&reader, 8)));
    return 0;
}
