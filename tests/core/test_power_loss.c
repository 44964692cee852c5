/* Cuts the power before every change that seeded workloads make to the disk. CUTS=N says how many
 * cuts to make, and SEED=N replays one workload. */
#include "tests/core/support/unit.h"

#include "tests/core/support/workload.h"

#define STEPS 150
#define SCALE (12 * KIB)

struct trial {
    struct workload workload;
    uint64_t seed, cuts;
    struct bytes digests; /* found after the cuts of this step */
    const char *problem;
};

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
    bytes_put(&trial->digests, &first, sizeof first);
}

static void cut(struct sim_disk *disk, void *context)
{
    struct trial *trial = context;
    if (trial->problem)
        return;
    uint64_t seed = trial->seed << 32 | ++trial->cuts, digest;
    AUTO_DISK struct sim_disk *after = sim_disk_after_cut(disk, seed);
    AUTO_DISK struct sim_disk *killed = trial->cuts % 4   ? NULL
                                        : trial->cuts % 8 ? sim_disk_copy(disk)
                                                          : sim_disk_copy(after);
    struct store *store = recover(trial, after, &digest);
    if (!store)
        return;
    bytes_put(&trial->digests, &digest, sizeof digest);
    if (path_make(store, "later", S_IFDIR, NULL) < 0 || store_close(store, NULL) < 0)
        trial->problem = "the store takes no more changes";
    else if (killed)
        recover_twice(trial, killed, ~seed);
}

/* Returns the first problem, or NULL. */
static const char *run(uint64_t seed, unsigned skipped_syncs, uint64_t *cuts)
{
    static struct trial trial;
    struct workload *workload = &trial.workload;
    trial = (struct trial){.seed = seed};
    OK(workload_begin(workload, seed, SCALE, NULL));
    workload->disk->skipped_syncs = skipped_syncs;
    workload->disk->before_change = cut;
    workload->disk->context = &trial;
    while (workload->steps < STEPS && !trial.problem) {
        size_t acknowledged = workload->acknowledged;
        OK(workload_step(workload));
        for (int pass = 0; pass < 2; pass++) {
            for (size_t i = 0; i < BYTES_COUNT(&trial.digests, uint64_t); i++)
                if (!workload_passed_through(workload, acknowledged,
                                             BYTES_ITEMS(&trial.digests, uint64_t)[i]))
                    trial.problem = "the state is of no instant since the last sync";
            trial.digests.size = 0;
            /* And once more, just after the store has acknowledged. */
            if (!pass && (acknowledged = workload->acknowledged) == workload->steps)
                cut(workload->disk, &trial);
        }
    }
    if (trial.problem && !skipped_syncs)
        print_error("SEED=%lu: cut %lu, in step %zu, %s: %s\n", (unsigned long)seed,
                    (unsigned long)trial.cuts, workload->steps, workload->last, trial.problem);
    *cuts += trial.cuts;
    workload_free(workload);
    bytes_free(&trial.digests);
    return trial.problem;
}

TEST(after_any_cut_the_store_holds_one_instant_since_the_last_sync)
{
    uint64_t only = setting_or("SEED", 0), wanted = only ? 1 : setting_or("CUTS", 1500), cuts = 0,
             seed = only ? only : 1;
    for (; cuts < wanted; seed++)
        assert_null(run(seed, 0, &cuts));
    print_message("%lu cuts, up to seed %lu\n", (unsigned long)cuts, (unsigned long)seed - 1);
}

TEST(leaving_out_any_one_sync_is_noticed)
{
    for (unsigned reason = 0; reason < SYNC_REASONS; reason++) {
        uint64_t cuts = 0;
        const char *problem = NULL;
        for (uint64_t seed = 1; !problem && cuts < 20000; seed++)
            problem = run(seed, 1U << reason, &cuts);
        if (!problem)
            give_up("nothing went wrong without sync %u\n", reason);
        print_message("without sync %u, after %lu cuts %s\n", reason, (unsigned long)cuts, problem);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_any_cut_the_store_holds_one_instant_since_the_last_sync),
        cmocka_unit_test(leaving_out_any_one_sync_is_noticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
