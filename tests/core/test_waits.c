/* No game waits on another. Each slow job is stopped inside every one of its first reads of the
 * disk, and another save is played meanwhile. If that had to wait, it would wait for ever. */
#include "tests/core/support/unit.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>

#include "core/live/state.h"

#define AREA_SIZE (300 * KIB)
#define READS_STOPPED 12
#define HANG_SECONDS 60

struct gate {
    struct store *store;
    int (*job)(struct store *store);
    ssize_t (*read)(struct disk *, int, void *, size_t, uint64_t);
    sem_t arrived, released;
    unsigned stops;
    bool finished;
    int result;
};

static struct gate gate;
static _Thread_local bool is_slow_thread;

static ssize_t stopping_read(struct disk *disk, int file, void *buffer, size_t size,
                             uint64_t offset)
{
    if (is_slow_thread && gate.stops < READS_STOPPED) {
        gate.stops++;
        sem_post(&gate.arrived);
        sem_wait(&gate.released);
    }
    return gate.read(disk, file, buffer, size, offset);
}

static void *run_job(void *unused)
{
    is_slow_thread = true;
    gate.result = gate.job(gate.store);
    gate.finished = true;
    sem_post(&gate.arrived);
    return unused;
}

static pthread_t start_job(struct bench *bench, int (*job)(struct store *store))
{
    gate = (struct gate){.store = bench->store, .job = job, .read = bench->disk->disk.read};
    sem_init(&gate.arrived, 0, 0);
    sem_init(&gate.released, 0, 0);
    bench->disk->disk.read = stopping_read;
    pthread_t thread;
    OK(-pthread_create(&thread, NULL, run_job, NULL));
    return thread;
}

static int scatter_and_sync(struct store *store)
{
    struct handle *handle;
    int error = 0;
    TRY(path_open(store, "w/maps/big", O_WRONLY, &handle));
    for (uint64_t at = 0; at < AREA_SIZE && error >= 0; at += 20 * KIB)
        error = area_write(store, handle, view_of_string("changed"), at);
    if (error >= 0)
        error = area_sync(store, handle);
    area_release(store, handle);
    return error;
}

static int load(struct store *store)
{
    return save_load(store, &(struct state){"w", "first", NULL}, 0, &(struct loaded){0}, NULL);
}

static int ignore_difference(void *context, const struct difference *difference)
{
    (void)context;
    (void)difference;
    return 0;
}

static int diff(struct store *store)
{
    return save_diff(store, &(struct state){"w", "first", NULL}, &(struct state){.save = "w"},
                     ignore_difference, NULL, NULL);
}

static int trace(struct store *store)
{
    AUTO_ARRAY struct history_items history = {0};
    return save_versions(store, &(struct state){"w", NULL, "maps/big"}, NULL, &history, NULL);
}

static int list_and_read(struct store *store)
{
    AUTO_BYTES struct bytes bytes = {0};
    TRY(path_list(store, "w/maps", &bytes));
    return path_read(store, "w/maps/big", &bytes);
}

static int check(struct store *store)
{
    return count_damage(store, false);
}

static int compact(struct store *store)
{
    return store_reclaim(store, &(struct reclaim_options){.compact = true}, NULL,
                         &(struct reclaimed){0}, NULL);
}

static void make_history(struct bench *bench)
{
    static const char *const names[] = {"first", "second"};
    static uint8_t data[AREA_SIZE];
    OK(path_make(bench->store, "other", S_IFDIR | 0755, NULL));
    OK(path_make(bench->store, "w/maps", S_IFDIR | 0755, NULL));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fill_text(data, sizeof data, i);
        OK(path_write(bench->store, "w/maps/big", (struct view){data, sizeof data}));
        OK(save_checkpoint(bench->store, "w", names[i], CHECKPOINT_NAMED, &(struct name){""},
                           NULL));
    }
    bench_close(bench);
    bench_open(bench);
}

static void play_the_other_save(struct store *store, unsigned turn)
{
    char text[32];
    snprintf(text, sizeof text, "turn %u", turn);
    OK(path_write(store, "other/hero", view_of_string(text)));
    OK(path_stat(store, "other/hero", &(struct stat){0}));
    assert_holds(store, "other/hero", view_of_string(text));
}

TEST(another_save_is_played_while_one_waits_for_the_disk)
{
    int (*const jobs[])(struct store *) = {scatter_and_sync, load,  diff,   trace,
                                           list_and_read,    check, compact};
    alarm(HANG_SECONDS);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        BENCH(.quiet = STORE_DEFAULT_QUIET);
        make_history(&bench);
        pthread_t thread = start_job(&bench, jobs[i]);
        for (sem_wait(&gate.arrived); !gate.finished; sem_wait(&gate.arrived)) {
            play_the_other_save(bench.store, gate.stops);
            sem_post(&gate.released);
        }
        pthread_join(thread, NULL);
        OK(gate.result);
        assert_true(gate.stops > 0);
        assert_int_equal(count_damage(bench.store, false), 0);
    }
    alarm(0);
}

static int sync_top(struct store *store)
{
    return node_sync(store, node_top(store));
}

TEST(a_close_does_not_wait_for_a_busy_save_and_the_next_commit_includes_it)
{
    alarm(HANG_SECONDS);
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    OK(path_write(bench.store, "w/hero", view_of_string("old")));
    make_history(&bench);
    struct handle *hero, *big;
    OK(path_open(bench.store, "w/hero", O_WRONLY | O_TRUNC, &hero));
    assert_true(area_write(bench.store, hero, view_of_string("new"), 0) >= 0);
    OK(path_open(bench.store, "w/maps/big", O_WRONLY, &big));
    assert_true(area_write(bench.store, big, view_of_string("changed"), AREA_SIZE / 2) >= 0);

    pthread_t thread = start_job(&bench, sync_top);
    sem_wait(&gate.arrived);
    assert_false(gate.finished);
    area_release(bench.store, hero);
    while (!gate.finished) {
        sem_post(&gate.released);
        sem_wait(&gate.arrived);
    }
    pthread_join(thread, NULL);
    OK(gate.result);

    AUTO(bench_free) struct bench after_cut = {.disk = sim_disk_after_cut(bench.disk, 1)};
    area_release(bench.store, big);
    bench_open(&after_cut);
    assert_holds(after_cut.store, "w/hero", view_of_string("new"));
    alarm(0);
}

static int save_over_first(struct store *store)
{
    return save_checkpoint_over(store, "w", "first", NULL);
}

TEST(a_close_that_waits_is_finished_though_its_checkpoint_goes_meanwhile)
{
    alarm(HANG_SECONDS);
    BENCH(.quiet = STORE_DEFAULT_QUIET);
    make_history(&bench);
    struct handle *old, *big;
    OK(path_open(bench.store, "w/.checkpoints/first/maps/big", O_RDONLY, &old));
    OK(path_open(bench.store, "w/maps/big", O_WRONLY, &big));
    assert_true(area_write(bench.store, big, view_of_string("changed"), AREA_SIZE / 2) >= 0);
    area_release(bench.store, big);

    pthread_t thread = start_job(&bench, save_over_first);
    sem_wait(&gate.arrived);
    area_release(bench.store, old);
    assert_false(list_is_empty(&bench.store->closed));
    while (!gate.finished) {
        sem_post(&gate.released);
        sem_wait(&gate.arrived);
    }
    pthread_join(thread, NULL);
    OK(gate.result);
    assert_true(list_is_empty(&bench.store->closed));
    alarm(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_save_is_played_while_one_waits_for_the_disk),
        cmocka_unit_test(a_close_does_not_wait_for_a_busy_save_and_the_next_commit_includes_it),
        cmocka_unit_test(a_close_that_waits_is_finished_though_its_checkpoint_goes_meanwhile)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
