/* Random operations against the model. SEED=N replays one run. */
#include "tests/core/support/unit.h"

#include "tests/core/support/workload.h"

static void run(uint64_t seed, size_t steps, size_t scale, hash_function *hash)
{
    static struct workload workload;
    OK(workload_begin(&workload, seed, scale, hash));
    while (workload.steps < steps) {
        uint64_t digest = 0;
        int error = workload_step(&workload);
        /* Reading changes what is in memory, so some runs look at every step and others seldom. */
        if (!error && workload.steps % (1 + seed % 4 * 8) && workload.steps < steps)
            continue;
        if (error || (error = store_digest(workload.store, &digest)) ||
            digest != model_digest(&workload.model, false))
            give_up("SEED=%lu: step %zu, %s, gave %d or another state\n", (unsigned long)seed,
                    workload.steps, workload.last, error);
    }
    if (count_damage(workload.store, false))
        give_up("SEED=%lu: the check found damage\n", (unsigned long)seed);
    OK(workload_close(&workload));
    assert_int_equal(workload.disk->open_files, 0);
    workload_free(&workload);
}

static void run_seeds(uint64_t count, size_t steps, size_t scale, hash_function *hash)
{
    uint64_t only = setting_or("SEED", 0);
    for (uint64_t seed = only ? only : 1; seed <= (only ? only : count * setting_or("ROUNDS", 1));
         seed++)
        run(seed, steps, scale, hash);
}

TEST(a_store_of_small_areas_follows_the_model)
{
    run_seeds(12, 600, 40 * KIB, NULL);
}

TEST(a_store_of_large_areas_follows_the_model)
{
    run_seeds(2, 120, MIB + MIB / 2, NULL);
}

TEST(a_store_follows_the_model_though_all_blobs_of_one_size_collide)
{
    run_seeds(4, 400, 20 * KIB, weak_hash);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_store_of_small_areas_follows_the_model),
        cmocka_unit_test(a_store_of_large_areas_follows_the_model),
        cmocka_unit_test(a_store_follows_the_model_though_all_blobs_of_one_size_collide)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
