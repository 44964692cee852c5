/* What differs between two states, and what one path has been. */
#include "tests/core/support/shorthand.h"

#include <stdio.h>

#define NEXT(path) (&(struct state){"w", NULL, (path)})
#define AT(checkpoint, path) (&(struct state){"w", (checkpoint), (path)})

static void checkpoint(struct store *store, const char *name)
{
    OK(save_checkpoint(store, "w", name, CHECKPOINT_NAMED, &(struct name){0}, NULL));
}

static void change_mode(struct store *store, const char *path, mode_t mode)
{
    struct found found;
    OK(node_resolve(store, path, &found));
    OK(node_change(store, found.node, CHANGE_MODE, &(struct stat){.st_mode = mode}, &found.status));
    node_forget(store, found.node, 1);
}

/* "+path" came, "-path" went, "*path" has other content, and "~path" only other attributes. */
static int spell(void *text, const struct difference *difference)
{
    const char *mark = difference->content ? "*" : "~";
    if (!difference->before.mode)
        mark = "+";
    if (!difference->after.mode)
        mark = "-";
    bytes_put(text, mark, 1);
    bytes_put(text, difference->path, strlen(difference->path));
    bytes_put(text, " ", 1);
    return bytes_status(text);
}

static void assert_diff(struct store *store, const struct state *before, const struct state *after,
                        const char *expected)
{
    AUTO_BYTES struct bytes text = {0};
    OK(save_diff(store, before, after, spell, &text, NULL));
    bytes_put(&text, "", 1);
    assert_string_equal(text.data, expected);
}

/* The checkpoint "old" and next, with one difference of each kind. The clock stands still. */
static void make_two_states(struct store *store)
{
    OK(path_make(store, "w/maps", S_IFDIR | 0755, NULL));
    OK(path_make(store, "w/was-directory", S_IFDIR | 0755, NULL));
    const char *paths[] = {"w/chmod",     "w/gone",      "w/maps/edited",
                           "w/maps/same", "w/rewritten", "w/was-directory/inner"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        write_text(store, paths[i], "old");
    checkpoint(store, "old");

    change_mode(store, "w/chmod", 0400);
    OK(path_remove(store, "w/gone", false));
    write_text(store, "w/maps/edited", "newer");
    write_text(store, "w/maps/new", "new");
    write_text(store, "w/rewritten", "old");
    OK(path_remove(store, "w/was-directory/inner", false));
    OK(path_remove(store, "w/was-directory", true));
    write_text(store, "w/was-directory", "an area");
}

TEST(a_diff_names_each_kind_of_difference_in_order)
{
    BENCH(0);
    make_two_states(bench.store);
    assert_diff(bench.store, AT("old", NULL), NEXT(NULL),
                "~chmod -gone *maps/edited +maps/new *was-directory -was-directory/inner ");
    assert_diff(bench.store, NEXT(NULL), AT("old", NULL),
                "~chmod +gone *maps/edited -maps/new *was-directory +was-directory/inner ");
    assert_diff(bench.store, NEXT(NULL), NEXT(NULL), "");
    assert_diff(bench.store, NULL, NEXT("maps"), "+edited +new +same ");
}

TEST(a_path_narrows_a_diff_and_may_differ_between_the_sides)
{
    BENCH(0);
    make_two_states(bench.store);
    assert_diff(bench.store, AT("old", "maps"), NEXT("maps"), "*edited +new ");
    assert_diff(bench.store, AT("old", "maps/edited"), NEXT("maps/edited"), "* ");
    assert_diff(bench.store, AT("old", "gone"), NEXT("gone"), "- ");
    assert_diff(bench.store, AT("old", "gone"), NEXT("maps/same"), "");
}

TEST(a_diff_of_what_is_not_there_names_it)
{
    BENCH(0);
    make_two_states(bench.store);
    const struct state *missing[] = {NEXT("nowhere"), AT("never", NULL),
                                     &(struct state){.save = "nobody"}};
    const char *names[] = {"nowhere", "never", "nobody"};
    for (size_t i = 0; i < COUNT_OF(missing); i++) {
        struct fault fault;
        FAILS(save_diff(bench.store, missing[i], missing[i], spell, NULL, &fault), ENOENT);
        assert_non_null(strstr(fault.text, names[i]));
    }
}

static int refuse(void *visits, const struct difference *difference)
{
    (void)difference;
    ++*(int *)visits;
    return -EPIPE;
}

TEST(a_visitor_that_fails_ends_the_diff)
{
    BENCH(0);
    make_two_states(bench.store);
    int visits = 0;
    FAILS(save_diff(bench.store, AT("old", NULL), NEXT(NULL), refuse, &visits, NULL), EPIPE);
    assert_int_equal(visits, 1);
}

static int count(void *visits, const struct difference *difference)
{
    (void)difference;
    ++*(int *)visits;
    return 0;
}

TEST(a_diff_reads_in_proportion_to_the_difference)
{
    const int areas = 5000;
    BENCH(0);
    for (int i = 0; i < areas; i++) {
        char path[32];
        snprintf(path, sizeof path, "w/%d.area", i);
        write_text(bench.store, path, path);
    }
    checkpoint(bench.store, "old");
    write_text(bench.store, "w/2500.area", "changed");
    bench_close(&bench);
    bench_open(&bench);

    uint64_t start = decoded_bytes(bench.store);
    assert_diff(bench.store, AT("old", NULL), NEXT(NULL), "*2500.area ");
    uint64_t for_one = decoded_bytes(bench.store) - start;
    int visits = 0;
    OK(save_diff(bench.store, NULL, NEXT(NULL), count, &visits, NULL));
    assert_int_equal(visits, areas);
    assert_in_range(for_one, 1, (decoded_bytes(bench.store) - start) / 5);
}

/* One letter for each checkpoint and then next: the path is absent (-), the same (=) or new (*). */
static void assert_history(struct store *store, const char *path, const char *expected)
{
    AUTO_ARRAY struct history_items history = {0};
    OK(save_versions(store, &(struct state){"w", NULL, path}, NULL, &history, NULL));
    assert_int_equal(history.count, strlen(expected));
    bool was_there = false;
    for (size_t i = 0; expected[i]; i++) {
        const struct history_item *item = history.items + i;
        bool is_there = expected[i] != '-';
        assert_int_equal(item->info.mode != 0, is_there);
        assert_int_equal(item->changed, expected[i] == '*' || is_there != was_there);
        assert_int_equal(item->checkpoint.name.text[0] == '\0', expected[i + 1] == '\0');
        assert_false(item->damaged);
        was_there = is_there;
    }
}

TEST(a_history_says_when_a_path_came_changed_and_went)
{
    BENCH(0);
    checkpoint(bench.store, "empty");
    OK(path_make(bench.store, "w/maps", S_IFDIR | 0755, NULL));
    write_text(bench.store, "w/maps/area", "first");
    checkpoint(bench.store, "came");
    write_text(bench.store, "w/elsewhere", "other");
    checkpoint(bench.store, "stayed");
    write_text(bench.store, "w/maps/area", "second");
    checkpoint(bench.store, "changed");
    OK(path_remove(bench.store, "w/maps/area", false));
    checkpoint(bench.store, "went");
    write_text(bench.store, "w/maps/area", "second");

    assert_history(bench.store, "maps/area", "-*=*-*");
    assert_history(bench.store, "maps", "-*=***");
    assert_history(bench.store, "elsewhere", "--*===");
    assert_history(bench.store, "never", "------");
    AUTO_ARRAY struct history_items history = {0};
    FAILS(save_versions(bench.store, &(struct state){"nobody", NULL, "maps"}, NULL, &history, NULL),
          ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diff_names_each_kind_of_difference_in_order),
        cmocka_unit_test(a_path_narrows_a_diff_and_may_differ_between_the_sides),
        cmocka_unit_test(a_diff_of_what_is_not_there_names_it),
        cmocka_unit_test(a_visitor_that_fails_ends_the_diff),
        cmocka_unit_test(a_diff_reads_in_proportion_to_the_difference),
        cmocka_unit_test(a_history_says_when_a_path_came_changed_and_went)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
