/* Sharing inside compressed saves: what it gains, and that nothing else changes. */
#include "tests/core/support/shorthand.h"

#include <stdio.h>
#include <string.h>

#include "core/blobs/derived.h"
#include "core/blobs/relocate.h"
#include "core/live/parts.h"
#include "core/shrink/inflation/groups.h"
#include "core/shrink/inflation/inflation.h"
#include "core/shrink/inflation/outlines.h"
#include "tests/core/support/chance.h"
#include "tests/core/support/packed_saves.h"
#include "tests/core/support/sim_remote.h"
#include "tests/core/support/streams.h"

#define VERSIONS 8
#define SMALL (200 * KIB)
#define GAME(packing) ((struct packed_game){packing, SMALL})

/* Returns the store's size, but for its parity. */
static uint64_t reclaim(struct store *store, bool compact)
{
    struct reclaimed reclaimed;
    OK(store_reclaim(store, &(struct reclaim_options){.compact = compact}, NULL, &reclaimed, NULL));
    return sim_disk_size((struct sim_disk *)store_disk(store));
}

static size_t size_of_one(struct packed_game game)
{
    AUTO_BYTES struct bytes save = {0};
    put_packed_save(&save, game, 0);
    return save.size;
}

/* With nothing cached. */
static void assert_versions(struct bench *bench, struct packed_game game, unsigned first,
                            unsigned end)
{
    bench_close(bench);
    bench_open(bench);
    for (unsigned version = first; version < end; version++)
        OK(verify_packed(bench->store, game, version));
    assert_int_equal(count_damage(bench->store, false), 0);
}

static void assert_live_is_fast(struct bench *bench, const char *path, size_t size)
{
    bench_close(bench);
    bench_open(bench);
    AUTO_BYTES struct bytes data = {0};
    OK(path_read(bench->store, path, &data));
    assert_in_range(decoded_bytes(bench->store), 0, size + size / 4);
}

static void drop(struct store *store, unsigned version)
{
    char name[16];
    snprintf(name, sizeof name, "v%u", version);
    OK(save_remove(store, &(struct state){.save = "w", .checkpoint = name}, NULL));
}

TEST(the_history_of_every_kind_of_container_takes_less_than_one_more_save)
{
    for (enum packing packing = 0; packing < PACKINGS; packing++) {
        BENCH(0);
        OK(play_packed(bench.store, GAME(packing), 0, VERSIONS));
        uint64_t size = reclaim(bench.store, true), one = size_of_one(GAME(packing));
        /* Another encoder's recipes are long, and a stream's last bytes may be no whole token. */
        uint64_t allowed = packing == PACKED_FOREIGN ? 4 * one : one * 3 / 2;
        if (size > allowed)
            give_up("packing %d: %llu bytes for saves of %llu\n", packing, (unsigned long long)size,
                    (unsigned long long)one);
        assert_versions(&bench, GAME(packing), 0, VERSIONS);
    }
}

TEST(streams_of_several_segments_are_shared_even_inside_another)
{
    const struct packed_game games[] = {{PACKED_FRAMED, 2300 * KIB}, {PACKED_NESTED, 2300 * KIB}};
    for (size_t i = 0; i < COUNT_OF(games); i++) {
        BENCH(.cache = 4 * MIB);
        OK(play_packed(bench.store, games[i], 0, 2));
        assert_in_range(reclaim(bench.store, false), 1, size_of_one(games[i]) * 11 / 10);
        assert_versions(&bench, games[i], 0, 2);
    }
}

TEST(shrunk_after_each_save_a_long_history_stays_small_and_readable)
{
    const enum packing packings[] = {PACKED_GZIP, PACKED_REGION, PACKED_SHUFFLED};
    for (size_t i = 0; i < COUNT_OF(packings); i++) {
        const struct packed_game game = {packings[i], 48 * KIB};
        const unsigned versions = i ? 16 : 40; /* deeper than a chain may be */
        BENCH(0);
        for (unsigned version = 0; version < versions; version++) {
            OK(play_packed(bench.store, game, version, version + 1));
            reclaim(bench.store, false);
        }
        assert_in_range(sim_disk_size(bench.disk), 1, size_of_one(game) * (2 + versions / 8));
        assert_versions(&bench, game, 0, versions);
    }
}

TEST(shrunk_after_each_save_a_history_deeper_than_a_chain_is_as_small_as_compacted_once)
{
    const struct packed_game game = {PACKED_BLOCKS, 96 * KIB};
    const unsigned versions = 36;
    uint64_t once;
    {
        BENCH(0);
        OK(play_packed(bench.store, game, 0, versions));
        once = reclaim(bench.store, true);
    }
    BENCH(0);
    for (unsigned version = 0; version < versions; version++) {
        OK(play_packed(bench.store, game, version, version + 1));
        reclaim(bench.store, false);
    }
    assert_in_range(sim_disk_size(bench.disk), 1, once * 115 / 100);
    assert_versions(&bench, game, 0, versions);
}

static const struct zlib_settings quick_gzip = {1, 15 + 16, .memory_level = 8};

/* Saves "w/a" with the checkpoint "vN", and returns its size. */
static size_t save_gzip(struct store *store, struct view world, unsigned version)
{
    char name[16];
    snprintf(name, sizeof name, "v%u", version);
    AUTO_BYTES struct bytes packed = {0};
    put_deflated(&packed, world, quick_gzip);
    OK(path_write(store, "w/a", bytes_view(&packed)));
    OK(save_checkpoint(store, "w", name, CHECKPOINT_NAMED, &(struct name){""}, NULL));
    return packed.size;
}

/* With nothing cached. */
static void assert_first_gzip(struct bench *bench, struct view world)
{
    bench_close(bench);
    bench_open(bench);
    AUTO_BYTES struct bytes expected = {0}, found = {0};
    put_deflated(&expected, world, quick_gzip);
    OK(path_read(bench->store, "w/.checkpoints/v0/a", &found));
    assert_int_equal(view_compare(bytes_view(&found), bytes_view(&expected)), 0);
    assert_int_equal(count_damage(bench->store, false), 0);
}

/* Inserts a few new records all over the world, and takes as many out. */
static void change_world(struct bytes *world, unsigned turn)
{
    const size_t record = 24;
    uint64_t seed = turn;
    for (size_t left = world->size / (8 * KIB); left; left--) {
        size_t a = chance_below(&seed, world->size - record),
               b = chance_below(&seed, world->size - record);
        size_t born = least(a, b), dead = greatest(a, b);
        memmove(world->data + born + record, world->data + born, dead - born);
        fill_noise(world->data + born, record, seed);
    }
}

TEST(a_stream_too_long_for_a_batch_is_entered_in_the_middle_where_the_versions_are_alike)
{
    BENCH(0);
    AUTO_BYTES struct bytes old = {0}, live = {0};
    put_plain(&old, PLAIN_TEXT, 4 * MIB, 1);
    bytes_put(&live, old.data, old.size);
    put_plain(&old, PLAIN_TEXT, MIB, 2);
    bytes_put(&live, "one more", 8);
    put_plain(&live, PLAIN_TEXT, MIB, 2);
    put_plain(&live, PLAIN_TEXT, 10 * MIB, 3);
    size_t old_size = save_gzip(bench.store, bytes_view(&old), 0);
    save_gzip(bench.store, bytes_view(&live), 1);
    OK(store_commit(bench.store, NULL));

    uint64_t before = sim_disk_size(bench.disk), moved = 0;
    {
        AUTO(outlines_free) struct outlines outlines = {.stretch_size = 64 * KIB};
        LOCKED(store_job(bench.store));
        OK(inflate_history(bench.store, &(struct pace){.store = bench.store, .outlines = &outlines},
                           &moved));
        const struct outline *outline = outlines.live;
        assert_true(outline->stretches.count > 10);
        assert_false(outline->stretches.items[outline->stretches.count - 1].is_scanned);
    }
    OK(store_commit(bench.store, NULL));
    assert_true(count_blobs_of_type(bench.store, CODEC_DERIVED) >= old_size / 6 / (32 * KIB));
    assert_in_range(sim_disk_size(bench.disk) - before, 1, old_size / 20);
    assert_first_gzip(&bench, bytes_view(&old));
}

TEST(a_stream_that_changed_only_near_its_end_is_followed_from_its_start)
{
    BENCH(0);
    AUTO_BYTES struct bytes old = {0}, live = {0};
    put_plain(&old, PLAIN_TEXT, 2 * MIB, 1);
    size_t change = old.size * 7 / 8;
    bytes_put(&live, old.data, change);
    bytes_put(&live, old.data + change + 1000, old.size - change - 1000);
    save_gzip(bench.store, bytes_view(&old), 0);
    size_t size = save_gzip(bench.store, bytes_view(&live), 1);
    assert_in_range(reclaim(bench.store, false), 1, size * 105 / 100);
    assert_first_gzip(&bench, bytes_view(&old));
}

TEST(shrunk_after_each_save_a_hundred_saves_never_store_a_whole_one_again)
{
    BENCH(0);
    AUTO_BYTES struct bytes first = {0}, world = {0};
    put_plain(&first, PLAIN_TEXT, 33 * KIB, 1);
    bytes_put(&world, first.data, first.size);
    uint64_t before = 0;
    for (unsigned version = 0; version < 100; version++) {
        size_t size = save_gzip(bench.store, bytes_view(&world), version);
        uint64_t after = reclaim(bench.store, false);
        if (version)
            assert_in_range(after, 1, before + size / 2);
        before = after;
        change_world(&world, version);
    }
    assert_first_gzip(&bench, bytes_view(&first));
}

static uint64_t size_shrunk_once(unsigned versions)
{
    BENCH(0);
    AUTO_BYTES struct bytes first = {0}, world = {0};
    put_plain(&first, PLAIN_TEXT, 380 * KIB, 1);
    bytes_put(&world, first.data, first.size);
    for (unsigned version = 0; version < versions; version++) {
        save_gzip(bench.store, bytes_view(&world), version);
        change_world(&world, version);
    }
    uint64_t size = reclaim(bench.store, false);
    assert_first_gzip(&bench, bytes_view(&first));
    return size;
}

TEST(shrunk_once_saves_far_from_the_live_one_cost_no_more_than_recent_ones)
{
    uint64_t one = size_shrunk_once(1), recent = size_shrunk_once(13), all = size_shrunk_once(61);
    assert_in_range((all - recent) / 48, 1, (recent - one) / 12 * 5 / 4);
}

TEST(far_back_pieces_that_have_a_scrap_of_one_live_piece_do_not_all_join_its_lineage)
{
    AUTO(sample_index_free) struct sample_index index = {.doubts_few_votes = true};
    static uint8_t live[64 * KIB], old[sizeof live];
    struct kin kin;
    fill_noise(live, sizeof live, 1);
    OK(sample_index_add(&index, (struct view){live, sizeof live}, true, 0, &kin));
    for (uint32_t number = 1; number <= 3; number++) {
        bool is_much_alike = number == 3;
        fill_noise(old, sizeof old, 1 + number);
        memcpy(old, live + number * 4 * KIB, is_much_alike ? 32 * KIB : 3 * KIB);
        OK(sample_index_add(&index, (struct view){old, sizeof old}, false, number, &kin));
        assert_int_equal(kin.lineages[0], is_much_alike ? 0 : number);
        assert_int_equal(kin.lineages[kin.count - 1], 0);
    }
}

TEST(bytes_that_look_like_a_stored_block_are_not_taken_for_a_compressed_save)
{
    BENCH(0);
    AUTO_BYTES struct bytes world = {0};
    put_plain(&world, PLAIN_TEXT, 100 * KIB, 1);
    for (unsigned version = 0; version < 4; version++) {
        AUTO_BYTES struct bytes stored = {0};
        /* No sample survives this, so the chunks seem dear as they are. */
        for (size_t at = 0; at < world.size; at += 30)
            world.data[at] = version;
        put_deflated(&stored, bytes_view(&world),
                     (struct zlib_settings){0, -15, .memory_level = 8});
        OK(path_write(bench.store, "w/a", bytes_view(&stored)));
        OK(save_checkpoint(bench.store, "w", NULL, CHECKPOINT_NAMED, &(struct name){""}, NULL));
    }
    reclaim(bench.store, true);
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
}

struct numbered_blob {
    uint64_t key;
    uint8_t data[KIB];
};

static struct numbered_blob blob_numbered(struct blobs *blobs, uint8_t number)
{
    struct numbered_blob blob = {.data = {number}};
    blob.key = blobs->hash((struct view){blob.data, sizeof blob.data}, PLAIN_SALT).key;
    return blob;
}

/* Moves a numbered blob to a group with some zeros, which stands on a range of others. Returns
 * whether the chains allow that. */
static bool move_to_group(struct pace *pace, struct chains *chains, uint8_t number, size_t padding,
                          struct index_range bases)
{
    static const uint8_t zeros[BLOB_MAX];
    struct blobs *blobs = store_blobs(pace->store);
    AUTO(group_free) struct group group = {0};
    AUTO(compressor_free) struct compressor compressor = {0};
    AUTO_BYTES struct bytes record = {0};
    struct numbered_blob blob = blob_numbered(blobs, number);
    group_add_member(&group, blob.key, (struct view){blob.data, KIB}, &(struct sketch){{0}});
    for (size_t i = 0; i < padding / BLOB_MAX; i++)
        group_add_member(&group, blob.key + 1 + i, (struct view){zeros, BLOB_MAX},
                         &(struct sketch){{0}});
    for (size_t i = 0; i < bases.count; i++) {
        blob = blob_numbered(blobs, bases.first + i);
        group_add_base(&group, blob.key, (struct view){blob.data, KIB});
    }
    int verdict = groups_encode(pace, chains, &group, &compressor, 1, &record);
    if (verdict == -E2BIG)
        return false;
    assert_in_range(verdict, CHAIN_WITH_BASES, CHAIN_ALONE);
    OK(blobs_add_record(blobs, record.data, record.size));
    return true;
}

/* A read that holds too much lets go, and decodes again what a second path through the groups
 * needs. */
TEST(the_widest_chain_that_may_be_written_can_be_read_with_a_small_cache)
{
    enum {
        ENDS = 56,
        PATHS = 3,
        TOP = ENDS + PATHS
    };
    BENCH(.cache = MIB);
    struct pace pace = {.store = bench.store};
    AUTO(chains_free) struct chains chains = {0};
    OK(chains_load(&chains, &pace));
    for (unsigned number = 0; number < TOP; number++)
        assert_true(move_to_group(&pace, &chains, number, BLOB_MAX,
                                  (struct index_range){0, number < ENDS ? 0 : ENDS}));
    assert_true(move_to_group(&pace, &chains, TOP, BLOB_MAX, (struct index_range){ENDS, PATHS}));
    uint8_t grown = 0;
    while (grown < ENDS && move_to_group(&pace, &chains, grown, RECORD_DATA_MAX - BLOB_MAX,
                                         (struct index_range){0}))
        grown++;
    assert_in_range(grown, 1, ENDS - 1);
    AUTO_BLOB struct blob blob = {0};
    struct blobs *blobs = store_blobs(bench.store);
    OK(blobs_fetch(blobs, blob_numbered(blobs, TOP).key, &blob));
}

TEST(the_live_save_is_read_as_it_was_written)
{
    BENCH(0);
    OK(play_packed(bench.store, GAME(PACKED_BLOCKS), 0, VERSIONS));
    reclaim(bench.store, true);
    assert_live_is_fast(&bench, "w/save0", size_of_one(GAME(PACKED_BLOCKS)));
}

TEST(after_a_load_the_live_save_is_quick_to_read_and_the_replaced_one_is_shrunk)
{
    const struct packed_game game = GAME(PACKED_BLOCKS);
    BENCH(0);
    OK(play_packed(bench.store, game, 0, VERSIONS));
    reclaim(bench.store, true);
    for (const char *const *name = (const char *[]){"v2", "v7", "v0", NULL}; *name; name++) {
        OK(save_load(bench.store, &(struct state){"w", *name, NULL}, false,
                     &(struct loaded){.changed = 0}, NULL));
        assert_in_range(reclaim(bench.store, false), 1, size_of_one(game) * 5 / 2);
        assert_live_is_fast(&bench, "w/save0", size_of_one(game));
        assert_versions(&bench, game, 0, VERSIONS);
    }
}

TEST(an_inflated_save_that_the_game_writes_again_is_quick_to_read_at_once)
{
    const struct packed_game game = GAME(PACKED_GZIP);
    BENCH(0);
    OK(play_packed(bench.store, game, 0, 4));
    reclaim(bench.store, true);
    OK(write_packed_save(bench.store, game, 1));
    assert_live_is_fast(&bench, "w/save0", size_of_one(game));
    reclaim(bench.store, true);
    assert_versions(&bench, game, 0, 4);
}

TEST(removing_checkpoints_frees_what_they_took)
{
    const struct packed_game game = GAME(PACKED_REGION);
    BENCH(0);
    OK(play_packed(bench.store, game, 0, VERSIONS));
    uint64_t all = reclaim(bench.store, true);
    for (unsigned version = 0; version < VERSIONS - 2; version++)
        drop(bench.store, version);
    assert_in_range(reclaim(bench.store, false), 1, all - 4 * KIB);
    assert_versions(&bench, game, VERSIONS - 2, VERSIONS);
    drop(bench.store, VERSIONS - 2);
    reclaim(bench.store, false);
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
    assert_int_equal(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_ZSTD), 0);
    assert_int_equal(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_DERIVED), 0);
}

TEST(inflated_history_stays_readable_once_the_live_save_is_gone)
{
    const struct packed_game game = GAME(PACKED_BLOCKS);
    BENCH(0);
    OK(play_packed(bench.store, game, 0, 4));
    OK(write_packed_save(bench.store, game, 4));
    reclaim(bench.store, true);
    assert_int_not_equal(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_DERIVED), 0);
    OK(path_remove(bench.store, "w/save0", false));
    write_text(bench.store, "w/epitaph", "he died");
    assert_in_range(reclaim(bench.store, false), 1, size_of_one(game) * 3 / 2);
    assert_int_equal(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_DERIVED), 0);
    assert_versions(&bench, game, 0, 4);
}

TEST(streams_stay_compressed_where_inflating_would_save_no_space)
{
    BENCH(0);
    for (unsigned version = 0; version < 4; version++) {
        AUTO_BYTES struct bytes noise = {0}, packed = {0};
        fill_noise(bytes_extend(&noise, SMALL), SMALL, version);
        for (size_t i = 0; i < SMALL; i++)
            noise.data[i] &= 0x3f;
        put_deflated(&packed, bytes_view(&noise), ZLIB_USUAL);
        OK(path_write(bench.store, "w/a", bytes_view(&packed)));
        OK(save_checkpoint(bench.store, "w", (char[]){'v', (char)('0' + version), 0},
                           CHECKPOINT_NAMED, &(struct name){""}, NULL));
    }
    reclaim(bench.store, true);
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
    assert_int_equal(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_ZSTD), 0);
}

TEST(inflation_rewrites_only_the_streams_that_changed)
{
    BENCH(0);
    AUTO_BYTES struct bytes save = {0}, later = {0};
    const struct packed_game game = {PACKED_REGION, 3 * MIB};
    put_packed_save(&save, game, 0);
    put_packed_save(&later, (struct packed_game){PACKED_REGION, 48 * KIB}, 1);
    OK(path_write(bench.store, "w/region", bytes_view(&save)));
    OK(save_checkpoint(bench.store, "w", "before", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    reclaim(bench.store, false);
    memcpy(save.data, later.data, later.size);
    OK(path_write(bench.store, "w/region", bytes_view(&save)));
    reclaim(bench.store, false);
    assert_in_range(count_blobs_of_type(bench.store, CODEC_DERIVED), 1, 4);
    assert_in_range(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_DERIVED), 1, 12);
}

TEST(when_keys_collide_every_version_still_comes_back)
{
    for (enum packing packing = PACKED_BLOCKS; packing <= PACKED_REGION; packing++) {
        BENCH(.hash = weak_hash);
        for (unsigned version = 0; version < 6; version += 2) {
            OK(play_packed(bench.store, GAME(packing), version, version + 2));
            reclaim(bench.store, true);
        }
        assert_versions(&bench, GAME(packing), 0, 6);
    }
}

TEST(a_file_with_a_streams_plain_bytes_is_a_blob_of_its_own)
{
    BENCH(0);
    AUTO_BYTES struct bytes plain = {0};
    put_plain(&plain, PLAIN_TEXT, 5000, 1);
    for (unsigned version = 0; version < 6; version++) {
        AUTO_BYTES struct bytes packed = {0};
        plain.data[0] = version;
        put_deflated(&packed, bytes_view(&plain), ZLIB_USUAL);
        OK(path_write(bench.store, "w/a", bytes_view(&packed)));
        OK(save_checkpoint(bench.store, "w", (char[]){'v', (char)('0' + version), 0},
                           CHECKPOINT_NAMED, &(struct name){""}, NULL));
    }
    reclaim(bench.store, true);
    OK(path_write(bench.store, "w/plain", bytes_view(&plain)));
    reclaim(bench.store, true);
    assert_int_equal(count_blobs_of_type(bench.store, RECORD_PLAIN | CODEC_DERIVED), 1);
    assert_holds(bench.store, "w/plain", bytes_view(&plain));
    assert_int_equal(count_damage(bench.store, false), 0);
}

TEST(a_remote_and_the_store_that_pulls_from_it_are_small_too)
{
    const enum packing packings[] = {PACKED_REGION, PACKED_NESTED};
    for (size_t i = 0; i < COUNT_OF(packings); i++) {
        const struct packed_game game = GAME(packings[i]);
        AUTO_DISK struct sim_disk *remote = sim_disk_new();
        AUTO(bench_free) struct bench puller = {0};
        BENCH(0);
        bench_open(&puller);
        for (unsigned round = 1; round <= 3; round++) {
            OK(play_packed(bench.store, game, (round - 1) * 5, round * 5));
            reclaim(bench.store, false);
            OK(sim_push(bench.store, remote, "pusher"));
            OK(sim_pull(puller.store, remote));
            assert_in_range(sim_disk_size(remote), 1, round * size_of_one(game) * 3 / 2);
            assert_in_range(sim_disk_size(puller.disk), 1, round * size_of_one(game) * 3 / 2);
            assert_versions(&puller, game, 0, round * 5);
            if (round == 2)
                reclaim(puller.store, true);
        }
        AUTO(bench_free) struct bench newcomer = {0};
        bench_open(&newcomer);
        OK(sim_pull(newcomer.store, remote));
        reclaim(newcomer.store, false);
        assert_versions(&newcomer, game, 0, 15);
    }
}

/* Each has the other's live save as an old one, so their records stand on each other. */
TEST(two_machines_that_shrank_one_history_in_opposite_ways_can_exchange_it)
{
    const struct packed_game game = GAME(PACKED_BLOCKS);
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    AUTO(bench_free) struct bench other = {0};
    BENCH(0);
    bench_open(&other);
    OK(path_make(other.store, "w", S_IFDIR | 0755, NULL));
    OK(play_packed(bench.store, game, 0, 6));
    OK(play_packed(other.store, game, 3, 8));
    OK(write_packed_save(other.store, game, 0));
    reclaim(bench.store, true);
    reclaim(other.store, true);
    OK(sim_push(bench.store, remote, "one"));
    OK(sim_pull(other.store, remote));
    assert_versions(&other, game, 3, 8);
    reclaim(other.store, true);
    assert_versions(&other, game, 3, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_history_of_every_kind_of_container_takes_less_than_one_more_save),
        cmocka_unit_test(streams_of_several_segments_are_shared_even_inside_another),
        cmocka_unit_test(shrunk_after_each_save_a_long_history_stays_small_and_readable),
        cmocka_unit_test(
            shrunk_after_each_save_a_history_deeper_than_a_chain_is_as_small_as_compacted_once),
        cmocka_unit_test(
            a_stream_too_long_for_a_batch_is_entered_in_the_middle_where_the_versions_are_alike),
        cmocka_unit_test(a_stream_that_changed_only_near_its_end_is_followed_from_its_start),
        cmocka_unit_test(shrunk_after_each_save_a_hundred_saves_never_store_a_whole_one_again),
        cmocka_unit_test(shrunk_once_saves_far_from_the_live_one_cost_no_more_than_recent_ones),
        cmocka_unit_test(
            far_back_pieces_that_have_a_scrap_of_one_live_piece_do_not_all_join_its_lineage),
        cmocka_unit_test(bytes_that_look_like_a_stored_block_are_not_taken_for_a_compressed_save),
        cmocka_unit_test(the_widest_chain_that_may_be_written_can_be_read_with_a_small_cache),
        cmocka_unit_test(the_live_save_is_read_as_it_was_written),
        cmocka_unit_test(
            after_a_load_the_live_save_is_quick_to_read_and_the_replaced_one_is_shrunk),
        cmocka_unit_test(an_inflated_save_that_the_game_writes_again_is_quick_to_read_at_once),
        cmocka_unit_test(removing_checkpoints_frees_what_they_took),
        cmocka_unit_test(inflated_history_stays_readable_once_the_live_save_is_gone),
        cmocka_unit_test(streams_stay_compressed_where_inflating_would_save_no_space),
        cmocka_unit_test(inflation_rewrites_only_the_streams_that_changed),
        cmocka_unit_test(when_keys_collide_every_version_still_comes_back),
        cmocka_unit_test(a_file_with_a_streams_plain_bytes_is_a_blob_of_its_own),
        cmocka_unit_test(a_remote_and_the_store_that_pulls_from_it_are_small_too),
        cmocka_unit_test(two_machines_that_shrank_one_history_in_opposite_ways_can_exchange_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
