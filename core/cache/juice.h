/* An area's juice, and when it runs out. core/cache_policy.h has the formula. */
#ifndef TRACTFS_JUICE_H
#define TRACTFS_JUICE_H

#include "core/cache_policy.h"

struct interest juice_interest(const struct juice_constants *constants,
                               const struct area_record *record, int64_t now);
/* The time from which the area is to be evicted if the player stays, or NEVER. */
int64_t juice_expiry(const struct cache_rules *rules, const struct area_record *record);

#endif
