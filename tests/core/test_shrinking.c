/* Shrinking: what it reaches, what it costs, and that it may be stopped or failed anywhere. */
#include "tests/core/support/unit.h"

#include <stdio.h>

#include "core/base/list.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/shrink/grouping.h"
#include "core/shrink/plan.h"
#include "core/shrink/shrink.h"
#include "tests/core/support/packed_saves.h"

#define AREA_MAX (8 * MIB)
#define RECORD 400
static uint8_t area[AREA_MAX];

/* Records of which a quarter is their own and the rest is one of 16 templates. A version gives new
 * bytes to one in `stride`. LZ4 halves it, and zstd does twice as well, at any level. */
static struct view make_version(size_t size, unsigned version, size_t stride)
{
    size_t count = size / RECORD;
    for (size_t i = 0; i < count; i++) {
        uint64_t seed = i;
        fill_noise(area + i * RECORD, RECORD / 4, 1000 + i);
        fill_noise(area + i * RECORD + RECORD / 4, RECORD * 3 / 4, chance_below(&seed, 16));
    }
    for (uint64_t earlier = 1; earlier <= version; earlier++)
        for (size_t i = earlier * 7 % stride; i < count; i += stride)
            fill_noise(area + i * RECORD, 24, earlier << 32 | i);
    return (struct view){area, count * RECORD};
}

static void save_version(struct store *store, size_t size, unsigned version, size_t stride)
{
    char name[16];
    snprintf(name, sizeof name, "v%u", version);
    OK(path_write(store, "w/a", make_version(size, version, stride)));
    OK(save_checkpoint(store, "w", name, CHECKPOINT_NAMED, &(struct name){""}, NULL));
}

static void assert_version(struct store *store, size_t size, unsigned version, size_t stride)
{
    char path[64];
    snprintf(path, sizeof path, "w/.checkpoints/v%u/a", version);
    assert_holds(store, path, make_version(size, version, stride));
}

static struct reclaimed reclaim(struct store *store, bool compact)
{
    struct reclaimed reclaimed;
    OK(store_reclaim(store, &(struct reclaim_options){.compact = compact}, NULL, &reclaimed, NULL));
    return reclaimed;
}

/* What reading the path decodes when nothing is cached. */
static uint64_t cost_of_reading(struct bench *bench, const char *path)
{
    bench_close(bench);
    bench_open(bench);
    AUTO_BYTES struct bytes data = {0};
    OK(path_read(bench->store, path, &data));
    struct store_stats stats;
    store_stats(bench->store, &stats);
    return stats.decoded_bytes;
}

/* Stands in for a daemon. It does something of the test's before the step with this number. */
struct test_idler {
    struct idler idler;
    struct store *store;
    unsigned steps, special_step;
    int (*special)(struct test_idler *idler);
};

static int run_at_once(struct idler *idler, pace_work *work, void *context)
{
    struct test_idler *own = list_item(idler, struct test_idler, idler);
    /* The other steps come by the clock, so only these are the same in every run. */
    if (!work)
        return 0;
    own->steps++;
    if (own->steps == own->special_step)
        TRY(own->special(own));
    return work(context);
}

static void ignore_io(struct idler *idler, bool lowered)
{
    (void)idler;
    (void)lowered;
}

static struct test_idler idler_for(struct store *store)
{
    return (struct test_idler){.idler = {.run = run_at_once, .lower_io = ignore_io},
                               .store = store};
}

static int shrink_idly(struct store *store, struct shrunk *shrunk)
{
    struct test_idler idler = idler_for(store);
    return shrink_when_idle(store, &idler.idler, NULL, shrunk);
}

TEST(shrunk_after_each_save_a_store_is_as_small_as_one_compacted_once)
{
    const size_t size = MIB;
    const unsigned versions = setting_or("VERSIONS", 16);
    uint64_t once;
    {
        BENCH(0);
        for (unsigned version = 0; version < versions; version++)
            save_version(bench.store, size, version, 10);
        reclaim(bench.store, true);
        once = sim_disk_size(bench.disk);
    }
    BENCH(0);
    for (unsigned version = 0; version < versions; version++) {
        save_version(bench.store, size, version, 10);
        OK(shrink_idly(bench.store, &(struct shrunk){0}));
    }
    assert_in_range(cost_of_reading(&bench, "w/a"), size - RECORD, size + size / 16);
    assert_in_range(sim_disk_size(bench.disk), 1, once * 115 / 100);
    assert_in_range(cost_of_reading(&bench, "w/.checkpoints/v0/a"), size, 64 * MIB);
    for (unsigned version = 0; version < versions; version++)
        assert_version(bench.store, size, version, 10);
    assert_int_equal(reclaim(bench.store, false).compacted, 0);
}

TEST(the_cost_of_shrinking_depends_on_the_change_and_not_on_the_stores_size)
{
    BENCH(0);
    save_version(bench.store, AREA_MAX, 0, 1);
    uint64_t all = reclaim(bench.store, false).compacted;
    save_version(bench.store, AREA_MAX, 1, AREA_MAX);
    struct shrunk shrunk;
    OK(shrink_idly(bench.store, &shrunk));
    assert_int_equal(shrunk.blobs, 0);
    assert_in_range(reclaim(bench.store, false).compacted, 1, all / 4);
    assert_in_range(cost_of_reading(&bench, "w/a"), 1, AREA_MAX + AREA_MAX / 16);
    assert_version(bench.store, AREA_MAX, 0, 1);
}

TEST(areas_made_of_the_same_templates_are_each_quick_to_read)
{
    BENCH(0);
    struct view all = make_version(6 * MIB, 0, 1);
    char path[] = "w/a";
    for (size_t i = 0; i < 6; i++, path[2]++)
        OK(path_write(bench.store, path, (struct view){all.data + i * 1000000, 1000000}));
    reclaim(bench.store, false);
    assert_in_range(cost_of_reading(&bench, "w/e"), 1000000, 2 * MIB + MIB / 8);
}

TEST(a_large_area_is_left_in_lz4_only_where_zstd_would_gain_little)
{
    BENCH(0);
    struct view templates = make_version(MIB, 0, 1);
    OK(path_write(bench.store, "w/templates", templates));
    reclaim(bench.store, false);
    size_t fewest_chunks = MIB / (32 * KIB);
    assert_in_range(count_blobs_of_type(bench.store, CODEC_LZ4), fewest_chunks, SIZE_MAX);
    assert_in_range(sim_disk_size(bench.disk), MIB / 4, MIB / 3);
    assert_in_range(cost_of_reading(&bench, "w/templates"), templates.size, MIB + MIB / 16);
    assert_holds(bench.store, "w/templates", templates);

    /* Sixteen letters take four bits each, which only zstd makes use of. */
    fill_noise(area, MIB, 1);
    for (size_t i = 0; i < MIB; i++)
        area[i] = 'a' + area[i] % 16;
    OK(path_write(bench.store, "w/letters", (struct view){area, MIB}));
    reclaim(bench.store, false);
    assert_in_range(sim_disk_size(bench.disk), MIB / 4 + MIB / 2, MIB / 3 + MIB * 9 / 16);
}

TEST(noise_is_left_where_it_is_and_its_edited_copy_stays_small)
{
    BENCH(0);
    struct view data = {area, 2 * MIB};
    fill_noise(area, data.size, 1);
    OK(path_write(bench.store, "w/a", data));
    assert_in_range(reclaim(bench.store, false).compacted, 0, 12);
    for (size_t at = 0; at < data.size; at += 20000)
        area[at]++;
    OK(path_write(bench.store, "w/b", data));
    reclaim(bench.store, false);
    assert_in_range(sim_disk_size(bench.disk), data.size, data.size * 105 / 100);
    assert_holds(bench.store, "w/b", data);
}

TEST(a_loaded_checkpoint_is_made_quick_to_read_again)
{
    BENCH(0);
    for (unsigned version = 0; version < 4; version++)
        save_version(bench.store, MIB, version, 10);
    reclaim(bench.store, false);
    OK(save_load(bench.store, &(struct state){"w", "v0", NULL}, false,
                 &(struct loaded){.changed = 0}, NULL));
    assert_true(cost_of_reading(&bench, "w/a") > 3 * MIB);
    OK(shrink_idly(bench.store, &(struct shrunk){0}));
    assert_in_range(cost_of_reading(&bench, "w/a"), 1, MIB + MIB / 16);
}

TEST(shrink_off_stops_idle_shrinking_but_not_a_requested_compaction)
{
    BENCH(0);
    OK(setting_set(bench.store, NULL, SETTING_SHRINK, 0, NULL));
    save_version(bench.store, 100 * KIB, 0, 1);
    struct shrunk shrunk;
    OK(shrink_idly(bench.store, &shrunk));
    assert_int_equal(shrunk.blobs, 0);
    assert_int_equal(reclaim(bench.store, false).compacted, 0);
    assert_true(reclaim(bench.store, true).compacted > 0);
}

#define LONGEST_CHAIN 20

/* Areas of one chunk that differ in their first byte. */
static struct view make_link(unsigned number)
{
    fill_noise(area, KIB, 1);
    area[0] = (uint8_t)number;
    return (struct view){area, KIB};
}

/* A group of one link. It is on no base if `base` is its own number. */
static void group_link(struct group *group, unsigned number, unsigned base)
{
    group_clear(group);
    struct view data = make_link(number);
    group_add_member(group, hash_blob(data, 0).key, data, &(struct sketch){0});
    data = make_link(base);
    if (base != number)
        group_add_base(group, hash_blob(data, 0).key, data);
}

TEST(no_blob_moves_where_it_would_make_a_chain_of_groups_too_long)
{
    BENCH(0);
    struct blobs *blobs = store_blobs(bench.store);
    AUTO(group_free) struct group group = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    char path[] = "w/a";
    for (unsigned number = 0; number <= LONGEST_CHAIN; number++) {
        path[2] = (char)('a' + number);
        OK(path_write(bench.store, path, make_link(number)));
        OK(store_commit(bench.store, NULL));
        bool alone = number == 0 || number == LONGEST_CHAIN;
        group_link(&group, number, alone ? number : number - 1);
        OK(blobs_write_group(blobs, &group, &compressor, 0, 1));
    }
    struct pace pace = {.store = bench.store};
    AUTO(plans_free) struct plans plans = {0};
    AUTO(graph_free) struct graph graph = {0};
    {
        LOCKED(store_job(bench.store));
        OK(plans_make(&plans, &pace));
        OK(graph_read(&graph, &plans.survey, &pace));
    }
    group_link(&group, 0, LONGEST_CHAIN);
    FAILS(graph_add(&graph, &group, true, readable_history), ELOOP);
    OK(graph_add(&graph, &group, false, readable_history));

    /* And a pass shortens what has grown that long. */
    uint64_t before = cost_of_reading(&bench, "w/t");
    reclaim(bench.store, false);
    assert_true(cost_of_reading(&bench, "w/t") < before);
    assert_holds(bench.store, "w/t", make_link(LONGEST_CHAIN - 1));
}

static int report_little_space(struct disk *disk, struct statvfs *space)
{
    (void)disk;
    *space = (struct statvfs){.f_frsize = 4096, .f_blocks = 1 << 20, .f_bavail = 20 * MIB / 4096};
    return 0;
}

TEST(shrinking_takes_no_room_that_games_need_and_stays_near_the_cap)
{
    BENCH(0);
    save_version(bench.store, 100 * KIB, 0, 1);
    uint64_t size = sim_disk_size(bench.disk);
    OK(setting_set(bench.store, NULL, SETTING_MAX_SIZE, size + KIB, NULL));
    struct shrunk shrunk;
    FAILS(shrink_idly(bench.store, &shrunk), ENOSPC);
    OK(setting_set(bench.store, NULL, SETTING_MAX_SIZE, SETTING_UNLIMITED, NULL));
    bench.disk->disk.space = report_little_space;
    FAILS(shrink_idly(bench.store, &shrunk), ENOSPC);
    assert_int_equal(reclaim(bench.store, false).compacted, 0);
    assert_in_range(sim_disk_size(bench.disk), 1, size + KIB);
}

/* The rest start from a store that was shrunk at two versions, and has had two more since. */
#define SMALL (40 * KIB)
#define VERSIONS 4
#define SMALL_STORE .pack_limit = 16 * KIB, .cache = MIB

static void owe_shrinking(struct bench *bench)
{
    for (unsigned version = 0; version < VERSIONS; version++) {
        save_version(bench->store, SMALL, version, 5);
        if (version == 1)
            reclaim(bench->store, false);
    }
}

static void assert_whole(struct store *store)
{
    for (unsigned version = 0; version < VERSIONS; version++)
        assert_version(store, SMALL, version, 5);
    assert_int_equal(count_damage(store, false), 0);
}

static int stop(struct test_idler *idler)
{
    (void)idler;
    return -ECANCELED;
}

static int play_on(struct test_idler *idler)
{
    save_version(idler->store, SMALL, VERSIONS, 5);
    return 0;
}

static int play_on_and_compact(struct test_idler *idler)
{
    play_on(idler);
    reclaim(idler->store, true);
    return 0;
}

TEST(at_any_step_of_shrinking_a_stop_a_save_or_a_compaction_loses_nothing)
{
    int (*const specials[])(struct test_idler *) = {stop, play_on, play_on_and_compact};
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        for (unsigned step = 1;; step++) {
            BENCH(SMALL_STORE);
            owe_shrinking(&bench);
            uint64_t before = sim_disk_size(bench.disk);
            struct test_idler idler = idler_for(bench.store);
            idler.special = specials[i];
            idler.special_step = step;
            int error = shrink_when_idle(bench.store, &idler.idler, NULL, &(struct shrunk){0});
            if (idler.steps < step) {
                assert_true(step > 4);
                break;
            }
            FAILS(error, specials[i] == play_on ? 0 : ECANCELED);
            bench_close(&bench);
            bench_open(&bench);
            assert_whole(bench.store);
            OK(shrink_idly(bench.store, &(struct shrunk){0}));
            assert_whole(bench.store);
            if (specials[i] == stop)
                assert_true(sim_disk_size(bench.disk) < before);
            else
                assert_version(bench.store, SMALL, VERSIONS, 5);
        }
    }
}

static void cut_power(struct sim_disk *disk, void *context)
{
    unsigned *cuts = context;
    for (unsigned repeat = 0; repeat < 3; repeat++) {
        AUTO(bench_free) struct bench after = {.options = {SMALL_STORE}};
        after.disk = sim_disk_after_cut(disk, ++*cuts);
        bench_open(&after);
        assert_whole(after.store);
        if (repeat > 0)
            continue;
        OK(shrink_idly(after.store, &(struct shrunk){0}));
        assert_whole(after.store);
    }
}

TEST(a_power_cut_anywhere_in_shrinking_loses_nothing)
{
    BENCH(SMALL_STORE);
    owe_shrinking(&bench);
    unsigned cuts = 0;
    bench.disk->context = &cuts;
    bench.disk->before_change = cut_power;
    OK(shrink_idly(bench.store, &(struct shrunk){0}));
    bench.disk->before_change = NULL;
    assert_true(cuts > 30);
}

TEST(a_failing_call_anywhere_in_shrinking_loses_nothing)
{
    BENCH(SMALL_STORE);
    owe_shrinking(&bench);
    bench_close(&bench);
    const int failures[] = {-EIO, -ENOSPC};
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        for (uint64_t call = 1;; call++) {
            AUTO(bench_free) struct bench trial = {.options = {SMALL_STORE}};
            trial.disk = sim_disk_copy(bench.disk);
            bench_open(&trial);
            trial.disk->failure = failures[i];
            trial.disk->fail_at = trial.disk->calls + call;
            shrink_idly(trial.store, &(struct shrunk){0});
            if (trial.disk->calls < trial.disk->fail_at) {
                trial.disk->fail_at = 0;
                assert_true(call > 30);
                break;
            }
            store_close(TAKE(trial.store), NULL);
            bench_open(&trial);
            assert_whole(trial.store);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shrunk_after_each_save_a_store_is_as_small_as_one_compacted_once),
        cmocka_unit_test(the_cost_of_shrinking_depends_on_the_change_and_not_on_the_stores_size),
        cmocka_unit_test(areas_made_of_the_same_templates_are_each_quick_to_read),
        cmocka_unit_test(a_large_area_is_left_in_lz4_only_where_zstd_would_gain_little),
        cmocka_unit_test(noise_is_left_where_it_is_and_its_edited_copy_stays_small),
        cmocka_unit_test(a_loaded_checkpoint_is_made_quick_to_read_again),
        cmocka_unit_test(shrink_off_stops_idle_shrinking_but_not_a_requested_compaction),
        cmocka_unit_test(no_blob_moves_where_it_would_make_a_chain_of_groups_too_long),
        cmocka_unit_test(shrinking_takes_no_room_that_games_need_and_stays_near_the_cap),
        cmocka_unit_test(at_any_step_of_shrinking_a_stop_a_save_or_a_compaction_loses_nothing),
        cmocka_unit_test(a_power_cut_anywhere_in_shrinking_loses_nothing),
        cmocka_unit_test(a_failing_call_anywhere_in_shrinking_loses_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
