#include "core/blobs/relocate.h"

#include "core/blobs/derived.h"
#include "core/blobs/encoding.h"
#include "core/packs/pack_file.h"

#define REGROUP_LEVEL 9

uint32_t blobs_slot_end(struct blobs *blobs)
{
    LOCKED(&blobs->lock);
    return blobs->table.end;
}

bool blobs_slot(struct blobs *blobs, uint32_t number, struct slot *copy)
{
    LOCKED(&blobs->lock);
    const struct slot *slot = table_slot(&blobs->table, number);
    if (slot)
        *copy = *slot;
    return slot;
}

struct pointing {
    struct log_visitor visitor;
    struct blobs *blobs;
};

static int point_member(struct log_visitor *visitor, const struct listed_blob *blob)
{
    struct blobs *blobs = ((struct pointing *)visitor)->blobs;
    uint32_t number = table_find(&blobs->table, blob->member.key);
    if (number && !(table_slot(&blobs->table, number)->flags & SLOT_PENDING))
        blobs_point(blobs, number, blob);
    return 0;
}

/* `placing` is held. */
static int append(struct blobs *blobs, struct bytes *encoded)
{
    struct place place;
    struct record record;
    TRY(packs_append(blobs->packs, encoded->data, encoded->size, &place));
    TRY(record_decode_head(bytes_view(encoded), place, &record));
    LOCKED(&blobs->lock);
    struct pointing pointing = {{.blob = point_member}, blobs};
    return pack_list_members(&record, place, &pointing.visitor);
}

int blobs_append_record(struct blobs *blobs, struct bytes *encoded)
{
    LOCKED(&blobs->placing);
    return append(blobs, encoded);
}

int blobs_write_group(struct blobs *blobs, struct group *group, struct compressor *compressor,
                      uint8_t type, int level)
{
    AUTO_BYTES struct bytes encoded = {0};
    TRY(group_encode(group, compressor, type, level, &encoded));
    return encoded.size ? blobs_append_record(blobs, &encoded) : 0;
}

void blobs_drop_at(struct blobs *blobs, uint32_t number, struct place place)
{
    LOCKED(&blobs->lock);
    const struct slot *slot = table_slot(&blobs->table, number);
    if (slot && table_find_at(&blobs->table, slot->key, place))
        table_remove(&blobs->table, number);
}

static bool lives_at(struct blobs *blobs, uint64_t key, struct place place)
{
    LOCKED(&blobs->lock);
    return table_find_at(&blobs->table, key, place);
}

int blobs_trim_record(struct blobs *blobs, const struct record *record, const bool *keep,
                      struct compressor *compressor, int level, struct bytes *encoded)
{
    if (record_is_derived(record->type))
        return derived_trim(record, keep, compressor, encoded);
    AUTO(group_free) struct group group = {.cost = record->cost};
    struct reader members = reader_of(record->members);
    for (uint32_t i = 0; i < record->member_count; i++) {
        struct member member = member_decode(&members, record->type);
        AUTO_BLOB struct blob blob = {0};
        if (!keep[i])
            continue;
        TRY(blobs_fetch(blobs, member.key, &blob));
        group_add_member(&group, member.key, blob.data, &member.sketch);
    }
    for (struct reader keys = reader_of(record->bases); group.members.count && keys.rest.size;) {
        uint64_t key = reader_fixed(&keys, 8);
        AUTO_BLOB struct blob base = {0};
        TRY(blobs_fetch(blobs, key, &base));
        group_add_base(&group, key, base.data);
    }
    return group_encode(&group, compressor, record->type & ~RECORD_CODEC, level, encoded);
}

/* For a record that some members have left. A plain copy would be later in the log than their new
 * records, and so replace those at the next open. */
static int regroup(struct blobs *blobs, struct compressor *compressor, const struct record *record,
                   struct place place)
{
    AUTO_FREE bool *keep = calloc(record->member_count, sizeof *keep);
    if (!keep)
        return -ENOMEM;
    struct reader members = reader_of(record->members);
    for (uint32_t i = 0; i < record->member_count; i++)
        keep[i] = lives_at(blobs, member_decode(&members, record->type).key, place);
    AUTO_BYTES struct bytes encoded = {0};
    TRY(blobs_trim_record(blobs, record, keep, compressor, REGROUP_LEVEL, &encoded));
    return encoded.size ? blobs_append_record(blobs, &encoded) : 0;
}

int blobs_move(struct blobs *blobs, struct compressor *compressor, struct place place,
               uint32_t length)
{
    AUTO_BYTES struct bytes stored = {0};
    if (!bytes_extend(&stored, length))
        return -ENOMEM;
    struct record record;
    TRY(packs_read_record(blobs->packs, place, stored.data, length, &record));
    stored.size = record.length;
    {
        LOCKED(&blobs->placing);
        bool all = true;
        for (struct reader members = reader_of(record.members); all && members.rest.size;)
            all = lives_at(blobs, member_decode(&members, record.type).key, place);
        if (all)
            return record.member_count ? append(blobs, &stored) : -ECORRUPT;
    }
    return regroup(blobs, compressor, &record, place);
}
