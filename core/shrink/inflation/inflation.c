#include "core/shrink/inflation/inflation.h"

#include "core/live/parts.h"
#include "core/saves/migration.h"
#include "core/shrink/inflation/groups.h"
#include "core/shrink/inflation/leftovers.h"
#include "core/shrink/inflation/programs.h"
#include "core/shrink/inflation/regroup.h"
#include "core/shrink/inflation/scan.h"

/* A batch's records wait in memory until it is known that they pay, and are no larger than its old
 * chunks. With less than the smaller size it goes on to the next path. */
#define BATCH_SIZE_MAX (32 * MIB)
#define BATCH_SIZE_USUAL (2 * MIB)
/* The estimate of what the chunks would take is rough, so the records must be this much smaller. */
#define GAIN_SHARE 8
/* How much of the live save is searched for the successors of renamed areas. */
#define OTHERS_FREE (8 * MIB)
#define OTHERS_COUNT_MAX 1024

struct inflation {
    struct pace *pace;
    struct versions versions;
    struct chains chains;
    struct publisher publisher;
    struct batch batch;
};

static void inflation_free(struct inflation *inflation)
{
    versions_free(&inflation->versions);
    chains_free(&inflation->chains);
    publisher_free(&inflation->publisher);
    batch_free(&inflation->batch);
}

struct batch_records {
    struct bytes live, groups, chunks;
};

static void batch_records_free(struct batch_records *records)
{
    bytes_free(&records->live);
    bytes_free(&records->groups);
    bytes_free(&records->chunks);
}

/* -E2BIG if they do not pay. */
static int make_records(struct inflation *inflation, struct batch_records *records)
{
    struct batch *batch = &inflation->batch;
    uint64_t novel = 0;
    TRY(programs_for_chunks(batch, &inflation->versions, &records->chunks, &novel));
    uint64_t most = novel - novel / GAIN_SHARE;
    if (records->chunks.size >= most)
        return -E2BIG;
    most -= records->chunks.size;
    TRY(groups_for_old_pieces(batch, &inflation->chains, &most, &records->groups));
    TRY(programs_for_live_pieces(batch, &records->live));
    return records->groups.size + records->live.size <= most ? 0 : -E2BIG;
}

static int convert(struct inflation *inflation)
{
    struct publisher *publisher = &inflation->publisher;
    AUTO(batch_records_free) struct batch_records records = {0};
    TRY(chains_load(&inflation->chains, inflation->pace));
    int error = make_records(inflation, &records);
    if (error)
        return unless_damage(error);
    TRY(pace_require_room(inflation->pace,
                          records.live.size + records.groups.size + records.chunks.size));
    TRY(publisher_start(publisher));
    TRY(publish_plain(publisher, &records.live));
    inflation->chains.is_ahead = false;
    TRY(publish_plain(publisher, &records.groups));
    TRY(publish_trimmed(publisher));
    return publish_chunks(publisher, &records.chunks);
}

static void empty_batch(struct inflation *inflation)
{
    batch_free(&inflation->batch);
    batch_init(&inflation->batch, inflation->pace);
}

static int end_batch(struct inflation *inflation)
{
    int error = inflation->batch.old_size ? convert(inflation) : 0;
    empty_batch(inflation);
    if (inflation->chains.is_ahead)
        chains_free(&inflation->chains);
    return is_refusal(error) ? 0 : error;
}

/* Whether the two are compared with the same live areas. */
static bool have_same_successors(const struct old_version *a, const struct old_version *b)
{
    if (a->newest || b->newest)
        return a->newest == b->newest;
    return a->area.save == b->area.save && a->renamed == b->renamed &&
           (a->renamed || a->area.path == b->area.path);
}

/* `version` is the newest of those that are to come, and `oldest` the last of them. */
static int scan_successors(struct inflation *inflation, const struct old_version *version,
                           const struct old_version *oldest)
{
    struct versions *versions = &inflation->versions;
    if (!version->renamed) {
        struct content older[] = {version->area.content, oldest->area.content};
        return scan_live(&inflation->batch, versions_successor(versions, version), older,
                         COUNT_OF(older));
    }
    uint64_t wanted = 0, scanned = 0;
    for (const struct old_version *old = version; old <= oldest && old->age == version->age; old++)
        wanted += 2 * old->size;
    versions_rank_others(versions, version);
    const struct located_area *others = versions->others.items;
    size_t count = least(versions->others.count, OTHERS_COUNT_MAX);
    for (size_t i = 0; i < count && others[i].save == version->area.save; i++) {
        if (scanned >= OTHERS_FREE + wanted)
            break;
        TRY(scan_live(&inflation->batch, &others[i].content, NULL, 0));
        scanned += others[i].content.size;
    }
    return 0;
}

/* Takes the versions that have the same successors, from the newest to the oldest. */
static int take_versions(struct inflation *inflation, const struct old_version *version,
                         const struct old_version *oldest)
{
    struct batch *batch = &inflation->batch;
    bool has_successors = false;
    for (; version <= oldest; version++) {
        int found = scan_probe(inflation->pace, &inflation->versions, version);
        TRY(unless_damage(found));
        if (found <= 0)
            continue;
        int error = has_successors ? 0 : scan_successors(inflation, version, oldest);
        if (!error)
            error = scan_old(batch, &inflation->versions, version);
        TRY(unless_damage(error));
        /* A scan that failed has left the batch half done. */
        if (error)
            empty_batch(inflation);
        if (batch->old_size >= BATCH_SIZE_MAX ||
            batch_footprint(batch) >= BATCH_FOOTPRINT_MAX * 3 / 4)
            TRY(end_batch(inflation));
        has_successors = batch->old_size > 0;
    }
    if (batch->old_size >= BATCH_SIZE_USUAL || batch_footprint(batch) >= BATCH_FOOTPRINT_MAX / 8)
        return end_batch(inflation);
    return 0;
}

static int take_all_versions(struct inflation *inflation)
{
    const struct old_version *versions = inflation->versions.old.items;
    size_t count = inflation->versions.old.count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && have_same_successors(versions + first, versions + end))
            end++;
        TRY(take_versions(inflation, versions + first, versions + end - 1));
        /* Only a family's records hold several saves. Any other can be removed or pushed alone. */
        if (end == count || versions[first].newest ||
            versions[end].area.save != versions[first].area.save)
            TRY(end_batch(inflation));
    }
    return 0;
}

static int run(struct inflation *inflation, struct store *store)
{
    bool is_migrating = migration_owes(store, MIGRATE_INFLATION);
    TRY(versions_find(&inflation->versions, inflation->pace, is_migrating));
    TRY(publish_fast(&inflation->publisher, bytes_view(&inflation->versions.slow)));
    TRY(take_all_versions(inflation));
    int error =
        rehome_leftovers(&inflation->versions.survey, &inflation->chains, &inflation->publisher);
    TRY(is_refusal(error) ? 0 : error);
    TRY(regroup_chains(&inflation->chains, &inflation->publisher));
    return is_migrating ? migration_note_done(store, MIGRATE_INFLATION) : 0;
}

int inflate_history(struct store *store, struct pace *pace, uint64_t *moved)
{
    AUTO(inflation_free)
    struct inflation inflation = {
        .pace = pace, .publisher = {.pace = pace, .sources = {.blobs = store_blobs(store)}}};
    batch_init(&inflation.batch, pace);
    int error = run(&inflation, store);
    *moved += inflation.publisher.moved;
    /* With the head of a record unreadable, what stands on what is not known. The rest of the
     * shrinking does not need to know. */
    if (error != -ECORRUPT)
        return error;
    health_warn(store_health(store),
                "compressed saves are not shrunk while the store is damaged; 'tractfs check' "
                "names what is hurt");
    return 0;
}
