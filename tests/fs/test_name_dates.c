/* The dates in the names of backups. The zone is given as a rule, so no zone files are needed. */
#include "fs/text/name_dates.h"
#include "tests/fs/checks.h"

#define NOW 1790000000 /* in 2026 */

static enum name_date find(const char *name, struct showings *when)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    return name_date_find(name, NOW, when);
}

static void mean(const char *const *names, const char *time_in_utc)
{
    for (; *names; names++) {
        struct showings when;
        struct tm parts;
        char found[32] = "no date, or an ambiguous one";
        if (find(*names, &when) == NAME_HAS_DATE)
            strftime(found, sizeof found, "%F %T", gmtime_r(&when.first, &parts));
        if (strcmp(found, time_in_utc) != 0)
            give_up("\"%s\" gives %s, not %s\n", *names, found, time_in_utc);
    }
}

static void give(const char *const *names, enum name_date expected)
{
    for (; *names; names++)
        if (find(*names, &(struct showings){0}) != expected)
            give_up("\"%s\" is not of kind %d\n", *names, expected);
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(a_date_and_a_time_are_local_in_any_spelling)
{
    mean(NAMES("2024-03-01_04-05-06_New World", "world-20240301-040506", "20240301040506",
               "2024-03-01T04:05:06", "2024.03.01 04.05.06", "Backup--world--2024-3-1--4-5-6",
               "world_2024_03_01_04_05_06", "2024-03-01_04h05m06s", "2024-03-01 at 4.05.06 AM",
               "2024-03-01-040506", "2024-03-01T04-05-06.789", "1.20.4-2024-03-01_04-05-06",
               "world2-2024-03-01-04-05-06-2", "20240301-040506-0001", "01Mar2024_040506",
               "Fri Mar  1 04:05:06 2024", "2023-01-01 world 2024-03-01_04-05-06",
               "2024-03-01_04-05-06_world of 01-02-2023", "20240301040506789",
               "world_1_20_2024_03_01_04_05_06", "2024年3月1日 4时05分06秒",
               "2024-03-01T04%3A05%3A06", "2024\u201303\u201301 04\ua78905\ua78906"),
         "2024-03-01 03:05:06");
    mean(NAMES("2024-3-1--4-0", "2024-03-01-0400", "202403010400", "2024030104", "2024-03-01_04h",
               "March 1st, 2024 4am", "world_2024-03-01_04", "20240301T04"),
         "2024-03-01 03:00:00");
    mean(NAMES("25.12.2023 16.30", "12-25-2023_4-30PM", "2023-12-25 at 4.30.00\u202fPM",
               "2023-12-25 4.30 p.m."),
         "2023-12-25 15:30:00");
    mean(NAMES("1-19-2024-03-01-04", "1-19-2024_03-01-04"), "2024-01-19 02:01:04");
}

TEST(a_zone_or_a_unix_time_is_not_local)
{
    mean(NAMES("backup-20240301T040000Z-diff", "2024-03-01T04:00:00.123456789Z",
               "2024-03-01 04-00-00 UTC", "2024-03-01T06:00:00+02:00", "20240301T093000+0530",
               "2024-02-29T23:00:00-0500", "2024-02-29_20-00_PST", "2024-03-01_07-00_GMT+3",
               "Fri Mar  1 04:00:00 UTC 2024", "world-1709265600", "1709265600123_save"),
         "2024-03-01 04:00:00");
}

TEST(a_date_alone_is_its_first_second)
{
    mean(NAMES("2024-03-01", "world20240301", "1 March 2024", "2024-Mar-01", "world2_Mar_01_2024",
               "2024-03-01-2", "2024-03-01 (3)", "2024-03-01_99-99", "mc-1.12.2-20240301"),
         "2024-02-29 23:00:00");
    mean(NAMES("02-02-2024", "02022024"), "2024-02-01 23:00:00");
}

TEST(a_date_that_can_be_read_two_ways_is_ambiguous)
{
    give(NAMES("01-02-2024", "world_1.2.2024", "01022024", "01-02-2024-04-05-00", "24-03-01",
               "240301-040000", "01-Mar-24", "2024-03-01 to 2024-03-08", "world-1-19-2024-03-01"),
         NAME_DATE_IS_AMBIGUOUS);
}

TEST(other_numbers_are_no_date)
{
    give(NAMES("", "world", "backup-17", "1.20.4", "1.12.10", "seed-8675309123",
               "76561198012345678", "2024", "2024-13-45", "2023-02-29", "market 1 2024", "123456",
               "may", "2024-", "1970-01-01T00:00:00Z"),
         NAME_HAS_NO_DATE);
}

TEST(the_hour_that_the_clocks_repeat_has_two_times)
{
    struct showings when;
    assert_int_equal(find("2024-10-27_02-30-00", &when), NAME_HAS_DATE);
    assert_int_equal(when.last - when.first, 3600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_date_and_a_time_are_local_in_any_spelling),
        cmocka_unit_test(a_zone_or_a_unix_time_is_not_local),
        cmocka_unit_test(a_date_alone_is_its_first_second),
        cmocka_unit_test(a_date_that_can_be_read_two_ways_is_ambiguous),
        cmocka_unit_test(other_numbers_are_no_date),
        cmocka_unit_test(the_hour_that_the_clocks_repeat_has_two_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
