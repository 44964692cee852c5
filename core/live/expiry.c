/* When what was removed or is old may go. A clock that has jumped may be wrong, so for the first
 * hour of running after a gap or a jump nothing does. What is left of that hour is kept in the
 * store, since the next mount would see no gap. */
#include "core/history/times.h"
#include "core/live/state.h"

#define PAUSE_PROPERTY "expiry-pause"

static bool was_used_near(const struct catalog *catalog, int64_t now)
{
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        const struct checkpoint *newest = checkpoint_newest(save);
        if (!times_is_jump(save->time, now) || (newest && !times_is_jump(newest->time, now)))
            return true;
    }
    return catalog_save_count(catalog) == 1;
}

static struct view stored_pause(const struct store *store)
{
    return save_property(catalog_top(&store->catalog), PAUSE_PROPERTY);
}

void expiry_start(struct store *store)
{
    int64_t now = live_steady(store);
    struct reader stored = reader_of(stored_pause(store));
    int64_t pause = (int64_t)reader_varint(&stored, EXPIRY_PAUSE / SECOND) * SECOND;
    if (!was_used_near(&store->catalog, live_wall(store)))
        pause = EXPIRY_PAUSE;
    store->clock_offset = live_wall(store) - now;
    store->expiry_resumes = pause ? now + pause : 0;
}

int64_t expiry_resumes(struct store *store)
{
    int64_t now = live_steady(store);
    int64_t offset = live_wall(store) - now;
    if (times_is_jump(store->clock_offset, offset))
        store->expiry_resumes = now + EXPIRY_PAUSE;
    store->clock_offset = offset;
    return store->expiry_resumes;
}

bool expiry_is_paused(struct store *store)
{
    return expiry_resumes(store) > live_steady(store);
}

static bool anything_could_expire(const struct catalog *catalog)
{
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        if (save->removed || dropped_count(save) || catalog_has_schedule(catalog, save))
            return true;
    }
    return false;
}

void expiry_record(struct store *store, bool closing)
{
    struct catalog *catalog = &store->catalog;
    int64_t left = expiry_resumes(store) - live_steady(store);
    AUTO_BYTES struct bytes value = {0};
    if (left > 0) {
        /* While the store is unchanged, the next mount sees the same gap. */
        bool is_news =
            !stored_pause(store).size && catalog->pending.size && anything_could_expire(catalog);
        if (!is_news && !(closing && stored_pause(store).size))
            return;
        bytes_put_varint(&value, (left + SECOND - 1) / SECOND);
    }
    if (!value.failed)
        catalog_set_property(catalog, catalog_top(catalog), PAUSE_PROPERTY, bytes_view(&value));
}

bool expiry_time_is_wrong(int64_t went, int64_t made, int64_t now)
{
    return went > now + CLOCK_JUMP || (went < made - CLOCK_JUMP && made <= now);
}

int64_t expiry_due(struct store *store, const struct save *save, int64_t went)
{
    uint64_t days = catalog_setting(&store->catalog, save, SETTING_UNDELETE_DAYS);
    int64_t due = live_steady(store) + times_grace_left(went, days, live_wall(store));
    return (int64_t)greatest(due, expiry_resumes(store));
}

bool tombstone_time_is_wrong(const struct store *store, const struct save *save)
{
    const struct checkpoint *newest = checkpoint_newest(save);
    int64_t changed = (int64_t)least(save->root.ctime.tv_sec, CATALOG_TIME_MAX / SECOND) * SECOND;
    int64_t made = newest ? newest->time : changed;
    return expiry_time_is_wrong(save->time, made, live_wall(store));
}

int64_t tombstone_due(struct store *store, const struct save *save)
{
    /* The next thinning corrects such a time. */
    if (tombstone_time_is_wrong(store, save))
        return NEVER;
    return expiry_due(store, save, save->time);
}

bool tombstone_has_expired(struct store *store, const struct save *save)
{
    return tombstone_due(store, save) <= live_steady(store);
}
