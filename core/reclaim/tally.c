#include "core/reclaim/tally.h"

#include <string.h>

#include "core/blobs/relocate.h"
#include "core/reclaim/sweep.h"

#define CHAIN_MAX 128
#define ALONE UINT32_MAX

struct tally_count {
    uint32_t as_node;    /* references that go on into what it refers to */
    uint32_t references; /* of any kind */
    uint32_t group;      /* 0 until it is known; then ALONE, or one more than its position */
};

/* Counts one reference more or less. Returns whether it was the first, or the last. */
static bool crosses_zero(const struct tally *tally, uint32_t *count)
{
    if (tally->holding) {
        ++*count;
        return *count == 1;
    }
    /* Damage that comes and goes can release what was never held. */
    if (!*count)
        return false;
    --*count;
    return *count == 0;
}

static void adjust(const struct tally *tally, uint64_t *total, uint64_t bytes)
{
    if (tally->holding)
        *total += bytes;
    else
        *total -= least(*total, bytes);
}

/* 0 for a blob that counts for nothing. */
static uint32_t find_counted(const struct tally *tally, uint64_t key, struct slot *slot)
{
    uint32_t number = blobs_find(tally->walker.blobs, key, slot);
    return number < tally->slots ? number : 0;
}

/* A damaged head has no members and no bases. */
static int read_head(struct tally *tally, struct place place, struct bytes *buffer,
                     struct record *record)
{
    int error = packs_read_head(tally->walker.blobs->packs, place, buffer, record);
    if (!is_damage(error))
        return error;
    *record = (struct record){0};
    return 0;
}

static uint32_t share_of(const struct tally_group *group, uint32_t member_size)
{
    return (uint64_t)group->length * member_size / group->data_size;
}

static int find_group(struct tally *tally, uint32_t number, const struct slot *slot)
{
    tally->counts[number].group = ALONE;
    if (!slot_may_share_record(slot))
        return 0;
    AUTO_BYTES struct bytes buffer = {0};
    struct record record;
    TRY(read_head(tally, slot->place, &buffer, &record));
    if (record.member_count < 2 || !record.data_size)
        return 0;
    struct tally_group group = {.place = slot->place,
                                .stored_length = slot->length,
                                .length = slot->length + index_share(slot),
                                .data_size = record.data_size,
                                .type = record.type};
    for (struct reader members = reader_of(record.members); members.rest.size;) {
        struct member member = member_decode(&members, record.type);
        struct slot other;
        uint32_t at = find_counted(tally, member.key, &other);
        if (at && slot_is_at(&other, slot->place))
            tally->counts[at].group = tally_group_count(tally) + 1;
        group.shares += share_of(&group, member.size);
    }
    bytes_put(&tally->groups, &group, sizeof group);
    return bytes_status(&tally->groups);
}

/* The blob has just become needed, or ceased to be. Returns whether its record has too. */
static bool count_bytes(struct tally *tally, uint32_t number, const struct slot *slot)
{
    uint64_t length = slot->length + index_share(slot);
    uint32_t group_number = tally->counts[number].group;
    if (group_number == ALONE) {
        adjust(tally, &tally->by_record, length);
        adjust(tally, &tally->by_member, length);
        return true;
    }
    struct tally_group *group = tally_group(tally, group_number - 1);
    uint32_t share = share_of(group, slot->size);
    if (tally->holding) {
        group->held_share += share;
        group->held_size += slot->size;
    } else {
        group->held_share -= share;
        group->held_size -= slot->size;
    }
    adjust(tally, &tally->by_member, share);
    adjust(tally, &tally->in_groups, share);
    if (group->type & RECORD_PLAIN)
        adjust(tally, &tally->in_plain, share);
    else if (record_is_derived(group->type))
        adjust(tally, &tally->rebuilt, slot->size);
    if (!crosses_zero(tally, &group->held_count))
        return false;
    adjust(tally, &tally->by_record, length);
    return true;
}

static int count_blob(struct tally *tally, uint64_t key, unsigned depth)
{
    struct slot slot;
    uint32_t number = find_counted(tally, key, &slot);
    if (!number || slot.flags & SLOT_PENDING || depth > CHAIN_MAX)
        return 0;
    if (!crosses_zero(tally, &tally->counts[number].references))
        return 0;
    if (!tally->counts[number].group)
        TRY(find_group(tally, number, &slot));
    if (!count_bytes(tally, number, &slot) || !(slot.flags & SLOT_HAS_BASES))
        return 0;
    AUTO_BYTES struct bytes buffer = {0};
    struct record record;
    TRY(read_head(tally, slot.place, &buffer, &record));
    for (struct reader keys = reader_of(record.bases); keys.rest.size;)
        TRY(count_blob(tally, reader_fixed(&keys, 8), depth + 1));
    return 0;
}

static int count_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    return count_blob((struct tally *)walker, ref.key, 0);
}

static int count_node(struct walker *walker, struct ref ref)
{
    struct tally *tally = (struct tally *)walker;
    struct slot slot;
    uint32_t number = find_counted(tally, ref.key, &slot);
    if (!number || !crosses_zero(tally, &tally->counts[number].as_node))
        return 0;
    TRY(progress_report(tally->progress, "counting", 0, 0));
    TRY(count_blob(tally, ref.key, 0));
    return 1;
}

int tally_init(struct tally *tally, struct blobs *blobs, struct progress *progress)
{
    *tally = (struct tally){.walker = {.blobs = blobs,
                                       .enter = count_node,
                                       .leaf = count_leaf,
                                       .hurt = walk_past_damage},
                            .progress = progress,
                            .slots = blobs_slot_end(blobs)};
    tally->counts = calloc(tally->slots, sizeof *tally->counts);
    return tally->counts ? 0 : -ENOMEM;
}

void tally_free(struct tally *tally)
{
    bytes_free(&tally->groups);
    free(TAKE(tally->counts));
}

static int count_root(struct tally *tally, const struct entry *root, bool holding)
{
    tally->holding = holding;
    int error = walk_entry(&tally->walker, root);
    return unless_damage(error);
}

int tally_hold(struct tally *tally, const struct entry *root)
{
    return count_root(tally, root, true);
}

int tally_release(struct tally *tally, const struct entry *root)
{
    return count_root(tally, root, false);
}

void tally_clear(struct tally *tally)
{
    memset(tally->counts, 0, tally->slots * sizeof *tally->counts);
    bytes_free(&tally->groups);
    tally->by_record = 0;
    tally->by_member = 0;
    tally->in_groups = 0;
    tally->in_plain = 0;
    tally->rebuilt = 0;
}

bool tally_needs(const struct tally *tally, uint32_t slot_number)
{
    return slot_number < tally->slots && tally->counts[slot_number].references;
}
