#include "fs/cache/juice.h"

#include <math.h>
#include <search.h>
#include <string.h>

#include "fs/cache/neighbours.h"

const struct juice_constants juice_defaults = {
    .wp = 1,
    .j0 = 100,
    .lambda = 0.5,
    .wl = 1,
    /* So low that a neighbour outranks an area that was just left two steps behind. */
    .l = 40,
    .k = 0.01,
    .threshold = 1,
    .half_life = 600,
};

/* Either figure may be INFINITY: out of reach, and never visited. */
static double juice_of(const struct juice_constants *constants, double distance,
                       double seconds_away)
{
    double nearness = isinf(distance) ? 0 : constants->j0 * exp(-constants->lambda * distance);
    double lingering =
        isinf(seconds_away) ? 0 : constants->l / (1 + exp(constants->k * seconds_away));
    return constants->wp * nearness + constants->wl * lingering;
}

/* Engagement, decayed by the time since the last visit. */
static double juice_recency(const struct juice_constants *constants, double engagement,
                            double seconds_away)
{
    return seconds_away > 0 ? engagement * exp2(-seconds_away / constants->half_life) : engagement;
}

#define RECORDS_MAX 16384

void area_records_init(struct area_records *records, const struct juice_constants *constants)
{
    *records = (struct area_records){.constants = *constants};
    list_init(&records->all);
}

void area_records_destroy(struct area_records *records)
{
    tdestroy(records->by_path, free);
}

/* A record begins with its path. */
static int order_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct area_record *area_records_find(const struct area_records *records, const char *path)
{
    struct area_record **found = tfind(&path, &records->by_path, order_paths);
    return found ? *found : NULL;
}

struct area_record *area_records_get(struct area_records *records, const char *path)
{
    struct area_record *known = area_records_find(records, path);
    if (known)
        return known;
    size_t size = strlen(path) + 1;
    AUTO_FREE struct area_record *record = malloc(sizeof *record + size);
    if (!record)
        return NULL;
    *record = (struct area_record){.path = memcpy(record + 1, path, size), .distance = INFINITY};
    grid_parse(path, &record->cell);
    if (!tsearch(record, &records->by_path, order_paths))
        return NULL;
    list_append(&records->all, &record->link);
    records->count++;
    return TAKE(record);
}

void area_records_trim(struct area_records *records)
{
    for (unsigned bar = 0; records->count > RECORDS_MAX && bar < 1000000000; bar = bar * 4 + 1) {
        records_for_each (link, records) {
            struct area_record *record = RECORD(link);
            if (records->count <= RECORDS_MAX - RECORDS_MAX / 8 || record->engagement > bar ||
                record->node || record->wanted || record->arrived_at || record->anchor)
                continue;
            tdelete(record, &records->by_path, order_paths);
            list_remove(link);
            records->count--;
            free(record);
        }
    }
}

struct area_record *area_records_player(const struct area_records *records, const char *path)
{
    records_for_each (link, records)
        if (RECORD(link)->arrived_at && paths_share_save(path, RECORD(link)->path))
            return RECORD(link);
    return NULL;
}

struct area_record *area_records_anchor(const struct area_records *records, const char *path)
{
    records_for_each (link, records)
        if (RECORD(link)->anchor && paths_share_save(path, RECORD(link)->path))
            return RECORD(link);
    return NULL;
}

static double seconds(int64_t time)
{
    return (double)time / SECOND;
}

struct interest area_record_interest(const struct area_records *records,
                                     const struct area_record *record, int64_t now)
{
    double distance = record->distance;
    double engagement = record->engagement;
    double away = INFINITY;
    if (record->arrived_at) {
        distance = 0;
        away = 0;
        engagement += seconds(now - record->arrived_at);
    } else if (record->left_at) {
        away = seconds(now - record->left_at);
    }
    return (struct interest){juice_of(&records->constants, distance, away), engagement,
                             juice_recency(&records->constants, engagement, away)};
}

int64_t area_record_expiry(const struct area_records *records, const struct area_record *record)
{
    const struct juice_constants *constants = &records->constants;
    double lacking = constants->threshold - juice_of(constants, record->distance, INFINITY);
    if (record->arrived_at || record->anchor || lacking <= 0)
        return NEVER;
    double ratio = constants->wl * constants->l / lacking - 1;
    if (!record->left_at || ratio <= 1)
        return 0;
    double after = constants->k > 0 ? log(ratio) / constants->k : INFINITY;
    return after < 1e9 ? record->left_at + (int64_t)(after * SECOND) : NEVER;
}
