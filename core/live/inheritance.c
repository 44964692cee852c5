#include "core/live/inheritance.h"

#include "core/catalog/changes.h"

/* Varints: the end, and then each of the save's own trees. */
#define INHERITED_PROPERTY "inherited"

void inheritance_free(struct inheritance *inheritance)
{
    id_set_free(&inheritance->own);
}

int inheritance_read(const struct save *save, struct inheritance *inheritance)
{
    struct reader reader = reader_of(save_property(save, INHERITED_PROPERTY));
    inheritance->end = (uint32_t)reader_varint(&reader, UINT32_MAX);
    while (reader.rest.size && !reader.failed)
        TRY(id_set_add(&inheritance->own, reader_varint(&reader, TREE_ID_MAX)));
    return 0;
}

bool inheritance_has(const struct inheritance *inheritance, const struct checkpoint *checkpoint)
{
    return checkpoint->tree < inheritance->end && !id_set_has(&inheritance->own, checkpoint->tree);
}

static int keep_if_own(struct inheritance *inheritance, const struct checkpoint *checkpoint)
{
    return inheritance_has(inheritance, checkpoint)
               ? 0
               : id_set_add(&inheritance->own, checkpoint->tree);
}

int inheritance_foresee(const struct catalog *catalog, const struct save *save, const char *name,
                        struct inheritance *inheritance)
{
    const struct save *tombstone = catalog_find(catalog, name, true);
    const struct checkpoint *last = tombstone ? checkpoint_newest(tombstone) : NULL;
    if (save)
        TRY(inheritance_read(save, inheritance));
    /* One that has the name's last checkpoint is only moving back. */
    if (!last || (save && checkpoint_with_sequence(save, last->sequence)))
        return 0;
    for (size_t i = 0; save && i < checkpoint_count(save); i++)
        TRY(keep_if_own(inheritance, checkpoint_of(save, i)));
    for (size_t i = 0; save && i < dropped_count(save); i++)
        TRY(keep_if_own(inheritance, dropped_of(save, i)));
    inheritance->end = catalog->next_tree;
    return 0;
}

void inheritance_record(struct catalog *catalog, struct save *save,
                        const struct inheritance *inheritance)
{
    AUTO_BYTES struct bytes value = {0};
    if (inheritance->end)
        bytes_put_varint(&value, inheritance->end);
    for (size_t i = 0; i < inheritance->own.count; i++)
        bytes_put_varint(&value, inheritance->own.items[i]);
    /* With no record, commands only fail to explain where those checkpoints are from. */
    if (bytes_status(&value) < 0 || value.size > PROPERTY_VALUE_MAX)
        bytes_free(&value);
    if (value.size || save_property(save, INHERITED_PROPERTY).size)
        catalog_set_property(catalog, save, INHERITED_PROPERTY, bytes_view(&value));
}
