/* Inflated records under power cuts, failing calls, rot and hostile programs. */
#include "tests/core/support/shorthand.h"

#include "core/blobs/derived.h"
#include "core/blobs/program.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/shrink/inflation/inflation.h"
#include "core/shrink/inflation/receiving.h"
#include "tests/core/support/failing_memory.h"
#include "tests/core/support/own_threads.h"
#include "tests/core/support/packed_saves.h"
#include "tests/core/support/sim_remote.h"

/* Packs are small, so that the pass seals some. */
#define OPTIONS .options = {.pack_limit = 16 * KIB}
#define VERSIONS 5
#define HANG_SECONDS 600

static const struct packed_game game = {PACKED_REGION, 48 * KIB};

static int reclaim(struct store *store)
{
    return store_reclaim(store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0}, NULL);
}

/* Three versions are shrunk, and two more wait: the next pass has every kind of step to take. */
static void set_scene(struct bench *bench)
{
    *bench = (struct bench){OPTIONS};
    bench_open(bench);
    OK(path_make(bench->store, "w", S_IFDIR | 0755, NULL));
    OK(play_packed(bench->store, game, 0, 3));
    OK(reclaim(bench->store));
    assert_int_not_equal(count_blobs_of_type(bench->store, CODEC_DERIVED), 0);
    OK(play_packed(bench->store, game, 3, VERSIONS));
    OK(store_commit(bench->store, NULL));
}

/* Takes the disk. */
static void restart(struct bench *bench, struct sim_disk *disk)
{
    *bench = (struct bench){OPTIONS, .disk = disk};
    bench_open(bench);
}

static void assert_all_versions(struct store *store)
{
    for (unsigned version = 0; version < VERSIONS; version++)
        OK(verify_packed(store, game, version));
}

/* Everything is there, and still is once the shrinking has been finished. Takes the disk. */
static void assert_recovers(struct sim_disk *disk, uint64_t digest)
{
    AUTO(bench_free) struct bench bench;
    restart(&bench, disk);
    assert_int_equal(digest_of(bench.store), digest);
    OK(reclaim(bench.store));
    bench_close(&bench);
    bench_open(&bench);
    assert_int_equal(digest_of(bench.store), digest);
    assert_int_equal(count_damage(bench.store, false), 0);
}

struct cutter {
    uint64_t digest, cuts;
};

static void cut(struct sim_disk *disk, void *context)
{
    struct cutter *cutter = context;
    for (uint64_t left = setting_or("CUTS", 2); left; left--)
        assert_recovers(sim_disk_after_cut(disk, ++cutter->cuts), cutter->digest);
}

TEST(a_power_cut_anywhere_in_inflation_loses_nothing)
{
    AUTO(bench_free) struct bench bench;
    set_scene(&bench);
    struct cutter cutter = {digest_of(bench.store), 0};
    size_t derived = count_blobs_of_type(bench.store, CODEC_DERIVED);
    bench.disk->before_change = cut;
    bench.disk->context = &cutter;
    OK(reclaim(bench.store));
    bench.disk->before_change = NULL;
    assert_true(cutter.cuts > 20 && count_blobs_of_type(bench.store, CODEC_DERIVED) > derived);
}

static atomic_bool has_shrunk;

static void note_shrunk(struct observer *observer)
{
    (void)observer;
    has_shrunk = true;
}

TEST(with_threads_a_power_cut_anywhere_in_inflation_loses_nothing)
{
    struct observer observer = {.has_shrunk = note_shrunk};
    struct cutter cutter = {0};
    AUTO(bench_free) struct bench bench;
    set_scene(&bench);
    cutter.digest = digest_of(bench.store);
    size_t derived = count_blobs_of_type(bench.store, CODEC_DERIVED);
    bench_close(&bench);
    struct store_options options = {
        .pack_limit = bench.options.pack_limit, .threads = true, .observer = &observer};
    OK(store_open_on(&bench.disk->disk, &options, &bench.store, NULL));
    sim_disk_watch(bench.disk, cut, &cutter);
    OK(store_start_work(bench.store));
    alarm(HANG_SECONDS);
    while (!has_shrunk)
        let_a_second_pass();
    alarm(0);
    store_stop_work(bench.store);
    sim_disk_watch(bench.disk, NULL, NULL);
    assert_true(cutter.cuts > 20 && count_blobs_of_type(bench.store, CODEC_DERIVED) > derived);
}

static int inflate_only(struct store *store, struct progress *progress)
{
    LOCKED(store_job(store));
    return inflate_history(store, &(struct pace){.store = store, .progress = progress},
                           &(uint64_t){0});
}

struct canceller {
    struct progress progress;
    uint64_t reports, cancel_at;
};

static bool report_until(struct progress *progress, const char *phase, uint64_t done,
                         uint64_t total)
{
    (void)phase;
    (void)done;
    (void)total;
    struct canceller *canceller = (struct canceller *)progress;
    return ++canceller->reports != canceller->cancel_at;
}

enum mishap {
    FAILED_CALL,
    FAILED_ALLOCATION,
    CANCELLED
};

/* Returns whether the pass came as far as the mishap with this number. */
static bool run_with_mishap(const struct bench *scene, uint64_t digest, enum mishap mishap,
                            uint64_t at)
{
    AUTO(bench_free) struct bench bench;
    restart(&bench, sim_disk_copy(scene->disk));
    struct canceller canceller = {{report_until}, 0, mishap == CANCELLED ? at : 0};
    bench.disk->calls = 0;
    bench.disk->fail_at = mishap == FAILED_CALL ? at : 0;
    bench.disk->failure = -EIO;
    allocations = 0;
    fail_allocation_at = mishap == FAILED_ALLOCATION ? at : 0;
    int error = inflate_only(bench.store, &canceller.progress);
    fail_allocation_at = 0;
    bench.disk->fail_at = 0;
    const uint64_t counts[] = {bench.disk->calls, allocations, canceller.reports};
    assert_true(!error || counts[mishap] >= at);
    store_close(TAKE(bench.store), NULL);
    restart(&bench, bench.disk);
    assert_int_equal(digest_of(bench.store), digest);
    return counts[mishap] >= at;
}

TEST(inflation_may_fail_or_be_cancelled_at_any_call)
{
    AUTO(bench_free) struct bench scene;
    set_scene(&scene);
    uint64_t digest = digest_of(scene.store);
    for (enum mishap mishap = FAILED_CALL; mishap <= CANCELLED; mishap++) {
        /* STRIDE=1 tries every one. */
        uint64_t at = 1, stride = setting_or("STRIDE", mishap == FAILED_ALLOCATION ? 7 : 2);
        while (run_with_mishap(&scene, digest, mishap, at))
            at += stride;
        assert_true(at > 20);
    }
}

/* Returns a copy of the disk with the last byte of the blob's record changed. */
static struct sim_disk *rot_record(const struct bench *scene, const struct slot *slot)
{
    struct sim_disk *disk = sim_disk_copy(scene->disk);
    sim_disk_file(disk, pack_name(slot->place.pack).text)
        ->data[slot->place.offset + slot->length - 1]++;
    return disk;
}

static void assert_rot_is_found_and_healed(const struct bench *scene, const struct slot *slot,
                                           struct sim_disk *remote)
{
    AUTO(bench_free) struct bench bench;
    struct sim_disk *disk = rot_record(scene, slot);
    sim_disk_remove_parity(disk);
    restart(&bench, disk);
    unsigned lost = 0;
    for (unsigned version = 0; version < VERSIONS; version++) {
        int error = verify_packed(bench.store, game, version);
        assert_true(!error || is_damage(error));
        lost += error != 0;
    }
    assert_int_not_equal(lost, 0);
    assert_int_not_equal(count_damage(bench.store, false), 0);
    OK(inflate_only(bench.store, NULL));

    AUTO(sim_transfer_free) struct sim_transfer run = {.remote = remote, .machine = "here"};
    OK(sim_transfer_run(&run, bench.store, TRANSFER_HEAL));
    assert_all_versions(bench.store);
    OK(count_damage(bench.store, true));
    OK(reclaim(bench.store));
    bench_close(&bench);
    bench_open(&bench);
    assert_all_versions(bench.store);
}

static void assert_parity_mends(const struct bench *scene, const struct slot *slot)
{
    AUTO(bench_free) struct bench bench;
    restart(&bench, rot_record(scene, slot));
    assert_all_versions(bench.store);
}

TEST(rot_in_any_record_of_chunks_is_mended_by_parity_or_else_by_a_remote)
{
    AUTO(bench_free) struct bench scene;
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    set_scene(&scene);
    OK(reclaim(scene.store));
    OK(sim_push(scene.store, remote, "here"));
    bench_close(&scene);
    bench_open(&scene);
    struct blobs *blobs = store_blobs(scene.store);
    unsigned inflated = 0;
    for (uint32_t number = 1; number < blobs_slot_end(blobs); number++) {
        struct slot slot;
        if (!blobs_slot(blobs, number, &slot) || slot.position || slot.type & RECORD_NODES)
            continue;
        inflated += record_is_inflated(slot.type);
        assert_parity_mends(&scene, &slot);
        assert_rot_is_found_and_healed(&scene, &slot, remote);
    }
    assert_true(inflated >= 5);
}

/* Adds a derived record whose one member is the one part, after steps that each copy the last. */
static void add_hostile(struct store *store, uint64_t key, uint64_t base, struct part part,
                        unsigned steps)
{
    AUTO(program_free) struct program program = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    AUTO_ARRAY struct parts list = {0};
    AUTO_BYTES struct bytes encoded = {0};
    program_add_base(&program, base);
    for (unsigned i = 0; i < steps; i++) {
        struct part input = {i ? FROM_STEP : FROM_BASE, i ? i - 1 : 0, 0, 0};
        ARRAY_PUT(&list, &input);
        ARRAY_PUT(&list, &input);
        program_add_step(&program, (struct step){.recipe_size = 2}, &list);
    }
    ARRAY_PUT(&list, &part);
    program_add_member(&program, key, 10, &list);
    OK(program_encode(&program, &compressor, 0, &encoded));
    OK(blobs_add_record(store_blobs(store), encoded.data, encoded.size));
}

TEST(hostile_programs_are_refused_quickly)
{
    BENCH(0);
    struct blobs *blobs = store_blobs(bench.store);
    struct view text = view_of_string("\x76\x01 a blob that is honest");
    struct ref honest;
    OK(blobs_put(blobs, text, NULL, &honest));
    OK(blobs_drain(blobs));
    uint64_t sound = hash_blob((struct view){text.data + 3, 10}, 0).key;
    add_hostile(bench.store, sound, honest.key, (struct part){FROM_BASE, 0, 3, 10}, 0);
    add_hostile(bench.store, 1, 1, (struct part){FROM_BASE, 0, 0, 0}, 0);
    add_hostile(bench.store, 2, 3, (struct part){FROM_BASE, 0, 0, 0}, 0);
    add_hostile(bench.store, 3, 2, (struct part){FROM_BASE, 0, 0, 0}, 0);
    add_hostile(bench.store, 4, 404, (struct part){FROM_BASE, 0, 0, 0}, 0);
    add_hostile(bench.store, 5, honest.key, (struct part){FROM_BASE, 1, 0, 10}, 0);
    add_hostile(bench.store, 6, honest.key, (struct part){FROM_BASE, 0, 20, 10}, 0);
    add_hostile(bench.store, 7, honest.key, (struct part){FROM_STEP, 0, 0, 10}, 0);
    add_hostile(bench.store, 8, honest.key, (struct part){FROM_STEP, 4999, 0, 10}, 5000);
    add_hostile(bench.store, 9, honest.key, (struct part){FROM_BASE, 0, 4, 10}, 0);
    AUTO_BLOB struct blob blob = {0};
    for (uint64_t key = 1; key <= 9; key++)
        FAILS(blobs_fetch(blobs, key, &blob), ECORRUPT);
    OK(blobs_fetch(blobs, sound, &blob));
    OK(reclaim(bench.store));
}

/* Only core/inflation may choose what an inflated record stands on, or it could not rule out a
 * cycle. */
TEST(a_remotes_chunk_that_is_derived_from_another_chunk_is_stored_plainly)
{
    BENCH(0);
    struct blobs *blobs = store_blobs(bench.store);
    struct view text = view_of_string("a chunk of the user's own"), part = {text.data + 2, 10};
    struct ref own;
    OK(blobs_put(blobs, text, NULL, &own));
    AUTO(program_free) struct program program = {0};
    AUTO(receiver_free) struct receiver receiver = {.pace = {.store = bench.store}};
    AUTO_ARRAY struct parts list = {0};
    AUTO_BYTES struct bytes encoded = {0};
    struct record record;
    ARRAY_PUT(&list, (&(struct part){FROM_BASE, program_add_base(&program, own.key), 2, 10}));
    program_add_member(&program, hash_blob(part, 0).key, part.size, &list);
    OK(program_encode(&program, &receiver.compressor, 0, &encoded));
    OK(record_decode_unplaced(encoded.data, encoded.size, &record));
    OK(receiver_take(&receiver, &record));
    OK(blobs_drain(blobs));
    AUTO_BLOB struct blob blob = {0};
    OK(blobs_get(blobs, hash_blob(part, 0), &blob));
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_power_cut_anywhere_in_inflation_loses_nothing),
        cmocka_unit_test(with_threads_a_power_cut_anywhere_in_inflation_loses_nothing),
        cmocka_unit_test(inflation_may_fail_or_be_cancelled_at_any_call),
        cmocka_unit_test(rot_in_any_record_of_chunks_is_mended_by_parity_or_else_by_a_remote),
        cmocka_unit_test(hostile_programs_are_refused_quickly),
        cmocka_unit_test(a_remotes_chunk_that_is_derived_from_another_chunk_is_stored_plainly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
