/* Loading and unloading areas. Only area_cache_work does either, from one thread. */
#include "fs/cache/area_cache.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#define PUSH_STEP (256 * KIB)
/* A prefetch stands still for this long after each read or write of a program's, but not for
 * longer than the limit in all, or a long backup would stop it for good. */
#define YIELD (2 * MILLISECOND)
#define YIELD_LIMIT (50 * MILLISECOND)
#define LOADED_MAX 4096

void area_cache_init(struct area_cache *cache, struct store *store, struct page_cache *pages,
                     uint64_t capacity, bool prefetch, const struct juice_constants *constants)
{
    *cache = (struct area_cache){.store = store, .pages = pages, .sweeps.store = store};
    pthread_mutex_init(&cache->push_lock, NULL);
    pthread_mutex_init(&cache->sweeps_lock, NULL);
    pthread_mutex_init(&cache->lock, NULL);
    policy_init(&cache->policy, store,
                &(struct cache_rules){.constants = *constants,
                                      .capacity = capacity,
                                      .max_loaded = LOADED_MAX,
                                      .prefetches = prefetch,
                                      .unload_if_replaced = area_record_unload_if_replaced});
}

void area_cache_destroy(struct area_cache *cache)
{
    policy_destroy(&cache->policy);
    pthread_mutex_destroy(&cache->lock);
    pthread_mutex_destroy(&cache->sweeps_lock);
    pthread_mutex_destroy(&cache->push_lock);
}

int64_t area_cache_note_open(struct area_cache *cache, pid_t thread, struct node *node)
{
    LOCKED(&cache->sweeps_lock);
    return sweeps_note_open(&cache->sweeps, thread, node, steady_now());
}

static int64_t note_demand(struct area_cache *cache, pid_t thread, int64_t began)
{
    int64_t now = steady_now();
    cache->last_demand = now;
    LOCKED(&cache->sweeps_lock);
    sweeps_note_activity(&cache->sweeps, thread, began, now);
    return now;
}

int64_t area_cache_begin_demand(struct area_cache *cache, pid_t thread)
{
    cache->demands++;
    return note_demand(cache, thread, steady_now());
}

void area_cache_end_demand(struct area_cache *cache, pid_t thread, int64_t began)
{
    note_demand(cache, thread, began);
    cache->demands--;
}

int64_t area_cache_want_whole(struct area_cache *cache, struct node *node)
{
    if (!cache->policy.rules.prefetches)
        return NEVER;
    node_retain(cache->store, node);
    struct node *earlier = atomic_exchange(&cache->wanted_whole, node);
    if (earlier)
        node_forget(cache->store, earlier, 1);
    return 0;
}

static void yield_to_demand(struct area_cache *cache)
{
    for (int64_t waited = 0; waited < YIELD_LIMIT; waited += YIELD) {
        if (!cache->demands && steady_now() - cache->last_demand >= YIELD)
            return;
        sleep_for(YIELD);
    }
}

void area_cache_await_push(struct area_cache *cache)
{
    LOCKED(&cache->push_lock);
}

/* Gives the record's reference to the caller. */
static struct node *unload(struct area_cache *cache, struct area_record *record)
{
    policy_note_unloaded(&cache->policy, record);
    cache->counts.wasted += record->is_unused;
    record->is_unused = false;
    return TAKE(record->node);
}

bool area_record_unload_if_replaced(struct cache_policy *policy, struct area_record *record)
{
    struct area_cache *cache = list_item(policy, struct area_cache, policy);
    AUTO_FREE char *path = NULL;
    if (!record->node ||
        (node_path(cache->store, record->node, &path) == 0 && strcmp(path, record->path) == 0))
        return false;
    node_forget(cache->store, unload(cache, record), 1);
    return true;
}

void area_record_load(struct area_cache *cache, struct area_record *record, struct node *node,
                      uint64_t size)
{
    if (record->node)
        node_forget(cache->store, unload(cache, record), 1);
    record->is_wanted = false;
    /* The kernel manages the pages of an area too large for this cache by itself. */
    if (size > cache->policy.rules.capacity / 2) {
        node_forget(cache->store, node, 1);
        return;
    }
    record->node = node;
    record->loaded_at = steady_now();
    policy_note_loaded(&cache->policy, record, size);
}

/* Returns whether the bytes now fit. */
static bool make_room(struct area_cache *cache, uint64_t more, double rival, int64_t *next)
{
    for (;;) {
        struct node *node;
        {
            LOCKED(&cache->lock);
            struct area_record *victim =
                policy_next_victim(&cache->policy, more, rival, steady_now(), next);
            if (!victim)
                return policy_has_room(&cache->policy, more);
            node = unload(cache, victim);
            cache->counts.evictions++;
        }
        cache->pages->drop(cache->pages, node);
        node_forget(cache->store, node, 1);
    }
}

static int push_piece(struct area_cache *cache, struct node *node, struct handle *handle,
                      uint8_t *buffer, size_t size, uint64_t offset)
{
    LOCKED(&cache->push_lock);
    cache->pushing = node;
    ssize_t got = -EBUSY;
    if (!area_has_writers(cache->store, handle))
        got = area_read(cache->store, handle, buffer, size, offset);
    int error = (int)got;
    if (got > 0)
        error = cache->pages->store(cache->pages, node, (struct view){buffer, got}, offset);
    cache->pushing = NULL;
    return error;
}

static int push_area(struct area_cache *cache, struct node *node, uint64_t size, bool gives_way)
{
    AUTO_FREE uint8_t *buffer = malloc(PUSH_STEP);
    struct handle *handle;
    if (!buffer)
        return -ENOMEM;
    TRY(area_open(cache->store, node, O_RDONLY, 0, &handle));
    int error = 0;
    bool known = true;
    for (uint64_t offset = 0; offset < size && !error; offset += PUSH_STEP) {
        if (gives_way)
            yield_to_demand(cache);
        if (known) {
            error = push_piece(cache, node, handle, buffer, PUSH_STEP, offset);
            known = error != -ENOENT;
        }
        /* Nobody has looked the name up yet, so the best place left is the store's own cache. */
        if (!known)
            error = area_preload(cache->store, handle, offset, PUSH_STEP);
    }
    area_release(cache->store, handle);
    return error;
}

void area_cache_push_head(struct area_cache *cache, struct node *node, size_t size)
{
    AUTO_FREE uint8_t *buffer = malloc(size);
    struct handle *handle;
    if (!buffer || area_open(cache->store, node, O_RDONLY, 0, &handle) < 0)
        return;
    push_piece(cache, node, handle, buffer, size, 0);
    area_release(cache->store, handle);
}

static void prefetch(struct area_cache *cache, const char *path, double juice)
{
    struct found found;
    if (node_resolve(cache->store, path, &found) < 0)
        return;
    uint64_t size = found.status.st_size;
    if (size <= cache->policy.rules.capacity / 2 &&
        make_room(cache, size, juice, &(int64_t){NEVER}) &&
        push_area(cache, found.node, size, true) == 0) {
        LOCKED(&cache->lock);
        struct area_record *record = policy_find(&cache->policy, path);
        if (record && !record->node) {
            area_record_load(cache, record, found.node, size);
            record->is_unused = true;
            cache->counts.prefetches++;
            return;
        }
    }
    node_forget(cache->store, found.node, 1);
}

/* Its reader is waiting, so it does not give way. If it fails, the reader asks for itself. */
static void push_wanted_whole(struct area_cache *cache)
{
    struct node *node = atomic_exchange(&cache->wanted_whole, NULL);
    struct stat status;
    if (!node)
        return;
    if (node_stat(cache->store, node, &status) == 0 &&
        (uint64_t)status.st_size <= cache->policy.rules.capacity / 2)
        push_area(cache, node, status.st_size, false);
    node_forget(cache->store, node, 1);
}

int64_t area_cache_work(struct area_cache *cache)
{
    push_wanted_whole(cache);
    AUTO_FREE char *path = NULL;
    int64_t next;
    double juice = 0;
    {
        LOCKED(&cache->lock);
        next = player_follow(cache, steady_now());
        struct area_record *nearest = policy_next_wanted(&cache->policy);
        if (nearest) {
            nearest->is_wanted = false;
            path = strdup(nearest->path);
            juice = policy_interest(&cache->policy, nearest->path, steady_now()).juice;
            next = 0;
        }
    }
    if (path && juice >= cache->policy.rules.constants.threshold)
        prefetch(cache, path, juice);
    make_room(cache, 0, INFINITY, &next);
    return next;
}
