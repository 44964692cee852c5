#include "core/upkeep/limits.h"

#include <string.h>

#include "core/catalog/catalog.h"
#include "core/live/parts.h"
#include "core/reclaim/purge.h"
#include "core/reclaim/reclaim.h"
#include "core/saves/disposal.h"
#include "core/saves/thinning.h"
#include "core/upkeep/eviction.h"

/* Of measuring, taking and reclaiming. After these the job is let go, and the next tidy goes on. */
#define ROUNDS_MAX 32
/* For the commit records that follow a sweep. */
#define MARGIN (2 * KIB)
/* The share of a limit that shrinking may borrow while the limit waits for it. */
#define OVERDRAFT_SHARE 8

/* What counts against the store's cap beside its packs. A pack that a repair has set aside does
 * not: the user may delete it, and no checkpoint should go for it. */
struct other_files {
    struct disk *disk;
    uint64_t indexes, rest;
};

static int measure_other_file(void *context, const char *name)
{
    struct other_files *files = context;
    const char *suffix = strrchr(name, '.');
    bool is_index = suffix && strcmp(suffix, ".idx") == 0;
    if (!is_index && !has_prefix(name, "catalog."))
        return 0;
    uint64_t size;
    TRY(disk_measure_file(files->disk, name, &size));
    if (is_index)
        files->indexes += size;
    else
        files->rest += size;
    return 0;
}

static int measure_other_files(struct store *store, struct other_files *files)
{
    *files = (struct other_files){.disk = store_disk(store)};
    TRY(files->disk->list(files->disk, measure_other_file, files));
    /* Parity counts from the start, though it is written a little later. */
    AUTO_ARRAY struct pack_summaries packs = {0};
    TRY(packs_list(store_packs(store), &packs));
    for (size_t i = 0; i < packs.count; i++)
        files->rest += parity_size(packs.items[i].size);
    return 0;
}

static int reclaim_taken(const struct enforcement *work, struct sweep_goal goal)
{
    return reclaim_expired(work->store, goal, work->progress, work->reclaimed, NULL);
}

/* `needed` is 0 if the cap is met. The log hears only of a change. */
static int note_outcome(struct store *store, uint32_t save, const char *name, uint64_t cap,
                        uint64_t needed)
{
    int is_news = disposal_note_cap(store, CAP_UNMET, save, needed != 0);
    TRY(is_news);
    if (is_news)
        health_warn(store_health(store),
                    "the cap cannot be met: %s%s%s needs %s, and its max-size is %s; "
                    "remove files or named checkpoints, or raise it",
                    name ? "the save '" : "the store", name ? name : "", name ? "'" : "",
                    size_text_of(needed).text, size_text_of(cap).text);
    return 0;
}

static uint64_t largest_save(const struct tally *tally)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < roots_count(&tally->roots); i++) {
        const struct root *root = roots_at(&tally->roots, i);
        if (root->kind == ROOT_NEXT && !root->removed)
            largest = greatest(largest, root->entry.content.size);
    }
    return largest;
}

/* What the packs may gain while a cap waits for shrinking: what that borrows, or the rest of the
 * save that is being written. A game that writes save after save leaves it no time at all. */
static uint64_t growth_under_cap(const struct enforcement *work, const struct tally *tally,
                                 uint64_t cap)
{
    uint64_t one_save = largest_save(tally);
    bool is_writing = work->facts->now < work->notes->burst_end;
    if (is_writing && work->notes->burst > 2 * one_save + cap / OVERDRAFT_SHARE)
        return 0;
    return greatest(cap / OVERDRAFT_SHARE, least(one_save, cap / 4));
}

static uint64_t tolerated_growth(const struct enforcement *work, const struct tally *tally,
                                 const struct limit *limit)
{
    uint64_t cap = work->facts->cap;
    /* The default limit promises no bound. */
    uint64_t growth = limit->kind == LIMIT_OF_HISTORY ? limit->bytes / 2
                                                      : growth_under_cap(work, tally, limit->bytes);
    if (cap == SETTING_UNLIMITED)
        return growth;
    uint64_t room = cap - least(cap, work->facts->packs);
    return least(growth, room + growth_under_cap(work, tally, cap));
}

static int take_now(struct tally *tally, const struct limit *limit, struct evicted *taken)
{
    TRY(evict(tally, limit, taken));
    if (!taken->any_scheduled)
        return 0;
    uint32_t owner =
        limit->kind == LIMIT_OF_STORE ? TOP_TREE : tally_last_root(tally, limit->roots)->save;
    TRY(disposal_note_cap(tally->store, CAP_THINNED, owner, true));
    return 0;
}

static int take(const struct enforcement *work, struct tally *tally, const struct limit *limit,
                struct evicted *taken)
{
    uint64_t growth = work->deferral ? tolerated_growth(work, tally, limit) : 0;
    if (!growth)
        return take_now(tally, limit, taken);
    *work->deferral = (struct deferral){growth, least(growth, limit->bytes / OVERDRAFT_SHARE)};
    return LIMITS_DEFERRED;
}

/* Each of these two has the save held, and nothing else. */

static int enforce_save_cap(const struct enforcement *work, struct tally *tally,
                            struct root_range save, uint64_t cap, uint64_t *frees)
{
    const struct root *next = tally_last_root(tally, save);
    uint64_t size = tally->by_member;
    struct limit limit = {LIMIT_OF_SAVE, save, cap, size - least(size, cap)};
    struct evicted taken = {0};
    if (limit.excess)
        TRY(take(work, tally, &limit, &taken));
    *frees += taken.frees;
    if (taken.count)
        return 0;
    return note_outcome(tally->store, next->save, roots_name(&tally->roots, next->save_name), cap,
                        limit.excess ? size : 0);
}

static int enforce_history_limit(const struct enforcement *work, struct tally *tally,
                                 struct root_range save, uint64_t *frees)
{
    uint64_t most = tidy_history_limit(work->facts->disk_size), size;
    TRY(eviction_measure_history(tally, save, &size));
    if (size <= most)
        return 0;
    struct limit limit = {LIMIT_OF_HISTORY, save, most, size - most};
    struct evicted taken;
    TRY(take(work, tally, &limit, &taken));
    *frees += taken.frees;
    work->notes->history_over |= taken.frees < limit.excess;
    return 0;
}

static int review_save(const struct enforcement *work, struct tally *tally, struct root_range save,
                       uint64_t *frees)
{
    const struct root *next = tally_last_root(tally, save);
    if (next->removed || next->save == TOP_TREE)
        return 0;
    uint64_t cap = disposal_save_cap(work->store, next->save);
    bool has_history_limit = work->facts->packs > tidy_history_limit(work->facts->disk_size) &&
                             thinning_is_automatic(work->store, next->save);
    if (cap == SETTING_UNLIMITED && !has_history_limit)
        return 0;
    /* This is held before the last is released, so that what they share is not walked again. */
    TRY(tally_hold(tally, save));
    TRY(tally_release(tally, (struct root_range){0, save.first}));
    uint64_t before = *frees;
    if (cap != SETTING_UNLIMITED)
        TRY(enforce_save_cap(work, tally, save, cap, frees));
    if (has_history_limit && *frees == before)
        TRY(enforce_history_limit(work, tally, save, frees));
    return 0;
}

/* Adds about what the checkpoints that it took will free. */
static int review_saves(const struct enforcement *work, uint64_t *frees)
{
    AUTO_TALLY struct tally tally = {0};
    TRY(tally_begin(&tally, work->store, work->progress));
    work->notes->history_over = false;
    for (struct root_range save = {0}; tally_next_save(&tally, &save);)
        TRY(review_save(work, &tally, save, frees));
    return 0;
}

static int purge_taken(const struct enforcement *work, uint64_t wanted)
{
    AUTO_TALLY struct tally tally = {0};
    TRY(tally_begin(&tally, work->store, work->progress));
    TRY(tally_hold(&tally, tally_all(&tally)));
    return purge_groups(&tally, wanted, work->hurry);
}

static int enforce_on_saves(const struct enforcement *work)
{
    for (unsigned round = 0; round < ROUNDS_MAX; round++) {
        uint64_t frees = 0;
        TRY(review_saves(work, &frees));
        if (!frees)
            break;
        TRY(purge_taken(work, frees));
        TRY(reclaim_taken(work, (struct sweep_goal){.mode = SWEEP_CLOSE}));
        /* While games write there is always more to take, and the store's own cap is waiting. */
        if (work->hurry)
            break;
    }
    return 0;
}

/* Takes one step towards the cap, and returns 1 if it did. The excess is reckoned from what is
 * needed, not from the files: no checkpoint goes for garbage that games have made meanwhile. */
static int approach_cap(const struct enforcement *work, uint64_t overhead, uint64_t *needed)
{
    AUTO_TALLY struct tally tally = {0};
    TRY(tally_begin(&tally, work->store, work->progress));
    TRY(tally_hold(&tally, tally_all(&tally)));
    *needed = tally.by_record + overhead;
    uint64_t cap = work->facts->cap;
    struct limit limit = {LIMIT_OF_STORE, tally_all(&tally), cap, *needed - least(*needed, cap)};
    int purged = purge_groups(&tally, limit.excess, work->hurry);
    if (purged)
        return purged < 0 ? purged : 1;
    if (!limit.excess)
        return 0;
    struct evicted taken;
    TRY(take(work, &tally, &limit, &taken));
    if (!taken.count)
        return 0;
    TRY(purge_groups(&tally, limit.excess, work->hurry));
    return 1;
}

static int enforce_on_store(const struct enforcement *work)
{
    struct store *store = work->store;
    uint64_t cap = work->facts->cap, needed = 0;
    for (unsigned round = 0; cap != SETTING_UNLIMITED && round < ROUNDS_MAX; round++) {
        struct other_files files;
        TRY(measure_other_files(store, &files));
        work->notes->beside_packs = files.indexes + files.rest + MARGIN / 2;
        uint64_t for_packs = tidy_room_for_packs(work->facts, work->notes);
        uint64_t packs = packs_bytes(store_packs(store));
        needed = 0;
        if (packs <= for_packs)
            break;
        uint64_t overhead = files.rest + work->reclaimed->stubborn + MARGIN;
        int stepped = approach_cap(work, overhead, &needed);
        TRY(stepped);
        if (!stepped)
            break;
        needed = 0;
        TRY(reclaim_taken(work, (struct sweep_goal){SWEEP_SPARSE, for_packs}));
    }
    work->notes->unmet_size = needed > cap ? needed : 0;
    return note_outcome(store, TOP_TREE, NULL, cap, work->notes->unmet_size);
}

int limits_enforce(const struct enforcement *enforcement)
{
    const struct tidy_facts *facts = enforcement->facts;
    if (facts->capped_saves || facts->packs > tidy_history_limit(facts->disk_size))
        TRY(enforce_on_saves(enforcement));
    return enforce_on_store(enforcement);
}

static int take_dropped(const struct enforcement *work, uint64_t wanted, struct evicted *taken)
{
    AUTO_TALLY struct tally tally = {0};
    TRY(tally_begin(&tally, work->store, work->progress));
    TRY(tally_hold(&tally, tally_all(&tally)));
    struct limit limit = {LIMIT_OF_DISK, tally_all(&tally), work->facts->packs, wanted};
    TRY(evict(&tally, &limit, taken));
    return taken->count ? purge_groups(&tally, wanted, true) : 0;
}

int limits_free_dropped(const struct enforcement *enforcement, uint64_t wanted)
{
    struct evicted taken;
    TRY(take_dropped(enforcement, wanted, &taken));
    if (!taken.count)
        return 0;
    uint64_t packs = packs_bytes(store_packs(enforcement->store));
    return reclaim_taken(enforcement, sweep_goal_freeing(packs, taken.frees));
}
