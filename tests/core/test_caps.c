/* What the daemon's own reclaim takes to keep a store within its limits, and what it leaves. */
#include "tests/core/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "core/live/parts.h"
#include "tests/core/support/streams.h"

#define AREA_MAX (4 * MIB)

static uint8_t area[AREA_MAX];

struct listener {
    struct observer observer;
    char log[64 * KIB];
};

static void record_line(struct observer *observer, const char *message)
{
    char *log = ((struct listener *)observer)->log;
    snprintf(log + strlen(log), sizeof((struct listener *)0)->log - strlen(log), "%s\n", message);
}

#define LISTENING_BENCH(...)                                                                       \
    struct listener listener = {.observer = {.warn = record_line, .inform = record_line}};         \
    BENCH(.observer = &listener.observer, __VA_ARGS__)

static size_t times_logged(const struct listener *listener, const char *text)
{
    size_t count = 0;
    for (const char *at = strstr(listener->log, text); at; at = strstr(at + 1, text))
        count++;
    return count;
}

/* Calls the store as a daemon would, each time that it asked to be. */
static void pass(struct bench *bench, int64_t time)
{
    int64_t end = bench->clock.now + time;
    for (unsigned turns = 0; turns < 100000; turns++) {
        struct reclaimed reclaimed;
        if (store_tidy_due(bench->store) <= bench->clock.now)
            OK(store_tidy(bench->store, NULL, &reclaimed, NULL));
        int64_t next = (int64_t)least(store_tick(bench->store), store_tidy_due(bench->store));
        if (next > bench->clock.now && bench->clock.now == end)
            return;
        bench->clock.now = (int64_t)greatest(bench->clock.now, least(next, end));
    }
    give_up("the store never comes to rest\n");
}

static void write_area(struct bench *bench, const char *save, const char *name, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "%s/%s", save, name);
    path_make(bench->store, save, S_IFDIR | 0755, NULL);
    OK(path_write(bench->store, path, (struct view){area, size}));
}

static void checkpoint(struct bench *bench, const char *save)
{
    OK(save_checkpoint(bench->store, save, NULL, CHECKPOINT_AUTOMATIC, &(struct name){""}, NULL));
    bench->clock.now += SECOND;
}

/* Each turn replaces the save's one area with bytes that share nothing, and takes a checkpoint. */
static void play(struct bench *bench, const char *save, unsigned turns, size_t size)
{
    for (unsigned turn = 0; turn < turns; turn++) {
        fill_noise(area, size, bench->clock.now);
        write_area(bench, save, "a", size);
        checkpoint(bench, save);
    }
}

/* Each turn changes a little in every chunk of the area. */
static void play_edits(struct bench *bench, const char *save, unsigned turns, size_t edit)
{
    for (unsigned turn = 0; turn < turns; turn++) {
        for (size_t at = 0; at < 256 * KIB; at += 4 * KIB)
            fill_noise(area + at, edit, bench->clock.now + at);
        write_area(bench, save, "a", 256 * KIB);
        checkpoint(bench, save);
    }
}

static size_t count_checkpoints(struct bench *bench, const char *save)
{
    AUTO(usage_report_free) struct usage_report report = {0};
    OK(usage_measure(bench->store, save, &report, NULL, NULL));
    return report.count - 1;
}

static int64_t oldest_checkpoint(struct bench *bench, const char *save)
{
    AUTO(usage_report_free) struct usage_report report = {0};
    OK(usage_measure(bench->store, save, &report, NULL, NULL));
    return report.items[0].time;
}

static void set_cap(struct bench *bench, const char *save, uint64_t cap)
{
    OK(setting_set(bench->store, save, SETTING_MAX_SIZE, cap, NULL));
    pass(bench, 2 * MINUTE);
}

static void compact(struct bench *bench)
{
    struct reclaimed reclaimed;
    OK(store_reclaim(bench->store, &(struct reclaim_options){.compact = true}, NULL, &reclaimed,
                     NULL));
}

static bool cap_is_unmet(struct bench *bench)
{
    AUTO(size_report_free) struct size_report report = {0};
    OK(store_size_report(bench->store, &report));
    return report.unmet.of_store || report.unmet.save_count;
}

TEST(a_cap_a_tenth_under_a_compacted_store_takes_about_a_tenth)
{
    LISTENING_BENCH();
    fill_text(area, 256 * KIB, 1);
    play_edits(&bench, "w", 40, 400);
    compact(&bench);
    uint64_t cap = sim_disk_size(bench.disk) / 10 * 9;
    int64_t oldest = oldest_checkpoint(&bench, "w");
    set_cap(&bench, NULL, cap);
    assert_in_range(sim_disk_size(bench.disk), cap / 20 * 19, cap);
    assert_in_range(count_checkpoints(&bench, "w"), 34, 36);
    assert_true(oldest_checkpoint(&bench, "w") > oldest);
    assert_true(times_logged(&listener, "over its max-size"));
    assert_false(cap_is_unmet(&bench));
    bench_close(&bench);
    bench_open(&bench);
    assert_int_equal(count_damage(bench.store, false), 0);
}

/* Each version is a zlib stream: some noise of its own, and then the same text as in all the
 * others.
 */
static void play_deflated(struct bench *bench, unsigned turns)
{
    const size_t own = 8 * KIB, common = 192 * KIB;
    fill_text(area + own, common, 0);
    for (unsigned turn = 1; turn <= turns; turn++) {
        AUTO_BYTES struct bytes packed = {0};
        fill_noise(area, own, turn);
        put_deflated(&packed, (struct view){area, own + common}, ZLIB_USUAL);
        OK(path_write(bench->store, "w/a", bytes_view(&packed)));
        checkpoint(bench, "w");
    }
}

TEST(a_cap_on_inflated_history_takes_at_most_one_checkpoint_too_many)
{
    const unsigned turns = 20;
    uint64_t sizes[2];
    for (size_t needed = 0; needed <= 8; needed += 4) {
        BENCH(0);
        play_deflated(&bench, needed ? turns : turns / 2);
        compact(&bench);
        sizes[needed > 0] = sim_disk_size(bench.disk);
        if (!needed)
            continue;
        uint64_t one = (sizes[1] - sizes[0]) / (turns / 2);
        set_cap(&bench, NULL, sizes[1] + parity_size(sizes[1]) - needed * one + one / 2);
        assert_in_range(count_checkpoints(&bench, "w"), turns - needed - 1, turns - needed);
    }
}

TEST(a_removed_save_goes_before_another_games_history)
{
    LISTENING_BENCH();
    play(&bench, "w", 20, 100);
    play(&bench, "small", 1, 100);
    play(&bench, "large", 1, 4 * MIB);
    OK(save_remove(bench.store, &(struct state){.save = "small"}, NULL));
    OK(save_remove(bench.store, &(struct state){.save = "large"}, NULL));
    set_cap(&bench, NULL, 3 * MIB);
    assert_in_range(sim_disk_size(bench.disk), 1, 64 * KIB);
    assert_int_equal(count_checkpoints(&bench, "w"), 20);
    FAILS(save_undelete(bench.store, "large", NULL, NULL), ENOENT);
    OK(save_undelete(bench.store, "small", NULL, NULL));
    assert_int_equal(times_logged(&listener, "the removed save 'large'"), 1);
}

TEST(a_cap_frees_orphans_before_any_checkpoint_or_removed_save)
{
    BENCH(0);
    play(&bench, "w", 3, 256 * KIB);
    play(&bench, "removed", 1, 256 * KIB);
    OK(save_remove(bench.store, &(struct state){.save = "removed"}, NULL));
    for (int turn = 0; turn < 4; turn++) {
        fill_noise(area, 64 * KIB, turn);
        write_area(&bench, "w", "scratch", 64 * KIB);
        OK(store_commit(bench.store, NULL));
    }
    set_cap(&bench, NULL, MIB + 192 * KIB);
    assert_in_range(sim_disk_size(bench.disk), MIB, MIB + 192 * KIB);
    assert_int_equal(count_checkpoints(&bench, "w"), 3);
    OK(save_undelete(bench.store, "removed", NULL, NULL));
}

TEST(a_removed_checkpoint_goes_before_one_that_is_listed)
{
    LISTENING_BENCH();
    play(&bench, "w", 3, 256 * KIB);
    fill_noise(area, MIB, 1);
    write_area(&bench, "w", "a", MIB);
    OK(save_checkpoint(bench.store, "w", "mistake", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    play(&bench, "w", 1, 256 * KIB);
    OK(save_remove(bench.store, &(struct state){"w", "mistake", NULL}, NULL));
    pass(&bench, HOUR);
    assert_true(sim_disk_size(bench.disk) > 2 * MIB);
    set_cap(&bench, NULL, MIB + MIB / 2);
    assert_in_range(sim_disk_size(bench.disk), MIB, MIB + MIB / 2);
    assert_int_equal(count_checkpoints(&bench, "w"), 4);
    assert_int_equal(times_logged(&listener, "the removed checkpoint 'mistake'"), 1);
}

TEST(a_cap_thins_the_largest_history_and_keeps_its_small_checkpoints)
{
    BENCH(0);
    play(&bench, "other", 6, 64 * KIB);
    play(&bench, "w", 10, 100);
    int64_t oldest = oldest_checkpoint(&bench, "w");
    play(&bench, "w", 6, 512 * KIB);
    set_cap(&bench, NULL, 2 * MIB + 768 * KIB);
    assert_in_range(sim_disk_size(bench.disk), 2 * MIB, 2 * MIB + 768 * KIB);
    assert_int_equal(count_checkpoints(&bench, "other"), 6);
    assert_int_equal(count_checkpoints(&bench, "w"), 14);
    assert_int_equal(oldest_checkpoint(&bench, "w"), oldest);
}

TEST(a_cap_that_cannot_be_met_takes_nothing_in_vain_and_says_so_once)
{
    LISTENING_BENCH();
    play(&bench, "w", 20, 100);
    play(&bench, "large", 1, 4 * MIB);
    set_cap(&bench, NULL, 3 * MIB);
    play(&bench, "w", 1, 100);
    pass(&bench, 3 * DAY);
    assert_int_equal(count_checkpoints(&bench, "w"), 21);
    assert_int_equal(times_logged(&listener, "cap cannot be met"), 1);
    bench_close(&bench);
    bench_open(&bench);
    assert_true(cap_is_unmet(&bench));
    set_cap(&bench, NULL, 5 * MIB);
    assert_false(cap_is_unmet(&bench));
}

TEST(a_cap_that_the_live_save_alone_exceeds_takes_no_history)
{
    BENCH(0);
    play(&bench, "w", 5, 512 * KIB);
    set_cap(&bench, NULL, 256 * KIB);
    assert_true(cap_is_unmet(&bench));
    assert_int_equal(count_checkpoints(&bench, "w"), 5);
}

TEST(a_cap_keeps_checkpoints_that_share_nearly_all_their_data_with_a_named_one)
{
    BENCH(0);
    fill_noise(area, 256 * KIB, 1);
    play_edits(&bench, "w", 12, 2);
    OK(save_checkpoint(bench.store, "w", "named", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    play(&bench, "w", 1, 2 * MIB);
    compact(&bench);
    size_t before = count_checkpoints(&bench, "w");
    set_cap(&bench, NULL, MIB);
    assert_true(cap_is_unmet(&bench));
    assert_int_equal(count_checkpoints(&bench, "w"), before);
}

TEST(a_cap_drops_shared_history_from_both_saves)
{
    BENCH(0);
    for (int turn = 0; turn < 8; turn++) {
        play(&bench, "w", 1, 256 * KIB);
        write_area(&bench, "twin", "a", 256 * KIB);
        checkpoint(&bench, "twin");
    }
    set_cap(&bench, NULL, MIB + MIB / 8);
    assert_in_range(sim_disk_size(bench.disk), MIB, MIB + MIB / 8);
    assert_int_equal(count_checkpoints(&bench, "w"), 4);
    assert_int_equal(count_checkpoints(&bench, "twin"), 4);
}

TEST(a_cap_can_thin_the_history_of_a_renamed_save)
{
    BENCH(0);
    play(&bench, "w", 8, 256 * KIB);
    OK(path_rename(bench.store, "w", "renamed", 0));
    set_cap(&bench, NULL, MIB + MIB / 8);
    assert_in_range(sim_disk_size(bench.disk), MIB, MIB + MIB / 8);
    assert_int_equal(count_checkpoints(&bench, "renamed"), 4);
}

TEST(a_saves_own_cap_bounds_that_save_alone)
{
    LISTENING_BENCH();
    play(&bench, "other", 8, 256 * KIB);
    play(&bench, "w", 8, 256 * KIB);
    set_cap(&bench, "w", MIB + MIB / 8);
    assert_int_equal(count_checkpoints(&bench, "w"), 4);
    assert_int_equal(count_checkpoints(&bench, "other"), 8);
    assert_in_range(sim_disk_size(bench.disk), 3 * MIB, 3 * MIB + MIB / 8);
    play(&bench, "w", 3, 256 * KIB);
    pass(&bench, 2 * MINUTE);
    assert_int_equal(count_checkpoints(&bench, "w"), 4);
    assert_false(cap_is_unmet(&bench));
    set_cap(&bench, "w", 128 * KIB);
    assert_int_equal(count_checkpoints(&bench, "w"), 4);
    assert_true(cap_is_unmet(&bench));
    assert_int_equal(times_logged(&listener, "cap cannot be met: the save 'w'"), 1);
}

static bool cap_has_thinned(struct bench *bench)
{
    AUTO(size_report_free) struct size_report report = {0};
    OK(store_size_report(bench->store, &report));
    return report.thinned.of_store || report.thinned.save_count;
}

static size_t count_older_than(struct bench *bench, const char *save, int64_t age)
{
    AUTO(usage_report_free) struct usage_report report = {0};
    OK(usage_measure(bench->store, save, &report, NULL, NULL));
    size_t count = 0;
    for (size_t i = 0; i + 1 < report.count; i++)
        count += report.items[i].time < store_wall_time(bench->store) - age;
    return count;
}

static void play_weekly(struct bench *bench, unsigned weeks)
{
    for (unsigned week = 0; week < weeks; week++) {
        play(bench, "w", 1, 64 * KIB);
        pass(bench, 7 * DAY);
    }
}

TEST(a_busy_minute_is_thinned_before_the_weeks_before_it)
{
    for (unsigned on_save = 0; on_save < 2; on_save++) {
        BENCH(0);
        play_weekly(&bench, 26);
        set_cap(&bench, on_save ? "w" : NULL, 3 * MIB);
        assert_false(cap_has_thinned(&bench));
        play(&bench, "w", 60, 64 * KIB);
        pass(&bench, 2 * MINUTE);
        assert_int_equal(count_older_than(&bench, "w", DAY), 26);
        assert_in_range(sim_disk_size(bench.disk), 3 * MIB / 10 * 9, 3 * MIB + MIB / 8);
        assert_true(cap_has_thinned(&bench));
        set_cap(&bench, on_save ? "w" : NULL, 4 * MIB);
        assert_false(cap_has_thinned(&bench));
    }
}

TEST(a_cap_that_takes_most_of_a_year_leaves_some_of_every_age)
{
    BENCH(0);
    play_weekly(&bench, 52);
    set_cap(&bench, NULL, MIB);
    size_t before = 0;
    static const int64_t days[] = {270, 180, 90, 30, 0};
    for (size_t i = 0; i < COUNT_OF(days); i++) {
        assert_true(count_older_than(&bench, "w", days[i] * DAY) > before);
        before = count_older_than(&bench, "w", days[i] * DAY);
    }
}

/* Leaves the store to its scheduler. */
static void work_for(struct bench *bench, int64_t time)
{
    int64_t end = bench->clock.now + time;
    for (unsigned turns = 0; turns < 100000; turns++) {
        int64_t next = store_work(bench->store);
        if (next > bench->clock.now && bench->clock.now == end)
            return;
        bench->clock.now = (int64_t)greatest(bench->clock.now, least(next, end));
    }
    give_up("the store never comes to rest\n");
}

/* Text, which shrinks to well under what a write makes of it. */
static void play_text(struct bench *bench, unsigned turns)
{
    for (unsigned turn = 0; turn < turns; turn++) {
        fill_text(area, 64 * KIB, turn);
        write_area(bench, "w", "a", 64 * KIB);
        checkpoint(bench, "w");
    }
    OK(store_commit(bench->store, NULL));
}

TEST(a_cap_takes_nothing_that_fits_once_it_is_shrunk)
{
    for (unsigned variant = 0; variant < 2; variant++) {
        BENCH(0);
        play_text(&bench, 12);
        uint64_t cap = sim_disk_size(bench.disk) / 10 * 8;
        OK(setting_set(bench.store, variant ? "w" : NULL, SETTING_MAX_SIZE, cap, NULL));
        work_for(&bench, 2 * MINUTE);
        assert_int_equal(count_checkpoints(&bench, "w"), 12);
        assert_in_range(sim_disk_size(bench.disk), 1, cap);
    }
}

TEST(a_cap_drops_checkpoints_when_shrinking_is_not_enough)
{
    BENCH(0);
    play(&bench, "w", 8, 256 * KIB);
    OK(setting_set(bench.store, NULL, SETTING_MAX_SIZE, MIB + MIB / 8, NULL));
    work_for(&bench, 2 * MINUTE);
    assert_int_equal(count_checkpoints(&bench, "w"), 4);
    assert_in_range(sim_disk_size(bench.disk), MIB, MIB + MIB / 8);
}

static int nearly_full_disk(struct disk *disk, struct statvfs *space)
{
    (void)disk;
    *space = (struct statvfs){.f_frsize = KIB, .f_blocks = MIB, .f_bavail = 1};
    return 0;
}

TEST(shrinking_that_finds_no_room_says_so_once)
{
    LISTENING_BENCH();
    bench.disk->disk.space = nearly_full_disk;
    for (unsigned evening = 0; evening < 2; evening++) {
        play_text(&bench, 4);
        work_for(&bench, HOUR);
    }
    assert_int_equal(times_logged(&listener, "shrinking waits for room"), 1);
}

TEST(a_reclaim_does_not_copy_a_large_world_for_a_little_garbage)
{
    BENCH(.pack_limit = 4 * MIB);
    for (unsigned turn = 0; turn < 24; turn++) {
        fill_noise(area, 4 * MIB, turn);
        char name[16];
        snprintf(name, sizeof name, "region%u", turn);
        write_area(&bench, "w", name, 4 * MIB);
        fill_noise(area, 8 * KIB, 100 + turn);
        write_area(&bench, "w", "level", 8 * KIB);
        OK(store_commit(bench.store, NULL));
    }
    AUTO_ARRAY struct pack_summaries before = {0};
    AUTO_ARRAY struct pack_summaries after = {0};
    struct reclaimed reclaimed;
    OK(packs_list(store_packs(bench.store), &before));
    OK(store_reclaim(bench.store, &(struct reclaim_options){0}, NULL, &reclaimed, NULL));
    OK(packs_list(store_packs(bench.store), &after));
    size_t count = before.count;
    uint32_t last_old = before.items[count - 1].id;
    uint64_t copied = 0;
    for (size_t i = 0; i < after.count; i++)
        if (after.items[i].id > last_old)
            copied += after.items[i].size;
    assert_in_range(copied, 1, 40 * MIB);
}

static int small_disk(struct disk *disk, struct statvfs *space)
{
    (void)disk;
    *space = (struct statvfs){.f_frsize = MIB, .f_blocks = 20, .f_bavail = 10};
    return 0;
}

TEST(history_over_a_tenth_of_the_disk_is_thinned_by_the_schedule_only_as_far_as_needed)
{
    LISTENING_BENCH();
    bench.disk->disk.space = small_disk;
    play(&bench, "scheduled", 24, 125 * KIB);
    OK(setting_set(bench.store, "scheduled", SETTING_KEEP_ALL, SETTING_UNLIMITED, NULL));
    play(&bench, "small", 12, 125 * KIB);
    play(&bench, "w", 24, 125 * KIB);
    pass(&bench, 30 * MINUTE);
    assert_int_equal(count_checkpoints(&bench, "w"), 24);
    pass(&bench, 3 * HOUR);
    /* Sixteen old ones fit in 2 MiB, and the newest is the save itself. */
    assert_int_equal(count_checkpoints(&bench, "w"), 17);
    assert_int_equal(count_checkpoints(&bench, "small"), 12);
    assert_int_equal(count_checkpoints(&bench, "scheduled"), 24);
    assert_true(times_logged(&listener, "its history was over the limit of 2.0 MiB"));
}

TEST(replaced_quicksaves_count_as_history_and_go_first)
{
    LISTENING_BENCH();
    bench.disk->disk.space = small_disk;
    play(&bench, "w", 4, 125 * KIB);
    for (int turn = 0; turn < 30; turn++) {
        fill_noise(area, 125 * KIB, turn);
        write_area(&bench, "w", "a", 125 * KIB);
        OK(save_checkpoint_over(bench.store, "w", "quick", NULL));
        bench.clock.now += SECOND;
    }
    pass(&bench, 30 * MINUTE);
    assert_in_range(sim_disk_size(bench.disk), 2 * MIB, 2 * MIB + 384 * KIB);
    assert_int_equal(count_checkpoints(&bench, "w"), 5);
    assert_in_range(times_logged(&listener, "the removed checkpoint 'quick'"), 16, 18);
}

/* Returns the largest that the store was between saves. */
static uint64_t never_rest(struct bench *bench, unsigned turns, size_t size, bool checkpoints)
{
    uint64_t largest = 0;
    for (unsigned turn = 0; turn < turns; turn++) {
        fill_noise(area, size, bench->clock.now);
        write_area(bench, "w", "a", size);
        if (checkpoints)
            checkpoint(bench, "w");
        OK(store_commit(bench->store, NULL));
        largest = greatest(largest, sim_disk_size(bench->disk));
        pass(bench, SECOND);
    }
    return largest;
}

TEST(a_store_that_never_rests_stays_near_its_cap_and_keeps_the_history_that_fits)
{
    BENCH(0);
    set_cap(&bench, NULL, 4 * MIB);
    assert_in_range(never_rest(&bench, 100, 128 * KIB, false), 4 * MIB, 5 * MIB);
    assert_in_range(never_rest(&bench, 100, 128 * KIB, true), 4 * MIB, 5 * MIB);
    assert_in_range(count_checkpoints(&bench, "w"), 30, 34);
}

TEST(a_store_that_never_rests_and_has_no_cap_keeps_few_orphans)
{
    BENCH(0);
    assert_in_range(never_rest(&bench, 40, 2 * MIB, false), 16 * MIB, 40 * MIB);
}

static int (*reserve_freely)(struct disk *, uint64_t);
static uint64_t reserve_limit;

static int reserve_within_limit(struct disk *disk, uint64_t size)
{
    return size > reserve_limit ? -ENOSPC : reserve_freely(disk, size);
}

TEST(a_write_that_has_found_room_is_not_refused_because_a_sweep_borrows_it)
{
    BENCH(0);
    struct reserve *reserve = store_reserve(bench.store);
    struct view data = {area, 8 * KIB};
    assert_int_not_equal(store_pressure(bench.store, data.size), PRESSURE_FULL);
    assert_true(reserve_draw(reserve, reserve->floor / 2));
    reserve_freely = bench.disk->disk.reserve;
    bench.disk->disk.reserve = reserve_within_limit;
    reserve_limit = reserve->held;
    OK(path_write(bench.store, "w/promised", data));

    assert_int_equal(store_pressure(bench.store, data.size), PRESSURE_FULL);
    FAILS(path_write(bench.store, "w/next", data), ENOSPC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_that_has_found_room_is_not_refused_because_a_sweep_borrows_it),
        cmocka_unit_test(a_cap_on_inflated_history_takes_at_most_one_checkpoint_too_many),
        cmocka_unit_test(a_cap_a_tenth_under_a_compacted_store_takes_about_a_tenth),
        cmocka_unit_test(a_removed_save_goes_before_another_games_history),
        cmocka_unit_test(a_cap_frees_orphans_before_any_checkpoint_or_removed_save),
        cmocka_unit_test(a_removed_checkpoint_goes_before_one_that_is_listed),
        cmocka_unit_test(a_cap_thins_the_largest_history_and_keeps_its_small_checkpoints),
        cmocka_unit_test(a_cap_that_cannot_be_met_takes_nothing_in_vain_and_says_so_once),
        cmocka_unit_test(a_cap_keeps_checkpoints_that_share_nearly_all_their_data_with_a_named_one),
        cmocka_unit_test(a_cap_that_the_live_save_alone_exceeds_takes_no_history),
        cmocka_unit_test(replaced_quicksaves_count_as_history_and_go_first),
        cmocka_unit_test(a_cap_drops_shared_history_from_both_saves),
        cmocka_unit_test(a_cap_can_thin_the_history_of_a_renamed_save),
        cmocka_unit_test(a_saves_own_cap_bounds_that_save_alone),
        cmocka_unit_test(a_busy_minute_is_thinned_before_the_weeks_before_it),
        cmocka_unit_test(a_cap_that_takes_most_of_a_year_leaves_some_of_every_age),
        cmocka_unit_test(a_cap_takes_nothing_that_fits_once_it_is_shrunk),
        cmocka_unit_test(a_cap_drops_checkpoints_when_shrinking_is_not_enough),
        cmocka_unit_test(shrinking_that_finds_no_room_says_so_once),
        cmocka_unit_test(a_reclaim_does_not_copy_a_large_world_for_a_little_garbage),
        cmocka_unit_test(
            history_over_a_tenth_of_the_disk_is_thinned_by_the_schedule_only_as_far_as_needed),
        cmocka_unit_test(
            a_store_that_never_rests_stays_near_its_cap_and_keeps_the_history_that_fits),
        cmocka_unit_test(a_store_that_never_rests_and_has_no_cap_keeps_few_orphans)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
