#include "core/cache/records.h"

#include <math.h>
#include <string.h>

#define RECORDS_MAX 16384

void policy_init(struct cache_policy *policy, struct store *store, const struct cache_rules *rules)
{
    *policy = (struct cache_policy){.store = store, .rules = *rules};
    list_init(&policy->records);
}

void policy_destroy(struct cache_policy *policy)
{
    records_for_each (link, policy)
        free(RECORD(link));
    ARRAY_FREE(&policy->by_path);
}

static int order_by_path(const void *path, const void *item)
{
    return strcmp(path, (*(struct area_record *const *)item)->path);
}

static size_t position_of(const struct cache_policy *policy, const char *path)
{
    return array_lower_bound(path, policy->by_path.items, policy->by_path.count,
                             sizeof(struct area_record *), order_by_path);
}

struct area_record *policy_find(const struct cache_policy *policy, const char *path)
{
    size_t at = position_of(policy, path);
    if (at == policy->by_path.count || strcmp(policy->by_path.items[at]->path, path) != 0)
        return NULL;
    return policy->by_path.items[at];
}

struct area_record *policy_record(struct cache_policy *policy, const char *path)
{
    struct area_record *record = policy_find(policy, path);
    if (record)
        return record;
    size_t at = position_of(policy, path), size = strlen(path) + 1;
    record = malloc(sizeof *record + size);
    if (!record || ARRAY_ADD(&policy->by_path, &record) < 0) {
        free(record);
        return NULL;
    }
    *record = (struct area_record){.path = memcpy(record + 1, path, size), .distance = INFINITY};
    grid_parse(path, &record->cell);
    list_append(&policy->records, &record->link);
    struct area_record **place = policy->by_path.items + at;
    memmove(place + 1, place, (policy->by_path.count - 1 - at) * sizeof(struct area_record *));
    *place = record;
    return record;
}

static bool is_in_use(const struct area_record *record)
{
    return record->is_loaded || record->is_wanted || record->arrived_at || record->is_anchor ||
           record->is_neighbour;
}

/* Frees the records that have left the list. */
static void free_unlisted(struct cache_policy *policy)
{
    size_t kept = 0;
    for (size_t i = 0; i < policy->by_path.count; i++) {
        struct area_record *record = policy->by_path.items[i];
        if (list_is_empty(&record->link))
            free(record);
        else
            policy->by_path.items[kept++] = record;
    }
    policy->by_path.count = kept;
}

void policy_trim(struct cache_policy *policy)
{
    size_t count = policy->by_path.count;
    for (unsigned bar = 0; count > RECORDS_MAX && bar < 1000000000; bar = bar * 4 + 1) {
        records_for_each (link, policy) {
            if (count <= RECORDS_MAX - RECORDS_MAX / 8 || RECORD(link)->engagement > bar ||
                is_in_use(RECORD(link)))
                continue;
            list_remove(link);
            count--;
        }
    }
    if (count < policy->by_path.count)
        free_unlisted(policy);
}

bool paths_share_save(const char *a, const char *b)
{
    size_t length = strcspn(a, "/");
    return strncmp(a, b, length) == 0 && (b[length] == '/' || !b[length]);
}

struct area_record *policy_player(const struct cache_policy *policy, const char *path)
{
    records_for_each (link, policy)
        if (RECORD(link)->arrived_at && paths_share_save(path, RECORD(link)->path))
            return RECORD(link);
    return NULL;
}

struct area_record *records_anchor(const struct cache_policy *policy, const char *path)
{
    records_for_each (link, policy)
        if (RECORD(link)->is_anchor && paths_share_save(path, RECORD(link)->path))
            return RECORD(link);
    return NULL;
}
