/* Pruning a remote: what goes, and that it stays whole whatever happens meanwhile.
 *
 * In the scene the pruner has removed two checkpoints of "w", and the save "gone". The other
 * machine has all of those, and "own" too, which the pruner has never had. */
#include "tests/core/support/shorthand.h"

#include <stdio.h>

#include "core/live/parts.h"
#include "core/transfer/remote.h"
#include "tests/core/support/failing_memory.h"
#include "tests/core/support/sim_remote.h"

struct scene {
    struct bench pruner, other;
    struct sim_disk *remote;
};

#define SCENE(name)                                                                                \
    AUTO(scene_free) struct scene name;                                                            \
    scene_begin(&(name))

static void scene_free(struct scene *scene)
{
    bench_free(&scene->pruner);
    bench_free(&scene->other);
    sim_disk_free(&scene->remote);
}

static void add_noise(struct bench *bench, const char *save, uint64_t seed)
{
    uint8_t data[30 * KIB];
    char path[PATH_MAX];
    fill_noise(data, sizeof data, seed);
    snprintf(path, sizeof path, "%s/area", save);
    path_make(bench->store, save, S_IFDIR | 0755, NULL);
    OK(path_write(bench->store, path, (struct view){data, sizeof data}));
    bench->clock.now += MINUTE;
}

static void push_one(struct bench *bench, struct sim_disk *remote, const char *save)
{
    TRANSFER(push, .remote = remote, .save = save);
    OK(sim_transfer_run(&push, bench->store, TRANSFER_PUSH));
}

static void scene_begin(struct scene *scene)
{
    *scene = (struct scene){.remote = sim_disk_new()};
    bench_open(&scene->pruner);
    bench_open(&scene->other);
    struct store *store = scene->pruner.store;
    add_noise(&scene->pruner, "gone", 10);
    for (unsigned turn = 0; turn < 3; turn++) {
        add_noise(&scene->pruner, "w", turn);
        OK(save_checkpoint_over(store, "w", (const char *[]){"c0", "c1", "c2"}[turn], NULL));
        OK(sim_push(store, scene->remote, "here"));
    }
    OK(sim_pull(scene->other.store, scene->remote));
    add_noise(&scene->other, "own", 20);
    OK(sim_push(scene->other.store, scene->remote, "there"));
    OK(save_remove(store, &(struct state){.save = "gone"}, NULL));
    OK(save_remove(store, &(struct state){"w", "c0", NULL}, NULL));
    OK(save_remove(store, &(struct state){"w", "c1", NULL}, NULL));
    end_undeleting(store);
}

static void bench_copy(struct bench *copy, const struct bench *bench)
{
    *copy = (struct bench){.disk = sim_disk_copy(bench->disk), .clock = bench->clock};
    bench_open(copy);
}

static void scene_copy(struct scene *copy, const struct scene *scene)
{
    bench_copy(&copy->pruner, &scene->pruner);
    bench_copy(&copy->other, &scene->other);
    copy->remote = sim_disk_copy(scene->remote);
}

static void assert_noise(struct store *store, const char *path, uint64_t seed)
{
    uint8_t data[30 * KIB];
    fill_noise(data, sizeof data, seed);
    assert_holds(store, path, (struct view){data, sizeof data});
}

static void assert_pulls(struct store *store, struct sim_disk *remote, uint64_t own_seed)
{
    TRANSFER(pull, .remote = remote);
    OK(sim_transfer_run(&pull, store, TRANSFER_PULL));
    assert_int_equal(pull.last.lost_checkpoints + pull.last.ignored.count, 0);
    assert_noise(store, "w/area", 2);
    assert_noise(store, "w/.checkpoints/c2/area", 2);
    assert_noise(store, "own/area", own_seed);
}

static void assert_whole(struct sim_disk *remote, uint64_t own_seed)
{
    MACHINE(fresh);
    assert_pulls(fresh.store, remote, own_seed);
}

/* A prune from here on leaves the two areas that stay, and little else. */
static void assert_finishes(struct store *store, struct sim_disk *remote, uint64_t own_seed)
{
    assert_whole(remote, own_seed);
    OK(sim_prune(store, remote));
    assert_whole(remote, own_seed);
    assert_true(sim_disk_size(remote) < 63 * KIB);
}

static void forbid_upload(const char *object, void *context)
{
    (void)context;
    give_up("a prune with nothing to drop wrote %s\n", object);
}

TEST(a_prune_drops_what_was_removed_and_keeps_what_only_another_machine_has)
{
    SCENE(scene);
    uint64_t size = sim_disk_size(scene.remote);
    TRANSFER(dry, .remote = scene.remote, .dry_run = true);
    OK(sim_transfer_run(&dry, scene.pruner.store, TRANSFER_PRUNE));
    assert_int_equal(sim_disk_size(scene.remote), size);
    assert_finishes(scene.pruner.store, scene.remote, 20);
    FAILS(path_stat(scene.pruner.store, "own", &(struct stat){0}), ENOENT);

    TRANSFER(again, .remote = scene.remote, .after_upload = forbid_upload);
    OK(sim_transfer_run(&again, scene.pruner.store, TRANSFER_PRUNE));
    assert_int_equal(sim_push(scene.pruner.store, scene.remote, "here"), TRANSFER_UNCHANGED);
}

TEST(a_prune_keeps_a_removed_save_that_another_machine_pushed_and_a_checkpoint_not_yet_pulled)
{
    SCENE(scene);
    OK(sim_pull(scene.pruner.store, scene.remote));
    OK(save_checkpoint_over(scene.pruner.store, "own", "added-here", NULL));
    scene.pruner.clock.now += HOUR;
    push_one(&scene.pruner, scene.remote, "own");
    OK(save_remove(scene.pruner.store, &(struct state){.save = "own"}, NULL));
    end_undeleting(scene.pruner.store);
    OK(save_checkpoint_over(scene.other.store, "w", "late", NULL));
    push_one(&scene.other, scene.remote, "w");
    for (unsigned round = 0; round < 2; round++)
        OK(sim_prune(scene.pruner.store, scene.remote));
    MACHINE(fresh);
    assert_pulls(fresh.store, scene.remote, 20);
    assert_noise(fresh.store, "w/.checkpoints/late/area", 2);
}

TEST(a_machine_that_is_far_behind_a_prune_sees_no_conflict)
{
    SCENE(scene);
    for (unsigned turn = 0; turn < 5; turn++) {
        add_noise(&scene.pruner, "w", 30 + turn);
        OK(sim_push(scene.pruner.store, scene.remote, "here"));
        OK(sim_prune(scene.pruner.store, scene.remote));
    }
    TRANSFER(pull, .remote = scene.remote, .save = "w");
    OK(sim_transfer_run(&pull, scene.other.store, TRANSFER_PULL));
    assert_int_equal(pull.last.outcomes.items[0].outcome, TRANSFER_UPDATED);
    assert_noise(scene.other.store, "w/area", 34);
}

enum meddling {
    INTERRUPTION,
    PUSH,
    PULL,
    PRUNE
};

/* Something that happens before one step of a command. */
struct meddler {
    struct scene scene;
    enum meddling meddling;
    uint64_t steps_left;
    bool has_happened;
};

static int meddle(struct sim_transfer *run)
{
    struct meddler *meddler = run->context;
    struct scene *scene = &meddler->scene;
    if (meddler->has_happened || meddler->steps_left--)
        return meddler->has_happened && meddler->meddling == INTERRUPTION ? -ECOMM : 0;
    meddler->has_happened = true;
    if (meddler->meddling == PUSH)
        push_one(&scene->other, scene->remote, "own");
    if (meddler->meddling == PULL)
        assert_whole(scene->remote, 20);
    if (meddler->meddling == PRUNE)
        OK(sim_prune(scene->pruner.store, scene->remote));
    return meddler->meddling == INTERRUPTION ? -ECOMM : 0;
}

/* Returns false if the command has no such step. */
static bool run_meddled(const struct scene *scene, enum transfer_kind kind, enum meddling meddling,
                        uint64_t step)
{
    struct meddler meddler = {.meddling = meddling, .steps_left = step};
    struct scene *copy = &meddler.scene;
    scene_copy(copy, scene);
    bool pushes = kind == TRANSFER_PUSH || meddling == PUSH;
    /* These are the bytes of "gone", so the push leans on what the prune deletes. */
    if (pushes)
        add_noise(&copy->other, "own", 10);
    MACHINE(fresh);
    struct bench *actor = kind == TRANSFER_PRUNE ? &copy->pruner : &copy->other;
    TRANSFER(run, .remote = copy->remote, .before_step = meddle, .context = &meddler,
             .save = kind == TRANSFER_PUSH ? "own" : NULL);
    int error = sim_transfer_run(&run, kind == TRANSFER_PULL ? fresh.store : actor->store, kind);
    if (meddler.has_happened) {
        assert_int_equal(error, meddling == INTERRUPTION ? -ECOMM : 0);
        if (kind == TRANSFER_PULL)
            assert_noise(fresh.store, "own/area", 20);
        assert_finishes(copy->pruner.store, copy->remote, pushes ? 10 : 20);
    }
    scene_free(copy);
    return meddler.has_happened;
}

static void meddle_at_each_step(enum transfer_kind kind, enum meddling meddling)
{
    SCENE(scene);
    OK(store_commit(scene.other.store, NULL));
    uint64_t step = 0;
    while (run_meddled(&scene, kind, meddling, step))
        step++;
    print_message("%lu steps\n", (unsigned long)step);
    assert_true(step > 10);
}

TEST(a_prune_may_be_interrupted_at_any_step)
{
    meddle_at_each_step(TRANSFER_PRUNE, INTERRUPTION);
}

TEST(a_push_a_pull_or_another_prune_may_come_at_any_step_of_a_prune)
{
    for (enum meddling meddling = PUSH; meddling <= PRUNE; meddling++)
        meddle_at_each_step(TRANSFER_PRUNE, meddling);
}

TEST(a_prune_may_come_at_any_step_of_a_push_or_a_pull)
{
    meddle_at_each_step(TRANSFER_PUSH, PRUNE);
    meddle_at_each_step(TRANSFER_PULL, PRUNE);
}

static struct name fresh_object;
static int64_t fresh_time;

static int64_t time_of(const char *object)
{
    return strcmp(object, fresh_object.text) == 0 ? fresh_time : 0;
}

static void note_data(const char *object, void *context)
{
    (void)context;
    if (strstr(object, DATA_SUFFIX))
        snprintf(fresh_object.text, sizeof fresh_object.text, "%s", object);
}

static int stop_after_data(struct sim_transfer *run)
{
    (void)run;
    return fresh_object.text[0] ? -ECOMM : 0;
}

TEST(nothing_is_deleted_within_the_grace_of_an_unfinished_push)
{
    SCENE(scene);
    add_noise(&scene.other, "own", 21);
    TRANSFER(push, .remote = scene.remote, .after_upload = note_data,
             .before_step = stop_after_data);
    FAILS(sim_transfer_run(&push, scene.other.store, TRANSFER_PUSH), ECOMM);
    fresh_time = store_wall_time(scene.pruner.store);
    /* Its data is retired after one grace, and deleted after another. */
    for (unsigned hours = 0; hours < 3; hours++) {
        TRANSFER(prune, .remote = scene.remote, .grace = HOUR, .time_of = time_of);
        OK(sim_transfer_run(&prune, scene.pruner.store, TRANSFER_PRUNE));
        assert_int_equal(prune.last.pending_bytes > 0, hours < 2);
        assert_int_equal(sim_disk_file(scene.remote, fresh_object.text) != NULL, hours < 2);
        assert_int_equal(sim_disk_size(scene.remote) < 63 * KIB, hours == 2);
        assert_whole(scene.remote, 20);
        scene.pruner.clock.now += HOUR;
    }
}

TEST(a_prune_spares_what_could_still_be_undeleted)
{
    SCENE(scene);
    struct store *store = scene.pruner.store;
    OK(save_remove(store, &(struct state){"w", "c2", NULL}, NULL));
    TRANSFER(prune, .remote = scene.remote);
    OK(sim_transfer_run(&prune, store, TRANSFER_PRUNE));
    assert_int_equal(prune.last.outcomes.items[1].spared, 1);
    OK(save_remove(store, &(struct state){.save = "w"}, NULL));
    OK(sim_prune(store, scene.remote));
    assert_whole(scene.remote, 20);
    end_undeleting(store);
    OK(sim_prune(store, scene.remote));
    assert_true(sim_disk_size(scene.remote) < 32 * KIB);
}

#define GRACE (6 * DAY)

/* Moves the machine's clock first. Returns how many bytes have to wait. */
static uint64_t prune_after(struct bench *bench, struct sim_disk *remote, int64_t time)
{
    TRANSFER(prune, .remote = remote, .grace = GRACE);
    bench->clock.now += time;
    OK(sim_transfer_run(&prune, bench->store, TRANSFER_PRUNE));
    return prune.last.pending_bytes;
}

static size_t count_missing(struct sim_disk *remote, struct sim_disk *before)
{
    size_t missing = 0;
    for (size_t i = 0; i < sim_disk_count(before); i++)
        missing += !sim_disk_file(remote, sim_disk_name(before, i));
    return missing;
}

static size_t count_notices(struct sim_disk *remote)
{
    size_t count = 0;
    for (size_t i = 0; i < sim_disk_count(remote); i++)
        count += name_has_suffix(sim_disk_name(remote, i), NOTICE_SUFFIX);
    return count;
}

TEST(a_prune_marks_objects_and_one_after_the_grace_deletes_them_and_then_the_mark)
{
    SCENE(scene);
    AUTO_DISK struct sim_disk *before = sim_disk_copy(scene.remote);
    TRANSFER(first, .remote = scene.remote, .grace = GRACE);
    OK(sim_transfer_run(&first, scene.pruner.store, TRANSFER_PRUNE));
    assert_int_equal(first.last.pending_until, store_wall_time(scene.pruner.store) + GRACE);
    uint64_t size = sim_disk_size(scene.remote);
    assert_int_equal(prune_after(&scene.pruner, scene.remote, GRACE - MINUTE),
                     first.last.pending_bytes);
    assert_int_equal(sim_disk_size(scene.remote), size);
    assert_int_equal(count_missing(scene.remote, before), 0);

    assert_int_equal(prune_after(&scene.pruner, scene.remote, MINUTE), 0);
    assert_int_equal(sim_disk_size(scene.remote), size - first.last.pending_bytes);
    assert_true(sim_disk_size(scene.remote) < 63 * KIB);
    assert_whole(scene.remote, 20);
    prune_after(&scene.pruner, scene.remote, MINUTE);
    assert_int_equal(count_notices(scene.remote), 1);
    prune_after(&scene.pruner, scene.remote, GRACE);
    assert_int_equal(count_notices(scene.remote), 0);
}

TEST(a_wrong_clock_does_not_shorten_the_grace)
{
    SCENE(scene);
    AUTO_DISK struct sim_disk *before = sim_disk_copy(scene.remote);
    prune_after(&scene.pruner, scene.remote, -1000 * DAY);
    prune_after(&scene.other, scene.remote, 1000 * DAY);
    prune_after(&scene.pruner, scene.remote, 1000 * DAY + HOUR);
    assert_int_equal(count_missing(scene.remote, before), 0);
    prune_after(&scene.pruner, scene.remote, GRACE);
    assert_true(count_missing(scene.remote, before) > 0);
}

/* Makes one copy of a folder like the other, one object at a time, and checks it after each. */
static void carry_in_any_order(struct sim_disk *from, struct sim_disk *to, uint64_t seed,
                               uint64_t own_seed)
{
    while (count_missing(from, to) || count_missing(to, from)) {
        struct sim_disk *side = chance_below(&seed, 2) ? from : to;
        struct name name;
        name_copy(&name, sim_disk_name(side, chance_below(&seed, sim_disk_count(side))));
        if (sim_disk_file(from, name.text) && sim_disk_file(to, name.text))
            continue;
        if (side == from)
            sim_disk_put(to, name.text, bytes_view(sim_disk_file(from, name.text)));
        else
            OK(to->disk.unlink(&to->disk, name.text));
        assert_whole(to, own_seed);
    }
}

TEST(a_synced_folder_is_whole_in_whatever_order_its_objects_arrive)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        SCENE(scene);
        AUTO_DISK struct sim_disk *lagging = sim_disk_copy(scene.remote);
        for (unsigned round = 0; round < 4; round++) {
            prune_after(&scene.pruner, scene.remote, GRACE);
            carry_in_any_order(scene.remote, lagging, seed, 20);
        }
        assert_true(sim_disk_size(lagging) < 63 * KIB);
    }
}

TEST(retired_data_that_a_late_push_needs_is_copied_and_kept_for_another_grace)
{
    SCENE(scene);
    AUTO_DISK struct sim_disk *lagging = sim_disk_copy(scene.remote);
    prune_after(&scene.pruner, scene.remote, 0);
    /* These are the bytes of "gone". */
    add_noise(&scene.other, "own", 10);
    push_one(&scene.other, lagging, "own");
    for (size_t i = 0; i < sim_disk_count(lagging); i++) {
        const char *name = sim_disk_name(lagging, i);
        sim_disk_put(scene.remote, name, bytes_view(sim_disk_file(lagging, name)));
    }
    assert_true(prune_after(&scene.pruner, scene.remote, GRACE) > 0);
    assert_int_equal(count_missing(scene.remote, lagging), 0);
    assert_int_equal(prune_after(&scene.pruner, scene.remote, GRACE), 0);
    assert_whole(scene.remote, 10);
    assert_true(sim_disk_size(scene.remote) < 64 * KIB);
}

TEST(nothing_is_deleted_while_a_replacement_is_damaged)
{
    SCENE(scene);
    AUTO_DISK struct sim_disk *before = sim_disk_copy(scene.remote);
    TRANSFER(first, .remote = scene.remote, .grace = GRACE);
    OK(sim_transfer_run(&first, scene.pruner.store, TRANSFER_PRUNE));
    scene.pruner.clock.now += GRACE;
    OK(store_commit(scene.pruner.store, NULL));
    for (size_t i = 0; i < sim_disk_count(scene.remote); i++) {
        const char *name = sim_disk_name(scene.remote, i);
        if (sim_disk_file(before, name) || name_has_suffix(name, NOTICE_SUFFIX))
            continue;
        AUTO(scene_free) struct scene copy;
        scene_copy(&copy, &scene);
        sim_disk_file(copy.remote, name)->data[20] ^= 1;
        /* The exchange directory still has the indexes as they were sent. */
        TRANSFER(second, .remote = copy.remote, .grace = GRACE,
                 .exchange = sim_disk_copy(first.exchange));
        FAILS(sim_transfer_run(&second, copy.pruner.store, TRANSFER_PRUNE), ECORRUPT);
        assert_non_null(strstr(second.fault.text, name));
        assert_int_equal(count_missing(copy.remote, before), 0);

        OK(copy.remote->disk.unlink(&copy.remote->disk, name));
        assert_finishes(copy.pruner.store, copy.remote, 20);
    }
}

static void cut_pruner(struct sim_disk *disk, void *context)
{
    struct scene *scene = context;
    AUTO_DISK struct sim_disk *remote = sim_disk_copy(scene->remote);
    AUTO(bench_free)
    struct bench after = {.disk = sim_disk_after_cut(disk, disk->calls),
                          .clock = scene->pruner.clock};
    bench_open(&after);
    assert_int_equal(count_damage(after.store, false), 0);
    assert_finishes(after.store, remote, 20);
}

TEST(the_power_may_fail_anywhere_in_a_prune)
{
    SCENE(scene);
    scene.pruner.disk->before_change = cut_pruner;
    scene.pruner.disk->context = &scene;
    OK(sim_prune(scene.pruner.store, scene.remote));
    scene.pruner.disk->before_change = NULL;
}

/* Returns whether the call came to be made. */
static bool prune_failing(const struct scene *scene, unsigned victim, uint64_t number)
{
    AUTO(bench_free) struct bench pruner;
    AUTO_DISK struct sim_disk *remote = sim_disk_copy(scene->remote);
    bench_copy(&pruner, &scene->pruner);
    TRANSFER(run, .remote = remote, .exchange = sim_disk_new());
    _Atomic uint64_t *counts[] = {&pruner.disk->calls, &run.exchange->calls, &allocations};
    _Atomic uint64_t *triggers[] = {&pruner.disk->fail_at, &run.exchange->fail_at,
                                    &fail_allocation_at};
    pruner.disk->failure = run.exchange->failure = -EIO;
    *counts[victim] = 0;
    *triggers[victim] = number;
    int error = sim_transfer_run(&run, pruner.store, TRANSFER_PRUNE);
    *triggers[victim] = 0;
    bool reached = *counts[victim] >= number;
    assert_true(!error || run.fault.text[0]);
    store_close(TAKE(pruner.store), NULL);
    bench_open(&pruner);
    assert_finishes(pruner.store, remote, 20);
    return reached;
}

/* STRIDE=1 tries every call. */
TEST(any_call_of_a_prune_may_fail)
{
    SCENE(scene);
    uint64_t stride = setting_or("STRIDE", 29);
    for (unsigned victim = 0; victim < 3; victim++) {
        uint64_t number = 1;
        while (prune_failing(&scene, victim, number))
            number += stride;
        print_message("%lu calls\n", (unsigned long)number);
        assert_true(number > 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prune_drops_what_was_removed_and_keeps_what_only_another_machine_has),
        cmocka_unit_test(
            a_prune_keeps_a_removed_save_that_another_machine_pushed_and_a_checkpoint_not_yet_pulled),
        cmocka_unit_test(a_machine_that_is_far_behind_a_prune_sees_no_conflict),
        cmocka_unit_test(a_prune_may_be_interrupted_at_any_step),
        cmocka_unit_test(a_push_a_pull_or_another_prune_may_come_at_any_step_of_a_prune),
        cmocka_unit_test(a_prune_may_come_at_any_step_of_a_push_or_a_pull),
        cmocka_unit_test(nothing_is_deleted_within_the_grace_of_an_unfinished_push),
        cmocka_unit_test(a_prune_spares_what_could_still_be_undeleted),
        cmocka_unit_test(
            a_prune_marks_objects_and_one_after_the_grace_deletes_them_and_then_the_mark),
        cmocka_unit_test(a_wrong_clock_does_not_shorten_the_grace),
        cmocka_unit_test(a_synced_folder_is_whole_in_whatever_order_its_objects_arrive),
        cmocka_unit_test(retired_data_that_a_late_push_needs_is_copied_and_kept_for_another_grace),
        cmocka_unit_test(nothing_is_deleted_while_a_replacement_is_damaged),
        cmocka_unit_test(the_power_may_fail_anywhere_in_a_prune),
        cmocka_unit_test(any_call_of_a_prune_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
