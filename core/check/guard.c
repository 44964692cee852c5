/* What a daemon does against rot, a pack at a time: covering packs with parity, copying out those
 * that parity has healed, and the monthly scrub. */
#include "core/check/scrub.h"
#include "core/live/parts.h"
#include "core/reclaim/sweep.h"
#include "core/upkeep.h"

/* With the few seconds until a write is committed, this is well within a minute. */
#define COVERING_DELAY (30 * SECOND)
#define IDLE_TIME (20 * SECOND)
/* A store that is never idle has one of its old packs read this often. */
#define BUSY_INTERVAL MINUTE
#define RETRY_DELAY MINUTE

/* What the packs need. Each id is the lowest such, or 0. */
struct needs {
    bool covering;
    uint32_t healed, unknown;
};

static int find_needs(struct store *store, struct needs *needs)
{
    AUTO_ARRAY struct pack_summaries packs = {0};
    *needs = (struct needs){0};
    TRY(packs_list(store_packs(store), &packs));
    for (size_t i = packs.count; i > 0; i--) {
        const struct pack_summary *pack = packs.items + (i - 1);
        if (pack->protection == PACK_HAS_GROWN)
            needs->covering = true;
        if (pack->protection == PACK_UNKNOWN)
            needs->unknown = pack->id;
        /* One that has other damage too waits for a repair, which keeps its file. */
        if (pack->healed && !health_has_finding(store_health(store), pack_name(pack->id).text))
            needs->healed = pack->id;
    }
    return 0;
}

static int cover_new_packs(struct store *store, struct guard *guard, const struct needs *needs)
{
    int64_t now = store_steady_time(store);
    if (!needs->covering)
        guard->cover_at = 0;
    else if (!guard->cover_at)
        guard->cover_at = now + COVERING_DELAY;
    if (!guard->cover_at || guard->cover_at > now)
        return 0;
    guard->cover_at = now + COVERING_DELAY;
    return packs_protect_new(store_packs(store));
}

/* Returns 0 if another job is running: parity must not wait for it. */
static int replace_healed_pack(struct store *store, uint32_t id)
{
    if (pthread_mutex_trylock(store_job(store)) != 0)
        return 0;
    int error = sweep_replace(store, id);
    pthread_mutex_unlock(store_job(store));
    if (error && !health_has_finding(store_health(store), pack_name(id).text))
        return error;
    if (!error)
        health_inform(store_health(store), "%s: repaired, and nothing was lost",
                      pack_name(id).text);
    TRY(packs_protect_new(store_packs(store)));
    return 1;
}

/* Returns when the next of these is due, in `next`. */
static int read_an_old_pack(struct store *store, struct guard *guard, const struct needs *needs,
                            int64_t *next)
{
    int64_t now = store_steady_time(store), scrub_at = scrub_due(store, &guard->scrub);
    int64_t idle_at = store_last_change(store) + IDLE_TIME;
    int64_t allowed = (int64_t)least(idle_at, guard->last_read + BUSY_INTERVAL);
    *next = (int64_t)greatest(needs->unknown ? now : scrub_at, allowed);
    if (*next > now)
        return 0;
    guard->last_read = now;
    /* A scrub renews the parity too. */
    if (scrub_at <= now)
        return scrub_next_pack(store, &guard->scrub);
    int error = packs_protect(store_packs(store), needs->unknown);
    return error == -ENOENT ? 0 : error;
}

static int take_step(struct store *store, struct guard *guard, int64_t *next)
{
    struct needs needs;
    TRY(find_needs(store, &needs));
    TRY(cover_new_packs(store, guard, &needs));
    if (needs.healed) {
        int replaced = replace_healed_pack(store, needs.healed);
        TRY(replaced);
        *next = store_steady_time(store) + (replaced ? 0 : SECOND);
        return 0;
    }
    TRY(read_an_old_pack(store, guard, &needs, next));
    if (guard->cover_at)
        *next = (int64_t)least(*next, guard->cover_at);
    return 0;
}

int64_t store_guard(struct store *store, struct guard *guard)
{
    int64_t now = store_steady_time(store), next = NEVER;
    if (store_require_writable(store, NULL) < 0)
        return NEVER;
    if (now < guard->retry_at)
        return guard->retry_at;
    if (!guard->last_read) {
        guard->last_read = now;
        scrub_load(store, &guard->scrub);
    }
    int error = take_step(store, guard, &next);
    if (error && error != guard->last_error)
        health_warn(store_health(store), "cannot guard the packs against rot: %s",
                    fault_reason(error));
    guard->last_error = error;
    guard->retry_at = error ? now + RETRY_DELAY : 0;
    return error ? guard->retry_at : next;
}
