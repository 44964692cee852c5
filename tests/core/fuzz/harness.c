#include "tests/core/fuzz/harness.h"

#include <fcntl.h>
#include <stdio.h>

#include "tests/core/support/inventory.h"

#define PATHS 40

uint64_t __wrap_hash_short(struct view data, uint64_t seed);
uint64_t __wrap_hash_short(struct view data, uint64_t seed)
{
    (void)data;
    (void)seed;
    return 0;
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count;
    (void)words;
    const char *directory = getenv("FUZZ_SEEDS");
    if (!directory)
        return 0;
    AUTO_DISK struct sim_disk *sample = sim_disk_new();
    AUTO_BYTES struct bytes seed = {0};
    if (sampler_make(sample, weak_hash, 6) < 0)
        abort();
    fuzz_seed(sample, &seed);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sample", directory);
    FILE *file = fopen(path, "we");
    if (!file || fwrite(seed.data, 1, seed.size, file) != seed.size || fclose(file) != 0)
        abort();
    return 0;
}

struct store *fuzz_open(struct sim_disk *disk)
{
    struct store *store = NULL;
    store_open_on(&disk->disk, &(struct store_options){.cache = MIB, .hash = weak_hash}, &store,
                  NULL);
    return store;
}

static int count_difference(void *left, const struct difference *difference)
{
    (void)difference;
    return --*(int *)left > 0 ? 0 : -ECANCELED;
}

uint64_t fuzz_chance(struct view input)
{
    return hash_blob(input, 0).key;
}

static const struct state old_state = {"world", "second", NULL};

static void read_files(struct store *store)
{
    AUTO_BYTES struct bytes lines = {0};
    inventory_take(store, PATHS, &lines);
}

static void check(struct store *store)
{
    count_damage(store, false);
}

static void measure(struct store *store)
{
    AUTO(usage_report_free) struct usage_report report = {0};
    usage_measure(store, NULL, &report, NULL, NULL);
}

static void compare(struct store *store)
{
    AUTO_ARRAY struct history_items history = {0};
    struct state next = {"world", NULL, NULL};
    save_diff(store, &old_state, &next, count_difference, &(int){PATHS}, NULL);
    save_versions(store, &(struct state){"world", NULL, "areas/large"}, NULL, &history, NULL);
}

static void change_and_load(struct store *store)
{
    struct handle *handle;
    if (path_open(store, "world/areas/large", O_RDWR, &handle) == 0) {
        area_write(store, handle, view_of_string("change"), 20000);
        area_seek(store, handle, 0, SEEK_HOLE);
        area_release(store, handle);
    }
    path_remove(store, "world/noise", false);
    save_load(store, &old_state, false, &(struct loaded){.changed = 0}, NULL);
}

static void repair(struct store *store)
{
    count_damage(store, true);
}

static void reclaim(struct store *store)
{
    struct reclaimed reclaimed;
    store_reclaim(store, &(struct reclaim_options){0}, NULL, &reclaimed, NULL);
}

static void compact(struct store *store)
{
    struct reclaimed reclaimed;
    store_reclaim(store, &(struct reclaim_options){.compact = true}, NULL, &reclaimed, NULL);
}

/* The more a step costs, the fewer inputs take it. */
static const struct {
    void (*run)(struct store *store);
    unsigned one_in;
} steps[] = {
    {read_files, 4},      {check, 4},  {measure, 4}, {compare, 2},
    {change_and_load, 2}, {repair, 4}, {reclaim, 8}, {compact, 128},
};

void fuzz_exercise(struct store *store, struct view input)
{
    uint64_t chance = fuzz_chance(input);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (chance_below(&chance, steps[i].one_in) == 0)
            steps[i].run(store);
    store_close(store, NULL);
}
