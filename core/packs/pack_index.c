/* A sealed pack's index, which spares an open from reading the pack. It says nothing that the pack
 * does not. */
#include <string.h>

#include "core/packs/pack_file.h"

#define INDEX_MAGIC "tractidx"
#define MAGIC_SIZE 8
#define HAS_BASES 0x80

static enum index_item_kind kind_of(const struct record *record)
{
    if (record->type & RECORD_COMMIT)
        return INDEX_COMMIT;
    return record->member_count > 1 ? INDEX_GROUP : INDEX_BLOB;
}

void pack_index_add(struct bytes *items, uint32_t *end, uint32_t offset,
                    const struct record *record)
{
    enum index_item_kind kind = kind_of(record);
    bytes_put_varint(items, (uint64_t)(offset - *end) << 2 | kind);
    bytes_put_varint(items, record->length);
    if (kind == INDEX_BLOB) {
        bytes_put_fixed(items, record->type | (record->bases.size ? HAS_BASES : 0), 1);
        bytes_put_fixed(items, record->cost, 1);
        bytes_put(items, record->members.data, record->members.size);
    }
    *end = offset + record->length;
}

bool pack_index_next(struct reader *items, struct index_item *item)
{
    if (!items->rest.size)
        return false;
    struct listed_blob *blob = &item->blob;
    uint64_t first = reader_varint(items, (uint64_t)PACK_SIZE_MAX << 2);
    item->kind = first & 3;
    blob->place.offset += blob->length + (first >> 2);
    blob->length = reader_varint(items, RECORD_FRAME_MAX + RECORD_HEAD_MAX + RECORD_PAYLOAD_MAX);
    if (item->kind == INDEX_BLOB) {
        uint8_t type = reader_fixed(items, 1);
        blob->type = type & ~HAS_BASES;
        blob->has_bases = type & HAS_BASES;
        blob->cost = reader_fixed(items, 1);
        blob->member = member_decode(items, type);
    }
    return reader_require(items, item->kind <= INDEX_COMMIT && blob->length >= RECORD_FRAME_MAX &&
                                     blob->place.offset + blob->length <= PACK_SIZE_MAX);
}

void pack_index_truncate(struct bytes *items, uint32_t offset)
{
    struct reader reader = reader_of(bytes_view(items));
    struct index_item item = {0};
    size_t kept = 0;
    while (pack_index_next(&reader, &item) && item.blob.place.offset < offset)
        kept = items->size - reader.rest.size;
    items->size = kept;
}

int pack_index_write(struct packs *packs, uint32_t id, uint32_t size, struct view items)
{
    AUTO_BYTES struct bytes contents = {0};
    bytes_put(&contents, INDEX_MAGIC, MAGIC_SIZE);
    bytes_put_fixed(&contents, size, 4);
    bytes_put(&contents, items.data, items.size);
    bytes_put_fixed(&contents, hash_short(bytes_view(&contents), id), 8);
    TRY(bytes_status(&contents));
    struct pack_name name = pack_index_name(id);
    int error;
    WITH_RESERVE(packs->reserve, contents.size, error,
                 disk_replace_file(packs->disk, name.text, bytes_view(&contents), SYNC_PACK_INDEX));
    return error;
}

int pack_index_read(struct packs *packs, uint32_t id, struct bytes *contents, struct view *items,
                    uint32_t *size)
{
    int error = disk_read_file(packs->disk, pack_index_name(id).text, PACK_SIZE_MAX, contents);
    if (error)
        return error == -EFBIG ? -ECORRUPT : error;
    struct reader reader = reader_of(bytes_view(contents));
    struct view magic = reader_take(&reader, MAGIC_SIZE);
    *size = reader_fixed(&reader, 4);
    *items = reader_take(&reader, reader.rest.size - least(reader.rest.size, 8));
    uint64_t check = reader_fixed(&reader, 8);
    if (reader.failed || memcmp(magic.data, INDEX_MAGIC, MAGIC_SIZE) != 0 ||
        check != hash_short((struct view){contents->data, contents->size - 8}, id))
        return -ECORRUPT;

    struct reader walk = reader_of(*items);
    struct index_item item = {0};
    while (pack_index_next(&walk, &item))
        reader_require(&walk, item.blob.place.offset + item.blob.length <= *size);
    return reader_finish(&walk);
}

int pack_index_is_damaged(struct packs *packs, uint32_t id)
{
    AUTO_BYTES struct bytes contents = {0};
    struct view items;
    uint32_t size;
    disk_evict_file(packs->disk, pack_index_name(id).text);
    int error = pack_index_read(packs, id, &contents, &items, &size);
    if (is_damage(error))
        return 1;
    return error == -ENOENT ? 0 : error;
}
