/* Reading a pack with no help from its index. */
#include <string.h>

#include "core/packs/pack_file.h"

int pack_read_leniently(struct packs *packs, uint32_t id, uint8_t *contents, uint32_t size)
{
    int error = packs_read(packs, (struct place){id, 0}, contents, size);
    if (!is_damage(error))
        return error;
    uint32_t unread_end = 0;
    for (uint32_t offset = 0; offset < size; offset += PARITY_SECTOR) {
        size_t length = least(PARITY_SECTOR, size - offset);
        error = packs_read(packs, (struct place){id, offset}, contents + offset, length);
        TRY(unless_damage(error));
        if (error)
            memset(contents + offset, 0, length);
        if (error == -EIO)
            unread_end = offset + length;
    }
    return (int)unread_end;
}

int pack_scan_bytes(uint32_t id, struct view bytes, stretch_visitor *visit, void *context)
{
    const uint8_t *contents = bytes.data;
    uint32_t size = bytes.size;
    struct stretch gap = {.place = {id, 0}};
    for (uint32_t offset = 0; offset < size;) {
        struct place place = {id, offset};
        struct view rest = {contents + offset, size - offset};
        struct record record;
        if (record_decode_head(rest, place, &record) < 0) {
            const uint8_t *mark = memchr(rest.data + 1, RECORD_MARK, rest.size - 1);
            offset = mark ? (uint32_t)(mark - contents) : size;
            continue;
        }
        offset += least(record.length, rest.size);
        if (!record.payload.data || checksum(record.payload, 0) != record.payload_check)
            continue;
        gap.length = place.offset - gap.place.offset;
        if (gap.length)
            TRY(visit(context, &gap));
        TRY(visit(context,
                  &(struct stretch){place, record.length, &record, {rest.data, record.length}}));
        gap.place.offset = offset;
    }
    gap.length = size - gap.place.offset;
    return gap.length ? visit(context, &gap) : 0;
}

int pack_scan(struct packs *packs, uint32_t id, uint32_t size, stretch_visitor *visit,
              void *context)
{
    AUTO_FREE uint8_t *contents = malloc(greatest(size, 1));
    if (!contents)
        return -ENOMEM;
    int unread_end = pack_read_leniently(packs, id, contents, size);
    TRY(unread_end);
    TRY(pack_scan_bytes(id, (struct view){contents, size}, visit, context));
    return unread_end;
}

int pack_list_members(const struct record *record, struct place place, struct log_visitor *visitor)
{
    struct reader members = reader_of(record->members);
    struct listed_blob blob = {.place = place,
                               .length = record->length,
                               .type = record->type,
                               .cost = record->cost,
                               .has_bases = record->bases.size > 0};
    for (; blob.position < record->member_count; blob.position++) {
        blob.member = member_decode(&members, record->type);
        TRY(visitor->blob(visitor, &blob));
    }
    return 0;
}
