/* Making, opening and closing a store. */
#include <string.h>

#include "core/live/state.h"
#include "core/saves/migration.h"
#include "core/saves/states.h"
#include "core/shrink/dormant/notes.h"
#include "core/upkeep.h"
#include "core/upkeep/scheduler.h"

#define PACK_LIMIT (16 * MIB)
#define PACK_LIMIT_MIN (64 * KIB)
/* A shorter last pack stays open across mounts, and the next one reads it whole. */
#define SEAL_AT_CLOSE (256 * KIB)
#define CACHE_MIN MIB
#define ENGINE_PROPERTY "engine"

static void pass_warning(void *context, const char *message)
{
    struct store *store = context;
    struct observer *observer = store->options.observer;
    scheduler_note_warning(store->scheduler);
    if (observer && observer->warn)
        observer->warn(observer, message);
}

static void pass_information(void *context, const char *message)
{
    struct observer *observer = ((struct store *)context)->options.observer;
    if (observer && observer->inform)
        observer->inform(observer, message);
}

static void store_free(struct store *store)
{
    list_for_each (link, &store->holds)
        free(list_item(link, struct hold, link));
    readahead_stop(&store->readahead);
    nodes_destroy(store);
    catalog_destroy(&store->catalog);
    journal_destroy(&store->journal);
    blobs_destroy(&store->blobs);
    packs_destroy(&store->packs);
    reserve_destroy(&store->reserve);
    health_destroy(&store->health);
    scheduler_free(store->scheduler);
    ARRAY_FREE(&store->gathered);
    uses_free(&store->uses);
    pthread_cond_destroy(&store->claims_changed);
    pthread_cond_destroy(&store->committed);
    pthread_cond_destroy(&store->write_finished);
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->job);
    if (store->owns_disk)
        store->disk->destroy(store->disk);
    free(store);
}

static void store_discard(struct store **store)
{
    if (*store)
        store_free(*store);
}

/* Small disks get small packs, so that the reserve that one pack's copy needs is small too. */
static size_t choose_pack_limit(struct disk *disk)
{
    struct statvfs space;
    if (disk->space(disk, &space) < 0 || !space.f_blocks)
        return PACK_LIMIT;
    return greatest(least(PACK_LIMIT, space_total(&space) / 32), PACK_LIMIT_MIN);
}

/* Changes no file. The store is set even after a failure. */
static int store_new(struct disk *disk, const struct store_options *options, struct store **made)
{
    struct store *store = *made = calloc(1, sizeof *store);
    if (!store)
        return -ENOMEM;
    store->disk = disk;
    store->epoch = 1;
    store->options = *options;
    store->options.clock = options->clock ? options->clock : &system_clock;
    store->options.cache =
        options->cache ? greatest(options->cache, CACHE_MIN) : STORE_DEFAULT_CACHE;
    store->commit_due = store->next_tick = NEVER;
    store->thinning_due = store->last_change = live_steady(store);
    pthread_mutex_init(&store->job, NULL);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->committed, NULL);
    pthread_cond_init(&store->write_finished, NULL);
    pthread_cond_init(&store->claims_changed, NULL);
    struct list *lists[] = {&store->nodes, &store->changed, &store->areas, &store->unchunked,
                            &store->holds, &store->claims,  &store->closed};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    size_t limit = options->pack_limit ? options->pack_limit : choose_pack_limit(disk);
    health_init(&store->health, pass_warning, pass_information, store);
    reserve_init(&store->reserve, disk, limit + limit / 4);
    packs_init(&store->packs, disk, &store->health, &store->reserve, limit);
    store->journal.packs = &store->packs;
    /* The other half is for unchunked writes, and for areas that the daemon has the kernel hold. */
    TRY(blobs_init(&store->blobs, &store->packs, options->hash, store->options.cache / 2));
    TRY(catalog_init(&store->catalog, sizeof(struct live_save)));
    store->scheduler = scheduler_new(store);
    if (!store->scheduler)
        return -ENOMEM;
    store->ticker = scheduler_ticker(store->scheduler);
    return 0;
}

/* Systems and Steam put files into empty directories, and a crash leaves the draft of a store that
 * was being made. */
static int refuse_any(void *context, const char *name)
{
    static const char *const harmless[] = {"lost+found", "desktop.ini",         "Thumbs.db",
                                           ".DS_Store",  "steam_autocloud.vdf", "catalog.0.new"};
    (void)context;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (strcmp(name, harmless[i]) == 0)
            return 0;
    return -ENOTEMPTY;
}

int store_create_on(struct disk *disk, struct fault *fault)
{
    int error = disk->list(disk, refuse_any, NULL);
    if (error == -ENOTEMPTY)
        return fail(fault, error, "%s is not empty; a store needs a new or empty directory",
                    disk->path);
    AUTO(store_discard) struct store *store = NULL;
    AUTO_BYTES struct bytes snapshot = {0};
    if (!error)
        error = store_new(disk, &(struct store_options){.cache = CACHE_MIN}, &store);
    if (!error) {
        struct entry *top = &catalog_save(&store->catalog, 0)->root;
        top->atime = top->mtime = top->ctime = live_now(store);
        store->journal.features = FEATURE_BIT(FEATURE_MIGRATED);
        error = catalog_snapshot(&store->catalog, &snapshot);
    }
    if (!error)
        error = journal_rewrite(&store->journal, bytes_view(&snapshot));
    if (error)
        return fail(fault, error, "cannot make a store in %s: %s", disk->path, strerror(-error));
    return 0;
}

int store_create(const char *path, struct fault *fault)
{
    if (store_exists(path))
        return fail(fault, -EEXIST, "%s is a store already", path);
    TRY(disk_make_directory(path, fault));
    struct disk *disk;
    TRY(disk_open_directory(path, false, &disk, fault));
    int error = store_create_on(disk, fault);
    if (!error)
        error = disk_claim(disk, false, fault);
    disk->destroy(disk);
    TRY(error);
    disk_finish_directory(path);
    return 0;
}

bool store_exists(const char *path)
{
    return disk_directory_has(path, journal_is_store_file);
}

static int explain_open(const struct disk *disk, int error, uint32_t format, struct fault *fault)
{
    if (error == -EMEDIUMTYPE)
        return fail(fault, error, "%s is not a tractfs store; 'tractfs init' makes one",
                    disk->path);
    if (error == -EPROTONOSUPPORT && format <= STORE_FORMAT)
        return fail(fault, error,
                    "the store %s uses a feature that is newer than this tractfs; upgrade tractfs",
                    disk->path);
    if (error == -EPROTONOSUPPORT)
        return fail(fault, error,
                    "the store %s has format %u, which is newer than the format %u that this "
                    "tractfs reads; upgrade tractfs",
                    disk->path, format, STORE_FORMAT);
    if (error == -EAGAIN)
        return fail(fault, -EIO,
                    "cannot open the store %s: the disk would not read its newest saves; try "
                    "again, and if that fails, copy the store to a sound disk with ddrescue",
                    disk->path);
    if (is_damage(error))
        return fail(fault, error,
                    "cannot open the store %s: its disk is failing, or every copy of its list of "
                    "saves is damaged; restore catalog.0 from a backup",
                    disk->path);
    return fail(fault, error, "cannot open the store %s: %s", disk->path, strerror(-error));
}

static int prepare_for_writing(struct store *store)
{
    struct catalog *catalog = &store->catalog;
    if (store->options.is_for_engine && catalog_save_count(catalog) == 1)
        TRY(catalog_set_property(catalog, catalog_top(catalog), ENGINE_PROPERTY,
                                 view_of_string("1")));
    if (save_property(catalog_top(catalog), ENGINE_PROPERTY).size) {
        reserve_make_lean(&store->reserve);
        store->blobs.favours_speed = true;
    }
    reserve_follow(&store->reserve, packs_bytes(&store->packs), false);
    reserve_rest(&store->reserve);
    return 0;
}

int store_open_on(struct disk *disk, const struct store_options *options, struct store **opened,
                  struct fault *fault)
{
    AUTO(store_discard) struct store *store = NULL;
    uint32_t format = 0;
    int error = store_new(disk, options, &store);
    if (!error)
        error = journal_load(&store->journal, &store->blobs, &store->catalog, options->read_only,
                             &format);
    if (!error)
        error = nodes_init(store);
    if (!error && options->threads && !options->read_only)
        error = blobs_start_thread(&store->blobs);
    if (!error && options->threads)
        error = readahead_start(&store->readahead, &store->blobs);
    if (error)
        return explain_open(disk, error, format, fault);
    store->snapshot_bytes = store->journal.snapshot_size + KIB / 4;
    store->next_file_id = store->catalog.next_file_id;
    store->durable_features = store->journal.features;
    store->catalog.changed = live_catalog_changed;
    expiry_start(store);
    error = options->read_only ? 0 : prepare_for_writing(store);
    if (!error)
        error = migration_run(store);
    if (error)
        return explain_open(disk, error, format, fault);
    notes_recall_dormant(store);
    *opened = TAKE(store);
    return 0;
}

int store_open(const char *path, const struct store_options *options, struct store **store,
               struct fault *fault)
{
    struct disk *disk;
    TRY(disk_open_directory(path, options->read_only, &disk, fault));
    int error = store_exists(path) ? disk_claim(disk, options->read_only, fault) : 0;
    if (!error)
        error = store_open_on(disk, options, store, fault);
    if (error)
        disk->destroy(disk);
    else
        (*store)->owns_disk = true;
    return error;
}

int store_commit(struct store *store, struct fault *fault)
{
    TRY(explain(store, live_commit(store, COMMIT_LOG), "commit to", store->disk->path, fault));
    STORE_LOCKED(store);
    list_for_each (link, &store->changed) {
        const struct save *save = list_item(link, struct node, change)->save;
        TRY(explain(store, live_save(save)->stuck, "store the changes to", save->name, fault));
    }
    return 0;
}

static int finish(struct store *store, struct fault *fault)
{
    timers_finish(store);
    int stuck = store_commit(store, fault);
    int error = live_commit(store, COMMIT_MIRROR);
    if (!error)
        error = packs_seal(&store->packs, least(SEAL_AT_CLOSE, store->packs.limit / 2));
    if (!error || error == -ENOSPC)
        error = journal_close(&store->journal);
    if (!store->health.stopped) {
        reserve_follow(&store->reserve, packs_bytes(&store->packs), true);
        reserve_rest(&store->reserve);
        /* If this fails, the next daemon makes up for it. */
        packs_protect_new(&store->packs);
    }
    /* Once the commit is durable, the rest only makes the next open quicker. */
    if (stuck || error == -ENOSPC || error == -ENOMEM)
        return stuck;
    return explain(store, error, "close", store->disk->path, fault);
}

int store_close(struct store *store, struct fault *fault)
{
    store_stop_work(store);
    int error = store->options.read_only || store->journal.incomplete ? 0 : finish(store, fault);
    /* Without them, a slot is only slow once more. */
    notes_keep_uses(store);
    store_free(store);
    return error;
}

int store_space(struct store *store, struct statvfs *space)
{
    TRY(store->disk->space(store->disk, space));
    space->f_namemax = NAME_MAX;
    return 0;
}

void store_stats(struct store *store, struct store_stats *stats)
{
    struct blobs *blobs = &store->blobs;
    *stats = (struct store_stats){.blobs = blobs_count(blobs),
                                  .cache_bytes = cache_size(&blobs->cache),
                                  .cache_hits = blobs->hits,
                                  .cache_misses = blobs->misses,
                                  .decoded_bytes = blobs->decoded_bytes};
    packs_total(&store->packs, &stats->packs, &stats->pack_bytes);
    stats->stopped = health_is_stopped(&store->health, &stats->why_stopped);
    STORE_LOCKED(store);
    stats->nodes = store->node_count;
    stats->dirty_bytes = store->dirty_written + blobs->pending_bytes;
    stats->commits = store->commits;
}

size_t store_node_count(struct store *store)
{
    return store->node_count;
}
