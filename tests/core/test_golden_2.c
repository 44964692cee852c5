/* A store and a remote of format 2, as a release wrote them, must read the same in every later one.
 * Never change them. docs/format.md says how they were made, and test_golden_coverage.c that they
 * hold every feature. */
#include "tests/core/support/unit.h"

#include "core/blobs/program.h"
#include "core/packs/pack_parity.h"
#include "core/tracking.h"
#include "core/transfer/remote.h"
#include "tests/core/support/golden.h"
#include "tests/core/support/inventory.h"
#include "tests/core/support/sim_remote.h"

/* Declares `bench`, with a copy of the golden store that is not open yet. */
#define GOLDEN_BENCH(...)                                                                          \
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_new(), .options = {__VA_ARGS__}};      \
    OK(golden_load(GOLDEN_STORE_2, bench.disk))

static int take_inventory(struct store *store, struct bytes *lines)
{
    inventory_take_catalog(store, lines);
    return inventory_take(store, SIZE_MAX, lines) ? -EIO : 0;
}

static size_t line_length(const struct bytes *lines, size_t start)
{
    const uint8_t *end = memchr(lines->data + start, '\n', lines->size - start);
    return end ? (size_t)(end - lines->data) - start : 0;
}

/* Opening turns that log into parents and undos, which have a test of their own. */
static void copy_without_loads(const struct bytes *lines, struct bytes *kept)
{
    for (size_t at = 0; at < lines->size; at += line_length(lines, at) + 1)
        if (!has_prefix((const char *)lines->data + at, "  property loads = "))
            bytes_put(kept, lines->data + at, line_length(lines, at) + 1);
}

/* The migration adds these to the store's own: two settings that format 1's operation held, and the
 * steps that it owes. Each must be there. */
static void remove_migrated_properties(struct bytes *lines)
{
    static const char *const added[] = {"  property keep-daily = \\x0e\n",
                                        "  property undelete-days = \\x94\\x9d\\x02\n",
                                        "  property migration = \\x03\n"};
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        size_t length = strlen(added[i]);
        uint8_t *line = memmem(lines->data, lines->size, added[i], length);
        assert_non_null(line);
        lines->size -= length;
        memmove(line, line + length, lines->size - (line - lines->data));
    }
}

static void assert_reads_as_released(struct bench *bench)
{
    AUTO_BYTES struct bytes lines = {0};
    bench_open(bench);
    OK(take_inventory(bench->store, &lines));
    remove_migrated_properties(&lines);
    AUTO_BYTES struct bytes released = {0};
    copy_without_loads(sim_disk_file(bench->disk, GOLDEN_INVENTORY), &released);
    assert_true(inventory_matches(&lines, &released));
}

TEST(the_second_golden_store_reads_whole_and_takes_changes)
{
    GOLDEN_BENCH(0);
    assert_reads_as_released(&bench);
    assert_int_equal(count_damage(bench.store, false), 0);
    OK(checkpoint_undelete(bench.store, &(struct state){"world", "doomed", NULL}, NULL, NULL));
    OK(save_undelete(bench.store, "gone", NULL, NULL));
    OK(save_remove(bench.store, &(struct state){"packed", "v1", NULL}, NULL));
    OK(save_load(bench.store, &(struct state){"packed", "v0", NULL}, 0,
                 &(struct loaded){.changed = 0}, NULL));
    OK(store_reclaim(bench.store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0},
                     NULL));
    assert_holds(bench.store, "world/.checkpoints/doomed/notes", view_of_string("doomed\n"));
    assert_holds(bench.store, "gone/slot", view_of_string("given up\n"));
    assert_int_equal(count_damage(bench.store, false), 0);
}

TEST(the_second_golden_stores_load_of_one_area_is_in_its_tree_and_can_be_undone)
{
    GOLDEN_BENCH(0);
    bench_open(&bench);
    struct name holder;
    char path[PATH_MAX];
    OK(save_find_undo(bench.store, "world", &holder, path, NULL));
    assert_string_equal(path, "player");
    AUTO(timeline_free) struct timeline timeline = {0};
    OK(save_timeline(bench.store, &(struct state){"world", NULL, "player"}, 9, NULL, &timeline,
                     NULL));
    /* It was loaded from the first checkpoint, so none of the three later versions came before it.
     */
    assert_int_equal(timeline.count, 0);
    assert_string_equal(holder.text, "auto-20241007-054108");
}

TEST(the_second_golden_store_opens_from_its_packs_alone)
{
    GOLDEN_BENCH(.read_only = true);
    OK(golden_keep_only_packs(bench.disk));
    assert_reads_as_released(&bench);
}

TEST(the_second_golden_stores_binary_properties_and_scrub_state_read_as_released)
{
    GOLDEN_BENCH(.read_only = true);
    bench_open(&bench);
    struct name checkpoint;
    char path[PATH_MAX];
    OK(save_find_undo(bench.store, "quest", &checkpoint, path, NULL));
    assert_string_equal(checkpoint.text, "keep");
    OK(save_find_undo(bench.store, "world", &checkpoint, path, NULL));
    assert_string_equal(path, "player");

    assert_true(tracked_is_noise(bench.store, "quest", "xdgdata-quest/game.log"));
    assert_false(tracked_is_noise(bench.store, "quest", "xdgdata-quest/slot"));

    AUTO(size_report_free) struct size_report sizes = {0};
    OK(store_size_report(bench.store, &sizes));
    assert_int_equal(sizes.unmet.save_count, 1);
    assert_string_equal(sizes.unmet.saves[0].text, "capped");

    struct scrub_report scrub;
    store_last_scrub(bench.store, &scrub);
    assert_in_range(scrub.time, 20000 * DAY, 20001 * DAY);
    assert_in_range(scrub.packs, 1, 10);
    assert_int_equal(scrub.repaired + scrub.damaged, 0);
}

/* Ruins one sector in every pack, each at the same share of its length. */
static void ruin_sectors(struct sim_disk *disk, unsigned percent)
{
    for (size_t i = 0; i < sim_disk_count(disk); i++) {
        if (!name_has_suffix(sim_disk_name(disk, i), ".pack"))
            continue;
        struct bytes *pack = sim_disk_file(disk, sim_disk_name(disk, i));
        size_t start = (pack->size - 1) * percent / 100 / PARITY_SECTOR * PARITY_SECTOR;
        fill_noise(pack->data + start, least(PARITY_SECTOR, pack->size - start), percent);
    }
}

TEST(the_second_golden_stores_parity_heals_a_sector_of_every_pack)
{
    for (unsigned percent = 0; percent <= 100; percent += 50) {
        GOLDEN_BENCH(.read_only = true);
        ruin_sectors(bench.disk, percent);
        assert_reads_as_released(&bench);
    }
}

TEST(a_damaged_sector_of_the_second_golden_store_loses_data_without_parity)
{
    GOLDEN_BENCH(.read_only = true);
    AUTO_BYTES struct bytes lines = {0};
    ruin_sectors(bench.disk, 50);
    sim_disk_remove_parity(bench.disk);
    bench_open(&bench);
    FAILS(take_inventory(bench.store, &lines), EIO);
}

/* A pack with the most columns is too large to keep, so its parity is known by its hash. */
TEST(the_parity_of_a_large_pack_is_as_released)
{
    AUTO_BYTES struct bytes pack = {0};
    AUTO_BYTES struct bytes parity = {0};
    assert_non_null(bytes_extend(&pack, 2 * MIB + 1000));
    fill_noise(pack.data, pack.size, 1);
    OK(parity_encode(&parity, bytes_view(&pack), 7));
    assert_int_equal(parity.data[12], PARITY_COLUMNS_MAX);
    assert_int_equal(hash_short(bytes_view(&parity), 0), UINT64_C(0xc21f1ba203f62656));
}

/* Only a fixed block that passes the limits of a segment needs this, which is too large as well. */
TEST(a_step_that_starts_inside_a_block_is_as_released)
{
    static const uint8_t text[] = {1, 'x', 1, 0, 0, 3 | 8 | 16, 5, 1, 1 << 2, 1, 2, 0, 0};
    AUTO(program_free) struct program program = {0};
    OK(program_parse(&program, (struct view){text, sizeof text}, 0));
    const struct step *step = program_step(&program, 0);
    assert_int_equal(step->restart.bit, 3);
    assert_true(step->restart.in_block && step->restart.last);
    assert_int_equal(step->plain_size, 5);
}

/* tests/mount/test_golden_remote.py pulls it into an empty store. */
TEST(the_store_has_nothing_to_pull_from_its_remote_and_can_finish_the_prune)
{
    GOLDEN_BENCH(0);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    OK(golden_load(GOLDEN_REMOTE_2, remote));
    uint64_t size = sim_disk_size(remote);
    bench_open(&bench);
    TRANSFER(push, .remote = remote, .machine = "desktop", .save = "quest");
    /* Settings did not travel then, so the first push sends those. */
    OK(sim_transfer_run(&push, bench.store, TRANSFER_PUSH));
    assert_int_equal(push.last.outcomes.items[0].outcome, TRANSFER_UPDATED);
    OK(sim_transfer_run(&push, bench.store, TRANSFER_PUSH));
    assert_int_equal(push.last.outcomes.items[0].outcome, TRANSFER_UNCHANGED);
    TRANSFER(pull, .remote = remote, .machine = "desktop");
    OK(sim_transfer_run(&pull, bench.store, TRANSFER_PULL));
    for (size_t i = 0; i < pull.last.outcomes.count; i++)
        assert_false(pull.last.outcomes.items[i].takes_files);

    OK(sim_prune(bench.store, remote));
    assert_true(sim_disk_size(remote) < size);
    MACHINE(fresh);
    OK(sim_pull(fresh.store, remote));
    assert_holds(fresh.store, "Voyage/.checkpoints/quick/ship", view_of_string("at sea\n"));
    assert_int_equal(count_damage(fresh.store, false), 0);
}

static void write_golden(const char *store_directory, const char *remote_directory)
{
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_new(), .options.read_only = true};
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    AUTO_BYTES struct bytes lines = {0};
    OK(golden_load(GOLDEN_STORE_1, bench.disk));
    OK(golden_play(bench.disk, remote));
    bench_open(&bench);
    OK(take_inventory(bench.store, &lines));
    sim_disk_put(bench.disk, GOLDEN_INVENTORY, bytes_view(&lines));
    OK(golden_save(bench.disk, store_directory));
    OK(golden_save(remote, remote_directory));
}

/* Given two empty directories, it writes a store and a remote there instead. */
int main(int count, char **arguments)
{
    if (count == 3) {
        write_golden(arguments[1], arguments[2]);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_second_golden_store_reads_whole_and_takes_changes),
        cmocka_unit_test(
            the_second_golden_stores_load_of_one_area_is_in_its_tree_and_can_be_undone),
        cmocka_unit_test(the_second_golden_store_opens_from_its_packs_alone),
        cmocka_unit_test(
            the_second_golden_stores_binary_properties_and_scrub_state_read_as_released),
        cmocka_unit_test(the_second_golden_stores_parity_heals_a_sector_of_every_pack),
        cmocka_unit_test(a_damaged_sector_of_the_second_golden_store_loses_data_without_parity),
        cmocka_unit_test(the_parity_of_a_large_pack_is_as_released),
        cmocka_unit_test(a_step_that_starts_inside_a_block_is_as_released),
        cmocka_unit_test(the_store_has_nothing_to_pull_from_its_remote_and_can_finish_the_prune)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
