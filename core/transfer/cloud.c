#include "core/transfer/cloud.h"

#include <inttypes.h>

#include "core/transfer/cloud_folder.h"
#include "core/transfer/pairing.h"

/* How long a file may take to reach another machine. */
#define GRACE (7 * DAY)
/* With room to spare, a prune waits for so many superseded roots. */
#define SUPERSEDED_MAX 32
/* The store's property for a directory: see `remember`. */
#define CLOUD_RECORD "cloud"

struct sighting {
    uint64_t id;
    int64_t time;
};

struct syncing {
    struct cloud_folder folder;
    const struct cloud *cloud;
    struct fault *fault;

    /* A data object is *explained* if it came with a root that has arrived, or if this store wrote
     * or read it. Any other may be the first part of a push, so it stays for the grace. */
    struct id_set explained, in_flight;
    ARRAY(struct sighting) sightings; /* when each of the others was first seen */
    struct footprint pruned;          /* what the last prune would leave; zeros if none is known */
    size_t superseded;
};

static void syncing_free(struct syncing *syncing)
{
    cloud_folder_close(&syncing->folder);
    id_set_free(&syncing->explained);
    id_set_free(&syncing->in_flight);
    ARRAY_FREE(&syncing->sightings);
}

static struct transfer transfer_of(struct syncing *syncing, enum transfer_kind kind)
{
    return (struct transfer){.kind = kind,
                             .exchange = "memory",
                             .lent = &syncing->folder.exchange.disk,
                             .remote = syncing->cloud->directory,
                             .machine = syncing->cloud->machine,
                             .is_sync = true,
                             .carries_removals = true,
                             .uid = os_user(),
                             .gid = os_group(),
                             .explained = &syncing->explained,
                             .in_flight = &syncing->in_flight};
}

static int run(struct syncing *syncing, enum transfer_kind kind, int64_t grace)
{
    struct transfer transfer = transfer_of(syncing, kind);
    transfer.grace = grace;
    TRY(transfer_mirror(&syncing->folder.driver, transfer.exchange, syncing->fault));
    int error = transfer_run(&syncing->folder.driver, &transfer, syncing->fault);
    round_free(&transfer.round);
    return error;
}

static struct name record_key(const struct syncing *syncing)
{
    return ledger_key(CLOUD_RECORD, syncing->cloud->directory);
}

/* Two varints for `pruned`, and for each data object its id and when it was first seen, or 0 if it
 * is explained. Losing it only makes a prune wait. */
static int remember(struct syncing *syncing)
{
    AUTO_BYTES struct bytes record = {0};
    bytes_put_varint(&record, syncing->pruned.bytes);
    bytes_put_varint(&record, syncing->pruned.files);
    TRY(id_set_add_all(&syncing->explained, &syncing->folder.moved));
    for (size_t i = 0; i < syncing->explained.count; i++) {
        bytes_put_fixed(&record, syncing->explained.items[i], 8);
        bytes_put_varint(&record, 0);
    }
    for (size_t i = 0; i < syncing->sightings.count; i++) {
        bytes_put_fixed(&record, syncing->sightings.items[i].id, 8);
        bytes_put_varint(&record, syncing->sightings.items[i].time);
    }
    TRY(ledger_store_value(syncing->folder.store, record_key(syncing), &record));
    return replicas_commit(syncing->folder.store);
}

static int64_t first_sighting(struct reader sightings, uint64_t id, int64_t now)
{
    while (sightings.rest.size) {
        bool is_it = reader_fixed(&sightings, 8) == id;
        int64_t time = (int64_t)reader_varint(&sightings, CATALOG_TIME_MAX);
        if (is_it && !sightings.failed)
            return (int64_t)least(time, now);
    }
    return now;
}

static int sort_data(struct syncing *syncing, const struct remote *remote, struct reader sightings)
{
    AUTO_IDS struct id_set present = {0}, claimed = {0};
    for (size_t i = 0; i < remote->listing.count; i++)
        if (name_has_suffix(remote->listing.items[i].name, DATA_SUFFIX))
            TRY(id_set_add(&present, object_id(remote->listing.items[i].name)));
    for (size_t i = 0; i < remote->bundles.count; i++)
        TRY(id_set_add(&present, bundle_at(remote, i)->name.key));
    TRY(id_set_add_all(&claimed, &syncing->folder.moved));
    for (size_t i = 0; i < remote->manifests.count; i++)
        TRY(unless_damage(
            id_set_decode(&claimed, manifest_property(remote->manifests.items + i, DATA_KEY))));

    int64_t now = store_wall_time(syncing->folder.store);
    for (size_t i = 0; i < present.count; i++) {
        struct sighting seen = {present.items[i], first_sighting(sightings, present.items[i], now)};
        if (!seen.time || id_set_has(&claimed, seen.id)) {
            TRY(id_set_add(&syncing->explained, seen.id));
            continue;
        }
        TRY(ARRAY_ADD(&syncing->sightings, &seen));
        if (now - seen.time < GRACE)
            TRY(id_set_add(&syncing->in_flight, seen.id));
    }
    return 0;
}

/* Reads the directory as the pull has left it, beside what the store remembers of it. */
static int survey(struct syncing *syncing)
{
    struct transfer transfer = transfer_of(syncing, TRANSFER_PULL);
    AUTO(remote_close) struct remote remote;
    AUTO_BYTES struct bytes record = {0};
    int error = remote_open(&remote, &transfer, NULL);
    round_free(&transfer.round);
    TRY(error);
    for (size_t i = 0; i < remote.manifests.count; i++)
        syncing->superseded += !remote.manifests.items[i].is_head;
    TRY(property_get(syncing->folder.store, NULL, record_key(syncing).text, &record));
    struct reader reader = reader_of(bytes_view(&record));
    syncing->pruned.bytes = reader_varint(&reader, INT64_MAX);
    syncing->pruned.files = reader_varint(&reader, INT64_MAX);
    return sort_data(syncing, &remote, reader);
}

static struct footprint sum_of(struct footprint a, struct footprint b)
{
    return (struct footprint){a.bytes + b.bytes, a.files + b.files};
}

/* Whether a prune can write its copies beside the old objects now, and might not next time. */
static bool is_last_chance(const struct syncing *syncing, const struct folder_usage *pushed)
{
    struct footprint quota = syncing->cloud->quota;
    struct footprint copies = syncing->pruned.files ? syncing->pruned : pushed->final;
    struct footprint growth = {pushed->final.bytes - pushed->now.bytes + copies.bytes / 4, 2};
    return fits_in(sum_of(pushed->now, syncing->pruned), quota) &&
           !fits_in(sum_of(pushed->final, sum_of(copies, growth)), quota);
}

/* A prune that gives its grace leaves the old objects beside their copies for that long. */
static bool wants_graceful_prune(const struct syncing *syncing, const struct folder_usage *pushed)
{
    struct footprint doubled = sum_of(pushed->final, pushed->final);
    return syncing->superseded >= SUPERSEDED_MAX &&
           fits_in(sum_of(doubled, doubled), syncing->cloud->quota);
}

static int refuse_over_quota(const struct syncing *syncing, struct footprint needed,
                             const char *why_not_less)
{
    const struct cloud *cloud = syncing->cloud;
    bool lacks_bytes = needed.bytes > cloud->quota.bytes;
    return fail(syncing->fault, -EMSGSIZE,
                "the saves need %" PRIu64 " bytes in %" PRIu64
                " files, and the quota of %s is %" PRIu64 " %s%s",
                needed.bytes, needed.files, cloud->directory,
                lacks_bytes ? cloud->quota.bytes : cloud->quota.files,
                lacks_bytes ? "bytes" : "files", why_not_less);
}

/* Stages a prune after the push. Returns whether it should be applied. */
static int stage_prune(struct syncing *syncing, int64_t grace, const struct folder_usage *pushed)
{
    struct footprint quota = syncing->cloud->quota;
    bool is_needed = !fits_in(pushed->final, quota);
    int error = run(syncing, TRANSFER_PRUNE, grace);
    if (error == -ECORRUPT && is_needed) {
        struct fault why;
        fault_describe(&why,
                       "; no room can be made while part of a save there is damaged, or has yet to "
                       "arrive (%s)",
                       syncing->fault ? syncing->fault->text : "");
        return refuse_over_quota(syncing, pushed->final, why.text);
    }
    if (error)
        return is_needed ? error : 0;
    struct folder_usage usage;
    TRY(cloud_folder_measure(&syncing->folder, &usage, syncing->fault));
    if (!grace)
        syncing->pruned = usage.final;
    if (is_needed && !fits_in(usage.final, quota))
        return refuse_over_quota(syncing, usage.final, "");
    return is_needed || fits_in(usage.peak, quota);
}

static int prune_if_due(struct syncing *syncing)
{
    struct cloud_folder *folder = &syncing->folder;
    const char *directory = syncing->cloud->directory;
    struct folder_usage pushed;
    TRY(cloud_folder_measure(folder, &pushed, syncing->fault));
    size_t uploads = folder->staged.count;
    bool is_tight = !fits_in(pushed.final, syncing->cloud->quota) ||
                    (uploads && is_last_chance(syncing, &pushed));
    if (!is_tight && !wants_graceful_prune(syncing, &pushed))
        return 0;

    AUTO(ledger_free) struct ledger before = {0};
    TRY(explain(folder->store, ledger_read(folder->store, directory, &before), "sync with",
                directory, syncing->fault));
    int stands = stage_prune(syncing, is_tight ? 0 : GRACE, &pushed);
    if (stands > 0)
        return 0;
    cloud_folder_unstage(folder, uploads);
    int error = ledger_write(folder->store, directory, &before);
    return stands ? stands : explain(folder->store, error, "sync with", directory, syncing->fault);
}

int cloud_sync(struct store *store, const struct cloud *cloud, struct fault *fault)
{
    AUTO(syncing_free) struct syncing syncing = {.cloud = cloud, .fault = fault};
    TRY(cloud_folder_open(&syncing.folder, store, cloud, fault));
    TRY(run(&syncing, TRANSFER_PULL, 0));
    TRY(explain(store, cloud->has_pulled(cloud->context), "sync with", cloud->directory, fault));
    TRY(explain(store, survey(&syncing), "sync with", cloud->directory, fault));
    int error = run(&syncing, TRANSFER_PUSH, 0);
    if (!error)
        error = prune_if_due(&syncing);
    /* First, so that what a crash leaves of this sync is known to be the store's own. */
    int remembered = remember(&syncing);
    TRY(error);
    TRY(explain(store, remembered, "sync with", cloud->directory, fault));
    return cloud_folder_apply(&syncing.folder, fault);
}
