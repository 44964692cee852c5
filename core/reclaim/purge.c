#include "core/reclaim/purge.h"

#include "core/blobs/records.h"
#include "core/blobs/relocate.h"
#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/reclaim/census.h"

#define TRIAL_LEVEL 3
#define HURRIED_LEVEL 9
#define THOROUGH_LEVEL 19
/* A group is worth writing again once this share of it is waste. */
#define WASTE_ONE_IN 64
/* With no limit to meet, an inflated one is once this is. */
#define INFLATED_WASTE_ONE_IN 4

struct draft {
    struct compressor compressor;
    struct bytes encoded; /* empty if the group cannot be read */
};

static void draft_free(struct draft *draft)
{
    compressor_free(&draft->compressor);
    bytes_free(&draft->encoded);
}

static int encode_again(const struct tally *tally, const struct tally_group *group,
                        bool only_needed, int level, struct draft *draft)
{
    struct blobs *blobs = tally->walker.blobs;
    AUTO_BYTES struct bytes stored = {0};
    AUTO_FREE bool *keep = calloc(RECORD_MEMBERS_MAX, sizeof *keep);
    if (!keep)
        return -ENOMEM;
    bytes_rewind(&draft->encoded, 0);
    struct record record;
    struct stored_record where = {group->place, group->stored_length};
    int error = read_stored_record(blobs, where, &stored, &record);
    if (error)
        return unless_damage(error);
    struct reader members = reader_of(record.members);
    for (uint32_t i = 0; i < record.member_count; i++) {
        struct slot slot;
        uint32_t number = blobs_find(blobs, member_decode(&members, record.type).key, &slot);
        bool lives_here = number && slot_is_at(&slot, group->place);
        keep[i] = lives_here && (!only_needed || tally_needs(tally, number));
    }
    error = blobs_trim_record(blobs, &record, keep, &draft->compressor, level, &draft->encoded);
    if (is_damage(error))
        bytes_rewind(&draft->encoded, 0);
    return unless_damage(error);
}

int purge_try(const struct tally *tally, const struct tally_group *group, uint64_t *saved)
{
    AUTO(draft_free) struct draft draft = {0};
    TRY(encode_again(tally, group, false, TRIAL_LEVEL, &draft));
    uint64_t whole = draft.encoded.size;
    TRY(encode_again(tally, group, true, TRIAL_LEVEL, &draft));
    *saved = whole - least(whole, draft.encoded.size);
    return 0;
}

static uint64_t unneeded_size(const struct tally_group *group)
{
    return group->held_count ? group->data_size - group->held_size : 0;
}

/* Such a record is small itself. What trimming it frees is the bases that it then does without. */
static bool is_derived(const struct tally_group *group)
{
    return record_is_derived(group->type);
}

static int order_by_waste(const void *a, const void *b)
{
    const struct tally_group *left = a, *right = b;
    if (is_derived(left) != is_derived(right))
        return is_derived(left) ? -1 : 1;
    /* The larger share of waste first; multiplied out, to need no division. */
    return order_of(unneeded_size(right) * left->data_size, unneeded_size(left) * right->data_size);
}

static int write_again(struct store *store, const struct tally *tally, struct bytes *groups,
                       uint64_t wanted, int level)
{
    TRY(bytes_status(groups));
    bytes_sort(groups, sizeof(struct tally_group), order_by_waste);
    AUTO(draft_free) struct draft draft = {0};
    /* The old groups stay until a reclaim, so the store grows by what is written here. */
    uint64_t room = greatest(store_packs(store)->limit, tally->by_record / 4);
    uint64_t saved = 0, written = 0;
    int count = 0;
    for (size_t i = 0; i < BYTES_COUNT(groups, struct tally_group); i++) {
        const struct tally_group *group = BYTES_ITEMS(groups, struct tally_group) + i;
        if (saved >= wanted || written >= room || (count && live_is_full(store)))
            break;
        TRY(progress_report(tally->progress, "purging", i,
                            BYTES_COUNT(groups, struct tally_group)));
        TRY(encode_again(tally, group, true, level, &draft));
        size_t length = draft.encoded.size;
        if (!length || (length >= group->stored_length && !is_derived(group)))
            continue;
        TRY(blobs_append_record(store_blobs(store), &draft.encoded));
        saved += group->stored_length - least(group->stored_length, length);
        written += length;
        count++;
    }
    return count;
}

int purge_groups(struct store *store, const struct tally *tally, uint64_t wanted, bool hurry)
{
    AUTO_BYTES struct bytes groups = {0};
    for (size_t i = 0; i < tally_group_count(tally); i++) {
        const struct tally_group *group = tally_group(tally, i);
        if (unneeded_size(group) > group->data_size / WASTE_ONE_IN)
            bytes_put(&groups, group, sizeof *group);
    }
    return write_again(store, tally, &groups, wanted, hurry ? HURRIED_LEVEL : THOROUGH_LEVEL);
}

static bool has_inflated_records(struct blobs *blobs)
{
    for (uint32_t number = 1, end = blobs_slot_end(blobs); number < end; number++) {
        struct slot slot;
        if (blobs_slot(blobs, number, &slot) && record_is_inflated(slot.type))
            return true;
    }
    return false;
}

int purge_inflated(struct store *store, struct progress *progress)
{
    if (!has_inflated_records(store_blobs(store)) || live_is_full(store))
        return 0;
    AUTO_CENSUS struct census census = {0};
    AUTO_BYTES struct bytes groups = {0};
    TRY(census_take(&census, store, progress));
    TRY(census_hold(&census, census_all(&census)));
    for (size_t i = 0; i < tally_group_count(&census.tally); i++) {
        const struct tally_group *group = tally_group(&census.tally, i);
        if (record_is_inflated(group->type) &&
            unneeded_size(group) > group->data_size / INFLATED_WASTE_ONE_IN)
            bytes_put(&groups, group, sizeof *group);
    }
    return write_again(store, &census.tally, &groups, UINT64_MAX, THOROUGH_LEVEL);
}
