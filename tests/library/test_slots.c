/* Saving, listing and loading slots, and what can be done to a whole game. */
#include <stdio.h>
#include <time.h>

#include "tests/library/support/memory_storage.h"

static int autosave(tractfs_game *game, uint64_t ring)
{
    tractfs_slot_info info = {.struct_size = sizeof info, .ring = ring};
    return tractfs_save(game, "Auto", &info);
}

static bool has_games(tractfs_store *store, const char *names)
{
    tractfs_list *games;
    OK(tractfs_list_games(store, &games));
    return has_names(games, names);
}

TEST(a_menu_gets_each_slots_title_time_picture_and_bytes_without_a_load)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    OK(put_text(game, "a", "meadow"));
    tractfs_slot_info info = {.struct_size = sizeof info,
                              .title = "Before the boss",
                              .play_time = 5400,
                              .picture = "\x89PNG-dots",
                              .picture_size = 9,
                              .extra = "a\0b",
                              .extra_size = 3};
    int64_t before = time(NULL);
    OK(tractfs_save(game, "full", &info));
    OK(put_text(game, "a", "crater!"));
    OK(tractfs_save(game, "bare", NULL));
    OK(tractfs_close(store));

    store = open_store("store", TRACTFS_OPEN_READ_ONLY);
    game = game_of(store, "world");
    tractfs_list *slots;
    OK(tractfs_list_slots(game, &slots));
    const tractfs_item *bare = tractfs_list_item(slots, 0), *full = tractfs_list_item(slots, 1);
    CHECK(!tractfs_list_item(slots, 2));
    CHECK(!bare->title[0] && !bare->play_time && bare->size == 7 && bare->flags == TRACTFS_IS_PREV);
    CHECK(strcmp(full->title, "Before the boss") == 0 && full->play_time == 5400);
    CHECK(full->size == 6 && full->flags == TRACTFS_HAS_PICTURE && full->time >= before);
    CHECK(has_names(slots, "bare,full"));
    void *data;
    size_t size;
    OK(tractfs_slot_picture(game, "full", &data, &size));
    CHECK(size == 9 && memcmp(data, info.picture, size) == 0);
    tractfs_free(data);
    OK(tractfs_slot_extra(game, "full", &data, &size));
    CHECK(size == 3 && memcmp(data, "a\0b", size) == 0);
    tractfs_free(data);
    OK(tractfs_slot_picture(game, "bare", &data, &size));
    CHECK(size == 0);
    tractfs_free(data);
    CHECK(has_text(game, "a", "crater!"));

    OK(tractfs_load(game, "full"));
    CHECK(has_text(game, "a", "meadow"));
    FAILS(TRACTFS_READ_ONLY, "read-only", tractfs_save(game, "full", NULL));
    FAILS(TRACTFS_READ_ONLY, "read-only", tractfs_delete_slot(game, "full"));
    FAILS(TRACTFS_READ_ONLY, "read-only", put_text(game, "a", "x"));
    OK(tractfs_close(store));
}

TEST(any_text_names_a_slot_of_its_own)
{
    static char long_a[4097], long_b[4097], too_long[4098];
    memset(long_a, 'x', 4096);
    memset(long_b, 'x', 4095);
    memset(too_long, 'x', 4097);
    const char *names[] = {"",     ".",    "..",       "a/b",      "a_b",          "a_b~1",
                           "_",    "a\nb", ".control", "CON",      "\xe4\xb8\x96", "\xff",
                           "Slot", "slot", " ",        "new-game", long_a,         long_b};
    size_t count = sizeof names / sizeof *names;
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    OK(tractfs_new_game(game, NULL, NULL));
    for (size_t i = 0; i < 2 * count; i++) {
        OK(put_text(game, "a", names[i % count]));
        OK(tractfs_save(game, names[i % count], NULL));
    }
    FAILS(TRACTFS_INVALID, "4096 bytes", tractfs_save(game, too_long, NULL));
    OK(tractfs_close(store));

    store = open_store("store", 0);
    game = game_of(store, "world");
    tractfs_list *slots;
    OK(tractfs_list_slots(game, &slots));
    CHECK(tractfs_list_count(slots) == count);
    for (size_t i = 0; i < count; i++) {
        CHECK(strcmp(tractfs_list_item(slots, count - 1 - i)->name, names[i]) == 0);
        OK(tractfs_load(game, names[i]));
        CHECK(has_text(game, "a", names[i]));
        OK(tractfs_rename_slot(game, names[i], "on/the way"));
        FAILS(TRACTFS_NOT_FOUND, "no slot", tractfs_load(game, names[i]));
        OK(tractfs_rename_slot(game, "on/the way", names[i]));
    }
    tractfs_free(slots);
    FAILS(TRACTFS_EXISTS, "already has", tractfs_rename_slot(game, "", "a/b"));
    for (size_t i = 0; i < count; i++)
        OK(tractfs_delete_slot(game, names[i]));
    CHECK(has_slots(game, ""));
    OK(tractfs_close(store));
}

TEST(a_ring_keeps_its_newest_and_takes_no_slot_of_the_players)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    OK(tractfs_save(game, "Auto 2", NULL));
    for (unsigned i = 0; i < 4; i++)
        OK(autosave(game, 3));
    CHECK(has_slots(game, "Auto 5,Auto 4,Auto 3,Auto 2"));
    OK(tractfs_rename_slot(game, "Auto 3", "kept"));
    OK(tractfs_load(game, "Auto 4"));
    OK(autosave(game, 1));
    CHECK(has_slots(game, "Auto 6,kept,Auto 2"));
    OK(tractfs_close(store));
}

TEST(a_ring_and_a_quicksave_are_bounded_on_the_disk_however_short_the_sessions)
{
    static uint8_t data[100 * KIB];
    struct memory *memory = memory_new(1024 * MIB);
    for (unsigned session = 0; session < 30; session++) {
        tractfs_store *store = memory_open(memory, 0);
        tractfs_game *game = game_of(store, "world");
        for (unsigned i = 0; i < 2; i++) {
            fill_noise(data, sizeof data, 2 * session + i);
            OK(tractfs_put(game, "a", data, sizeof data));
            OK(i ? autosave(game, 3) : tractfs_save(game, TRACTFS_QUICKSAVE, NULL));
        }
        OK(tractfs_close(store));
        /* Three autosaves, the quicksave and the one before it, with some garbage. */
        CHECK(memory_used(memory) < 8 * sizeof data);
    }
    memory_free(memory);
}

TEST(quitting_without_saving_goes_to_prev_or_to_how_the_game_began)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world"), *pristine = game_of(store, "pristine");
    OK(tractfs_discard(game));
    CHECK(has_games(store, ""));
    OK(put_text(game, "a", "never saved"));
    OK(tractfs_discard(game));
    CHECK(has_text(game, "a", NULL));

    OK(put_text(pristine, "a", "meadow"));
    OK(put_text(game, "b", "saved"));
    OK(tractfs_save(game, "old", NULL));
    OK(tractfs_new_game(game, pristine, NULL));
    OK(put_text(game, "a", "crater"));
    OK(tractfs_close(store));

    store = open_store("store", 0);
    game = game_of(store, "world");
    CHECK(has_text(game, "a", "crater"));
    OK(tractfs_discard(game));
    CHECK(has_text(game, "a", "meadow") && has_text(game, "b", NULL) && has_slots(game, "old"));
    OK(tractfs_load(game, "old"));
    OK(put_text(game, "b", "changed"));
    OK(tractfs_discard(game));
    CHECK(has_text(game, "a", NULL) && has_text(game, "b", "saved"));
    OK(put_text(game, "b", "regretted"));
    OK(tractfs_save(game, "new", NULL));
    OK(tractfs_delete_slot(game, "new"));
    OK(tractfs_discard(game));
    CHECK(has_text(game, "b", "saved"));
    OK(tractfs_delete_slot(game, "old"));
    OK(put_text(game, "b", "changed"));
    OK(tractfs_discard(game));
    CHECK(has_text(game, "b", "saved") && has_slots(game, ""));
    OK(tractfs_close(store));
}

TEST(a_hundred_games_from_one_pristine_world_cost_next_to_nothing)
{
    static uint8_t data[MIB];
    fill_noise(data, sizeof data, 1);
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, TRACTFS_UPKEEP_BY_CALLS);
    tractfs_game *pristine = game_of(store, "pristine");
    OK(tractfs_put(pristine, "maps/a", data, sizeof data));
    OK(tractfs_save(pristine, "shipped", NULL));
    uint64_t before = memory_used(memory);
    for (unsigned i = 0; i < 100; i++) {
        char name[16];
        snprintf(name, sizeof name, "game %u", i);
        OK(tractfs_new_game(game_of(store, name), pristine, "shipped"));
    }
    OK(put_text(game_of(store, "game 1"), "maps/a", "own"));
    OK(tractfs_save(game_of(store, "game 1"), "slot", NULL));
    CHECK(memory_used(memory) < before + 100 * KIB);
    CHECK(has_bytes(game_of(store, "game 99"), "maps/a", data, sizeof data));
    CHECK(has_bytes(pristine, "maps/a", data, sizeof data));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(a_game_that_takes_a_deleted_ones_name_has_none_of_its_slots)
{
    for (uint64_t flags = 0; flags <= TRACTFS_NO_UNDELETE; flags += TRACTFS_NO_UNDELETE) {
        tractfs_store *store = open_store(flags ? "for good" : "store", flags);
        tractfs_game *a = game_of(store, "a"), *b = game_of(store, "b");
        OK(put_text(a, "x", "first"));
        OK(tractfs_save(a, "one", NULL));
        OK(put_text(a, "x", "second"));
        OK(tractfs_fork(a, "one", b));
        CHECK(has_text(b, "x", "first") && has_slots(b, "one"));
        FAILS(TRACTFS_EXISTS, "'b' already", tractfs_fork(a, NULL, b));
        FAILS(TRACTFS_EXISTS, "'b' already", tractfs_rename_game(a, b));
        OK(tractfs_save(b, "two", NULL));
        OK(tractfs_delete_game(b));
        FAILS(TRACTFS_NOT_FOUND, "no game 'b'", tractfs_delete_game(b));

        OK(tractfs_rename_game(a, b));
        CHECK(has_games(store, "b") && has_text(b, "x", "second") && has_slots(b, "one"));
        OK(put_text(a, "y", "new"));
        CHECK(has_text(a, "x", NULL) && has_slots(a, ""));
        OK(tractfs_discard(a));
        CHECK(has_text(a, "x", NULL) && has_games(store, "a,b"));
        OK(tractfs_close(store));
    }
}

TEST(a_write_from_before_a_load_does_not_land_after_it)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    OK(tractfs_save(game, "empty", NULL));
    for (unsigned way = 0; way < 4; way++) {
        uint64_t epoch = tractfs_epoch(game);
        OK(tractfs_put_in(game, epoch, "a", "in time", 7));
        OK(way == 0   ? tractfs_load(game, "empty")
           : way == 1 ? tractfs_discard(game)
           : way == 2 ? tractfs_new_game(game, NULL, NULL)
                      : tractfs_delete_game(game));
        FAILS(TRACTFS_STALE, "loaded since", tractfs_put_in(game, epoch, "a", "late", 4));
        CHECK(has_text(game, "a", NULL));
    }
    CHECK(has_games(store, ""));
    OK(tractfs_close(store));
}
