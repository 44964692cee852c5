#include "core/catalog/checkpoint_properties.h"

#include "core/index/entry.h"

#define MACHINE_PROPERTY "machine"
/* A remote supplies these lists, and a merge takes the square of their length. */
#define ENTRIES_MAX 16
#define LIST_SIZE_MAX (16 * KIB)

bool checkpoint_properties_fit(struct view list)
{
    struct reader reader = reader_of(list);
    size_t count = 0;
    for (struct view key, value; properties_next(&reader, &key, &value);)
        count++;
    return !reader.failed && count <= ENTRIES_MAX && list.size <= LIST_SIZE_MAX;
}

/* Returns whether the list has become the changed one. */
static int take_if_it_fits(struct bytes *list, const struct bytes *changed)
{
    if (!checkpoint_properties_fit(bytes_view(changed)))
        return 0;
    TRY(properties_copy(list, bytes_view(changed)));
    return 1;
}

int checkpoint_properties_merge(struct bytes *list, const struct bytes *other)
{
    AUTO_BYTES struct bytes merged = {0};
    TRY(properties_copy(&merged, bytes_view(list)));
    int has_news = timed_merge(&merged, bytes_view(other));
    return has_news > 0 ? take_if_it_fits(list, &merged) : has_news;
}

char *later_name_in(const struct bytes *list, const struct bytes *other)
{
    struct timed slot = timed_find(list, SLOT_PROPERTY);
    char *name = (char *)slot.value.data;
    if (!slot.value.size || !memchr(name, 0, slot.value.size) ||
        !timed_is_later(slot, timed_find(other, SLOT_PROPERTY)))
        return NULL;
    return name_is_legal(view_of_string(name)) ? name : NULL;
}

struct machine_label machine_in(const struct bytes *list)
{
    struct reader reader = reader_of(timed_find(list, MACHINE_PROPERTY).value);
    uint32_t id = reader_fixed(&reader, 4);
    if (!name_is_legal(reader.rest))
        return (struct machine_label){0};
    return (struct machine_label){reader.rest, id};
}

int machine_set(struct bytes *list, struct machine_label machine)
{
    AUTO_BYTES struct bytes value = {0}, changed = {0};
    if (machine.name.size) {
        bytes_put_fixed(&value, machine.id, 4);
        bytes_put(&value, machine.name.data, machine.name.size);
    }
    TRY(bytes_status(&value));
    TRY(properties_copy(&changed, bytes_view(list)));
    TRY(timed_set(&changed, MACHINE_PROPERTY, (struct timed){.value = bytes_view(&value)}));
    TRY(take_if_it_fits(list, &changed));
    return 0;
}
