/* The records of a policy, for the rest of this directory. */
#ifndef TRACTFS_CACHE_RECORDS_H
#define TRACTFS_CACHE_RECORDS_H

#include "core/cache_policy.h"

#define records_for_each(link, policy) list_for_each (link, &(policy)->records)
#define RECORD(at) list_item(at, struct area_record, link)

/* In the save that the path is in; NULL if there is none. */
struct area_record *records_anchor(const struct cache_policy *policy, const char *path);

#endif
