/* A game for tests/mount to start, watch and kill, built for Linux and for Windows.
 *
 * Its argument is one of the verbs at the end. Standard input gives the store's path on its first
 * line, since Windows would not pass an argument as UTF-8. A failure prints its code and message.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tractfs.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#define AREAS 12
#define AREA_WORDS 4096

static tractfs_store *store;

static void must(int code)
{
    if (code == TRACTFS_OK)
        return;
    printf("failed %d: %s\n", code, tractfs_message());
    tractfs_close(store);
    exit(1);
}

static tractfs_game *game_named(const char *name)
{
    tractfs_game *game;
    must(tractfs_open_game(store, name, &game));
    return game;
}

static void list_next(tractfs_game *game, const char *name, const char *slot)
{
    tractfs_list *areas;
    must(tractfs_list_areas(game, NULL, &areas));
    for (size_t i = 0; i < tractfs_list_count(areas); i++) {
        const tractfs_item *area = tractfs_list_item(areas, i);
        void *data;
        size_t size;
        must(tractfs_get(game, area->name, &data, &size));
        printf("/%s/%s%s%s%s %zu %08x", name, *slot ? ".checkpoints/" : "", slot, *slot ? "/" : "",
               area->name, size, (unsigned)XXH3_128bits(data, size).low64);
        putchar('\0');
        tractfs_free(data);
    }
    tractfs_free(areas);
}

/* Prints the path in a mount, the size and the hash of each area, in next and in each slot. A
 * NUL ends each, since a name may hold a newline. */
static void list(void)
{
    tractfs_list *games, *slots;
    must(tractfs_list_games(store, &games));
    for (size_t i = 0; i < tractfs_list_count(games); i++) {
        const char *name = tractfs_list_item(games, i)->name;
        tractfs_game *game = game_named(name);
        list_next(game, name, "");
        must(tractfs_list_slots(game, &slots));
        for (size_t at = 0; at < tractfs_list_count(slots); at++) {
            must(tractfs_load(game, tractfs_list_item(slots, at)->name));
            list_next(game, name, tractfs_list_item(slots, at)->name);
        }
        tractfs_free(slots);
    }
    tractfs_free(games);
}

/* Saves the rest of the input as the area "maps/a" of the slot "slot", and as its picture. */
static void save(void)
{
    static char data[8 << 20];
    size_t size = fread(data, 1, sizeof data, stdin);
    tractfs_game *game = game_named("world");
    tractfs_slot_info info = {.struct_size = sizeof info, .picture = data, .picture_size = size};
    must(tractfs_put(game, "maps/a", data, size));
    must(tractfs_save(game, "slot", &info));
}

/* Prints the area "maps/a" of the slot "slot". */
static void load(void)
{
    tractfs_game *game = game_named("world");
    void *data;
    size_t size;
    must(tractfs_load(game, "slot"));
    must(tractfs_get(game, "maps/a", &data, &size));
    fwrite(data, 1, size, stdout);
    tractfs_free(data);
}

/* Keeps the store open until the input ends. */
static void hold(void)
{
    puts("open");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

struct area {
    char name[16];
    uint64_t words[AREA_WORDS];
};

static void make_area(struct area *area, unsigned number, uint64_t turn)
{
    snprintf(area->name, sizeof area->name, "maps/%u", number);
    for (uint64_t i = 0; i < AREA_WORDS; i++)
        area->words[i] = XXH3_64bits_withSeed(&i, sizeof i, turn * AREAS + number);
}

/* Loads each slot, and fails unless all its areas are of the turn that is its play time. Prints and
 * gives the latest such turn. */
static uint64_t verify_slots(tractfs_game *game)
{
    tractfs_list *slots;
    uint64_t latest = 0;
    must(tractfs_list_slots(game, &slots));
    for (size_t i = 0; i < tractfs_list_count(slots); i++) {
        const tractfs_item *slot = tractfs_list_item(slots, i);
        must(tractfs_load(game, slot->name));
        for (unsigned number = 0; number < AREAS; number++) {
            struct area wanted, found = {0};
            make_area(&wanted, number, slot->play_time);
            must(tractfs_read(game, wanted.name, 0, found.words, sizeof found.words, NULL));
            if (memcmp(found.words, wanted.words, sizeof found.words) != 0) {
                printf("%s is torn at %s\n", slot->name, wanted.name);
                exit(1);
            }
        }
        latest = slot->play_time > latest ? slot->play_time : latest;
    }
    tractfs_free(slots);
    printf("found %" PRIu64 "\n", latest);
    fflush(stdout);
    return latest;
}

static void verify(void)
{
    verify_slots(game_named("world"));
}

static void play_turn(tractfs_game *game, uint64_t turn)
{
    for (unsigned number = 0; number < AREAS; number++) {
        struct area area;
        make_area(&area, number, turn);
        must(tractfs_put(game, area.name, area.words, sizeof area.words));
    }
}

/* Saves until it is killed, over one slot and into a ring by turns. It plays on during each save,
 * and now and then reclaims. */
static void play(void)
{
    tractfs_game *game = game_named("world");
    uint64_t turn = verify_slots(game) + 1;
    for (play_turn(game, turn);; turn++) {
        tractfs_slot_info info = {
            .struct_size = sizeof info, .play_time = turn, .ring = turn % 2 ? 0 : 3};
        uint64_t ticket;
        must(tractfs_save_async(game, info.ring ? "Autosave" : TRACTFS_QUICKSAVE, &info, &ticket));
        play_turn(game, turn + 1);
        must(tractfs_wait(game, ticket, TRACTFS_FOREVER));
        printf("durable %" PRIu64 "\n", turn);
        fflush(stdout);
        if (turn % 7 == 0)
            must(tractfs_upkeep(store, TRACTFS_FOREVER));
    }
}

static const struct verb {
    const char *name;
    void (*run)(void);
    uint64_t flags;
} verbs[] = {{"list", list, TRACTFS_OPEN_EXISTING},
             {"save", save, 0},
             {"load", load, TRACTFS_OPEN_EXISTING},
             {"hold", hold, 0},
             {"hold-read-only", hold, TRACTFS_OPEN_READ_ONLY},
             {"verify", verify, TRACTFS_OPEN_EXISTING},
             {"play", play, TRACTFS_NO_UNDELETE}};

int main(int count, char **words)
{
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
    char path[4096];
    if (count != 2 || !fgets(path, sizeof path, stdin))
        return 2;
    path[strcspn(path, "\n")] = '\0';
    for (const struct verb *verb = verbs; verb < verbs + sizeof verbs / sizeof *verbs; verb++) {
        if (strcmp(verb->name, words[1]) != 0)
            continue;
        tractfs_options options = {.struct_size = sizeof options, .flags = verb->flags};
        must(tractfs_open(path, &options, &store));
        verb->run();
        tractfs_store *closing = store;
        store = NULL;
        must(tractfs_close(closing));
        return 0;
    }
    return 2;
}
