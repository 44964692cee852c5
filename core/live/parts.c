#include "core/live/parts.h"

#include "core/live/state.h"

struct catalog *live_catalog(struct store *store)
{
    assert_store_lock();
    return &store->catalog;
}

struct blobs *store_blobs(struct store *store)
{
    return &store->blobs;
}

struct packs *store_packs(struct store *store)
{
    return &store->packs;
}

struct disk *store_disk(struct store *store)
{
    return store->disk;
}

struct health *store_health(struct store *store)
{
    return &store->health;
}

struct reserve *store_reserve(struct store *store)
{
    return &store->reserve;
}

struct scheduler *store_scheduler(struct store *store)
{
    return store->scheduler;
}

struct observer *store_observer(struct store *store)
{
    return store->options.observer;
}

pthread_mutex_t *store_job(struct store *store)
{
    return &store->job;
}

bool store_is_read_only(const struct store *store)
{
    return store->options.read_only;
}

int64_t store_wall_time(const struct store *store)
{
    return live_wall(store);
}

int64_t store_steady_time(const struct store *store)
{
    return live_steady(store);
}

int64_t store_last_change(struct store *store)
{
    STORE_LOCKED(store);
    return store->last_change;
}

bool store_is_incomplete(struct store *store)
{
    return store->journal.incomplete && !store->options.read_only && !store->health.stopped;
}

void store_set_incomplete(struct store *store, bool incomplete)
{
    store->journal.incomplete = incomplete;
}
