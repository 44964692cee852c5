/* Fails the first call, then the second, and so on until a workload runs with none left to fail.
 * AddressSanitizer finds any leak. ROUNDS=N runs more workloads. */
#include "tests/core/support/unit.h"

#include <string.h>

#include "tests/core/support/failing_memory.h"
#include "tests/core/support/workload.h"

#define STEPS 45
#define SCALE (14 * KIB)
/* Enough for the threads that encode, sync and decode ahead, which leave small jobs to the game. */
#define LARGE_SCALE (640 * KIB)
#define THREADED_RUNS 12 /* in a round */
#define LARGE_ONE_IN 7

struct setup {
    bool threads;
    size_t scale;
    int failure;
};

/* The steps, and then each operation on the whole store, whatever the seed chose. */
static int play(struct workload *workload)
{
    while (workload->steps < STEPS)
        TRY(workload_step(workload));
    TRY(workload_close(workload));
    workload->instants[++workload->steps] = model_digest(&workload->model, true);
    workload->acknowledged = workload->steps;
    workload->last = "upkeep";
    TRY(workload_open(workload, workload->disk, &workload->store));
    AUTO(usage_report_free) struct usage_report report = {0};
    struct reclaimed reclaimed;
    TRY(store_reclaim(workload->store, &(struct reclaim_options){.compact = true}, NULL, &reclaimed,
                      NULL));
    TRY(usage_measure(workload->store, NULL, &report, NULL, NULL));
    return count_damage(workload->store, false);
}

/* Returns whether the failure came to pass. */
static bool run(uint64_t seed, struct setup setup, uint64_t number)
{
    static struct workload workload;
    int failure = setup.failure;
    OK(setup.threads ? workload_begin_threaded(&workload, seed, setup.scale)
                     : workload_begin(&workload, seed, setup.scale, NULL));
    struct sim_disk *disk = workload.disk;
    disk->calls = allocations = 0;
    disk->failure = failure;
    *(failure == -ENOMEM ? &fail_allocation_at : &disk->fail_at) = number;
    int error = play(&workload);
    workload_close(&workload);
    bool reached = (failure == -ENOMEM ? allocations : disk->calls) >= number;
    fail_allocation_at = disk->fail_at = 0;
    /* Closing ended the rewrites, with or without the step that failed. */
    workload.instants[++workload.steps] = model_digest(&workload.model, true);

    uint64_t digest = 0;
    const char *problem = NULL;
    if (error == -EILSEQ || (error && !reached))
        problem = "a wrong result";
    else if (disk->open_files)
        problem = "a file left open";
    else if (workload_open(&workload, disk, &workload.store) < 0 ||
             store_digest(workload.store, &digest) < 0 || count_damage(workload.store, false))
        problem = "damage";
    else if (!workload_passed_through(&workload, workload.acknowledged, digest) &&
             digest != workload.before_last)
        problem = "a state that never was";
    if (problem)
        give_up("seed %lu: failing call %lu with %s, in step %zu, %s, left %s\n",
                (unsigned long)seed, (unsigned long)number, strerror(-failure), workload.steps - 1,
                workload.last, problem);
    workload_free(&workload);
    return reached;
}

static void fail_each(int failure)
{
    struct setup setup = {.scale = SCALE, .failure = failure};
    uint64_t total = 0;
    for (uint64_t seed = 1; seed <= setting_or("ROUNDS", 3); seed++)
        for (uint64_t number = 1; run(seed, setup, number); number++)
            total++;
    print_message("%lu calls failed with %s\n", (unsigned long)total, strerror(-failure));
    assert_true(total > 100);
}

/* Threads make the calls in another order each time, so each workload fails one at random. `calls`
 * is about how many a workload makes. */
static void fail_some_with_threads(int failure, uint64_t calls)
{
    uint64_t chance = (uint64_t)failure;
    uint64_t total = 0;
    for (uint64_t seed = 1; seed <= THREADED_RUNS * setting_or("ROUNDS", 3); seed++) {
        struct setup setup = {.threads = true,
                              .scale = seed % LARGE_ONE_IN ? SCALE : LARGE_SCALE,
                              .failure = failure};
        total += run(seed, setup, 1 + chance_below(&chance, calls));
    }
    print_message("%lu calls failed with %s\n", (unsigned long)total, strerror(-failure));
    assert_int_not_equal(total, 0);
}

TEST(any_disk_call_may_fail)
{
    fail_each(-EIO);
}

TEST(any_disk_call_may_find_the_disk_full)
{
    fail_each(-ENOSPC);
}

TEST(any_allocation_may_fail)
{
    fail_each(-ENOMEM);
}

TEST(with_threads_a_disk_call_may_fail)
{
    fail_some_with_threads(-EIO, 400);
}

TEST(with_threads_a_disk_call_may_find_the_disk_full)
{
    fail_some_with_threads(-ENOSPC, 400);
}

TEST(with_threads_an_allocation_may_fail)
{
    fail_some_with_threads(-ENOMEM, 2000);
}

static void fail_this_call(struct sim_disk *disk, void *countdown)
{
    if (--*(int *)countdown == 0)
        disk->fail_at = disk->calls + 1;
}

TEST(after_a_failed_sync_the_store_only_reads_and_the_next_open_trusts_no_cache)
{
    BENCH(0);
    OK(path_write(bench.store, "w/safe", view_of_string("safe")));
    OK(store_commit(bench.store, NULL));
    OK(path_write(bench.store, "w/unsure", view_of_string("unsure")));
    int countdown = 2;
    bench.disk->before_change = fail_this_call;
    bench.disk->context = &countdown;
    bench.disk->failure = -EIO;
    struct fault fault;
    FAILS(store_commit(bench.store, &fault), EIO);
    assert_non_null(strstr(fault.text, "could not sync"));
    FAILS(store_commit(bench.store, NULL), EIO);
    FAILS(path_write(bench.store, "w/more", view_of_string("more")), EROFS);
    assert_holds(bench.store, "w/safe", view_of_string("safe"));
    assert_holds(bench.store, "w/unsure", view_of_string("unsure"));
    FAILS(store_close(TAKE(bench.store), NULL), EIO);
    assert_int_equal(countdown, 0);

    bench_open(&bench);
    OK(path_write(bench.store, "w/again", view_of_string("unsure")));
    OK(store_commit(bench.store, NULL));
    AUTO(bench_free) struct bench after = {.disk = sim_disk_after_cut(bench.disk, 0)};
    bench_open(&after);
    assert_holds(after.store, "w/again", view_of_string("unsure"));
    assert_int_equal(count_damage(after.store, false), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_disk_call_may_fail),
        cmocka_unit_test(any_disk_call_may_find_the_disk_full),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(with_threads_a_disk_call_may_fail),
        cmocka_unit_test(with_threads_a_disk_call_may_find_the_disk_full),
        cmocka_unit_test(with_threads_an_allocation_may_fail),
        cmocka_unit_test(
            after_a_failed_sync_the_store_only_reads_and_the_next_open_trusts_no_cache)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
