/* Awkward moments for an area that is being replaced, and for a save's history. */
#include "tests/core/support/unit.h"

#include <fcntl.h>
#include <stdio.h>

#include "core/live/state.h"

static void assert_crash_leaves(struct bench *bench, const char *path, const char *expected)
{
    OK(store_commit(bench->store, NULL));
    AUTO(bench_free) struct bench after = {.disk = sim_disk_after_cut(bench->disk, 0)};
    bench_open(&after);
    assert_holds(after.store, path, view_of_string(expected));
}

TEST(a_rewrite_ends_at_its_own_release_though_an_older_handle_stays_open)
{
    BENCH(0);
    struct handle *holder;
    OK(path_open(bench.store, "w/a", O_RDWR | O_CREAT, &holder));
    OK(path_write(bench.store, "w/a", view_of_string("new")));
    assert_crash_leaves(&bench, "w/a", "new");
}

TEST(closing_the_store_in_mid_rewrite_keeps_the_old_bytes_in_a_checkpoint)
{
    BENCH(0);
    struct handle *handle;
    OK(path_write(bench.store, "w/a", view_of_string("whole")));
    OK(path_open(bench.store, "w/a", O_WRONLY | O_TRUNC, &handle));
    OK(area_write(bench.store, handle, view_of_string("half"), 0));
    assert_crash_leaves(&bench, "w/a", "whole");
    bench_close(&bench);
    bench_open(&bench);
    assert_holds(bench.store, "w/a", view_of_string("half"));
    struct name name;
    OK(checkpoint_at(bench.store, "w", NEVER, &name, NULL));
    OK(save_load(bench.store, &(struct state){"w", name.text, NULL}, true,
                 &(struct loaded){.changed = 0}, NULL));
    assert_holds(bench.store, "w/a", view_of_string("whole"));
}

static int no_room_above_the_floor(struct disk *disk, uint64_t size)
{
    (void)disk;
    return size > 2 * MIB + MIB / 2 ? -ENOSPC : 0;
}

TEST(a_small_write_after_one_that_found_no_room_does_not_finish_the_rewrite)
{
    BENCH(.pack_limit = MIB);
    static uint8_t body[2 * MIB];
    struct handle *handle;
    OK(path_write(bench.store, "w/a", view_of_string("whole")));
    bench.disk->disk.reserve = no_room_above_the_floor;
    OK(path_open(bench.store, "w/a", O_WRONLY | O_TRUNC, &handle));
    OK(area_write(bench.store, handle, view_of_string("head"), 0));
    FAILS(area_write(bench.store, handle, (struct view){body, sizeof body}, 4), ENOSPC);
    FAILS(area_write(bench.store, handle, view_of_string("foot"), 4), ENOSPC);
    area_release(bench.store, handle);
    assert_holds(bench.store, "w/a", view_of_string("whole"));
}

TEST(an_area_replaced_between_lookup_and_open_still_opens_until_a_reclaim)
{
    BENCH(0);
    struct found old;
    struct handle *handle;
    char bytes[4] = "";
    OK(path_write(bench.store, "w/a", view_of_string("old")));
    OK(path_write(bench.store, "w/b", view_of_string("new")));
    OK(node_resolve(bench.store, "w/a", &old));
    OK(path_rename(bench.store, "w/b", "w/a", 0));
    OK(area_open(bench.store, old.node, O_RDONLY, 0, &handle));
    assert_int_equal(area_read(bench.store, handle, bytes, 3, 0), 3);
    assert_string_equal(bytes, "old");
    area_release(bench.store, handle);
    OK(store_reclaim(bench.store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0},
                     NULL));
    FAILS(area_open(bench.store, old.node, O_RDONLY, 0, &handle), ESTALE);
}

TEST(an_area_that_a_load_replaced_after_its_lookup_takes_no_change)
{
    BENCH(0);
    const char *paths[] = {"w/a", "w/new/b"};
    struct found old[2];
    struct handle *reader, *writer;
    OK(path_write(bench.store, "w/a", view_of_string("saved")));
    OK(save_checkpoint(bench.store, "w", "first", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    OK(path_make(bench.store, "w/new", S_IFDIR | 0755, NULL));
    for (size_t i = 0; i < 2; i++) {
        OK(path_write(bench.store, paths[i], view_of_string("played")));
        OK(node_resolve(bench.store, paths[i], &old[i]));
        OK(area_open(bench.store, old[i].node, O_RDONLY, 0, &reader));
    }
    OK(save_load(bench.store, &(struct state){"w", "first", NULL}, false,
                 &(struct loaded){.changed = 0}, NULL));
    for (size_t i = 0; i < 2; i++) {
        struct stat status = {0};
        FAILS(area_open(bench.store, old[i].node, O_RDWR, 0, &writer), ESTALE);
        FAILS(area_open(bench.store, old[i].node, O_WRONLY | O_TRUNC, 0, &writer), ESTALE);
        FAILS(node_change(bench.store, old[i].node, CHANGE_SIZE, &status, &status), ESTALE);
        FAILS(node_set_xattr(bench.store, old[i].node, "user.a", view_of_string("x"), 0), ESTALE);
    }
}

static void damage(struct bench *bench, const struct slot *slot)
{
    sim_disk_file(bench->disk, pack_name(slot->place.pack).text)
        ->data[slot->place.offset + slot->length - 1]++;
    cache_clear(&bench->store->blobs.cache);
}

static void damage_last_index_node(struct bench *bench)
{
    struct store *store = bench->store;
    struct entry area;
    struct extent extent;
    struct slot slot;
    OK(directory_resolve(&store->blobs, &catalog_find(&store->catalog, "w", false)->root, "a",
                         &area));
    EXTENTS(extents, &store->blobs, &area.content);
    OK(extents_find(&extents, area.content.size - 1, &extent));
    assert_true(blobs_find(&store->blobs, extents.cursor.frames[1].ref.key, &slot));
    damage(bench, &slot);
}

TEST(a_write_beside_a_damaged_index_is_refused_or_stored_and_never_blocks_the_save)
{
    BENCH(0);
    static uint8_t data[3 * MIB];
    fill_noise(data, sizeof data, 1);
    OK(path_write(bench.store, "w/a", (struct view){data, sizeof data}));
    OK(store_commit(bench.store, NULL));
    damage_last_index_node(&bench);
    struct handle *handle;
    OK(path_open(bench.store, "w/a", O_RDWR, &handle));
    FAILS(area_write(bench.store, handle, view_of_string("more"), sizeof data), ECORRUPT);
    for (size_t at = 0; area_write(bench.store, handle, (struct view){data, 5000}, at) >= 0;
         at += 5000)
        OK(area_sync(bench.store, handle));
    OK(path_write(bench.store, "w/player", view_of_string("new")));
    assert_crash_leaves(&bench, "w/player", "new");
}

TEST(a_save_that_cannot_be_stored_refuses_new_files_and_other_saves_still_sync)
{
    BENCH(0);
    struct store *store = bench.store;
    struct found healthy, stuck;
    struct handle *handle;
    struct slot slot;
    OK(path_make(store, "w/d", S_IFDIR | 0755, NULL));
    OK(path_make(store, "healthy", S_IFDIR | 0755, NULL));
    OK(path_write(store, "w/d/a", view_of_string("a")));
    OK(path_write(store, "w/sound", view_of_string("sound")));
    OK(path_write(store, "healthy/f", view_of_string("f")));
    OK(node_resolve(store, "healthy", &healthy));
    OK(node_resolve(store, "w/d", &stuck));
    OK(store_commit(store, NULL));
    OK(path_write(store, "w/d/a", view_of_string("changed")));
    assert_true(blobs_find(&store->blobs, stuck.node->entry.content.ref.key, &slot));
    damage(&bench, &slot);
    FAILS(node_sync(store, stuck.node), ECORRUPT);
    OK(node_sync(store, healthy.node));
    FAILS(path_rename(store, "healthy/f", "w/f", 0), ECORRUPT);
    OK(path_open(store, "w/sound", O_WRONLY | O_TRUNC, &handle));
    FAILS(area_write(store, handle, view_of_string("new"), 0), ECORRUPT);
    area_release(store, handle);
    assert_holds(store, "w/sound", view_of_string("sound"));
    FAILS(store_close(TAKE(bench.store), NULL), ECORRUPT);
}

TEST(history_survives_rotation_through_a_thousand_different_names)
{
    BENCH(0);
    for (unsigned turn = 0; turn < 1000; turn++) {
        char name[32];
        snprintf(name, sizeof name, "w.%u", turn);
        OK(save_checkpoint(bench.store, "w", name, CHECKPOINT_NAMED, &(struct name){""}, NULL));
        OK(path_rename(bench.store, "w", name, 0));
        OK(path_make(bench.store, "w", S_IFDIR | 0755, NULL));
        OK(path_remove(bench.store, name, true));
    }
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    OK(checkpoints_list(bench.store, "w", &infos, NULL));
    assert_int_equal(infos.count, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rewrite_ends_at_its_own_release_though_an_older_handle_stays_open),
        cmocka_unit_test(closing_the_store_in_mid_rewrite_keeps_the_old_bytes_in_a_checkpoint),
        cmocka_unit_test(a_small_write_after_one_that_found_no_room_does_not_finish_the_rewrite),
        cmocka_unit_test(an_area_that_a_load_replaced_after_its_lookup_takes_no_change),
        cmocka_unit_test(an_area_replaced_between_lookup_and_open_still_opens_until_a_reclaim),
        cmocka_unit_test(
            a_write_beside_a_damaged_index_is_refused_or_stored_and_never_blocks_the_save),
        cmocka_unit_test(a_save_that_cannot_be_stored_refuses_new_files_and_other_saves_still_sync),
        cmocka_unit_test(history_survives_rotation_through_a_thousand_different_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
