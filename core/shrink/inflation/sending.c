#include "core/shrink/inflation/sending.h"

#include "core/blobs/derived.h"
#include "core/blobs/records.h"
#include "core/blobs/relocate.h"

/* Beyond any chain that can be read. */
#define DEPTH_MAX 200
#define TRIMMED_LEVEL 12

void sender_free(struct sender *sender)
{
    marks_free(&sender->wanted);
    ARRAY_FREE(&sender->records);
    compressor_free(&sender->compressor);
}

int sender_add(struct sender *sender, const struct slot *slot)
{
    TRY(marks_add(&sender->wanted, slot->key, 1));
    note_record(&sender->records, slot);
    return ARRAY_STATUS(&sender->records);
}

/* Replaces the record and its bytes with one that has only the members to send. Returns whether
 * there are any. All of a group's plain blobs go, since most are soon needed. */
static int cut_down(struct sender *sender, struct place place, struct bytes *stored,
                    struct record *record)
{
    AUTO_FREE bool *keep = calloc(record->member_count + 1, sizeof *keep);
    if (!keep)
        return -ENOMEM;
    size_t kept = 0;
    struct reader members = reader_of(record->members);
    for (size_t i = 0; i < record->member_count; i++) {
        uint64_t key = member_decode(&members, record->type).key;
        keep[i] = (record->type & RECORD_PLAIN || marks_get(&sender->wanted, key)) &&
                  blob_lives_at(sender->blobs, key, place) && !sender->has(sender, key);
        kept += keep[i];
    }
    if (!kept || kept == record->member_count)
        return kept > 0;
    AUTO_BYTES struct bytes trimmed = {0};
    TRY(blobs_trim_record(sender->blobs, record, keep, &sender->compressor, TRIMMED_LEVEL,
                          &trimmed));
    bytes_swap(stored, &trimmed);
    TRY(record_decode_unplaced(stored->data, stored->size, record));
    return 1;
}

/* Nothing is sent that does not give the right bytes here. */
static int verify(struct sender *sender, const struct record *record)
{
    AUTO(trial_read_end) struct trial_read *trial = NULL;
    TRY(trial_read_start(sender->blobs, record, &trial));
    for (size_t i = 0; i < record->member_count; i++) {
        AUTO_BLOB struct blob blob = {0};
        TRY(progress_report(sender->progress, "packing", 0, 0));
        TRY(trial_read_get(trial, i, &blob));
    }
    return 0;
}

static int send_stored(struct sender *sender, struct stored_record where, unsigned depth);

static int send_base(struct sender *sender, uint64_t key, unsigned depth)
{
    struct slot slot;
    if (sender->has(sender, key))
        return 0;
    if (!blobs_find(sender->blobs, key, &slot))
        return -ECORRUPT;
    if (!slot_is_plain(&slot))
        return sender->send_chunk(sender, key);
    return send_stored(sender, (struct stored_record){slot.place, slot.length}, depth + 1);
}

static int send_stored(struct sender *sender, struct stored_record where, unsigned depth)
{
    if (depth > DEPTH_MAX)
        return -ECORRUPT;
    AUTO_BYTES struct bytes stored = {0};
    struct record record;
    TRY(read_stored_record(sender->blobs, where, &stored, &record));
    int any = cut_down(sender, where.place, &stored, &record);
    if (any <= 0)
        return any;
    for (size_t i = 0; i < record.bases.size / 8; i++)
        TRY(send_base(sender, record_base(record.bases, i), depth));
    TRY(verify(sender, &record));
    return sender->send_record(sender, (struct view){stored.data, record.length}, &record);
}

/* A game that wrote a wanted chunk again has taken it out of its record meanwhile. */
static int send_departed(struct sender *sender, struct stored_record where)
{
    AUTO_BYTES struct bytes head = {0};
    struct record record;
    TRY(packs_read_head(sender->blobs->packs, where.place, &head, &record));
    for (struct reader members = reader_of(record.members); members.rest.size;) {
        uint64_t key = member_decode(&members, record.type).key;
        if (marks_get(&sender->wanted, key) && !sender->has(sender, key))
            TRY(sender->send_chunk(sender, key));
    }
    return 0;
}

int sender_flush(struct sender *sender)
{
    TRY(drop_repeated_records(&sender->records));
    const struct stored_record *records = sender->records.items;
    size_t count = sender->records.count;
    for (size_t i = 0; i < count; i++)
        TRY(send_stored(sender, records[i], 0));
    for (size_t i = 0; i < count; i++)
        TRY(send_departed(sender, records[i]));
    ARRAY_CLEAR(&sender->records);
    return 0;
}
