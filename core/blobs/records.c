#include "core/blobs/records.h"

#include "core/blobs/relocate.h"

static int order_records(const void *a, const void *b)
{
    struct place left = ((const struct stored_record *)a)->place;
    struct place right = ((const struct stored_record *)b)->place;
    return place_compare(left, right);
}

void note_record(struct stored_records *list, const struct slot *slot)
{
    size_t count = list->count;
    struct stored_record record = {slot->place, slot->length};
    if (!count || order_records(list->items + count - 1, &record))
        ARRAY_PUT(list, &record);
}

int drop_repeated_records(struct stored_records *list)
{
    TRY(ARRAY_STATUS(list));
    ARRAY_SORT(list, order_records);
    struct stored_record *records = list->items;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!kept || order_records(records + kept - 1, records + i))
            records[kept++] = records[i];
    list->count = kept;
    return 0;
}

int list_inflating_records(struct blobs *blobs, struct stored_records *list)
{
    for (uint32_t number = 1, end = blobs_slot_end(blobs); number < end; number++) {
        struct slot slot;
        if (blobs_slot(blobs, number, &slot) && slot_is_inflating(&slot))
            note_record(list, &slot);
    }
    return drop_repeated_records(list);
}

int read_stored_record(struct blobs *blobs, struct stored_record where, struct bytes *stored,
                       struct record *record)
{
    bytes_rewind(stored, 0);
    if (!bytes_extend(stored, where.length))
        return -ENOMEM;
    return packs_read_record(blobs->packs, where.place, stored->data, where.length, record);
}

bool blob_lives_at(struct blobs *blobs, uint64_t key, struct place place)
{
    struct slot slot;
    return blobs_find(blobs, key, &slot) && slot_is_at(&slot, place);
}
