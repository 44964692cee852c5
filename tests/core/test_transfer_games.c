/* Which save is which between machines, whose it becomes, and how a conflict ends. */
#include "tests/core/support/shorthand.h"

#include <stdio.h>

#include "core/saves/copies.h"
#include "core/saves/migration.h"
#include "core/saves/replicas.h"
#include "tests/core/support/old_store.h"
#include "tests/core/support/sim_remote.h"

#define OTHER_UID 4321

/* Two machines that share "w" through a remote. */
#define PAIR()                                                                                     \
    BENCH(0);                                                                                      \
    MACHINE(other);                                                                                \
    AUTO_DISK struct sim_disk *remote = sim_disk_new();                                            \
    play(&bench, 0, 0);                                                                            \
    OK(sim_push(bench.store, remote, "desktop"));                                                  \
    OK(sim_pull(other.store, remote))

static void play(struct bench *bench, unsigned turn, unsigned player)
{
    bench->clock.now += MINUTE * (1 + player) + player;
    OK(play_turn(bench->store, "w", turn, player));
}

static void add_game(struct bench *bench, const char *save, const char *identity, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/slot", save);
    OK(path_make(bench->store, save, S_IFDIR | 0755, NULL));
    write_text(bench->store, path, text);
    if (identity)
        OK(property_set(bench->store, save, IDENTITY_KEY, view_of_string(identity), NULL));
}

static void assert_text(struct bench *bench, const char *path, const char *text)
{
    assert_holds(bench->store, path, view_of_string(text));
}

static bool exists(struct bench *bench, const char *path)
{
    return path_stat(bench->store, path, &(struct stat){0}) == 0;
}

static size_t conflict_count(struct bench *bench)
{
    struct conflicts conflicts = {0};
    OK(conflicts_list(bench->store, &conflicts));
    free(conflicts.items);
    return conflicts.count;
}

static void sync_with(struct bench *bench, struct sim_disk *remote, const char *machine)
{
    TRANSFER(pull, .remote = remote, .is_sync = true);
    bench->clock.now += MINUTE;
    OK(sim_transfer_run(&pull, bench->store, TRANSFER_PULL));
    OK(sim_push(bench->store, remote, machine));
}

/* Leaves each machine with its own "w", and with a copy of the other's. */
static void diverge(struct bench *desktop, struct bench *deck, struct sim_disk *remote)
{
    write_text(desktop->store, "w/slot", "desktop");
    write_text(deck->store, "w/slot", "deck");
    sync_with(desktop, remote, "desktop");
    sync_with(deck, remote, "deck");
    sync_with(desktop, remote, "desktop");
    assert_int_equal(conflict_count(desktop) + conflict_count(deck), 2);
}

/* Resolves the machine's one conflict. Returns the checkpoint that holds the other side. */
static struct name resolve(struct bench *bench, enum side side)
{
    struct conflicts conflicts = {0};
    struct name kept;
    OK(conflicts_list(bench->store, &conflicts));
    assert_int_equal(conflicts.count, 1);
    OK(conflict_resolve(bench->store, conflicts.items, side, "here", &kept, NULL));
    free(conflicts.items);
    return kept;
}

TEST(one_game_on_two_machines_is_one_save_and_two_games_stay_apart)
{
    BENCH(0);
    MACHINE(deck);
    MACHINE(third);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    add_game(&bench, "saves", "racer", "lap 1");
    add_game(&bench, "saves-2", "quest", "level 1");
    add_game(&deck, "saves", "quest", "level 1");
    for (unsigned round = 0; round < 2; round++) {
        sync_with(&bench, remote, "desktop");
        sync_with(&deck, remote, "deck");
    }
    write_text(deck.store, "saves/slot", "level 2");
    sync_with(&deck, remote, "deck");
    sync_with(&bench, remote, "desktop");
    sync_with(&third, remote, "third");
    assert_text(&bench, "saves/slot", "lap 1");
    assert_text(&bench, "saves-2/slot", "level 2");
    assert_text(&deck, "saves-2/slot", "lap 1");
    assert_text(&third, "saves/slot", "lap 1");
    assert_text(&third, "saves-2/slot", "level 2");
    assert_int_equal(conflict_count(&bench) + conflict_count(&deck) + conflict_count(&third), 0);
}

TEST(a_save_with_no_identity_goes_by_its_name_and_may_gain_one)
{
    PAIR();
    OK(property_set(bench.store, "w", IDENTITY_KEY, view_of_string("quest"), NULL));
    play(&bench, 1, 0);
    assert_int_equal(sim_push(bench.store, remote, "desktop"), TRANSFER_UPDATED);
    assert_int_equal(sim_pull(other.store, remote), TRANSFER_UPDATED);
    AUTO_BYTES struct bytes identity = {0};
    OK(property_get(other.store, "w", IDENTITY_KEY, &identity));
    assert_int_equal(view_compare(bytes_view(&identity), view_of_string("quest")), 0);
}

TEST(a_shared_save_stays_one_though_each_machine_gives_it_another_identity)
{
    PAIR();
    OK(property_set(bench.store, "w", IDENTITY_KEY, view_of_string("at one path"), NULL));
    OK(property_set(other.store, "w", IDENTITY_KEY, view_of_string("at another"), NULL));
    write_text(bench.store, "w/slot", "desktop");
    sync_with(&bench, remote, "desktop");
    sync_with(&other, remote, "deck");
    assert_text(&other, "w/slot", "desktop");
    write_text(other.store, "w/slot", "deck");
    sync_with(&other, remote, "deck");
    sync_with(&bench, remote, "desktop");
    assert_text(&bench, "w/slot", "deck");
    assert_false(exists(&bench, "w-2"));
    assert_false(exists(&other, "w-2"));
}

TEST(a_plain_save_is_not_taken_for_a_game_that_has_its_name_elsewhere)
{
    BENCH(0);
    MACHINE(deck);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    add_game(&bench, "saves", "racer", "lap 1");
    add_game(&deck, "racer", "racer", "lap 1");
    add_game(&deck, "saves", NULL, "notes");
    for (unsigned round = 0; round < 3; round++) {
        sync_with(&bench, remote, "desktop");
        sync_with(&deck, remote, "deck");
    }
    assert_text(&bench, "saves/slot", "lap 1");
    assert_text(&bench, "saves-2/slot", "notes");
    assert_false(exists(&bench, "saves-3"));
    assert_int_equal(conflict_count(&bench) + conflict_count(&deck), 0);
}

TEST(resolving_on_one_machine_settles_a_conflict_on_both)
{
    for (enum side side = SIDE_HERE; side <= SIDE_THERE; side++) {
        PAIR();
        diverge(&bench, &other, remote);

        struct name kept = resolve(&other, side);
        char loser[PATH_MAX];
        snprintf(loser, sizeof loser, "w/" CHECKPOINTS_NAME "/%s/slot", kept.text);
        struct bench *machines[] = {&other, &bench, &other, &bench};
        for (size_t i = 0; i < COUNT_OF(machines); i++) {
            sync_with(machines[i], remote, "either");
            assert_int_equal(conflict_count(machines[i]), 0);
            assert_false(exists(machines[i], "w.from-desktop") ||
                         exists(machines[i], "w.from-deck"));
            assert_text(machines[i], "w/slot", side == SIDE_HERE ? "deck" : "desktop");
            assert_text(machines[i], loser, side == SIDE_HERE ? "desktop" : "deck");
        }
    }
}

TEST(two_machines_that_resolve_differently_have_a_new_conflict)
{
    PAIR();
    diverge(&bench, &other, remote);
    resolve(&bench, SIDE_HERE);
    resolve(&other, SIDE_HERE);
    sync_with(&bench, remote, "desktop");
    sync_with(&other, remote, "deck");
    sync_with(&bench, remote, "desktop");
    assert_text(&bench, "w/slot", "desktop");
    assert_int_equal(conflict_count(&bench) + conflict_count(&other), 2);
}

/* Format 1 marked a copy by its name alone. */
static void make_copy_old(struct bench *bench, const char *copy)
{
    OK(property_set(bench->store, copy, COPY_PROPERTY, (struct view){0}, NULL));
    bench_reopen_as_old(bench);
}

TEST(a_conflict_from_format_1_can_be_resolved_and_stays_so_after_a_prune)
{
    for (unsigned pushes_first = 0; pushes_first < 2; pushes_first++) {
        PAIR();
        diverge(&bench, &other, remote);
        make_copy_old(&bench, "w.from-deck");
        make_copy_old(&other, "w.from-desktop");
        sync_with(&other, remote, "deck");
        resolve(&other, SIDE_HERE);
        sync_with(&other, remote, "deck");
        OK(sim_prune(other.store, remote));
        if (pushes_first)
            OK(sim_push(bench.store, remote, "desktop"));

        MACHINE(fresh);
        struct bench *machines[] = {&bench, &other, &fresh, &bench};
        for (size_t i = 0; i < COUNT_OF(machines); i++) {
            sync_with(machines[i], remote, "either");
            assert_int_equal(conflict_count(machines[i]), 0);
            assert_false(exists(machines[i], "w.from-desktop"));
            assert_false(exists(machines[i], "w.from-deck"));
            assert_text(machines[i], "w/slot", "deck");
        }
    }
}

enum keeping {
    KEPT_BY_PLAYING,
    KEPT_BY_RENAMING,
    KEPT_BY_UNDELETING,
    KEEPINGS
};

/* Its name still looks like that of a copy of format 1. */
static void check_kept_copy(enum keeping keeping, bool prunes)
{
    PAIR();
    diverge(&bench, &other, remote);
    const char *name = keeping == KEPT_BY_RENAMING ? "w.from-deck-kept" : "w.from-deck";
    if (keeping == KEPT_BY_PLAYING)
        write_text(bench.store, "w.from-deck/more", "played on");
    if (keeping == KEPT_BY_RENAMING)
        OK(path_rename(bench.store, "w.from-deck", name, 0));

    resolve(&other, SIDE_THERE);
    sync_with(&other, remote, "deck");
    if (prunes)
        OK(sim_prune(other.store, remote));
    OK(sim_pull(bench.store, remote));
    if (keeping == KEPT_BY_UNDELETING)
        OK(save_undelete(bench.store, name, NULL, NULL));

    bench_reopen_as_old(&bench);
    char slot[PATH_MAX];
    snprintf(slot, sizeof slot, "%s/slot", name);
    struct bench *machines[] = {&bench, &other, &bench, &other};
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        sync_with(machines[i], remote, "either");
        assert_int_equal(conflict_count(machines[i]), 0);
        assert_text(machines[i], slot, "deck");
        assert_text(machines[i], "w/slot", "desktop");
    }
}

TEST(a_copy_that_outlasts_its_conflict_is_a_save_like_any_other)
{
    for (enum keeping keeping = 0; keeping < KEEPINGS; keeping++) {
        check_kept_copy(keeping, false);
        check_kept_copy(keeping, true);
    }
}

TEST(writing_the_same_bytes_again_is_no_conflict)
{
    PAIR();
    write_text(bench.store, "w/slot", "same");
    other.clock.now += HOUR;
    write_text(other.store, "w/slot", "same");
    sync_with(&bench, remote, "desktop");
    sync_with(&other, remote, "deck");
    sync_with(&bench, remote, "desktop");

    /* Nor is it against real progress, whichever of the two is pushed first. */
    for (unsigned turn = 0; turn < 2; turn++) {
        const char *progress = turn ? "further" : "far";
        write_text(other.store, "w/slot", turn ? "far" : "same");
        write_text(bench.store, "w/slot", progress);
        sync_with(turn ? &other : &bench, remote, "first");
        sync_with(turn ? &bench : &other, remote, "second");
        sync_with(&other, remote, "deck");
        sync_with(&bench, remote, "desktop");
        assert_text(&other, "w/slot", progress);
        assert_text(&bench, "w/slot", progress);
        assert_int_equal(conflict_count(&bench) + conflict_count(&other), 0);
    }
}

TEST(a_replaced_checkpoint_gives_up_its_name_everywhere)
{
    PAIR();
    for (unsigned turn = 0; turn < 3; turn++) {
        const char *text = (const char *[]){"one", "two", "three"}[turn];
        write_text(bench.store, "w/slot", text);
        OK(save_checkpoint_over(bench.store, "w", "quick", NULL));
        sync_with(&bench, remote, "desktop");
        MACHINE(fresh);
        struct bench *machines[] = {&other, &fresh, &bench};
        for (size_t i = 0; i < COUNT_OF(machines); i++) {
            OK(sim_pull(machines[i]->store, remote));
            assert_text(machines[i], "w/.checkpoints/quick/slot", text);
            assert_false(exists(machines[i], "w/.checkpoints/quick~1"));
        }
    }
}

TEST(two_machines_that_give_a_checkpoint_one_name_keep_both)
{
    PAIR();
    other.clock.now += HOUR;
    OK(save_checkpoint_over(bench.store, "w", "boss", NULL));
    OK(save_checkpoint_over(other.store, "w", "boss", NULL));
    OK(sim_push(other.store, remote, "deck"));
    sync_with(&bench, remote, "desktop");
    assert_true(exists(&bench, "w/.checkpoints/boss") && exists(&bench, "w/.checkpoints/boss~1"));
}

TEST(a_pull_does_not_bring_back_what_was_removed_here)
{
    PAIR();
    OK(save_remove(other.store, &(struct state){"w", "c0", NULL}, NULL));
    assert_int_equal(sim_pull(other.store, remote), TRANSFER_UNCHANGED);
    assert_false(exists(&other, "w/.checkpoints/c0"));

    add_game(&other, "another", NULL, "text");
    OK(save_remove(other.store, &(struct state){.save = "w"}, NULL));
    sync_with(&other, remote, "deck");
    assert_false(exists(&other, "w"));
    play(&bench, 1, 0);
    sync_with(&bench, remote, "desktop");
    sync_with(&other, remote, "deck");
    assert_true(exists(&other, "w/new-1"));
}

static void assert_owner(struct bench *bench, uid_t uid)
{
    static const char *const paths[] = {"w", "w/text", "w/deep/er/file", "w/.checkpoints/c0/text",
                                        "w/.checkpoints/c1/deep/er"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        OK(path_stat(bench->store, paths[i], &status));
        assert_int_equal(status.st_uid, uid);
    }
    assert_int_equal(count_damage(bench->store, false), 0);
}

static void make_deep(struct bench *bench)
{
    OK(path_make(bench->store, "w/deep", S_IFDIR | 0700, NULL));
    OK(path_make(bench->store, "w/deep/er", S_IFDIR | 0700, NULL));
    write_text(bench->store, "w/deep/er/file", "text");
    play(bench, 1, 0);
}

TEST(what_a_user_pulls_is_theirs_and_old_data_is_not_fetched_again)
{
    BENCH(0);
    MACHINE(other);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    play(&bench, 0, 0);
    make_deep(&bench);
    for (unsigned turn = 2; turn < 6; turn++) {
        if (turn == 3)
            OK(path_remove(bench.store, "w/new-2", false));
        play(&bench, turn, 0);
        OK(sim_push(bench.store, remote, "desktop"));
        TRANSFER(pull, .remote = remote, .uid = OTHER_UID);
        OK(sim_transfer_run(&pull, other.store, TRANSFER_PULL));
        assert_owner(&other, OTHER_UID);
        assert_int_equal(exists(&other, "w/new-2"), turn == 2);
        assert_true(turn == 2 || pull.driver.bytes < 10 * KIB);
        uint64_t size = sim_disk_size(remote);
        assert_int_equal(sim_push(other.store, remote, "deck"), TRANSFER_UNCHANGED);
        assert_int_equal(sim_disk_size(remote), size);
        OK(store_reclaim(other.store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0},
                         NULL));
    }
}

TEST(a_save_that_was_pulled_with_another_uid_is_mended)
{
    PAIR();
    make_deep(&bench);
    OK(sim_push(bench.store, remote, "desktop"));
    OK(sim_pull(other.store, remote));
    bench_reopen_as_old(&other);
    OK(saves_mend_owners(other.store, OTHER_UID, OTHER_UID, NULL));
    assert_false(migration_owes(other.store, MIGRATE_OWNERS));
    assert_owner(&other, OTHER_UID);
    assert_int_equal(sim_push(other.store, remote, "deck"), TRANSFER_UNCHANGED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_game_on_two_machines_is_one_save_and_two_games_stay_apart),
        cmocka_unit_test(a_save_with_no_identity_goes_by_its_name_and_may_gain_one),
        cmocka_unit_test(a_shared_save_stays_one_though_each_machine_gives_it_another_identity),
        cmocka_unit_test(a_plain_save_is_not_taken_for_a_game_that_has_its_name_elsewhere),
        cmocka_unit_test(resolving_on_one_machine_settles_a_conflict_on_both),
        cmocka_unit_test(two_machines_that_resolve_differently_have_a_new_conflict),
        cmocka_unit_test(a_conflict_from_format_1_can_be_resolved_and_stays_so_after_a_prune),
        cmocka_unit_test(a_copy_that_outlasts_its_conflict_is_a_save_like_any_other),
        cmocka_unit_test(writing_the_same_bytes_again_is_no_conflict),
        cmocka_unit_test(a_replaced_checkpoint_gives_up_its_name_everywhere),
        cmocka_unit_test(two_machines_that_give_a_checkpoint_one_name_keep_both),
        cmocka_unit_test(a_pull_does_not_bring_back_what_was_removed_here),
        cmocka_unit_test(what_a_user_pulls_is_theirs_and_old_data_is_not_fetched_again),
        cmocka_unit_test(a_save_that_was_pulled_with_another_uid_is_mended)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
