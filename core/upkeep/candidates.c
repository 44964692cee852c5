#include "core/upkeep/candidates.h"

#include "core/reclaim/purge.h"

/* This many groups are tried, to correct the estimate for all those of one queue. */
#define TRIALS_MAX 8

void candidates_free(struct candidates *all)
{
    bytes_free(&all->items);
    bytes_free(&all->ends);
}

static void add_candidate(struct candidates *all, struct root_range roots, int64_t time,
                          struct thinnable listed)
{
    struct candidate candidate = {.roots = roots, .time = time, .listed = listed};
    bytes_put(&all->items, &candidate, sizeof candidate);
}

static int end_queue(struct candidates *all)
{
    size_t end = candidate_count(all);
    bytes_put(&all->ends, &end, sizeof end);
    TRY(bytes_status(&all->ends));
    return bytes_status(&all->items);
}

static int order_by_rank_and_time(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    if (left->listed.rank != right->listed.rank)
        return order_of(left->listed.rank, right->listed.rank);
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return order_of(left->roots.first, right->roots.first);
}

static bool next_bounded_save(const struct candidates *all, struct root_range *save)
{
    save->end = greatest(save->end, all->range.first);
    return census_next_save(all->census, save) && save->end <= all->range.end;
}

static void list_removed(struct candidates *all, unsigned kinds)
{
    for (struct root_range save = {0}; next_bounded_save(all, &save);) {
        for (size_t i = save.first; i < save.end; i++) {
            const struct root *root = roots_at(&all->census->roots, i);
            unsigned kind =
                root->kind == ROOT_DROPPED ? CANDIDATES_DROPPED : CANDIDATES_REMOVED_SAVES;
            if (root_is_disposable(root) && kinds & kind)
                add_candidate(all, root->removed ? save : root_alone(i), root->removed_at,
                              (struct thinnable){0});
        }
    }
    bytes_sort(&all->items, sizeof(struct candidate), order_by_rank_and_time);
}

/* A checkpoint's place among the roots. */
struct located {
    uint32_t tree;
    size_t position;
};

static int order_by_tree(const void *a, const void *b)
{
    return order_of(((const struct located *)a)->tree, ((const struct located *)b)->tree);
}

static int list_history(struct candidates *all, struct root_range save, enum thinning_reason reason)
{
    const struct roots *roots = &all->census->roots;
    const struct root *next = roots_at(roots, save.end - 1);
    AUTO_ARRAY struct thinnables listed = {0};
    AUTO_BYTES struct bytes places = {0};
    for (size_t i = save.first; i < save.end; i++) {
        struct located place = {roots_at(roots, i)->checkpoint, i};
        if (roots_at(roots, i)->kind == ROOT_CHECKPOINT)
            bytes_put(&places, &place, sizeof place);
    }
    TRY(bytes_status(&places));
    if (next->removed || !places.size)
        return 0;
    bytes_sort(&places, sizeof(struct located), order_by_tree);
    TRY(thinning_candidates(all->census->store, next->save, reason, &listed));
    for (size_t i = 0; i < listed.count; i++) {
        struct located wanted = {.tree = listed.items[i].tree};
        const struct located *found =
            bsearch(&wanted, places.data, BYTES_COUNT(&places, struct located), sizeof wanted,
                    order_by_tree);
        if (found)
            add_candidate(all, root_alone(found->position), roots_at(roots, found->position)->time,
                          listed.items[i]);
    }
    return listed.count ? end_queue(all) : 0;
}

int candidates_list(struct candidates *all, unsigned kinds)
{
    list_removed(all, kinds);
    TRY(end_queue(all));
    if (!(kinds & (CANDIDATES_SURPLUS | CANDIDATES_AUTOMATIC)))
        return 0;
    enum thinning_reason reason = kinds & CANDIDATES_AUTOMATIC ? THIN_FOR_CAP : THIN_BY_SCHEDULE;
    for (struct root_range save = {0}; next_bounded_save(all, &save);)
        TRY(list_history(all, save, reason));
    return 0;
}

/* Of what a queue's release took from groups that stay, how much would purging not really save?
 * `before` has each group's held share from before the release. */
static int find_overestimate(const struct candidates *all, const uint32_t *before, uint64_t *bytes)
{
    const struct tally *tally = &all->census->tally;
    uint64_t lost = 0;
    size_t count = 0;
    for (size_t i = 0; i < tally_group_count(tally); i++) {
        const struct tally_group *group = tally_group(tally, i);
        if (group->held_count && group->held_share < before[i]) {
            lost += before[i] - group->held_share;
            count++;
        }
    }
    *bytes = 0;
    if (!count || lost < all->trifle)
        return 0;
    uint64_t estimated = 0, real = 0;
    size_t stride = (count + TRIALS_MAX - 1) / TRIALS_MAX, seen = 0;
    for (size_t i = 0; i < tally_group_count(tally); i++) {
        const struct tally_group *group = tally_group(tally, i);
        if (!group->held_count || group->held_share >= before[i])
            continue;
        seen++;
        if (seen % stride != 0)
            continue;
        uint64_t saved;
        TRY(purge_try(tally, group, &saved));
        estimated += tally_group_waste(group);
        real += least(saved, tally_group_waste(group));
    }
    if (estimated)
        *bytes = (uint64_t)((double)lost * (double)(estimated - real) / (double)estimated);
    return 0;
}

/* A record of rebuilt chunks holds all its plain bytes until its last member goes, so the tally
 * gives them to the last checkpoint. Trimming the record frees them bit by bit, so they are shared
 * out. */
static void share_out_plain_bytes(struct candidates *all, size_t start, size_t end)
{
    uint64_t in_plain = 0, rebuilt = 0;
    for (size_t i = start; i < end; i++) {
        in_plain += candidate_at(all, i)->in_plain;
        rebuilt += candidate_at(all, i)->rebuilt;
    }
    for (size_t i = start; rebuilt && i < end; i++) {
        struct candidate *candidate = candidate_at(all, i);
        uint64_t share =
            (uint64_t)((double)in_plain * (double)candidate->rebuilt / (double)rebuilt);
        candidate->gain = candidate->gain - candidate->in_plain + share;
        candidate->in_groups = candidate->in_groups - candidate->in_plain + share;
    }
}

/* Leaves the queue released. */
static int measure_queue(struct candidates *all, size_t queue)
{
    struct tally *tally = &all->census->tally;
    AUTO_FREE uint32_t *before = calloc(tally_group_count(tally) + 1, sizeof *before);
    if (!before)
        return -ENOMEM;
    for (size_t i = 0; i < tally_group_count(tally); i++)
        before[i] = tally_group(tally, i)->held_share;
    size_t start = queue_start(all, queue), end = queue_end(all, queue);
    uint64_t total_in_groups = 0, overestimate;
    for (size_t i = start; i < end; i++) {
        struct candidate *candidate = candidate_at(all, i);
        uint64_t by_member = tally->by_member, in_groups = tally->in_groups;
        uint64_t in_plain = tally->in_plain, rebuilt = tally->rebuilt;
        TRY(census_release(all->census, candidate->roots));
        candidate->in_plain = in_plain - tally->in_plain;
        candidate->rebuilt = rebuilt - tally->rebuilt;
        candidate->gain = by_member - tally->by_member;
        candidate->in_groups = in_groups - tally->in_groups;
        total_in_groups += candidate->in_groups;
    }
    share_out_plain_bytes(all, start, end);
    TRY(find_overestimate(all, before, &overestimate));
    for (size_t i = start; overestimate && total_in_groups && i < end; i++) {
        struct candidate *candidate = candidate_at(all, i);
        double share = (double)candidate->in_groups / (double)total_in_groups;
        uint64_t less = least((uint64_t)(share * (double)overestimate), candidate->in_groups);
        candidate->gain -= less;
        candidate->in_groups -= less;
    }
    return 0;
}

static int hold_queue(struct candidates *all, size_t queue)
{
    /* Newest first, since that differs least from what is held. */
    for (size_t i = queue_end(all, queue); i > queue_start(all, queue); i--)
        TRY(census_hold(all->census, candidate_at(all, i - 1)->roots));
    return 0;
}

int candidates_measure(struct candidates *all)
{
    for (size_t queue = 0; queue < queue_count(all); queue++) {
        TRY(measure_queue(all, queue));
        if (queue > 0)
            TRY(hold_queue(all, queue));
    }
    return 0;
}

int candidates_merge(const struct candidates *apart, struct candidates *merged)
{
    size_t removed = queue_end(apart, 0), others = candidate_count(apart) - removed;
    *merged = (struct candidates){
        .census = apart->census, .range = apart->range, .trifle = apart->trifle};
    bytes_put(&merged->items, candidate_at(apart, 0), removed * sizeof(struct candidate));
    TRY(end_queue(merged));
    bytes_put(&merged->items, candidate_at(apart, removed), others * sizeof(struct candidate));
    TRY(end_queue(merged));
    qsort(candidate_at(merged, removed), others, sizeof(struct candidate), order_by_rank_and_time);
    TRY(measure_queue(merged, 1));
    return hold_queue(merged, 1);
}

uint64_t candidates_history_gain(const struct candidates *all)
{
    uint64_t gain = 0;
    for (size_t i = queue_end(all, 0); i < candidate_count(all); i++)
        gain += candidate_at(all, i)->gain;
    return gain;
}
