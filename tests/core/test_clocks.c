/* Wrong clocks, and what stays under the harshest schedule. */
#include "tests/core/support/unit.h"

#include <stdio.h>

#include "core/history/retention.h"
#include "core/live/live.h"
#include "tests/core/support/old_store.h"

#define YEAR (365 * DAY)

/* How far the wall clock is from the steady one. */
static int64_t clock_error;

static int64_t wrong_wall(const struct clock *clock)
{
    return ((const struct fake_clock *)clock)->now + clock_error;
}

static void remount(struct bench *bench, int64_t error)
{
    bench_close(bench);
    bench->clock.clock.wall = wrong_wall;
    clock_error = error;
    bench_open(bench);
}

static void pass(struct bench *bench, int64_t time)
{
    for (int64_t end = bench->clock.now + time; bench->clock.now < end;) {
        bench->clock.now = (int64_t)least(bench->clock.now + MINUTE, end);
        store_tick(bench->store);
        if (store_tidy_due(bench->store) <= bench->clock.now)
            OK(store_tidy(bench->store, NULL, &(struct reclaimed){0}, NULL));
    }
}

static struct name play(struct bench *bench, const char *text)
{
    struct name taken;
    OK(path_write(bench->store, "w/a", view_of_string(text)));
    OK(save_checkpoint(bench->store, "w", NULL, CHECKPOINT_AUTOMATIC, &taken, NULL));
    bench->clock.now += SECOND;
    return taken;
}

static size_t count_checkpoints(struct bench *bench)
{
    AUTO_ARRAY struct checkpoint_infos infos = {0};
    OK(checkpoints_list(bench->store, "w", &infos, NULL));
    return infos.count;
}

static void keep_nothing(struct bench *bench)
{
    for (enum setting setting = 0; setting < SCHEDULE_SETTINGS; setting++)
        OK(setting_set(bench->store, NULL, setting, 0, NULL));
}

static bool has_tombstone(struct bench *bench, const char *name)
{
    STORE_LOCKED(bench->store);
    return catalog_find(live_catalog(bench->store), name, true);
}

static void remove_a_save(struct bench *bench)
{
    OK(path_make(bench->store, "gone", S_IFDIR | 0755, NULL));
    OK(path_write(bench->store, "gone/a", view_of_string("wanted")));
    OK(save_checkpoint(bench->store, "gone", "kept", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    OK(save_remove(bench->store, &(struct state){.save = "gone"}, NULL));
}

TEST(after_a_clock_jump_nothing_expires_until_an_hour_of_running_across_mounts)
{
    BENCH(0);
    OK(setting_set(bench.store, NULL, SETTING_WEEKLY, 0, NULL));
    play(&bench, "one");
    play(&bench, "two");
    remove_a_save(&bench);
    for (int mount = 0; mount < 3; mount++) {
        remount(&bench, YEAR + mount * 5 * HOUR);
        OK(path_write(bench.store, "w/b", view_of_string("played")));
        pass(&bench, 19 * MINUTE);
        assert_int_equal(count_checkpoints(&bench), 2);
        assert_true(has_tombstone(&bench, "gone"));
    }
    pass(&bench, 20 * MINUTE);
    assert_int_equal(count_checkpoints(&bench), 1);
    assert_false(has_tombstone(&bench, "gone"));
}

TEST(nothing_expires_for_an_hour_after_the_clock_jumps_while_mounted)
{
    BENCH(0);
    remount(&bench, 0);
    remove_a_save(&bench);
    pass(&bench, 2 * HOUR);
    clock_error = YEAR;
    pass(&bench, 59 * MINUTE);
    assert_true(has_tombstone(&bench, "gone"));
    pass(&bench, 15 * MINUTE);
    assert_false(has_tombstone(&bench, "gone"));
}

TEST(a_removal_under_a_clock_at_1970_can_be_undeleted_for_a_week_after_its_correction)
{
    BENCH(0);
    struct name first = play(&bench, "one");
    OK(path_make(bench.store, "gone", S_IFDIR | 0755, NULL));
    OK(path_write(bench.store, "gone/a", view_of_string("wanted")));
    remount(&bench, HOUR - bench.clock.now);
    OK(save_remove(bench.store, &(struct state){"w", first.text, NULL}, NULL));
    OK(save_remove(bench.store, &(struct state){.save = "gone"}, NULL));
    remount(&bench, 0);
    pass(&bench, 6 * DAY);
    assert_true(has_tombstone(&bench, "gone"));
    OK(checkpoint_undelete(bench.store, &(struct state){"w", first.text, NULL}, NULL, NULL));
    pass(&bench, 2 * DAY);
    assert_false(has_tombstone(&bench, "gone"));
}

/* As format 1 took a checkpoint: never at or before the time of the newest. */
static void play_as_format_1(struct bench *bench, const char *text)
{
    OK(path_write(bench->store, "w/a", view_of_string(text)));
    OK(store_commit(bench->store, NULL));
    STORE_LOCKED(bench->store);
    struct save *save = catalog_find(live_catalog(bench->store), "w", false);
    const struct checkpoint *newest = checkpoint_newest(save);
    int64_t time = (int64_t)greatest(store_wall_time(bench->store), newest ? newest->time + 1 : 0);
    struct checkpoint model = {.kind = CHECKPOINT_AUTOMATIC,
                               .sequence = time,
                               .time = time,
                               .root = save->root,
                               .name = (char *)text};
    OK(catalog_add_checkpoint(live_catalog(bench->store), save, &model));
    bench->clock.now += 10 * MINUTE;
}

TEST(checkpoints_that_format_1_stamped_after_a_fast_clock_get_their_true_times)
{
    const int64_t errors[] = {17 * YEAR, HOUR};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        BENCH(0);
        struct name found;
        int64_t start = bench.clock.now;
        play_as_format_1(&bench, "before");
        remount(&bench, errors[i]);
        play_as_format_1(&bench, "during");
        clock_error = 0;
        play_as_format_1(&bench, "after");
        play_as_format_1(&bench, "ruined");
        bench_reopen_as_old(&bench);
        OK(checkpoint_at(bench.store, "w", start + 25 * MINUTE, &found, NULL));
        assert_string_equal(found.text, "after");
        OK(checkpoint_at(bench.store, "w", start + 5 * MINUTE, &found, NULL));
        assert_string_equal(found.text, "before");
        OK(checkpoint_at(bench.store, "w", bench.clock.now, &found, NULL));
        assert_string_equal(found.text, "ruined");
    }
}

TEST(what_a_load_replaced_stays_for_undelete_days_even_if_it_was_an_old_checkpoint)
{
    BENCH(0);
    struct name old = play(&bench, "old");
    struct name progress = play(&bench, "progress");
    pass(&bench, 20 * DAY);
    OK(save_load(bench.store, &(struct state){"w", old.text, NULL}, 0, &(struct loaded){0}, NULL));
    play(&bench, "thinned");
    play(&bench, "newest");
    keep_nothing(&bench);
    pass(&bench, 7 * DAY - HOUR);
    assert_int_equal(count_checkpoints(&bench), 3);
    char path[2 * NAME_MAX];
    snprintf(path, sizeof path, "w/.checkpoints/%s/a", progress.text);
    assert_holds(bench.store, path, view_of_string("progress"));
    pass(&bench, 2 * HOUR);
    assert_int_equal(count_checkpoints(&bench), 2);
}

TEST(a_dropped_checkpoint_can_be_undeleted_for_undelete_days)
{
    BENCH(0);
    struct name names[] = {play(&bench, "one"), play(&bench, "two")};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        OK(save_remove(bench.store, &(struct state){"w", names[i].text, NULL}, NULL));
    pass(&bench, 7 * DAY - HOUR);
    OK(checkpoint_undelete(bench.store, &(struct state){"w", names[0].text, NULL}, "back", NULL));
    assert_holds(bench.store, "w/.checkpoints/back/a", view_of_string("one"));
    pass(&bench, 2 * HOUR);
    FAILS(checkpoint_undelete(bench.store, &(struct state){"w", names[1].text, NULL}, NULL, NULL),
          ENOENT);
}

TEST(with_no_schedule_set_only_the_oldest_beyond_ten_thousand_go)
{
    BENCH(0);
    struct name first = play(&bench, "first");
    for (int i = 1; i < AUTOMATIC_CHECKPOINTS_MAX; i++)
        play(&bench, i % 2 ? "odd" : "even");
    pass(&bench, 2 * HOUR);
    assert_int_equal(count_checkpoints(&bench), AUTOMATIC_CHECKPOINTS_MAX);
    play(&bench, "one more");
    pass(&bench, 15 * MINUTE);
    assert_int_equal(count_checkpoints(&bench), AUTOMATIC_CHECKPOINTS_MAX);
    FAILS(checkpoint_pin(bench.store, &(struct state){"w", first.text, NULL}, NULL, NULL), ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(after_a_clock_jump_nothing_expires_until_an_hour_of_running_across_mounts),
        cmocka_unit_test(nothing_expires_for_an_hour_after_the_clock_jumps_while_mounted),
        cmocka_unit_test(
            a_removal_under_a_clock_at_1970_can_be_undeleted_for_a_week_after_its_correction),
        cmocka_unit_test(checkpoints_that_format_1_stamped_after_a_fast_clock_get_their_true_times),
        cmocka_unit_test(
            what_a_load_replaced_stays_for_undelete_days_even_if_it_was_an_old_checkpoint),
        cmocka_unit_test(a_dropped_checkpoint_can_be_undeleted_for_undelete_days),
        cmocka_unit_test(with_no_schedule_set_only_the_oldest_beyond_ten_thousand_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
