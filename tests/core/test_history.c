/* The pure functions of core/history, by tables. */
#include "tests/core/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "core/history/activity.h"
#include "core/history/retention.h"
#include "core/history/times.h"

#define QUIET (2 * SECOND)
#define START (1000 * SECOND)
#define TODAY (56 * 365 * DAY)

/* One file's behaviour: from `first` to `last` milliseconds, every `period`. Its letters are the
 * events of one turn: Created, Emptied, Appended text, appended Binary, Rewritten, Finished,
 * Touched and Deleted. */
struct habit {
    const char *path, *events;
    int64_t first, last, period;
    uint64_t size;
};

static void note(struct activity *activity, const struct habit *habit, char letter, int64_t time)
{
    static const char letters[] = "CEARFTD";
    bool is_binary = letter == 'B';
    struct file_event event = {.kind = strchr(letters, is_binary ? 'A' : letter) - letters,
                               .time = time,
                               .path = noise_path_hash(habit->path),
                               .size = habit->size,
                               .ignored = path_is_listed(view_of_string("cache"), habit->path),
                               .named_like_log = noise_is_named_like_log(habit->path),
                               .stays_open = noise_name_stays_open(habit->path),
                               .in_mid_write = true,
                               .length = habit->size,
                               .is_text = !is_binary};
    activity_note(activity, QUIET, &event);
}

static bool needs_checkpoint_first(const struct activity *activity, const struct habit *habit,
                                   char letter, int64_t time)
{
    uint32_t path = noise_path_hash(habit->path);
    return activity_begins_next_save(activity, QUIET, path, time) ||
           (letter == 'D' && activity_deleting_loses(activity, path)) ||
           (letter == 'E' && activity_emptying_loses(activity, path));
}

static void take(struct activity *activity, int64_t now, char *taken, size_t size)
{
    activity_note_checkpoint(activity);
    snprintf(taken + strlen(taken), size - strlen(taken), "%g ", (double)now / 1000);
}

/* Gives the seconds at which checkpoints were taken. */
static void play(const struct habit *habits, int64_t seconds, char *taken, size_t size)
{
    struct activity activity = {0};
    taken[0] = '\0';
    for (int64_t now = 0; now <= seconds * 1000; now += 100) {
        int64_t time = START + now * MILLISECOND;
        if (activity_due(&activity, QUIET, RESTLESS_INTERVAL) <= time)
            take(&activity, now, taken, size);
        for (const struct habit *habit = habits; habit->path; habit++) {
            bool is_turn = now >= habit->first &&
                           now <= (int64_t)greatest(habit->first, habit->last) &&
                           (now - habit->first) % (int64_t)greatest(habit->period, 1) == 0;
            for (const char *letter = habit->events; is_turn && *letter; letter++) {
                if (needs_checkpoint_first(&activity, habit, *letter, time))
                    take(&activity, now, taken, size);
                note(&activity, habit, *letter, time);
            }
        }
    }
}

#define ALWAYS 0, 1000000
#define SAVES                                                                                      \
    {                                                                                              \
        "slot", "EBF", 5000, 15000, 5000, 100                                                      \
    }

TEST(checkpoints_follow_saves_and_not_noise)
{
    static const struct {
        const char *what;
        struct habit habits[5];
        int64_t seconds;
        const char *expected;
    } cases[] = {
        {"saves alone", {SAVES}, 30, "7 12 17 "},
        {"beside a log", {SAVES, {"Player.log", "AF", ALWAYS, 1000, 20}}, 30, "7 12 17 "},
        {"beside a log of any name", {SAVES, {"trace", "AF", ALWAYS, 1000, 20}}, 30, "7 12 17 "},
        {"a text save that grows by a line at a time",
         {{"moves", "AF", 0, 35000, 5000, 20}},
         60,
         "2 7 12 17 22 27 32 37 "},
        {"the same, kept open", {{"moves", "A", 0, 35000, 5000, 20}}, 60, "2 7 12 17 22 27 32 37 "},
        {"the same, written whole",
         {{"moves", "EAF", 0, 35000, 5000, 20}},
         60,
         "2 7 12 17 22 27 32 37 "},
        {"the same, in a few quick turns", {{"moves", "AF", 0, 4000, 500, 20}}, 30, "8 "},
        {"a log of any name that chatters", {{"trace", "AF", 0, 20000, 500, 20}}, 60, ""},
        {"a slow log that is named as one", {{"Player.log", "AF", ALWAYS, 5000, 20}}, 60, ""},
        {"a new file that stalls",
         {{"b", "CB", 0, 0, 0, 9}, {"b", "BF", 9000, 0, 0, 9}},
         30,
         "11 "},
        {"or that takes a slot's place, and stalls before its first write",
         {{"slot", "DC", 0, 0, 0, 0}, {"slot", "BF", 9000, 0, 0, 9}},
         30,
         "11 "},
        {"a text save that trickles out alone, and stalls",
         {{"slot", "E", 0, 0, 0, 0},
          {"slot", "A", 0, 12000, 500, 9},
          {"slot", "F", 20000, 0, 0, 9}},
         30,
         "22 "},
        {"beside an empty file that is held open",
         {SAVES, {"busy", "C", 4000, 0, 0, 0}},
         30,
         "7 12 17 "},
        {"beside a lock file that is held open",
         {SAVES, {"session.lock", "CA", 4000, 0, 0, 9}},
         30,
         "7 12 17 "},
        {"one of any other name holds a save only until the next",
         {SAVES, {"busy", "CA", 4000, 0, 0, 9}},
         30,
         "10 12 17 "},
        {"beside a log that is emptied and held open",
         {SAVES, {"out", "E", 0, 0, 0, 0}, {"out", "A", ALWAYS, 1000, 20}},
         30,
         "7 12 17 "},
        {"beside a silent log that is emptied and held open",
         {SAVES, {"Player.log", "E", 0, 0, 0, 0}},
         30,
         "7 12 17 "},
        {"beside a heartbeat", {SAVES, {"beat", "EAF", ALWAYS, 1000, 9}}, 30, "7 12 17 "},
        {"beside a heartbeat by rename",
         {SAVES, {"beat.tmp", "CAFD", ALWAYS, 1000, 9}, {"beat", "R", ALWAYS, 1000, 9}},
         30,
         "7 12 17 "},
        {"beside a heartbeat by deleting",
         {SAVES, {"beat", "DCAF", ALWAYS, 1000, 9}},
         30,
         "7 12 17 "},
        {"beside a lock that is touched", {SAVES, {"lock", "T", ALWAYS, 500, 0}}, 30, "7 12 17 "},
        {"beside an ignored file", {SAVES, {"cache/x", "EBF", ALWAYS, 500, MIB}}, 30, "7 12 17 "},
        {"noise alone waits five minutes",
         {{"Player.log", "AF", ALWAYS, 1000, 20}, {"beat", "EAF", ALWAYS, 1000, 9}},
         650,
         "300 600 "},
        {"and never lands in the middle of a save",
         {{"Player.log", "AF", ALWAYS, 1000, 20},
          {"a", "EBF", 299500, 0, 0, 9},
          {"b", "EBF", 300500, 0, 0, 9}},
         400,
         "302.5 "},
        {"a large file that never rests is no noise",
         {SAVES, {"map", "R", ALWAYS, 1000, MIB}},
         310,
         "300 "},
        {"a restless file is kept when it rests", {{"slot", "EAF", 0, 9000, 1000, 9}}, 30, "13 "},
        {"a slow save holds the checkpoint back",
         {{"a", "EBF", 0, 0, 0, 9},
          {"b", "E", 0, 0, 0, 0},
          {"b", "A", 0, 8000, 500, MIB},
          {"b", "F", 8000, 0, 0, MIB}},
         30,
         "10 "},
        {"as does a paused one, for a while",
         {{"a", "EBF", 0, 0, 0, 9}, {"b", "EB", 0, 0, 0, 9}},
         60,
         "32 "},
        {"a database's journal is no log",
         {{"000003.log", "B", 0, 10000, 5000, 99}},
         30,
         "2 7 12 "},
        {"a log that starts with the first save holds it only until the next",
         {{"slot", "EBF", 0, 10000, 5000, 9},
          {"out", "E", 0, 0, 0, 0},
          {"out", "A", ALWAYS, 800, 4096}},
         30,
         "5 7 12 "},
        {"or for as long as a slow save might take",
         {{"slot", "EBF", 0, 0, 0, 9}, {"out", "C", 0, 0, 0, 0}, {"out", "A", ALWAYS, 1000, 99}},
         30,
         "10.1 "},
        {"a log that is not text",
         {{"slot", "EBF", 0, 10000, 5000, 9}, {"out", "B", ALWAYS, 1000, 99}},
         30,
         "5 7 12 "},
        {"a chatty log", {SAVES, {"out", "AF", ALWAYS, 1000, MIB}}, 30, "7 12 17 "},
        {"a save of text that is written line by line is not torn",
         {{"a", "EAF", 0, 0, 0, 9},
          {"b", "E", 0, 0, 0, 0},
          {"b", "A", 0, 4000, 100, 9},
          {"b", "F", 4000, 0, 0, 9},
          {"c", "EAF", 4000, 0, 0, 9}},
         30,
         "6 "},
        {"a new character that is saved each turn, and dies",
         {{"char", "CBF", 0, 0, 0, 9},
          {"char", "EBF", 1000, 12000, 1000, 9},
          {"morgue", "CAF", 12500, 0, 0, 9},
          {"char", "D", 12500, 0, 0, 9}},
         30,
         "12.5 16.5 "},
        {"a scratch file that goes in the middle of a save",
         {{"a.bak", "EBF", 0, 0, 0, 9},
          {"a", "EBF", 0, 0, 0, 9},
          {"a.bak", "D", 0, 0, 0, 9},
          {"b", "EBF", 0, 0, 0, 9}},
         30,
         "2 "},
        {"a record of moves that is emptied",
         {{"moves", "AF", 0, 15000, 1000, 9}, {"moves", "EAF", 20000, 0, 0, 9}},
         30,
         "20 22 "},
        {"a file that comes and goes causes none", {{"journal", "CBFD", 0, 0, 0, 9}}, 30, ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char taken[256];
        play(cases[i].habits, cases[i].seconds, taken, sizeof taken);
        if (strcmp(taken, cases[i].expected) != 0)
            give_up("%s: checkpoints at '%s', not '%s'\n", cases[i].what, taken, cases[i].expected);
    }
}

TEST(a_save_of_more_files_than_are_watched_is_one_burst_and_the_log_is_still_known)
{
    struct activity activity = {0};
    const struct habit log = {.path = "trace", .size = 9};
    note(&activity, &log, 'A', START - SECOND);
    note(&activity, &log, 'A', START);
    note(&activity, &log, 'A', START + SECOND);
    for (int i = 0; i < 10 * WATCHED_FILES; i++) {
        char path[16];
        snprintf(path, sizeof path, "area-%d", i);
        note(&activity, &(struct habit){.path = path}, 'R', START + 2 * SECOND);
    }
    note(&activity, &log, 'A', START + 3 * SECOND);
    assert_int_equal(activity_due(&activity, QUIET, RESTLESS_INTERVAL), START + 4 * SECOND);
}

static bool is_remembered_after(struct habit habit, bool was_remembered)
{
    struct activity activity = {0};
    struct noise_set noise = {0};
    if (was_remembered)
        noise_add(&noise, noise_path_hash(habit.path));
    for (int64_t now = 0; now <= habit.last; now += habit.period)
        for (const char *letter = habit.events; *letter; letter++)
            note(&activity, &habit, *letter, START + now * MILLISECOND);
    activity_update_noise(&activity, &noise);
    return noise_has(&noise, noise_path_hash(habit.path));
}

TEST(only_a_file_that_is_known_to_be_a_log_is_remembered)
{
    assert_true(is_remembered_after((struct habit){"trace", "AF", 0, 12000, 500, 9}, false));
    assert_true(is_remembered_after((struct habit){"trace", "AF", 0, 4000, 500, 9}, true));
    assert_false(is_remembered_after((struct habit){"moves", "AF", 0, 4000, 500, 9}, false));
    assert_false(is_remembered_after((struct habit){"moves", "AF", 0, 60000, 5000, 9}, true));
    assert_false(is_remembered_after((struct habit){"hero", "EAF", 0, 60000, 500, 9}, true));
    assert_false(is_remembered_after((struct habit){"journal", "B", 0, 60000, 500, 9}, false));
}

TEST(globs_match_names_at_any_depth_and_paths_from_the_root)
{
    static const struct {
        const char *globs, *path;
        bool matches;
    } cases[] = {{"*.tmp", "a/b.tmp", true},
                 {"*.tmp", "a/b.TMP", true},
                 {"*.tmp", "a.tmp2", false},
                 {"\nx\ncache\n", "a/cache/b", true},
                 {"cache/", "cache/b", true},
                 {"cache", "caches/b", false},
                 {"logs/*", "logs/a/b", true},
                 {"logs/*", "old/logs/a", false},
                 {"logs/**/a", "logs/x/a", true},
                 {"logs/**/a", "logs/x/y/a", false},
                 {"logs/a", "logs", false},
                 {"/", "a", false},
                 {"/stats", "stats", true},
                 {"./stats", "a/stats", false},
                 {"\n", "a", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (path_is_listed(view_of_string(cases[i].globs), cases[i].path) != cases[i].matches)
            give_up("'%s' against '%s'\n", cases[i].globs, cases[i].path);
}

#define AT(hours) (TODAY + (int64_t)((hours)*60) * MINUTE)
#define YEAR_2043 AT(17 * 365 * 24)
#define NONE 9

TEST(a_time_finds_the_right_checkpoint_whatever_the_clock_did)
{
    const struct {
        const char *what;
        int64_t given[5], asked;
        size_t expected;
    } cases[] = {
        {"a right clock", {AT(1), AT(2), AT(3)}, AT(2.5), 1},
        {"before the first", {AT(1), AT(2)}, AT(0.5), NONE},
        {"after a session in 2043", {AT(1), YEAR_2043, AT(3), AT(4)}, AT(3.5), 2},
        {"before it", {AT(1), YEAR_2043, AT(3)}, AT(2), 0},
        {"now, straight after it", {AT(1), YEAR_2043}, AT(100), 1},
        {"by the time that it shows", {AT(1), YEAR_2043, AT(3)}, YEAR_2043, 1},
        {"after an hour fast", {AT(1), AT(3), AT(3.1), AT(3.2), AT(2.5)}, AT(2.75), 4},
        {"within the times of the hour fast", {AT(1), AT(3), AT(3.2), AT(2.5)}, AT(3.1), 3},
        {"a first session that was fast", {AT(3), AT(2.5), AT(2.75)}, AT(2.6), 1},
        {"before a session in 1970", {AT(1), HOUR, 2 * HOUR, 3 * HOUR, AT(5)}, AT(2), 0},
        {"after it", {AT(1), HOUR, AT(5), AT(7)}, AT(6), 2},
        {"before a session a year slow", {AT(1), AT(2), AT(-9000), AT(5)}, AT(1.5), 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t believed[5];
        size_t count = 0;
        while (count < COUNT_OF(believed) && cases[i].given[count])
            count++;
        OK(times_believe(cases[i].given, count, AT(100), believed));
        size_t found = times_find(cases[i].given, believed, count, cases[i].asked);
        if ((found == count ? NONE : found) != cases[i].expected)
            give_up("%s: found %zu\n", cases[i].what, found);
    }
}

TEST(a_checkpoints_sequence_always_rises_and_is_never_taken_for_an_adjusted_time)
{
    const int64_t clocks[] = {AT(2), AT(1), AT(1) - 1, AT(0), 0};
    for (size_t i = 0; i < COUNT_OF(clocks); i++) {
        int64_t sequence = times_next_sequence(AT(1), clocks[i]);
        assert_true(sequence > AT(1));
        assert_false(times_was_pushed_on(AT(1), sequence));
    }
    assert_int_equal(times_next_sequence(AT(1), AT(2)), AT(2));
}

/* A checkpoint this many hours old. Kinds: automatic, Named, Prev, Undo of now, and Future. */
struct aged {
    double hours;
    char kind;
};

TEST(the_schedule_keeps_the_last_of_each_period_and_spares_what_a_player_may_want)
{
    const struct schedule usual = {3600, 24, 30, UINT64_MAX, 7};
    const struct schedule nothing = {0, 0, 0, 0, 7};
    /* The verdicts, by their numbers. */
    const struct {
        const struct schedule *schedule;
        struct aged checkpoints[6];
        const char *expected;
    } cases[] = {{&usual, {{0.9, 'a'}, {0.8, 'a'}, {0.1, 'a'}}, "113"},
                 {&usual, {{5.9, 'a'}, {5.5, 'a'}, {5.1, 'a'}, {0.1, 'a'}}, "0013"},
                 {&usual, {{70, 'a'}, {60, 'a'}, {30, 'a'}, {0.1, 'a'}}, "0113"},
                 {&usual, {{5.9, 'N'}, {5.8, 'P'}, {5.7, 'U'}, {5.1, 'a'}, {0.1, 'a'}}, "33213"},
                 {&usual, {{5.9, 'a'}, {5.1, 'N'}, {0.1, 'a'}}, "133"},
                 {&nothing, {{9, 'a'}, {8, 'U'}, {7, 'F'}, {6, 'a'}, {5, 'a'}}, "02103"},
                 {&(struct schedule){0}, {{8, 'U'}, {5, 'a'}}, "03"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct aged_checkpoint aged[6];
        size_t count = strlen(cases[i].expected);
        for (size_t at = 0; at < count; at++) {
            char kind = cases[i].checkpoints[at].kind;
            aged[at] = (struct aged_checkpoint){.time = AT(-cases[i].checkpoints[at].hours),
                                                .spared_at = kind == 'U' ? TODAY : 0,
                                                .named = kind == 'N',
                                                .prev = kind == 'P',
                                                .in_future = kind == 'F'};
        }
        retention_judge(aged, count, cases[i].schedule, TODAY);
        for (size_t at = 0; at < count; at++)
            if ((int)aged[at].verdict != cases[i].expected[at] - '0')
                give_up("case %zu, checkpoint %zu: verdict %d\n", i, at, aged[at].verdict);
    }
}

TEST(with_no_schedule_set_only_checkpoints_over_the_count_limit_are_thinned)
{
    static struct aged_checkpoint aged[AUTOMATIC_CHECKPOINTS_MAX + 7];
    assert_int_equal(retention_excess(aged, AUTOMATIC_CHECKPOINTS_MAX, false), 0);
    assert_int_equal(retention_excess(aged, COUNT_OF(aged), false), 7);
    assert_int_equal(retention_excess(aged, 50, true), 50);
    aged[0] = (struct aged_checkpoint){.named = true, .verdict = VERDICT_FIXED};
    assert_int_equal(retention_excess(aged, COUNT_OF(aged), false), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checkpoints_follow_saves_and_not_noise),
        cmocka_unit_test(
            a_save_of_more_files_than_are_watched_is_one_burst_and_the_log_is_still_known),
        cmocka_unit_test(only_a_file_that_is_known_to_be_a_log_is_remembered),
        cmocka_unit_test(globs_match_names_at_any_depth_and_paths_from_the_root),
        cmocka_unit_test(a_time_finds_the_right_checkpoint_whatever_the_clock_did),
        cmocka_unit_test(
            a_checkpoints_sequence_always_rises_and_is_never_taken_for_an_adjusted_time),
        cmocka_unit_test(
            the_schedule_keeps_the_last_of_each_period_and_spares_what_a_player_may_want),
        cmocka_unit_test(with_no_schedule_set_only_checkpoints_over_the_count_limit_are_thinned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
