#include "core/upkeep/eviction.h"

#include <stdio.h>

#include "core/base/array.h"
#include "core/live/parts.h"
#include "core/reclaim/purge.h"
#include "core/saves/disposal.h"
#include "core/saves/thinning.h"

/* Nothing is taken to free less than this share of the limit, or the maximum; nor less than this
 * share of what would still be over a limit that is out of reach. */
#define TRIFLE_ONE_IN 256
#define TRIFLE_MAX (256 * KIB)
#define SHORTFALL_ONE_IN 64

/* A checkpoint, or a removed save with all its checkpoints. */
struct candidate {
    struct root_range roots;
    bool is_removed;
    int64_t time;            /* when it was removed, or else taken */
    struct thinnable listed; /* zeroed for what was removed */
    uint64_t cost;           /* of keeping it, beside all that is more wanted in its save */
    uint64_t history_left;   /* what it and those free, in trifles; so shared histories tie */
};

struct candidates {
    struct candidate *items;
    size_t count;
};

static uint64_t trifle_of(const struct limit *limit)
{
    return greatest(least(limit->bytes / TRIFLE_ONE_IN, TRIFLE_MAX), 1);
}

static int order_least_wanted_first(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    if (left->is_removed != right->is_removed)
        return left->is_removed ? -1 : 1;
    if (left->history_left != right->history_left)
        return order_of(right->history_left, left->history_left);
    if (left->listed.rank != right->listed.rank)
        return order_of(left->listed.rank, right->listed.rank);
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return order_of(left->roots.first, right->roots.first);
}

static bool is_cap(const struct limit *limit)
{
    return limit->kind == LIMIT_OF_STORE || limit->kind == LIMIT_OF_SAVE;
}

static int list_removed(const struct tally *tally, const struct limit *limit,
                        struct root_range save, struct candidates *list)
{
    for (size_t i = save.first; i < save.end; i++) {
        const struct root *root = roots_at(&tally->roots, i);
        struct candidate candidate = {.roots = root->removed ? save : root_alone(i),
                                      .is_removed = true,
                                      .time = root->removed_at};
        if (root_is_disposable(root) && (root->kind == ROOT_DROPPED || is_cap(limit)))
            TRY(ARRAY_ADD(list, &candidate));
    }
    return 0;
}

static int list_history(const struct tally *tally, struct root_range save,
                        enum thinning_reason reason, struct candidates *list)
{
    const struct root *next = tally_last_root(tally, save);
    AUTO_ARRAY struct thinnables listed = {0};
    if (!next->removed)
        TRY(thinning_candidates(tally->store, next->save, reason, &listed));
    /* Each starts with its tree. */
    ARRAY_SORT(&listed, order_uint32);
    for (size_t i = save.first; listed.count && i < save.end; i++) {
        const struct root *root = roots_at(&tally->roots, i);
        const struct thinnable *found =
            bsearch(&root->checkpoint, listed.items, listed.count, sizeof *found, order_uint32);
        if (!found || root->kind != ROOT_CHECKPOINT)
            continue;
        struct candidate candidate = {.roots = root_alone(i), .time = root->time, .listed = *found};
        TRY(ARRAY_ADD(list, &candidate));
    }
    return 0;
}

/* Releases them, least wanted first, and so learns what each costs. */
static int release_in_order(struct tally *tally, struct candidates *list)
{
    ARRAY_SORT(list, order_least_wanted_first);
    for (size_t i = 0; i < list->count; i++) {
        uint64_t before = tally->by_member;
        TRY(tally_release(tally, list->items[i].roots));
        list->items[i].cost = before - tally->by_member;
    }
    return 0;
}

/* Measures the save's history by itself, and leaves it held. */
static int add_history(struct tally *tally, const struct limit *limit, struct root_range save,
                       struct candidates *all)
{
    AUTO_ARRAY struct candidates history = {0};
    TRY(list_history(tally, save, is_cap(limit) ? THIN_FOR_CAP : THIN_BY_SCHEDULE, &history));
    TRY(release_in_order(tally, &history));
    uint64_t left = 0;
    for (size_t i = history.count; i--;) {
        struct candidate *candidate = &history.items[i];
        left += candidate->cost;
        candidate->history_left = left / trifle_of(limit);
        TRY(tally_hold(tally, candidate->roots));
        TRY(ARRAY_ADD(all, candidate));
    }
    return 0;
}

static bool next_bounded_save(const struct tally *tally, const struct limit *limit,
                              struct root_range *save)
{
    save->end = greatest(save->end, limit->roots.first);
    return tally_next_save(tally, save) && save->end <= limit->roots.end;
}

/* Puts all that may go in its order, and releases it. */
static int line_up(struct tally *tally, const struct limit *limit, struct candidates *all)
{
    for (struct root_range save = {0}; next_bounded_save(tally, limit, &save);)
        TRY(list_removed(tally, limit, save, all));
    TRY(release_in_order(tally, all));
    for (struct root_range save = {0}; next_bounded_save(tally, limit, &save);)
        if (limit->kind != LIMIT_OF_DISK)
            TRY(add_history(tally, limit, save, all));
    ARRAY_SORT(all, order_least_wanted_first);
    for (size_t i = 0; i < all->count; i++)
        TRY(tally_release(tally, all->items[i].roots));
    return 0;
}

/* Holds again each that leaves the tally within the size, the most wanted first. */
static int keep_what_fits(struct tally *tally, const struct candidates *all, uint64_t size)
{
    for (size_t i = all->count; i--;) {
        const struct candidate *candidate = &all->items[i];
        /* It costs no less now than it did beside more, so most need no walk. */
        if (tally->held[candidate->roots.first] || tally->by_member + candidate->cost > size)
            continue;
        TRY(tally_hold(tally, candidate->roots));
        if (tally->by_member > size)
            TRY(tally_release(tally, candidate->roots));
    }
    return 0;
}

/* Leaves released what is to go. */
static int choose(struct tally *tally, const struct limit *limit, struct candidates *all)
{
    uint64_t whole = tally->by_member;
    uint64_t whole_estimated = tally->estimated;
    AUTO_ARRAY struct tally_groups groups = {0};
    TRY(ARRAY_ADD_ALL(&groups, tally->groups.items, tally->groups.count));
    TRY(line_up(tally, limit, all));

    uint64_t counted = whole - tally->by_member;
    uint64_t overestimate = 0;
    if (counted >= trifle_of(limit))
        TRY(purge_overestimate(tally, &groups, &overestimate));
    uint64_t most = counted - least(counted, overestimate);
    if (most < limit->excess || most < trifle_of(limit)) {
        /* No checkpoint goes for a cap that would not be met even then. */
        bool is_in_vain = is_cap(limit) || most < trifle_of(limit);
        for (size_t i = all->count; is_in_vain && i--;)
            if (!all->items[i].is_removed)
                TRY(tally_hold(tally, all->items[i].roots));
        uint64_t shortfall = limit->excess - least(limit->excess, most);
        uint64_t trifle = greatest(trifle_of(limit), shortfall / SHORTFALL_ONE_IN);
        return keep_what_fits(tally, all, tally->by_member + trifle);
    }
    uint64_t aim = (uint64_t)((double)limit->excess * (double)counted / (double)most);
    /* Shares of groups are a guess, and what is taken cannot be given back. */
    if (whole_estimated - tally->estimated > counted / 4)
        aim -= aim / 4;
    uint64_t size = whole - least(whole, aim);
    return keep_what_fits(tally, all, greatest(size, tally->by_member + trifle_of(limit)));
}

struct size_text size_text_of(uint64_t bytes)
{
    struct size_text size;
    if (bytes < MIB)
        snprintf(size.text, sizeof size.text, "%.0f KiB", (double)bytes / KIB);
    else
        snprintf(size.text, sizeof size.text, "%.1f MiB", (double)bytes / MIB);
    return size;
}

static void give_reason(const struct limit *limit, char *text, size_t size)
{
    static const char *const subjects[] = {[LIMIT_OF_STORE] = "the store was over its max-size",
                                           [LIMIT_OF_SAVE] = "the save was over its max-size",
                                           [LIMIT_OF_HISTORY] = "its history was over the limit"};
    if (limit->kind == LIMIT_OF_DISK)
        snprintf(text, size, "the disk was full");
    else
        snprintf(text, size, "%s of %s", subjects[limit->kind], size_text_of(limit->bytes).text);
}

/* Returns 1, or 0 if it has changed meanwhile. */
static int forget(const struct tally *tally, const struct root *root, const char *reason)
{
    int forgotten = disposal_forget(tally->store, root, false);
    if (forgotten <= 0)
        return forgotten;
    struct health *health = store_health(tally->store);
    const char *save = roots_name(&tally->roots, root->save_name);
    if (root->kind == ROOT_NEXT)
        health_inform(health, "the removed save '%s' is gone for good, because %s", save, reason);
    else if (root->kind == ROOT_DROPPED)
        health_inform(health, "the removed checkpoint '%s' of '%s' is gone for good, because %s",
                      roots_name(&tally->roots, root->checkpoint_name), save, reason);
    else
        health_inform(
            health, "the files last removed from '%s' are only in its checkpoints now, because %s",
            save, reason);
    return 1;
}

static int order_by_position(const void *a, const void *b)
{
    return order_of(((const struct candidate *)a)->roots.first,
                    ((const struct candidate *)b)->roots.first);
}

/* A save's checkpoints go in one step, with one line in the log. */
static int drop_released(const struct tally *tally, struct candidates *all, const char *reason,
                         struct evicted *evicted)
{
    ARRAY_SORT(all, order_by_position);
    for (size_t i = 0; i < all->count;) {
        uint32_t save = tally_last_root(tally, all->items[i].roots)->save;
        AUTO_ARRAY struct thinnables checkpoints = {0};
        for (; i < all->count && tally_last_root(tally, all->items[i].roots)->save == save; i++) {
            const struct candidate *candidate = &all->items[i];
            if (tally->held[candidate->roots.first])
                continue;
            int gone = 1;
            if (candidate->is_removed)
                gone = forget(tally, tally_last_root(tally, candidate->roots), reason);
            else
                TRY(ARRAY_ADD(&checkpoints, &candidate->listed));
            TRY(gone);
            evicted->count += gone;
            evicted->any_scheduled |= candidate->listed.is_scheduled;
        }
        TRY(thinning_drop(tally->store, save, checkpoints.items, checkpoints.count, reason));
    }
    return 0;
}

int evict(struct tally *tally, const struct limit *limit, struct evicted *evicted)
{
    AUTO_ARRAY struct candidates all = {0};
    uint64_t before = tally->by_member;
    TRY(choose(tally, limit, &all));
    *evicted = (struct evicted){.frees = before - least(before, tally->by_member)};
    char reason[96];
    give_reason(limit, reason, sizeof reason);
    return drop_released(tally, &all, reason, evicted);
}

int eviction_measure_history(struct tally *tally, struct root_range save, uint64_t *bytes)
{
    AUTO_ARRAY struct candidates all = {0};
    TRY(list_removed(tally, &(struct limit){.kind = LIMIT_OF_HISTORY}, save, &all));
    TRY(list_history(tally, save, THIN_FOR_CAP, &all));
    uint64_t whole = tally->by_member;
    TRY(release_in_order(tally, &all));
    *bytes = whole - tally->by_member;
    return tally_hold(tally, save);
}
