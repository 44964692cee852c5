#include "core/check/scrub.h"

#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/packs/pack_file.h"
#include "core/reclaim/sweep.h"

#define SCRUB_NAME "scrub"
#define SCRUB_SIZE_MAX 256
#define SCRUB_INTERVAL (30 * DAY)
/* The steady clock stands still while a machine sleeps, so the date is looked at this often. */
#define LONGEST_WAIT DAY

static void encode_report(struct bytes *bytes, const struct scrub_report *report)
{
    bytes_put_varint(bytes, report->time);
    bytes_put_varint(bytes, report->packs);
    bytes_put_varint(bytes, report->repaired);
    bytes_put_varint(bytes, report->damaged);
}

static void decode_report(struct reader *reader, struct scrub_report *report)
{
    report->time = (int64_t)reader_varint(reader, INT64_MAX - SCRUB_INTERVAL);
    report->packs = reader_varint(reader, UINT32_MAX);
    report->repaired = reader_varint(reader, UINT32_MAX);
    report->damaged = reader_varint(reader, UINT32_MAX);
}

void scrub_load(struct store *store, struct scrub *scrub)
{
    AUTO_BYTES struct bytes contents = {0};
    *scrub = (struct scrub){0};
    if (disk_read_file(store_disk(store), SCRUB_NAME, SCRUB_SIZE_MAX, &contents) < 0)
        return;
    struct reader reader = reader_of(bytes_view(&contents));
    decode_report(&reader, &scrub->last);
    decode_report(&reader, &scrub->running);
    scrub->reached = reader_varint(&reader, UINT32_MAX);
    scrub->final = reader_varint(&reader, UINT32_MAX);
    struct view checked = {contents.data, contents.size - reader.rest.size};
    uint32_t check = reader_fixed(&reader, 4);
    if (reader_finish(&reader) < 0 || check != checksum(checked, 0))
        *scrub = (struct scrub){0};
}

static int save(struct store *store, const struct scrub *scrub)
{
    AUTO_BYTES struct bytes contents = {0};
    encode_report(&contents, &scrub->last);
    encode_report(&contents, &scrub->running);
    bytes_put_varint(&contents, scrub->reached);
    bytes_put_varint(&contents, scrub->final);
    bytes_put_fixed(&contents, checksum(bytes_view(&contents), 0), 4);
    TRY(bytes_status(&contents));
    int error = disk_replace_file(store_disk(store), SCRUB_NAME, bytes_view(&contents), SYNC_SPARE);
    return error == -ENOSPC ? 0 : error;
}

void store_last_scrub(struct store *store, struct scrub_report *report)
{
    struct scrub scrub;
    scrub_load(store, &scrub);
    *report = scrub.last;
}

int64_t scrub_due(struct store *store, const struct scrub *scrub)
{
    int64_t now = store_steady_time(store), wall = store_wall_time(store);
    /* A time in the future was given by a wrong clock. */
    bool is_recent = scrub->last.time && scrub->last.time <= wall + DAY &&
                     wall < scrub->last.time + SCRUB_INTERVAL;
    if (scrub->final || !is_recent)
        return 0;
    return now + (int64_t)least(scrub->last.time + SCRUB_INTERVAL - wall, LONGEST_WAIT);
}

/* Gives 0 when none is left. Packs that are made during a round wait for the next. */
static int choose_pack(struct store *store, struct scrub *scrub, uint32_t *id)
{
    AUTO_ARRAY struct pack_summaries listed = {0};
    TRY(packs_list(store_packs(store), &listed));
    const struct pack_summary *packs = listed.items;
    size_t count = listed.count;
    if (!scrub->final && count)
        scrub->final = packs[count - 1].id;
    *id = 0;
    for (size_t i = 0; !*id && i < count; i++)
        if (packs[i].id > scrub->reached && packs[i].id <= scrub->final)
            *id = packs[i].id;
    return 0;
}

/* Writes the pack and its index anew. Returns whether it did, which it cannot beside another job.
 */
static int try_replacing(struct store *store, uint32_t id)
{
    if (pthread_mutex_trylock(store_job(store)) != 0)
        return 0;
    int error = sweep_replace(store, id);
    pthread_mutex_unlock(store_job(store));
    if (is_damage(error) || error == -ENOSPC)
        return 0;
    return error ? error : 1;
}

static int scrub_pack(struct store *store, uint32_t id, struct scrub_report *report)
{
    struct health *health = store_health(store);
    struct pack_verdict verdict;
    TRY(packs_verify(store_packs(store), id, true, &verdict));
    int index_damaged = pack_index_is_damaged(store_packs(store), id);
    TRY(index_damaged);
    if (index_damaged)
        health_warn(health, "%s: it is damaged", pack_index_name(id).text);
    if (verdict.missing)
        health_warn(health, "%s: " PACK_HAS_GONE, pack_name(id).text);
    int replaced = 0;
    if (verdict.damaged)
        health_note_once(health, pack_name(id).text, "it has damaged records");
    else if (index_damaged || verdict.missing)
        replaced = try_replacing(store, id);
    TRY(replaced);
    report->packs++;
    /* The guard replaces a pack that parity has restored, and an open does without an index. */
    if (verdict.damaged || (verdict.missing && !replaced))
        report->damaged++;
    else if (verdict.restored || replaced)
        report->repaired++;
    return 0;
}

int scrub_inspect_catalogs(struct store *store, const char *problems[MIRRORS])
{
    for (size_t i = 0; i < MIRRORS; i++)
        disk_evict_file(store_disk(store), mirror_names[i]);
    return journal_inspect_mirrors(store_disk(store), store_is_read_only(store), problems);
}

static int scrub_catalogs(struct store *store, struct scrub_report *report)
{
    const char *problems[MIRRORS];
    TRY(scrub_inspect_catalogs(store, problems));
    unsigned damaged = 0;
    for (size_t i = 0; i < MIRRORS; i++) {
        if (!problems[i])
            continue;
        health_warn(store_health(store), "%s: %s", mirror_names[i], problems[i]);
        damaged++;
    }
    if (damaged)
        TRY(live_commit(store, COMMIT_SNAPSHOT));
    report->repaired += damaged;
    return 0;
}

static int end_round(struct store *store, struct scrub *scrub)
{
    struct scrub_report ended = scrub->running;
    TRY(scrub_catalogs(store, &ended));
    ended.time = (int64_t)greatest(store_wall_time(store), 1);
    *scrub = (struct scrub){.last = ended};
    return save(store, scrub);
}

/* A repair may have changed the file since this last wrote it. */
static void take_in_repairs(struct store *store, struct scrub *scrub)
{
    struct scrub saved;
    scrub_load(store, &saved);
    if (saved.final == scrub->final && saved.reached == scrub->reached &&
        saved.last.time == scrub->last.time)
        *scrub = saved;
}

int scrub_next_pack(struct store *store, struct scrub *scrub)
{
    uint32_t id;
    take_in_repairs(store, scrub);
    TRY(choose_pack(store, scrub, &id));
    if (!id)
        return end_round(store, scrub);
    int error = scrub_pack(store, id, &scrub->running);
    if (error != -ENOENT)
        TRY(error);
    scrub->reached = id;
    return save(store, scrub);
}

static void count_as_repaired(struct scrub_report *report)
{
    report->repaired += report->damaged;
    report->damaged = 0;
}

int scrub_note_repair(struct store *store)
{
    struct scrub scrub;
    scrub_load(store, &scrub);
    if (!scrub.last.damaged && !scrub.running.damaged)
        return 0;
    count_as_repaired(&scrub.last);
    count_as_repaired(&scrub.running);
    return save(store, &scrub);
}
