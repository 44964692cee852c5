/* What things cost in the store, and how much a read decodes. */
#include "tests/core/support/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define AREA_SIZE 3700000
static uint8_t area[AREA_SIZE];
static const struct view whole = {area, sizeof area};

static uint64_t settled_size(struct bench *bench)
{
    bench_close(bench);
    bench_open(bench);
    return sim_disk_size(bench->disk);
}

static uint64_t decoded(struct bench *bench)
{
    struct store_stats stats;
    store_stats(bench->store, &stats);
    return stats.decoded_bytes;
}

static void save(struct bench *bench, const char *name)
{
    OK(save_checkpoint(bench->store, "w", name, CHECKPOINT_NAMED, &(struct name){""}, NULL));
}

static struct reclaimed reclaim(struct bench *bench, bool compact)
{
    struct reclaimed reclaimed;
    OK(store_reclaim(bench->store, &(struct reclaim_options){.compact = compact}, NULL, &reclaimed,
                     NULL));
    return reclaimed;
}

static void patch(struct bench *bench, const char *path, struct view data, uint64_t offset)
{
    struct handle *handle;
    OK(path_open(bench->store, path, O_RDWR, &handle));
    OK(area_write(bench->store, handle, data, offset));
    area_release(bench->store, handle);
}

TEST(one_changed_object_costs_under_2_kb_however_it_is_written)
{
    BENCH(0);
    fill_text(area, sizeof area, 1);
    OK(path_write(bench.store, "w/a", whole));
    save(&bench, NULL);
    for (unsigned way = 0; way < 5; way++) {
        uint64_t before = settled_size(&bench), offset = 300000 + way * 700000;
        fill_noise(area + offset, 396, way);
        if (way == 0)
            patch(&bench, "w/a", (struct view){area + offset, 396}, offset);
        OK(way == 3 ? path_remove(bench.store, "w/a", false) : 0);
        OK(way == 0 ? 0 : path_write(bench.store, way == 2 || way == 4 ? "w/b" : "w/a", whole));
        OK(way == 2 ? path_rename(bench.store, "w/b", "w/a", 0) : 0);
        save(&bench, NULL);
        assert_in_range(settled_size(&bench) - before, 396, 2000);
        assert_holds(bench.store, way == 4 ? "w/b" : "w/a", whole);
    }
}

TEST(each_changed_object_costs_under_2_kb_in_a_file_that_is_synced_and_renamed)
{
    BENCH(0);
    fill_noise(area, sizeof area, 1);
    OK(path_write(bench.store, "w/3_4.area", whole));
    for (unsigned edit = 0; edit < 25; edit++) {
        uint64_t before = settled_size(&bench);
        fill_noise(area + 147000 * edit + 5000, 396, 2 + edit);
        OK(path_write(bench.store, "w/3_4.area.tmp", whole));
        OK(store_commit(bench.store, NULL));
        OK(path_rename(bench.store, "w/3_4.area.tmp", "w/3_4.area", 0));
        assert_in_range(settled_size(&bench) - before, 396, 2000);
    }
}

TEST(a_save_under_a_new_name_finds_its_bases_though_every_chunk_changed)
{
    BENCH(0);
    fill_noise(area, sizeof area, 1);
    OK(path_write(bench.store, "w/autosave1", whole));
    uint64_t before = settled_size(&bench);
    for (size_t at = 0; at < sizeof area; at += 3000)
        area[at]++;
    OK(path_write(bench.store, "w/autosave2", (struct view){area + 77, sizeof area - 77}));
    assert_in_range(settled_size(&bench) - before, 1000, sizeof area / 10);
}

TEST(areas_that_only_resemble_each_other_leave_room_for_deltas_of_their_own)
{
    BENCH(0);
    char path[] = "w/a";
    fill_noise(area, 6000, 1);
    for (unsigned number = 0; number < 16; number++) {
        path[2] = (char)('a' + number);
        fill_noise(area + 2000 + number % 4 * 500, 700, 2 + number);
        OK(path_write(bench.store, path, (struct view){area, 6000}));
        save(&bench, NULL);
    }
    for (path[2] = 'a'; path[2] < 'a' + 16; path[2]++) {
        uint64_t before = settled_size(&bench);
        patch(&bench, path, view_of_string("edit"), 100);
        assert_in_range(settled_size(&bench) - before, 1, 800);
    }
}

TEST(noise_costs_its_size_and_zeros_next_to_nothing)
{
    BENCH(0);
    uint64_t before = settled_size(&bench);
    memset(area, 0, sizeof area);
    OK(path_write(bench.store, "w/zeros", whole));
    OK(path_truncate(bench.store, "w/zeros", UINT64_C(1) << 40));
    assert_in_range(settled_size(&bench) - before, 1, 700);
    fill_noise(area, sizeof area, 1);
    OK(path_write(bench.store, "w/noise", whole));
    assert_in_range(settled_size(&bench), sizeof area, sizeof area * 101 / 100);
    reclaim(&bench, true);
    assert_in_range(settled_size(&bench), sizeof area, sizeof area * 101 / 100);
}

TEST(a_large_directory_stays_right_and_cheap_to_change)
{
    BENCH(0);
    static bool present[20000];
    uint64_t chance = 1;
    for (unsigned round = 0; round < 12; round++) {
        for (unsigned left = round % 4 ? 1U << round : 15000; left; left--) {
            char path[32];
            unsigned number = chance_below(&chance, COUNT_OF(present));
            snprintf(path, sizeof path, "w/%05u", number);
            OK((present[number] ^= true) ? path_make(bench.store, path, S_IFREG, NULL)
                                         : path_remove(bench.store, path, false));
        }
        OK(round % 3 ? store_commit(bench.store, NULL) : 0);
        AUTO_BYTES struct bytes names = {0}, expected = {0};
        for (unsigned number = 0; number < COUNT_OF(present); number++)
            if (present[number])
                snprintf(bytes_extend(&expected, 6), 6, "%05u", number);
        OK(path_list(bench.store, "w", &names));
        assert_int_equal(view_compare(bytes_view(&names), bytes_view(&expected)), 0);
    }
    save(&bench, "all");
    uint64_t before = settled_size(&bench);
    save(&bench, NULL);
    assert_in_range(settled_size(&bench) - before, 1, 512);
    before = settled_size(&bench);
    OK(save_fork(bench.store, &(struct state){.save = "w"}, "fork", NULL));
    assert_in_range(settled_size(&bench) - before, 1, 512);
    OK(path_make(bench.store, "w/10000+", S_IFREG, NULL));
    OK(save_load(bench.store, &(struct state){"w", "all", NULL}, false,
                 &(struct loaded){.changed = 0}, NULL));
    assert_in_range(decoded(&bench), 1, 128 * KIB);
}

TEST(a_byte_of_the_200th_version_decodes_only_a_few_chunks)
{
    BENCH(0);
    fill_text(area, sizeof area, 1);
    OK(path_write(bench.store, "w/a", whole));
    for (unsigned version = 0; version < 200; version++) {
        patch(&bench, "w/a", (struct view){(uint8_t[]){version}, 1}, 2000000);
        save(&bench, NULL);
    }
    settled_size(&bench);
    struct handle *handle;
    uint8_t byte;
    OK(path_open(bench.store, "w/a", O_RDONLY, &handle));
    assert_int_equal(area_read(bench.store, handle, &byte, 1, 2000000), 1);
    area_release(bench.store, handle);
    assert_int_equal(byte, 199);
    assert_in_range(decoded(&bench), 1, 8 * 32 * KIB);
}

static bool cancel_midway(struct progress *progress, const char *phase, uint64_t done,
                          uint64_t total)
{
    (void)progress;
    return strcmp(phase, "compacting") != 0 || done < total / 2;
}

TEST(compaction_resumes_skips_what_is_done_and_lets_go_of_old_bases)
{
    BENCH(0);
    fill_noise(area, sizeof area, 1);
    OK(path_write(bench.store, "w/a", whole));
    save(&bench, "old");
    for (size_t at = 0; at < sizeof area; at += 4000)
        fill_noise(area + at, 1500, at);
    OK(path_write(bench.store, "w/a", whole));
    OK(save_remove(bench.store, &(struct state){"w", "old", NULL}, NULL));
    OK(setting_set(bench.store, NULL, SETTING_SHRINK, 0, NULL));
    assert_true(reclaim(&bench, false).after > sizeof area * 5 / 4);
    struct reclaimed part;
    FAILS(store_reclaim(bench.store, &(struct reclaim_options){.compact = true},
                        &(struct progress){cancel_midway}, &part, NULL),
          ECANCELED);
    settled_size(&bench);
    assert_true(part.compacted > 50);
    assert_in_range(reclaim(&bench, true).compacted, 1, 4 * part.compacted);
    assert_int_equal(reclaim(&bench, true).compacted, 0);
    assert_in_range(settled_size(&bench), sizeof area, sizeof area * 101 / 100);
    assert_holds(bench.store, "w/a", whole);
}

enum naming {
    ONE_NAME,
    NEW_NAMES,
    NEW_NAMES_KEPT,
    NEW_SAVES
};

static uint64_t compacted_history(enum naming naming, size_t stride)
{
    BENCH(0);
    char path[32] = "w/a", last[32];
    fill_noise(area, sizeof area, 1);
    for (unsigned version = 0; version < (stride < KIB ? 3 : 8); version++) {
        for (size_t at = 0; at < sizeof area; at += stride)
            area[at] = (uint8_t)version;
        memcpy(last, path, sizeof last);
        snprintf(path, sizeof path, naming == NEW_SAVES ? "w%u" : "w/a%.0u", naming ? version : 0);
        if (naming == NEW_SAVES) {
            OK(path_make(bench.store, path, S_IFDIR | 0755, NULL));
            snprintf(path, sizeof path, "w%u/a", version);
        }
        OK(path_write(bench.store, path, whole));
        OK(naming == NEW_NAMES && version ? path_remove(bench.store, last, false) : 0);
        save(&bench, NULL);
    }
    uint64_t size = reclaim(&bench, true).after;
    assert_holds(bench.store, path, whole);
    assert_int_equal(reclaim(&bench, true).compacted, 0);
    return size;
}

TEST(compaction_finds_the_versions_of_an_area_under_any_names)
{
    /* A counter in every chunk, and then in every record. */
    for (const size_t *stride = (size_t[]){9000, 30, 0}; *stride; stride++) {
        uint64_t usual = compacted_history(ONE_NAME, *stride);
        for (enum naming naming = NEW_NAMES; naming <= NEW_SAVES; naming++)
            assert_in_range(compacted_history(naming, *stride), 1, usual * 105 / 100);
    }
}

TEST(two_chunks_with_one_hash_are_both_kept)
{
    BENCH(.hash = weak_hash);
    OK(path_write(bench.store, "w/a", view_of_string("heads")));
    OK(path_write(bench.store, "w/b", view_of_string("tails")));
    settled_size(&bench);
    assert_holds(bench.store, "w/a", view_of_string("heads"));
    OK(path_remove(bench.store, "w/a", false));
    reclaim(&bench, true);
    OK(path_write(bench.store, "w/c", view_of_string("edges")));
    settled_size(&bench);
    assert_holds(bench.store, "w/b", view_of_string("tails"));
    assert_holds(bench.store, "w/c", view_of_string("edges"));
}

TEST(history_that_fills_several_groups_pays_for_each_change_once)
{
    BENCH(0);
    /* The changes are so dense that no sketch finds the version before. */
    const size_t size = 200000, versions = 50, gap = 25, change = 1;
    fill_noise(area, size, 1);
    for (size_t version = 0; version < versions; version++) {
        for (size_t at = 0; at + gap <= size; at += gap)
            fill_noise(area + at + version % gap, change, version * size + at + 2);
        OK(path_write(bench.store, "w/a", (struct view){area, size}));
        save(&bench, NULL);
    }
    reclaim(&bench, true);
    size_t changed = (versions - 1) * (size / gap) * change;
    assert_in_range(settled_size(&bench) - size, changed, changed * 13 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_changed_object_costs_under_2_kb_however_it_is_written),
        cmocka_unit_test(each_changed_object_costs_under_2_kb_in_a_file_that_is_synced_and_renamed),
        cmocka_unit_test(a_save_under_a_new_name_finds_its_bases_though_every_chunk_changed),
        cmocka_unit_test(areas_that_only_resemble_each_other_leave_room_for_deltas_of_their_own),
        cmocka_unit_test(noise_costs_its_size_and_zeros_next_to_nothing),
        cmocka_unit_test(a_large_directory_stays_right_and_cheap_to_change),
        cmocka_unit_test(a_byte_of_the_200th_version_decodes_only_a_few_chunks),
        cmocka_unit_test(compaction_resumes_skips_what_is_done_and_lets_go_of_old_bases),
        cmocka_unit_test(compaction_finds_the_versions_of_an_area_under_any_names),
        cmocka_unit_test(two_chunks_with_one_hash_are_both_kept),
        cmocka_unit_test(history_that_fills_several_groups_pays_for_each_change_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
