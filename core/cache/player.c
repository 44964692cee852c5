/* Following the player, and what a move means for the areas around. */
#include <math.h>

#include "core/cache/neighbours.h"
#include "core/cache/records.h"

/* How far a graph is followed to learn distances. */
#define GRAPH_STEPS 6
#define GRAPH_RECORDS 256

/* Goes outward from the anchor's neighbours, a ring at a time, and appends each ring to them. */
static void measure_graph(struct cache_policy *policy, struct neighbours *queue)
{
    size_t reached = 0, at = 0;
    for (unsigned steps = 1; steps <= GRAPH_STEPS; steps++) {
        for (size_t ring_end = queue->count; at < ring_end; at++) {
            struct area_record *record = queue->items[at];
            if (record->distance <= steps)
                continue;
            record->distance = steps;
            if (++reached < GRAPH_RECORDS && steps < GRAPH_STEPS)
                neighbours_listed(policy, record->path, queue);
        }
    }
}

static void set_far(struct area_record *record, int64_t time)
{
    if (record->is_anchor || record->is_neighbour)
        record->passed_at = time;
    record->is_anchor = record->is_neighbour = record->is_wanted = false;
    record->distance = INFINITY;
}

/* One that the last anchor had too has had its turn. Ask before the distances change. */
static bool should_want(struct cache_policy *policy, struct area_record *neighbour)
{
    const struct cache_rules *rules = &policy->rules;
    bool was_replaced = rules->unload_if_replaced && rules->unload_if_replaced(policy, neighbour);
    bool is_new = was_replaced || neighbour->distance > 1 || neighbour->is_wanted;
    return rules->prefetches && !neighbour->is_loaded && (is_new || rules->retries);
}

int policy_anchor_at(struct cache_policy *policy, struct area_record *record, int64_t time)
{
    AUTO_ARRAY struct neighbours neighbours = {0};
    bool is_listed = neighbours_listed(policy, record->path, &neighbours);
    if (!is_listed && !record->cell.count)
        return neighbours.error;
    if (!is_listed)
        neighbours_on_grid(policy, record->path, &neighbours);
    _Static_assert(GRID_NEIGHBOURS <= NEIGHBOURS_MAX, "either kind fits");
    bool wants[NEIGHBOURS_MAX];
    for (size_t i = 0; i < neighbours.count; i++)
        wants[i] = should_want(policy, neighbours.items[i]);

    records_for_each (link, policy) {
        struct area_record *other = RECORD(link);
        if (!paths_share_save(record->path, other->path))
            continue;
        set_far(other, time);
        if (!is_listed)
            other->distance = grid_distance(&record->cell, &other->cell);
    }
    record->is_anchor = true;
    record->distance = 0;
    for (size_t i = 0; i < neighbours.count; i++) {
        neighbours.items[i]->is_neighbour = true;
        neighbours.items[i]->is_wanted |= wants[i];
    }
    if (is_listed)
        measure_graph(policy, &neighbours);
    return neighbours.error;
}

int policy_measure_again(struct cache_policy *policy, struct area_record *player, int64_t time)
{
    struct area_record *anchor = records_anchor(policy, player->path);
    records_for_each (link, policy)
        if (paths_share_save(player->path, RECORD(link)->path))
            set_far(RECORD(link), time);
    int error = policy_anchor_at(policy, player, time);
    if (error || player->is_anchor || !anchor)
        return error;
    return policy_anchor_at(policy, anchor, time);
}

static void end_visit(struct area_record *record, int64_t time)
{
    record->engagement += (double)(time - record->arrived_at) / SECOND;
    record->left_at = time;
    record->arrived_at = 0;
    record->is_named = false;
}

int policy_move_player(struct cache_policy *policy, struct area_record *record, int64_t time)
{
    struct area_record *old = policy_player(policy, record->path);
    if (old == record)
        return 0;
    if (old) {
        time = (int64_t)greatest(time, old->arrived_at);
        end_visit(old, time);
    }
    record->arrived_at = time;
    return policy_anchor_at(policy, record, time);
}

void policy_remove_players(struct cache_policy *policy, int64_t time)
{
    records_for_each (link, policy) {
        if (RECORD(link)->arrived_at)
            end_visit(RECORD(link), time);
        set_far(RECORD(link), time);
    }
}
