#include "core/upkeep/taking.h"

#include <stdio.h>

#include "core/history/cap.h"
#include "core/live/parts.h"
#include "core/saves/disposal.h"
#include "core/saves/thinning.h"
#include "core/upkeep/candidates.h"

static const unsigned kinds_taken[] = {
    [LIMIT_OF_STORE] = CANDIDATES_REMOVED_SAVES | CANDIDATES_DROPPED | CANDIDATES_AUTOMATIC,
    [LIMIT_OF_SAVE] = CANDIDATES_REMOVED_SAVES | CANDIDATES_DROPPED | CANDIDATES_AUTOMATIC,
    [LIMIT_OF_HISTORY] = CANDIDATES_DROPPED | CANDIDATES_SURPLUS,
    [LIMIT_OF_DISK] = CANDIDATES_DROPPED};

static int choose(struct candidates *all, const struct limit *limit, struct cap_choice *choice)
{
    AUTO_FREE uint64_t *gains = calloc(candidate_count(all) + 1, sizeof *gains);
    AUTO_FREE struct cap_queue *queues = calloc(queue_count(all), sizeof *queues);
    if (!gains || !queues)
        return -ENOMEM;
    uint64_t total = 0, in_groups = 0;
    for (size_t i = 0; i < candidate_count(all); i++) {
        gains[i] = candidate_at(all, i)->gain;
        total += gains[i];
        in_groups += candidate_at(all, i)->in_groups;
    }
    for (size_t queue = 0; queue < queue_count(all); queue++) {
        queues[queue].gains = gains + queue_start(all, queue);
        queues[queue].count = queue_end(all, queue) - queue_start(all, queue);
    }
    struct cap_demand demand = {.cap = limit->bytes,
                                .excess = limit->excess,
                                .cautious = in_groups > total / 4,
                                .takes_part = limit->kind == LIMIT_OF_HISTORY};
    *choice = cap_choose(demand, &queues[0], &queues[1], queue_count(all) - 1);
    for (size_t queue = 0; queue < queue_count(all); queue++)
        for (size_t i = 0; i < queues[queue].count; i++)
            candidate_at(all, queue_start(all, queue) + i)->chosen = i < queues[queue].taken;
    return 0;
}

/* Saves that share their history free it only together. So where no choice by save would do, this
 * tries all the histories as one queue, and keeps to that if it frees clearly more. */
static int choose_across_saves(struct candidates *all, const struct limit *limit,
                               struct cap_choice *choice)
{
    AUTO_CANDIDATES struct candidates merged = {0};
    TRY(candidates_merge(all, &merged));
    uint64_t apart = candidates_history_gain(all);
    if (candidates_history_gain(&merged) <= apart + apart / 16 + all->trifle)
        return 0;
    candidates_free(all);
    *all = merged;
    merged = (struct candidates){0};
    return choose(all, limit, choice);
}

/* Holds what is not chosen, and releases what is. */
static int act_out(const struct candidates *all)
{
    for (size_t i = 0; i < candidate_count(all); i++) {
        const struct candidate *candidate = candidate_at(all, i);
        if (candidate->chosen)
            TRY(census_release(all->census, candidate->roots));
        else
            TRY(census_hold(all->census, candidate->roots));
    }
    return 0;
}

/* A queue is taken from its front, where some may free nothing. So each that looks cheap is held
 * again, to see what it really costs once the others have gone. */
static int spare_the_needless(const struct candidates *all, struct cap_choice *choice)
{
    struct census *census = all->census;
    for (size_t i = 0; i < candidate_count(all); i++) {
        struct candidate *candidate = candidate_at(all, i);
        bool removed = i < queue_end(all, 0);
        if (!candidate->chosen || !cap_spares(choice, candidate->gain, removed))
            continue;
        uint64_t without = census->tally.by_member;
        TRY(census_hold(census, candidate->roots));
        uint64_t cost = census->tally.by_member - without;
        if (cap_spares(choice, cost, removed)) {
            candidate->chosen = false;
            choice->slack -= least(choice->slack, cost);
        } else {
            TRY(census_release(census, candidate->roots));
        }
    }
    return 0;
}

static void give_reason(const struct limit *limit, char *text, size_t size)
{
    static const char *const subjects[] = {[LIMIT_OF_STORE] = "the store was over its max-size",
                                           [LIMIT_OF_SAVE] = "the save was over its max-size",
                                           [LIMIT_OF_HISTORY] = "its history was over the limit"};
    if (limit->kind == LIMIT_OF_DISK)
        snprintf(text, size, "the disk was full");
    else
        snprintf(text, size, "%s of %.1f MiB", subjects[limit->kind], (double)limit->bytes / MIB);
}

static int forget(const struct census *census, const struct root *root, const char *reason)
{
    struct store *store = census->store;
    int forgotten = disposal_forget(store, root, false);
    if (forgotten <= 0)
        return forgotten;
    const char *save = roots_name(&census->roots, root->save_name);
    if (root->kind == ROOT_NEXT)
        health_inform(store_health(store), "the removed save '%s' is gone for good, because %s",
                      save, reason);
    else if (root->kind == ROOT_DROPPED)
        health_inform(store_health(store),
                      "the removed checkpoint '%s' of '%s' is gone for good, because %s",
                      roots_name(&census->roots, root->checkpoint_name), save, reason);
    else
        health_inform(
            store_health(store),
            "the files last removed from '%s' are only in its checkpoints now, because %s", save,
            reason);
    return 1;
}

static const struct root *root_of(const struct candidates *all, size_t position)
{
    return roots_at(&all->census->roots, candidate_at(all, position)->roots.end - 1);
}

static int forget_chosen(const struct candidates *all, const char *reason, size_t *count)
{
    for (size_t i = 0; i < queue_end(all, 0); i++) {
        if (!candidate_at(all, i)->chosen)
            continue;
        int forgotten = forget(all->census, root_of(all, i), reason);
        TRY(forgotten);
        *count += forgotten;
    }
    return 0;
}

static int order_by_position(const void *a, const void *b)
{
    return order_of(((const struct candidate *)a)->roots.first,
                    ((const struct candidate *)b)->roots.first);
}

static int thin_chosen(struct candidates *all, const char *reason, struct taken *taken)
{
    /* This brings each save's checkpoints together, even from a merged queue. */
    bytes_sort(&all->items, sizeof(struct candidate), order_by_position);
    for (size_t i = 0; i < candidate_count(all);) {
        uint32_t save = root_of(all, i)->save;
        AUTO_ARRAY struct thinnables chosen = {0};
        for (; i < candidate_count(all) && root_of(all, i)->save == save; i++) {
            const struct candidate *candidate = candidate_at(all, i);
            if (!candidate->chosen || root_is_removed(root_of(all, i)))
                continue;
            TRY(ARRAY_ADD(&chosen, &candidate->listed));
            taken->any_scheduled |= candidate->listed.is_scheduled;
        }
        TRY(thinning_drop(all->census->store, save, chosen.items, chosen.count, reason));
        taken->count += chosen.count;
    }
    return 0;
}

int taking_run(struct census *census, const struct limit *limit, struct taken *taken)
{
    *taken = (struct taken){0};
    AUTO_CANDIDATES struct candidates all = {
        .census = census, .range = limit->roots, .trifle = cap_trifle(limit->bytes)};
    uint64_t before = census->tally.by_member;
    TRY(candidates_list(&all, kinds_taken[limit->kind]));
    TRY(candidates_measure(&all));

    struct cap_choice choice;
    TRY(choose(&all, limit, &choice));
    bool several_histories = queue_count(&all) > 2;
    if (!choice.reachable && several_histories)
        TRY(choose_across_saves(&all, limit, &choice));
    TRY(act_out(&all));
    TRY(spare_the_needless(&all, &choice));
    taken->frees = greatest(choice.frees - least(choice.frees, choice.slack),
                            before - least(before, census->tally.by_member));

    char reason[96];
    give_reason(limit, reason, sizeof reason);
    TRY(forget_chosen(&all, reason, &taken->count));
    return thin_chosen(&all, reason, taken);
}

int taking_measure_history(struct census *census, struct root_range save, uint64_t *bytes)
{
    AUTO_CANDIDATES struct candidates all = {.census = census, .range = save};
    TRY(candidates_list(&all, CANDIDATES_DROPPED | CANDIDATES_AUTOMATIC));
    uint64_t whole = census->tally.by_member;
    for (size_t i = 0; i < candidate_count(&all); i++)
        TRY(census_release(census, candidate_at(&all, i)->roots));
    *bytes = whole - least(whole, census->tally.by_member);
    return census_hold(census, save);
}
