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

void fuzz_exercise(struct store *store)
{
    AUTO_BYTES struct bytes lines = {0};
    AUTO_ARRAY struct history_items history = {0};
    struct state next = {"world", NULL, NULL}, old = {"world", "second", NULL};
    struct reclaimed reclaimed;
    struct handle *handle;
    inventory_take(store, PATHS, &lines);
    count_damage(store, false);
    AUTO(usage_report_free) struct usage_report report = {0};
    usage_measure(store, NULL, &report, NULL, NULL);
    save_diff(store, &old, &next, count_difference, &(int){PATHS}, NULL);
    save_versions(store, &(struct state){"world", NULL, "areas/large"}, NULL, &history, NULL);
    if (path_open(store, "world/areas/large", O_RDWR, &handle) == 0) {
        area_write(store, handle, view_of_string("change"), 20000);
        area_seek(store, handle, 0, SEEK_HOLE);
        area_release(store, handle);
    }
    path_remove(store, "world/noise", false);
    save_load(store, &old, false, &(struct loaded){.changed = 0}, NULL);
    count_damage(store, true);
    store_reclaim(store, &(struct reclaim_options){.compact = lines.size % 32 == 0}, NULL,
                  &reclaimed, NULL);
    store_close(store, NULL);
}
