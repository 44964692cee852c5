/* Where each blob is, by key: 32 bytes a blob, and a 4-byte bucket.
 *
 * A slot has a number, from 1, and keeps it and its address until it is removed. Numbers follow
 * the order of writing, so the next slot is often the next chunk of the same area. Not locked. */
#ifndef TRACTFS_TABLE_H
#define TRACTFS_TABLE_H

#include "core/packs/record.h"

struct pending;

enum slot_flag {
    SLOT_USED = 0x01,
    SLOT_PENDING = 0x02, /* in memory, waiting to be encoded */
    SLOT_HAS_BASES = 0x04,
    /* These two are the collector's, and mean nothing while it is idle: */
    SLOT_KEPT = 0x08,  /* it is no orphan */
    SLOT_CLOSED = 0x10 /* what its record needs is kept too */
};

struct slot {
    uint64_t key;
    union {
        struct place place;
        struct pending *pending;
    };
    uint32_t length; /* of the record */
    uint32_t next;   /* in the bucket, or among the free slots */
    uint32_t size : 24, cost : 8;
    uint16_t position; /* among the record's members */
    uint8_t type, flags;
};

enum collector_phase {
    COLLECTOR_IDLE,
    COLLECTOR_MARKING,
    /* Every slot that is not kept is an orphan. Lookups miss them all from the first instant, so
     * that they can be removed a few at a time. */
    COLLECTOR_DROPPING
};

struct slot_numbers {
    uint32_t *items;
    size_t count;
    bool failed;
};

struct blob_table {
    ARRAY(struct slot *) pages;
    uint32_t *buckets;
    unsigned bucket_bits;
    uint32_t end, count, first_free;
    uint64_t multiplier; /* random, so that no store can crowd one bucket */
    uint64_t removals;   /* ever; while it stands still, no number goes to another blob */
    enum collector_phase phase;
    struct slot_numbers unclosed; /* kept slots whose records may need other blobs */
};

void table_init(struct blob_table *table);
void table_destroy(struct blob_table *table);

/* 0 if there is none. */
uint32_t table_find(const struct blob_table *table, uint64_t key);
/* NULL unless the number is in use. */
struct slot *table_slot(const struct blob_table *table, uint32_t number);
/* NULL unless the blob's record is the one at this place. */
struct slot *table_find_at(const struct blob_table *table, uint64_t key, struct place place);
/* The key must be new. 0 if there is no memory. */
uint32_t table_add(struct blob_table *table, uint64_t key);
/* Whoever is about to share a blob, or to use it as a base, calls this, so that a reclaim that is
 * running spares it. A slot that is added meanwhile is spared anyway. */
void table_keep(struct blob_table *table, uint32_t number);
void table_remove(struct blob_table *table, uint32_t number);
/* Whether the slot is in use and the collector has not marked it. */
bool table_is_orphan(const struct blob_table *table, uint32_t number);

/* Whether the blob's record may hold other blobs too. */
static inline bool slot_may_share_record(const struct slot *slot)
{
    return slot->type & RECORD_COMPACT;
}

/* A blob that is pending has no record yet, so each of these is false for it. */

static inline bool slot_is_at(const struct slot *slot, struct place place)
{
    return !(slot->flags & SLOT_PENDING) && place_equal(slot->place, place);
}

static inline bool slot_has_stored_bases(const struct slot *slot)
{
    return !(slot->flags & SLOT_PENDING) && slot->flags & SLOT_HAS_BASES;
}

static inline bool slot_is_derived(const struct slot *slot)
{
    return !(slot->flags & SLOT_PENDING) && record_is_derived(slot->type);
}

/* Whether the blob is plain bytes of a deflate stream, and so no chunk. */
static inline bool slot_is_plain(const struct slot *slot)
{
    return !(slot->flags & SLOT_PENDING) && slot->type & RECORD_PLAIN;
}

#endif
