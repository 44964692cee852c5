#include "core/blobs/group.h"

#include "core/blobs/encoding.h"

#define GROUP_DICTIONARY_MAX (4 * MIB)

void group_free(struct group *group)
{
    ARRAY_FREE(&group->members);
    bytes_free(&group->data);
    bytes_free(&group->bases);
    bytes_free(&group->dictionary);
}

void group_add_member(struct group *group, uint64_t key, struct view data,
                      const struct sketch *sketch)
{
    struct member member = {key, data.size, *sketch};
    ARRAY_PUT(&group->members, &member);
    bytes_put(&group->data, data.data, data.size);
}

void group_add_base(struct group *group, uint64_t key, struct view data)
{
    bytes_put_fixed(&group->bases, key, 8);
    bytes_put(&group->dictionary, data.data, data.size);
}

void group_clear(struct group *group)
{
    ARRAY_CLEAR(&group->members);
    bytes_rewind(&group->data, 0);
    bytes_rewind(&group->bases, 0);
    bytes_rewind(&group->dictionary, 0);
}

static int group_status(const struct group *group)
{
    TRY(ARRAY_STATUS(&group->members));
    TRY(bytes_status(&group->data));
    TRY(bytes_status(&group->bases));
    return bytes_status(&group->dictionary);
}

int group_compress(const struct group *group, struct compressor *compressor, int level,
                   struct bytes *payload)
{
    TRY(group_status(group));
    struct view data = bytes_view(&group->data);
    size_t most = data.size - least(data.size, group->bases.size + 1);
    return codec_zstd(compressor, level, bytes_view(&group->dictionary), data, most, payload);
}

int group_frame(const struct group *group, uint8_t type, enum codec codec, struct view payload,
                struct bytes *encoded)
{
    TRY(group_status(group));
    AUTO_BYTES struct bytes members = {0};
    for (size_t i = 0; i < group->members.count; i++)
        member_encode(&members, type, group->members.items + i);
    TRY(bytes_status(&members));
    struct record record = {.type = type | RECORD_COMPACT,
                            .cost = group->cost ? group->cost : COST_OF_COMPACT,
                            .members = bytes_view(&members),
                            .payload = bytes_view(&group->data)};
    if (payload.size) {
        record.type |= codec;
        record.payload = payload;
        record.bases = bytes_view(&group->bases);
    }
    return record_encode(encoded, &record);
}

int group_encode(struct group *group, struct compressor *compressor, uint8_t type, int level,
                 struct bytes *encoded)
{
    if (!group->members.count)
        return group_status(group);
    AUTO_BYTES struct bytes payload = {0};
    int error = group_compress(group, compressor, level, &payload);
    if (error && error != -E2BIG)
        return error;
    TRY(group_frame(group, type, CODEC_ZSTD, bytes_view(&payload), encoded));
    group_clear(group);
    return 0;
}

bool group_has_base(const struct group *group, uint64_t key)
{
    for (struct reader keys = reader_of(bytes_view(&group->bases)); keys.rest.size;)
        if (reader_fixed(&keys, 8) == key)
            return true;
    return false;
}

bool group_is_full(const struct group *group, size_t limit)
{
    return group->data.size >= limit || group->dictionary.size >= GROUP_DICTIONARY_MAX ||
           group->members.count >= RECORD_MEMBERS_MAX / 2 ||
           group->bases.size / 8 >= RECORD_BASES_MAX / 2;
}
