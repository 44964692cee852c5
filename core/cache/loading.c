/* What to load and evict next, and the count of what is loaded. */
#include "core/cache/juice.h"
#include "core/cache/records.h"

struct area_record *policy_next_wanted(const struct cache_policy *policy)
{
    struct area_record *nearest = NULL;
    records_for_each (link, policy)
        if (RECORD(link)->is_wanted && (!nearest || RECORD(link)->distance < nearest->distance))
            nearest = RECORD(link);
    return nearest;
}

bool policy_has_room(const struct cache_policy *policy, uint64_t more)
{
    return policy->loaded_bytes + more <= policy->rules.capacity;
}

struct area_record *policy_next_victim(const struct cache_policy *policy, uint64_t more,
                                       double rival, int64_t now, int64_t *next)
{
    bool is_full = !policy_has_room(policy, more) || policy->loaded > policy->rules.max_loaded;
    struct area_record *lowest = NULL;
    records_for_each (link, policy) {
        struct area_record *record = RECORD(link);
        if (!record->is_loaded || record->arrived_at || record->is_anchor)
            continue;
        int64_t expiry = juice_expiry(&policy->rules, record);
        if (expiry <= now)
            return record;
        *next = (int64_t)least(*next, expiry);
        if (!is_full)
            continue;
        double juice = juice_interest(&policy->rules.constants, record, now).juice;
        if (juice < rival) {
            rival = juice;
            lowest = record;
        }
    }
    return lowest;
}

struct area_record *policy_any_loaded(const struct cache_policy *policy)
{
    records_for_each (link, policy)
        if (RECORD(link)->is_loaded)
            return RECORD(link);
    return NULL;
}

void policy_note_loaded(struct cache_policy *policy, struct area_record *record, uint64_t size)
{
    policy_note_unloaded(policy, record);
    record->is_wanted = false;
    record->is_loaded = true;
    record->size = size;
    policy->loaded++;
    policy->loaded_bytes += size;
}

void policy_note_unloaded(struct cache_policy *policy, struct area_record *record)
{
    if (!record->is_loaded)
        return;
    record->is_loaded = false;
    policy->loaded--;
    policy->loaded_bytes -= record->size;
}
