#include "core/cache/juice.h"

#include <math.h>

#include "core/cache/records.h"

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

static double seconds(int64_t time)
{
    return (double)time / SECOND;
}

struct interest juice_interest(const struct juice_constants *constants,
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
    return (struct interest){juice_of(constants, distance, away), engagement,
                             juice_recency(constants, engagement, away)};
}

struct interest policy_interest(const struct cache_policy *policy, const char *path, int64_t now)
{
    const struct area_record *record = policy_find(policy, path);
    if (record)
        return juice_interest(&policy->rules.constants, record, now);
    struct area_record stranger = {.distance = INFINITY};
    const struct area_record *anchor = records_anchor(policy, path);
    if (anchor && grid_parse(path, &stranger.cell))
        stranger.distance = grid_distance(&anchor->cell, &stranger.cell);
    return juice_interest(&policy->rules.constants, &stranger, now);
}

/* When its juice falls under the threshold. */
static int64_t time_of_threshold(const struct juice_constants *constants,
                                 const struct area_record *record)
{
    double lacking = constants->threshold - juice_of(constants, record->distance, INFINITY);
    if (lacking <= 0)
        return NEVER;
    double ratio = constants->wl * constants->l / lacking - 1;
    if (!record->left_at || ratio <= 1)
        return 0;
    double after = constants->k > 0 ? log(ratio) / constants->k : INFINITY;
    return after < 1e9 ? record->left_at + (int64_t)(after * SECOND) : NEVER;
}

int64_t juice_expiry(const struct cache_rules *rules, const struct area_record *record)
{
    if (!rules->linger)
        return time_of_threshold(&rules->constants, record);
    if (record->is_neighbour)
        return NEVER;
    return (int64_t)least(greatest(record->left_at, record->passed_at) + rules->linger, NEVER);
}
