/* Plays one world with one rival, and prints how long each step took. Every read is checked. */
#include "scripts/bench/engine/rival.h"

enum {
    PERCENT_OF_RECORDS = 20,
    SLACK = 4096,
    NEAR_PLAYER = 9
};

struct world {
    const struct rival *rival;
    const char *kind;
    uint64_t count, size, saves;
    uint64_t *versions;
    uint8_t *bytes; /* of every area */
    uint64_t random;
};

static uint8_t *bytes_of(const struct world *world, uint64_t area)
{
    return world->bytes + area * (world->size + SLACK);
}

static void generate(const struct world *world, uint64_t area)
{
    generate_version(world->kind, area, world->versions[area], PERCENT_OF_RECORDS,
                     bytes_of(world, area), world->size);
}

/* The caller frees the areas' numbers. */
static uint64_t *shuffled(struct world *world)
{
    uint64_t *order = calloc(world->count, sizeof *order);
    if (!order)
        err(1, "cannot shuffle");
    for (uint64_t i = 0; i < world->count; i++) {
        uint64_t other = next_random(&world->random) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

static void name_in(const struct world *world, uint64_t area, char name[NAME_BYTES])
{
    name_area(name, area, grid_side(world->count));
}

/* The first save has the whole world. With no rival this only works out what the slot holds. */
static void play_to(struct world *world, unsigned last_slot, const struct rival *rival)
{
    world->random = 1;
    memset(world->versions, 0, world->count * sizeof *world->versions);
    for (unsigned slot = 0; slot <= last_slot; slot++) {
        uint64_t *order = shuffled(world);
        uint64_t changed = slot ? (world->count + 99) / 100 : world->count;
        for (uint64_t i = 0; i < changed; i++) {
            world->versions[order[i]]++;
            if (rival)
                generate(world, order[i]);
        }
        struct stopwatch watch = {0};
        for (uint64_t i = 0; rival && i < changed; i++) {
            char name[NAME_BYTES];
            uint64_t area = slot ? order[i] : i;
            name_in(world, area, name);
            start(&watch);
            rival->put(name, bytes_of(world, area), world->size);
            stop(&watch);
        }
        free(order);
        if (!rival)
            continue;
        start(&watch);
        rival->save(slot);
        stop(&watch);
        report(slot ? "save" : "first-save", watch.elapsed);
        if (rival->rest)
            rival->rest();
    }
    for (uint64_t area = 0; !rival && area < world->count; area++)
        generate(world, area);
}

static void read_area(const struct world *world, uint64_t area, uint8_t *buffer,
                      struct stopwatch *watch)
{
    char name[NAME_BYTES];
    name_in(world, area, name);
    start(watch);
    world->rival->read(name, buffer, world->size);
    stop(watch);
    if (memcmp(buffer, bytes_of(world, area), world->size) != 0)
        errx(1, "%s gave wrong bytes for %s", world->rival->name, name);
}

/* Just after an open: each area once, in no order. */
static void time_reads(struct world *world, uint8_t *buffer)
{
    uint64_t *order = shuffled(world);
    struct stopwatch watch = {0};
    world->rival->open();
    for (uint64_t i = 0; i < world->count; i++)
        read_area(world, order[i], buffer, &watch);
    world->rival->close();
    report("read", watch.elapsed / (double)world->count);
    free(order);
}

/* Just after an open: a load, the three by three around the player, and then all the rest. */
static void time_load(struct world *world, unsigned slot, uint8_t *buffer)
{
    play_to(world, slot, NULL);
    uint64_t side = grid_side(world->count);
    uint64_t corner = next_random(&world->random) % world->count;
    struct stopwatch watch = {0};
    world->rival->open();
    start(&watch);
    world->rival->load(slot);
    stop(&watch);
    for (uint64_t i = 0; i < NEAR_PLAYER; i++)
        read_area(world, (corner + i / 3 * side + i % 3) % world->count, buffer, &watch);
    report(slot == world->saves ? "load-newest" : "load-older", watch.elapsed);
    for (uint64_t area = 0; area < world->count; area++)
        read_area(world, area, buffer, &watch);
    report("load-whole", watch.elapsed);
    world->rival->close();
}

static const struct rival *find_rival(const char *name)
{
    const struct rival *rivals[] = {&tractfs_by_calls, &tractfs_by_threads, &sqlite_versions,
                                    &copied_directory, &lmdb_newest};
    for (size_t i = 0; i < sizeof rivals / sizeof(const struct rival *); i++)
        if (strcmp(rivals[i]->name, name) == 0)
            return rivals[i];
    errx(2, "%s is no rival", name);
}

int main(int count, char **words)
{
    if (count != 7)
        errx(2, "usage: %s DIRECTORY RIVAL KIND AREAS SIZE SAVES", words[0]);
    must(chdir(words[1]), "enter", words[1]);
    struct world world = {.rival = find_rival(words[2]),
                          .kind = words[3],
                          .count = positive(words[4]),
                          .size = positive(words[5]),
                          .saves = positive(words[6])};
    world.versions = allocate_resident(world.count * sizeof *world.versions);
    world.bytes = allocate_resident(world.count * (world.size + SLACK));
    uint8_t *buffer = allocate_resident(world.size);

    world.rival->open();
    play_to(&world, world.saves, world.rival);
    world.rival->close();
    time_reads(&world, buffer);
    for (unsigned quarter = 0; world.rival->load && quarter <= 4; quarter++)
        time_load(&world, world.saves * quarter / 4, buffer);
    return 0;
}
