/* The third golden stores, one from the program and one from the library, must read the same in
 * every later release. Never change them. tests/mount/golden_story.py made them, and
 * tests/mount/test_golden_3.py says what each thing in them means. */
#include "tests/core/support/unit.h"

#include "core/tracking.h"
#include "tests/core/support/golden.h"
#include "tests/core/support/inventory.h"

static const char *const stores[] = {GOLDEN_STORE_3, GOLDEN_LIBRARY_STORE_3};

/* Declares `bench`, with a copy of that store which is not open yet. */
#define GOLDEN_BENCH(directory, ...)                                                               \
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_new(), .options = {__VA_ARGS__}};      \
    OK(golden_load((directory), bench.disk))

static void open_and_take_inventory(struct bench *bench, struct bytes *lines)
{
    bench_open(bench);
    inventory_take_catalog(bench->store, lines);
    inventory_take_descent(bench->store, lines);
    assert_int_equal(inventory_take(bench->store, SIZE_MAX, lines), 0);
}

static void assert_reads_as_released(struct bench *bench)
{
    AUTO_BYTES struct bytes lines = {0};
    open_and_take_inventory(bench, &lines);
    assert_true(inventory_matches(&lines, sim_disk_file(bench->disk, GOLDEN_INVENTORY)));
}

TEST(the_third_golden_stores_read_whole_and_can_be_compacted)
{
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        GOLDEN_BENCH(stores[i], 0);
        assert_reads_as_released(&bench);
        assert_int_equal(count_damage(bench.store, false), 0);
        OK(store_reclaim(bench.store, &(struct reclaim_options){.compact = true}, NULL,
                         &(struct reclaimed){0}, NULL));
        assert_int_equal(count_damage(bench.store, false), 0);
    }
}

/* This replays each operation, where the mirrors may have only a snapshot. */
TEST(the_third_golden_stores_open_from_their_packs_alone)
{
    for (size_t i = 0; i < COUNT_OF(stores); i++) {
        GOLDEN_BENCH(stores[i], .read_only = true);
        OK(golden_keep_only_packs(bench.disk));
        assert_reads_as_released(&bench);
    }
}

TEST(the_third_golden_store_knows_its_log)
{
    GOLDEN_BENCH(GOLDEN_STORE_3, .read_only = true);
    bench_open(&bench);
    assert_true(tracked_is_noise(bench.store, "chatty", "game.log"));
    assert_false(tracked_is_noise(bench.store, "chatty", "slot"));
}

static void write_inventory(const char *directory)
{
    GOLDEN_BENCH(directory, .read_only = true);
    AUTO_DISK struct sim_disk *added = sim_disk_new();
    AUTO_BYTES struct bytes lines = {0};
    open_and_take_inventory(&bench, &lines);
    sim_disk_put(added, GOLDEN_INVENTORY, bytes_view(&lines));
    OK(golden_save(added, directory));
}

/* Given a store's directory, it writes the inventory there instead. */
int main(int count, char **arguments)
{
    if (count == 2) {
        write_inventory(arguments[1]);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_third_golden_stores_read_whole_and_can_be_compacted),
        cmocka_unit_test(the_third_golden_stores_open_from_their_packs_alone),
        cmocka_unit_test(the_third_golden_store_knows_its_log)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
