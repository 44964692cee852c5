/* Putting, getting and listing areas, and what the library says of bad arguments. */
#include <pthread.h>
#include <stdio.h>

#include "tests/library/support/check.h"

static uint64_t version_of(tractfs_game *game, const char *area)
{
    uint64_t version;
    OK(tractfs_stat(game, area, NULL, &version));
    return version;
}

static bool has_areas(tractfs_game *game, const char *prefix, const char *names)
{
    tractfs_list *areas;
    OK(tractfs_list_areas(game, prefix, &areas));
    return has_names(areas, names);
}

TEST(areas_of_any_size_come_back_whole_and_in_ranges_after_a_close)
{
    static const size_t sizes[] = {0, 1, 6 * KIB, 100 * KIB + 1, 3 * MIB};
    static uint8_t data[3 * MIB];
    fill_noise(data, sizeof data, 1);
    memset(data + MIB, 0, 100 * KIB);
    for (unsigned session = 0; session < 2; session++) {
        tractfs_store *store = open_store("store", 0);
        tractfs_game *game = game_of(store, "world");
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            char area[] = {'m', '/', (char)('a' + i), '\0'};
            if (!session)
                OK(tractfs_put(game, area, data, sizes[i]));
            CHECK(has_bytes(game, area, data, sizes[i]));
        }
        uint8_t part[64];
        size_t got;
        OK(tractfs_read(game, "m/e", MIB - 30, part, sizeof part, &got));
        CHECK(got == sizeof part && memcmp(part, data + MIB - 30, got) == 0);
        OK(tractfs_read(game, "m/e", 3 * MIB - 5, part, sizeof part, &got));
        CHECK(got == 5 && memcmp(part, data + 3 * MIB - 5, got) == 0);
        OK(tractfs_read(game, "m/e", UINT64_MAX, part, sizeof part, &got));
        CHECK(got == 0);
        OK(tractfs_close(store));
    }
}

TEST(a_version_rises_only_when_the_bytes_differ)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    static const char *const texts[] = {"a", "a", "b", "a", "", ""};
    static const uint64_t versions[] = {1, 1, 2, 3, 4, 4};
    for (size_t i = 0; i < 6; i++) {
        OK(put_text(game, "x", texts[i]));
        CHECK(version_of(game, "x") == versions[i]);
    }
    OK(tractfs_save(game, "slot", NULL));
    OK(tractfs_remove(game, "x"));
    OK(put_text(game, "x", "again"));
    CHECK(version_of(game, "x") == 5);
    OK(tractfs_load(game, "slot"));
    CHECK(version_of(game, "x") == 4);
    OK(tractfs_close(store));
}

TEST(a_listing_is_in_byte_order_and_hides_the_slots_own_files)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    CHECK(has_areas(game, NULL, ""));
    static const char *const names[] = {"maps/b", "maps/a", "maps-old", "maps/deep/c", "Maps"};
    for (size_t i = 0; i < 5; i++)
        OK(put_text(game, names[i], "x"));
    tractfs_slot_info info = {.struct_size = sizeof info, .title = "title"};
    OK(tractfs_save(game, "slot", &info));
    CHECK(has_areas(game, NULL, "Maps,maps-old,maps/a,maps/b,maps/deep/c"));
    CHECK(has_areas(game, "maps/", "maps/a,maps/b,maps/deep/c"));
    CHECK(has_areas(game, "maps/d", "maps/deep/c"));
    CHECK(has_areas(game, "maps-old/", ""));
    CHECK(has_areas(game, ".slot/", ""));
    OK(tractfs_close(store));
}

TEST(a_folder_goes_with_its_last_area_and_until_then_its_name_is_taken)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    for (unsigned is_saved = 0; is_saved < 2; is_saved++) {
        OK(put_text(game, "a/b/c", "deep"));
        if (is_saved)
            OK(tractfs_save(game, "slot", NULL));
        FAILS(TRACTFS_INVALID, "a folder has that name", put_text(game, "a/b", "x"));
        FAILS(TRACTFS_INVALID, "one of its folders is an area", put_text(game, "a/b/c/d", "x"));
        FAILS(TRACTFS_NOT_FOUND, "no area 'a/b'", tractfs_remove(game, "a/b"));
        CHECK(has_text(game, "a/b", NULL) && has_text(game, "a/b/c/d", NULL));
        OK(tractfs_remove(game, "a/b/c"));
        CHECK(has_text(game, "a/b/c", NULL));
        OK(put_text(game, "a", "flat"));
        OK(tractfs_save(game, "flat", NULL));
        CHECK(has_areas(game, NULL, "a"));
        OK(tractfs_remove(game, "a"));
    }
    OK(tractfs_close(store));
}

TEST(bad_arguments_are_refused_by_name)
{
    tractfs_store *store = open_store("store", 0), *other;
    tractfs_game *game = game_of(store, "world"), *none;
    static const char *const bad[] = {"",   "/a",    "a/",          "a//b",
                                      "..", "a/./b", ".slot/title", ".checkpoints"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        FAILS(TRACTFS_INVALID, "cannot name an area", put_text(game, bad[i], "x"));
    char name[2000] = "";
    memset(name, 'n', 256);
    FAILS(TRACTFS_INVALID, "255 bytes", put_text(game, name, "x"));
    memset(name, 'n', sizeof name - 1);
    FAILS(TRACTFS_INVALID, "1024 bytes", put_text(game, name, "x"));
    FAILS(TRACTFS_INVALID, "'data' is NULL", tractfs_put(game, "a", NULL, 1));
    FAILS(TRACTFS_INVALID, "'game' is NULL", put_text(NULL, "a", "x"));
    FAILS(TRACTFS_INVALID, "'slot' is NULL", tractfs_load(game, NULL));
    FAILS(TRACTFS_INVALID, "cannot name a game", tractfs_open_game(store, "a/b", &none));
    FAILS(TRACTFS_INVALID, "no ticket", tractfs_wait(game, 7, 0));
    FAILS(TRACTFS_BUSY, "", tractfs_open(scratch("store").text, NULL, &other));
    CHECK(!other && !none);
    OK(tractfs_save(game, "none of that spoils a save", NULL));
    OK(tractfs_close(store));
}

TEST(options_of_older_and_newer_versions_are_taken_for_what_they_say)
{
    struct {
        tractfs_options known;
        uint64_t later;
    } options = {0};
    tractfs_store *store;
    struct path path = scratch("parent/of/store");
    FAILS(TRACTFS_INVALID, "struct_size", tractfs_open(path.text, &options.known, &store));
    options.known.struct_size = sizeof options;
    options.known.flags = TRACTFS_OPEN_EXISTING;
    FAILS(TRACTFS_NOT_FOUND, "no store", tractfs_open(path.text, &options.known, &store));
    options.later = 1;
    FAILS(TRACTFS_INVALID, "newer", tractfs_open(path.text, &options.known, &store));
    options.known.struct_size = sizeof(size_t);
    OK(tractfs_open(path.text, &options.known, &store));
    OK(tractfs_close(store));
    FAILS(TRACTFS_INVALID, "not empty", tractfs_open(scratch("parent").text, NULL, &store));
}

#define WRITERS 3
#define TURNS 60

/* Each area is one byte over and over, so a mixture of two puts shows. */
static void *put_and_get(void *game)
{
    uint8_t *data = malloc(40 * KIB);
    CHECK(data);
    for (unsigned turn = 1; turn <= TURNS; turn++) {
        memset(data, (int)turn, 40 * KIB);
        OK(tractfs_put(game, "shared", data, 20 * KIB + turn));
        size_t got;
        OK(tractfs_read(game, "shared", 0, data, 40 * KIB, &got));
        CHECK(got == 20 * KIB + data[0] && memcmp(data, data + 1, got - 1) == 0);
        if (turn % 20 == 0)
            OK(tractfs_save_async(game, TRACTFS_QUICKSAVE, NULL, NULL));
    }
    free(data);
    return NULL;
}

TEST(puts_from_many_threads_are_atomic_beside_saves_and_upkeep)
{
    tractfs_store *store = open_store("store", 0);
    tractfs_game *game = game_of(store, "world");
    pthread_t threads[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        CHECK(pthread_create(threads + i, NULL, put_and_get, game) == 0);
    for (size_t i = 0; i < WRITERS; i++) {
        OK(tractfs_upkeep(store, TRACTFS_FOREVER));
        pthread_join(threads[i], NULL);
    }
    CHECK(has_slots(game, TRACTFS_QUICKSAVE));
    OK(tractfs_close(store));
}
