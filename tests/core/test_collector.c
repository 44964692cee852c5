/* Finding orphans while blobs are put, and walking trees of any depth. */
#include "tests/core/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "core/blobs/collector.h"
#include "core/index/entry.h"
#include "core/live/parts.h"
#include "fs/system/plain_tree.h"

#define BLOB_SIZE 8000
#define SMALL_STACK (128 * KIB)

static struct ref put(struct blobs *blobs, const uint8_t *data, const struct ref *base)
{
    struct hint hint = {.bases = {base ? base->key : 0}, .base_count = base != NULL};
    struct ref ref;
    OK(blobs_put(blobs, (struct view){data, BLOB_SIZE}, &hint, &ref));
    return ref;
}

static bool reads_back(struct blobs *blobs, struct ref ref)
{
    AUTO_BLOB struct blob blob = {0};
    return blobs_fetch(blobs, ref.key, &blob) == 0;
}

TEST(an_orphan_that_is_shared_during_the_marking_is_kept_with_its_base)
{
    BENCH(0);
    struct blobs *blobs = store_blobs(bench.store);
    uint8_t first[BLOB_SIZE], second[BLOB_SIZE], other[BLOB_SIZE];
    fill_noise(first, BLOB_SIZE, 1);
    fill_noise(other, BLOB_SIZE, 2);
    memcpy(second, first, BLOB_SIZE);
    second[100]++;
    struct ref base = put(blobs, first, NULL), unwanted = put(blobs, other, NULL);
    OK(blobs_drain(blobs));
    struct ref delta = put(blobs, second, &base);
    OK(blobs_drain(blobs));
    struct slot slot;
    assert_true(blobs_find(blobs, delta.key, &slot) && slot.flags & SLOT_HAS_BASES);

    uint64_t orphans;
    collector_begin(blobs);
    put(blobs, second, NULL);
    OK(collector_finish(blobs, true, &orphans));
    collector_end(blobs);
    assert_int_equal(orphans, 1);
    assert_true(reads_back(blobs, delta));
    assert_false(reads_back(blobs, unwanted));
}

TEST(an_orphan_is_gone_before_it_is_removed_and_its_key_can_be_taken_again)
{
    struct blob_table table;
    table_init(&table);
    uint32_t kept = table_add(&table, 1), orphan = table_add(&table, 2);
    table.phase = COLLECTOR_MARKING;
    table_keep(&table, kept);
    table.phase = COLLECTOR_DROPPING;
    assert_int_equal(table_find(&table, 1), kept);
    assert_int_equal(table_find(&table, 2), 0);
    assert_null(table_slot(&table, orphan));

    uint32_t again = table_add(&table, 2);
    /* So many that the buckets grow, with the orphan still among them. */
    for (uint64_t key = 3; key < 3000; key++)
        assert_int_not_equal(table_add(&table, key), 0);
    assert_true(table_is_orphan(&table, orphan) && !table_is_orphan(&table, again));
    table_remove(&table, orphan);
    table.phase = COLLECTOR_IDLE;
    assert_int_equal(table_find(&table, 2), again);
    assert_int_equal(table.count, 2999);
    table_destroy(&table);
}

struct deep_jobs {
    struct store *store;
    char directory[32];
    int error;
    struct extracted extracted;
};

static int run_jobs(struct deep_jobs *jobs)
{
    AUTO(usage_report_free) struct usage_report report = {0};
    struct reclaimed reclaimed;
    TRY(store_reclaim(jobs->store, &(struct reclaim_options){0}, NULL, &reclaimed, NULL));
    TRY(usage_measure(jobs->store, NULL, &report, NULL, NULL));
    AUTO_PLAIN_TREE struct plain_tree tree = plain_tree_at(jobs->directory, true);
    TRY(store_extract(jobs->store, &(struct state){.save = "w"}, &tree.writer, false, NULL,
                      ignore_damage, NULL, &jobs->extracted, NULL));
    return count_damage(jobs->store, false);
}

static void *run_jobs_in_thread(void *context)
{
    struct deep_jobs *jobs = context;
    jobs->error = run_jobs(jobs);
    return NULL;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status;
    (void)type;
    (void)where;
    return remove(path);
}

TEST(the_deepest_save_is_reclaimed_measured_extracted_and_checked_on_a_small_stack)
{
    BENCH(0);
    char path[2 * DEPTH_MAX + 8] = "w";
    size_t length = 1;
    for (unsigned depth = 0; depth < DEPTH_MAX; depth++, length += 2) {
        memcpy(path + length, "/d", 3);
        OK(path_make(bench.store, path, S_IFDIR | 0755, NULL));
    }
    memcpy(path + length, "/a", 3);
    OK(path_write(bench.store, path, view_of_string("deep")));
    OK(store_commit(bench.store, NULL));

    struct deep_jobs jobs = {.store = bench.store, .directory = "/tmp/tractfs-deep-XXXXXX"};
    assert_non_null(mkdtemp(jobs.directory));
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    OK(-pthread_attr_setstacksize(&attributes, SMALL_STACK));
    OK(-pthread_create(&thread, &attributes, run_jobs_in_thread, &jobs));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    OK(nftw(jobs.directory, remove_one, 16, FTW_DEPTH | FTW_PHYS));
    assert_int_equal(jobs.error, 0);
    assert_int_equal(jobs.extracted.areas, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_orphan_that_is_shared_during_the_marking_is_kept_with_its_base),
        cmocka_unit_test(an_orphan_is_gone_before_it_is_removed_and_its_key_can_be_taken_again),
        cmocka_unit_test(
            the_deepest_save_is_reclaimed_measured_extracted_and_checked_on_a_small_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
