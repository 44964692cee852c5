#include "core/blobs/table.h"

#include <assert.h>

#define PAGE_SLOTS 2048

void table_init(struct blob_table *table)
{
    *table = (struct blob_table){.end = 1, .multiplier = UINT64_C(0x9e3779b97f4a7c15)};
    uint64_t random;
    if (os_random(&random))
        table->multiplier = random | 1;
}

void table_destroy(struct blob_table *table)
{
    for (size_t i = 0; i < table->pages.count; i++)
        free(table->pages.items[i]);
    ARRAY_FREE(&table->pages);
    ARRAY_FREE(&table->unclosed);
    free(table->buckets);
}

static struct slot *at(const struct blob_table *table, uint32_t number)
{
    return table->pages.items[number / PAGE_SLOTS] + number % PAGE_SLOTS;
}

static uint32_t *bucket(const struct blob_table *table, uint64_t key)
{
    return table->buckets + (key * table->multiplier >> (64 - table->bucket_bits));
}

static bool is_used(const struct blob_table *table, uint32_t number)
{
    return number && number < table->end && at(table, number)->flags & SLOT_USED;
}

bool table_is_orphan(const struct blob_table *table, uint32_t number)
{
    return is_used(table, number) && !(at(table, number)->flags & (SLOT_KEPT | SLOT_PENDING));
}

static bool is_hidden(const struct blob_table *table, uint32_t number)
{
    return table->phase == COLLECTOR_DROPPING && table_is_orphan(table, number);
}

uint32_t table_find(const struct blob_table *table, uint64_t key)
{
    uint32_t number = table->buckets ? *bucket(table, key) : 0;
    while (number && (at(table, number)->key != key || is_hidden(table, number)))
        number = at(table, number)->next;
    return number;
}

struct slot *table_slot(const struct blob_table *table, uint32_t number)
{
    if (!is_used(table, number) || is_hidden(table, number))
        return NULL;
    return at(table, number);
}

struct slot *table_find_at(const struct blob_table *table, uint64_t key, struct place place)
{
    struct slot *slot = table_slot(table, table_find(table, key));
    return slot && slot_is_at(slot, place) ? slot : NULL;
}

static void link_slot(struct blob_table *table, uint32_t number)
{
    uint32_t *head = bucket(table, at(table, number)->key);
    at(table, number)->next = *head;
    *head = number;
}

static bool grow_buckets(struct blob_table *table)
{
    unsigned bits = table->buckets ? table->bucket_bits + 1 : 10;
    uint32_t *buckets = calloc((size_t)1 << bits, sizeof *buckets);
    if (!buckets)
        return false;
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_bits = bits;
    for (uint32_t number = 1; number < table->end; number++)
        if (is_used(table, number))
            link_slot(table, number);
    return true;
}

static bool add_page(struct blob_table *table)
{
    struct slot *page = calloc(PAGE_SLOTS, sizeof *page);
    if (page && ARRAY_ADD(&table->pages, &page) == 0)
        return true;
    free(page);
    return false;
}

/* 0 if there is no memory. */
static uint32_t take_free_number(struct blob_table *table)
{
    uint32_t number = table->first_free;
    if (number) {
        table->first_free = at(table, number)->next;
        return number;
    }
    bool has_page = table->end / PAGE_SLOTS < table->pages.count;
    if (table->end > INT32_MAX || (!has_page && !add_page(table)))
        return 0;
    return table->end++;
}

uint32_t table_add(struct blob_table *table, uint64_t key)
{
    bool crowded = !table->buckets || table->count >> table->bucket_bits;
    if (crowded && !grow_buckets(table))
        return 0;
    uint32_t number = take_free_number(table);
    if (!number)
        return 0;
    *at(table, number) = (struct slot){.key = key, .flags = SLOT_USED};
    if (table->phase != COLLECTOR_IDLE)
        at(table, number)->flags |= SLOT_KEPT;
    link_slot(table, number);
    table->count++;
    return number;
}

void table_keep(struct blob_table *table, uint32_t number)
{
    assert(is_used(table, number));
    struct slot *slot = at(table, number);
    if (table->phase == COLLECTOR_IDLE || slot->flags & SLOT_KEPT)
        return;
    slot->flags |= SLOT_KEPT;
    /* A pending blob may have chosen its bases before the marking began. */
    if (slot->flags & (SLOT_HAS_BASES | SLOT_PENDING) || slot_may_share_record(slot))
        ARRAY_PUT(&table->unclosed, &number);
}

void table_remove(struct blob_table *table, uint32_t number)
{
    assert(is_used(table, number));
    struct slot *slot = at(table, number);
    uint32_t *link = bucket(table, slot->key);
    while (*link != number)
        link = &at(table, *link)->next;
    *link = slot->next;
    *slot = (struct slot){.next = table->first_free};
    table->first_free = number;
    table->count--;
    table->removals++;
}
