#include "core/blobs/collector.h"

#include <assert.h>

#include "core/base/clock.h"

/* A pass over the table gives the lock up after this many slots, and pauses: a mutex that is taken
 * again at once never reaches the thread that waits for it. */
#define SLICE_SLOTS 8192
#define SLICE_PAUSE (MILLISECOND / 10)

/* Returns whether the slot counts. */
typedef bool slot_action(struct blob_table *table, uint32_t number);

/* Backwards, so that new blobs take the slots that this frees in rising order. */
static uint64_t for_each_slot(struct blobs *blobs, slot_action *act)
{
    uint64_t count = 0;
    LOCKED(&blobs->lock);
    for (uint32_t number = blobs->table.end - 1; number > 0; number--) {
        count += act(&blobs->table, number);
        if (number % SLICE_SLOTS == 0) {
            pthread_mutex_unlock(&blobs->lock);
            sleep_for(SLICE_PAUSE);
            pthread_mutex_lock(&blobs->lock);
        }
    }
    return count;
}

static bool clear_marks(struct blob_table *table, uint32_t number)
{
    struct slot *slot = table_slot(table, number);
    if (slot)
        slot->flags &= ~(SLOT_KEPT | SLOT_CLOSED);
    return false;
}

static bool count_orphan(struct blob_table *table, uint32_t number)
{
    return table_is_orphan(table, number);
}

static bool drop_orphan(struct blob_table *table, uint32_t number)
{
    bool orphan = table_is_orphan(table, number);
    if (orphan)
        table_remove(table, number);
    return orphan;
}

void collector_begin(struct blobs *blobs)
{
    for_each_slot(blobs, clear_marks);
    LOCKED(&blobs->lock);
    assert(blobs->table.phase == COLLECTOR_IDLE);
    blobs->table.phase = COLLECTOR_MARKING;
}

bool collector_keep(struct blobs *blobs, uint64_t key)
{
    LOCKED(&blobs->lock);
    assert(blobs->table.phase == COLLECTOR_MARKING);
    uint32_t number = table_find(&blobs->table, key);
    if (!number || table_slot(&blobs->table, number)->flags & SLOT_KEPT)
        return false;
    table_keep(&blobs->table, number);
    return true;
}

/* An encoder keeps the bases that it chooses, so a blob that is pending by now needs nothing. */
static bool find_unclosed_record(struct blobs *blobs, uint32_t number, struct place *place)
{
    LOCKED(&blobs->lock);
    const struct slot *slot = table_slot(&blobs->table, number);
    if (!slot || slot->flags & (SLOT_CLOSED | SLOT_PENDING))
        return false;
    *place = slot->place;
    return slot->flags & SLOT_HAS_BASES || slot_may_share_record(slot);
}

static int close_record(struct blobs *blobs, struct place place, struct bytes *buffer)
{
    struct record record;
    TRY(packs_read_head(blobs->packs, place, buffer, &record));
    for (struct reader keys = reader_of(record.bases); keys.rest.size;)
        collector_keep(blobs, reader_fixed(&keys, 8));
    LOCKED(&blobs->lock);
    for (struct reader members = reader_of(record.members); members.rest.size;) {
        uint64_t key = member_decode(&members, record.type).key;
        struct slot *slot = table_find_at(&blobs->table, key, place);
        if (slot)
            slot->flags |= SLOT_KEPT | SLOT_CLOSED;
    }
    return 0;
}

/* Takes the table's list over. If it is empty, this is the instant at which the orphans are known.
 */
static int take_unclosed(struct blobs *blobs, bool drop, struct slot_numbers *numbers)
{
    LOCKED(&blobs->lock);
    ARRAY_FREE(numbers);
    *numbers = blobs->table.unclosed;
    blobs->table.unclosed = (struct slot_numbers){0};
    TRY(ARRAY_STATUS(numbers));
    if (!numbers->count && drop)
        blobs->table.phase = COLLECTOR_DROPPING;
    return 0;
}

int collector_finish(struct blobs *blobs, bool drop, uint64_t *orphans)
{
    AUTO_ARRAY struct slot_numbers numbers = {0};
    AUTO_BYTES struct bytes buffer = {0};
    /* A blob that was being encoded when the marking began has bases that nobody kept. */
    TRY(blobs_drain(blobs));
    do {
        TRY(take_unclosed(blobs, drop, &numbers));
        /* This is about the order in which their records lie on the disk. */
        ARRAY_SORT(&numbers, order_uint32);
        for (size_t i = 0; i < numbers.count; i++) {
            struct place place;
            if (find_unclosed_record(blobs, numbers.items[i], &place))
                TRY(close_record(blobs, place, &buffer));
        }
    } while (numbers.count);
    *orphans = for_each_slot(blobs, drop ? drop_orphan : count_orphan);
    return 0;
}

void collector_end(struct blobs *blobs)
{
    LOCKED(&blobs->lock);
    blobs->table.phase = COLLECTOR_IDLE;
    ARRAY_FREE(&blobs->table.unclosed);
}
