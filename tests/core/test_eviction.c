/* What a limit takes, out of removed saves and two histories of known sizes. */
#include "tests/core/support/unit.h"

#include <stdio.h>

#include "core/live/parts.h"
#include "core/upkeep/eviction.h"

#define K (KIB / 8)
#define M (128 * KIB)
/* Just short of so many, since an area takes a little more than its size. */
#define ABOUT(size) ((size) / 100 * 99)
#define SIZES_MAX 8
/* A checkpoint with this size has the bytes of the one before it. */
#define SAME 1

static uint8_t area[40 * M];

static void write_noise(struct bench *bench, const char *save, size_t size)
{
    char path[32];
    snprintf(path, sizeof path, "%s/a", save);
    path_make(bench->store, save, S_IFDIR | 0755, NULL);
    bench->clock.now += SECOND;
    fill_noise(area, size, bench->clock.now);
    OK(path_write(bench->store, path, (struct view){area, size}));
}

static void checkpoint(struct bench *bench, const char *save)
{
    char path[32];
    snprintf(path, sizeof path, "%s/turn", save);
    bench->clock.now += SECOND;
    OK(path_write(bench->store, path,
                  (struct view){(const uint8_t *)&bench->clock.now, sizeof bench->clock.now}));
    OK(save_checkpoint(bench->store, save, NULL, CHECKPOINT_AUTOMATIC, &(struct name){""}, NULL));
}

/* Ends with a small checkpoint, which is the newest and so cannot go. */
static void make_history(struct bench *bench, const char *save, const size_t *sizes)
{
    for (size_t i = 0; sizes[i]; i++) {
        if (sizes[i] != SAME)
            write_noise(bench, save, sizes[i]);
        checkpoint(bench, save);
    }
    write_noise(bench, save, 8);
    checkpoint(bench, save);
}

static size_t count_old_checkpoints(struct bench *bench, const char *save)
{
    AUTO(usage_report_free) struct usage_report report = {0};
    OK(usage_measure(bench->store, save, &report, NULL, NULL));
    return report.count - 2;
}

static void apply(struct bench *bench, struct limit limit)
{
    LOCKED(store_job(bench->store));
    AUTO_TALLY struct tally tally = {0};
    struct evicted evicted;
    OK(tally_begin(&tally, bench->store, NULL));
    limit.roots = tally_all(&tally);
    OK(tally_hold(&tally, limit.roots));
    OK(evict(&tally, &limit, &evicted));
}

struct row {
    const char *what;
    struct limit limit;
    size_t removed[SIZES_MAX], first[SIZES_MAX], second[SIZES_MAX];
    const char *removed_left; /* a letter for each that can still be undeleted */
    size_t first_left, second_left;
};

static void play_row(const struct row *row)
{
    BENCH(0);
    for (size_t i = 0; row->removed[i]; i++) {
        char name[] = {(char)('a' + i), 0};
        write_noise(&bench, name, row->removed[i]);
        OK(save_remove(bench.store, &(struct state){.save = name}, NULL));
    }
    make_history(&bench, "first", row->first);
    make_history(&bench, "second", row->second);
    bench.clock.now += DAY;
    apply(&bench, row->limit);

    char left[SIZES_MAX] = "";
    for (size_t i = 0, count = 0; row->removed[i]; i++) {
        char name[] = {(char)('a' + i), 0};
        if (save_undelete(bench.store, name, NULL, NULL) == 0)
            left[count++] = name[0];
    }
    size_t first = count_old_checkpoints(&bench, "first");
    size_t second = count_old_checkpoints(&bench, "second");
    if (strcmp(left, row->removed_left) != 0 || first != row->first_left ||
        second != row->second_left)
        give_up("%s: left '%s', %zu and %zu\n", row->what, left, first, second);
}

#define CAP(size, over)                                                                            \
    {                                                                                              \
        .kind = LIMIT_OF_STORE, .bytes = (size), .excess = (over)                                  \
    }

TEST(a_limit_takes_the_least_that_will_do)
{
    static const struct row rows[] = {
        {"nothing under the cap", CAP(30 * M, 0), {M}, {M}, {0}, "a", 1, 0},
        {"no more than needed", CAP(9 * M, ABOUT(2 * M)), {0}, {M, M, M, M}, {0}, "", 2, 0},
        {"a little more needs one more",
         CAP(9 * M, 2 * M + M / 16),
         {0},
         {M, M, M, M},
         {0},
         "",
         1,
         0},
        {"a removed save before any history",
         CAP(30 * M, 10 * M),
         {20 * M},
         {10 * K, 10 * K},
         {25 * M},
         "",
         2,
         1},
        {"history once the removed have gone",
         CAP(30 * M, ABOUT(3 * M)),
         {M, M},
         {M, M},
         {0},
         "",
         1,
         0},
        {"from the history that frees most",
         CAP(30 * M, ABOUT(2 * M)),
         {0},
         {M, M},
         {M, M, M, M, M},
         "",
         2,
         3},
        {"from both once they are level",
         CAP(30 * M, ABOUT(4 * M)),
         {0},
         {M, M, M},
         {M, M, M, M, M},
         "",
         2,
         2},
        {"all those that free only together",
         CAP(30 * M, 2 * M),
         {0},
         {5 * M, SAME, SAME, M},
         {0},
         "",
         1,
         0},
        {"never a history that frees next to nothing",
         CAP(30 * M, 10 * M),
         {0},
         {10 * K, 10 * K},
         {0},
         "",
         2,
         0},
        {"not even for the last few bytes",
         CAP(30 * M, 2 * M + 20 * K),
         {0},
         {10 * K, 10 * K},
         {M, M},
         "",
         2,
         0},
        {"nor one that is nothing beside the shortfall",
         {.kind = LIMIT_OF_HISTORY, .bytes = 30 * M, .excess = 250 * M},
         {0},
         {M, M},
         {20 * M, 20 * M, 20 * M},
         "",
         2,
         0},
        {"no checkpoint for a cap that stays out of reach",
         CAP(M, 9 * M),
         {2 * M},
         {2 * M, 2 * M},
         {0},
         "",
         2,
         0},
        {"always something, however small the excess", CAP(30 * M, 1), {0}, {M, M}, {0}, "", 1, 0},
        {"not the small ones that stand before a large one",
         CAP(30 * M, 7 * M),
         {2 * K},
         {3 * K, 3 * K, 8 * M, 8 * M},
         {0},
         "a",
         3,
         0},
        {"nor an older removal, if a newer one is enough",
         CAP(30 * M, 10 * M),
         {M, 20 * M},
         {0},
         {0},
         "a",
         0,
         0}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        play_row(&rows[i]);
}

TEST(it_takes_only_a_part_where_sizes_are_shares_of_groups)
{
    BENCH(0);
    size_t sizes[] = {M, M, M, M, M, M, M, M, M, M, 0};
    make_history(&bench, "first", sizes);
    OK(store_reclaim(bench.store, &(struct reclaim_options){.compact = true}, NULL,
                     &(struct reclaimed){0}, NULL));
    apply(&bench, (struct limit)CAP(30 * M, ABOUT(8 * M)));
    assert_int_equal(count_old_checkpoints(&bench, "first"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_takes_the_least_that_will_do),
        cmocka_unit_test(it_takes_only_a_part_where_sizes_are_shares_of_groups)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
