#include "core/shrink/inflation/publish.h"

#include "core/blobs/derived.h"
#include "core/index/chunker.h"

/* Chunks that are deflated between two reports. */
#define FAST_STEP ((size_t)16)

void publisher_free(struct publisher *publisher)
{
    sources_free(&publisher->sources);
    ARRAY_FREE(&publisher->left);
    compressor_free(&publisher->compressor);
}

int publisher_start(struct publisher *publisher)
{
    if (publisher->started)
        return 0;
    struct blobs *blobs = publisher->sources.blobs;
    AUTO_ARRAY struct stored_records list = {0};
    AUTO_BYTES struct bytes head = {0};
    TRY(list_inflating_records(blobs, &list));
    for (size_t i = 0; i < list.count; i++) {
        struct record record;
        TRY(pace_report(publisher->pace, "inflating", 0, 0));
        TRY(packs_read_head(blobs->packs, list.items[i].place, &head, &record));
        TRY(sources_add(&publisher->sources, record.bases));
    }
    TRY(store_use_feature(publisher->pace->store, FEATURE_INFLATED));
    publisher->started = true;
    return 0;
}

/* Returns whether the member comes back, as the very bytes that its key has now, if it has any. */
static int comes_back(struct publisher *publisher, struct trial_read *trial, size_t position,
                      uint64_t key)
{
    AUTO_BLOB struct blob rebuilt = {0}, stored = {0};
    struct slot slot;
    TRY(pace_report(publisher->pace, "verifying", 0, 0));
    int error = trial_read_get(trial, position, &rebuilt);
    if (error)
        return unless_damage(error);
    if (!blobs_find(publisher->sources.blobs, key, &slot))
        return 1;
    error = blobs_fetch(publisher->sources.blobs, key, &stored);
    /* A damaged copy is healed by one that has its hash. */
    if (is_damage(error))
        return slot.size == rebuilt.data.size;
    TRY(error);
    return view_compare(rebuilt.data, stored.data) == 0;
}

/* Clears `keep` for the members that do not come back. Returns how many are kept. */
static int verify_members(struct publisher *publisher, const struct record *record, bool *keep)
{
    AUTO(trial_read_end) struct trial_read *trial = NULL;
    int error = trial_read_start(publisher->sources.blobs, record, &trial);
    if (error)
        return unless_damage(error);
    int kept = 0;
    struct reader members = reader_of(record->members);
    for (size_t i = 0; i < record->member_count; i++) {
        uint64_t key = member_decode(&members, record->type).key;
        int sound = keep[i] ? comes_back(publisher, trial, i, key) : 0;
        TRY(sound);
        keep[i] = sound;
        kept += sound;
    }
    return kept;
}

/* -EBADMSG unless every member comes back. */
static int verify_all(struct publisher *publisher, const struct record *record)
{
    AUTO_FREE bool *keep = calloc(record->member_count, sizeof *keep);
    if (!keep)
        return -ENOMEM;
    for (size_t i = 0; i < record->member_count; i++)
        keep[i] = true;
    int kept = verify_members(publisher, record, keep);
    TRY(kept);
    return (size_t)kept == record->member_count ? 0 : -EBADMSG;
}

static int append(struct publisher *publisher, uint8_t *encoded, const struct record *record)
{
    TRY(pace_require_disk(publisher->pace, record->length));
    TRY(blobs_add_record(publisher->sources.blobs, encoded, record->length));
    publisher->moved += record->member_count;
    return 0;
}

static int detach(struct publisher *publisher, struct view chunks)
{
    TRY(pace_require_disk(publisher->pace, chunks.size / 8 * CHUNK_MAX));
    int error = blobs_detach(publisher->sources.blobs, chunks, &publisher->compressor);
    return is_damage(error) ? -EBADMSG : error;
}

int publish_fast(struct publisher *publisher, struct view chunks)
{
    for (struct reader keys = reader_of(chunks); keys.rest.size;) {
        struct view some = reader_take(&keys, least(keys.rest.size, 8 * FAST_STEP));
        TRY(pace_report(publisher->pace, "deflating", chunks.size - keys.rest.size, chunks.size));
        TRY(pace_require_room(publisher->pace, some.size / 8 * CHUNK_MAX));
        int error = detach(publisher, some);
        if (error == -EBADMSG)
            continue;
        TRY(error);
        publisher->moved += some.size / 8;
    }
    return 0;
}

static int note_departures(struct publisher *publisher, const struct record *record)
{
    for (struct reader members = reader_of(record->members); members.rest.size;) {
        struct slot slot;
        uint64_t key = member_decode(&members, record->type).key;
        if (blobs_find(publisher->sources.blobs, key, &slot) && slot_is_inflating(&slot))
            note_record(&publisher->left, &slot);
    }
    return ARRAY_STATUS(&publisher->left);
}

int publish_plain(struct publisher *publisher, struct bytes *records)
{
    struct record record;
    for (size_t at = 0; at < records->size; at += record.length) {
        TRY(record_decode_unplaced(records->data + at, records->size - at, &record));
        if (record_is_derived(record.type))
            TRY(detach(publisher, record.bases));
        TRY(verify_all(publisher, &record));
        if (record_is_derived(record.type))
            TRY(sources_add(&publisher->sources, record.bases));
        TRY(note_departures(publisher, &record));
        TRY(append(publisher, records->data + at, &record));
    }
    return 0;
}

/* Publishes a derived record with only some of its members. */
static int publish_part(struct publisher *publisher, const struct record *record, const bool *keep)
{
    AUTO_BYTES struct bytes encoded = {0};
    struct record part;
    TRY(derived_trim(record, keep, &publisher->compressor, &encoded));
    if (!encoded.size)
        return 0;
    TRY(record_decode_unplaced(encoded.data, encoded.size, &part));
    TRY(verify_all(publisher, &part));
    if (part.type & RECORD_PLAIN)
        TRY(sources_add(&publisher->sources, part.bases));
    return append(publisher, encoded.data, &part);
}

static int trim(struct publisher *publisher, struct stored_record where)
{
    struct blobs *blobs = publisher->sources.blobs;
    AUTO_BYTES struct bytes stored = {0};
    struct record record;
    TRY(read_stored_record(blobs, where, &stored, &record));
    AUTO_FREE bool *keep = calloc(record.member_count + 1, sizeof *keep);
    if (!keep)
        return -ENOMEM;
    struct reader members = reader_of(record.members);
    for (size_t i = 0; i < record.member_count; i++)
        keep[i] = blob_lives_at(blobs, member_decode(&members, record.type).key, where.place);
    int error = publish_part(publisher, &record, keep);
    if (error == -EBADMSG)
        return 0;
    TRY(error);
    return sources_remove(&publisher->sources, record.bases);
}

int publish_trimmed(struct publisher *publisher)
{
    TRY(drop_repeated_records(&publisher->left));
    for (size_t i = 0; i < publisher->left.count; i++)
        TRY(trim(publisher, publisher->left.items[i]));
    ARRAY_CLEAR(&publisher->left);
    return 0;
}

static int publish_chunk_record(struct publisher *publisher, uint8_t *encoded,
                                const struct record *record)
{
    AUTO_FREE bool *keep = calloc(record->member_count, sizeof *keep);
    if (!keep)
        return -ENOMEM;
    struct reader members = reader_of(record->members);
    for (size_t i = 0; i < record->member_count; i++)
        keep[i] = !sources_have(&publisher->sources, member_decode(&members, record->type).key);
    int kept = verify_members(publisher, record, keep);
    if (kept <= 0)
        return kept;
    if ((size_t)kept == record->member_count)
        return append(publisher, encoded, record);
    int error = publish_part(publisher, record, keep);
    return error == -EBADMSG ? 0 : error;
}

int publish_chunks(struct publisher *publisher, struct bytes *records)
{
    struct record record;
    for (size_t at = 0; at < records->size; at += record.length) {
        TRY(record_decode_unplaced(records->data + at, records->size - at, &record));
        TRY(publish_chunk_record(publisher, records->data + at, &record));
    }
    return 0;
}
