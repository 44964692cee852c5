/* Older slots that still exist: what they take, and what stays fast. */
#include "tests/core/support/shorthand.h"

#include <fcntl.h>
#include <stdio.h>

#include "core/live/live.h"
#include "core/live/parts.h"
#include "core/saves.h"
#include "tests/core/support/chance.h"
#include "tests/core/support/packed_saves.h"
#include "tests/core/support/sim_remote.h"
#include "tests/core/support/streams.h"

#define SLOTS 6
#define NEWEST (SLOTS - 1)
#define GAME_PID 100
#define BACKUP_PID 200

static const struct packed_game small = {PACKED_GZIP, 120 * KIB};
static const struct packed_game large = {PACKED_BLOCKS, 900 * KIB};

/* The slots of one game. A slot's path has its number between the two parts. */
struct shelf {
    struct bench *bench;
    struct packed_game game;
    const char *before, *after;
};

#define SHELF(game) const struct shelf shelf = {&bench, game, "w/slot", ".sav"}

static struct name path_of(struct shelf shelf, unsigned slot)
{
    struct name path;
    snprintf(path.text, sizeof path.text, "%s%u%s", shelf.before, slot, shelf.after);
    return path;
}

static void write_slot(struct shelf shelf, unsigned slot, unsigned version)
{
    AUTO_BYTES struct bytes save = {0};
    struct name directory = path_of(shelf, slot);
    *strchr(directory.text, '/') = 0;
    path_make(shelf.bench->store, directory.text, S_IFDIR | 0755, NULL);
    put_packed_save(&save, shelf.game, version);
    OK(path_write(shelf.bench->store, path_of(shelf, slot).text, bytes_view(&save)));
    shelf.bench->clock.now += 5 * MINUTE;
}

static void fill(struct shelf shelf, unsigned count)
{
    for (unsigned slot = 0; slot < count; slot++)
        write_slot(shelf, slot, slot);
}

static void assert_slot(struct shelf shelf, unsigned slot, unsigned version)
{
    AUTO_BYTES struct bytes save = {0};
    put_packed_save(&save, shelf.game, version);
    assert_holds(shelf.bench->store, path_of(shelf, slot).text, bytes_view(&save));
}

static void remount(struct bench *bench)
{
    bench_close(bench);
    bench_open(bench);
}

static void assert_slots(struct shelf shelf, unsigned first, unsigned end)
{
    remount(shelf.bench);
    for (unsigned slot = first; slot < end; slot++)
        assert_slot(shelf, slot, slot);
    assert_int_equal(count_damage(shelf.bench->store, false), 0);
}

static size_t size_of_one(struct packed_game game)
{
    AUTO_BYTES struct bytes save = {0};
    put_packed_save(&save, game, 0);
    return save.size;
}

/* Returns how many blobs it wrote anew. */
static uint64_t shrink(struct bench *bench, bool compact)
{
    struct reclaimed reclaimed;
    OK(store_reclaim(bench->store, &(struct reclaim_options){.compact = compact}, NULL, &reclaimed,
                     NULL));
    return reclaimed.compacted;
}

/* Whether some of the range has to be deflated again. */
static bool is_slow_in(struct bench *bench, const char *path, uint64_t start, uint64_t end)
{
    struct handle *handle;
    remount(bench);
    OK(path_open(bench->store, path, O_RDONLY, &handle));
    struct content content = handle->area->node->entry.content;
    area_release(bench->store, handle);
    EXTENTS(extents, store_blobs(bench->store), &content);
    bool is_slow = false;
    for (struct extent extent; start < least(end, content.size);
         start = extent.offset + extent.size) {
        struct slot slot;
        OK(extents_find(&extents, start, &extent));
        is_slow |=
            blobs_find(store_blobs(bench->store), extent.ref.key, &slot) && slot_is_derived(&slot);
    }
    return is_slow;
}

static bool is_slow(struct shelf shelf, unsigned slot)
{
    return is_slow_in(shelf.bench, path_of(shelf, slot).text, 0, UINT64_MAX);
}

/* A bit for each slot. */
static unsigned fast_slots(struct shelf shelf)
{
    unsigned fast = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++)
        fast |= is_slow(shelf, slot) ? 0 : 1U << slot;
    return fast;
}

static void read_with(int access, pid_t pid, struct shelf shelf, unsigned slot, size_t size)
{
    struct store *store = shelf.bench->store;
    AUTO_BYTES struct bytes data = {0};
    struct found found;
    struct handle *handle;
    OK(node_resolve(store, path_of(shelf, slot).text, &found));
    OK(area_open(store, found.node, access, pid, &handle));
    assert_true(area_read(store, handle, bytes_extend(&data, size), size, 0) > 0);
    area_release(store, handle);
    node_forget(store, found.node, 1);
}

static void read_as(pid_t pid, struct shelf shelf, unsigned slot, size_t size)
{
    read_with(O_RDONLY, pid, shelf, slot, size);
}

TEST(older_slots_are_small_in_one_save_or_in_many_and_a_second_pass_writes_nothing)
{
    for (int own_saves = 0; own_saves < 2; own_saves++) {
        BENCH(0);
        const struct shelf shelf = {&bench, small, own_saves ? "s" : "w/2200.01.0",
                                    own_saves ? "/save" : ".sav"};
        fill(shelf, SLOTS);
        shrink(&bench, own_saves);
        assert_in_range(sim_disk_size(bench.disk), 1, 2 * size_of_one(small));
        assert_int_equal(fast_slots(shelf), 1 << NEWEST);
        assert_int_equal(shrink(&bench, own_saves), 0);
        assert_slots(shelf, 0, SLOTS);
    }
}

TEST(slots_that_come_one_at_a_time_and_take_turns_with_their_names_stay_small)
{
    BENCH(0);
    SHELF(small);
    for (unsigned version = 0; version < 2 * SLOTS; version++) {
        write_slot(shelf, version % SLOTS, version);
        if (version % 3 == 0)
            OK(save_checkpoint(bench.store, "w", (char[]){(char)('a' + version), 0},
                               CHECKPOINT_NAMED, &(struct name){""}, NULL));
        shrink(&bench, false);
        assert_false(is_slow(shelf, version % SLOTS));
    }
    assert_int_equal(shrink(&bench, false), 0);
    assert_in_range(sim_disk_size(bench.disk), 1, size_of_one(small) * 5 / 2);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        assert_slot(shelf, slot, SLOTS + slot);
}

TEST(the_ends_of_an_older_slot_stay_fast_unless_the_game_is_tracked)
{
    BENCH(0);
    SHELF(large);
    fill(shelf, 3);
    shrink(&bench, false);
    remount(&bench);
    struct stat status;
    OK(path_stat(bench.store, "w/slot0.sav", &status));
    assert_int_equal(status.st_blksize, 4 * KIB);
    assert_true(is_slow(shelf, 0));
    assert_false(is_slow_in(&bench, "w/slot0.sav", 0, 32 * KIB));
    assert_false(is_slow_in(&bench, "w/slot0.sav", status.st_size - 16 * KIB, UINT64_MAX));
    assert_int_equal(shrink(&bench, false), 0);
    OK(property_set(bench.store, "w", TRACKED_PROPERTY, view_of_string("id"), NULL));
    shrink(&bench, true);
    assert_true(is_slow_in(&bench, "w/slot0.sav", 0, 32 * KIB));
    assert_slots(shelf, 0, 3);
}

struct loader {
    pthread_t thread;
    struct shelf shelf;
    struct bytes data;
    unsigned slot;
    int error;
};

static void *load_slot(void *context)
{
    struct loader *loader = context;
    loader->error = path_read(loader->shelf.bench->store, path_of(loader->shelf, loader->slot).text,
                              &loader->data);
    return NULL;
}

TEST(threads_that_load_the_same_older_slots_at_once_all_get_their_bytes)
{
    BENCH(0);
    SHELF(large);
    fill(shelf, 3);
    shrink(&bench, false);
    assert_true(is_slow(shelf, 0) && is_slow(shelf, 1));
    struct loader loaders[6];
    for (unsigned i = 0; i < COUNT_OF(loaders); i++) {
        loaders[i] = (struct loader){.shelf = shelf, .slot = i % 2};
        assert_int_equal(pthread_create(&loaders[i].thread, NULL, load_slot, loaders + i), 0);
    }
    for (unsigned i = 0; i < COUNT_OF(loaders); i++)
        pthread_join(loaders[i].thread, NULL);
    for (unsigned i = 0; i < COUNT_OF(loaders); i++) {
        AUTO_BYTES struct bytes got = loaders[i].data, save = {0};
        OK(loaders[i].error);
        put_packed_save(&save, large, loaders[i].slot);
        assert_int_equal(view_compare(bytes_view(&got), bytes_view(&save)), 0);
    }
}

TEST(what_a_menu_has_read_of_a_small_slot_is_fast_afterwards)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    shrink(&bench, false);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        read_as(GAME_PID, shelf, slot, 100);
    shrink(&bench, false);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        assert_false(is_slow_in(&bench, path_of(shelf, slot).text, 0, 100));
    assert_int_not_equal(fast_slots(shelf), (1 << SLOTS) - 1);
    assert_int_equal(shrink(&bench, false), 0);
}

TEST(with_many_small_slots_even_the_first_menu_is_fast)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    shrink(&bench, false);
    for (unsigned slot = SLOTS; slot < 40; slot++)
        write_slot(shelf, slot, slot);
    shrink(&bench, false);
    for (unsigned slot = 0; slot < 40; slot++)
        assert_false(is_slow_in(&bench, path_of(shelf, slot).text, 0, 16 * KIB));
    assert_int_equal(shrink(&bench, false), 0);
}

TEST(databases_and_pictures_stay_fast_however_alike_they_are)
{
    static const char *const marks[][2] = {
        {"SQLite format 3", ""}, {"\x89PNG", ""}, {"", "\x57\xfb\x80\x8b\x24\x75\x47\xdb"}};
    BENCH(0);
    for (unsigned version = 0; version < 2 * COUNT_OF(marks); version++) {
        AUTO_BYTES struct bytes file = {0};
        const char *const *mark = marks[version / 2];
        bytes_put(&file, mark[0], strlen(mark[0]));
        put_packed_save(&file, small, version);
        bytes_put(&file, mark[1], strlen(mark[1]));
        OK(path_write(bench.store, (char[]){'w', '/', (char)('a' + version), 0},
                      bytes_view(&file)));
    }
    shrink(&bench, true);
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
}

TEST(a_loaded_slot_is_fast_for_some_days_and_a_backup_changes_nothing)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    shrink(&bench, false);
    read_as(GAME_PID, shelf, 2, MIB);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        read_as(BACKUP_PID, shelf, slot, MIB);
    remount(&bench);
    shrink(&bench, true);
    assert_int_equal(fast_slots(shelf), 1 << 2 | 1 << NEWEST);
    assert_int_equal(shrink(&bench, true), 0);
    bench.clock.now += 4 * DAY;
    shrink(&bench, false);
    assert_int_equal(fast_slots(shelf), 1 << NEWEST);
    assert_slots(shelf, 0, SLOTS);
}

/* As .NET's File.Open does, unless it is told otherwise. */
TEST(a_load_counts_though_the_game_opened_the_slot_for_writing_too)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    shrink(&bench, false);
    read_with(O_RDWR, GAME_PID, shelf, 2, MIB);
    shrink(&bench, false);
    assert_int_equal(fast_slots(shelf), 1 << 2 | 1 << NEWEST);
}

/* As a daemon sees it when the kernel has all that is read. */
static void open_without_reading(struct store *store, struct node *node)
{
    struct handle *handle;
    OK(area_open(store, node, O_RDONLY, GAME_PID, &handle));
    assert_int_not_equal(area_claim_menu_head(store, handle), 0);
    area_release(store, handle);
}

TEST(an_open_that_asks_for_nothing_is_a_use_only_if_the_kernel_may_have_more_than_the_head)
{
    for (int is_forgotten = 0; is_forgotten < 2; is_forgotten++) {
        BENCH(0);
        SHELF(large);
        struct found found;
        write_slot(shelf, 0, 0);
        OK(node_resolve(bench.store, path_of(shelf, 0).text, &found));
        read_as(GAME_PID, shelf, 0, MIB);
        bench.clock.now += 4 * DAY;
        write_slot(shelf, 1, 1);
        shrink(&bench, false);
        if (is_forgotten) {
            node_forget(bench.store, found.node, 1);
            OK(node_resolve(bench.store, path_of(shelf, 0).text, &found));
        }
        open_without_reading(bench.store, found.node);
        node_forget(bench.store, found.node, 1);
        shrink(&bench, false);
        assert_int_equal(is_slow(shelf, 0), is_forgotten);
    }
}

TEST(an_idle_store_makes_a_loaded_slot_fast_by_itself)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    for (unsigned minute = 0; minute < 20; minute++) {
        if (minute == 10)
            read_as(GAME_PID, shelf, 1, MIB);
        store_work(bench.store);
        bench.clock.now += MINUTE;
    }
    assert_int_equal(fast_slots(shelf), 1 << 1 | 1 << NEWEST);
}

TEST(a_loaded_slot_stays_small_if_the_cap_has_no_room_for_it)
{
    BENCH(0);
    SHELF(large);
    fill(shelf, 3);
    shrink(&bench, false);
    OK(setting_set(bench.store, NULL, SETTING_MAX_SIZE,
                   packs_bytes(store_packs(bench.store)) + size_of_one(large) / 2, NULL));
    read_as(GAME_PID, shelf, 0, MIB);
    shrink(&bench, false);
    assert_true(is_slow(shelf, 0));
}

TEST(when_the_newest_slot_or_its_save_is_removed_the_next_takes_its_place)
{
    BENCH(0);
    const struct shelf shelf = {&bench, small, "s", "/save"};
    fill(shelf, SLOTS);
    shrink(&bench, false);
    OK(path_remove(bench.store, path_of(shelf, NEWEST).text, false));
    shrink(&bench, false);
    assert_false(is_slow(shelf, 4));
    OK(save_remove(bench.store, &(struct state){.save = "s4"}, NULL));
    OK(save_remove(bench.store, &(struct state){.save = "s1"}, NULL));
    shrink(&bench, false);
    assert_false(is_slow(shelf, 3));
    assert_true(is_slow(shelf, 2));
    assert_int_equal(shrink(&bench, false), 0);
    assert_in_range(sim_disk_size(bench.disk), 1, 3 * size_of_one(small));
    assert_slots(shelf, 0, 1);
    assert_slots(shelf, 2, 4);
}

#define NO_VERSION UINT_MAX

/* Which version each slot has, now and in the checkpoint "kept". */
struct story {
    struct shelf shelf;
    unsigned now[SLOTS], kept[SLOTS];
    unsigned versions;
};

static void touch(struct shelf shelf, unsigned slot, int64_t time)
{
    struct found found;
    OK(node_resolve(shelf.bench->store, path_of(shelf, slot).text, &found));
    OK(node_change(shelf.bench->store, found.node, CHANGE_MTIME,
                   &(struct stat){.st_mtim.tv_sec = time / SECOND}, &found.status));
    node_forget(shelf.bench->store, found.node, 1);
}

static void take_step(struct story *story, uint64_t *chance)
{
    struct shelf shelf = story->shelf;
    struct store *store = shelf.bench->store;
    unsigned slot = chance_below(chance, SLOTS), other = (slot + 1) % SLOTS;
    switch (story->now[slot] == NO_VERSION ? 0 : chance_below(chance, 8)) {
    case 0:
        write_slot(shelf, slot, story->now[slot] = story->versions++);
        break;
    case 1:
        write_slot(shelf, slot, story->now[slot] = chance_below(chance, story->versions));
        break;
    case 2:
        OK(path_rename(store, path_of(shelf, slot).text, path_of(shelf, other).text, 0));
        story->now[other] = story->now[slot];
        story->now[slot] = NO_VERSION;
        break;
    case 3:
        OK(path_remove(store, path_of(shelf, slot).text, false));
        story->now[slot] = NO_VERSION;
        break;
    case 4:
        touch(shelf, slot, store_wall_time(store) + (chance_below(chance, 2) ? DAY : -DAY));
        break;
    case 5:
        read_as(GAME_PID, shelf, slot, chance_below(chance, 2) ? MIB : KIB);
        break;
    case 6:
        OK(save_checkpoint_over(store, "w", "kept", NULL));
        memcpy(story->kept, story->now, sizeof story->now);
        break;
    default:
        OK(save_load(store, &(struct state){"w", "kept", NULL}, 0, &(struct loaded){0}, NULL));
        memcpy(story->now, story->kept, sizeof story->now);
    }
    shelf.bench->clock.now += chance_below(chance, 4) ? 5 * MINUTE : 2 * DAY;
}

static void tell_story(uint64_t chance, struct packed_game game, unsigned steps)
{
    BENCH(0);
    struct story story = {{&bench, game, "w/slot", ".sav"}, .versions = SLOTS};
    fill(story.shelf, SLOTS);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        story.now[slot] = story.kept[slot] = slot;
    OK(save_checkpoint_over(bench.store, "w", "kept", NULL));
    while (steps--) {
        take_step(&story, &chance);
        shrink(&bench, false);
        /* What a pass leaves behind may give the next one work, but that must end. */
        for (unsigned passes = 1; shrink(&bench, false); passes++)
            assert_in_range(passes, 1, 2);
        remount(&bench);
        for (unsigned slot = 0; slot < SLOTS; slot++)
            if (story.now[slot] != NO_VERSION)
                assert_slot(story.shelf, slot, story.now[slot]);
    }
    assert_int_equal(count_damage(bench.store, false), 0);
}

TEST(slots_that_are_renamed_touched_loaded_and_removed_keep_their_bytes_and_come_to_rest)
{
    tell_story(1, small, 40);
}

TEST(places_on_a_map_and_files_in_sectors_stay_fast_however_alike_they_are)
{
    BENCH(0);
    const struct shelf shelves[] = {{&bench, small, "w/3_", ".area"},
                                    {&bench, {PACKED_REGION, 120 * KIB}, "w/part", ""}};
    for (size_t i = 0; i < COUNT_OF(shelves); i++)
        fill(shelves[i], SLOTS);
    shrink(&bench, true);
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
}

TEST(two_numbers_in_a_name_that_a_player_typed_make_no_place)
{
    static const char *const names[][2] = {
        {"w/Chapter 2-", ".save"}, {"w/Colony 1 (", ").sav"}, {"w/base_v1.", ".ZIP"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        BENCH(0);
        const struct shelf shelf = {&bench, small, names[i][0], names[i][1]};
        fill(shelf, SLOTS);
        shrink(&bench, false);
        assert_int_equal(fast_slots(shelf), 1 << NEWEST);
    }
}

TEST(each_of_two_worlds_keeps_its_newest_slot_fast)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    AUTO_BYTES struct bytes plain = {0}, other = {0};
    put_plain(&plain, PLAIN_RECORDS, small.size, 1);
    put_deflated(&other, bytes_view(&plain), ZLIB_USUAL);
    OK(path_write(bench.store, "w/slot9.sav", bytes_view(&other)));
    shrink(&bench, false);
    assert_int_equal(fast_slots(shelf), 1 << NEWEST);
    assert_false(is_slow(shelf, 9));
}

TEST(an_engines_store_keeps_every_live_area_fast)
{
    BENCH(.is_for_engine = true);
    SHELF(small);
    fill(shelf, SLOTS);
    shrink(&bench, true);
    assert_int_equal(count_blobs_of_type(bench.store, CODEC_DERIVED), 0);
}

TEST(damaged_notes_are_made_again_and_nothing_else_is_written)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, SLOTS);
    shrink(&bench, false);
    OK(disk_replace_file(&bench.disk->disk, "areas", view_of_string("tractare, cut"), SYNC_SPARE));
    remount(&bench);
    assert_int_equal(shrink(&bench, false), 0);
    assert_int_equal(fast_slots(shelf), 1 << NEWEST);
}

TEST(slots_are_pushed_small_but_one_save_takes_no_other_along)
{
    BENCH(0);
    const struct shelf shelf = {&bench, small, "s", "/save"};
    fill(shelf, SLOTS);
    shrink(&bench, false);
    for (int is_alone = 0; is_alone < 2; is_alone++) {
        AUTO_DISK struct sim_disk *remote = sim_disk_new();
        TRANSFER(push, .remote = remote, .machine = "one", .address = is_alone ? "a" : "b",
                 .save = is_alone ? "s0" : NULL);
        OK(sim_transfer_run(&push, bench.store, TRANSFER_PUSH));
        assert_in_range(sim_disk_size(remote), 1, 2 * size_of_one(small));
        MACHINE(other);
        OK(sim_pull(other.store, remote));
        assert_int_equal(count_blobs_of_type(other.store, RECORD_PLAIN | CODEC_DERIVED) == 0,
                         is_alone);
        shrink(&other, false);
        assert_in_range(sim_disk_size(other.disk), 1, 2 * size_of_one(small));
        assert_slots((struct shelf){&other, small, "s", "/save"}, 0, is_alone ? 1 : SLOTS);
    }
}

/* Pushes that save, or all that may be pushed, and returns how many plain blobs went along. */
static size_t plain_blobs_pushed(struct bench *bench, const char *save)
{
    AUTO_DISK struct sim_disk *remote = sim_disk_new();
    TRANSFER(push, .remote = remote, .machine = "one", .save = save);
    OK(sim_transfer_run(&push, bench->store, TRANSFER_PUSH));
    MACHINE(other);
    OK(sim_pull(other.store, remote));
    assert_int_equal(count_damage(other.store, false), 0);
    return count_blobs_of_type(other.store, RECORD_PLAIN | CODEC_DERIVED) +
           count_blobs_of_type(other.store, RECORD_PLAIN | CODEC_ZSTD);
}

TEST(a_push_takes_no_other_save_along_when_the_notes_are_gone)
{
    BENCH(0);
    fill((struct shelf){&bench, small, "s", "/save"}, 2);
    shrink(&bench, false);
    OK(disk_replace_file(&bench.disk->disk, "areas", view_of_string("cut"), SYNC_SPARE));
    assert_int_equal(plain_blobs_pushed(&bench, "s0"), 0);
}

TEST(a_push_takes_no_other_save_along_with_a_slot_that_only_a_checkpoint_has)
{
    BENCH(0);
    fill((struct shelf){&bench, small, "s", "/save"}, 2);
    shrink(&bench, false);
    OK(save_checkpoint(bench.store, "s0", "a", CHECKPOINT_NAMED, &(struct name){""}, NULL));
    OK(path_write(bench.store, "s0/save", view_of_string("a new game")));
    OK(setting_set(bench.store, "s1", SETTING_PUSH, false, NULL));
    shrink(&bench, false);
    assert_int_equal(plain_blobs_pushed(&bench, NULL), 0);
}

TEST(a_push_takes_no_fork_along)
{
    BENCH(0);
    SHELF(small);
    fill(shelf, 1);
    OK(save_fork(bench.store, &(struct state){.save = "w"}, "x", NULL));
    write_slot((struct shelf){&bench, small, "x/slot", ".sav"}, 1, 1);
    shrink(&bench, false);
    assert_true(is_slow(shelf, 0));
    assert_int_equal(plain_blobs_pushed(&bench, "w"), 0);
}

TEST(a_push_takes_no_removed_save_along)
{
    BENCH(0);
    fill((struct shelf){&bench, small, "s", "/save"}, 3);
    shrink(&bench, false);
    OK(save_remove(bench.store, &(struct state){.save = "s2"}, NULL));
    assert_int_equal(plain_blobs_pushed(&bench, NULL), 0);
}

/* Its chunks are fast again, so only its family tells whose those plain blobs are. */
TEST(a_push_takes_no_loaded_slot_of_another_save_along)
{
    BENCH(0);
    const struct shelf shelf = {&bench, small, "s", "/save"};
    fill(shelf, 2);
    shrink(&bench, false);
    read_as(GAME_PID, shelf, 1, MIB);
    write_slot(shelf, 2, 2);
    read_as(GAME_PID, shelf, 1, MIB);
    OK(setting_set(bench.store, "s1", SETTING_PUSH, false, NULL));
    shrink(&bench, false);
    assert_false(is_slow(shelf, 1));
    assert_int_equal(plain_blobs_pushed(&bench, NULL), 0);
}

TEST(a_save_is_pushed_small_beside_another_game_that_stays_behind)
{
    BENCH(0);
    fill((struct shelf){&bench, small, "w/slot", ".sav"}, 3);
    for (unsigned version = 0; version < 2; version++) {
        AUTO_BYTES struct bytes plain = {0}, other = {0};
        put_plain(&plain, PLAIN_RECORDS, small.size, 1);
        plain.data[0] = version;
        put_deflated(&other, bytes_view(&plain), ZLIB_USUAL);
        path_make(bench.store, "x", S_IFDIR | 0755, NULL);
        OK(path_write(bench.store, version ? "x/new" : "x/old", bytes_view(&other)));
    }
    shrink(&bench, false);
    assert_int_not_equal(plain_blobs_pushed(&bench, "w"), 0);
}

static void put_zip_member(struct bytes *zip, struct bytes *directory, const char *name,
                           struct view data)
{
    bytes_put_fixed(directory, 0x02014b50, 4);
    memset(bytes_extend(directory, 16), 0, 16);
    bytes_put_fixed(directory, data.size, 8);
    bytes_put_fixed(directory, strlen(name), 6);
    bytes_put_fixed(directory, 0, 8);
    bytes_put_fixed(directory, zip->size, 4);
    bytes_put(directory, name, strlen(name));
    bytes_put(zip, data.data, data.size);
}

TEST(the_preview_in_the_middle_of_a_zip_stays_fast)
{
    BENCH(0);
    uint64_t preview_at = 0;
    for (unsigned version = 2; version--;) {
        AUTO_BYTES struct bytes zip = {0}, directory = {0}, world = {0}, plain = {0}, picture = {0};
        put_packed_save(&world, large, version);
        put_plain(&plain, PLAIN_RECORDS, 8 * KIB, 1);
        plain.data[0] = version;
        put_deflated(&picture, bytes_view(&plain), ZLIB_USUAL);
        put_zip_member(&zip, &directory, "level0", (struct view){world.data, world.size / 2});
        preview_at = version ? zip.size : preview_at;
        put_zip_member(&zip, &directory, "Preview.JPG", bytes_view(&picture));
        put_zip_member(&zip, &directory, "level1",
                       (struct view){world.data + world.size / 2, world.size - world.size / 2});
        size_t start = zip.size;
        bytes_put(&zip, directory.data, directory.size);
        bytes_put_fixed(&zip, 0x06054b50, 4);
        bytes_put_fixed(&zip, 0, 8);
        bytes_put_fixed(&zip, directory.size, 4);
        bytes_put_fixed(&zip, start, 6);
        OK(path_write(bench.store, version ? "w/old.zip" : "w/new.zip", bytes_view(&zip)));
        bench.clock.now += MINUTE;
    }
    shrink(&bench, false);
    assert_true(is_slow_in(&bench, "w/old.zip", 0, preview_at));
    assert_false(is_slow_in(&bench, "w/old.zip", preview_at - preview_at % (4 * KIB),
                            preview_at + 32 * KIB));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            older_slots_are_small_in_one_save_or_in_many_and_a_second_pass_writes_nothing),
        cmocka_unit_test(slots_that_come_one_at_a_time_and_take_turns_with_their_names_stay_small),
        cmocka_unit_test(the_ends_of_an_older_slot_stay_fast_unless_the_game_is_tracked),
        cmocka_unit_test(threads_that_load_the_same_older_slots_at_once_all_get_their_bytes),
        cmocka_unit_test(what_a_menu_has_read_of_a_small_slot_is_fast_afterwards),
        cmocka_unit_test(with_many_small_slots_even_the_first_menu_is_fast),
        cmocka_unit_test(databases_and_pictures_stay_fast_however_alike_they_are),
        cmocka_unit_test(a_loaded_slot_is_fast_for_some_days_and_a_backup_changes_nothing),
        cmocka_unit_test(a_load_counts_though_the_game_opened_the_slot_for_writing_too),
        cmocka_unit_test(
            an_open_that_asks_for_nothing_is_a_use_only_if_the_kernel_may_have_more_than_the_head),
        cmocka_unit_test(an_idle_store_makes_a_loaded_slot_fast_by_itself),
        cmocka_unit_test(a_loaded_slot_stays_small_if_the_cap_has_no_room_for_it),
        cmocka_unit_test(when_the_newest_slot_or_its_save_is_removed_the_next_takes_its_place),
        cmocka_unit_test(
            slots_that_are_renamed_touched_loaded_and_removed_keep_their_bytes_and_come_to_rest),
        cmocka_unit_test(places_on_a_map_and_files_in_sectors_stay_fast_however_alike_they_are),
        cmocka_unit_test(two_numbers_in_a_name_that_a_player_typed_make_no_place),
        cmocka_unit_test(each_of_two_worlds_keeps_its_newest_slot_fast),
        cmocka_unit_test(an_engines_store_keeps_every_live_area_fast),
        cmocka_unit_test(damaged_notes_are_made_again_and_nothing_else_is_written),
        cmocka_unit_test(slots_are_pushed_small_but_one_save_takes_no_other_along),
        cmocka_unit_test(a_push_takes_no_other_save_along_when_the_notes_are_gone),
        cmocka_unit_test(a_push_takes_no_other_save_along_with_a_slot_that_only_a_checkpoint_has),
        cmocka_unit_test(a_push_takes_no_fork_along),
        cmocka_unit_test(a_push_takes_no_removed_save_along),
        cmocka_unit_test(a_push_takes_no_loaded_slot_of_another_save_along),
        cmocka_unit_test(a_save_is_pushed_small_beside_another_game_that_stays_behind),
        cmocka_unit_test(the_preview_in_the_middle_of_a_zip_stays_fast)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
