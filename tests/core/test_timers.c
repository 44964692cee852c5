/* What happens as time passes, on a clock that the test moves. */
#include "tests/core/support/unit.h"

#include <fcntl.h>
#include <stdio.h>

#include "core/file_events.h"

/* Calls the store as a daemon would, each time that it asked to be. */
static void pass(struct bench *bench, int64_t time)
{
    for (int64_t end = bench->clock.now + time;;) {
        struct reclaimed reclaimed;
        if (store_tidy_due(bench->store) <= bench->clock.now)
            OK(store_tidy(bench->store, NULL, &reclaimed, NULL));
        int64_t next = (int64_t)least(store_tick(bench->store), store_tidy_due(bench->store));
        assert_true(next > bench->clock.now);
        if (bench->clock.now == end)
            return;
        bench->clock.now = (int64_t)least(next, end);
    }
}

static size_t count_checkpoints(struct bench *bench, int64_t older_than, int64_t newer_than)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    OK(checkpoints_list(bench->store, "w", &infos, NULL));
    size_t count = 0;
    for (size_t i = 0; i < infos.count; i++) {
        int64_t age = bench->clock.now - infos.items[i].time;
        count += age >= older_than && age < newer_than;
    }
    return count;
}

static void play(struct bench *bench, size_t size)
{
    static uint8_t data[MIB];
    fill_noise(data, size, bench->clock.now);
    OK(path_write(bench->store, "w/a", (struct view){data, size}));
}

TEST(a_save_that_is_never_quiet_is_checkpointed_every_five_minutes)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    for (int second = 0; second < 16 * 60; second++) {
        play(&bench, 10);
        pass(&bench, SECOND);
    }
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 3);
    /* A restless file may miss one beat before it counts as at rest. */
    pass(&bench, 3 * SECOND);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 4);
}

TEST(a_half_done_rewrite_holds_the_checkpoint_back)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    play(&bench, 10);
    pass(&bench, 3 * SECOND);
    struct handle *handle;
    OK(path_open(bench.store, "w/a", O_WRONLY | O_TRUNC, &handle));
    pass(&bench, 20 * SECOND);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 1);
    area_release(bench.store, handle);
    pass(&bench, 2 * SECOND);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 2);
}

static void assert_checkpoint_holds(struct bench *bench, const struct name *name, const char *bytes)
{
    char path[2 * sizeof name->text];
    snprintf(path, sizeof path, "w/" CHECKPOINTS_NAME "/%s/a", name->text);
    assert_holds(bench->store, path, view_of_string(bytes));
}

static void assert_newest_holds(struct bench *bench, const char *bytes)
{
    struct name name;
    OK(checkpoint_at(bench->store, "w", NEVER, &name, NULL));
    assert_checkpoint_holds(bench, &name, bytes);
}

static struct handle *begin_rewrite_after(struct bench *bench, int64_t rest)
{
    struct handle *handle;
    OK(path_write(bench->store, "w/a", view_of_string("whole")));
    pass(bench, rest);
    OK(path_open(bench->store, "w/a", O_WRONLY | O_TRUNC, &handle));
    OK(area_write(bench->store, handle, view_of_string("half"), 0));
    return handle;
}

TEST(a_rewrite_that_outlasts_its_limit_leaves_the_save_before_in_a_checkpoint)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    struct handle *handle = begin_rewrite_after(&bench, SECOND);
    pass(&bench, REWRITE_LIMIT);
    assert_newest_holds(&bench, "whole");
    area_release(bench.store, handle);
}

TEST(two_overlong_rewrites_are_both_kept_as_they_were_before)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    struct handle *first = begin_rewrite_after(&bench, 3 * SECOND);
    struct handle *second;
    OK(path_write(bench.store, "w/b", view_of_string("in no checkpoint")));
    OK(path_open(bench.store, "w/b", O_WRONLY | O_TRUNC, &second));
    pass(&bench, REWRITE_LIMIT);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 2);
    assert_newest_holds(&bench, "whole");
    area_release(bench.store, first);
    area_release(bench.store, second);
}

TEST(a_rewrite_that_began_later_outlasts_an_overlong_one)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    struct handle *first = begin_rewrite_after(&bench, SECOND);
    struct handle *second;
    pass(&bench, REWRITE_LIMIT / 2);
    OK(path_open(bench.store, "w/b", O_WRONLY | O_CREAT, &second));
    pass(&bench, REWRITE_LIMIT / 2);
    assert_false(area_is_rewriter(bench.store, first));
    assert_true(area_is_rewriter(bench.store, second));
    area_release(bench.store, first);
    area_release(bench.store, second);
}

TEST(closing_the_store_keeps_a_slot_that_was_deleted_and_is_being_made_again)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    struct handle *handle;
    OK(path_write(bench.store, "w/a", view_of_string("whole")));
    OK(path_remove(bench.store, "w/a", false));
    OK(path_open(bench.store, "w/a", O_WRONLY | O_CREAT, &handle));
    OK(area_write(bench.store, handle, view_of_string("half"), 0));
    bench_close(&bench);
    bench_open(&bench);
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    OK(checkpoints_list(bench.store, "w", &infos, NULL));
    assert_int_equal(infos.count, 2);
    assert_checkpoint_holds(&bench, &infos.items[0].name, "whole");
}

TEST(a_killed_writer_leaves_the_save_before_in_a_checkpoint)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    struct handle *handle = begin_rewrite_after(&bench, SECOND);
    area_note_dying_writer(bench.store, handle);
    area_release(bench.store, handle);
    assert_newest_holds(&bench, "whole");
    pass(&bench, 5 * SECOND);
    assert_newest_holds(&bench, "half");
}

TEST(a_killed_writer_causes_no_checkpoint_of_two_saves_if_the_one_before_has_its_own)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    struct handle *handle = begin_rewrite_after(&bench, 3 * SECOND);
    OK(path_write(bench.store, "w/b", view_of_string("of the later save")));
    area_note_dying_writer(bench.store, handle);
    area_release(bench.store, handle);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 1);
}

TEST(old_automatic_checkpoints_thin_to_hours_days_and_weeks)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    OK(setting_set(bench.store, NULL, SETTING_HOURLY, 24, NULL));
    play(&bench, 10);
    OK(save_checkpoint(bench.store, "w", "named", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    for (int turn = 0; turn < 72 * 72; turn++) {
        play(&bench, 10);
        pass(&bench, 20 * MINUTE);
    }
    assert_int_equal(count_checkpoints(&bench, 0, HOUR), 3);
    assert_in_range(count_checkpoints(&bench, HOUR, DAY), 22, 24);
    assert_in_range(count_checkpoints(&bench, DAY, 30 * DAY), 28, 30);
    assert_in_range(count_checkpoints(&bench, 30 * DAY, 72 * DAY), 6, 7);
    OK(setting_set(bench.store, NULL, SETTING_WEEKLY, 0, NULL));
    pass(&bench, 40 * DAY);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 2);
    OK(path_stat(bench.store, "w/.checkpoints/named", &(struct stat){0}));
}

TEST(over_the_size_cap_old_and_new_automatic_checkpoints_are_thinned)
{
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    for (int turn = 0; turn < 10; turn++) {
        play(&bench, MIB);
        pass(&bench, MINUTE);
    }
    OK(setting_set(bench.store, NULL, SETTING_MAX_SIZE, 4 * MIB + MIB / 2, NULL));
    pass(&bench, MINUTE);
    assert_int_equal(count_checkpoints(&bench, 0, NEVER), 4);
    assert_int_equal(count_checkpoints(&bench, 5 * MINUTE, NEVER), 2);
    assert_in_range(sim_disk_size(bench.disk), 4 * MIB, 4 * MIB + MIB / 2);
}

TEST(an_idle_store_frees_its_orphans_but_spares_a_removed_save_for_a_week)
{
    BENCH(0);
    for (int turn = 0; turn < 8; turn++) {
        play(&bench, MIB);
        pass(&bench, 4 * SECOND);
    }
    OK(save_remove(bench.store, &(struct state){.save = "w"}, NULL));
    assert_true(sim_disk_size(bench.disk) > 8 * MIB);
    pass(&bench, 7 * DAY - MINUTE);
    assert_in_range(sim_disk_size(bench.disk), MIB, 2 * MIB);
    pass(&bench, HOUR);
    assert_in_range(sim_disk_size(bench.disk), 1, 4 * KIB);
    FAILS(save_undelete(bench.store, "w", NULL, NULL), ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_save_that_is_never_quiet_is_checkpointed_every_five_minutes),
        cmocka_unit_test(a_half_done_rewrite_holds_the_checkpoint_back),
        cmocka_unit_test(a_rewrite_that_outlasts_its_limit_leaves_the_save_before_in_a_checkpoint),
        cmocka_unit_test(two_overlong_rewrites_are_both_kept_as_they_were_before),
        cmocka_unit_test(a_rewrite_that_began_later_outlasts_an_overlong_one),
        cmocka_unit_test(closing_the_store_keeps_a_slot_that_was_deleted_and_is_being_made_again),
        cmocka_unit_test(a_killed_writer_leaves_the_save_before_in_a_checkpoint),
        cmocka_unit_test(
            a_killed_writer_causes_no_checkpoint_of_two_saves_if_the_one_before_has_its_own),
        cmocka_unit_test(old_automatic_checkpoints_thin_to_hours_days_and_weeks),
        cmocka_unit_test(over_the_size_cap_old_and_new_automatic_checkpoints_are_thinned),
        cmocka_unit_test(an_idle_store_frees_its_orphans_but_spares_a_removed_save_for_a_week)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
