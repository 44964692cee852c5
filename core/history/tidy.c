#include "core/history/tidy.h"

#include "core/base/bytes.h"
#include "core/base/clock.h"
#include "core/history/retention.h"

#define IDLE_TIME (20 * SECOND)
#define IDLE_INTERVAL (10 * MINUTE)
#define RETRY_DELAY MINUTE
#define HISTORY_INTERVAL HOUR
/* A run that nothing forces waits for this many times as long as the last one took. */
#define REST_FACTOR 4
#define IDLE_GARBAGE_MIN (4 * MIB)
/* A run leaves at most a quarter of the store as garbage, so with this or another quarter it is
 * still under 64 MiB or a half. */
#define BUSY_GARBAGE_MIN (32 * MIB)
#define ORPHANS_MAX (64 * MIB)
#define PACKS_UNDER_CAP 20
#define PACK_LIMIT_MIN (128 * KIB)

static int64_t earliest(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t latest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t after_last_run(const struct tidy_notes *notes, int64_t interval)
{
    if (!notes->ended)
        return 0;
    return notes->ended + latest(interval, REST_FACTOR * notes->took);
}

static int64_t when_idle(const struct tidy_facts *facts, const struct tidy_notes *notes,
                         int64_t interval)
{
    return latest(facts->last_change + IDLE_TIME, after_last_run(notes, interval));
}

static bool has_changed(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    return !notes->ended || notes->failed || facts->changes != notes->changes;
}

static uint64_t bytes_over(const struct tidy_facts *facts, const struct tidy_notes *notes,
                           uint64_t limit)
{
    uint64_t size = facts->packs + notes->beside_packs;
    return size - least(size, limit);
}

/* Whether so much growth may have taken the orphans three quarters of the way to their bound. The
 * rest is for what games write during the run. */
static bool nears_bound(const struct tidy_facts *facts, const struct tidy_notes *notes,
                        uint64_t growth)
{
    uint64_t left = notes->ended && !notes->failed ? notes->orphans : facts->swept / 4;
    return left + growth >= greatest(ORPHANS_MAX, facts->packs / 2) / 4 * 3;
}

static int64_t due_for_garbage(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    /* At most this much is garbage; all of it may be new saves. */
    uint64_t garbage = facts->packs - least(facts->packs, facts->swept);
    bool plenty = garbage >= greatest(BUSY_GARBAGE_MIN, facts->swept / 4);
    bool crowding = facts->disk_free && garbage >= greatest(IDLE_GARBAGE_MIN, facts->disk_free);
    if ((plenty || crowding) && has_changed(facts, notes)) {
        /* A run takes the processor and the disk from a game that is saving. */
        bool may_wait = !crowding && !nears_bound(facts, notes, garbage);
        return may_wait ? latest(facts->now, notes->burst_end) : facts->now;
    }
    if (garbage >= greatest(IDLE_GARBAGE_MIN, facts->packs / 8))
        return when_idle(facts, notes, IDLE_INTERVAL);
    return NEVER;
}

static int64_t due_for_cap(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    if (!bytes_over(facts, notes, facts->cap)) {
        /* Only a run learns what the indexes and the parity add. */
        bool may_be_over = !notes->ended && facts->packs > facts->cap / 2;
        return may_be_over ? when_idle(facts, notes, 0) : NEVER;
    }
    /* Shrinking and expiry can bring a cap within reach, with no change to any save. */
    if (!has_changed(facts, notes))
        return when_idle(facts, notes, DAY);
    uint64_t limit = greatest(facts->cap, notes->unmet_size);
    if (bytes_over(facts, notes, limit) > limit / 16)
        return facts->now;
    return when_idle(facts, notes, 0);
}

static int64_t due_for_save_caps(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    if (!facts->capped_saves || facts->capped_saves == notes->capped_saves)
        return NEVER;
    if (facts->packs > notes->packs + facts->save_cap / 16)
        return after_last_run(notes, 0);
    /* Another save may never rest. */
    return earliest(when_idle(facts, notes, 0), after_last_run(notes, MINUTE));
}

static int64_t due_for_history(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    if (facts->packs <= tidy_history_limit(facts->disk_size))
        return NEVER;
    if (!has_changed(facts, notes))
        return notes->history_over ? after_last_run(notes, HISTORY_INTERVAL) : NEVER;
    if (!notes->ended)
        return when_idle(facts, notes, 0);
    return earliest(when_idle(facts, notes, IDLE_INTERVAL),
                    after_last_run(notes, HISTORY_INTERVAL));
}

int64_t tidy_due(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    int64_t due = earliest(due_for_garbage(facts, notes), due_for_cap(facts, notes));
    due = earliest(due, due_for_save_caps(facts, notes));
    due = earliest(due, due_for_history(facts, notes));
    if (facts->expiry) {
        int64_t idle_or_late = earliest(when_idle(facts, notes, 0), facts->expiry + HOUR);
        int64_t allowed = latest(idle_or_late, after_last_run(notes, IDLE_INTERVAL));
        due = earliest(due, latest(facts->expiry, allowed));
    }
    if (notes->failed)
        due = latest(due, after_last_run(notes, RETRY_DELAY));
    return latest(due, facts->held_until);
}

uint64_t tidy_pack_limit(const struct tidy_facts *facts, uint64_t usual)
{
    uint64_t share = greatest(facts->cap, facts->packs) / PACKS_UNDER_CAP;
    return least(usual, greatest(share, PACK_LIMIT_MIN));
}

uint64_t tidy_room_for_packs(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    return greatest(facts->cap - least(facts->cap, notes->beside_packs), 1);
}

bool tidy_is_outrun(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    /* A cap that has just been lowered, or cannot be met, is no reason to slow a game down. */
    bool reclaiming_helps =
        notes->held_cap == facts->cap && !notes->failed && facts->held_until <= facts->now;
    return reclaiming_helps && bytes_over(facts, notes, facts->cap) > facts->cap / 10;
}

bool tidy_may_find_room(const struct tidy_facts *facts, const struct tidy_notes *notes)
{
    if (!notes->fruitless)
        return true;
    bool rested = notes->took < SECOND || facts->now >= after_last_run(notes, 0);
    return rested && facts->changes != notes->changes;
}

uint64_t tidy_history_limit(uint64_t disk_size)
{
    return disk_size ? least(HISTORY_BYTES_MAX, disk_size / HISTORY_DISK_SHARE) : HISTORY_BYTES_MAX;
}
