/* cmocka, and a store on a simulated disk for tests that need just one. */
#ifndef TRACTFS_UNIT_H
#define TRACTFS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail
#undef fail_msg

#include "tests/core/support/chance.h"
#include "tests/core/support/paths.h"
#include "tests/core/support/sim_disk.h"

#define TEST(name) static void name(__attribute__((unused)) void **fixture)
#define OK(call) assert_int_equal((call) < 0 ? 1 : 0, 0)
#define FAILS(call, error) assert_int_equal(-(call), (error))
#define give_up(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__))

/* A number from the environment, such as SEED to replay one run. */
static inline uint64_t setting_or(const char *name, uint64_t usual)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

struct bench {
    struct sim_disk *disk;
    struct fake_clock clock;
    struct store_options options;
    struct store *store;
};

static inline void bench_open(struct bench *bench)
{
    bench->options.clock = &bench->clock.clock;
    if (!bench->clock.now)
        bench->clock = fake_clock();
    if (!bench->disk) {
        bench->disk = sim_disk_new();
        OK(store_create_on(&bench->disk->disk, NULL));
    }
    OK(store_open_on(&bench->disk->disk, &bench->options, &bench->store, NULL));
}

static inline void bench_close(struct bench *bench)
{
    OK(bench->store ? store_close(TAKE(bench->store), NULL) : 0);
}

static inline void bench_free(struct bench *bench)
{
    bench_close(bench);
    sim_disk_free(&bench->disk);
}

/* Declares `bench`, whose store is open and has the empty save "w". */
#define BENCH(...)                                                                                 \
    AUTO(bench_free) struct bench bench = {.options = {__VA_ARGS__}};                              \
    bench_open(&bench);                                                                            \
    OK(path_make(bench.store, "w", S_IFDIR | 0755, NULL))

static inline void assert_holds(struct store *store, const char *path, struct view expected)
{
    AUTO_BYTES struct bytes data = {0};
    OK(path_read(store, path, &data));
    if (view_compare(bytes_view(&data), expected) != 0)
        give_up("%s has other bytes\n", path);
}

#endif
