/* A store in a real directory, and extracting from a store into one. */
#include "tests/core/support/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "fs/system/plain_tree.h"
#include "tests/core/support/scratch.h"

static const struct store_options writable = {0}, read_only = {.read_only = true};

TEST(a_store_is_made_once_and_only_in_an_empty_directory)
{
    SCRATCH(scratch);
    struct name path = scratch_path(&scratch, "store");
    struct store *store;
    struct fault fault;
    FAILS(store_open(path.text, &writable, &store, &fault), ENOENT);
    FAILS(store_open(scratch.text, &writable, &store, &fault), EMEDIUMTYPE);
    assert_non_null(strstr(fault.text, "tractfs init"));
    FAILS(store_create(scratch_path(&scratch, "no/parent").text, NULL), ENOENT);

    assert_false(store_exists(path.text));
    OK(store_create(path.text, NULL));
    assert_true(store_exists(path.text));
    FAILS(store_create(path.text, NULL), EEXIST);
    FAILS(store_create(scratch.text, NULL), ENOTEMPTY);
}

TEST(a_store_has_one_writer_or_any_number_of_readers)
{
    SCRATCH(scratch);
    struct store *first, *second;
    OK(store_create(scratch.text, NULL));
    OK(store_open(scratch.text, &writable, &first, NULL));
    FAILS(store_open(scratch.text, &writable, &second, NULL), EBUSY);
    FAILS(store_open(scratch.text, &read_only, &second, NULL), EBUSY);
    OK(path_make(first, "w", S_IFDIR | 0755, NULL));
    OK(path_write(first, "w/area", view_of_string("kept")));
    struct statvfs space;
    OK(store_space(first, &space));
    assert_in_range(space.f_bavail, 1, space.f_blocks);
    OK(store_close(first, NULL));

    OK(store_open(scratch.text, &read_only, &first, NULL));
    OK(store_open(scratch.text, &read_only, &second, NULL));
    assert_holds(second, "w/area", view_of_string("kept"));
    FAILS(path_write(first, "w/area", view_of_string("refused")), EROFS);
    OK(store_close(second, NULL));
    FAILS(store_open(scratch.text, &writable, &second, NULL), EBUSY);
    OK(store_close(first, NULL));
}

static void assert_file_holds(const struct name *scratch, const char *name, struct view expected)
{
    AUTO_FREE uint8_t *data = malloc(expected.size + 1);
    AUTO_CLOSE int file = open(scratch_path(scratch, name).text, O_RDONLY);
    assert_int_equal(read(file, data, expected.size + 1), expected.size);
    assert_memory_equal(data, expected.data, expected.size);
}

static struct stat status_of(const struct name *scratch, const char *name)
{
    struct stat status;
    assert_int_equal(lstat(scratch_path(scratch, name).text, &status), 0);
    return status;
}

static int extract(struct store *store, const char *path, const struct name *scratch,
                   const char *name, struct extracted *extracted)
{
    int damaged = 0;
    struct name directory = scratch_path(scratch, name);
    AUTO_PLAIN_TREE struct plain_tree tree = plain_tree_at(directory.text, true);
    return store_extract(store, &(struct state){"w", NULL, path}, &tree.writer, true, NULL,
                         ignore_damage, &damaged, extracted, NULL);
}

TEST(an_extract_keeps_bytes_holes_links_modes_and_times)
{
    BENCH(0);
    SCRATCH(scratch);
    static uint8_t data[200 * KIB];
    fill_text(data, sizeof data, 1);
    OK(path_make(bench.store, "w/maps", S_IFDIR | 0750, NULL));
    OK(path_write(bench.store, "w/maps/area", (struct view){data, sizeof data}));
    OK(path_make(bench.store, "w/link", S_IFLNK | 0777, "maps/area"));
    OK(path_make(bench.store, "w/pipe", S_IFIFO | 0600, NULL));
    OK(path_write(bench.store, "w/sparse", view_of_string("start")));
    OK(path_truncate(bench.store, "w/sparse", 50 * MIB));
    struct stat inside;
    OK(path_stat(bench.store, "w/maps/area", &inside));

    struct extracted extracted;
    OK(extract(bench.store, NULL, &scratch, "all", &extracted));
    assert_int_equal(extracted.areas, 2);
    assert_int_equal(extracted.lost, 0);
    assert_file_holds(&scratch, "all/link", (struct view){data, sizeof data});
    assert_true(S_ISLNK(status_of(&scratch, "all/link").st_mode));
    assert_int_equal(status_of(&scratch, "all/maps").st_mode, S_IFDIR | 0750);
    assert_int_equal(status_of(&scratch, "all/pipe").st_mode, S_IFIFO | 0600);
    assert_int_equal(status_of(&scratch, "all/maps/area").st_mtime, inside.st_mtime);
    assert_int_equal(status_of(&scratch, "all/sparse").st_size, 50 * MIB);
    assert_true(status_of(&scratch, "all/sparse").st_blocks < 1000);

    OK(extract(bench.store, "maps/area", &scratch, "one", &extracted));
    assert_file_holds(&scratch, "one/area", (struct view){data, sizeof data});
    FAILS(extract(bench.store, NULL, &scratch, "one", &extracted), ENOTEMPTY);
    FAILS(extract(bench.store, "nowhere", &scratch, "none", &extracted), ENOENT);
}

TEST(an_extract_saves_what_is_left_of_a_damaged_area_under_another_name)
{
    BENCH(0);
    SCRATCH(scratch);
    static uint8_t data[MIB];
    fill_noise(data, sizeof data, 1);
    OK(path_write(bench.store, "w/hurt", (struct view){data, sizeof data}));
    OK(store_commit(bench.store, NULL));
    OK(path_write(bench.store, "w/sound", view_of_string("sound")));
    bench_close(&bench);
    /* More than any parity could mend. */
    for (size_t i = 0; i < sim_disk_count(bench.disk); i++) {
        struct bytes *file = sim_disk_file(bench.disk, sim_disk_name(bench.disk, i));
        if (file->size > sizeof data)
            memset(file->data + 300 * KIB, 0xff, 300 * KIB);
    }
    bench_open(&bench);

    struct extracted extracted;
    OK(extract(bench.store, NULL, &scratch, "out", &extracted));
    assert_int_equal(extracted.lost, 1);
    assert_file_holds(&scratch, "out/sound", view_of_string("sound"));
    assert_int_equal(access(scratch_path(&scratch, "out/hurt").text, F_OK), -1);
    static uint8_t left[sizeof data];
    AUTO_CLOSE int file = open(scratch_path(&scratch, "out/hurt.partial").text, O_RDONLY);
    assert_int_equal(read(file, left, sizeof left), sizeof left);
    size_t kept = 0;
    for (size_t i = 0; i < sizeof data; i++) {
        assert_true(left[i] == data[i] || left[i] == 0);
        kept += left[i] == data[i];
    }
    assert_in_range(kept, sizeof data / 2, sizeof data - 250 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_store_is_made_once_and_only_in_an_empty_directory),
        cmocka_unit_test(a_store_has_one_writer_or_any_number_of_readers),
        cmocka_unit_test(an_extract_keeps_bytes_holes_links_modes_and_times),
        cmocka_unit_test(an_extract_saves_what_is_left_of_a_damaged_area_under_another_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
