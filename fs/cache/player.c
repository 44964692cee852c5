/* Learning where the player is: from the opens that are no sweep's, or from the engine. */
#include <string.h>

#include "fs/cache/area_cache.h"

/* Takes over the opening's reference. */
static void visit(struct area_cache *cache, const struct opening *opening)
{
    struct cache_policy *policy = &cache->policy;
    AUTO_FREE char *path = NULL;
    struct stat status;
    struct area_record *record = NULL;
    if (node_path(cache->store, opening->node, &path) == 0 && strchr(path, '/') &&
        node_stat(cache->store, opening->node, &status) == 0)
        record = policy_record(policy, path);
    if (!record) {
        node_forget(cache->store, opening->node, 1);
        return;
    }
    /* What replaced the player's own area may have replaced its neighbours too. */
    if (area_record_unload_if_replaced(policy, record) && record->arrived_at)
        policy_anchor_at(policy, record, opening->time);
    bool hit = record->node == opening->node && record->loaded_at <= opening->time;
    if (hit) {
        cache->counts.hits++;
        cache->counts.used += record->is_unused;
    } else {
        cache->counts.misses++;
        cache->counts.wasted += record->is_unused;
    }
    record->is_unused = false;
    area_record_load(cache, record, opening->node, status.st_size);
    record->loaded_at = opening->time;
    const struct area_record *player = policy_player(policy, path);
    if (!player || !player->is_named)
        policy_move_player(policy, record, opening->time);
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
        policy_trim(&cache->policy);
    }
}

static bool area_exists(struct store *store, const char *path)
{
    struct found found;
    if (node_resolve(store, path, &found) < 0)
        return false;
    node_forget(store, found.node, 1);
    return S_ISREG(found.status.st_mode);
}

int area_cache_name_player(struct area_cache *cache, const char *save, const char *area)
{
    struct cache_policy *policy = &cache->policy;
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    struct area_record *record = policy_player(policy, save);
    if (!area) {
        if (!record || !record->is_named)
            return -ENODATA;
        record->is_named = false;
        return 0;
    }
    if (!paths_share_save(save, area) || !area_exists(cache->store, area))
        return -ENOENT;
    record = policy_record(policy, area);
    if (!record)
        return -ENOMEM;
    /* Its list of neighbours may be new. */
    if (record->arrived_at)
        policy_anchor_at(policy, record, steady_now());
    policy_move_player(policy, record, steady_now());
    record->is_named = true;
    area_record_unload_if_replaced(policy, record);
    record->is_wanted = policy->rules.prefetches && !record->is_loaded;
    policy_trim(policy);
    return 0;
}

int area_cache_player(struct area_cache *cache, const char *save, struct bytes *area)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    const struct area_record *record = policy_player(&cache->policy, save);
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
    const struct area_record *record = policy_find(&cache->policy, path);
    *is_player = record && record->arrived_at;
    return policy_interest(&cache->policy, path, steady_now());
}

struct area_counts area_cache_counts(struct area_cache *cache)
{
    LOCKED(&cache->lock);
    player_follow(cache, NEVER);
    struct area_counts counts = cache->counts;
    counts.loaded = cache->policy.loaded;
    counts.loaded_bytes = cache->policy.loaded_bytes;
    return counts;
}
