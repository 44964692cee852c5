/* The library, with upkeep between the saves, and again with its own threads and no rest. */
#include "core/tractfs.h"
#include "scripts/bench/engine/rival.h"

/* An eighth of a frame. engines.py knows it too. */
#define BUDGET_MICROSECONDS 2000

static tractfs_store *store;
static tractfs_game *game;

static void check(int code)
{
    if (code != TRACTFS_OK)
        errx(1, "%s", tractfs_message());
}

static void open_with(uint64_t flags)
{
    tractfs_options options = {.struct_size = sizeof options, .flags = flags};
    check(tractfs_open("store", &options, &store));
    check(tractfs_open_game(store, "world", &game));
}

static void open_by_calls(void)
{
    open_with(TRACTFS_UPKEEP_BY_CALLS);
}

static void open_by_threads(void)
{
    open_with(0);
}

static void put(const char *area, const uint8_t *bytes, size_t size)
{
    check(tractfs_put(game, area, bytes, size));
}

static const char *name_of(unsigned slot)
{
    static char name[NAME_BYTES];
    snprintf(name, sizeof name, "slot %u", slot);
    return name;
}

static void save(unsigned slot)
{
    check(tractfs_save(game, name_of(slot), NULL));
}

static void save_asynchronously(unsigned slot)
{
    uint64_t ticket;
    double began = now();
    check(tractfs_save_async(game, name_of(slot), NULL, &ticket));
    double held = now() - began;
    check(tractfs_wait(game, ticket, TRACTFS_FOREVER));
    report("held", held);
}

static void keep_up(void)
{
    for (int code = TRACTFS_PENDING; code == TRACTFS_PENDING;) {
        double began = now();
        code = tractfs_upkeep(store, BUDGET_MICROSECONDS);
        report("upkeep", now() - began);
        if (code != TRACTFS_PENDING)
            check(code);
    }
}

static void load(unsigned slot)
{
    check(tractfs_load(game, name_of(slot)));
}

static void read_area(const char *area, uint8_t *bytes, size_t size)
{
    check(tractfs_read(game, area, 0, bytes, size, NULL));
}

static void close_store(void)
{
    check(tractfs_close(store));
}

const struct rival tractfs_by_calls = {.name = "tractfs",
                                       .open = open_by_calls,
                                       .put = put,
                                       .save = save,
                                       .rest = keep_up,
                                       .load = load,
                                       .read = read_area,
                                       .close = close_store};

const struct rival tractfs_by_threads = {.name = "tractfs-async",
                                         .open = open_by_threads,
                                         .put = put,
                                         .save = save_asynchronously,
                                         .load = load,
                                         .read = read_area,
                                         .close = close_store};
