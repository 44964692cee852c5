#include "core/saves/thinning.h"

#include "core/history/retention.h"
#include "core/history/times.h"
#include "core/saves/states.h"

#define THINNING_INTERVAL (10 * MINUTE)

/* NULL for one that has gone or been removed. The lock is held. */
static struct save *living_save(struct store *store, uint32_t tree)
{
    struct save *save = catalog_find_tree(live_catalog(store), tree);
    return save && !save->removed ? save : NULL;
}

/* Two checkpoints in a row. */
struct pair {
    struct name save, older, newer;
    uint32_t older_tree;
    int64_t newer_sequence, newer_time;
};

/* The first pair that has not been compared, and in which a deletion would still count. */
static bool next_pair(struct store *store, uint32_t tree, struct pair *pair)
{
    STORE_LOCKED(store);
    struct save *save = living_save(store, tree);
    if (!save)
        return false;
    struct live_save *live = live_save(save);
    uint64_t days = catalog_setting(live_catalog(store), save, SETTING_UNDELETE_DAYS);
    for (size_t i = 1; i < checkpoint_count(save); i++) {
        const struct checkpoint *older = checkpoint_of(save, i - 1);
        const struct checkpoint *newer = checkpoint_of(save, i);
        if (newer->sequence <= live->compared_to)
            continue;
        if (older->kind == CHECKPOINT_NAMED ||
            !times_grace_left(newer->time, days, store_wall_time(store))) {
            live->compared_to = newer->sequence;
            continue;
        }
        *pair = (struct pair){.older_tree = older->tree,
                              .newer_sequence = newer->sequence,
                              .newer_time = newer->time};
        name_copy(&pair->save, save->name);
        name_copy(&pair->older, older->name);
        name_copy(&pair->newer, newer->name);
        return true;
    }
    return false;
}

static int stop_at_deletion(void *context, const struct difference *difference)
{
    bool *found = context;
    *found = S_ISREG(difference->before.mode) && !S_ISREG(difference->after.mode);
    return *found ? -ECANCELED : 0;
}

/* Spares each checkpoint that holds a file which the next one lacks. */
static int spare_deleted_files(struct store *store, uint32_t tree)
{
    for (struct pair pair; next_pair(store, tree, &pair);) {
        bool deleted = false;
        int error = save_diff(store, &(struct state){pair.save.text, pair.older.text, NULL},
                              &(struct state){pair.save.text, pair.newer.text, NULL},
                              stop_at_deletion, &deleted, NULL);
        /* One of them has gone or been renamed meanwhile, so the pair is another now. */
        if (error == -ENOENT)
            continue;
        if (error && !deleted && !is_damage(error))
            return error;
        STORE_LOCKED(store);
        struct save *save = living_save(store, tree);
        if (!save)
            return 0;
        const struct checkpoint *older = checkpoint_with_tree(save, pair.older_tree);
        /* A pair that cannot be read may hide a deletion too. */
        if ((deleted || is_damage(error)) && older)
            TRY(checkpoint_spare(store, save, older, pair.newer_time));
        live_save(save)->compared_to = pair.newer_sequence;
    }
    return 0;
}

/* Gives a verdict for each checkpoint, which the caller frees. The lock is held. */
static int judge(struct store *store, const struct save *save, const struct schedule *schedule,
                 struct aged_checkpoint **verdicts)
{
    size_t count = checkpoint_count(save);
    int64_t now = store_wall_time(store);
    AUTO(checkpoint_times_free) struct checkpoint_times times = {0};
    TRY(checkpoint_times_take(save, now, &times));
    struct aged_checkpoint *aged = calloc(count + 1, sizeof *aged);
    if (!aged)
        return -ENOMEM;
    *verdicts = aged;
    for (size_t i = 0; i < count; i++) {
        const struct checkpoint *checkpoint = checkpoint_of(save, i);
        int64_t undo_since = checkpoint->kind == CHECKPOINT_UNDO ? times.believed[i] : 0;
        aged[i] = (struct aged_checkpoint){.time = times.believed[i],
                                           .spared_at =
                                               (int64_t)greatest(checkpoint->spared_at, undo_since),
                                           .named = checkpoint->kind == CHECKPOINT_NAMED,
                                           .prev = checkpoint->tree == save->prev,
                                           .in_future = checkpoint->time > now};
    }
    retention_judge(aged, count, schedule, now);
    return 0;
}

/* A save's settings, as they would be after changes to its own or to the store's. */
struct outlook {
    const struct catalog *catalog;
    const struct save *save, *changed; /* the second is NULL for no change */
    const struct setting_change *changes;
};

/* Returns whether the save, or the store, has a value of its own, and if so gives that. */
static bool own_value(const struct outlook *outlook, const struct save *owner, enum setting setting,
                      uint64_t *value)
{
    const struct setting_change *change =
        owner == outlook->changed ? &outlook->changes[setting] : NULL;
    if (change && change->is_unset)
        return false;
    if (change && change->is_set)
        *value = change->value;
    else if (catalog_setting_is_set(owner, setting))
        *value = catalog_setting(outlook->catalog, owner, setting);
    else
        return false;
    return true;
}

/* Returns whether a user has set any part of it. */
static bool find_schedule(const struct outlook *outlook, struct schedule *schedule)
{
    uint64_t values[SETTINGS];
    bool is_set = false;
    for (enum setting setting = 0; setting < SETTINGS; setting++) {
        values[setting] = default_settings[setting];
        if (own_value(outlook, outlook->save, setting, &values[setting]) ||
            own_value(outlook, catalog_top(outlook->catalog), setting, &values[setting]))
            is_set |= setting < SCHEDULE_SETTINGS;
    }
    *schedule = (struct schedule){.keep_all = values[SETTING_KEEP_ALL],
                                  .hourly = values[SETTING_HOURLY],
                                  .daily = values[SETTING_DAILY],
                                  .weekly = values[SETTING_WEEKLY],
                                  .undelete_days = values[SETTING_UNDELETE_DAYS]};
    return is_set;
}

int thinning_judge(struct store *store, const struct save *save, struct aged_checkpoint **verdicts,
                   size_t *excess)
{
    struct schedule schedule;
    bool is_set =
        find_schedule(&(struct outlook){.catalog = live_catalog(store), .save = save}, &schedule);
    TRY(judge(store, save, &schedule, verdicts));
    *excess = retention_excess(*verdicts, checkpoint_count(save), is_set);
    return 0;
}

int thinning_foresee(struct store *store, const char *name,
                     const struct setting_change changes[SETTINGS], uint64_t *count,
                     struct fault *fault)
{
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    struct save *changed = catalog_top(catalog);
    if (name)
        TRY(find_save(store, name, &changed, fault));
    *count = 0;
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        if (save->removed || (name && save != changed))
            continue;
        struct schedule schedule;
        AUTO_FREE struct aged_checkpoint *aged = NULL;
        bool is_set = find_schedule(&(struct outlook){catalog, save, changed, changes}, &schedule);
        TRY(judge(store, save, &schedule, &aged));
        *count += retention_excess(aged, checkpoint_count(save), is_set);
    }
    return 0;
}

static int order_by_rank(const void *a, const void *b)
{
    const struct thinnable *left = a;
    const struct thinnable *right = b;
    int order = order_of(left->rank, right->rank);
    return order ? order : order_of(left->sequence, right->sequence);
}

/* `excess` is how many of them have to go whatever their size. */
static int list_candidates(struct store *store, uint32_t tree, enum thinning_reason reason,
                           struct thinnables *list, size_t *excess)
{
    *excess = 0;
    TRY(spare_deleted_files(store, tree));
    STORE_LOCKED(store);
    const struct save *save = living_save(store, tree);
    if (!save || (reason == THIN_BY_SCHEDULE && expiry_is_paused(store)))
        return 0;
    AUTO_FREE struct aged_checkpoint *aged = NULL;
    struct schedule schedule;
    bool is_scheduled =
        find_schedule(&(struct outlook){.catalog = live_catalog(store), .save = save}, &schedule);
    TRY(judge(store, save, &schedule, &aged));
    /* Those taken since the comparing may yet turn out to hold a deleted file. */
    for (size_t i = 0; i < checkpoint_count(save); i++)
        if (checkpoint_of(save, i)->sequence >= live_save(save)->compared_to)
            aged[i].verdict = VERDICT_FIXED;
    if (reason == THIN_FOR_CAP)
        retention_rank(aged, checkpoint_count(save), store_wall_time(store));
    /* Or the save's owner could wipe its history out by writing past the cap. */
    bool is_protected = catalog_setting(live_catalog(store), save, SETTING_PROTECT);
    enum verdict highest =
        reason == THIN_FOR_CAP && !is_protected ? VERDICT_SPARED : VERDICT_SURPLUS;
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        const struct checkpoint *checkpoint = checkpoint_of(save, i);
        struct thinnable item = {checkpoint->tree, aged[i].rank, checkpoint->sequence,
                                 aged[i].verdict != VERDICT_SURPLUS};
        if (aged[i].verdict <= highest)
            TRY(ARRAY_ADD(list, &item));
    }
    ARRAY_SORT(list, order_by_rank);
    *excess = retention_excess(aged, checkpoint_count(save), is_scheduled);
    return 0;
}

int thinning_candidates(struct store *store, uint32_t save, enum thinning_reason reason,
                        struct thinnables *candidates)
{
    size_t excess;
    return list_candidates(store, save, reason, candidates, &excess);
}

/* What a thinning took, for the log. */
struct taken {
    size_t count;
    struct name save, first, last;
};

/* Each claims the save anew, so that a game never waits for all of them. */
static int drop_one(struct store *store, uint32_t save_tree, uint32_t tree, struct taken *taken)
{
    CLAIM(claim, store);
    claim_tree(&claim, save_tree);
    struct save *save = living_save(store, save_tree);
    const struct checkpoint *checkpoint = save ? checkpoint_with_tree(save, tree) : NULL;
    if (!checkpoint || checkpoint->kind == CHECKPOINT_NAMED || tree == save->prev ||
        checkpoint == checkpoint_newest(save))
        return 0;
    struct name name;
    name_copy(&name, checkpoint->name);
    TRY(checkpoint_delete(store, save, checkpoint));
    name_copy(&taken->save, save->name);
    if (!taken->count)
        taken->first = name;
    taken->last = name;
    taken->count++;
    return 0;
}

int thinning_drop(struct store *store, uint32_t save, const struct thinnable *checkpoints,
                  size_t count, const char *why)
{
    struct taken taken = {0};
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = drop_one(store, save, checkpoints[i].tree, &taken);
    if (taken.count == 1)
        health_inform(store_health(store), "thinned the checkpoint %s of '%s': %s",
                      taken.first.text, taken.save.text, why);
    if (taken.count > 1)
        health_inform(store_health(store), "thinned %zu checkpoints of '%s', from %s to %s: %s",
                      taken.count, taken.save.text, taken.first.text, taken.last.text, why);
    return error;
}

bool thinning_is_automatic(struct store *store, uint32_t tree)
{
    STORE_LOCKED(store);
    const struct save *save = living_save(store, tree);
    return save && !catalog_has_schedule(live_catalog(store), save);
}

int64_t thinning_due(struct store *store)
{
    STORE_LOCKED(store);
    return live_thinning_due(store);
}

/* What went while the clock was wrong starts its time again. The lock is held. */
static int expire_dropped(struct store *store, struct save *save)
{
    struct catalog *catalog = live_catalog(store);
    int64_t now = store_wall_time(store);
    size_t expired = 0;
    if (save->removed && tombstone_time_is_wrong(store, save))
        TRY(catalog_remove_save(catalog, save, now));
    for (size_t i = dropped_count(save); i--;) {
        const struct checkpoint *dropped = dropped_of(save, i);
        if (expiry_time_is_wrong(dropped->dropped_at, dropped->time, now))
            TRY(catalog_drop_checkpoint(catalog, save, dropped->tree, now));
        int64_t due = expiry_due(store, save, dropped->dropped_at);
        if (due > store_steady_time(store)) {
            live_schedule_thinning(store, due);
            continue;
        }
        TRY(catalog_delete_checkpoint(catalog, save, dropped->tree));
        expired++;
    }
    if (expired)
        health_inform(store_health(store),
                      "deleted %zu removed checkpoint%s of '%s': undelete-days have passed",
                      expired, expired == 1 ? "" : "s", save->name);
    return 0;
}

/* Moves `tree` on to the next save that thinning could take from, and expires what the saves on the
 * way have dropped. Returns whether there is one. */
static int next_to_thin(struct store *store, uint32_t *tree)
{
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        struct save *save = catalog_save(catalog, i);
        if (save->tree <= *tree)
            continue;
        *tree = save->tree;
        TRY(expire_dropped(store, save));
        if (save_may_be_thinned(store, save)) {
            live_schedule_thinning(store, store_steady_time(store) + THINNING_INTERVAL);
            return 1;
        }
    }
    return 0;
}

static int thin_all(struct store *store)
{
    uint32_t tree = TOP_TREE;
    for (;;) {
        int found = next_to_thin(store, &tree);
        if (found <= 0)
            return found;
        AUTO_ARRAY struct thinnables surplus = {0};
        size_t excess;
        TRY(list_candidates(store, tree, THIN_BY_SCHEDULE, &surplus, &excess));
        const char *why = "its keep- settings say so";
        if (thinning_is_automatic(store, tree))
            why = "it has over 10,000 automatic checkpoints";
        TRY(thinning_drop(store, tree, surplus.items, least(excess, surplus.count), why));
    }
}

int thinning_run(struct store *store)
{
    {
        STORE_LOCKED(store);
        if (!live_begin_thinning(store))
            return 0;
    }
    int error = thin_all(store);
    if (error) {
        health_warn(store_health(store), "cannot thin old checkpoints: %s", fault_reason(error));
        STORE_LOCKED(store);
        live_schedule_thinning(store, store_steady_time(store) + THINNING_INTERVAL);
    }
    return error;
}
