/* Which checkpoints may be thinned: a pure function of their ages and the settings. */
#ifndef TRACTFS_RETENTION_H
#define TRACTFS_RETENTION_H

#include <limits.h>

#include "core/base/bytes.h"
#include "core/base/clock.h"

/* Where a user has set no schedule, nothing is thinned while a save has no more automatic
 * checkpoints than this, and its history takes no more than these bytes and this part of the disk.
 */
#define AUTOMATIC_CHECKPOINTS_MAX 10000
#define HISTORY_BYTES_MAX (1024 * MIB)
#define HISTORY_DISK_SHARE 10

/* Every checkpoint stays for `keep_all` seconds. Then the newest of each hour stays for `hourly`
 * hours, of each day for `daily` days, and of each week for `weekly` weeks. */
struct schedule {
    uint64_t keep_all, hourly, daily, weekly;
    uint64_t undelete_days;
};

/* Rising with how much a player would miss it. */
enum verdict {
    VERDICT_SURPLUS,   /* the schedule does not keep it */
    VERDICT_SCHEDULED, /* only a size cap takes it */
    VERDICT_SPARED,    /* it undoes a load, or holds a deleted file; a cap takes it last */
    VERDICT_FIXED      /* named, prev, or the newest; nothing takes it */
};

struct aged_checkpoint {
    int64_t time;      /* as times_believe gives it */
    int64_t spared_at; /* or 0 */
    bool named, prev;
    bool in_future; /* by the time that the clock gave it, so that its age is unknown */
    enum verdict verdict;
    unsigned rank; /* set by retention_rank */
};

/* Sets the verdicts. The checkpoints are oldest first. */
void retention_judge(struct aged_checkpoint *checkpoints, size_t count,
                     const struct schedule *schedule, int64_t now);
/* For checkpoints that have been judged: sets the order in which a size cap takes them, lowest rank
 * first and then oldest first. Within each verdict it thins where they are densest for their age,
 * so that every age keeps some. A fixed one gets RANK_NEVER. */
#define RANK_NEVER UINT_MAX
void retention_rank(struct aged_checkpoint *checkpoints, size_t count, int64_t now);
/* How many of the surplus ones have to go, oldest first, for their number's sake. */
size_t retention_excess(const struct aged_checkpoint *checkpoints, size_t count,
                        bool schedule_is_set);

#endif
