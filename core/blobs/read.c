/* Reading a blob: finding its record, decoding the bases first, and verifying the result. */
#include <string.h>

#include "core/base/clock.h"
#include "core/base/locks.h"
#include "core/blobs/encoding.h"
#include "core/blobs/reading.h"

/* Far beyond what this program writes; they stop a hostile store's cycles and bombs. */
#define CHAIN_MAX 32
#define WORK_MAX (512 * MIB)
#define RECORDS_MAX 2048
#define TOTAL_WORK_MAX (UINT64_C(32) << 30)
#define MOVES_MAX 8
/* A reading that has more in hand than this lets go of it before it starts on another chain. */
#define HELD_USUAL (24 * MIB)
#define HELD_MAX (256 * MIB)

void blob_release(struct blob *blob)
{
    decoded_release(blob->owner);
    *blob = (struct blob){0};
}

void reading_free(struct reading *reading)
{
    for (size_t i = 0; i < reading->held.count; i++)
        decoded_release(reading->held.items[i]);
    ARRAY_FREE(&reading->held);
    reading->held_size = 0;
}

void reading_lighten(struct reading *reading)
{
    if (reading->held_size > HELD_USUAL || reading->held.count > KIB)
        reading_free(reading);
}

int reading_spend(struct reading *reading, uint64_t work)
{
    reading->total_work += work;
    return reading->total_work > TOTAL_WORK_MAX ? -ECORRUPT : 0;
}

static int spend(struct reading *reading, size_t work)
{
    reading->chain.work += work;
    return reading->chain.work > WORK_MAX ? -ECORRUPT : reading_spend(reading, work + KIB);
}

int reading_hold(struct reading *reading, struct decoded *decoded, bool shared)
{
    if (reading->held_size > HELD_MAX)
        reading_free(reading);
    reading->held_size += decoded->starts[decoded->member_count];
    TRY(ARRAY_ADD(&reading->held, &decoded));
    decoded_retain(decoded);
    decoded->read_at = steady_now();
    if (shared)
        cache_insert(&reading->blobs->cache, decoded);
    return 0;
}

struct decoded *reading_recall(struct reading *reading, struct place place)
{
    for (size_t i = reading->held.count; i--;) {
        struct decoded *held = reading->held.items[i];
        if (place_equal(held->place, place))
            return decoded_retain(held);
    }
    struct decoded *cached = cache_find(&reading->blobs->cache, place);
    /* Reading a whole group again for each member would be too slow; a second ago is fresh. A lone
     * blob has no time, and so is never fresh. */
    if (cached && reading->fresh && (!cached->read_at || steady_now() - cached->read_at > SECOND)) {
        decoded_release(cached);
        return NULL;
    }
    return cached;
}

int reading_fetch_record(struct reading *reading, const struct slot *slot, uint8_t **stored,
                         struct record *record)
{
    if (slot->length > RECORD_FRAME_MAX + RECORD_HEAD_MAX + RECORD_DATA_MAX)
        return -ECORRUPT;
    *stored = malloc(slot->length);
    if (!*stored)
        return -ENOMEM;
    return packs_read_record(reading->blobs->packs, slot->place, *stored, slot->length, record);
}

int reading_decode(struct reading *reading, const struct record *record, unsigned depth,
                   uint8_t *out)
{
    AUTO_BLOB struct blob base = {0};
    AUTO_BYTES struct bytes joined = {0};
    struct reader keys = reader_of(record->bases);
    bool several = record->bases.size > 8;
    while (keys.rest.size) {
        blob_release(&base);
        TRY(reading_load(reading, reader_fixed(&keys, 8), depth + 1, &base));
        if (!several)
            break;
        if (joined.size + base.data.size > RECORD_DATA_MAX)
            return -ECORRUPT;
        TRY(spend(reading, base.data.size));
        bytes_put(&joined, base.data.data, base.data.size);
    }
    TRY(bytes_status(&joined));
    reading->blobs->decoded_bytes += record->data_size;
    return codec_decode(record->type & RECORD_CODEC, several ? bytes_view(&joined) : base.data,
                        record->payload, out, record->data_size);
}

/* Gives NULL if it decoded into the reading's own buffer. */
static int decode(struct reading *reading, const struct slot *slot, unsigned depth,
                  struct decoded **result)
{
    reading->chain.records++;
    if (depth > CHAIN_MAX || reading->chain.records > RECORDS_MAX)
        return -ECORRUPT;
    AUTO_FREE uint8_t *stored = NULL;
    struct record record;
    TRY(reading_fetch_record(reading, slot, &stored, &record));
    if (!record.member_count || record_is_derived(record.type))
        return -ECORRUPT;
    TRY(spend(reading, slot->length + record.data_size));
    if (!depth && record.member_count == 1 && record.data_size == reading->out_size)
        return reading_decode(reading, &record, depth, reading->out);

    struct decoded *decoded = decoded_new(record.member_count, record.data_size);
    if (!decoded)
        return -ENOMEM;
    *result = decoded;
    decoded->place = slot->place;
    struct reader members = reader_of(record.members);
    for (uint32_t i = 0; i < record.member_count; i++)
        decoded->starts[i + 1] = decoded->starts[i] + member_decode(&members, record.type).size;
    TRY(reading_decode(reading, &record, depth, decoded->data));
    if (record.member_count > 1 || record.type & RECORD_PLAIN)
        return reading_hold(reading, decoded, true);
    if (!depth && reading->keep)
        cache_insert(&reading->blobs->cache, decoded);
    return 0;
}

static int load_once(struct reading *reading, uint64_t key, unsigned depth, struct blob *blob)
{
    struct blobs *blobs = reading->blobs;
    struct slot slot;
    {
        LOCKED(&blobs->lock);
        const struct slot *found = table_slot(&blobs->table, table_find(&blobs->table, key));
        if (!found || (found->flags & SLOT_PENDING && reading->settled))
            return -ECORRUPT;
        if (found->flags & SLOT_PENDING) {
            *blob =
                (struct blob){pending_view(found->pending), decoded_retain(found->pending->bytes)};
            return 0;
        }
        slot = *found;
    }
    if (record_is_derived(slot.type))
        return reading_rebuild(reading, &slot, blob);
    blob->owner = reading_recall(reading, slot.place);
    if (!depth && !reading->fresh) {
        if (blob->owner)
            blobs->hits++;
        else
            blobs->misses++;
    }
    if (!blob->owner)
        TRY(decode(reading, &slot, depth, &blob->owner));
    if (!blob->owner) {
        blob->data = (struct view){reading->out, reading->out_size};
        return 0;
    }
    if (slot.position >= blob->owner->member_count)
        return -ECORRUPT;
    const uint32_t *start = blob->owner->starts + slot.position;
    blob->data = (struct view){blob->owner->data + start[0], start[1] - start[0]};
    return 0;
}

/* A sweep may move the record and remove its pack between the lookup and the read. */
int reading_load(struct reading *reading, uint64_t key, unsigned depth, struct blob *blob)
{
    for (unsigned moves = 0; moves < MOVES_MAX; moves++) {
        int error = load_once(reading, key, depth, blob);
        if (error)
            blob_release(blob);
        if (error != -ENOENT)
            return error;
    }
    return -ECORRUPT;
}

static int load_verified(struct reading *reading, struct ref ref, bool whole, struct blob *blob)
{
    assert_no_store_lock();
    *blob = (struct blob){0};
    int error = reading_load(reading, ref.key, 0, blob);
    reading_free(reading);
    if (!error && !blobs_is_named(reading->blobs, blob->data, ref, whole)) {
        blob_release(blob);
        return -ECORRUPT;
    }
    return error;
}

int blobs_get(struct blobs *blobs, struct ref ref, struct blob *blob)
{
    return load_verified(&(struct reading){.blobs = blobs, .keep = true}, ref, true, blob);
}

int blobs_read(struct blobs *blobs, struct ref ref, size_t offset, uint8_t *out, size_t size)
{
    struct reading reading = {
        .blobs = blobs, .keep = true, .out = out, .out_size = offset ? 0 : size};
    AUTO_BLOB struct blob blob = {0};
    TRY(load_verified(&reading, ref, true, &blob));
    if (offset > blob.data.size || size > blob.data.size - offset)
        return -ECORRUPT;
    if (blob.owner)
        memcpy(out, blob.data.data + offset, size);
    return 0;
}

int blobs_fetch(struct blobs *blobs, uint64_t key, struct blob *blob)
{
    struct reading reading = {.blobs = blobs, .fresh = true};
    return load_verified(&reading, (struct ref){key, 0}, false, blob);
}

int blobs_fetch_base(struct blobs *blobs, uint64_t key, struct blob *blob)
{
    struct reading reading = {.blobs = blobs, .fresh = true, .settled = true};
    return load_verified(&reading, (struct ref){key, 0}, false, blob);
}
