#include "core/shrink/inflation/receiving.h"

#include "core/blobs/derived.h"
#include "core/live/parts.h"

#define REGROUP_LEVEL 9

/* One record on its way in. */
struct incoming {
    struct receiver *receiver;
    struct blobs *blobs;
    const struct record *record;
    bool may_stay; /* in its small form */
    bool *fresh;   /* by member: the store does not have it */
    size_t fresh_count;
    struct group group; /* a plain group's fresh members */
    struct group alone; /* the plain members that must stand on nothing */
};

static void incoming_free(struct incoming *incoming)
{
    free(incoming->fresh);
    group_free(&incoming->group);
    group_free(&incoming->alone);
}

void receiver_free(struct receiver *receiver)
{
    chains_free(&receiver->chains);
    compressor_free(&receiver->compressor);
}

static bool inflates(const struct record *record)
{
    return record_is_derived(record->type) && record->type & RECORD_PLAIN;
}

/* Only a record that inflates stands on chunks, and it on nothing else. */
static int check_bases(struct incoming *incoming)
{
    const struct record *record = incoming->record;
    incoming->may_stay = true;
    for (size_t i = 0; i < record->bases.size / 8; i++) {
        uint64_t key = record_base(record->bases, i);
        AUTO_BLOB struct blob base = {0};
        struct slot slot;
        int error = blobs_fetch(incoming->blobs, key, &base);
        if (error)
            return is_damage(error) ? -ENODATA : error;
        bool plain = blobs_find(incoming->blobs, key, &slot) && slot_is_plain(&slot);
        if (plain == inflates(record))
            incoming->may_stay = false;
        if (record_is_derived(record->type))
            continue;
        if (incoming->group.dictionary.size + base.data.size > RECORD_DATA_MAX)
            return -ECORRUPT;
        group_add_base(&incoming->group, key, base.data);
    }
    return 0;
}

/* `known` is the key's slot, or NULL. */
static int store_alone(struct incoming *incoming, uint64_t key, struct view data,
                       const struct slot *known)
{
    bool is_chunk = known && !slot_is_plain(known);
    if (is_chunk || !(incoming->record->type & RECORD_PLAIN))
        return blobs_put_as(incoming->blobs, data, NULL, key);
    group_add_member(&incoming->alone, key, data, &(struct sketch){{0}});
    return 0;
}

static int sort_member(struct incoming *incoming, size_t position, uint64_t key, struct view data)
{
    struct slot slot;
    if (blobs_find(incoming->blobs, key, &slot)) {
        AUTO_BLOB struct blob stored = {0};
        int error = slot.size == data.size ? blobs_fetch(incoming->blobs, key, &stored) : -EEXIST;
        if (is_damage(error))
            return store_alone(incoming, key, data, &slot);
        TRY(error);
        return view_compare(stored.data, data) == 0 ? 0 : -EEXIST;
    }
    if (!incoming->may_stay)
        return store_alone(incoming, key, data, NULL);
    incoming->fresh[position] = true;
    incoming->fresh_count++;
    if (!record_is_derived(incoming->record->type))
        group_add_member(&incoming->group, key, data, &(struct sketch){{0}});
    return 0;
}

static int sort_members(struct incoming *incoming)
{
    const struct record *record = incoming->record;
    AUTO(trial_read_end) struct trial_read *trial = NULL;
    TRY(trial_read_start(incoming->blobs, record, &trial));
    struct reader members = reader_of(record->members);
    for (size_t i = 0; i < record->member_count; i++) {
        AUTO_BLOB struct blob blob = {0};
        TRY(trial_read_get(trial, i, &blob));
        TRY(sort_member(incoming, i, member_decode(&members, record->type).key, blob.data));
    }
    return 0;
}

static int append(struct incoming *incoming, struct bytes *encoded)
{
    if (!encoded->size)
        return 0;
    TRY(store_use_feature(incoming->receiver->pace.store, FEATURE_INFLATED));
    return blobs_add_record(incoming->blobs, encoded->data, encoded->size);
}

static int encode_group(struct incoming *incoming, struct bytes *encoded)
{
    struct receiver *receiver = incoming->receiver;
    struct group *group = &incoming->group;
    int verdict = chains_add(&receiver->chains, group);
    if (verdict != -E2BIG)
        TRY(verdict);
    if (verdict == CHAIN_WITH_BASES && incoming->fresh_count == incoming->record->member_count)
        return record_encode(encoded, incoming->record);
    /* Nothing that can be read stands on a blob that was missing. */
    if (verdict != CHAIN_WITH_BASES) {
        bytes_rewind(&group->bases, 0);
        bytes_rewind(&group->dictionary, 0);
    }
    return group_encode(group, &receiver->compressor, RECORD_PLAIN, REGROUP_LEVEL, encoded);
}

static int add_fresh(struct incoming *incoming)
{
    struct receiver *receiver = incoming->receiver;
    const struct record *record = incoming->record;
    AUTO_BYTES struct bytes encoded = {0};
    if (!record_is_derived(record->type))
        TRY(encode_group(incoming, &encoded));
    else if (incoming->fresh_count == record->member_count)
        TRY(record_encode(&encoded, record));
    else
        TRY(derived_trim(record, incoming->fresh, &receiver->compressor, &encoded));
    if (inflates(record))
        TRY(blobs_detach(incoming->blobs, record->bases, &receiver->compressor));
    return append(incoming, &encoded);
}

int receiver_take(struct receiver *receiver, const struct record *record)
{
    AUTO(incoming_free)
    struct incoming incoming = {receiver,
                                store_blobs(receiver->pace.store),
                                record,
                                .fresh = calloc(record->member_count, sizeof(bool)),
                                .group.cost = COST_OF_INFLATED,
                                .alone.cost = COST_OF_INFLATED};
    if (!incoming.fresh)
        return -ENOMEM;
    TRY(blobs_drain(incoming.blobs));
    TRY(unless_damage(chains_load(&receiver->chains, &receiver->pace)));
    TRY(check_bases(&incoming));
    /* The chains are then not all known. */
    if (receiver->chains.graph.has_damage)
        incoming.may_stay = false;
    TRY(sort_members(&incoming));
    if (incoming.fresh_count)
        TRY(add_fresh(&incoming));
    AUTO_BYTES struct bytes encoded = {0};
    TRY(group_encode(&incoming.alone, &receiver->compressor, RECORD_PLAIN, REGROUP_LEVEL,
                     &encoded));
    return append(&incoming, &encoded);
}
