/* Exporting a slot to one file, and importing it. */
#include <stdio.h>

#include "tests/library/support/memory_storage.h"

static uint8_t contents[MIB];

static size_t read_file(const char *name)
{
    FILE *file = fopen(scratch(name).text, "rb");
    CHECK(file);
    size_t size = fread(contents, 1, sizeof contents, file);
    fclose(file);
    return size;
}

static int import_bytes(tractfs_game *game, size_t size)
{
    FILE *file = fopen(scratch("altered").text, "wb");
    CHECK(file && fwrite(contents, 1, size, file) == size && fclose(file) == 0);
    return tractfs_import(game, scratch("altered").text, NULL);
}

TEST(a_slot_comes_back_whole_in_another_store)
{
    static char map[3 * MIB];
    fill_text(map, sizeof map, 1);
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    tractfs_slot_info info = {sizeof info, "Stuck", 90, "\x89PNG-dots", 9, "own", 3, 0};
    OK(put_text(game, "hero", "one"));
    OK(put_text(game, "hero", "two"));
    OK(tractfs_put(game, "maps/a", map, sizeof map));
    OK(tractfs_put(game, "maps/b", map, sizeof map));
    OK(tractfs_save(game, "bug / report", &info));
    OK(tractfs_close(store));
    store = open_store("store", TRACTFS_OPEN_READ_ONLY);
    for (int again = 0; again < 2; again++)
        OK(tractfs_export(game_of(store, "world"), "bug / report", scratch("file").text));
    CHECK(read_file("file") < sizeof map / 3);
    OK(tractfs_close(store));

    struct memory *memory = memory_new(64 * MIB);
    store = memory_open(memory, TRACTFS_UPKEEP_BY_CALLS);
    game = game_of(store, "theirs");
    OK(tractfs_import(game, scratch("file").text, NULL));
    FAILS(TRACTFS_EXISTS, "bug / report", tractfs_import(game, scratch("file").text, NULL));
    OK(tractfs_import(game, scratch("file").text, ""));
    CHECK(has_slots(game, ",bug / report") && has_text(game, "hero", NULL));
    OK(tractfs_upkeep(store, TRACTFS_FOREVER));
    tractfs_list *slots;
    OK(tractfs_list_slots(game, &slots));
    const tractfs_item *slot = tractfs_list_item(slots, 1);
    CHECK(!strcmp(slot->title, "Stuck") && slot->play_time == 90);
    CHECK(slot->flags == TRACTFS_HAS_PICTURE);
    tractfs_free(slots);
    uint64_t version;
    OK(tractfs_load(game, "bug / report"));
    OK(tractfs_stat(game, "hero", NULL, &version));
    CHECK(version == 2 && has_bytes(game, "maps/b", map, sizeof map));
    OK(tractfs_close(store));
    memory_free(memory);
}

TEST(a_file_that_is_cut_altered_or_foreign_changes_nothing)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world"), *other = game_of(store, "other");
    OK(put_text(game, "hero", "gate"));
    OK(tractfs_save(game, "slot", NULL));
    OK(tractfs_export(game, "slot", scratch("file").text));
    size_t size = read_file("file");
    for (size_t at = 0; at < size; at++) {
        int code = at < 8 ? TRACTFS_INVALID : TRACTFS_DAMAGED;
        FAILS(code, at < 8 ? "not an exported slot" : "cut short", import_bytes(other, at));
        contents[at] ^= 0x10;
        FAILS(code, "cannot import", import_bytes(other, size));
        contents[at] ^= 0x10;
    }
    FAILS(TRACTFS_DAMAGED, "damaged", import_bytes(other, size + 1));
    FAILS(TRACTFS_NOT_FOUND, "missing", tractfs_import(other, scratch("missing").text, NULL));
    FAILS(TRACTFS_INVALID, "store", tractfs_import(other, scratch("store").text, NULL));
    tractfs_list *games;
    OK(tractfs_list_games(store, &games));
    CHECK(has_names(games, "world"));
    OK(import_bytes(other, size));
    OK(tractfs_close(store));
}

TEST(an_export_that_fails_leaves_the_old_file)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    OK(tractfs_save(game, "empty", NULL));
    OK(tractfs_export(game, "empty", scratch("file").text));
    FAILS(TRACTFS_NOT_FOUND, "no slot", tractfs_export(game, "gone", scratch("file").text));
    FAILS(TRACTFS_NOT_FOUND, "nowhere", tractfs_export(game, "empty", scratch("nowhere/x").text));
    FAILS(TRACTFS_INVALID, "empty", tractfs_export(game, "empty", ""));
    OK(tractfs_import(game, scratch("file").text, "back"));
    CHECK(has_slots(game, "back,empty"));
    OK(tractfs_close(store));
}
