#include "core/base/id_set.h"

#include "core/base/array.h"

void id_set_free(struct id_set *set)
{
    free(set->items);
    *set = (struct id_set){0};
}

/* Where the id is, or would go. */
static size_t position_of(const struct id_set *set, uint64_t id)
{
    return array_lower_bound(&id, set->items, set->count, sizeof id, order_uint64);
}

bool id_set_has(const struct id_set *set, uint64_t id)
{
    size_t position = position_of(set, id);
    return position < set->count && set->items[position] == id;
}

int id_set_add(struct id_set *set, uint64_t id)
{
    size_t position = position_of(set, id);
    if (position < set->count && set->items[position] == id)
        return 0;
    TRY(ARRAY_ADD(set, &id));
    uint64_t *place = set->items + position;
    memmove(place + 1, place, (set->count - 1 - position) * sizeof id);
    *place = id;
    return 1;
}

void id_set_encode(const struct id_set *set, size_t most, struct bytes *bytes)
{
    for (size_t i = set->count - least(set->count, most); i < set->count; i++)
        bytes_put_fixed(bytes, set->items[i], 8);
}

int id_set_decode(struct id_set *set, struct view bytes)
{
    for (struct reader reader = reader_of(bytes); reader.rest.size >= 8;)
        TRY(id_set_add(set, reader_fixed(&reader, 8)));
    return 0;
}
