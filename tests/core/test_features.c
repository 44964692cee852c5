/* Feature bits: set when first used, refused or passed over when unknown, and safe to move on to.
 */
#include "tests/core/support/unit.h"

#include <string.h>

#include "core/live/state.h"
#include "core/saves/migration.h"

#define UNKNOWN_MANDATORY FEATURE_BIT(31)
#define UNKNOWN_IGNORABLE FEATURE_BIT(63)

static uint32_t format_of(struct sim_disk *disk, const char *mirror)
{
    struct reader reader = reader_of(bytes_view(sim_disk_file(disk, mirror)));
    reader_take(&reader, MIRROR_MAGIC_SIZE);
    return reader_fixed(&reader, 4);
}

static void play(struct bench *bench, const char *checkpoint)
{
    OK(path_write(bench->store, "w/a", view_of_string(checkpoint)));
    OK(save_checkpoint(bench->store, "w", checkpoint, CHECKPOINT_NAMED, &(struct name){""}, NULL));
}

TEST(a_new_store_needs_no_migration_and_gets_each_bit_when_it_is_used)
{
    BENCH(0);
    OK(path_write(bench.store, "w/a", view_of_string("none")));
    OK(setting_set(bench.store, NULL, SETTING_DAILY, 3, NULL));
    bench_close(&bench);
    bench_open(&bench);
    const uint64_t so_far = FEATURE_BIT(FEATURE_MIGRATED) | FEATURE_BIT(FEATURE_PROPERTIES);
    assert_int_equal(bench.store->catalog.features, so_far);
    for (enum migration_step step = 0; step < MIGRATION_STEPS; step++)
        assert_false(migration_owes(bench.store, step));
    play(&bench, "one");
    play(&bench, "two");
    OK(save_remove(bench.store, &(struct state){"w", "one", NULL}, NULL));
    bench_close(&bench);
    assert_int_equal(format_of(bench.disk, "catalog.0"), 2);
    assert_int_equal(format_of(bench.disk, "catalog.1"), 2);
    bench_open(&bench);
    assert_int_equal(bench.store->catalog.features,
                     so_far | FEATURE_BIT(FEATURE_DROPPED) | FEATURE_BIT(FEATURE_PARENTS));
    OK(checkpoint_undelete(bench.store, &(struct state){"w", "one", NULL}, NULL, NULL));
    assert_holds(bench.store, "w/.checkpoints/one/a", view_of_string("one"));
}

/* Commits as a later release would: with an unknown bit, and an operation that goes with it. */
static void commit_as_later_release(struct bench *bench, uint64_t features)
{
    static const uint8_t unknown_operation[] = {0xf0, 3, 1, 2, 3};
    play(bench, "one");
    OK(journal_commit(&bench->store->journal, features,
                      (struct view){unknown_operation, sizeof unknown_operation}));
    bench->store->catalog.features = features;
    bench_close(bench);
}

TEST(an_unknown_mandatory_bit_is_refused_with_the_store_untouched)
{
    BENCH(0);
    commit_as_later_release(&bench, UNKNOWN_MANDATORY);
    for (size_t lost = 0; lost <= MIRRORS; lost++) {
        struct fault fault;
        uint64_t size = sim_disk_size(bench.disk);
        FAILS(store_open_on(&bench.disk->disk, &bench.options, &bench.store, &fault),
              EPROTONOSUPPORT);
        assert_non_null(strstr(fault.text, "upgrade tractfs"));
        assert_int_equal(sim_disk_size(bench.disk), size);
        if (lost < MIRRORS)
            OK(bench.disk->disk.unlink(&bench.disk->disk, mirror_names[lost]));
    }
}

TEST(an_unknown_ignorable_bit_is_passed_over_and_then_cleared)
{
    BENCH(0);
    const uint64_t known = FEATURE_BIT(FEATURE_MIGRATED) | FEATURE_BIT(FEATURE_PROPERTIES);
    commit_as_later_release(&bench, UNKNOWN_IGNORABLE | known);
    bench_open(&bench);
    assert_int_equal(count_damage(bench.store, false), 0);
    assert_int_equal(bench.store->catalog.features, known);
    assert_holds(bench.store, "w/.checkpoints/one/a", view_of_string("one"));
}

TEST(properties_that_nothing_here_knows_outlast_a_snapshot_and_follow_the_name)
{
    BENCH(0);
    AUTO_BYTES struct bytes values = {0};
    play(&bench, "one");
    OK(property_set(bench.store, "w", "later", view_of_string("own"), NULL));
    OK(property_set(bench.store, NULL, "later", view_of_string(" store"), NULL));
    OK(save_remove(bench.store, &(struct state){.save = "w"}, NULL));
    OK(path_make(bench.store, "w", S_IFDIR | 0755, NULL));
    OK(live_commit(bench.store, COMMIT_SNAPSHOT));
    bench_close(&bench);
    bench_open(&bench);
    OK(property_get(bench.store, "w", "later", &values));
    OK(property_get(bench.store, NULL, "later", &values));
    assert_int_equal(view_compare(bytes_view(&values), view_of_string("own store")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_store_needs_no_migration_and_gets_each_bit_when_it_is_used),
        cmocka_unit_test(an_unknown_mandatory_bit_is_refused_with_the_store_untouched),
        cmocka_unit_test(an_unknown_ignorable_bit_is_passed_over_and_then_cleared),
        cmocka_unit_test(
            properties_that_nothing_here_knows_outlast_a_snapshot_and_follow_the_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
