#include "core/shrink/pace.h"

#include <assert.h>

#include "core/live/parts.h"
#include "core/saves.h"

/* A command, or a game that meets a full disk, waits about this long for the job. */
#define STEP_TIME (20 * MILLISECOND)
/* Free space that shrinking leaves to games, in packs. */
#define SPARE_PACKS 2
/* The share of the cap that a pass may borrow. */
#define OVERDRAFT_SHARE 8

int pace_run(struct pace *pace, pace_work *work, void *context)
{
    if (!pace->idler)
        return work ? work(context) : 0;
    assert(pthread_mutex_trylock(store_job(pace->store)) == EBUSY);
    struct blobs *blobs = store_blobs(pace->store);
    uint64_t before = blobs_rearrangements(blobs);
    pthread_mutex_unlock(store_job(pace->store));
    int result = pace->idler->run(pace->idler, work, context);
    pthread_mutex_lock(store_job(pace->store));
    pace->step_ends = steady_now() + STEP_TIME;
    return blobs_rearrangements(blobs) == before ? result : -ECANCELED;
}

int pace_report(struct pace *pace, const char *phase, uint64_t done, uint64_t total)
{
    TRY(progress_report(pace->progress, phase, done, total));
    if (pace->idler && steady_now() >= pace->step_ends)
        return pace_run(pace, NULL, NULL);
    return 0;
}

int pace_require_disk(struct pace *pace, uint64_t size)
{
    struct disk *disk = store_disk(pace->store);
    struct packs *packs = store_packs(pace->store);
    struct statvfs space;
    TRY(disk->space(disk, &space));
    /* Someone who asks for a compaction on a nearly full disk wants it tried. */
    uint64_t spare = pace->thorough ? packs->limit / 4 : SPARE_PACKS * packs->limit;
    return space.f_blocks && space_available(&space) < size + spare ? -ENOSPC : 0;
}

int pace_require_room(struct pace *pace, uint64_t size)
{
    TRY(pace_require_disk(pace, size));
    if (!pace->idler)
        return 0;
    uint64_t stored = packs_bytes(store_packs(pace->store));
    /* Between two steps the cap could take checkpoints to make up for what this has written. But a
     * store that is at its cap needs shrinking most, so the cap waits as long as nothing changes.
     */
    uint64_t cap = setting_get(pace->store, NULL, SETTING_MAX_SIZE);
    uint64_t excess = stored + size - least(stored + size, cap);
    bool at_rest = store_last_change(pace->store) == pace->last_change;
    /* One step may pass the ceiling, since it can be larger than all that a small cap lends. */
    if (stored < pace->idler->ceiling)
        return 0;
    return excess > (at_rest ? cap / OVERDRAFT_SHARE : 0) ? -ENOSPC : 0;
}

void pace_lower_io(struct pace *pace, bool lowered)
{
    if (pace->idler)
        pace->idler->lower_io(pace->idler, lowered);
}
