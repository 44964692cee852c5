/* Comparing deep trees on a small stack, and tracing a path through many checkpoints. */
#include <stdio.h>

#include "core/index/compare.h"
#include "core/live/parts.h"
#include "core/saves/states.h"
#include "tests/core/support/unit.h"

#define SMALL_STACK (256 * KIB)
#define DEEP 400

static void checkpoint(struct store *store, const char *name)
{
    OK(save_checkpoint(store, "w", name, CHECKPOINT_NAMED, &(struct name){""}, NULL));
}

static int note_path(void *paths, const struct difference *difference)
{
    bytes_put(paths, difference->path, strlen(difference->path));
    bytes_put(paths, " ", 1);
    return bytes_status(paths);
}

TEST(a_diff_gives_each_directory_before_what_is_in_it)
{
    BENCH(0);
    AUTO_BYTES struct bytes paths = {0};
    OK(path_write(bench.store, "w/a.b", view_of_string("1")));
    OK(path_write(bench.store, "w/a", view_of_string("1")));
    OK(path_write(bench.store, "w/same", view_of_string("1")));
    checkpoint(bench.store, "one");
    OK(path_remove(bench.store, "w/a", false));
    OK(path_make(bench.store, "w/a", S_IFDIR | 0755, NULL));
    OK(path_write(bench.store, "w/a/z", view_of_string("1")));
    OK(path_write(bench.store, "w/a.b", view_of_string("2")));
    OK(save_diff(bench.store, &(struct state){"w", "one", NULL}, &(struct state){.save = "w"},
                 note_path, &paths, NULL));
    bytes_put(&paths, "", 1);
    assert_string_equal((char *)paths.data, "a a/z a.b ");
}

struct deep_work {
    struct blobs *blobs;
    struct entry one, two;
    const char *path;
    size_t visited;
    int compared, equivalent, replaced, equivalent_then;
};

static int count_pair(void *visited, struct view path, const struct entry *before,
                      const struct entry *after)
{
    (void)path, (void)before, (void)after;
    ++*(size_t *)visited;
    return 0;
}

static void *work_deeply(void *context)
{
    struct deep_work *work = context;
    struct entry area;
    work->compared =
        entries_compare(work->blobs, &work->one, &work->two, count_pair, &work->visited);
    work->equivalent = entry_equivalent(work->blobs, &work->one, &work->two);
    work->replaced = directory_resolve(work->blobs, &work->one, work->path, &area);
    if (work->replaced == 0)
        work->replaced = directory_replace(work->blobs, &work->two, work->path, &area);
    work->equivalent_then = entry_equivalent(work->blobs, &work->one, &work->two);
    return NULL;
}

TEST(the_stack_does_not_grow_with_the_depth_of_a_tree)
{
    BENCH(0);
    char path[PATH_MAX] = "w";
    size_t length = 1;
    for (unsigned depth = 0; depth < DEEP; depth++) {
        length += snprintf(path + length, sizeof path - length, "/d");
        OK(path_make(bench.store, path, S_IFDIR | 0755, NULL));
    }
    snprintf(path + length, sizeof path - length, "/area");
    OK(path_write(bench.store, path, view_of_string("1")));
    checkpoint(bench.store, "one");
    OK(path_write(bench.store, path, view_of_string("2")));

    AUTO_HELD struct held_state one = {0}, two = {0};
    OK(state_hold(&one, bench.store, &(struct state){"w", "one", NULL}, NULL));
    OK(state_hold(&two, bench.store, &(struct state){.save = "w"}, NULL));
    struct deep_work work = {store_blobs(bench.store), one.hold.root, two.hold.root,
                             .path = path + strlen("w/")};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    OK(-pthread_attr_setstacksize(&attributes, SMALL_STACK));
    OK(-pthread_create(&thread, &attributes, work_deeply, &work));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    OK(work.compared);
    assert_int_equal(work.visited, DEEP + 2);
    assert_int_equal(work.equivalent, 0);
    OK(work.replaced);
    assert_int_equal(work.equivalent_then, 1);
}

/* Checks each item against the plain way: one state after another. Returns how many changed. */
static unsigned check_history(struct store *store, const char *path)
{
    AUTO_ARRAY struct history_items history = {0};
    struct blobs *blobs = store_blobs(store);
    struct entry last = {0};
    unsigned changes = 0;
    OK(save_versions(store, &(struct state){"w", NULL, path}, NULL, &history, NULL));
    for (size_t i = 0; i < history.count; i++) {
        const struct history_item *item = &history.items[i];
        const char *name = item->checkpoint.name.text;
        AUTO_HELD struct held_state held = {0};
        struct entry entry = {0};
        OK(state_hold(&held, store, &(struct state){"w", name[0] ? name : NULL, NULL}, NULL));
        directory_resolve(blobs, &held.hold.root, path, &entry);
        bool same = entry.mode == last.mode;
        if (same && S_ISDIR(entry.mode))
            same = entry_equivalent(blobs, &last, &entry);
        else if (same)
            same = entry.version == last.version &&
                   content_equal(blobs, &last.content, &entry.content);
        assert_int_equal(item->info.mode, entry.mode);
        assert_int_equal(item->info.version, entry.version);
        assert_int_equal(item->changed, !same);
        changes += item->changed;
        last = entry;
    }
    return changes;
}

static void write_number(struct store *store, unsigned area, unsigned number)
{
    char path[64], text[16];
    snprintf(path, sizeof path, "w/%s%u", area % 2 ? "a/b/" : "a/", area);
    snprintf(text, sizeof text, "%u", number);
    OK(path_write(store, path, view_of_string(text)));
}

/* Enough names for trees of two levels, and a change here or there in each checkpoint. */
static void play(struct bench *bench, unsigned checkpoints)
{
    OK(path_make(bench->store, "w/a", S_IFDIR | 0755, NULL));
    OK(path_make(bench->store, "w/a/b", S_IFDIR | 0755, NULL));
    for (unsigned area = 10; area < 600; area++)
        write_number(bench->store, area, 0);
    for (unsigned i = 0; i < checkpoints; i++) {
        char name[16];
        bench->clock.now += SECOND;
        if (i % 3 == 0)
            write_number(bench->store, 10 + i * 37 % 590, i);
        if (i % 5 == 1)
            write_number(bench->store, 1, i / 10);
        if (i % 20 == 19)
            OK(path_remove(bench->store, "w/a/b/1", false));
        snprintf(name, sizeof name, "c%u", i);
        checkpoint(bench->store, name);
    }
}

TEST(the_history_of_a_path_agrees_with_each_checkpoint)
{
    BENCH(0);
    play(&bench, 40);
    assert_int_equal(check_history(bench.store, "a/b/1"), 6);
    assert_int_equal(check_history(bench.store, "a/b/599"), 1);
    assert_int_equal(check_history(bench.store, "a/0"), 0);
    assert_int_equal(check_history(bench.store, "a/10/below"), 0);
    assert_in_range(check_history(bench.store, "a"), 20, 30);
    assert_in_range(check_history(bench.store, "a/b"), 10, 20);
}

struct meddler {
    struct progress progress;
    struct store *store;
    unsigned reports, cancel_at;
};

/* Taking the store's lock here would never return if the trace held it. */
static bool meddle(struct progress *progress, const char *phase, uint64_t done, uint64_t total)
{
    struct meddler *meddler = (struct meddler *)progress;
    (void)phase, (void)done, (void)total;
    if (++meddler->reports == 1 && !meddler->cancel_at) {
        OK(save_remove(meddler->store, &(struct state){.save = "w"}, NULL));
        OK(store_reclaim(meddler->store, &(struct reclaim_options){0}, NULL, &(struct reclaimed){0},
                         NULL));
    }
    return meddler->reports != meddler->cancel_at;
}

TEST(listing_versions_can_be_cancelled_and_survives_the_removal_of_the_save)
{
    BENCH(0);
    AUTO_ARRAY struct history_items history = {0};
    struct state state = {"w", NULL, "a/b/11"};
    struct meddler meddler = {{meddle}, bench.store, .cancel_at = 5};
    play(&bench, 10);
    FAILS(save_versions(bench.store, &state, &meddler.progress, &history, NULL), ECANCELED);
    assert_int_equal(meddler.reports, 5);

    meddler.reports = meddler.cancel_at = 0;
    OK(save_versions(bench.store, &state, &meddler.progress, &history, NULL));
    assert_int_equal(history.count, 11);
    for (size_t i = 0; i < 11; i++)
        assert_true(S_ISREG(history.items[i].info.mode));
    FAILS(save_versions(bench.store, &state, NULL, &history, NULL), ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diff_gives_each_directory_before_what_is_in_it),
        cmocka_unit_test(the_stack_does_not_grow_with_the_depth_of_a_tree),
        cmocka_unit_test(the_history_of_a_path_agrees_with_each_checkpoint),
        cmocka_unit_test(listing_versions_can_be_cancelled_and_survives_the_removal_of_the_save),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
