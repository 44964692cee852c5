#include "core/blobs/bases.h"

/* LZ4 reaches back 64 KiB, and the data itself takes some of that. */
#define DICTIONARY_MAX (56 * KIB)
/* The cost of a delta whose base is not one. */
#define COST_OF_FIRST_DELTA 2
/* Nodes that may lie between two chunks of one area. */
#define NODES_SKIPPED 6
#define GUESSES_BY_SKETCH 2

static unsigned cost_of(const struct slot *slot)
{
    return slot->type & RECORD_COMPACT ? COST_OF_COMPACT : greatest(slot->cost, 1);
}

/* Finds a blob that is in a pack, and keeps it from any sweep that is under way. Returns its slot's
 * number, or 0. */
static uint32_t keep_base(struct blobs *blobs, uint64_t key, struct slot *copy)
{
    LOCKED(&blobs->lock);
    uint32_t number = table_find(&blobs->table, key);
    const struct slot *slot = table_slot(&blobs->table, number);
    if (!slot || slot->flags & SLOT_PENDING || record_is_inflated(slot->type))
        return 0;
    table_keep(&blobs->table, number);
    *copy = *slot;
    return number;
}

/* Replaces the slot with that of the first delta of its chain, or of what that one is based on. */
static uint32_t keep_chain_start(struct blobs *blobs, struct slot *slot)
{
    AUTO_BYTES struct bytes buffer = {0};
    for (unsigned step = 0; step < COST_MAX; step++) {
        struct record record;
        if (packs_read_head(blobs->packs, slot->place, &buffer, &record) < 0)
            return 0;
        size_t middle = record.bases.size / 8 / 2;
        struct reader keys = reader_of(record.bases);
        reader_take(&keys, middle * 8);
        uint32_t number = keep_base(blobs, reader_fixed(&keys, 8), slot);
        if (!number || !slot_is_loose_delta(slot) || slot->cost <= COST_OF_FIRST_DELTA)
            return number;
    }
    return 0;
}

static bool has_key(const uint64_t *keys, size_t count, uint64_t key)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i] == key)
            return true;
    return false;
}

/* `later` more bases are still to come. */
static void add_base(struct blobs *blobs, uint64_t key, size_t later, struct bases *bases,
                     struct bytes *dictionary)
{
    struct slot slot;
    uint32_t number = keep_base(blobs, key, &slot);
    bool restarts =
        number && slot_is_loose_delta(&slot) && bases->cost + slot.cost + later >= COST_MAX;
    if (restarts)
        number = keep_chain_start(blobs, &slot);
    if (!number)
        return;
    bool same_group = bases->count && place_equal(slot.place, bases->last_place);
    unsigned cost = same_group ? 0 : cost_of(&slot);
    if (bases->cost + cost >= COST_MAX)
        return;
    if (bases->count && dictionary->size + slot.size > DICTIONARY_MAX)
        return;
    AUTO_BLOB struct blob base = {0};
    if (has_key(bases->keys, bases->count, slot.key) ||
        blobs_fetch_base(blobs, slot.key, &base) < 0)
        return;
    bytes_put(dictionary, base.data.data, base.data.size);
    bases->keys[bases->count++] = slot.key;
    bases->cost += cost;
    bases->last_place = slot.place;
    bases->has_delta |= slot_is_loose_delta(&slot);
    bases->restarted |= restarts;
    bases->last_slot = number;
}

int bases_gather(struct blobs *blobs, const uint64_t *keys, size_t count, struct bases *bases,
                 struct bytes *dictionary)
{
    *bases = (struct bases){0};
    bytes_rewind(dictionary, 0);
    for (size_t i = 0; i < count; i++)
        add_base(blobs, keys[i], count - i - 1, bases, dictionary);
    return bytes_status(dictionary);
}

/* The stored chunk that was written after this one, or 0. The lock is held. */
static uint32_t next_chunk(const struct blobs *blobs, uint32_t number)
{
    if (!number)
        return 0;
    for (uint32_t next = number + 1; next <= number + 1 + NODES_SKIPPED; next++) {
        const struct slot *slot = table_slot(&blobs->table, next);
        if (!slot || slot->flags & SLOT_PENDING)
            return 0;
        if (!(slot->type & RECORD_NODES))
            return next;
    }
    return 0;
}

/* Adds the slot's blob if it is of the same kind as the new one. The lock is held. */
static void propose(const struct blobs *blobs, struct candidates *candidates, uint32_t number,
                    bool node)
{
    const struct slot *slot = table_slot(&blobs->table, number);
    if (!slot || has_key(candidates->keys, candidates->count, slot->key))
        return;
    bool is_node = slot->type & RECORD_NODES;
    if (is_node == node)
        candidates->keys[candidates->count++] = slot->key;
}

struct guesses bases_guess(struct blobs *blobs, const struct encoder *encoder,
                           const struct hint *hint, const struct sketch *sketch)
{
    struct guesses guesses = {0};
    struct resemblance found[SKETCH_FEATURES];
    LOCKED(&blobs->lock);
    size_t count = least(similar_find(&blobs->similar, sketch, found), GUESSES_BY_SKETCH);
    /* A near match leaves no need for a second. */
    if (count && found[0].votes >= SKETCH_FEATURES - 1)
        count = 1;
    for (size_t i = count; i > 0; i--)
        propose(blobs, &guesses.alike, found[i - 1].slot, hint->node);

    uint32_t before = table_find(&blobs->table, hint->follows);
    bool after_delta = before == encoder->previous_slot;
    if (after_delta)
        before = encoder->previous_base;
    uint32_t next = next_chunk(blobs, before);
    if (!next)
        return guesses;
    propose(blobs, &guesses.alike, next, false);
    if (after_delta)
        propose(blobs, &guesses.stretch, before, false);
    propose(blobs, &guesses.stretch, next, false);
    propose(blobs, &guesses.stretch, next_chunk(blobs, next), false);
    return guesses;
}
