/* Asynchronous saves, full and failing disks, and upkeep. */
#include <stdio.h>

#include "tests/library/support/memory_storage.h"

static bool slot_has(tractfs_game *game, const char *slot, const char *text)
{
    OK(tractfs_load(game, slot));
    return has_text(game, "a", text);
}

/* Whether the slot would be there after a power cut now. */
static bool survives(struct memory *memory, const char *slot, const char *text)
{
    struct memory *copy = memory_after_power_cut(memory);
    tractfs_store *store = memory_open(copy, 0);
    tractfs_game *game = game_of(store, "world");
    bool is_there = tractfs_load(game, slot) == TRACTFS_OK && has_text(game, "a", text);
    OK(tractfs_close(store));
    memory_free(copy);
    return is_there;
}

TEST(an_asynchronous_save_has_the_instant_of_its_call_and_play_waits_for_no_sync)
{
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0);
    tractfs_game *game = game_of(store, "world");
    OK(put_text(game, "a", "zero"));
    OK(tractfs_save(game, "one", NULL));
    CHECK(survives(memory, "one", "zero"));

    uint64_t first, second;
    memory_stall_syncs(memory, true);
    OK(put_text(game, "a", "one"));
    OK(tractfs_save_async(game, "one", NULL, &first));
    OK(put_text(game, "a", "two"));
    memory_await_stalled_sync(memory);
    OK(tractfs_save_async(game, "two", NULL, &second));
    OK(tractfs_remove(game, "a"));
    OK(put_text(game, "a", "three"));
    CHECK(has_text(game, "a", "three"));
    FAILS(TRACTFS_PENDING, "not durable", tractfs_wait(game, first, 0));
    FAILS(TRACTFS_PENDING, "not durable", tractfs_wait(game, second, 1000));
    CHECK(survives(memory, "one", "zero"));

    memory_stall_syncs(memory, false);
    OK(tractfs_wait(game, second, TRACTFS_FOREVER));
    OK(tractfs_wait(game, first, 0));
    CHECK(survives(memory, "one", "one") && survives(memory, "two", "two"));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(a_save_that_meets_a_full_disk_leaves_the_old_slots_now_and_later)
{
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0);
    tractfs_game *game = game_of(store, "world");
    tractfs_slot_info ring = {.struct_size = sizeof ring, .ring = 1};
    OK(put_text(game, "a", "old"));
    OK(tractfs_save(game, "Auto", &ring));
    OK(tractfs_save(game, "quick", NULL));

    uint64_t ticket;
    memory->refuses_writes = true;
    OK(put_text(game, "a", "new"));
    OK(tractfs_save_async(game, "quick", NULL, &ticket));
    FAILS(TRACTFS_FULL, "cannot save 'quick': the disk is full", tractfs_save(game, "quick", NULL));
    FAILS(TRACTFS_FULL, "full", tractfs_wait(game, ticket, 0));
    FAILS(TRACTFS_FULL, "full", tractfs_save(game, "Auto", &ring));
    FAILS(TRACTFS_FULL, "full", tractfs_save(game, "other", NULL));
    memory->refuses_writes = false;
    OK(tractfs_close(store));

    store = memory_open(memory, 0);
    game = game_of(store, "world");
    CHECK(has_slots(game, "quick,Auto 1") && has_text(game, "a", "new"));
    OK(tractfs_discard(game));
    CHECK(has_text(game, "a", "old") && slot_has(game, "Auto 1", "old"));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(a_put_that_failed_fails_the_next_save_unless_it_was_made_good)
{
    static uint8_t data[2 * MIB];
    struct memory *memory = memory_new(MIB);
    tractfs_store *store = memory_open(memory, 0);
    tractfs_game *game = game_of(store, "world");
    OK(put_text(game, "a", "old"));
    OK(tractfs_save(game, "quick", NULL));
    fill_noise(data, sizeof data, 1);
    FAILS(TRACTFS_FULL, "cannot put 'a'", tractfs_put(game, "a", data, sizeof data));
    CHECK(has_text(game, "a", "old"));
    OK(put_text(game, "b", "goes with the new a"));
    FAILS(TRACTFS_FULL, "a put failed", tractfs_save(game, "quick", NULL));
    FAILS(TRACTFS_FULL, "save in a new slot", tractfs_save(game, "quick", NULL));
    tractfs_slot_info ring = {.struct_size = sizeof ring, .ring = 1};
    OK(tractfs_save(game, "Auto", &ring));
    FAILS(TRACTFS_FULL, "a put failed", tractfs_save(game, "Auto", &ring));
    CHECK(slot_has(game, "quick", "old") && has_text(game, "b", NULL));

    FAILS(TRACTFS_FULL, "full", tractfs_put(game, "a", data, sizeof data));
    OK(put_text(game, "a", "smaller"));
    OK(tractfs_save(game, "quick", NULL));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(deleting_slots_makes_room_on_a_disk_that_they_filled)
{
    static uint8_t data[200 * KIB];
    struct memory *memory = memory_new(4 * MIB);
    tractfs_store *store = memory_open(memory, TRACTFS_UPKEEP_BY_CALLS);
    tractfs_game *game = game_of(store, "world");
    char slot[2] = "a";
    for (;; slot[0]++) {
        fill_noise(data, sizeof data, slot[0]);
        tractfs_put(game, "a", data, sizeof data);
        if (tractfs_save(game, slot, NULL) != TRACTFS_OK)
            break;
    }
    CHECK(slot[0] > 'n' && strstr(tractfs_message(), "full"));
    OK(tractfs_delete_slot(game, "b"));
    OK(tractfs_delete_slot(game, "c"));
    OK(tractfs_put(game, "a", data, sizeof data));
    OK(tractfs_save(game, slot, NULL));
    OK(tractfs_load(game, "a"));
    fill_noise(data, sizeof data, 'a');
    CHECK(has_bytes(game, "a", data, sizeof data));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(changes_that_need_no_room_stand_on_a_full_disk_and_last_once_there_is_some)
{
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0);
    tractfs_game *game = game_of(store, "world");
    OK(tractfs_save(game, "one", NULL));
    OK(tractfs_save(game, "two", NULL));
    memory->refuses_writes = true;
    OK(tractfs_delete_slot(game, "one"));
    OK(tractfs_rename_slot(game, "two", "kept"));
    memory->refuses_writes = false;
    OK(tractfs_close(store));
    store = memory_open(memory, 0);
    CHECK(has_slots(game_of(store, "world"), "kept"));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(a_failed_save_that_nobody_asked_about_fails_the_close)
{
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0);
    OK(tractfs_close(store));
    store = memory_open(memory, TRACTFS_OPEN_READ_ONLY);
    OK(tractfs_save_async(game_of(store, "world"), "quick", NULL, NULL));
    FAILS(TRACTFS_READ_ONLY, "cannot save 'quick'", tractfs_close(store));
    memory_free(memory);
}

TEST(after_a_failed_sync_the_store_takes_nothing_more_and_the_old_slot_loads)
{
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0);
    tractfs_game *game = game_of(store, "world");
    OK(put_text(game, "a", "old"));
    OK(tractfs_save(game, "quick", NULL));
    OK(put_text(game, "a", "new"));
    memory->fails_syncs = true;
    FAILS(TRACTFS_IO, "cannot save 'quick'", tractfs_save(game, "quick", NULL));
    memory->fails_syncs = false;
    FAILS(TRACTFS_IO, "sync", put_text(game, "a", "newer"));
    CHECK(slot_has(game, "quick", "old") && survives(memory, "quick", "old"));
    FAILS(TRACTFS_IO, "sync", tractfs_close(store));
    memory_free(memory);
}

TEST(reads_that_fail_for_a_while_after_a_crash_cost_no_save)
{
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0), *refused;
    OK(put_text(game_of(store, "world"), "a", "saved"));
    OK(tractfs_save(game_of(store, "world"), "slot", NULL));
    struct memory *crashed = memory_after_power_cut(memory);
    tractfs_options options = {.struct_size = sizeof options, .storage = &crashed->storage};
    crashed->fails_pack_reads = true;
    FAILS(TRACTFS_IO, "try again", tractfs_open("memory", &options, &refused));
    CHECK(survives(crashed, "slot", "saved"));
    OK(tractfs_close(store));
    memory_free(crashed);
    memory_free(memory);
}

TEST(damaged_bytes_are_never_given_out)
{
    static uint8_t data[20 * KIB];
    fill_noise(data, sizeof data, 1);
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, TRACTFS_UPKEEP_BY_CALLS);
    tractfs_game *game = game_of(store, "world");
    OK(tractfs_put(game, "a", data, sizeof data));
    OK(tractfs_save(game, "slot", NULL));
    for (size_t i = 0; i < MEMORY_FILES; i++)
        if (strstr(memory->files[i].name, ".pack"))
            memset(memory->files[i].data + KIB, 0, 16 * KIB);
    void *got;
    FAILS(TRACTFS_DAMAGED, "cannot read 'a'", tractfs_get(game, "a", &got, NULL));
    OK(tractfs_put(game, "a", data, sizeof data));
    CHECK(has_bytes(game, "a", data, sizeof data));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(upkeep_by_calls_gets_to_the_end_in_small_budgets)
{
    static uint8_t data[256 * KIB];
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, TRACTFS_UPKEEP_BY_CALLS);
    tractfs_game *game = game_of(store, "world");
    tractfs_slot_info ring = {.struct_size = sizeof ring, .ring = 2};
    for (unsigned turn = 0; turn < 8; turn++) {
        fill_text(data, sizeof data, turn);
        OK(tractfs_put(game, "a", data, sizeof data));
        OK(tractfs_save(game, "Auto", &ring));
    }
    uint64_t before = memory_used(memory);
    FAILS(TRACTFS_PENDING, "more upkeep", tractfs_upkeep(store, 0));
    CHECK(memory_used(memory) >= before);
    while (tractfs_upkeep(store, 500) == TRACTFS_PENDING)
        CHECK(has_bytes(game, "a", data, sizeof data));
    CHECK(memory_used(memory) < before / 5);
    OK(tractfs_load(game, "Auto 7"));
    fill_text(data, sizeof data, 6);
    CHECK(has_bytes(game, "a", data, sizeof data));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(a_store_closes_in_the_middle_of_rationed_upkeep)
{
    static uint8_t data[MIB];
    fill_text(data, sizeof data, 1);
    for (uint32_t budget = 100; budget < 20000; budget *= 4) {
        tractfs_store *store = open_store("store", TRACTFS_UPKEEP_BY_CALLS);
        tractfs_game *game = game_of(store, "world");
        CHECK(budget == 100 || has_bytes(game, "a", data, sizeof data));
        fill_text(data, sizeof data / 2, budget);
        OK(tractfs_put(game, "a", data, sizeof data));
        OK(tractfs_save(game, TRACTFS_QUICKSAVE, NULL));
        tractfs_upkeep(store, budget);
        OK(tractfs_close(store));
    }
}
