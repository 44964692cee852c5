/* The calls of files.h that the seeded workloads do not make, and their refusals. */
#include "tests/core/support/shorthand.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/xattr.h>

static struct node *node_at(struct store *store, const char *path)
{
    struct found found;
    OK(node_resolve(store, path, &found));
    return found.node;
}

TEST(seeking_finds_data_and_holes_as_they_are_punched_and_filled)
{
    BENCH(0);
    struct store *store = bench.store;
    struct handle *handle;
    static uint8_t data[3 * MIB];
    fill_noise(data, sizeof data, 1);
    OK(path_write(store, "w/area", (struct view){data, sizeof data}));
    OK(path_open(store, "w/area", O_RDWR, &handle));
    assert_int_equal(area_seek(store, handle, 5, SEEK_DATA), 5);
    assert_int_equal(area_seek(store, handle, 5, SEEK_HOLE), sizeof data);
    FAILS(area_seek(store, handle, sizeof data, SEEK_DATA), ENXIO);
    FAILS(area_seek(store, handle, 0, SEEK_END), EINVAL);

    OK(area_allocate(store, handle, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, MIB, MIB));
    assert_int_equal(area_seek(store, handle, 0, SEEK_HOLE), MIB);
    assert_int_equal(area_seek(store, handle, MIB, SEEK_DATA), 2 * MIB);
    assert_int_equal(area_seek(store, handle, 2 * MIB, SEEK_HOLE), sizeof data);

    OK(area_allocate(store, handle, 0, 0, MIB + MIB / 2));
    assert_int_equal(area_seek(store, handle, 0, SEEK_HOLE), MIB + MIB / 2);
    OK(path_truncate(store, "w/area", 2 * MIB));
    FAILS(area_seek(store, handle, MIB + MIB / 2, SEEK_DATA), ENXIO);
    FAILS(area_allocate(store, handle, FALLOC_FL_COLLAPSE_RANGE, 0, MIB), EOPNOTSUPP);
    area_release(store, handle);
    memset(data + MIB, 0, MIB);
    assert_holds(store, "w/area", (struct view){data, 2 * MIB});
}

TEST(a_preloaded_area_reads_with_no_more_decoding)
{
    BENCH(0);
    static uint8_t data[300 * KIB];
    fill_text(data, sizeof data, 1);
    OK(path_write(bench.store, "w/area", (struct view){data, sizeof data}));
    bench_close(&bench);
    bench_open(&bench);
    struct handle *handle;
    OK(path_open(bench.store, "w/area", O_RDONLY, &handle));
    OK(area_preload(bench.store, handle, 0, sizeof data));
    uint64_t decoded = decoded_bytes(bench.store);
    assert_true(decoded >= sizeof data);
    assert_holds(bench.store, "w/area", (struct view){data, sizeof data});
    assert_int_equal(decoded_bytes(bench.store), decoded);
    area_release(bench.store, handle);
}

static size_t count_mappable(struct store *store, const char *save)
{
    AUTO_ARRAY struct node_list nodes = {0};
    OK(area_list_mappable(store, save, &nodes));
    return nodes.count;
}

TEST(only_an_area_that_is_open_both_ways_may_have_dirty_pages)
{
    BENCH(0);
    struct store *store = bench.store;
    struct handle *reader, *writer, *both;
    write_text(store, "w/area", "bytes");
    OK(path_open(store, "w/area", O_RDONLY, &reader));
    assert_false(area_has_writers(store, reader));
    FAILS(area_write(store, reader, view_of_string("no"), 0), EBADF);
    OK(path_open(store, "w/area", O_WRONLY, &writer));
    assert_true(area_has_writers(store, reader));
    assert_int_equal(count_mappable(store, NULL), 0);
    OK(path_open(store, "w/area", O_RDWR, &both));
    assert_int_equal(count_mappable(store, NULL), 1);
    assert_int_equal(count_mappable(store, "w"), 1);
    assert_int_equal(count_mappable(store, "another"), 0);
}

TEST(a_lost_write_of_a_mapping_fails_the_next_named_checkpoint_only)
{
    BENCH(0);
    struct handle *handle;
    write_text(bench.store, "w/area", "bytes");
    OK(path_open(bench.store, "w/area", O_RDWR, &handle));
    area_note_lost_write(bench.store, handle, -ENOSPC);
    area_release(bench.store, handle);
    struct name taken;
    FAILS(save_checkpoint(bench.store, "w", "first", CHECKPOINT_NAMED, &taken, NULL), ENOSPC);
    OK(save_checkpoint(bench.store, "w", "first", CHECKPOINT_NAMED, &taken, NULL));
}

TEST(extended_attributes_are_set_replaced_listed_and_removed)
{
    BENCH(0);
    struct store *store = bench.store;
    write_text(store, "w/area", "bytes");
    struct node *node = node_at(store, "w/area");
    struct view one = view_of_string("one"), two = view_of_string("two");
    FAILS(node_set_xattr(store, node, "user.a", one, XATTR_REPLACE), ENODATA);
    OK(node_set_xattr(store, node, "user.a", one, XATTR_CREATE));
    FAILS(node_set_xattr(store, node, "user.a", two, XATTR_CREATE), EEXIST);
    OK(node_set_xattr(store, node, "user.b", one, 0));
    OK(node_set_xattr(store, node, "user.b", two, XATTR_REPLACE));
    OK(node_remove_xattr(store, node, "user.a"));
    FAILS(node_remove_xattr(store, node, "user.a"), ENODATA);
    assert_true(node_set_xattr(store, node, VERSION_XATTR, one, 0) < 0);
    bench_close(&bench);

    bench_open(&bench);
    node = node_at(bench.store, "w/area");
    AUTO_BYTES struct bytes names = {0}, value = {0};
    OK(node_list_xattrs(bench.store, node, &names));
    assert_int_equal(names.size, sizeof "user.b");
    FAILS(node_get_xattr(bench.store, node, "user.a", &value), ENODATA);
    OK(node_get_xattr(bench.store, node, "user.b", &value));
    assert_int_equal(view_compare(bytes_view(&value), two), 0);
}

TEST(a_node_knows_its_path_until_it_is_removed)
{
    BENCH(0);
    OK(path_make(bench.store, "w/maps", S_IFDIR | 0755, NULL));
    write_text(bench.store, "w/maps/area", "bytes");
    struct node *node = node_at(bench.store, "w/maps/area");
    OK(path_rename(bench.store, "w/maps", "w/moved", 0));
    AUTO_FREE char *path = NULL, *none = NULL;
    OK(node_path(bench.store, node, &path));
    assert_string_equal(path, "w/moved/area");
    OK(path_remove(bench.store, "w/moved/area", false));
    FAILS(node_path(bench.store, node, &none), ENOENT);
}

static void note_name(void *names, struct node *directory, const char *name)
{
    (void)directory;
    bytes_put(names, name, strlen(name));
}

TEST(only_a_node_that_is_not_in_use_is_offered_to_be_forgotten)
{
    BENCH(0);
    write_text(bench.store, "w/idle", "bytes");
    write_text(bench.store, "w/open", "bytes");
    OK(store_commit(bench.store, NULL));
    struct handle *handle;
    node_at(bench.store, "w/idle");
    node_at(bench.store, "w/open");
    OK(path_open(bench.store, "w/open", O_RDONLY, &handle));
    AUTO_BYTES struct bytes names = {0};
    node_offer_idle(bench.store, 10, note_name, &names);
    assert_int_equal(view_compare(bytes_view(&names), view_of_string("idle")), 0);
}

TEST(a_directory_moves_neither_into_itself_nor_to_another_save)
{
    BENCH(0);
    struct store *store = bench.store;
    const char *directories[] = {"other", "w/a", "w/a/inner", "w/b", "w/b/deeper"};
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        OK(path_make(store, directories[i], S_IFDIR | 0755, NULL));
    write_text(store, "w/a/inner/area", "bytes");
    FAILS(path_rename(store, "w/a", "w/a/inner/a", 0), EINVAL);
    FAILS(path_rename(store, "w/a", "other/a", 0), EXDEV);
    FAILS(path_rename(store, "w/a", "w/b", 0), ENOTEMPTY);
    FAILS(path_rename(store, "w/a", "w/b", RENAME_NOREPLACE), EEXIST);
    OK(path_rename(store, "w/a", "w/b/deeper/a", 0));
    assert_holds(store, "w/b/deeper/a/inner/area", view_of_string("bytes"));
}

TEST(two_saves_exchange_their_names_and_each_name_keeps_its_history)
{
    BENCH(0);
    struct store *store = bench.store;
    OK(path_make(store, "new", S_IFDIR | 0755, NULL));
    write_text(store, "w/area", "old");
    write_text(store, "new/area", "new");
    OK(save_checkpoint(store, "w", "before", CHECKPOINT_NAMED, &(struct name){0}, NULL));
    OK(path_rename(store, "new", "w", RENAME_EXCHANGE));
    bench_close(&bench);
    bench_open(&bench);
    assert_holds(bench.store, "w/area", view_of_string("new"));
    assert_holds(bench.store, "new/area", view_of_string("old"));
    assert_holds(bench.store, "w/.checkpoints/before/area", view_of_string("old"));
}

TEST(a_frozen_save_stays_as_it_was_through_writes_and_a_reclaim)
{
    BENCH(0);
    struct store *store = bench.store;
    write_text(store, "w/area", "then");
    uint64_t token, second;
    struct name view, other;
    OK(save_freeze(store, "w", &token, &view, NULL));
    FAILS(save_freeze(store, "w", &second, &other, NULL), EBUSY);
    write_text(store, "w/area", "now");
    OK(store_reclaim(store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0}, NULL));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/area", view.text);
    assert_holds(store, path, view_of_string("then"));
    assert_holds(store, "w/" CHECKPOINTS_NAME "/" FROZEN_NAME "/area", view_of_string("then"));
    FAILS(path_write(store, path, view_of_string("no")), EROFS);
    save_thaw(store, token);
    FAILS(path_stat(store, path, &(struct stat){0}), ENOENT);
}

TEST(one_path_loads_alone_and_not_while_it_is_open_for_writing)
{
    BENCH(0);
    struct store *store = bench.store;
    OK(path_make(store, "w/maps", S_IFDIR | 0755, NULL));
    write_text(store, "w/maps/area", "old");
    write_text(store, "w/player", "old");
    OK(save_checkpoint(store, "w", "old", CHECKPOINT_NAMED, &(struct name){0}, NULL));
    write_text(store, "w/player", "new");
    OK(path_remove(store, "w/maps/area", false));
    OK(path_remove(store, "w/maps", true));

    struct loaded loaded;
    OK(save_load(store, &(struct state){"w", "old", "maps/area"}, true, &loaded, NULL));
    assert_holds(store, "w/maps/area", view_of_string("old"));
    assert_holds(store, "w/player", view_of_string("new"));
    FAILS(save_load(store, &(struct state){"w", "old", "never"}, true, &loaded, NULL), ENOENT);

    struct handle *handle;
    struct fault fault;
    OK(path_open(store, "w/player", O_WRONLY, &handle));
    FAILS(save_load(store, &(struct state){"w", "old", "player"}, true, &loaded, &fault), EBUSY);
    assert_non_null(strstr(fault.text, "player"));
    assert_holds(store, "w/player", view_of_string("new"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeking_finds_data_and_holes_as_they_are_punched_and_filled),
        cmocka_unit_test(a_preloaded_area_reads_with_no_more_decoding),
        cmocka_unit_test(only_an_area_that_is_open_both_ways_may_have_dirty_pages),
        cmocka_unit_test(a_lost_write_of_a_mapping_fails_the_next_named_checkpoint_only),
        cmocka_unit_test(extended_attributes_are_set_replaced_listed_and_removed),
        cmocka_unit_test(a_node_knows_its_path_until_it_is_removed),
        cmocka_unit_test(only_a_node_that_is_not_in_use_is_offered_to_be_forgotten),
        cmocka_unit_test(a_directory_moves_neither_into_itself_nor_to_another_save),
        cmocka_unit_test(two_saves_exchange_their_names_and_each_name_keeps_its_history),
        cmocka_unit_test(a_frozen_save_stays_as_it_was_through_writes_and_a_reclaim),
        cmocka_unit_test(one_path_loads_alone_and_not_while_it_is_open_for_writing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
