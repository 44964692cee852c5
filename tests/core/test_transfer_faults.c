/* Push and pull under a power cut at every change, and with each call failing in turn.
 *
 * The scene is always the same: two machines share turn 0 through a remote, and the first has gone
 * on to turn 2. Whatever goes wrong, no store is damaged, and doing the command again finishes it
 * with one save on each machine. CUTS=N makes that many different cuts at each change. */
#include "tests/core/support/shorthand.h"

#include "tests/core/support/failing_memory.h"
#include "tests/core/support/sim_remote.h"

/* Packs are small, so that a pull seals some. */
#define OPTIONS .options = {.pack_limit = 8 * KIB}
#define LATER_TURN 3

struct scene {
    struct bench pusher, puller;
    struct sim_disk *remote;
    uint64_t old_digest, new_digest; /* after turns 0 and 2 */
    uint64_t cuts;
};

static void play(struct bench *bench, unsigned turn)
{
    bench->clock.now += MINUTE;
    OK(play_turn(bench->store, "w", turn, 0));
}

static void scene_free(struct scene *scene)
{
    bench_free(&scene->pusher);
    bench_free(&scene->puller);
    sim_disk_free(&scene->remote);
}

static void scene_begin(struct scene *scene)
{
    *scene = (struct scene){.pusher = {OPTIONS}, .puller = {OPTIONS}, .remote = sim_disk_new()};
    bench_open(&scene->pusher);
    bench_open(&scene->puller);
    OK(path_make(scene->pusher.store, "w", S_IFDIR | 0755, NULL));
    play(&scene->pusher, 0);
    scene->old_digest = digest_of(scene->pusher.store);
    OK(sim_push(scene->pusher.store, scene->remote, "pusher"));
    OK(sim_pull(scene->puller.store, scene->remote));
    play(&scene->pusher, 1);
    play(&scene->pusher, 2);
    scene->new_digest = digest_of(scene->pusher.store);
}

/* Opens the disk, which it takes, as that machine would after a restart. */
static void restart(struct bench *bench, const struct bench *machine, struct sim_disk *disk)
{
    *bench = (struct bench){OPTIONS, .disk = disk, .clock = machine->clock};
    bench_open(bench);
    assert_int_equal(count_damage(bench->store, false), 0);
}

static uint64_t digest_after_pull(const struct scene *scene, struct sim_disk *remote)
{
    AUTO(bench_free) struct bench puller;
    restart(&puller, &scene->puller, sim_disk_copy(scene->puller.disk));
    OK(sim_pull(puller.store, remote));
    return digest_of(puller.store);
}

/* The remote gives one state or the other. The pusher plays on, and its next push is no conflict
 * with its own last one. Takes the disk. */
static void assert_push_recovers(const struct scene *scene, struct sim_disk *disk,
                                 struct sim_disk *remote)
{
    AUTO(bench_free) struct bench pusher;
    restart(&pusher, &scene->pusher, disk);
    assert_int_equal(digest_of(pusher.store), scene->new_digest);
    uint64_t pulled = digest_after_pull(scene, remote);
    assert_true(pulled == scene->old_digest || pulled == scene->new_digest);

    play(&pusher, LATER_TURN);
    assert_int_equal(sim_push(pusher.store, remote, "pusher"), TRANSFER_UPDATED);
    assert_int_equal(digest_after_pull(scene, remote), digest_of(pusher.store));
}

/* The save's files are those of one turn, and another pull gives the rest. Takes the disk. */
static void assert_pull_recovers(const struct scene *scene, struct sim_disk *disk, bool is_atomic)
{
    AUTO(bench_free) struct bench puller;
    restart(&puller, &scene->puller, disk);
    uint64_t digest = digest_of(puller.store);
    assert_true(!is_atomic || digest == scene->old_digest || digest == scene->new_digest);
    bool is_new = path_stat(puller.store, "w/new-2", &(struct stat){0}) == 0;
    AUTO_BYTES struct bytes expected = {0};
    OK(path_read(scene->pusher.store, is_new ? "w/text" : "w/.checkpoints/c0/text", &expected));
    assert_holds(puller.store, "w/text", bytes_view(&expected));

    OK(sim_pull(puller.store, scene->remote));
    assert_int_equal(digest_of(puller.store), scene->new_digest);
}

/* If `torn` names an object, the remote has only half of it. */
static void cut_pusher(const char *torn, void *context)
{
    struct scene *scene = context;
    for (uint64_t left = setting_or("CUTS", 6); left; left--) {
        AUTO_DISK struct sim_disk *remote = sim_disk_copy(scene->remote);
        if (torn && left % 2) {
            struct view whole = bytes_view(sim_disk_file(scene->remote, torn));
            sim_disk_put(remote, torn, (struct view){whole.data, whole.size / 2});
        }
        assert_push_recovers(scene, sim_disk_after_cut(scene->pusher.disk, ++scene->cuts), remote);
    }
}

static void cut_pusher_before_change(struct sim_disk *disk, void *scene)
{
    (void)disk;
    cut_pusher(NULL, scene);
}

TEST(the_power_may_fail_anywhere_in_a_push)
{
    AUTO(scene_free) struct scene scene;
    scene_begin(&scene);
    scene.pusher.disk->before_change = cut_pusher_before_change;
    scene.pusher.disk->context = &scene;
    AUTO(sim_transfer_free)
    struct sim_transfer push = {
        .remote = scene.remote, .after_upload = cut_pusher, .context = &scene};
    OK(sim_transfer_run(&push, scene.pusher.store, TRANSFER_PUSH));
    scene.pusher.disk->before_change = NULL;
    print_message("%lu cuts\n", (unsigned long)scene.cuts);
    assert_true(scene.cuts >= 5);
}

static void cut_puller(struct sim_disk *disk, void *context)
{
    struct scene *scene = context;
    for (uint64_t left = setting_or("CUTS", 6); left; left--)
        assert_pull_recovers(scene, sim_disk_after_cut(disk, ++scene->cuts), true);
}

TEST(the_power_may_fail_anywhere_in_a_pull_and_a_finished_one_stays)
{
    AUTO(scene_free) struct scene scene;
    scene_begin(&scene);
    OK(sim_push(scene.pusher.store, scene.remote, "pusher"));
    scene.puller.disk->before_change = cut_puller;
    scene.puller.disk->context = &scene;
    assert_int_equal(sim_pull(scene.puller.store, scene.remote), TRANSFER_UPDATED);
    scene.puller.disk->before_change = NULL;
    print_message("%lu cuts\n", (unsigned long)scene.cuts);
    assert_true(scene.cuts >= 5);

    for (uint64_t seed = 0; seed < 10; seed++) {
        AUTO(bench_free) struct bench after;
        restart(&after, &scene.puller, sim_disk_after_cut(scene.puller.disk, seed));
        assert_int_equal(digest_of(after.store), scene.new_digest);
    }
}

enum victim {
    STORE_DISK,
    EXCHANGE_DISK,
    MEMORY,
    PATIENCE /* the user interrupts */
};

struct impatience {
    struct progress progress;
    _Atomic uint64_t reports, cancel_at;
};

static bool goes_on(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    (void)phase, (void)done, (void)total;
    struct impatience *impatience = (struct impatience *)progress;
    return ++impatience->reports != impatience->cancel_at;
}

/* Runs the command on a copy of the scene. Returns whether the failure came to pass. */
static bool run_failing(const struct scene *scene, enum transfer_kind kind, enum victim victim,
                        int failure, uint64_t number)
{
    bool is_push = kind == TRANSFER_PUSH;
    const struct bench *machine = is_push ? &scene->pusher : &scene->puller;
    struct bench bench = {OPTIONS, .disk = sim_disk_copy(machine->disk), .clock = machine->clock};
    bench_open(&bench);
    AUTO_DISK struct sim_disk *remote = sim_disk_copy(scene->remote);
    struct impatience impatience = {{goes_on}, 0, 0};
    AUTO(sim_transfer_free)
    struct sim_transfer run = {
        .remote = remote, .exchange = sim_disk_new(), .progress = &impatience.progress};
    _Atomic uint64_t *counts[] = {&bench.disk->calls, &run.exchange->calls, &allocations,
                                  &impatience.reports};
    _Atomic uint64_t *triggers[] = {&bench.disk->fail_at, &run.exchange->fail_at,
                                    &fail_allocation_at, &impatience.cancel_at};
    bench.disk->failure = run.exchange->failure = failure;

    *counts[victim] = 0;
    *triggers[victim] = number;
    int error = sim_transfer_run(&run, bench.store, kind);
    *triggers[victim] = 0;
    bool reached = *counts[victim] >= number;
    /* A pull that leaves an object or a checkpoint out says so, and the command then fails. */
    bool is_partial = run.last.ignored.count || run.last.lost_checkpoints;
    if (!error && !is_partial && digest_of(bench.store) != scene->new_digest)
        give_up("with call %lu failing, it said that all was well\n", (unsigned long)number);
    store_close(TAKE(bench.store), NULL);

    if (error && (!reached || !run.fault.text[0]))
        give_up("call %lu gave %s with no cause\n", (unsigned long)number, errno_name(-error));
    assert_int_equal(bench.disk->open_files + run.exchange->open_files, 0);
    if (is_push && !error && !is_partial)
        assert_int_equal(digest_after_pull(scene, remote), scene->new_digest);
    if (is_push)
        assert_push_recovers(scene, bench.disk, remote);
    else
        assert_pull_recovers(scene, bench.disk, false);
    return reached;
}

static void fail_each(const struct scene *scene, enum transfer_kind kind)
{
    static const struct {
        enum victim victim;
        int failure;
    } kinds[] = {{STORE_DISK, -EIO},       {STORE_DISK, -ENOSPC}, {EXCHANGE_DISK, -EIO},
                 {EXCHANGE_DISK, -ENOSPC}, {MEMORY, -ENOMEM},     {PATIENCE, -ECANCELED}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uint64_t number = 1;
        while (run_failing(scene, kind, kinds[i].victim, kinds[i].failure, number))
            number++;
        print_message("%lu calls failed with %s\n", (unsigned long)number - 1,
                      errno_name(-kinds[i].failure));
        assert_true(number > 1);
    }
}

TEST(any_call_of_a_push_may_fail)
{
    AUTO(scene_free) struct scene scene;
    scene_begin(&scene);
    fail_each(&scene, TRANSFER_PUSH);
}

TEST(any_call_of_a_pull_may_fail)
{
    AUTO(scene_free) struct scene scene;
    scene_begin(&scene);
    OK(sim_push(scene.pusher.store, scene.remote, "pusher"));
    fail_each(&scene, TRANSFER_PULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_power_may_fail_anywhere_in_a_push),
        cmocka_unit_test(the_power_may_fail_anywhere_in_a_pull_and_a_finished_one_stays),
        cmocka_unit_test(any_call_of_a_push_may_fail),
        cmocka_unit_test(any_call_of_a_pull_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
