/* The earlier states that `back` steps through, and taking a step back again. */
#include "tests/core/support/shorthand.h"

#include <stdio.h>

#include "core/live/state.h"

static void checkpoint(struct bench *bench, const char *name)
{
    bench->clock.now += MINUTE;
    OK(save_checkpoint(bench->store, "w", name, CHECKPOINT_NAMED, &(struct name){0}, NULL));
}

/* The player changes in a, b and e, the map in a and d, and only a log in c. Next equals e. */
static void play(struct bench *bench)
{
    const char *writes[][2] = {
        {"w/player", "b"}, {"w/game.log", "c"}, {"w/map", "d"}, {"w/player", "e"}};
    write_text(bench->store, "w/player", "a");
    write_text(bench->store, "w/map", "a");
    checkpoint(bench, "a");
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        write_text(bench->store, writes[i][0], writes[i][1]);
        checkpoint(bench, writes[i][1]);
    }
}

/* `expected` has the checkpoints' names, newest first. */
static void assert_timeline(struct store *store, const char *path, size_t most,
                            const char *expected)
{
    AUTO(timeline_free) struct timeline timeline;
    OK(save_timeline(store, &(struct state){"w", NULL, path}, most, NULL, &timeline, NULL));
    char names[16] = "";
    assert_true(timeline.count < sizeof names);
    for (size_t i = 0; i < timeline.count; i++)
        names[i] = timeline.states[i].name.text[0];
    assert_string_equal(names, expected);
}

TEST(a_timeline_skips_what_is_the_same_or_differs_only_in_a_log)
{
    BENCH(0);
    assert_timeline(bench.store, NULL, 10, "");
    play(&bench);
    assert_timeline(bench.store, NULL, 10, "dca");
    assert_timeline(bench.store, NULL, 2, "dc");
    assert_timeline(bench.store, "player", 10, "da");
    assert_timeline(bench.store, "map", 10, "c");
    assert_timeline(bench.store, "never", 10, "");
}

TEST(a_deleted_area_goes_back_to_its_last_version)
{
    BENCH(0);
    play(&bench);
    OK(path_remove(bench.store, "w/player", false));
    checkpoint(&bench, "f");
    assert_timeline(bench.store, "player", 10, "eda");
}

TEST(after_a_load_the_timeline_goes_further_back_until_the_load_is_undone)
{
    BENCH(0);
    play(&bench);
    struct state state = {"w", "d", NULL};
    OK(save_load(bench.store, &state, 0, &(struct loaded){0}, NULL));
    assert_holds(bench.store, "w/player", view_of_string("b"));
    assert_timeline(bench.store, NULL, 10, "ca");

    struct name undo;
    char path[PATH_MAX];
    OK(save_find_undo(bench.store, "w", &undo, path, NULL));
    state = (struct state){"w", undo.text, path};
    OK(save_load(bench.store, &state, LOAD_UNDOES, &(struct loaded){0}, NULL));
    assert_holds(bench.store, "w/player", view_of_string("e"));
    assert_timeline(bench.store, NULL, 10, "dca");
    FAILS(save_find_undo(bench.store, "w", &undo, path, NULL), ENOENT);
}

static void load(struct bench *bench, const char *name, const char *path)
{
    OK(save_load(bench->store, &(struct state){"w", name, path}, 0, &(struct loaded){0}, NULL));
}

static void undo(struct bench *bench)
{
    struct name holder;
    char path[PATH_MAX];
    OK(save_find_undo(bench->store, "w", &holder, path, NULL));
    struct state state = {"w", holder.text, path};
    OK(save_load(bench->store, &state, LOAD_UNDOES, &(struct loaded){0}, NULL));
}

static void play_one(struct bench *bench, const char *path, const char *name)
{
    write_text(bench->store, path, name);
    checkpoint(bench, name);
}

/* So that the catalog is read back from a snapshot, and not from the operations that made it. */
static void reopen_from_snapshot(struct bench *bench)
{
    OK(live_commit(bench->store, COMMIT_SNAPSHOT));
    bench_close(bench);
    bench_open(bench);
}

static void delete_for_good(struct bench *bench, const char *name)
{
    CLAIM(claim, bench->store);
    struct save *save = catalog_find(live_catalog(bench->store), "w", false);
    claim_tree(&claim, save->tree);
    OK(checkpoint_delete(bench->store, save, checkpoint_named(save, name)));
}

TEST(no_number_of_loads_makes_going_back_or_undoing_forget_one)
{
    enum {
        RETRIES = 300
    };
    BENCH(0);
    play_one(&bench, "w/player", "a");
    play_one(&bench, "w/player", "ruined");
    load(&bench, "a", NULL);
    play_one(&bench, "w/player", "b");
    char text[32];
    for (int i = 0; i < RETRIES; i++) {
        snprintf(text, sizeof text, "dead %d", i);
        write_text(bench.store, "w/player", text);
        load(&bench, "b", NULL);
    }
    reopen_from_snapshot(&bench);
    assert_timeline(bench.store, NULL, 10, "a");
    for (int i = RETRIES; i--;) {
        undo(&bench);
        snprintf(text, sizeof text, "dead %d", i);
        assert_holds(bench.store, "w/player", view_of_string(text));
    }
    undo(&bench);
    assert_holds(bench.store, "w/player", view_of_string("ruined"));
}

TEST(an_abandoned_branch_stays_off_the_timeline_when_its_branch_point_is_removed)
{
    BENCH(0);
    play_one(&bench, "w/player", "a");
    play_one(&bench, "w/player", "left");
    load(&bench, "a", NULL);
    play_one(&bench, "w/player", "b");
    play_one(&bench, "w/player", "ruined");
    load(&bench, "b", NULL);
    play_one(&bench, "w/player", "c");
    play_one(&bench, "w/player", "d");
    assert_timeline(bench.store, NULL, 10, "cba");
    OK(save_remove(bench.store, &(struct state){"w", "b", NULL}, NULL));
    assert_timeline(bench.store, NULL, 10, "ca");
    OK(checkpoint_undelete(bench.store, &(struct state){"w", "b", NULL}, NULL, NULL));
    assert_timeline(bench.store, NULL, 10, "cba");
    delete_for_good(&bench, "b");
    assert_timeline(bench.store, NULL, 10, "ca");
    reopen_from_snapshot(&bench);
    assert_timeline(bench.store, NULL, 10, "ca");
}

TEST(a_path_that_was_loaded_alone_has_a_past_of_its_own)
{
    BENCH(0);
    play_one(&bench, "w/player", "a");
    play_one(&bench, "w/player", "b");
    play_one(&bench, "w/player", "ruined");
    load(&bench, "b", "player");
    play_one(&bench, "w/map", "c");
    play_one(&bench, "w/player", "d");
    assert_timeline(bench.store, "player", 10, "ca");
    assert_timeline(bench.store, NULL, 10, "crba");
    delete_for_good(&bench, "c");
    assert_timeline(bench.store, "player", 10, "ba");
    delete_for_good(&bench, "b");
    reopen_from_snapshot(&bench);
    assert_timeline(bench.store, "player", 10, "a");
    assert_timeline(bench.store, NULL, 10, "ra");
}

TEST(undoing_the_load_of_one_path_leaves_its_state_as_a_branch)
{
    BENCH(0);
    play_one(&bench, "w/player", "a");
    play_one(&bench, "w/player", "b");
    play_one(&bench, "w/map", "c");
    load(&bench, "a", "player");
    checkpoint(&bench, "mixed");
    undo(&bench);
    assert_timeline(bench.store, NULL, 10, "ba");
}

TEST(a_replaced_quicksave_is_still_a_step_back)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    play_one(&bench, "w/player", "first");
    play_one(&bench, "w/player", "quick");
    write_text(bench.store, "w/player", "later");
    OK(save_checkpoint_over(bench.store, "w", "quick", NULL));
    assert_timeline(bench.store, NULL, 10, "af");
}

/* As a release with no parents left it: a to e in a row, and a log of the loads between. */
static void forget_parents(struct bench *bench, const char *loaded, const char *after,
                           const char *path)
{
    STORE_LOCKED(bench->store);
    struct catalog *catalog = live_catalog(bench->store);
    struct save *save = catalog_find(catalog, "w", false);
    for (size_t i = 0; i < checkpoint_count(save); i++)
        checkpoint_of(save, i)->parentage.parent = PARENT_UNKNOWN;
    save->parentage.parent = 0;
    catalog->features &= ~FEATURE_BIT(FEATURE_MIGRATED);
    AUTO_BYTES struct bytes log = {0};
    bytes_put_fixed(&log, checkpoint_named(save, loaded)->sequence, 8);
    bytes_put_fixed(&log, checkpoint_named(save, after)->sequence, 8);
    bytes_put_fixed(&log, checkpoint_named(save, after)->sequence, 8);
    bytes_put_varint(&log, 1);
    bytes_put_view(&log, view_of_string(path));
    OK(catalog_set_property(catalog, save, "loads", bytes_view(&log)));
}

TEST(an_older_store_gets_its_parents_and_undos_from_its_log_of_loads)
{
    static const struct {
        const char *loaded, *after, *path, *asked, *expected;
    } cases[] = {{"b", "c", "", "", "dba"},
                 {"c", "e", "", "", "cba"},
                 {"a", "c", "d/player", "d/player", "da"},
                 {"a", "c", "d/play", "d/player", "dcba"},
                 {"a", "c", "d/player", "d", "dcba"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        BENCH(0);
        OK(path_make(bench.store, "w/d", S_IFDIR | 0755, NULL));
        for (char name[] = "a"; name[0] <= 'e'; name[0]++)
            play_one(&bench, "w/d/player", name);
        forget_parents(&bench, cases[i].loaded, cases[i].after, cases[i].path);
        for (int opening = 0; opening < 2; opening++) {
            reopen_from_snapshot(&bench);
            assert_timeline(bench.store, cases[i].asked, 10, cases[i].expected);
        }
        struct name holder;
        char path[PATH_MAX];
        OK(save_find_undo(bench.store, "w", &holder, path, NULL));
        assert_string_equal(holder.text, cases[i].after);
        assert_string_equal(path, cases[i].path);
    }
}

/* Each load of an area leaves a checkpoint, and thinning then takes those from the oldest on. */
TEST(thinning_the_loads_of_many_areas_keeps_the_last_source_of_each)
{
    enum {
        AREAS = 1500,
        FIRST_LOAD = 10
    };
    AUTO_PARENTAGE struct parentage gone = {.parent = 9};
    OK(parentage_note_load(&gone, view_of_string("old/map"), 1));
    for (int i = 0; i < AREAS + 2; i++) {
        char path[32] = "old";
        if (i <= AREAS)
            snprintf(path, sizeof path, "maps/%d", i % AREAS);
        AUTO_PARENTAGE struct parentage next = {.parent = FIRST_LOAD + i};
        OK(parentage_note_load(&next, view_of_string(path), i < AREAS ? 2 : 3));
        OK(parentage_bypass(&next, FIRST_LOAD + i, &gone));
        OK(parentage_copy(&gone, &next));
    }
    assert_int_equal(parentage_of_path(&gone, "maps"), 9);
    assert_int_equal(parentage_of_path(&gone, "maps/0"), 3);
    assert_int_equal(parentage_of_path(&gone, "maps/1"), 2);
    assert_int_equal(parentage_of_path(&gone, "old/map"), 3);
    size_t count = 0;
    struct reader grafts = reader_of(bytes_view(&gone.grafts));
    while (parentage_next_graft(&grafts, &(int64_t){0}, &(struct view){0}))
        count++;
    assert_int_equal(count, AREAS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timeline_skips_what_is_the_same_or_differs_only_in_a_log),
        cmocka_unit_test(a_deleted_area_goes_back_to_its_last_version),
        cmocka_unit_test(after_a_load_the_timeline_goes_further_back_until_the_load_is_undone),
        cmocka_unit_test(no_number_of_loads_makes_going_back_or_undoing_forget_one),
        cmocka_unit_test(
            an_abandoned_branch_stays_off_the_timeline_when_its_branch_point_is_removed),
        cmocka_unit_test(a_path_that_was_loaded_alone_has_a_past_of_its_own),
        cmocka_unit_test(thinning_the_loads_of_many_areas_keeps_the_last_source_of_each),
        cmocka_unit_test(undoing_the_load_of_one_path_leaves_its_state_as_a_branch),
        cmocka_unit_test(a_replaced_quicksave_is_still_a_step_back),
        cmocka_unit_test(an_older_store_gets_its_parents_and_undos_from_its_log_of_loads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
