/* Areas that are loaded and evicted through callbacks, as a player moves. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/library/support/memory_storage.h"

#define HELD_MAX 256
/* Seconds so few that what the player leaves behind goes at once. */
#define AT_ONCE 1e-12

/* An engine, which checks that loads and evictions pair up. */
struct engine {
    tractfs_store *store;
    tractfs_game *game;
    struct held {
        char name[64], text[32];
        bool exists;
    } held[HELD_MAX];
    size_t count;
    char calls[4096]; /* l for a load, e for an eviction and s for a stale one */
    void (*on_load)(struct engine *engine, const char *area);
    void (*on_evict)(struct engine *engine, const char *area, bool is_stale);
};

static struct held *held(struct engine *engine, const char *area)
{
    for (size_t i = 0; i < engine->count; i++)
        if (strcmp(engine->held[i].name, area) == 0)
            return &engine->held[i];
    return NULL;
}

static void note_call(struct engine *engine, char kind)
{
    size_t count = strlen(engine->calls);
    if (count + 1 < sizeof engine->calls)
        engine->calls[count] = kind;
}

static void load(void *context, const char *area, const void *data, size_t size)
{
    struct engine *engine = context;
    CHECK(!held(engine, area) && engine->count < HELD_MAX && (data || !size));
    struct held *made = &engine->held[engine->count++];
    snprintf(made->name, sizeof made->name, "%s", area);
    snprintf(made->text, sizeof made->text, "%.*s", (int)size, data ? (const char *)data : "");
    made->exists = data;
    note_call(engine, 'l');
    if (engine->on_load)
        engine->on_load(engine, area);
}

static void evict(void *context, const char *area, int is_stale)
{
    struct engine *engine = context;
    CHECK(held(engine, area));
    note_call(engine, is_stale ? 's' : 'e');
    if (engine->on_evict)
        engine->on_evict(engine, area, is_stale);
    struct held *gone = held(engine, area);
    *gone = engine->held[--engine->count];
}

static void set_streaming(struct engine *engine, tractfs_streaming streaming)
{
    streaming.struct_size = sizeof streaming;
    streaming.context = engine;
    streaming.load = load;
    streaming.evict = evict;
    OK(tractfs_set_streaming(engine->game, &streaming));
}

static struct engine *start_in(tractfs_store *store, tractfs_streaming streaming)
{
    struct engine *engine = calloc(1, sizeof *engine);
    CHECK(engine);
    engine->store = store;
    engine->game = game_of(store, "world");
    set_streaming(engine, streaming);
    return engine;
}

static struct engine *start(tractfs_streaming streaming)
{
    return start_in(open_store("store", 0), streaming);
}

static bool made_calls(struct engine *engine, const char *calls)
{
    bool same = strcmp(engine->calls, calls) == 0;
    if (!same)
        fprintf(stderr, "the calls were '%s'\n", engine->calls);
    memset(engine->calls, 0, sizeof engine->calls);
    return same;
}

static void stop(struct engine *engine)
{
    memset(engine->calls, 0, sizeof engine->calls);
    OK(tractfs_close(engine->store));
    CHECK(made_calls(engine, ""));
    free(engine);
}

static void go(struct engine *engine, const char *area)
{
    memset(engine->calls, 0, sizeof engine->calls);
    OK(tractfs_stream(engine->game, area, TRACTFS_FOREVER));
}

static void put_grid(tractfs_game *game, const char *before, const char *between, const char *text)
{
    for (int i = 0; i < 49; i++) {
        char area[64];
        snprintf(area, sizeof area, "%s%d%s%d", before, i / 7 - 3, between, i % 7 - 3);
        OK(put_text(game, area, text));
    }
}

static bool holds_text(struct engine *engine, const char *area, const char *text)
{
    return held(engine, area) && strcmp(held(engine, area)->text, text) == 0;
}

static double juice_of(struct engine *engine, const char *area)
{
    double juice;
    OK(tractfs_interest(engine->game, area, &juice, NULL, NULL));
    return juice;
}

TEST(a_move_loads_the_new_neighbours_however_the_grid_is_spelled)
{
    static const char *const spellings[][4] = {{"", "_", "-1_0", "0_0"},
                                               {"region/r.", ".", "region/r.-1.0", "region/r.0.0"},
                                               {"", "/", "-1/0", "0/0"}};
    struct engine *engine = start((tractfs_streaming){0});
    for (size_t i = 0; i < 3; i++) {
        OK(tractfs_new_game(engine->game, NULL, NULL));
        set_streaming(engine, (tractfs_streaming){0});
        put_grid(engine->game, spellings[i][0], spellings[i][1], "grass");
        go(engine, spellings[i][2]);
        CHECK(made_calls(engine, "lllllllll"));
        CHECK(strcmp(engine->held[0].name, spellings[i][2]) == 0);
        CHECK(holds_text(engine, spellings[i][3], "grass"));
        go(engine, spellings[i][3]);
        CHECK(made_calls(engine, "lll"));
        go(engine, spellings[i][3]);
        CHECK(made_calls(engine, ""));
    }
    stop(engine);
}

TEST(a_missing_neighbour_is_loaded_when_it_is_put_or_else_to_be_generated)
{
    struct engine *engine = start((tractfs_streaming){0});
    go(engine, "land/0_0");
    CHECK(made_calls(engine, "l") && !held(engine, "land/0_0")->exists);
    OK(put_text(engine->game, "land/1_0", ""));
    OK(put_text(engine->game, "land/2_0", "far"));
    go(engine, "land/0_0");
    CHECK(made_calls(engine, "l") && held(engine, "land/1_0")->exists);

    OK(put_text(engine->game, "monsters/0_1", "orc"));
    set_streaming(engine, (tractfs_streaming){.flags = TRACTFS_STREAM_MISSING});
    CHECK(made_calls(engine, "ee"));
    go(engine, "land/0_0");
    CHECK(engine->count == 9 && !held(engine, "land/0_1")->exists);
    stop(engine);
}

static void put_changed(struct engine *engine, const char *area, bool is_stale)
{
    CHECK(put_text(engine->game, area, "changed") == (is_stale ? TRACTFS_STALE : TRACTFS_OK));
}

TEST(what_is_left_behind_is_evicted_before_anything_is_loaded_and_comes_back_changed)
{
    struct engine *engine =
        start((tractfs_streaming){.flags = TRACTFS_STREAM_MISSING, .linger = AT_ONCE});
    engine->on_evict = put_changed;
    go(engine, "0_0");
    /* A clock may be too coarse to show that any time has passed. */
    for (go(engine, "1_0"); engine->count > 9;)
        go(engine, "1_0");
    CHECK(!held(engine, "-1_0") && has_text(engine->game, "-1_0", "changed"));
    go(engine, "0_0");
    CHECK(holds_text(engine, "-1_0", "changed"));

    set_streaming(engine, (tractfs_streaming){.flags = TRACTFS_STREAM_MISSING});
    go(engine, "50_50");
    go(engine, "90_90");
    CHECK(made_calls(engine, "eeeeeeeelllllllll") && held(engine, "50_50"));
    set_streaming(engine, (tractfs_streaming){.flags = TRACTFS_STREAM_MISSING, .linger = INFINITY});
    go(engine, "50_50");
    go(engine, "90_90");
    CHECK(engine->count == 18);
    stop(engine);
}

TEST(with_no_time_a_call_loads_the_players_area_and_each_later_one_does_a_step)
{
    struct engine *engine = start((tractfs_streaming){.flags = TRACTFS_STREAM_MISSING});
    for (size_t count = 1; count < 9; count++) {
        FAILS(TRACTFS_PENDING, "more areas", tractfs_stream(engine->game, "0_0", 0));
        CHECK(made_calls(engine, "l") && held(engine, "0_0"));
    }
    OK(tractfs_stream(engine->game, "0_0", 0));
    CHECK(made_calls(engine, "l"));
    FAILS(TRACTFS_PENDING, "more areas", tractfs_stream(engine->game, "50_0", 0));
    CHECK(made_calls(engine, "el") && held(engine, "50_0"));
    stop(engine);
}

TEST(over_the_capacity_the_least_juice_goes_but_never_the_players_area)
{
    struct engine *engine = start((tractfs_streaming){.capacity = 40});
    put_grid(engine->game, "", "_", "four");
    go(engine, "-2_0");
    go(engine, "-1_0");
    go(engine, "0_0");
    CHECK(engine->count == 10 && held(engine, "-2_0") && held(engine, "1_1"));
    OK(put_text(engine->game, "0_0", "eight..."));
    go(engine, "0_0");
    CHECK(made_calls(engine, "e") && !held(engine, "-2_0"));

    static const char large[100] = "large";
    OK(tractfs_put(engine->game, "2_0", large, sizeof large));
    go(engine, "1_0");
    CHECK(!held(engine, "2_0") && held(engine, "2_1"));
    go(engine, "2_0");
    CHECK(engine->count == 1 && holds_text(engine, "2_0", "large"));
    go(engine, "1_0");
    CHECK(engine->count == 8 && !held(engine, "2_0"));
    stop(engine);
}

static void try_every_write(struct engine *engine, const char *area, bool is_stale)
{
    tractfs_game *game = engine->game;
    CHECK(is_stale);
    FAILS(TRACTFS_STALE, "loaded since", put_text(game, area, "leak"));
    FAILS(TRACTFS_STALE, "loaded since", tractfs_put_in(game, tractfs_epoch(game), area, "x", 1));
    FAILS(TRACTFS_STALE, "loaded since", tractfs_remove(game, area));
    FAILS(TRACTFS_STALE, "loaded since", tractfs_set_neighbours(game, area, "cave"));
    OK(put_text(game_of(engine->store, "another"), area, "no load came here"));
}

TEST(after_a_load_every_area_is_evicted_as_stale_and_cannot_be_written_back)
{
    struct engine *engine = start((tractfs_streaming){0});
    put_grid(engine->game, "", "_", "saved");
    OK(tractfs_save(engine->game, "slot", NULL));
    put_grid(engine->game, "", "_", "later");
    go(engine, "0_0");
    OK(tractfs_load(engine->game, "slot"));
    engine->on_evict = try_every_write;
    CHECK(made_calls(engine, "lllllllll"));
    FAILS(TRACTFS_PENDING, "more", tractfs_stream(engine->game, "0_0", 0));
    CHECK(made_calls(engine, "sssssssssl") && holds_text(engine, "0_0", "saved"));
    OK(put_text(engine->game, "0_0", "outside a callback"));
    OK(tractfs_discard(engine->game));
    OK(tractfs_set_streaming(engine->game, NULL));
    CHECK(made_calls(engine, "s") && has_text(engine->game, "0_0", "saved"));
    stop(engine);
}

static void *load_slot(void *game)
{
    OK(tractfs_load(game, "slot"));
    return NULL;
}

static void load_from_another_thread(struct engine *engine, const char *area, bool is_stale)
{
    pthread_t thread;
    CHECK(!is_stale && pthread_create(&thread, NULL, load_slot, engine->game) == 0);
    pthread_join(thread, NULL);
    engine->on_evict = try_every_write;
    try_every_write(engine, area, true);
}

TEST(a_load_from_another_thread_during_an_eviction_makes_its_put_stale)
{
    struct engine *engine = start((tractfs_streaming){0});
    put_grid(engine->game, "", "_", "saved");
    OK(tractfs_save(engine->game, "slot", NULL));
    go(engine, "0_0");
    engine->on_evict = load_from_another_thread;
    go(engine, "50_50");
    CHECK(made_calls(engine, "essssssssl"));
    stop(engine);
}

struct loader {
    tractfs_game *game;
    atomic_bool is_done;
};

/* The slot that each epoch has is the epoch's last bit. */
static void *load_in_turn(void *context)
{
    struct loader *loader = context;
    for (int i = 0; i < 300; i++)
        OK(tractfs_load(loader->game, tractfs_epoch(loader->game) % 2 ? "0" : "1"));
    loader->is_done = true;
    return NULL;
}

static void check_epoch(struct engine *engine, const char *area)
{
    CHECK(holds_text(engine, area, tractfs_epoch(engine->game) % 2 ? "1" : "0"));
    CHECK(holds_text(engine, area, engine->held[0].text));
}

TEST(bytes_of_one_epoch_are_never_handed_over_in_the_next)
{
    struct engine *engine = start((tractfs_streaming){0});
    for (int i = 0; i < 2; i++) {
        put_grid(engine->game, "", "_", i ? "1" : "0");
        OK(tractfs_save(engine->game, i ? "1" : "0", NULL));
    }
    OK(tractfs_load(engine->game, tractfs_epoch(engine->game) % 2 ? "0" : "1"));
    engine->on_load = check_epoch;
    struct loader loader = {.game = engine->game};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, load_in_turn, &loader) == 0);
    for (unsigned i = 0; !loader.is_done; i++) {
        int code = tractfs_stream(engine->game, i % 2 ? "-2_0" : "2_0", TRACTFS_FOREVER);
        CHECK(code == TRACTFS_OK || code == TRACTFS_STALE);
    }
    pthread_join(thread, NULL);
    go(engine, "0_0");
    CHECK(held(engine, "1_1"));
    stop(engine);
}

static void use_the_library(struct engine *engine, const char *area)
{
    OK(put_text(engine->game, area, "generated"));
    OK(tractfs_set_neighbours(engine->game, area, "cellar"));
    OK(tractfs_save(engine->game, "slot", NULL));
    CHECK(juice_of(engine, area) > 0);
    FAILS(TRACTFS_INVALID, "callback cannot call tractfs_stream",
          tractfs_stream(engine->game, area, 0));
    FAILS(TRACTFS_INVALID, "callback cannot call tractfs_set_streaming",
          tractfs_set_streaming(engine->game, NULL));
    FAILS(TRACTFS_INVALID, "callback cannot call tractfs_close", tractfs_close(engine->store));
}

static void load_again(struct engine *engine, const char *area)
{
    (void)area;
    OK(tractfs_load(engine->game, "slot"));
}

TEST(a_callback_may_call_the_library_but_not_stream_or_close)
{
    struct engine *engine = start((tractfs_streaming){.flags = TRACTFS_STREAM_MISSING});
    engine->on_load = use_the_library;
    go(engine, "house");
    CHECK(engine->count == 2 && has_text(engine->game, "cellar", "generated"));
    engine->on_load = load_again;
    FAILS(TRACTFS_STALE, "again and again", tractfs_stream(engine->game, "0_0", TRACTFS_FOREVER));
    stop(engine);
}

TEST(neighbours_that_are_set_count_at_once_and_are_saved_with_the_area)
{
    struct engine *engine = start((tractfs_streaming){0});
    static const char *const areas[] = {"town/0_0", "town/0_1", "town/inn", "caves/mouth",
                                        "caves/deep"};
    for (size_t i = 0; i < 5; i++)
        OK(put_text(engine->game, areas[i], "x"));
    go(engine, "town/0_0");
    uint64_t ticket;
    OK(tractfs_save_async(engine->game, "before", NULL, &ticket));
    OK(tractfs_set_neighbours(engine->game, "town/0_0",
                              "\xef\xbb\xbfinn\r\n\r\n../caves/mouth\r\nunbuilt\r\n"));
    OK(tractfs_set_neighbours(engine->game, "caves/mouth", "deep"));
    OK(put_text(engine->game, "town/0_0", "a put keeps them"));
    go(engine, "town/0_0");
    CHECK(made_calls(engine, "ell") && held(engine, "town/inn") && held(engine, "caves/mouth"));
    CHECK(fabs(juice_of(engine, "caves/deep") - 100 * exp(-1)) < 0.01);
    OK(tractfs_save(engine->game, "after", NULL));
    OK(tractfs_set_neighbours(engine->game, "town/0_0", NULL));
    OK(tractfs_set_neighbours(engine->game, "town/0_0", ""));
    go(engine, "town/0_0");
    CHECK(made_calls(engine, "eel") && held(engine, "town/0_1"));
    stop(engine);

    engine = start((tractfs_streaming){0});
    OK(tractfs_load(engine->game, "before"));
    go(engine, "town/0_0");
    CHECK(engine->count == 2 && held(engine, "town/0_1"));
    OK(tractfs_load(engine->game, "after"));
    go(engine, "town/0_0");
    CHECK(engine->count == 3 && held(engine, "caves/mouth"));
    go(engine, "caves/mouth");
    OK(tractfs_set_neighbours(engine->game, "caves/mouth", NULL));
    go(engine, "caves/mouth");
    CHECK(!held(engine, "caves/deep"));
    stop(engine);
}

TEST(juice_falls_with_distance_and_engagement_outlasts_a_load)
{
    struct engine *engine = start((tractfs_streaming){0});
    double engagement = 0, recency, later;
    CHECK(juice_of(engine, "0_0") == 0);
    while (engagement == 0) {
        go(engine, "0_0");
        OK(tractfs_interest(engine->game, "0_0", NULL, &engagement, NULL));
    }
    CHECK(juice_of(engine, "0_0") == 120 && juice_of(engine, "elsewhere") == 0);
    CHECK(fabs(juice_of(engine, "3_-2") - 100 * exp(-1.5)) < 0.01);
    go(engine, "1_0");
    CHECK(juice_of(engine, "0_0") > juice_of(engine, "2_0"));
    OK(tractfs_interest(engine->game, "0_0", NULL, &engagement, NULL));
    OK(tractfs_new_game(engine->game, NULL, NULL));
    go(engine, "5_5");
    OK(tractfs_interest(engine->game, "0_0", NULL, &later, &recency));
    CHECK(later == engagement && recency > 0 && recency <= engagement);
    stop(engine);
}

TEST(a_walk_past_more_areas_than_are_remembered_still_pairs_every_call)
{
    struct engine *engine =
        start((tractfs_streaming){.flags = TRACTFS_STREAM_MISSING, .linger = AT_ONCE});
    char area[32];
    OK(put_text(engine->game, "hub", ""));
    /* Each list adds 64 areas to those that are known, and few are ever loaded. */
    for (int round = 0; round < 270; round++) {
        char list[64 * 16] = "";
        for (int i = 0; i < 64; i++)
            snprintf(list + strlen(list), 16, "a%d\n", round * 64 + i);
        OK(tractfs_set_neighbours(engine->game, "hub", list));
        FAILS(TRACTFS_PENDING, "more", tractfs_stream(engine->game, "hub", 0));
    }
    go(engine, "hub");
    snprintf(area, sizeof area, "a%d", 270 * 64 - 1);
    CHECK(engine->count == 65 && held(engine, area));
    OK(tractfs_set_streaming(engine->game, NULL));
    CHECK(engine->count == 0);
    stop(engine);
}

static int (*real_read)(void *, int, uint64_t, void *, size_t, size_t *);
static atomic_bool fails_reads;

static int read_or_fail(void *context, int file, uint64_t at, void *to, size_t size, size_t *got)
{
    return fails_reads ? TRACTFS_IO : real_read(context, file, at, to, size, got);
}

TEST(an_area_that_cannot_be_read_is_an_error_and_is_never_taken_for_a_missing_one)
{
    static uint8_t data[200 * KIB];
    struct memory *memory = memory_new(1024 * MIB);
    tractfs_store *store = memory_open(memory, 0);
    fill_noise(data, sizeof data, 1);
    OK(tractfs_put(game_of(store, "world"), "1_0", data, sizeof data));
    OK(tractfs_close(store));
    real_read = memory->storage.read;
    memory->storage.read = read_or_fail;
    struct engine *engine = start_in(memory_open(memory, TRACTFS_OPEN_READ_ONLY),
                                     (tractfs_streaming){.flags = TRACTFS_STREAM_MISSING});
    OK(tractfs_stat(engine->game, "1_0", NULL, NULL));
    fails_reads = true;
    int code = tractfs_stream(engine->game, "0_0", TRACTFS_FOREVER);
    CHECK((code == TRACTFS_IO || code == TRACTFS_DAMAGED) && strstr(tractfs_message(), "'1_0'"));
    go(engine, "0_0");
    CHECK(engine->count == 8 && !held(engine, "1_0"));
    for (int i = 0; i < 2; i++)
        FAILS(code, "'1_0'", tractfs_stream(engine->game, "1_0", TRACTFS_FOREVER));
    fails_reads = false;
    go(engine, "1_0");
    CHECK(held(engine, "1_0")->exists);
    stop(engine);
    memory_free(memory);
}

TEST(bad_arguments_to_streaming_are_refused_and_change_nothing)
{
    struct engine *engine = start((tractfs_streaming){0});
    tractfs_game *game = engine->game;
    OK(put_text(game, "a/b", "x"));
    go(engine, "a/b");
    tractfs_streaming streaming = {0};
    FAILS(TRACTFS_INVALID, "struct_size", tractfs_set_streaming(game, &streaming));
    streaming = (tractfs_streaming){.struct_size = sizeof streaming, .flags = 2};
    FAILS(TRACTFS_INVALID, "flag", tractfs_set_streaming(game, &streaming));
    streaming = (tractfs_streaming){.struct_size = sizeof streaming, .linger = NAN};
    FAILS(TRACTFS_INVALID, "linger", tractfs_set_streaming(game, &streaming));
    FAILS(TRACTFS_INVALID, "'player' is NULL", tractfs_stream(game, NULL, 0));
    FAILS(TRACTFS_INVALID, "'game' is NULL", tractfs_stream(NULL, "a", 0));
    FAILS(TRACTFS_INVALID, "cannot name an area", tractfs_stream(game, "../a", 0));
    FAILS(TRACTFS_INVALID, "reserved", tractfs_interest(game, ".slot/title", NULL, NULL, NULL));
    FAILS(TRACTFS_INVALID, "tractfs_set_streaming first",
          tractfs_stream(game_of(engine->store, "other"), "a", 0));
    FAILS(TRACTFS_NOT_FOUND, "no area 'c'", tractfs_set_neighbours(game, "c", "d"));
    FAILS(TRACTFS_NOT_FOUND, "no area 'a'", tractfs_set_neighbours(game, "a", "d"));
    FAILS(TRACTFS_INVALID, "'../../c'", tractfs_set_neighbours(game, "a/b", "d\n../../c"));
    FAILS(TRACTFS_INVALID, "'/c'", tractfs_set_neighbours(game, "a/b", "/c"));
    FAILS(TRACTFS_INVALID, "'..'", tractfs_set_neighbours(game, "a/b", ".."));
    FAILS(TRACTFS_INVALID, "reserved", tractfs_set_neighbours(game, "a/b", "../.slot/title"));
    char list[2 * 65 + 1] = "";
    for (size_t i = 0; i < 65; i++)
        memcpy(list + 2 * i, "c\n", 3);
    FAILS(TRACTFS_INVALID, "at most 64", tractfs_set_neighbours(game, "a/b", list));
    CHECK(made_calls(engine, "l") && held(engine, "a/b"));
    stop(engine);
}
