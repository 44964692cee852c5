/* Following the player, and what a move means for the areas around. */
#include <math.h>
#include <string.h>

#include "fs/cache/area_cache.h"
#include "fs/cache/neighbours.h"

/* How far a graph is followed to learn distances. */
#define GRAPH_STEPS 6
#define GRAPH_RECORDS 256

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
            struct area_record *record = area_records_get(&cache->records, path);
            if (!record || record->distance <= steps)
                continue;
            record->distance = steps;
            if (++reached < GRAPH_RECORDS)
                neighbours_listed(cache->store, path, &next);
        }
        texts_free(&ring);
        ring = next;
    }
}

/* Wants the neighbours that the last anchor did not have too. */
static void move_anchor(struct area_cache *cache, struct area_record *anchor)
{
    AUTO_TEXTS struct texts neighbours = {0}, fresh = {0};
    bool listed = neighbours_listed(cache->store, anchor->path, &neighbours);
    if (!listed && !anchor->cell.count)
        return;
    if (!listed)
        neighbours_on_grid(cache->store, anchor->path, &neighbours);
    for (size_t i = 0; i < neighbours.count; i++) {
        const char *path = neighbours.items[i];
        struct area_record *record = area_records_get(&cache->records, path);
        if (record && (area_record_unload_if_replaced(cache, record) || record->distance > 1 ||
                       record->wanted))
            texts_add(&fresh, path);
    }
    records_for_each (link, &cache->records) {
        struct area_record *record = RECORD(link);
        if (!paths_share_save(anchor->path, record->path))
            continue;
        record->anchor = record == anchor;
        if (record->anchor)
            record->distance = 0;
        else if (listed)
            record->distance = INFINITY;
        else
            record->distance = grid_distance(&anchor->cell, &record->cell);
        record->wanted = cache->prefetch && !record->node && texts_have(&fresh, record->path);
    }
    if (listed)
        measure_graph(cache, &neighbours);
}

static void move_player(struct area_cache *cache, struct area_record *record, int64_t time)
{
    struct area_record *old = area_records_player(&cache->records, record->path);
    if (old == record)
        return;
    if (old) {
        time = (int64_t)greatest(time, old->arrived_at);
        old->engagement += (double)(time - old->arrived_at) / SECOND;
        old->left_at = time;
        old->arrived_at = 0;
        old->named = false;
    }
    record->arrived_at = time;
    move_anchor(cache, record);
}

/* Takes over the opening's reference. */
static void visit(struct area_cache *cache, const struct opening *opening)
{
    AUTO_FREE char *path = NULL;
    struct stat status;
    struct area_record *record = NULL;
    if (node_path(cache->store, opening->node, &path) == 0 && strchr(path, '/') &&
        node_stat(cache->store, opening->node, &status) == 0)
        record = area_records_get(&cache->records, path);
    if (!record) {
        node_forget(cache->store, opening->node, 1);
        return;
    }
    /* What replaced the player's own area may have replaced its neighbours too. */
    if (area_record_unload_if_replaced(cache, record) && record->arrived_at)
        move_anchor(cache, record);
    bool hit = record->node == opening->node && record->loaded_at <= opening->time;
    if (hit) {
        cache->counts.hits++;
        cache->counts.used += record->unused;
    } else {
        cache->counts.misses++;
        cache->counts.wasted += record->unused;
    }
    record->unused = false;
    area_record_load(cache, record, opening->node, status.st_size);
    record->loaded_at = opening->time;
    const struct area_record *player = area_records_player(&cache->records, path);
    if (!player || !player->named)
        move_player(cache, record, opening->time);
    else if (player != record)
        record->left_at = opening->time;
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
        area_records_trim(&cache->records);
    }
}

int area_cache_name_player(struct area_cache *cache, const char *save, const char *area)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    struct area_record *record = area_records_player(&cache->records, save);
    if (!area) {
        if (!record || !record->named)
            return -ENODATA;
        record->named = false;
        return 0;
    }
    if (!paths_share_save(save, area) || !area_exists(cache->store, area))
        return -ENOENT;
    record = area_records_get(&cache->records, area);
    if (!record)
        return -ENOMEM;
    /* Its list of neighbours may be new. */
    if (record->arrived_at)
        move_anchor(cache, record);
    move_player(cache, record, steady_now());
    record->named = true;
    area_record_unload_if_replaced(cache, record);
    record->wanted = cache->prefetch && !record->node;
    area_records_trim(&cache->records);
    return 0;
}

int area_cache_player(struct area_cache *cache, const char *save, struct bytes *area)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    const struct area_record *record = area_records_player(&cache->records, save);
    if (!record)
        return -ENODATA;
    const char *within = record->path + strlen(save) + 1;
    bytes_put(area, within, strlen(within));
    return bytes_status(area);
}

struct interest area_cache_interest(struct area_cache *cache, const char *path, bool *is_player)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    struct area_record stranger = {.distance = INFINITY};
    const struct area_record *record = area_records_find(&cache->records, path);
    if (!record) {
        const struct area_record *anchor = area_records_anchor(&cache->records, path);
        if (anchor && grid_parse(path, &stranger.cell))
            stranger.distance = grid_distance(&anchor->cell, &stranger.cell);
        record = &stranger;
    }
    *is_player = record->arrived_at;
    return area_record_interest(&cache->records, record, steady_now());
}

struct area_counts area_cache_counts(struct area_cache *cache)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    return cache->counts;
}
