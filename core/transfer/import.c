#include "core/transfer/import.h"

#include "core/check/verify.h"
#include "core/shrink/inflation/receiving.h"
#include "core/transfer/fetch.h"

#define DOWNLOAD_PER_ROUND (256 * MIB)

enum {
    WANTED = 1,
    TAKEN = 2,
    MISSED = 3
};

struct import {
    struct store *store;
    const struct remote *remote;
    struct transfer *transfer;
    uint8_t *flags;                     /* for each bundle */
    ARRAY(const struct bundle *) order; /* those that are wanted */
};

static void import_free(struct import *import)
{
    free(import->flags);
    ARRAY_FREE(&import->order);
}

static int gather_dictionary(struct blobs *blobs, const struct record *record,
                             struct bytes *dictionary)
{
    for (struct reader keys = reader_of(record->bases); keys.rest.size;) {
        AUTO_BLOB struct blob base = {0};
        int error = blobs_fetch(blobs, reader_fixed(&keys, 8), &base);
        if (error)
            return is_damage(error) ? -ENODATA : error;
        if (dictionary->size + base.data.size > RECORD_DATA_MAX)
            return -ECORRUPT;
        bytes_put(dictionary, base.data.data, base.data.size);
    }
    return bytes_status(dictionary);
}

static int import_record(struct receiver *receiver, const struct record *record)
{
    struct store *store = receiver->pace.store;
    TRY(fetch_admit(store, record->data_size));
    if (record_is_inflated(record->type))
        return receiver_take(receiver, record);
    AUTO_BYTES struct bytes dictionary = {0}, data = {0};
    TRY(gather_dictionary(store_blobs(store), record, &dictionary));
    if (!bytes_extend(&data, record->data_size))
        return -ENOMEM;
    TRY(codec_decode(record->type & RECORD_CODEC, bytes_view(&dictionary), record->payload,
                     data.data, data.size));
    struct reader bytes = reader_of(bytes_view(&data));
    struct hint hint = {.node = record->type & RECORD_NODES};
    for (struct reader members = reader_of(record->members); members.rest.size;) {
        struct member member = member_decode(&members, record->type);
        TRY(blobs_put_as(store_blobs(store), reader_take(&bytes, member.size), &hint, member.key));
        hint.follows = hint.node ? 0 : member.key;
    }
    return 0;
}

int import_records(struct store *store, struct view data)
{
    AUTO(receiver_free) struct receiver receiver = {.pace = {.store = store}};
    int result = 0;
    for (struct reader rest = reader_of(data); rest.rest.size;) {
        struct record record;
        TRY(record_decode(rest.rest, (struct place){0, data.size - rest.rest.size}, &record));
        int error = record.member_count ? import_record(&receiver, &record) : -ECORRUPT;
        if (error == -ENODATA)
            result = error;
        else
            TRY(error);
        reader_take(&rest, record.length);
    }
    return result;
}

static uint8_t *flags_of(const struct import *import, const struct bundle *bundle)
{
    return import->flags + (bundle - bundle_at(import->remote, 0));
}

static int note_lost(struct import *import, uint64_t key)
{
    const struct bundle *lost = remote_first_holder(import->remote, key);
    if (!lost || *flags_of(import, lost))
        return 0;
    *flags_of(import, lost) = MISSED;
    return name_list_add(&import->transfer->round.ignored,
                         object_name(lost->name, DATA_SUFFIX).text);
}

static int want(struct import *import, uint64_t key)
{
    const struct bundle *bundle = remote_bundle_with(import->remote, key);
    if (!bundle && import->transfer->only)
        return note_lost(import, key);
    if (!bundle || *flags_of(import, bundle))
        return 0;
    *flags_of(import, bundle) = WANTED;
    return ARRAY_ADD(&import->order, &bundle);
}

/* Chooses the bundles that hold the keys, and those that hold the bases that the store lacks. */
static int choose_bundles(struct import *import, const uint64_t *keys, size_t count)
{
    import->order.count = 0;
    for (size_t i = 0; i < count; i++)
        TRY(want(import, keys[i]));
    for (size_t i = 0; i < import->order.count; i++) {
        const struct bundle *bundle = import->order.items[i];
        for (struct reader bases = reader_of(bytes_view(&bundle->bases)); bases.rest.size;) {
            uint64_t key = reader_fixed(&bases, 8);
            AUTO_BLOB struct blob base = {0};
            if (blobs_fetch(store_blobs(import->store), key, &base) < 0)
                TRY(want(import, key));
        }
    }
    ARRAY_SORT(&import->order, order_bundles);
    return 0;
}

/* -ENOENT, with no fault, if its data has yet to be downloaded. */
static int take_bundle(struct import *import, const struct bundle *bundle, struct fault *fault)
{
    struct disk *exchange = import->remote->exchange;
    struct name name = object_name(bundle->name, DATA_SUFFIX);
    AUTO_BYTES struct bytes data = {0};
    int error = object_load(import->remote->exchange, name.text, &data);
    if (error == -ENOENT)
        return error;
    if (!error)
        error = import_records(import->store, bytes_view(&data));
    exchange->unlink(exchange, name.text);
    *flags_of(import, bundle) = TAKEN;
    if (is_damage(error) && !store_health(import->store)->stopped)
        return fail(fault, error,
                    "the remote's object %s is damaged; delete it there, and push again",
                    name.text);
    /* What that leaves missing is found when the saves are read back. */
    if (error == -ENODATA)
        return 0;
    if (error == -EEXIST)
        return fail(
            fault, error,
            "the remote and the store have different blobs with one hash; pull into a new store");
    return explain(import->store, error, "take in", name.text, fault);
}

/* Takes the chosen bundles in order for as long as they are at hand, and asks for the next ones. */
static int take_or_request(struct import *import, struct fault *fault)
{
    struct transfer *transfer = import->transfer;
    size_t count = import->order.count;
    uint64_t requested = 0;
    for (size_t i = 0; i < count && requested < DOWNLOAD_PER_ROUND; i++) {
        const struct bundle *bundle = import->order.items[i];
        TRY(explain(import->store, progress_report(transfer->progress, "unpacking", i, count),
                    "pull", "the saves", fault));
        /* Once one has to be downloaded, so do the rest: they may need it. */
        int error = -ENOENT;
        if (!transfer->round.objects.count)
            error = take_bundle(import, bundle, fault);
        if (error != -ENOENT) {
            TRY(error);
            continue;
        }
        struct name name = object_name(bundle->name, DATA_SUFFIX);
        requested += bundle->size;
        TRY(explain(import->store, name_list_add(&transfer->round.objects, name.text), "pull",
                    "the saves", fault));
    }
    return 0;
}

static int find_missing(struct import *import, const struct entries *entries, bool shallow,
                        struct entries *whole)
{
    AUTO(verifier_free) struct verifier verifier;
    TRY(verifier_init(&verifier, store_blobs(import->store), import->transfer->progress));
    verifier.shallow = shallow;
    whole->count = 0;
    for (size_t i = 0; i < entries->count; i++) {
        const struct entry *entry = entries->items + i;
        int error = walk_entry(&verifier.walker, entry);
        if (!error)
            TRY(ARRAY_ADD(whole, entry));
        if (error == -E2BIG)
            break;
        TRY(unless_damage(error));
    }
    return choose_bundles(import, verifier.unreadable.items, verifier.unreadable.count);
}

int import_blobs(struct store *store, const struct remote *remote, struct transfer *transfer,
                 const struct entries *entries, struct entries *whole, struct fault *fault)
{
    TRY(store_require_writable(store, fault));
    AUTO(import_free)
    struct import import = {.store = store, .remote = remote, .transfer = transfer};
    import.flags = calloc(remote->bundles.count + 1, 1);
    if (!import.flags)
        return explain(store, -ENOMEM, "pull", "the saves", fault);
    /* Each bundle that comes in shows more of the trees. Until none is wanted, it is enough to see
     * that the chunks are there; after that they are read back. */
    bool shallow = true;
    for (;;) {
        TRY(explain(store, find_missing(&import, entries, shallow, whole), "pull", "the saves",
                    fault));
        if (!import.order.count && !shallow)
            return 0;
        if (!import.order.count)
            shallow = false;
        TRY(take_or_request(&import, fault));
        /* So that what has come in survives an interruption. */
        TRY(explain(store, replicas_commit(store), "pull", "the saves", fault));
        if (transfer->round.objects.count)
            return 1;
    }
}
