/* Following the player, and what a move means for the places around. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fs/cache/area_cache.h"
#include "fs/cache/neighbours.h"

/* How far a graph is followed to learn distances. */
#define GRAPH_STEPS 6
#define GRAPH_PLACES 256

static void measure_graph(struct area_cache *cache, const struct texts *neighbours)
{
    AUTO_TEXTS struct texts ring = {0};
    size_t reached = 0;
    for (size_t i = 0; i < neighbours->count; i++)
        texts_add(&ring, neighbours->items[i]);
    for (unsigned steps = 1; steps <= GRAPH_STEPS; steps++) {
        struct texts next = {0};
        for (size_t i = 0; i < ring.count; i++) {
            const char *path = ring.items[i];
            struct place *place = places_get(&cache->places, path);
            if (!place || place->distance <= steps)
                continue;
            place->distance = steps;
            if (++reached < GRAPH_PLACES)
                neighbours_listed(cache->store, path, &next);
        }
        texts_free(&ring);
        ring = next;
    }
}

/* Wants the neighbours that the last anchor did not have too. */
static void move_anchor(struct area_cache *cache, struct place *anchor)
{
    AUTO_TEXTS struct texts neighbours = {0}, fresh = {0};
    bool listed = neighbours_listed(cache->store, anchor->path, &neighbours);
    if (!listed && !anchor->cell.count)
        return;
    if (!listed)
        neighbours_on_grid(cache->store, anchor->path, &neighbours);
    for (size_t i = 0; i < neighbours.count; i++) {
        const char *path = neighbours.items[i];
        struct place *place = places_get(&cache->places, path);
        if (place &&
            (place_unload_if_replaced(cache, place) || place->distance > 1 || place->wanted))
            texts_add(&fresh, path);
    }
    places_for_each (link, &cache->places) {
        struct place *place = PLACE(link);
        if (!paths_share_save(anchor->path, place->path))
            continue;
        place->anchor = place == anchor;
        if (place->anchor)
            place->distance = 0;
        else if (listed)
            place->distance = INFINITY;
        else
            place->distance = grid_distance(&anchor->cell, &place->cell);
        place->wanted = cache->prefetch && !place->node && texts_have(&fresh, place->path);
    }
    if (listed)
        measure_graph(cache, &neighbours);
}

static void move_player(struct area_cache *cache, struct place *place, int64_t time)
{
    struct place *old = places_player(&cache->places, place->path);
    if (old == place)
        return;
    if (old) {
        time = (int64_t)greatest(time, old->arrived_at);
        old->engagement += (double)(time - old->arrived_at) / SECOND;
        old->left_at = time;
        old->arrived_at = 0;
        old->named = false;
    }
    place->arrived_at = time;
    move_anchor(cache, place);
}

/* Takes over the opening's reference. */
static void visit(struct area_cache *cache, const struct opening *opening)
{
    AUTO_FREE char *path = NULL;
    struct stat status;
    struct place *place = NULL;
    if (node_path(cache->store, opening->node, &path) == 0 && strchr(path, '/') &&
        node_stat(cache->store, opening->node, &status) == 0)
        place = places_get(&cache->places, path);
    if (!place) {
        node_forget(cache->store, opening->node, 1);
        return;
    }
    /* What replaced the player's own area may have replaced its neighbours too. */
    if (place_unload_if_replaced(cache, place) && place->arrived_at)
        move_anchor(cache, place);
    bool hit = place->node == opening->node && place->loaded_at <= opening->time;
    if (hit) {
        cache->counts.hits++;
        cache->counts.used += place->unused;
    } else {
        cache->counts.misses++;
        cache->counts.wasted += place->unused;
    }
    place->unused = false;
    place_load(cache, place, opening->node, status.st_size);
    place->loaded_at = opening->time;
    const struct place *player = places_player(&cache->places, path);
    if (!player || !player->named)
        move_player(cache, place, opening->time);
    else if (player != place)
        place->left_at = opening->time;
}

int64_t player_follow(struct area_cache *cache, int64_t now)
{
    for (;;) {
        int64_t next = NEVER;
        struct opening openings[BURST_MAX];
        size_t count;
        {
            LOCKED(&cache->sweeps_lock);
            count = sweeps_take(&cache->sweeps, now, openings, &next);
        }
        if (!count)
            return next;
        for (size_t i = 0; i < count; i++)
            visit(cache, &openings[i]);
        places_trim(&cache->places);
    }
}

int area_cache_name_player(struct area_cache *cache, const char *save, const char *area)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    struct place *place = places_player(&cache->places, save);
    if (!area) {
        if (!place || !place->named)
            return -ENODATA;
        place->named = false;
        return 0;
    }
    if (!paths_share_save(save, area) || !area_exists(cache->store, area))
        return -ENOENT;
    place = places_get(&cache->places, area);
    if (!place)
        return -ENOMEM;
    /* Its list of neighbours may be new. */
    if (place->arrived_at)
        move_anchor(cache, place);
    move_player(cache, place, steady_now());
    place->named = true;
    place_unload_if_replaced(cache, place);
    place->wanted = cache->prefetch && !place->node;
    places_trim(&cache->places);
    return 0;
}

int area_cache_player(struct area_cache *cache, const char *save, struct bytes *area)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    const struct place *place = places_player(&cache->places, save);
    if (!place)
        return -ENODATA;
    const char *within = place->path + strlen(save) + 1;
    bytes_put(area, within, strlen(within));
    return bytes_status(area);
}

struct interest area_cache_interest(struct area_cache *cache, const char *path, bool *is_player)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    struct place stranger = {.distance = INFINITY};
    const struct place *place = places_find(&cache->places, path);
    if (!place) {
        const struct place *anchor = places_anchor(&cache->places, path);
        if (anchor && grid_parse(path, &stranger.cell))
            stranger.distance = grid_distance(&anchor->cell, &stranger.cell);
        place = &stranger;
    }
    *is_player = place->arrived_at;
    return place_interest(&cache->places, place, steady_now());
}

struct area_counts area_cache_counts(struct area_cache *cache)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    return cache->counts;
}
