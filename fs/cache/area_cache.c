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
    *cache = (struct area_cache){.store = store,
                                 .pages = pages,
                                 .capacity = capacity,
                                 .prefetch = prefetch,
                                 .sweeps.store = store};
    pthread_mutex_init(&cache->push_lock, NULL);
    pthread_mutex_init(&cache->sweeps_lock, NULL);
    pthread_mutex_init(&cache->lock, NULL);
    places_init(&cache->places, constants);
}

void area_cache_destroy(struct area_cache *cache)
{
    places_destroy(&cache->places);
    pthread_mutex_destroy(&cache->lock);
    pthread_mutex_destroy(&cache->sweeps_lock);
    pthread_mutex_destroy(&cache->push_lock);
}

int64_t area_cache_note_open(struct area_cache *cache, pid_t thread, struct node *node)
{
    LOCKED(&cache->sweeps_lock);
    return sweeps_note_open(&cache->sweeps, thread, node, steady_now());
}

static void note_demand(struct area_cache *cache, pid_t thread)
{
    int64_t now = steady_now();
    cache->last_demand = now;
    LOCKED(&cache->sweeps_lock);
    sweeps_note_activity(&cache->sweeps, thread, now);
}

void area_cache_begin_demand(struct area_cache *cache, pid_t thread)
{
    cache->demands++;
    note_demand(cache, thread);
}

void area_cache_end_demand(struct area_cache *cache, pid_t thread)
{
    note_demand(cache, thread);
    cache->demands--;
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

/* Gives the place's reference to the caller. */
static struct node *unload(struct area_cache *cache, struct place *place)
{
    cache->counts.loaded--;
    cache->counts.loaded_bytes -= place->size;
    cache->counts.wasted += place->unused;
    place->unused = false;
    return TAKE(place->node);
}

bool place_unload_if_replaced(struct area_cache *cache, struct place *place)
{
    AUTO_FREE char *path = NULL;
    if (!place->node ||
        (node_path(cache->store, place->node, &path) == 0 && strcmp(path, place->path) == 0))
        return false;
    node_forget(cache->store, unload(cache, place), 1);
    return true;
}

void place_load(struct area_cache *cache, struct place *place, struct node *node, uint64_t size)
{
    if (place->node)
        node_forget(cache->store, unload(cache, place), 1);
    place->wanted = false;
    /* The kernel manages the pages of an area too large for this cache by itself. */
    if (size > cache->capacity / 2) {
        node_forget(cache->store, node, 1);
        return;
    }
    place->node = node;
    place->size = size;
    place->loaded_at = steady_now();
    cache->counts.loaded++;
    cache->counts.loaded_bytes += size;
}

/* The loaded place that has run out of juice, or else the one with the least if `more` bytes would
 * not fit and it has less than `rival`. Lowers `next` to when one will run out. */
static struct place *choose_victim(struct area_cache *cache, uint64_t more, double rival,
                                   int64_t *next)
{
    int64_t now = steady_now();
    struct place *lowest = NULL;
    places_for_each (link, &cache->places) {
        struct place *place = PLACE(link);
        if (!place->node || place->arrived_at || place->anchor)
            continue;
        int64_t expiry = place_expiry(&cache->places, place);
        if (expiry <= now)
            return place;
        *next = (int64_t)least(*next, expiry);
        double juice = place_interest(&cache->places, place, now).juice;
        if (juice < rival) {
            rival = juice;
            lowest = place;
        }
    }
    bool full =
        cache->counts.loaded_bytes + more > cache->capacity || cache->counts.loaded > LOADED_MAX;
    return full ? lowest : NULL;
}

/* Returns whether the bytes now fit. */
static bool make_room(struct area_cache *cache, uint64_t more, double rival, int64_t *next)
{
    for (;;) {
        struct node *node;
        {
            LOCKED(&cache->lock);
            struct place *victim = choose_victim(cache, more, rival, next);
            if (!victim)
                return cache->counts.loaded_bytes + more <= cache->capacity;
            node = unload(cache, victim);
            cache->counts.evictions++;
        }
        cache->pages->drop(cache->pages, node);
        node_forget(cache->store, node, 1);
    }
}

static int push_piece(struct area_cache *cache, struct node *node, struct handle *handle,
                      uint8_t *buffer, uint64_t offset)
{
    LOCKED(&cache->push_lock);
    cache->pushing = node;
    ssize_t got = -EBUSY;
    if (!area_has_writers(cache->store, handle))
        got = area_read(cache->store, handle, buffer, PUSH_STEP, offset);
    int error = (int)got;
    if (got > 0)
        error = cache->pages->store(cache->pages, node, (struct view){buffer, got}, offset);
    cache->pushing = NULL;
    return error;
}

static int push_area(struct area_cache *cache, struct node *node, uint64_t size)
{
    AUTO_FREE uint8_t *buffer = malloc(PUSH_STEP);
    struct handle *handle;
    if (!buffer)
        return -ENOMEM;
    TRY(area_open(cache->store, node, O_RDONLY, 0, &handle));
    int error = 0;
    bool known = true;
    for (uint64_t offset = 0; offset < size && !error; offset += PUSH_STEP) {
        yield_to_demand(cache);
        if (known) {
            error = push_piece(cache, node, handle, buffer, offset);
            known = error != -ENOENT;
        }
        /* Nobody has looked the name up yet, so the best place left is the store's own cache. */
        if (!known)
            error = area_preload(cache->store, handle, offset, PUSH_STEP);
    }
    area_release(cache->store, handle);
    return error;
}

static void prefetch(struct area_cache *cache, const char *path, double juice)
{
    struct found found;
    if (node_resolve(cache->store, path, &found) < 0)
        return;
    uint64_t size = found.status.st_size;
    if (size <= cache->capacity / 2 && make_room(cache, size, juice, &(int64_t){NEVER}) &&
        push_area(cache, found.node, size) == 0) {
        LOCKED(&cache->lock);
        struct place *place = places_find(&cache->places, path);
        if (place && !place->node) {
            place_load(cache, place, found.node, size);
            place->unused = true;
            cache->counts.prefetches++;
            return;
        }
    }
    node_forget(cache->store, found.node, 1);
}

int64_t area_cache_work(struct area_cache *cache)
{
    AUTO_FREE char *path = NULL;
    int64_t next;
    double juice = 0;
    {
        LOCKED(&cache->lock);
        next = player_follow(cache, steady_now());
        struct place *nearest = NULL;
        places_for_each (link, &cache->places)
            if (PLACE(link)->wanted && (!nearest || PLACE(link)->distance < nearest->distance))
                nearest = PLACE(link);
        if (nearest) {
            nearest->wanted = false;
            path = strdup(nearest->path);
            juice = place_interest(&cache->places, nearest, steady_now()).juice;
            next = 0;
        }
    }
    if (path && juice >= cache->places.constants.threshold)
        prefetch(cache, path, juice);
    make_room(cache, 0, INFINITY, &next);
    return next;
}
