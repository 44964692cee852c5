/* What names and paths spell: targets, JSON text, grid coordinates and near misses. */
#include <math.h>

#include "core/grid.h"
#include "fs/control/target.h"
#include "fs/text/json_text.h"
#include "fs/text/suggest.h"
#include "tests/fs/checks.h"

TEST(a_path_splits_into_a_save_a_checkpoint_and_the_rest)
{
    static const struct {
        const char *at, *path, *save, *checkpoint, *rest;
        bool is_checkpoints;
    } cases[] = {{"", "", "", "", "", false},
                 {"w", "..", "", "", "", false},
                 {"", "w/", "w", "", "", false},
                 {"w/a", ".//b/../c", "w", "", "a/c", false},
                 {"w/a", "/v/b", "v", "", "b", false},
                 {"w", ".checkpoints", "w", "", "", true},
                 {"w/.checkpoints", "one/a/b", "w", "one", "a/b", false},
                 {"w/a", ".checkpoints/one", "w", "", "a/.checkpoints/one", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct target target;
        OK(target_parse(cases[i].at, cases[i].path, &target, NULL));
        assert_string_equal(target.save.text, cases[i].save);
        assert_string_equal(target.checkpoint.text, cases[i].checkpoint);
        assert_string_equal(target.path, cases[i].rest);
        assert_int_equal(target.checkpoints_directory, cases[i].is_checkpoints);
    }
}

TEST(a_target_stays_in_the_store_and_within_the_limits)
{
    struct target target;
    struct fault fault = {""};
    FAILS(target_parse("w", "../..", &target, &fault), EXDEV);
    assert_mentions(fault.text, "out of the store");

    char path[2 * PATH_MAX] = "";
    memset(path, 'x', NAME_MAX);
    OK(target_parse("", path, &target, NULL));
    path[NAME_MAX] = 'x';
    FAILS(target_parse("", path, &target, NULL), ENAMETOOLONG);
    for (size_t i = 0; i + 1 < sizeof path; i++)
        path[i] = i % 2 ? '/' : 'x';
    FAILS(target_parse("", path, &target, NULL), ENAMETOOLONG);
}

static void assert_spelled(const char *name, const char *expected)
{
    AUTO_JSON json_t *string = json_text(name);
    assert_string_equal(json_string_value(string), expected);
}

TEST(json_keeps_utf_8_and_escapes_every_other_byte)
{
    assert_spelled("", "");
    assert_spelled("\u00e9\u4e16\U0001F3AE", "\u00e9\u4e16\U0001F3AE");
    assert_spelled("a\xff", "a\U0010FFFF");
    assert_spelled("\xe4\xb8", "\U0010FFE4\U0010FFB8");               /* cut short */
    assert_spelled("\xc0\xaf", "\U0010FFC0\U0010FFAF");               /* too long a form */
    assert_spelled("\xed\xa0\x80", "\U0010FFED\U0010FFA0\U0010FF80"); /* a surrogate */
    assert_spelled("\U0010FF80", "\U0010FFF4\U0010FF8F\U0010FFBE\U0010FF80");
    assert_null(json_text_bytes(json_null()));
    assert_null(json_text_bytes(NULL));
}

TEST(any_name_comes_back_through_json)
{
    /* Every name of four bytes that are at the edges of UTF-8's ranges. */
    static const uint8_t edges[] = {0x01, 0x7f, 0x80, 0x8f, 0x90, 0xa0, 0xbe, 0xbf,
                                    0xc1, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5, 0xff};
    for (unsigned number = 0; number < 1U << 16; number++) {
        char name[5] = "";
        for (unsigned i = 0; i < 4; i++)
            name[i] = (char)edges[number >> 4 * i & 15];
        AUTO_JSON json_t *string = json_text(name);
        AUTO_FREE char *text = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        assert_non_null(text);
        AUTO_JSON json_t *read = json_loads(text, JSON_DECODE_ANY, NULL);
        AUTO_FREE char *back = json_text_bytes(read);
        assert_string_equal(back, name);
    }
}

static struct cell cell_of(const char *path)
{
    struct cell cell;
    if (!grid_parse(path, &cell))
        give_up("%s has no coordinates\n", path);
    return cell;
}

TEST(coordinates_are_the_last_numbers_of_a_name)
{
    static const struct {
        const char *path;
        unsigned count;
        int64_t values[GRID_AXES];
    } cases[] = {{"w/3_4.area", 2, {3, 4}},
                 {"w/region/r.-1.2.mca", 2, {-1, 2}},
                 {"w/maps/12.7.0.map", 3, {12, 7, 0}},
                 {"w/3/4.area", 2, {3, 4}},
                 {"w/tile-3-4.mp3", 2, {3, 4}},
                 {"w/1_2_3_4", 3, {2, 3, 4}}};
    static const char *const plain[] = {"w/hero.sav", "w/slot1.sav", "3/4.area",
                                        "w/12345678901_2.area", ""};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cell cell = cell_of(cases[i].path);
        assert_int_equal(cell.count, cases[i].count);
        for (unsigned axis = 0; axis < cell.count; axis++)
            assert_int_equal(cell.axes[axis].value, cases[i].values[axis]);
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        assert_false(grid_parse(plain[i], &(struct cell){0}));
}

TEST(a_neighbour_is_spelled_alike_and_is_one_step_away)
{
    const char *path = "w/r.000.-1.mca";
    struct cell cell = cell_of(path), elsewhere = cell_of("w/s.000.-1.mca");
    char neighbour[PATH_MAX];
    unsigned count = 0;
    for (; grid_neighbour(path, &cell, count, neighbour); count++) {
        struct cell other = cell_of(neighbour);
        assert_true(grid_distance(&cell, &other) == 1);
    }
    assert_int_equal(count, 8);
    assert_true(grid_neighbour(path, &cell, 5, neighbour));
    assert_string_equal(neighbour, "w/r.-001.0.mca");
    assert_true(isinf(grid_distance(&cell, &elsewhere)));
}

static const char *suggested(const char *typed)
{
    static const char *const names[] = {"load", "log", "reclaim", "rm"};
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        suggestion_consider(&suggestion, names[i]);
    return suggestion.best ? suggestion.best : "";
}

TEST(a_near_miss_gets_a_suggestion_and_a_far_one_none)
{
    assert_string_equal(suggested("laod"), "load");
    assert_string_equal(suggested("LOG"), "log");
    assert_string_equal(suggested("recl"), "reclaim");
    assert_string_equal(suggested("explode"), "");
    assert_string_equal(suggested(""), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_splits_into_a_save_a_checkpoint_and_the_rest),
        cmocka_unit_test(a_target_stays_in_the_store_and_within_the_limits),
        cmocka_unit_test(json_keeps_utf_8_and_escapes_every_other_byte),
        cmocka_unit_test(any_name_comes_back_through_json),
        cmocka_unit_test(coordinates_are_the_last_numbers_of_a_name),
        cmocka_unit_test(a_neighbour_is_spelled_alike_and_is_one_step_away),
        cmocka_unit_test(a_near_miss_gets_a_suggestion_and_a_far_one_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
