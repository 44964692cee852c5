#include "core/reclaim/purge.h"

#include "core/base/array.h"
#include "core/blobs/relocate.h"
#include "core/live/live.h"
#include "core/live/parts.h"

#define TRIAL_LEVEL 3
#define HURRIED_LEVEL 9
#define THOROUGH_LEVEL 19
#define TRIALS_MAX 8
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
    int error = read_stored_record(blobs, group->where, &stored, &record);
    if (error)
        return unless_damage(error);
    struct reader members = reader_of(record.members);
    for (uint32_t i = 0; i < record.member_count; i++) {
        struct slot slot;
        uint32_t number = blobs_find(blobs, member_decode(&members, record.type).key, &slot);
        bool lives_here = number && slot_is_at(&slot, group->where.place);
        keep[i] = lives_here && (!only_needed || tally_needs(tally, number));
    }
    error = blobs_trim_record(blobs, &record, keep, &draft->compressor, level, &draft->encoded);
    if (is_damage(error))
        bytes_rewind(&draft->encoded, 0);
    return unless_damage(error);
}

/* The size of the members that a needed group could do without. */
static uint64_t waste_in(const struct tally_group *group)
{
    return group->held_count ? group->size - group->held_size : 0;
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
    return order_of(waste_in(right) * left->size, waste_in(left) * right->size);
}

struct purge_goal {
    bool only_inflated;
    unsigned waste_one_in;
    uint64_t wanted;
    int level;
};

static int purge(const struct tally *tally, struct purge_goal goal)
{
    AUTO_ARRAY struct tally_groups groups = {0};
    for (size_t i = 0; i < tally->groups.count; i++) {
        const struct tally_group *group = &tally->groups.items[i];
        uint64_t tolerated = is_derived(group) ? 0 : group->size / goal.waste_one_in;
        if (waste_in(group) > tolerated && (!goal.only_inflated || record_is_inflated(group->type)))
            TRY(ARRAY_ADD(&groups, group));
    }
    ARRAY_SORT(&groups, order_by_waste);
    AUTO(draft_free) struct draft draft = {0};
    /* The old groups stay until a reclaim, so the store grows by what is written here. */
    uint64_t room = greatest(store_packs(tally->store)->limit, tally->by_record / 4);
    uint64_t saved = 0, written = 0;
    int count = 0;
    for (size_t i = 0; i < groups.count; i++) {
        const struct tally_group *group = &groups.items[i];
        bool has_enough = saved >= goal.wanted && !is_derived(group);
        if (has_enough || written >= room || (count && live_is_full(tally->store)))
            break;
        TRY(progress_report(tally->progress, "purging", i, groups.count));
        TRY(encode_again(tally, group, true, goal.level, &draft));
        size_t length = draft.encoded.size;
        if (!length || (length >= group->where.length && !is_derived(group)))
            continue;
        TRY(blobs_append_record(tally->walker.blobs, &draft.encoded));
        saved += group->where.length - least(group->where.length, length);
        written += length;
        count++;
    }
    return count;
}

int purge_groups(const struct tally *tally, uint64_t wanted, bool hurry)
{
    return purge(tally, (struct purge_goal){.waste_one_in = WASTE_ONE_IN,
                                            .wanted = wanted,
                                            .level = hurry ? HURRIED_LEVEL : THOROUGH_LEVEL});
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
    AUTO_TALLY struct tally tally = {0};
    TRY(tally_begin(&tally, store, progress));
    TRY(tally_hold(&tally, tally_all(&tally)));
    return purge(&tally, (struct purge_goal){.only_inflated = true,
                                             .waste_one_in = INFLATED_WASTE_ONE_IN,
                                             .wanted = UINT64_MAX,
                                             .level = THOROUGH_LEVEL});
}

int purge_overestimate(const struct tally *tally, const struct tally_groups *before,
                       uint64_t *bytes)
{
    AUTO_ARRAY struct tally_groups thinned = {0};
    uint64_t lost = 0;
    for (size_t i = 0; i < before->count; i++) {
        const struct tally_group *group = &tally->groups.items[i];
        if (!group->held_count || group->held_size >= before->items[i].held_size)
            continue;
        lost += tally_share(group, before->items[i].held_size - group->held_size);
        TRY(ARRAY_ADD(&thinned, group));
    }
    AUTO(draft_free) struct draft draft = {0};
    uint64_t estimated = 0, real = 0;
    for (size_t i = 0; i < thinned.count; i += 1 + (thinned.count - 1) / TRIALS_MAX) {
        const struct tally_group *group = &thinned.items[i];
        TRY(encode_again(tally, group, false, TRIAL_LEVEL, &draft));
        uint64_t whole = draft.encoded.size;
        TRY(encode_again(tally, group, true, TRIAL_LEVEL, &draft));
        uint64_t share = tally_share(group, waste_in(group));
        estimated += share;
        real += least(whole - least(whole, draft.encoded.size), share);
    }
    *bytes = estimated ? (uint64_t)((double)lost * (1 - (double)real / (double)estimated)) : 0;
    return 0;
}
