#include "core/reclaim/tally.h"

#include "core/base/array.h"
#include "core/blobs/derived.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/reclaim/sweep.h"

#define CHAIN_MAX 128
#define ALONE UINT32_MAX

struct tally_count {
    uint32_t as_node;    /* references that go on into what it refers to */
    uint32_t references; /* of any kind */
    uint32_t group;      /* 0 until it is known; then ALONE, or one more than its position */
    uint32_t bases;      /* in a derived record: one more than its position in `member_bases` */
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

static int note_member_bases(struct tally *tally, const struct program *program,
                             const struct record *record, size_t member, uint32_t number)
{
    AUTO_IDS struct id_set keys = {0};
    TRY(derived_list_bases(program, record, member, &keys));
    tally->counts[number].bases = tally->member_bases.count + 1;
    TRY(ARRAY_ADD(&tally->member_bases, &(uint64_t){keys.count}));
    return ARRAY_ADD_ALL(&tally->member_bases, keys.items, keys.count);
}

/* Learns which blobs share the slot's record. */
static int read_group(struct tally *tally, const struct slot *slot)
{
    struct blobs *blobs = tally->walker.blobs;
    struct stored_record where = {slot->place, slot->length};
    AUTO_BYTES struct bytes head = {0}, stored = {0}, text = {0};
    AUTO(program_free) struct program program = {0};
    struct record record, whole;
    TRY(packs_read_head(blobs->packs, slot->place, &head, &record));
    if (record.member_count < 2 || !record.data_size)
        return 0;
    /* If the program is damaged, each member stands on all the record's bases. */
    bool has_program = false;
    if (record_is_derived(record.type)) {
        int error = read_stored_record(blobs, where, &stored, &whole);
        if (!error)
            error = program_decode(&program, &whole, &text);
        TRY(unless_damage(error));
        has_program = !error;
    }
    struct tally_group group = {.where = where,
                                .length = slot->length + index_share(slot),
                                .size = record.data_size,
                                .type = record.type};
    TRY(ARRAY_ADD(&tally->groups, &group));
    struct reader members = reader_of(record.members);
    for (size_t i = 0; i < record.member_count; i++) {
        struct slot member;
        uint32_t number = find_counted(tally, member_decode(&members, record.type).key, &member);
        if (!number || !slot_is_at(&member, slot->place))
            continue;
        tally->counts[number].group = tally->groups.count;
        if (has_program)
            TRY(unless_damage(note_member_bases(tally, &program, &whole, i, number)));
    }
    return 0;
}

/* The blob has just become needed, or ceased to be. Returns whether its record has too. */
static bool count_bytes(struct tally *tally, uint32_t group_number, const struct slot *slot)
{
    uint64_t length = slot->length + index_share(slot);
    if (group_number == ALONE) {
        /* A group whose head is damaged counts once, with its first member. */
        if (slot->position)
            return true;
        adjust(tally, &tally->by_record, length);
        adjust(tally, &tally->by_member, length);
        return true;
    }
    struct tally_group *group = &tally->groups.items[group_number - 1];
    if (tally->holding)
        group->held_size += slot->size;
    else
        group->held_size -= slot->size;
    adjust(tally, &tally->by_member, tally_share(group, slot->size));
    adjust(tally, &tally->estimated, tally_share(group, slot->size));
    if (!crosses_zero(tally, &group->held_count))
        return false;
    adjust(tally, &tally->by_record, length);
    return true;
}

static int count_blob(struct tally *tally, uint64_t key, unsigned depth);

static int count_record_bases(struct tally *tally, struct place place, unsigned depth)
{
    AUTO_BYTES struct bytes head = {0};
    struct record record;
    int error = packs_read_head(tally->walker.blobs->packs, place, &head, &record);
    if (error)
        return unless_damage(error);
    for (struct reader keys = reader_of(record.bases); keys.rest.size;)
        TRY(count_blob(tally, reader_fixed(&keys, 8), depth));
    return 0;
}

static int count_blob(struct tally *tally, uint64_t key, unsigned depth)
{
    struct slot slot;
    uint32_t number = find_counted(tally, key, &slot);
    struct tally_count *count = &tally->counts[number];
    if (!number || slot.flags & SLOT_PENDING || depth > CHAIN_MAX ||
        !crosses_zero(tally, &count->references))
        return 0;
    if (!count->group) {
        count->group = ALONE;
        if (slot_may_share_record(&slot))
            TRY(unless_damage(read_group(tally, &slot)));
    }
    bool record_crosses = count_bytes(tally, count->group, &slot);
    if (count->bases) {
        /* The list may move while this goes down. */
        for (size_t i = 0; i < tally->member_bases.items[count->bases - 1]; i++)
            TRY(count_blob(tally, tally->member_bases.items[count->bases + i], depth + 1));
    } else if (record_crosses && slot.flags & SLOT_HAS_BASES) {
        TRY(count_record_bases(tally, slot.place, depth + 1));
    }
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

void tally_free(struct tally *tally)
{
    roots_free(&tally->roots);
    free(tally->held);
    free(tally->counts);
    free(tally->groups.items);
    free(tally->member_bases.items);
}

int tally_begin(struct tally *tally, struct store *store, struct progress *progress)
{
    struct blobs *blobs = store_blobs(store);
    *tally = (struct tally){.walker = {.blobs = blobs,
                                       .enter = count_node,
                                       .leaf = count_leaf,
                                       .hurt = walk_past_damage},
                            .store = store,
                            .progress = progress};
    TRY(roots_take(store, &tally->roots));
    /* What cannot be written now takes up no room yet, and the rest can still be counted. */
    if (blobs_drain(blobs) == -ENOMEM)
        return -ENOMEM;
    tally->slots = blobs_slot_end(blobs);
    tally->counts = calloc(tally->slots, sizeof *tally->counts);
    tally->held = calloc(roots_count(&tally->roots), sizeof *tally->held);
    return tally->counts && tally->held ? 0 : -ENOMEM;
}

static int count_roots(struct tally *tally, struct root_range range, bool holding)
{
    tally->holding = holding;
    for (size_t i = range.first; i < range.end; i++) {
        if (tally->held[i] != holding)
            TRY(unless_damage(walk_entry(&tally->walker, &roots_at(&tally->roots, i)->entry)));
        tally->held[i] = holding;
    }
    return 0;
}

int tally_hold(struct tally *tally, struct root_range range)
{
    return count_roots(tally, range, true);
}

int tally_release(struct tally *tally, struct root_range range)
{
    return count_roots(tally, range, false);
}

bool tally_needs(const struct tally *tally, uint32_t slot_number)
{
    return slot_number < tally->slots && tally->counts[slot_number].references;
}

bool tally_next_save(const struct tally *tally, struct root_range *range)
{
    range->first = range->end;
    for (size_t i = range->first; i < roots_count(&tally->roots); i++) {
        if (roots_at(&tally->roots, i)->kind == ROOT_NEXT) {
            range->end = i + 1;
            return true;
        }
    }
    return false;
}
