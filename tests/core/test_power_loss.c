/* Cuts the power before every change that seeded workloads make to the disk. CUTS=N says how many
 * cuts to make, and SEED=N replays one workload; with threads, as nearly as they allow. */
#include "tests/core/support/unit.h"

#include "tests/core/support/workload.h"

#define STEPS 150
#define SCALE (12 * KIB)
/* Enough for the threads that encode, sync and decode ahead, which leave small jobs to the game. */
#define LARGE_SCALE (640 * KIB)

struct setup {
    bool threads;
    size_t scale, steps;
    unsigned game_stride; /* cuts before one in this many of the changes that the game makes */
    unsigned skipped_syncs;
};

struct totals {
    uint64_t cuts, on_other_threads;
};

/* The disk's lock guards what the cuts change. */
struct trial {
    struct workload workload;
    struct setup setup;
    pthread_t game;
    uint64_t seed, game_changes, cuts, cuts_on_other_threads;
    ARRAY(uint64_t) digests; /* found after the cuts of this step */
    const char *problem;
};

static int print_damage(void *context, const struct damage *damage)
{
    (void)context;
    print_error("%s: %s\n", damage->file ? damage->file : damage->path,
                damage->problem ? damage->problem : "it is damaged");
    return 0;
}

/* Leaves the store open, unless there is a problem. */
static struct store *recover(struct trial *trial, struct sim_disk *disk, uint64_t *digest)
{
    struct store *store = NULL;
    if (workload_open(&trial->workload, disk, &store) < 0)
        trial->problem = "the store does not open";
    else if (store_digest(store, digest) < 0)
        trial->problem = "the store does not read";
    else if (count_damage(store, false) != 0)
        trial->problem = "the check finds damage";
    if (trial->problem && store && !trial->setup.skipped_syncs)
        store_check(store, false, NULL, print_damage, NULL, &(struct checked){0}, NULL);
    if (trial->problem && store)
        store_close(TAKE(store), NULL);
    return store;
}

/* What a new daemon has shown must survive a further cut, though the last never synced it. */
static void recover_twice(struct trial *trial, struct sim_disk *disk, uint64_t seed)
{
    uint64_t first, second;
    struct store *store = NULL;
    if (workload_open(&trial->workload, disk, &store) < 0 || store_digest(store, &first) < 0)
        trial->problem = "the store does not open and read";
    AUTO_DISK struct sim_disk *after = sim_disk_after_cut(disk, seed);
    if (store)
        store_close(store, NULL);
    if (trial->problem || !(store = recover(trial, after, &second)))
        return;
    store_close(store, NULL);
    if (first != second)
        trial->problem = "a second cut takes back what was recovered";
    if (ARRAY_ADD(&trial->digests, &first) < 0)
        abort();
}

struct aftermath {
    struct trial *trial;
    uint64_t seed;
    struct sim_disk *after;
    struct sim_disk *killed; /* for a second cut; may be NULL */
};

static void *examine(void *context)
{
    const struct aftermath *aftermath = context;
    struct trial *trial = aftermath->trial;
    uint64_t digest;
    struct store *store = recover(trial, aftermath->after, &digest);
    if (!store)
        return NULL;
    if (ARRAY_ADD(&trial->digests, &digest) < 0)
        abort();
    if (path_make(store, "later", S_IFDIR, NULL) < 0 || store_close(store, NULL) < 0)
        trial->problem = "the store takes no more changes";
    else if (aftermath->killed)
        recover_twice(trial, aftermath->killed, ~aftermath->seed);
    return NULL;
}

static void cut(struct sim_disk *disk, struct trial *trial)
{
    if (trial->problem)
        return;
    uint64_t seed = trial->seed << 32 | ++trial->cuts;
    AUTO_DISK struct sim_disk *after = sim_disk_after_cut(disk, seed);
    AUTO_DISK struct sim_disk *killed = trial->cuts % 4   ? NULL
                                        : trial->cuts % 8 ? sim_disk_copy(disk)
                                                          : sim_disk_copy(after);
    /* This thread may be in the middle of a call, and the store keeps state for each thread. */
    struct aftermath aftermath = {trial, seed, after, killed};
    pthread_t examiner;
    if (pthread_create(&examiner, NULL, examine, &aftermath) == 0)
        pthread_join(examiner, NULL);
    else
        trial->problem = "no thread can be started";
}

static void cut_before_change(struct sim_disk *disk, void *context)
{
    struct trial *trial = context;
    if (!pthread_equal(pthread_self(), trial->game))
        trial->cuts_on_other_threads++;
    else if (++trial->game_changes % trial->setup.game_stride)
        return;
    cut(disk, trial);
}

static void judge_digests(struct trial *trial, size_t acknowledged)
{
    for (size_t i = 0; i < trial->digests.count; i++)
        if (!workload_passed_through(&trial->workload, acknowledged, trial->digests.items[i]))
            trial->problem = "the state is of no instant since the last sync";
    trial->digests.count = 0;
}

/* `acknowledged` is as it was before the step. Returns whether the run goes on. */
static bool judge_step(struct trial *trial, size_t acknowledged)
{
    struct workload *workload = &trial->workload;
    LOCKED(&workload->disk->lock);
    judge_digests(trial, acknowledged);
    /* And once more, just after the store has acknowledged. */
    if (workload->acknowledged == workload->steps)
        cut(workload->disk, trial);
    judge_digests(trial, workload->acknowledged);
    if (!trial->problem && workload->steps < trial->setup.steps)
        return true;
    sim_disk_watch(workload->disk, NULL, NULL);
    return false;
}

/* Returns the first problem, or NULL. */
static const char *run(uint64_t seed, struct setup setup, struct totals *totals)
{
    static struct trial trial;
    struct workload *workload = &trial.workload;
    trial = (struct trial){.seed = seed, .setup = setup, .game = pthread_self()};
    OK(setup.threads ? workload_begin_threaded(workload, seed, setup.scale)
                     : workload_begin(workload, seed, setup.scale, NULL));
    if (setup.skipped_syncs)
        workload->disk->skipped_syncs = setup.skipped_syncs;
    sim_disk_watch(workload->disk, cut_before_change, &trial);
    size_t acknowledged;
    do {
        acknowledged = workload->acknowledged;
        OK(workload_step(workload));
    } while (judge_step(&trial, acknowledged));
    if (trial.problem && !setup.skipped_syncs)
        print_error("SEED=%lu: cut %lu, in step %zu, %s: %s\n", (unsigned long)seed,
                    (unsigned long)trial.cuts, workload->steps, workload->last, trial.problem);
    totals->cuts += trial.cuts;
    totals->on_other_threads += trial.cuts_on_other_threads;
    workload_free(workload);
    free(trial.digests.items);
    return trial.problem;
}

/* Takes one part in `share` of the cuts that are asked for. */
static void run_seeds(struct setup setup, unsigned share)
{
    uint64_t only = setting_or("SEED", 0);
    uint64_t wanted = setting_or("CUTS", 1500) / share;
    uint64_t seed = only ? only : 1;
    struct totals totals = {0};
    do
        assert_null(run(seed++, setup, &totals));
    while (!only && (totals.cuts < wanted || (setup.threads && !totals.on_other_threads)));
    print_message("%lu cuts, %lu of them on the store's threads, up to seed %lu\n",
                  (unsigned long)totals.cuts, (unsigned long)totals.on_other_threads,
                  (unsigned long)seed - 1);
}

TEST(after_any_cut_the_store_holds_one_instant_since_the_last_sync)
{
    run_seeds((struct setup){.scale = SCALE, .steps = STEPS, .game_stride = 1}, 1);
}

TEST(with_threads_a_cut_leaves_one_instant_since_the_last_sync)
{
    run_seeds((struct setup){.threads = true, .scale = SCALE, .steps = STEPS, .game_stride = 3}, 2);
}

TEST(with_threads_a_cut_among_large_writes_leaves_one_instant_since_the_last_sync)
{
    run_seeds((struct setup){.threads = true, .scale = LARGE_SCALE, .steps = 60, .game_stride = 8},
              10);
}

TEST(leaving_out_any_one_sync_is_noticed)
{
    for (unsigned reason = 0; reason < SYNC_REASONS; reason++) {
        struct setup setup = {
            .scale = SCALE, .steps = STEPS, .game_stride = 1, .skipped_syncs = 1U << reason};
        struct totals totals = {0};
        const char *problem = NULL;
        for (uint64_t seed = 1; !problem && totals.cuts < 20000; seed++)
            problem = run(seed, setup, &totals);
        if (!problem)
            give_up("nothing went wrong without sync %u\n", reason);
        print_message("without sync %u, after %lu cuts %s\n", reason, (unsigned long)totals.cuts,
                      problem);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_any_cut_the_store_holds_one_instant_since_the_last_sync),
        cmocka_unit_test(with_threads_a_cut_leaves_one_instant_since_the_last_sync),
        cmocka_unit_test(
            with_threads_a_cut_among_large_writes_leaves_one_instant_since_the_last_sync),
        cmocka_unit_test(leaving_out_any_one_sync_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
