#include "core/blobs/records.h"

#include "core/blobs/relocate.h"

static int order_records(const void *a, const void *b)
{
    struct place left = ((const struct stored_record *)a)->place;
    struct place right = ((const struct stored_record *)b)->place;
    return place_compare(left, right);
}

void note_record(struct bytes *list, const struct slot *slot)
{
    size_t count = BYTES_COUNT(list, struct stored_record);
    struct stored_record record = {slot->place, slot->length};
    if (!count || order_records(BYTES_ITEMS(list, struct stored_record) + count - 1, &record))
        bytes_put(list, &record, sizeof record);
}

int drop_repeated_records(struct bytes *list)
{
    TRY(bytes_status(list));
    bytes_sort(list, sizeof(struct stored_record), order_records);
    struct stored_record *records = BYTES_ITEMS(list, struct stored_record);
    size_t kept = 0;
    for (size_t i = 0; i < BYTES_COUNT(list, struct stored_record); i++)
        if (!kept || order_records(records + kept - 1, records + i))
            records[kept++] = records[i];
    list->size = kept * sizeof *records;
    return 0;
}

int list_inflating_records(struct blobs *blobs, struct bytes *list)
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
