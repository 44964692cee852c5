/* A store of format 1, as a release wrote it, must read the same in every later one. Never change
 * tests/core/golden/1: a new format gets a directory of its own, as in test_golden_2.c. */
#include "tests/core/support/unit.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "core/live/state.h"
#include "core/packs/pack_file.h"
#include "core/saves/migration.h"
#include "tests/core/support/golden.h"
#include "tests/core/support/inventory.h"
#include "tests/core/support/old_store.h"

static void load_golden(struct bench *bench)
{
    bench->disk = sim_disk_new();
    OK(golden_load(GOLDEN_STORE_1, bench->disk));
}

/* The one thing that reads otherwise than it did: a checkpoint's own directory now has the time
 * that it was taken as its mtime. This blanks that field, the ninth, in the lines of such
 * directories. */
static void blank_checkpoint_mtimes(struct bytes *lines)
{
    for (size_t start = 0, end = 0; start < lines->size; start = end + 1) {
        char *line = (char *)lines->data + start;
        end = (char *)memchr(line, '\n', lines->size - start) - (char *)lines->data;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)strcspn(line, " \n"), line);
        if (fnmatch("/*/" CHECKPOINTS_NAME "/*", path, FNM_PATHNAME) != 0)
            continue;
        for (int field = 1; field < 9; field++)
            line += strcspn(line, " ") + 1;
        memset(line, '-', strcspn(line, " "));
    }
}

static void assert_reads_as_released(struct bench *bench)
{
    AUTO_BYTES struct bytes lines = {0};
    bench_open(bench);
    assert_int_equal(inventory_take(bench->store, SIZE_MAX, &lines), 0);
    struct bytes *expected = sim_disk_file(bench->disk, GOLDEN_INVENTORY);
    blank_checkpoint_mtimes(&lines);
    blank_checkpoint_mtimes(expected);
    assert_int_equal(lines.size, expected->size);
    assert_memory_equal(lines.data, expected->data, lines.size);
}

TEST(the_golden_store_reads_whole_and_takes_changes)
{
    AUTO(bench_free) struct bench bench = {0};
    load_golden(&bench);
    assert_reads_as_released(&bench);
    assert_int_equal(count_damage(bench.store, false), 0);
    OK(save_undelete(bench.store, "fork", NULL, NULL));
    assert_holds(bench.store, "fork/.checkpoints/own/areas/1_0.area",
                 view_of_string("world/areas/1_0.area"));
    OK(store_reclaim(bench.store, &(struct reclaim_options){.compact = true}, NULL,
                     &(struct reclaimed){0}, NULL));
    assert_int_equal(count_damage(bench.store, false), 0);
}

TEST(the_golden_store_opens_from_its_packs_alone)
{
    AUTO(bench_free) struct bench bench = {0};
    load_golden(&bench);
    for (size_t i = sim_disk_count(bench.disk); i--;)
        if (strstr(sim_disk_name(bench.disk, i), ".idx") ||
            strstr(sim_disk_name(bench.disk, i), "catalog"))
            OK(bench.disk->disk.unlink(&bench.disk->disk, sim_disk_name(bench.disk, i)));
    assert_reads_as_released(&bench);
}

TEST(the_golden_store_reads_the_same_read_only_and_stays_untouched)
{
    AUTO(bench_free) struct bench bench = {.options.read_only = true};
    load_golden(&bench);
    uint64_t size = sim_disk_size(bench.disk);
    assert_reads_as_released(&bench);
    bench_close(&bench);
    assert_int_equal(sim_disk_size(bench.disk), size);
}

TEST(the_golden_store_is_migrated_once_and_an_old_setting_can_be_unset)
{
    AUTO(bench_free) struct bench bench = {0};
    load_golden(&bench);
    bench_open(&bench);
    assert_true(migration_owes(bench.store, MIGRATE_INFLATION));
    OK(store_reclaim(bench.store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0},
                     NULL));
    bench_close(&bench);

    bench_open(&bench);
    assert_int_equal(bench.store->catalog.pending.size, 0);
    assert_false(migration_owes(bench.store, MIGRATE_INFLATION));
    assert_true(migration_owes(bench.store, MIGRATE_COPIES));
    assert_int_equal(setting_get(bench.store, NULL, SETTING_DAILY), 14);
    OK(setting_unset(bench.store, NULL, SETTING_DAILY, NULL));
    bench_reopen_as_old(&bench);
    assert_int_equal(setting_get(bench.store, NULL, SETTING_DAILY), 30);
}

static void cut_and_read(struct sim_disk *disk, void *context)
{
    uint64_t *cuts = context;
    AUTO(bench_free) struct bench after = {.disk = sim_disk_after_cut(disk, ++*cuts)};
    assert_reads_as_released(&after);
    assert_int_equal(count_damage(after.store, false), 0);
}

TEST(the_golden_store_reads_whole_after_a_power_cut_anywhere_in_its_migration)
{
    AUTO(bench_free) struct bench bench = {0};
    uint64_t cuts = 0;
    load_golden(&bench);
    bench.disk->before_change = cut_and_read;
    bench.disk->context = &cuts;
    bench_open(&bench);
    bench_close(&bench);
    assert_true(cuts > 0);
    for (size_t i = 0; i < MIRRORS; i++)
        assert_int_equal(sim_disk_file(bench.disk, mirror_names[i])->data[MIRROR_MAGIC_SIZE], 2);
}

/* Opening writes a lost mirror anew, before the migration has anything in a commit. */
TEST(the_golden_store_keeps_its_settings_if_the_power_fails_after_a_mirror_is_rewritten)
{
    AUTO(bench_free) struct bench bench = {0};
    load_golden(&bench);
    sim_disk_file(bench.disk, mirror_names[1])->size = 0;
    bench_open(&bench);
    AUTO(bench_free) struct bench after = {.disk = sim_disk_after_cut(bench.disk, 1)};
    bench_open(&after);
    assert_int_equal(setting_get(after.store, NULL, SETTING_DAILY), 14);
}

enum trait {
    DELTA = 0x40,
    GROUP = 0x80
};

static int note_traits(void *seen, const struct stretch *stretch)
{
    const struct record *record = stretch->record;
    assert_non_null(record);
    ((bool *)seen)[record->type | (record->bases.size ? DELTA : 0) |
                   (record->member_count > 1 ? GROUP : 0)] = true;
    return 0;
}

TEST(the_golden_store_holds_every_kind_of_record)
{
    static const struct {
        unsigned mask, traits;
    } kinds[] = {{0xff, RECORD_COMMIT},
                 {0xff, CODEC_RAW},
                 {RECORD_CODEC | DELTA, CODEC_LZ4},
                 {RECORD_CODEC | DELTA | RECORD_NODES, CODEC_LZ4 | DELTA},
                 {RECORD_CODEC | DELTA | RECORD_NODES, CODEC_LZ4 | DELTA | RECORD_NODES},
                 {RECORD_CODEC | GROUP | RECORD_SKETCHED, CODEC_ZSTD | RECORD_SKETCHED},
                 {0xff, CODEC_ZSTD | RECORD_COMPACT | GROUP | RECORD_SKETCHED},
                 {RECORD_CODEC | DELTA | GROUP, CODEC_ZSTD | DELTA | GROUP},
                 {RECORD_NODES | GROUP, RECORD_NODES | GROUP}};
    AUTO(bench_free) struct bench bench = {0};
    AUTO_ARRAY struct pack_summaries packs = {0};
    bool seen[256] = {0};
    load_golden(&bench);
    bench_open(&bench);
    OK(packs_list(&bench.store->packs, &packs));
    for (size_t i = 0; i < packs.count; i++) {
        const struct pack_summary *pack = packs.items + i;
        OK(pack_scan(&bench.store->packs, pack->id, pack->size, note_traits, seen));
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        unsigned traits = 0;
        while (traits < COUNT_OF(seen) &&
               !(seen[traits] && (traits & kinds[i].mask) == kinds[i].traits))
            traits++;
        if (traits == COUNT_OF(seen))
            give_up("no record is of kind %zu\n", i);
    }
}

TEST(a_newer_format_is_refused_untouched)
{
    AUTO(bench_free) struct bench bench = {0};
    load_golden(&bench);
    struct bytes *mirror = sim_disk_file(bench.disk, "catalog.1");
    size_t size = mirror->size;
    mirror->size = MIRROR_MAGIC_SIZE;
    bytes_put_fixed(mirror, STORE_FORMAT + 1, 4);
    bytes_put_fixed(mirror, checksum(bytes_view(mirror), 0), 4);
    mirror->size = size;
    struct fault fault;
    FAILS(store_open_on(&bench.disk->disk, &bench.options, &bench.store, &fault), EPROTONOSUPPORT);
    assert_non_null(strstr(fault.text, "upgrade tractfs"));
    assert_int_equal(bench.disk->name_changes.count, 0);
}

TEST(a_newer_format_is_refused_even_when_its_catalogs_are_missing)
{
    BENCH(0);
    OK(store_commit(bench.store, NULL));
    OK(journal_commit(&bench.store->journal, 0,
                      (struct view){(uint8_t[]){0xff, STORE_FORMAT + 1}, 2}));
    bench_close(&bench);
    for (size_t i = 0; i < MIRRORS; i++)
        OK(bench.disk->disk.unlink(&bench.disk->disk, mirror_names[i]));
    uint64_t size = sim_disk_size(bench.disk);
    FAILS(store_open_on(&bench.disk->disk, &bench.options, &bench.store, NULL), EPROTONOSUPPORT);
    assert_int_equal(sim_disk_size(bench.disk), size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_golden_store_reads_whole_and_takes_changes),
        cmocka_unit_test(the_golden_store_opens_from_its_packs_alone),
        cmocka_unit_test(the_golden_store_reads_the_same_read_only_and_stays_untouched),
        cmocka_unit_test(the_golden_store_is_migrated_once_and_an_old_setting_can_be_unset),
        cmocka_unit_test(the_golden_store_reads_whole_after_a_power_cut_anywhere_in_its_migration),
        cmocka_unit_test(
            the_golden_store_keeps_its_settings_if_the_power_fails_after_a_mirror_is_rewritten),
        cmocka_unit_test(the_golden_store_holds_every_kind_of_record),
        cmocka_unit_test(a_newer_format_is_refused_untouched),
        cmocka_unit_test(a_newer_format_is_refused_even_when_its_catalogs_are_missing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
