/* Push, pull and healing between stores on simulated disks. */
#include "tests/core/support/shorthand.h"

#include "tests/core/support/sim_remote.h"
#include "tests/core/support/workload.h"

static void play(struct bench *bench, unsigned turn, unsigned player)
{
    bench->clock.now += MINUTE;
    OK(play_turn(bench->store, "w", turn, player));
}

/* The name of the object with that suffix that is largest. */
static struct name largest(const struct sim_disk *disk, const char *suffix)
{
    struct name found = {0};
    size_t most = 0;
    for (size_t i = 0; i < sim_disk_count(disk); i++) {
        const char *name = sim_disk_name(disk, i);
        if (strstr(name, suffix) && sim_disk_file(disk, name)->size > most) {
            most = sim_disk_file(disk, name)->size;
            memcpy(found.text, name, strlen(name) + 1);
        }
    }
    assert_true(most > 0);
    return found;
}

static void flip_middle(struct sim_disk *disk, const char *suffix)
{
    struct bytes *file = sim_disk_file(disk, largest(disk, suffix).text);
    file->data[file->size / 2] ^= 1;
}

TEST(whatever_a_workload_leaves_arrives_whole)
{
    static struct workload workload;
    for (uint64_t seed = 1; seed <= setting_or("ROUNDS", 10); seed++) {
        OK(workload_begin(&workload, seed, 20 * KIB, NULL));
        while (workload.steps < 150)
            OK(workload_step(&workload));
        OK(workload_close(&workload));
        OK(workload_open(&workload, workload.disk, &workload.store));
        OK(path_make(workload.store, "one-at-least", S_IFDIR | 0755, NULL));
        uint64_t expected;
        OK(store_digest(workload.store, &expected));

        AUTO_DISK struct sim_disk *remote = sim_disk_new();
        MACHINE(there);
        OK(sim_push(workload.store, remote, "here"));
        OK(sim_pull(there.store, remote));
        if (digest_of(there.store) != expected || count_damage(there.store, false))
            give_up("seed %lu did not arrive whole\n", (unsigned long)seed);
        workload_free(&workload);
    }
}

TEST(a_save_goes_back_and_forth_and_only_changes_move)
{
    BENCH(0);
    MACHINE(other);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    struct bench *machines[] = {&bench, &other};
    for (unsigned turn = 0; turn < 6; turn++) {
        struct bench *here = machines[turn % 2], *there = machines[1 - turn % 2];
        int expected = turn ? TRANSFER_UPDATED : TRANSFER_CREATED;
        uint64_t before = sim_disk_size(remote);
        play(here, turn, 0);
        assert_int_equal(sim_push(here->store, remote, "here"), expected);
        assert_true(turn == 0 || sim_disk_size(remote) - before < 6 * KIB);
        assert_int_equal(sim_push(here->store, remote, "here"), TRANSFER_UNCHANGED);
        assert_int_equal(sim_pull(there->store, remote), expected);
        assert_int_equal(sim_pull(there->store, remote), TRANSFER_UNCHANGED);
        assert_int_equal(digest_of(there->store), digest_of(here->store));
        there->clock.now = here->clock.now;
    }
    MACHINE(third);
    OK(sim_pull(third.store, remote));
    assert_int_equal(digest_of(third.store), digest_of(bench.store));
}

TEST(a_machine_that_is_behind_is_told_and_one_that_diverged_keeps_both_states)
{
    BENCH(0);
    MACHINE(other);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    play(&bench, 0, 0);
    OK(sim_push(bench.store, remote, "desktop"));
    OK(sim_pull(other.store, remote));
    play(&bench, 1, 0);
    OK(sim_push(bench.store, remote, "desktop"));
    assert_int_equal(sim_push(other.store, remote, "laptop"), TRANSFER_BEHIND);

    other.clock.now += HOUR;
    play(&other, 1, 1);
    AUTO_BYTES struct bytes desktop = {0}, laptop = {0};
    OK(path_read(bench.store, "w/noise", &desktop));
    OK(path_read(other.store, "w/noise", &laptop));
    assert_int_equal(sim_push(other.store, remote, "laptop"), TRANSFER_DIVERGED);
    OK(sim_pull(other.store, remote));
    OK(sim_pull(bench.store, remote));
    assert_holds(other.store, "w/noise", bytes_view(&laptop));
    assert_holds(other.store, "w.from-desktop/noise", bytes_view(&desktop));
    assert_holds(bench.store, "w/noise", bytes_view(&desktop));
    assert_holds(bench.store, "w.from-laptop/noise", bytes_view(&laptop));

    /* Neither copies the other's copy. */
    uint64_t settled = digest_of(other.store);
    OK(sim_push(bench.store, remote, "desktop"));
    OK(sim_pull(other.store, remote));
    assert_int_equal(digest_of(other.store), settled);
}

TEST(a_checkpoint_that_is_pinned_on_one_machine_is_pinned_on_the_other)
{
    BENCH(0);
    MACHINE(other);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    struct name automatic;
    OK(path_write(bench.store, "w/area", view_of_string("worth keeping")));
    OK(save_checkpoint(bench.store, "w", NULL, CHECKPOINT_AUTOMATIC, &automatic, NULL));
    OK(sim_push(bench.store, remote, "here"));
    OK(sim_pull(other.store, remote));
    OK(checkpoint_pin(bench.store, &(struct state){"w", automatic.text, NULL}, "kept", NULL));
    bench.clock.now += MINUTE;
    assert_int_equal(sim_push(bench.store, remote, "here"), TRANSFER_UPDATED);
    assert_int_equal(sim_pull(other.store, remote), TRANSFER_UPDATED);

    AUTO_BYTES struct bytes names = {0};
    OK(path_list(other.store, "w/" CHECKPOINTS_NAME, &names));
    assert_int_equal(names.size, sizeof "kept");
    assert_holds(other.store, "w/.checkpoints/kept/area", view_of_string("worth keeping"));
}

TEST(a_named_save_moves_alone_and_a_wrong_name_is_refused)
{
    BENCH(0);
    MACHINE(other);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    TRANSFER(from_nothing, .remote = remote);
    FAILS(sim_transfer_run(&from_nothing, other.store, TRANSFER_PULL), ENOENT);
    assert_non_null(strstr(from_nothing.fault.text, "holds no saves"));

    OK(path_make(bench.store, "private", S_IFDIR | 0755, NULL));
    TRANSFER(push, .remote = remote, .save = "w");
    OK(sim_transfer_run(&push, bench.store, TRANSFER_PUSH));
    TRANSFER(wrong, .remote = remote, .save = "private");
    FAILS(sim_transfer_run(&wrong, other.store, TRANSFER_PULL), ENOENT);
    assert_non_null(strstr(wrong.fault.text, "no save named 'private'"));
    TRANSFER(pull, .remote = remote, .save = "w");
    OK(sim_transfer_run(&pull, other.store, TRANSFER_PULL));
    OK(path_stat(other.store, "w", &(struct stat){0}));
    FAILS(path_stat(other.store, "private", &(struct stat){0}), ENOENT);
}

TEST(a_pull_changes_nothing_while_an_object_is_damaged_and_a_push_replaces_a_lost_one)
{
    BENCH(0);
    play(&bench, 0, 0);
    const char *suffixes[] = {DATA_SUFFIX, KEYS_SUFFIX, ROOT_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_DISK struct sim_disk *remote = sim_disk_new();
        MACHINE(other);
        uint64_t empty = digest_of(other.store);
        OK(sim_push(bench.store, remote, "here"));
        flip_middle(remote, suffixes[i]);
        assert_int_equal(sim_pull(other.store, remote),
                         strcmp(suffixes[i], ROOT_SUFFIX) == 0 ? -ENOENT : TRANSFER_INCOMPLETE);
        assert_int_equal(digest_of(other.store), empty);

        OK(remote->disk.unlink(&remote->disk, largest(remote, suffixes[i]).text));
        OK(sim_push(bench.store, remote, "here"));
        OK(sim_pull(other.store, remote));
        assert_int_equal(digest_of(other.store), digest_of(bench.store));
    }
}

TEST(a_store_heals_from_its_remote)
{
    BENCH(0);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    play(&bench, 0, 0);
    play(&bench, 1, 0);
    uint64_t expected = digest_of(bench.store);
    OK(sim_push(bench.store, remote, "here"));
    bench_close(&bench);
    /* More than any parity could mend. */
    struct bytes *pack = sim_disk_file(bench.disk, largest(bench.disk, ".pack").text);
    memset(pack->data + pack->size / 8, 0, pack->size / 2);
    bench_open(&bench);
    assert_true(count_damage(bench.store, true) > 0);
    assert_true(store_digest(bench.store, &(uint64_t){0}) < 0);

    TRANSFER(heal, .remote = remote);
    OK(sim_transfer_run(&heal, bench.store, TRANSFER_HEAL));
    assert_int_equal(digest_of(bench.store), expected);
    assert_int_equal(count_damage(bench.store, false), 0);
}

TEST(tidying_the_exchange_deletes_only_unfinished_downloads)
{
    BENCH(0);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    play(&bench, 0, 0);
    TRANSFER(push, .remote = remote);
    OK(sim_transfer_run(&push, bench.store, TRANSFER_PUSH));
    struct name data = largest(remote, DATA_SUFFIX);
    sim_disk_put(push.exchange, data.text, bytes_view(sim_disk_file(remote, data.text)));
    size_t count = sim_disk_count(push.exchange);
    OK(transfer_mirror(&push.driver, "the exchange", NULL));
    assert_int_equal(sim_disk_count(push.exchange), count);

    sim_disk_file(push.exchange, data.text)->size /= 2;
    OK(transfer_mirror(&push.driver, "the exchange", NULL));
    assert_null(sim_disk_file(push.exchange, data.text));
    assert_int_equal(sim_disk_count(push.exchange), count - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_a_workload_leaves_arrives_whole),
        cmocka_unit_test(a_save_goes_back_and_forth_and_only_changes_move),
        cmocka_unit_test(a_machine_that_is_behind_is_told_and_one_that_diverged_keeps_both_states),
        cmocka_unit_test(a_checkpoint_that_is_pinned_on_one_machine_is_pinned_on_the_other),
        cmocka_unit_test(a_named_save_moves_alone_and_a_wrong_name_is_refused),
        cmocka_unit_test(
            a_pull_changes_nothing_while_an_object_is_damaged_and_a_push_replaces_a_lost_one),
        cmocka_unit_test(a_store_heals_from_its_remote),
        cmocka_unit_test(tidying_the_exchange_deletes_only_unfinished_downloads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
