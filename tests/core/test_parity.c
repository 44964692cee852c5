/* With its parity a store loses nothing to a bad sector, and a daemon repairs and scrubs it. */
#include "tests/core/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "core/catalog/journal.h"
#include "core/live/parts.h"
#include "core/packs/pack_file.h"
#include "tests/core/support/inventory.h"
#include "tests/core/support/sampler.h"

#define SECTOR (4 * KIB)
#define RUN (64 * KIB)
#define LARGE (2 * MIB + 12345)

static uint8_t area[LARGE];

static void zero(struct sim_disk *disk, const char *name, size_t offset, size_t size)
{
    struct bytes *file = sim_disk_file(disk, name);
    memset(file->data + offset, 0, least(size, file->size - offset));
}

static void assert_whole(struct bench *bench, const struct bytes *sound, const char *name,
                         size_t offset)
{
    AUTO_BYTES struct bytes lines = {0};
    int unreadable = inventory_take(bench->store, SIZE_MAX, &lines);
    if (unreadable || view_compare(bytes_view(&lines), bytes_view(sound)) != 0)
        give_up("damage at byte %zu of %s lost something\n", offset, name);
}

static void try_sector(const struct sim_disk *original, const struct bytes *sound, const char *name,
                       size_t offset, bool cut_off)
{
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_copy(original)};
    if (cut_off)
        sim_disk_file(bench.disk, name)->size = offset;
    else
        zero(bench.disk, name, offset, SECTOR);
    bench_open(&bench);
    assert_whole(&bench, sound, name, offset);
    OK(count_damage(bench.store, true));
    bench_close(&bench);
    /* What was repaired needs its parity no more. */
    sim_disk_remove_parity(bench.disk);
    bench_open(&bench);
    assert_whole(&bench, sound, name, offset);
    assert_int_equal(count_damage(bench.store, false), 0);
}

static void damage_each_sector(struct bench *bench)
{
    AUTO_BYTES struct bytes sound = {0};
    assert_int_equal(inventory_take(bench->store, SIZE_MAX, &sound), 0);
    bench_close(bench);
    size_t trials = 0;
    for (size_t i = 0; i < sim_disk_count(bench->disk); i++) {
        const char *name = sim_disk_name(bench->disk, i);
        size_t size = sim_disk_file(bench->disk, name)->size;
        /* Every other one lies across two sectors. */
        for (size_t offset = 0; offset < size; offset += SECTOR / 2, trials++)
            try_sector(bench->disk, &sound, name, offset, false);
        try_sector(bench->disk, &sound, name, size - least(size, SECTOR), true);
    }
    print_message("%zu trials\n", trials);
    assert_true(trials > 10);
}

TEST(damage_to_any_one_sector_of_any_file_loses_nothing)
{
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_new()};
    OK(sampler_make(bench.disk, NULL, 6));
    bench_open(&bench);
    damage_each_sector(&bench);
}

TEST(damage_to_any_one_sector_of_a_compacted_store_loses_nothing)
{
    BENCH(0);
    for (unsigned number = 0; number < 40; number++) {
        char path[16];
        snprintf(path, sizeof path, "w/%u", number);
        fill_text(area, 3000, number);
        OK(path_write(bench.store, path, (struct view){area, 3000}));
    }
    struct reclaimed reclaimed;
    OK(store_reclaim(bench.store, &(struct reclaim_options){.compact = true}, NULL, &reclaimed,
                     NULL));
    assert_true(reclaimed.compacted >= 40);
    damage_each_sector(&bench);
}

static struct view write_large_pack(struct bench *bench)
{
    fill_noise(area, LARGE, 1);
    OK(path_write(bench->store, "w/a", (struct view){area, LARGE}));
    bench_close(bench);
    return (struct view){area, LARGE};
}

TEST(a_large_pack_loses_nothing_to_a_run_of_64_kib)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    size_t size = sim_disk_file(bench.disk, pack_name(1).text)->size;
    const size_t offsets[] = {0, 1, SECTOR - 1, MIB + 777, size - RUN, size - RUN - 1};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        AUTO(bench_free)
        struct bench hurt = {.disk = sim_disk_copy(bench.disk), .options.read_only = true};
        zero(hurt.disk, pack_name(1).text, offsets[i], RUN);
        bench_open(&hurt);
        assert_holds(hurt.store, "w/a", data);
    }
    zero(bench.disk, pack_name(1).text, MIB, 4 * RUN);
    bench_open(&bench);
    AUTO_BYTES struct bytes read = {0};
    assert_true(is_damage(path_read(bench.store, "w/a", &read)));
}

TEST(parity_costs_at_most_three_hundredths_and_16_kib)
{
    for (uint32_t size = 1; size < PACK_SIZE_MAX; size += size / 64 + 1)
        assert_in_range(parity_size(size), 1, size / 100 * 3 + 16 * KIB);
}

TEST(parity_that_is_sound_but_of_other_bytes_harms_nothing)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    AUTO_BYTES struct bytes other = {0}, parity = {0};
    const struct bytes *pack = sim_disk_file(bench.disk, pack_name(1).text);
    bytes_put(&other, pack->data, pack->size);
    other.data[MIB]++;
    OK(parity_encode(&parity, bytes_view(&other), 1));
    sim_disk_put(bench.disk, pack_parity_name(1).text, bytes_view(&parity));
    bench_open(&bench);
    assert_int_equal(count_damage(bench.store, true), 0);
    assert_holds(bench.store, "w/a", data);
    assert_true(view_compare(bytes_view(sim_disk_file(bench.disk, pack_parity_name(1).text)),
                             bytes_view(&parity)) != 0);
}

/* Its parity then covers blobs that no commit follows. */
TEST(a_pack_that_a_power_cut_left_with_parity_but_no_index_takes_new_data_unharmed)
{
    BENCH(0);
    OK(store_commit(bench.store, NULL));
    fill_noise(area, 3 * KIB, 1);
    OK(blobs_put(store_blobs(bench.store), (struct view){area, 2 * KIB}, NULL, &(struct ref){0}));
    OK(blobs_drain(store_blobs(bench.store)));
    OK(packs_seal(store_packs(bench.store), 0));
    OK(packs_protect_new(store_packs(bench.store)));
    AUTO(bench_free) struct bench after = {.disk = sim_disk_copy(bench.disk)};
    OK(after.disk->disk.unlink(&after.disk->disk, pack_index_name(1).text));

    bench_open(&after);
    struct view later = {area + 2 * KIB, 500};
    OK(path_write(after.store, "w/later", later));
    OK(store_commit(after.store, NULL));
    AUTO(bench_free) struct bench again = {.disk = sim_disk_copy(after.disk)};
    bench_open(&again);
    assert_holds(again.store, "w/later", later);
    assert_int_equal(count_damage(again.store, false), 0);
    assert_int_equal(count_damage(after.store, false), 0);
}

/* A sector that the device will not give up. */
static ssize_t (*read_soundly)(struct disk *, int, void *, size_t, uint64_t);

static ssize_t read_badly(struct disk *disk, int file, void *buffer, size_t size, uint64_t offset)
{
    if (offset < MIB + SECTOR && offset + size > MIB)
        return -EIO;
    return read_soundly(disk, file, buffer, size, offset);
}

TEST(a_sector_that_gives_eio_is_healed_too)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    read_soundly = bench.disk->disk.read;
    bench.disk->disk.read = read_badly;
    bench_open(&bench);
    assert_holds(bench.store, "w/a", data);
}

/* Calls the store as a daemon would. */
static void pass(struct bench *bench, struct guard *guard, int64_t time)
{
    int64_t end = bench->clock.now + time;
    for (unsigned turns = 0; turns < 100000; turns++) {
        int64_t next = store_tick(bench->store);
        next = (int64_t)least(next, store_guard(bench->store, guard));
        if (next > bench->clock.now && bench->clock.now == end)
            return;
        bench->clock.now = (int64_t)greatest(bench->clock.now, least(next, end));
    }
    give_up("the guard never comes to rest\n");
}

TEST(the_open_pack_is_covered_within_a_minute_though_the_game_never_rests)
{
    BENCH(0);
    struct guard guard = {0};
    fill_noise(area, 20000, 1);
    OK(path_write(bench.store, "w/a", (struct view){area, 20000}));
    for (unsigned second = 0; second < 59; second++) {
        OK(path_write(bench.store, "w/busy", (struct view){area + second, 8}));
        pass(&bench, &guard, SECOND);
    }
    AUTO(bench_free) struct bench crashed = {.disk = sim_disk_copy(bench.disk)};
    zero(crashed.disk, pack_name(1).text, SECTOR, SECTOR);
    bench_open(&crashed);
    assert_holds(crashed.store, "w/a", (struct view){area, 20000});
}

TEST(a_pack_that_a_read_has_healed_is_repaired_at_once)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    zero(bench.disk, pack_name(1).text, MIB, SECTOR);
    bench_open(&bench);
    assert_holds(bench.store, "w/a", data);
    pass(&bench, &(struct guard){0}, SECOND);
    assert_null(sim_disk_file(bench.disk, pack_name(1).text));
    assert_null(sim_disk_file(bench.disk, pack_parity_name(1).text));
    assert_non_null(sim_disk_file(bench.disk, pack_parity_name(2).text));
    assert_int_equal(count_damage(bench.store, false), 0);
}

TEST(a_store_with_no_parity_gains_it_when_idle)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    sim_disk_remove_parity(bench.disk);
    bench_open(&bench);
    pass(&bench, &(struct guard){0}, MINUTE);
    bench_close(&bench);
    zero(bench.disk, pack_name(1).text, MIB, RUN);
    bench_open(&bench);
    assert_holds(bench.store, "w/a", data);
}

static void assert_scrubbed(struct bench *bench, int64_t after, uint64_t repaired, uint64_t damaged)
{
    struct scrub_report report;
    store_last_scrub(bench->store, &report);
    assert_in_range(report.time, after, after + DAY);
    assert_true(report.packs > 0);
    assert_int_equal(report.repaired, repaired);
    assert_int_equal(report.damaged, damaged);
}

TEST(a_monthly_scrub_finds_rot_that_nobody_reads_and_outlasts_a_remount)
{
    BENCH(0);
    write_large_pack(&bench);
    int64_t start = bench.clock.now;
    bench_open(&bench);
    pass(&bench, &(struct guard){0}, DAY);
    assert_scrubbed(&bench, start, 0, 0);
    bench_close(&bench);

    zero(bench.disk, pack_name(1).text, MIB, SECTOR);
    bench_open(&bench);
    struct guard guard = {0};
    pass(&bench, &guard, 28 * DAY);
    assert_non_null(sim_disk_file(bench.disk, pack_name(1).text));
    pass(&bench, &guard, 2 * DAY);
    assert_null(sim_disk_file(bench.disk, pack_name(1).text));
    assert_scrubbed(&bench, start + 30 * DAY, 1, 0);

    zero(bench.disk, pack_name(2).text, MIB, 4 * RUN);
    pass(&bench, &guard, 30 * DAY);
    assert_scrubbed(&bench, start + 60 * DAY, 0, 1);
}

TEST(what_a_scrub_found_stops_being_a_problem_once_a_repair_has_ended_it)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    int64_t start = bench.clock.now;
    zero(bench.disk, pack_name(1).text, MIB, 4 * RUN);
    bench_open(&bench);
    pass(&bench, &(struct guard){0}, DAY);
    assert_true(count_damage(bench.store, true) > 0);
    assert_scrubbed(&bench, start, 0, 1);
    OK(path_write(bench.store, "w/copy", data));
    assert_int_equal(count_damage(bench.store, true), 0);
    assert_scrubbed(&bench, start, 1, 0);
}

TEST(a_scrub_makes_a_damaged_catalog_and_a_deleted_pack_again)
{
    BENCH(0);
    struct view data = write_large_pack(&bench);
    int64_t start = bench.clock.now;
    bench_open(&bench);
    assert_holds(bench.store, "w/a", data);
    struct guard guard = {0};
    OK(bench.disk->disk.unlink(&bench.disk->disk, pack_name(1).text));
    pass(&bench, &guard, DAY);
    assert_scrubbed(&bench, start, 1, 0);

    zero(bench.disk, mirror_names[1], 0, SECTOR);
    pass(&bench, &guard, 30 * DAY);
    assert_scrubbed(&bench, start + 30 * DAY, 1, 0);
    bench_close(&bench);
    bench_open(&bench);
    assert_holds(bench.store, "w/a", data);
    assert_int_equal(count_damage(bench.store, false), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_to_any_one_sector_of_any_file_loses_nothing),
        cmocka_unit_test(damage_to_any_one_sector_of_a_compacted_store_loses_nothing),
        cmocka_unit_test(a_large_pack_loses_nothing_to_a_run_of_64_kib),
        cmocka_unit_test(parity_costs_at_most_three_hundredths_and_16_kib),
        cmocka_unit_test(parity_that_is_sound_but_of_other_bytes_harms_nothing),
        cmocka_unit_test(
            a_pack_that_a_power_cut_left_with_parity_but_no_index_takes_new_data_unharmed),
        cmocka_unit_test(a_sector_that_gives_eio_is_healed_too),
        cmocka_unit_test(the_open_pack_is_covered_within_a_minute_though_the_game_never_rests),
        cmocka_unit_test(a_pack_that_a_read_has_healed_is_repaired_at_once),
        cmocka_unit_test(a_store_with_no_parity_gains_it_when_idle),
        cmocka_unit_test(a_monthly_scrub_finds_rot_that_nobody_reads_and_outlasts_a_remount),
        cmocka_unit_test(what_a_scrub_found_stops_being_a_problem_once_a_repair_has_ended_it),
        cmocka_unit_test(a_scrub_makes_a_damaged_catalog_and_a_deleted_pack_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
