/* Syncing through a directory, and conflicts. tests/mount/test_library_cloud.py watches the
 * directory itself. */
#include <stdio.h>

#include "tests/library/support/memory_storage.h"

struct machine {
    const char *name;
    tractfs_store *store;
    tractfs_game *game;
};

static struct machine start(const char *name)
{
    tractfs_store *store = open_store(name, TRACTFS_UPKEEP_BY_CALLS);
    return (struct machine){name, store, game_of(store, "world")};
}

static int sync_within(const struct machine *machine, uint64_t bytes, uint64_t files,
                       tractfs_list **conflicts)
{
    struct path directory = scratch("cloud/saves");
    tractfs_cloud cloud = {sizeof cloud, directory.text, machine->name, bytes, files};
    return tractfs_sync(machine->store, &cloud, conflicts);
}

static void sync_expecting(const struct machine *machine, const char *conflicted)
{
    tractfs_list *conflicts;
    OK(sync_within(machine, 0, 0, &conflicts));
    CHECK(has_names(conflicts, conflicted));
}

static void carry(const struct machine *from, const struct machine *to)
{
    sync_expecting(from, "");
    sync_expecting(to, "");
}

static void play(const struct machine *machine, const char *text, const char *slot, uint64_t ring)
{
    tractfs_slot_info info = {.struct_size = sizeof info, .title = text, .ring = ring};
    OK(put_text(machine->game, "hero", text));
    OK(tractfs_save(machine->game, slot, &info));
}

static bool slot_has(const struct machine *machine, const char *slot, const char *text)
{
    OK(tractfs_load(machine->game, slot));
    return has_text(machine->game, "hero", text);
}

static void stop(struct machine *a, struct machine *b)
{
    OK(tractfs_close(a->store));
    OK(tractfs_close(b->store));
}

TEST(a_sync_brings_next_prev_and_slots_and_ends_the_epoch)
{
    struct machine desk = start("desk"), deck = {"deck/1", NULL, NULL};
    struct memory *memory = memory_new(64 * MIB);
    deck.store = memory_open(memory, 0);
    deck.game = game_of(deck.store, "world");
    sync_expecting(&deck, "");
    play(&desk, "gate", "a/b", 0);
    uint64_t epoch = tractfs_epoch(deck.game);
    carry(&desk, &deck);
    CHECK(has_slots(deck.game, "a/b") && has_text(deck.game, "hero", "gate"));
    FAILS(TRACTFS_STALE, NULL, tractfs_put_in(deck.game, epoch, "hero", "old", 3));

    OK(put_text(deck.game, "hero", "hall"));
    OK(tractfs_save_async(deck.game, "hall", NULL, NULL));
    OK(put_text(deck.game, "hero", "unsaved"));
    epoch = tractfs_epoch(desk.game);
    carry(&deck, &desk);
    CHECK(has_text(desk.game, "hero", "unsaved") && tractfs_epoch(desk.game) != epoch);
    epoch = tractfs_epoch(desk.game);
    sync_expecting(&desk, "");
    CHECK(tractfs_epoch(desk.game) == epoch);
    OK(tractfs_discard(desk.game));
    CHECK(has_text(desk.game, "hero", "hall"));
    stop(&desk, &deck);
    memory_free(memory);
}

TEST(slots_are_deleted_renamed_and_saved_over_on_the_other_machine_too)
{
    struct machine desk = start("desk"), deck = start("deck");
    play(&desk, "1", "one", 0);
    play(&desk, "2", "t/wo", 0);
    play(&desk, "3", "three", 0);
    play(&desk, "q", TRACTFS_QUICKSAVE, 0);
    carry(&desk, &deck);
    OK(tractfs_delete_slot(deck.game, "three"));
    carry(&deck, &desk);
    CHECK(has_slots(desk.game, "Quicksave,t/wo,one"));

    OK(tractfs_rename_slot(desk.game, "one", "aside"));
    OK(tractfs_rename_slot(desk.game, "t/wo", "one"));
    OK(tractfs_rename_slot(desk.game, "aside", "t/wo"));
    OK(tractfs_rename_slot(desk.game, TRACTFS_QUICKSAVE, "kept"));
    play(&desk, "q2", TRACTFS_QUICKSAVE, 0);
    carry(&desk, &deck);
    CHECK(has_slots(deck.game, "Quicksave,kept,one,t/wo"));
    CHECK(slot_has(&deck, "one", "2") && slot_has(&deck, "t/wo", "1"));

    OK(tractfs_rename_slot(deck.game, "one", "two"));
    play(&deck, "q3", TRACTFS_QUICKSAVE, 0);
    carry(&deck, &desk);
    struct machine third = start("third");
    sync_expecting(&third, "");
    CHECK(has_slots(desk.game, "Quicksave,kept,two,t/wo"));
    CHECK(has_slots(third.game, "Quicksave,kept,two,t/wo"));
    CHECK(slot_has(&third, TRACTFS_QUICKSAVE, "q3") && slot_has(&third, "kept", "q"));
    OK(tractfs_close(third.store));
    stop(&desk, &deck);
}

TEST(a_ring_stays_bounded_between_machines)
{
    struct machine both[] = {start("desk"), start("deck")};
    for (int turn = 0; turn < 40; turn++) {
        play(both + turn % 2, turn % 3 ? "out" : "home", "Auto", 2);
        carry(both + turn % 2, both + !(turn % 2));
    }
    CHECK(has_slots(both[0].game, "Auto 40,Auto 39") && has_slots(both[1].game, "Auto 40,Auto 39"));
    stop(both, both + 1);
}

TEST(an_autosave_that_is_renamed_stays_though_another_machines_ring_drops_it)
{
    struct machine deck = start("deck"), desktop = start("desktop");
    play(&deck, "before the boss", "Auto", 1);
    carry(&deck, &desktop);
    OK(tractfs_rename_slot(desktop.game, "Auto 1", "kept"));
    sync_expecting(&desktop, "");
    play(&deck, "dead", "Auto", 1);
    carry(&deck, &desktop);
    CHECK(has_slots(deck.game, "Auto 2,kept") && has_slots(desktop.game, "Auto 2,kept"));
    CHECK(slot_has(&deck, "kept", "before the boss"));
    stop(&deck, &desktop);
}

static void load_here_and_save_there(bool syncs_its_load)
{
    struct machine deck = start("deck"), desktop = start("desktop");
    play(&deck, "hall", "old", 0);
    OK(put_text(deck.game, "hero", "not saved"));
    carry(&deck, &desktop);
    OK(tractfs_discard(desktop.game));
    if (syncs_its_load)
        sync_expecting(&desktop, "");
    play(&deck, "gate", "new", 0);
    carry(&deck, &desktop);
    CHECK(has_text(deck.game, "hero", "gate") && has_text(desktop.game, "hero", "gate"));
    CHECK(has_slots(desktop.game, "new,old"));
    stop(&deck, &desktop);
}

TEST(a_machine_that_has_only_loaded_is_in_no_conflict)
{
    load_here_and_save_there(false);
}

TEST(nor_is_one_that_has_synced_its_load)
{
    load_here_and_save_there(true);
}

TEST(two_slots_that_get_one_name_without_a_conflict_both_stay)
{
    struct machine desk = start("desk"), deck = start("deck");
    play(&desk, "1", "one", 0);
    play(&desk, "2", "two", 0);
    carry(&desk, &deck);
    OK(tractfs_rename_slot(desk.game, "one", "best"));
    OK(tractfs_rename_slot(deck.game, "two", "best"));
    carry(&desk, &deck);
    sync_expecting(&desk, "");
    CHECK(has_slots(desk.game, "best,best (older)") && has_slots(deck.game, "best,best (older)"));
    stop(&desk, &deck);
}

static void diverge(struct machine *desk, struct machine *deck)
{
    play(desk, "old", "shared/slot", 0);
    play(desk, "start", TRACTFS_QUICKSAVE, 0);
    carry(desk, deck);
    play(desk, "new", "shared/slot", 0);
    play(desk, "east", TRACTFS_QUICKSAVE, 0);
    play(deck, "west", TRACTFS_QUICKSAVE, 0);
    sync_expecting(desk, "");
    tractfs_list *list;
    OK(sync_within(deck, 0, 0, &list));
    CHECK(tractfs_list_count(list) == 1 && !strcmp(tractfs_list_item(list, 0)->title, "desk"));
    CHECK(has_names(list, "world"));
    sync_expecting(desk, "world");
    sync_expecting(deck, "world");
    OK(tractfs_list_games(deck->store, &list));
    CHECK(has_names(list, "world") && has_text(deck->game, "hero", "west"));
    CHECK(has_slots(deck->game, "Quicksave,shared/slot"));
}

TEST(keeping_here_gives_both_machines_the_slots_of_both)
{
    struct machine desk = start("desk"), deck = start("deck");
    diverge(&desk, &deck);
    FAILS(TRACTFS_INVALID, "side", tractfs_resolve(deck.game, 3));
    OK(tractfs_resolve(deck.game, TRACTFS_KEEP_HERE));
    FAILS(TRACTFS_NOT_FOUND, "no conflict", tractfs_resolve(deck.game, TRACTFS_KEEP_HERE));
    carry(&deck, &desk);
    carry(&desk, &deck);
    for (struct machine *machine = &desk; machine; machine = machine == &desk ? &deck : NULL) {
        CHECK(has_text(machine->game, "hero", "west"));
        CHECK(
            has_slots(machine->game, "Quicksave,Quicksave (desk),shared/slot (desk),shared/slot"));
        CHECK(slot_has(machine, "Quicksave (desk)", "east"));
        CHECK(slot_has(machine, "shared/slot (desk)", "new"));
        CHECK(slot_has(machine, "shared/slot", "old") && slot_has(machine, "Quicksave", "west"));
    }
    stop(&desk, &deck);
}

TEST(keeping_there_makes_a_slot_of_unsaved_changes)
{
    struct machine desk = start("desk"), deck = start("deck");
    diverge(&desk, &deck);
    OK(put_text(deck.game, "hero", "far west"));
    uint64_t epoch = tractfs_epoch(deck.game);
    OK(tractfs_resolve(deck.game, TRACTFS_KEEP_THERE));
    CHECK(has_text(deck.game, "hero", "east") && tractfs_epoch(deck.game) != epoch);
    OK(tractfs_discard(deck.game));
    CHECK(has_text(deck.game, "hero", "east"));
    carry(&deck, &desk);
    tractfs_list *slots;
    OK(tractfs_list_slots(desk.game, &slots));
    CHECK(tractfs_list_count(slots) == 5);
    CHECK(slot_has(&desk, tractfs_list_item(slots, 0)->name, "far west"));
    CHECK(slot_has(&desk, "Quicksave (deck)", "west") && slot_has(&desk, "Quicksave", "east"));
    CHECK(slot_has(&desk, "shared/slot (deck)", "old"));
    tractfs_free(slots);
    stop(&desk, &deck);
}

TEST(what_only_this_side_saved_over_comes_back_with_a_resolve)
{
    struct machine desk = start("desk"), deck = start("deck");
    diverge(&desk, &deck);
    OK(tractfs_resolve(desk.game, TRACTFS_KEEP_THERE));
    carry(&desk, &deck);
    sync_expecting(&desk, "");
    CHECK(has_slots(desk.game, "Quicksave,Quicksave (desk),shared/slot (desk),shared/slot"));
    CHECK(has_slots(deck.game, "Quicksave,Quicksave (desk),shared/slot (desk),shared/slot"));
    CHECK(slot_has(&desk, "shared/slot", "old"));
    stop(&desk, &deck);
}

TEST(two_machines_that_resolve_at_once_lose_no_slot)
{
    struct machine desk = start("desk"), deck = start("deck");
    diverge(&desk, &deck);
    OK(tractfs_resolve(deck.game, TRACTFS_KEEP_HERE));
    OK(tractfs_resolve(desk.game, TRACTFS_KEEP_HERE));
    sync_expecting(&deck, "");
    sync_expecting(&desk, "world");
    OK(tractfs_resolve(desk.game, TRACTFS_KEEP_HERE));
    carry(&desk, &deck);
    tractfs_list *slots;
    char titles[256] = "";
    OK(tractfs_list_slots(deck.game, &slots));
    for (size_t i = 0; i < tractfs_list_count(slots); i++) {
        const tractfs_item *slot = tractfs_list_item(slots, i);
        CHECK(slot_has(&deck, slot->name, slot->title));
        snprintf(titles + strlen(titles), sizeof titles - strlen(titles), "%s,", slot->title);
    }
    CHECK(strstr(titles, "old") && strstr(titles, "new") && strstr(titles, "east") &&
          strstr(titles, "west"));
    tractfs_free(slots);
    stop(&desk, &deck);
}

TEST(what_cannot_fit_is_refused_and_the_last_good_state_stays)
{
    struct machine desk = start("desk"), deck = start("deck");
    static char noise[100 * KIB];
    play(&desk, "small", "small", 0);
    OK(sync_within(&desk, 50 * KIB, 10, NULL));
    fill_noise(noise, sizeof noise, 1);
    OK(tractfs_put(desk.game, "map", noise, sizeof noise));
    play(&desk, "large", "large", 0);
    FAILS(TRACTFS_OVER_QUOTA, "need 10", sync_within(&desk, 50 * KIB, 10, NULL));
    FAILS(TRACTFS_OVER_QUOTA, "in 3 files", sync_within(&desk, 0, 2, NULL));
    sync_expecting(&deck, "");
    CHECK(has_slots(deck.game, "small") && has_text(deck.game, "hero", "small"));

    OK(tractfs_load(desk.game, "small"));
    OK(tractfs_delete_slot(desk.game, "large"));
    play(&desk, "again", "again", 0);
    OK(sync_within(&desk, 50 * KIB, 3, NULL));
    sync_expecting(&deck, "");
    CHECK(has_slots(deck.game, "again,small"));
    stop(&desk, &deck);
}

TEST(deleting_a_game_makes_room_for_another)
{
    struct machine desk = start("desk"), deck = start("deck");
    static char noise[40 * KIB];
    fill_noise(noise, sizeof noise, 1);
    OK(tractfs_put(desk.game, "map", noise, sizeof noise));
    for (int turn = 0; turn < 2; turn++) {
        play(&desk, turn ? "gate" : "hall", "slot", 0);
        OK(sync_within(&desk, 60 * KIB, 0, NULL));
    }
    fill_noise(noise, sizeof noise, 2);
    OK(tractfs_put(game_of(desk.store, "other"), "map", noise, sizeof noise));
    FAILS(TRACTFS_OVER_QUOTA, NULL, sync_within(&desk, 60 * KIB, 0, NULL));
    OK(tractfs_delete_game(desk.game));
    OK(sync_within(&desk, 60 * KIB, 0, NULL));
    sync_expecting(&deck, "");
    tractfs_list *games;
    OK(tractfs_list_games(deck.store, &games));
    CHECK(has_names(games, "other"));
    stop(&desk, &deck);
}

TEST(a_game_that_every_machine_deleted_makes_room_whoever_sent_it_last)
{
    struct machine desk = start("desk"), deck = start("deck");
    static char noise[40 * KIB];
    fill_noise(noise, sizeof noise, 1);
    OK(tractfs_put(deck.game, "map", noise, sizeof noise));
    carry(&deck, &desk);
    OK(tractfs_delete_game(desk.game));
    OK(tractfs_delete_game(deck.game));
    fill_noise(noise, sizeof noise, 2);
    OK(tractfs_put(game_of(desk.store, "other"), "map", noise, sizeof noise));
    OK(sync_within(&desk, 60 * KIB, 0, NULL));
    sync_expecting(&deck, "");
    CHECK(has_bytes(game_of(deck.store, "other"), "map", noise, sizeof noise));
    stop(&desk, &deck);
}

TEST(a_sync_says_what_is_wrong_with_its_arguments)
{
    struct machine desk = start("desk");
    struct path own = scratch("desk");
    tractfs_cloud cloud = {.struct_size = sizeof cloud};
    FAILS(TRACTFS_INVALID, "'cloud' is NULL", tractfs_sync(desk.store, NULL, NULL));
    FAILS(TRACTFS_INVALID, "no directory", tractfs_sync(desk.store, &cloud, NULL));
    cloud.directory = own.text;
    FAILS(TRACTFS_INVALID, "a store", tractfs_sync(desk.store, &cloud, NULL));
    OK(tractfs_close(desk.store));
    desk.store = open_store("desk", TRACTFS_OPEN_READ_ONLY);
    FAILS(TRACTFS_READ_ONLY, NULL, sync_within(&desk, 0, 0, NULL));
    OK(tractfs_close(desk.store));
}
