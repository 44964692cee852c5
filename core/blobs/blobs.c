/* The set of blobs: making it, and keeping its table. */
#include <assert.h>

#include "core/blobs/encoding.h"

#define PENDING_MAX (16 * MIB)

int blobs_init(struct blobs *blobs, struct packs *packs, hash_function *hash, size_t memory)
{
    *blobs = (struct blobs){.packs = packs, .hash = hash ? hash : hash_blob};
    blobs->pending_limit = least(memory / 4, PENDING_MAX);
    pthread_mutex_init(&blobs->placing, NULL);
    pthread_mutex_init(&blobs->lock, NULL);
    pthread_cond_init(&blobs->progress, NULL);
    blobs_init_queue(blobs);
    for (size_t i = 0; i < ENCODERS; i++)
        encoder_init(&blobs->encoders[i]);
    table_init(&blobs->table);
    TRY(cache_init(&blobs->cache, memory - blobs->pending_limit));
    return similar_init_within(&blobs->similar, memory);
}

void blobs_destroy(struct blobs *blobs)
{
    blobs_discard_queue(blobs);
    for (size_t i = 0; i < ENCODERS; i++)
        encoder_free(&blobs->encoders[i]);
    similar_destroy(&blobs->similar);
    cache_destroy(&blobs->cache);
    table_destroy(&blobs->table);
    pthread_cond_destroy(&blobs->progress);
    pthread_mutex_destroy(&blobs->lock);
    pthread_mutex_destroy(&blobs->placing);
}

void blobs_point(struct blobs *blobs, uint32_t number, const struct listed_blob *blob)
{
    struct slot *slot = table_slot(&blobs->table, number);
    assert(slot && slot->key == blob->member.key);
    if (!(slot->flags & SLOT_PENDING))
        blobs->moves++;
    slot->place = blob->place;
    slot->length = blob->length;
    slot->size = blob->member.size;
    slot->cost = blob->cost;
    slot->position = blob->position;
    slot->type = blob->type;
    slot->flags &= ~(SLOT_PENDING | SLOT_HAS_BASES);
    if (blob->has_bases)
        slot->flags |= SLOT_HAS_BASES;
    similar_add(&blobs->similar, &blob->member.sketch, number);
}

int blobs_adopt(struct blobs *blobs, const struct listed_blob *blob)
{
    LOCKED(&blobs->lock);
    uint32_t number = table_find(&blobs->table, blob->member.key);
    if (!number)
        number = table_add(&blobs->table, blob->member.key);
    if (!number)
        return -ENOMEM;
    blobs_point(blobs, number, blob);
    return 0;
}

uint64_t blobs_count(struct blobs *blobs)
{
    LOCKED(&blobs->lock);
    return blobs->table.count;
}

uint64_t blobs_rearrangements(struct blobs *blobs)
{
    LOCKED(&blobs->lock);
    return blobs->moves + blobs->table.removals;
}

uint32_t blobs_find(struct blobs *blobs, uint64_t key, struct slot *copy)
{
    LOCKED(&blobs->lock);
    uint32_t number = table_find(&blobs->table, key);
    if (number)
        *copy = *table_slot(&blobs->table, number);
    return number;
}

bool blobs_is_named(const struct blobs *blobs, struct view data, struct ref ref, bool whole)
{
    for (uint64_t salt = 0; salt < SALTS; salt++) {
        struct ref name = blobs->hash(data, salt);
        if (name.key == ref.key && (!whole || name.rest == ref.rest))
            return true;
    }
    return false;
}
