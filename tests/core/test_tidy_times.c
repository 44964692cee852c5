/* When the store reclaims by itself: tables over the pure functions. */
#include "tests/core/support/unit.h"

#include "core/history/tidy.h"

#define M 1000000

TEST(history_may_take_a_gibibyte_or_a_tenth_of_the_disk)
{
    assert_int_equal(tidy_history_limit(100 * M), 10 * M);
    assert_int_equal(tidy_history_limit(UINT64_C(500000) * M), 1024 * MIB);
    assert_int_equal(tidy_history_limit(0), 1024 * MIB);
}

#define NOW DAY
#define NO_CAP UINT64_MAX
#define RAN .ended = NOW - SECOND, .changes = 1

TEST(the_daemon_reclaims_when_it_is_worth_it_or_must)
{
    /* In each, a game has just written. */
    const struct {
        const char *what;
        struct tidy_facts facts;
        struct tidy_notes notes;
        int64_t wait;
    } rows[] = {
        {"little garbage", {.packs = 3 * MIB, .cap = NO_CAP}, {0}, NEVER},
        {"some garbage waits for quiet", {.packs = 8 * MIB, .cap = NO_CAP}, {0}, 20 * SECOND},
        {"and for the interval", {.packs = 8 * MIB, .cap = NO_CAP}, {RAN}, 10 * MINUTE - SECOND},
        {"much does not", {.packs = 40 * MIB, .swept = 4 * MIB, .cap = NO_CAP}, {RAN}, 0},
        {"but for the end of a save",
         {.packs = 40 * MIB, .swept = 4 * MIB, .cap = NO_CAP},
         {RAN, .burst_end = NOW + SECOND / 2},
         SECOND / 2},
        {"unless the orphans may be near 64 MiB",
         {.packs = 52 * MIB, .swept = 4 * MIB, .cap = NO_CAP},
         {RAN, .burst_end = NOW + SECOND / 2},
         0},
        {"a third of a large store is not near half",
         {.packs = 600 * MIB, .swept = 400 * MIB, .cap = NO_CAP},
         {RAN, .burst_end = NOW + SECOND / 2},
         SECOND / 2},
        {"but it is with what the last run left",
         {.packs = 600 * MIB, .swept = 400 * MIB, .cap = NO_CAP},
         {RAN, .orphans = 50 * MIB, .burst_end = NOW + SECOND / 2},
         0},
        {"or with what one before this mount may have left",
         {.packs = 600 * MIB, .swept = 400 * MIB, .cap = NO_CAP},
         {.burst_end = NOW + SECOND / 2},
         0},
        {"much, in a store ten times that",
         {.packs = 440 * MIB, .swept = 400 * MIB, .cap = NO_CAP},
         {RAN},
         NEVER},
        {"more than the disk has free",
         {.packs = 8 * MIB, .cap = NO_CAP, .disk_size = 900 * MIB, .disk_free = 6 * MIB},
         {RAN},
         0},
        {"just over the cap",
         {.packs = 31 * M, .swept = 31 * M, .cap = 30 * M},
         {RAN},
         20 * SECOND},
        {"well over it", {.packs = 32 * M, .swept = 32 * M, .cap = 30 * M}, {RAN}, 0},
        {"over it with the indexes",
         {.packs = 30 * M, .swept = 30 * M, .cap = 30 * M},
         {RAN, .beside_packs = 2 * M},
         0},
        {"under it, but the indexes have not been measured",
         {.packs = 29 * M, .swept = 29 * M, .cap = 30 * M},
         {0},
         20 * SECOND},
        {"under it with them", {.packs = 29 * M, .swept = 29 * M, .cap = 30 * M}, {RAN}, NEVER},
        {"over one that cannot be met",
         {.packs = 41 * M, .swept = 41 * M, .cap = 30 * M},
         {RAN, .unmet_size = 40 * M},
         20 * SECOND},
        {"with no change since",
         {.packs = 40 * M, .swept = 40 * M, .cap = 30 * M},
         {.ended = NOW, .changes = 2},
         DAY},
        {"after a failure",
         {.packs = 40 * M, .cap = 30 * M},
         {RAN, .failed = true},
         MINUTE - SECOND},
        {"during a pull", {.packs = 40 * M, .cap = 30 * M, .held_until = NOW + HOUR}, {RAN}, HOUR},
        {"a save with a cap has grown",
         {.packs = 2 * M, .cap = NO_CAP, .save_cap = M, .capped_saves = 7},
         {RAN, .packs = M},
         0},
        {"only other saves have",
         {.packs = 2 * M, .cap = NO_CAP, .save_cap = M, .capped_saves = 7},
         {RAN, .packs = M, .capped_saves = 7},
         NEVER},
        {"a removed save expires", {.cap = NO_CAP, .expiry = NOW + DAY}, {RAN}, DAY}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct tidy_facts facts = rows[i].facts;
        facts.now = facts.last_change = NOW;
        facts.changes = 2;
        int64_t due = tidy_due(&facts, &rows[i].notes);
        int64_t wait = due == NEVER ? NEVER : (int64_t)greatest(due, NOW) - NOW;
        if (wait != rows[i].wait)
            give_up("%s: waits for %lld ms\n", rows[i].what, (long long)(wait / MILLISECOND));
    }
}

TEST(a_writer_is_slowed_only_for_a_cap_that_the_store_was_within)
{
    struct tidy_facts facts = {.packs = 34 * M, .cap = 30 * M};
    assert_true(tidy_is_outrun(&facts, &(struct tidy_notes){.held_cap = 30 * M}));
    assert_false(tidy_is_outrun(&facts, &(struct tidy_notes){.held_cap = 60 * M}));
    assert_false(tidy_is_outrun(&facts, &(struct tidy_notes){.held_cap = 30 * M, .failed = true}));
    facts.packs = 32 * M;
    assert_false(tidy_is_outrun(&facts, &(struct tidy_notes){.held_cap = 30 * M}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(history_may_take_a_gibibyte_or_a_tenth_of_the_disk),
        cmocka_unit_test(the_daemon_reclaims_when_it_is_worth_it_or_must),
        cmocka_unit_test(a_writer_is_slowed_only_for_a_cap_that_the_store_was_within)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
