/* Damages every part of every file of a store that has no parity, in turn. */
#include "tests/core/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "core/live/state.h"
#include "tests/core/support/inventory.h"
#include "tests/core/support/sampler.h"

#define SECTOR 512

enum harm {
    FLIP,
    ZERO_SECTOR,
    TRUNCATE,
    DELETE
};

/* Every line must be one that the sound store gave, or an EIO. Returns how many are that. */
static int read_all(struct store *store, const struct bytes *sound, const char *what)
{
    AUTO_BYTES struct bytes lines = {0};
    int unreadable = inventory_take(store, SIZE_MAX, &lines);
    OK(unreadable);
    bytes_put_fixed(&lines, 0, 1);
    for (char *rest = (char *)lines.data, *line; (line = strsep(&rest, "\n"));)
        if (!strstr(line, "! Input/output error") &&
            !memmem(sound->data, sound->size, line, strlen(line)))
            give_up("%s gave: %s\n", what, line);
    if (!unreadable && lines.size - 1 < sound->size)
        give_up("%s made something vanish\n", what);
    return unreadable;
}

static void try_damage(const struct sim_disk *original, const struct bytes *sound, const char *name,
                       enum harm harm, size_t offset)
{
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_copy(original)};
    struct bytes *file = sim_disk_file(bench.disk, name);
    char what[100];
    snprintf(what, sizeof what, "harm %d at byte %zu of %s", harm, offset, name);
    if (harm == FLIP)
        file->data[offset] ^= 1U << offset % 8;
    else if (harm == ZERO_SECTOR)
        memset(file->data + offset, 0, least(SECTOR, file->size - offset));
    else if (harm == TRUNCATE)
        file->size = offset;
    else
        OK(bench.disk->disk.unlink(&bench.disk->disk, name));
    size_t size = harm == DELETE ? 0 : file->size;

    bench_open(&bench);
    int unreadable = read_all(bench.store, sound, what);
    if (unreadable && !strstr(name, ".pack"))
        give_up("%s hurt a save\n", what);
    if (unreadable && !count_damage(bench.store, false))
        give_up("%s went unreported\n", what);
    if (harm != DELETE && strstr(name, ".pack") && sim_disk_file(bench.disk, name)->size < size)
        give_up("%s was taken for a torn tail\n", what);
    OK(count_damage(bench.store, true));
    bench_close(&bench);
    bench_open(&bench);
    if (read_all(bench.store, sound, what) > unreadable)
        give_up("repairing %s lost more\n", what);
    if (!strstr(name, ".pack") && count_damage(bench.store, false))
        give_up("%s was not repaired\n", what);
}

static void damage_everywhere(enum harm harm, size_t stride)
{
    AUTO(bench_free) struct bench bench = {.disk = sim_disk_new(), .options.read_only = true};
    AUTO_BYTES struct bytes sound = {0};
    OK(sampler_make(bench.disk, NULL, 6));
    sim_disk_remove_parity(bench.disk);
    bench_open(&bench);
    assert_int_equal(inventory_take(bench.store, SIZE_MAX, &sound), 0);
    size_t trials = 0;
    for (size_t i = 0; i < sim_disk_count(bench.disk); i++) {
        const char *name = sim_disk_name(bench.disk, i);
        for (size_t offset = 0; offset < sim_disk_file(bench.disk, name)->size;
             offset += stride, trials++)
            try_damage(bench.disk, &sound, name, harm, offset);
    }
    print_message("%zu trials\n", trials);
    assert_true(trials > 3);
}

TEST(a_flipped_bit_gives_the_right_bytes_or_eio)
{
    damage_everywhere(FLIP, setting_or("STRIDE", 61));
}

TEST(a_zeroed_sector_gives_the_right_bytes_or_eio)
{
    damage_everywhere(ZERO_SECTOR, SECTOR);
}

TEST(a_truncated_file_gives_the_right_bytes_or_eio)
{
    damage_everywhere(TRUNCATE, 4 * setting_or("STRIDE", 61));
}

TEST(a_deleted_file_gives_the_right_bytes_or_eio)
{
    damage_everywhere(DELETE, MIB);
}

struct cancelling {
    struct progress progress;
    unsigned reports_left;
};

static bool count_down(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    struct cancelling *cancelling = (struct cancelling *)progress;
    if (!cancelling->reports_left)
        return false;
    cancelling->reports_left--;
    return true;
}

TEST(with_part_of_the_catalog_lost_nothing_changes_until_a_whole_repair)
{
    BENCH(0);
    struct disk *disk = &bench.disk->disk;
    struct reclaimed reclaimed;
    OK(path_write(bench.store, "w/a", view_of_string("a")));
    OK(store_commit(bench.store, NULL));
    struct place end = bench.store->journal.end;
    for (const char *const *save = (const char *[]){"x", "y", NULL}; *save; save++) {
        OK(path_make(bench.store, *save, S_IFDIR | 0755, NULL));
        OK(store_commit(bench.store, NULL));
    }
    bench_close(&bench);
    sim_disk_remove_parity(bench.disk);
    sim_disk_file(bench.disk, pack_name(end.pack).text)->data[end.offset - 1]++;
    for (size_t i = 0; i < MIRRORS; i++)
        OK(disk->unlink(disk, mirror_names[i]));
    for (unsigned opening = 0; opening < 2; opening++) {
        bench_close(&bench);
        bench_open(&bench);
        FAILS(path_write(bench.store, "x/b", view_of_string("b")), EROFS);
        FAILS(store_tidy(bench.store, NULL, &reclaimed, NULL), EROFS);
    }
    unsigned cancelled = 0;
    for (;; cancelled++) {
        struct cancelling cancelling = {{count_down}, cancelled};
        int error = store_check(bench.store, true, &cancelling.progress, ignore_damage, NULL,
                                &(struct checked){0}, NULL);
        if (!error)
            break;
        FAILS(error, ECANCELED);
        FAILS(store_reclaim(bench.store, &(struct reclaim_options){0}, NULL, &reclaimed, NULL),
              EROFS);
        bench_close(&bench);
        bench_open(&bench);
        FAILS(store_tidy(bench.store, NULL, &reclaimed, NULL), EROFS);
    }
    assert_true(cancelled > 0);
    OK(path_write(bench.store, "x/b", view_of_string("b")));
    OK(store_tidy(bench.store, NULL, &reclaimed, NULL));
    assert_holds(bench.store, "x/b", view_of_string("b"));
}

TEST(a_stray_file_with_a_number_for_a_name_is_not_taken_for_the_last_pack)
{
    BENCH(0);
    OK(path_write(bench.store, "w/a", view_of_string("a")));
    bench_close(&bench);
    sim_disk_put(bench.disk, "20250101-notes.txt", view_of_string("notes"));
    bytes_put(sim_disk_file(bench.disk, pack_name(1).text), "torn tail", 9);
    bench_open(&bench);
    assert_false(health_has_finding(&bench.store->health, pack_name(1).text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flipped_bit_gives_the_right_bytes_or_eio),
        cmocka_unit_test(a_zeroed_sector_gives_the_right_bytes_or_eio),
        cmocka_unit_test(a_truncated_file_gives_the_right_bytes_or_eio),
        cmocka_unit_test(a_deleted_file_gives_the_right_bytes_or_eio),
        cmocka_unit_test(with_part_of_the_catalog_lost_nothing_changes_until_a_whole_repair),
        cmocka_unit_test(a_stray_file_with_a_number_for_a_name_is_not_taken_for_the_last_pack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
