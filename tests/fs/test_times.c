/* Typed times and durations. The zones are given as rules, so no zone files are needed. */
#include "fs/cli/terminal.h"
#include "fs/text/moment.h"
#include "tests/fs/checks.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define HAVANA "CST5CDT,M3.2.0/0,M11.1.0/1"              /* changes at midnight */
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0" /* changes by half an hour */

static int64_t now;

static time_t utc(const char *text)
{
    struct tm parts = {0};
    assert_non_null(strptime(text, "%F %T", &parts));
    return timegm(&parts);
}

static void set_clock(const char *zone, const char *time_in_utc)
{
    setenv("TZ", zone, 1);
    tzset();
    now = utc(time_in_utc) * SECOND;
}

static int64_t parsed(const char *text)
{
    struct fault fault = {""};
    int64_t moment = 0;
    if (moment_parse(text, now, &moment, &fault) < 0)
        give_up("%s\n", fault.text);
    return moment;
}

/* The text means the whole of that second. */
static void means(const char *text, const char *time_in_utc)
{
    int64_t late = parsed(text) - ((utc(time_in_utc) + 1) * SECOND - 1);
    if (late)
        give_up("'%s' is %.9f s after %s UTC\n", text, (double)late / SECOND, time_in_utc);
}

static void refused(const char *text, const char *cause)
{
    struct fault fault = {""};
    int64_t moment = 0;
    if (moment_parse(text, now, &moment, &fault) != -EINVAL)
        give_up("'%s' was accepted\n", text);
    assert_mentions(fault.text, cause);
}

TEST(every_spelling_of_one_time_means_it)
{
    /* clang-format off */
    static const char *const spellings[] = {
        "14:30", "14:30:00", "2:30 pm", "2:30PM", "02:30 p.m.", "2.30pm", "2:30\xe2\x80\xafPM",
        "today 14:30", "Today at 2:30 pm", "14:30 today", "today 14.30", "friday 14:30",
        "Fri 2:30pm", "2:30 pm on Friday", "2026-12-25 14:30", "2026/12/25 14:30",
        "2026.12.25 14:30", "2026-12-25T14:30", "2026-12-25t14:30:00", "2026-12-25_14:30",
        "20261225T143000", "20261225T1330Z", "25/12/2026 14:30", "12/25/2026 2:30 PM",
        "25.12.2026, 14:30", "25-12-2026 14:30", "12/25 14:30", "25.12. 14:30", "Dec 25 14:30",
        "25 Dec 14:30", "25-Dec-2026 14:30", "25th of December 2026 14:30",
        "Friday, December 25th, 2026 at 2:30 PM", "Fri Dec 25 14:30:00 CET 2026",
        "Fri 25 Dec 2026 02:30:00 PM CET", "Fri, 25 Dec 2026 14:30:00 +0100",
        "Fri Dec 25 14:30:00 2026 +0100", "2026-12-25T13:30:00Z", "2026-12-25 13:30 UTC",
        "2026-12-25T08:30:00-05:00", "2026-12-25 19:00 +05:30", "14:30 +01", "14:30 GMT+1",
        "14:30 cet", " 14:30 ", "14:30\r\n", "2026-12-25\t14:30", "\xef\xbb\xbfToday\xc2\xa0 14:30",
        "2026\u201312\u201325 14:30", "@1798205400"};
    /* clang-format on */
    set_clock(BERLIN, "2026-12-25 17:00:00");
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        means(spellings[i], "2026-12-25 13:30:00");
}

TEST(twelve_is_the_first_hour_of_each_half_of_a_day)
{
    set_clock("UTC0", "2026-12-25 17:00:00");
    means("12am", "2026-12-25 00:00:00");
    means("12:30 am", "2026-12-25 00:30:00");
    means("12pm", "2026-12-25 12:00:00");
    means("noon", "2026-12-25 12:00:00");
    means("midnight", "2026-12-25 00:00:00");
    means("yesterday 24:00", "2026-12-25 00:00:00");
}

TEST(a_partial_date_or_time_means_its_latest_occurrence)
{
    set_clock("UTC0", "2026-12-25 10:00:00"); /* a Friday */
    means("10:00", "2026-12-25 10:00:00");
    means("10:01", "2026-12-24 10:01:00");
    means("friday", "2026-12-25 00:00:00");
    means("last friday", "2026-12-18 00:00:00");
    means("last friday 9:00", "2026-12-18 09:00:00");
    means("Fri 2pm", "2026-12-18 14:00:00");
    means("thurs 2pm", "2026-12-24 14:00:00");
    means("last Thursday", "2026-12-24 00:00:00");
    means("saturday", "2026-12-19 00:00:00");
    means("Dec 26", "2025-12-26 00:00:00");
    means("Feb 29", "2024-02-29 00:00:00");
    means("3 days ago at 9pm", "2026-12-22 21:00:00");
    means("2026/12/25", "2026-12-25 00:00:00");
    means("5/5/2026", "2026-05-05 00:00:00");
}

TEST(a_time_of_day_in_another_zone_means_its_latest_occurrence_there)
{
    set_clock(NEW_YORK, "2026-12-25 02:00:00"); /* still the 24th here */
    means("01:00 UTC", "2026-12-25 01:00:00");
    means("03:00 UTC", "2026-12-24 03:00:00");
}

TEST(a_fraction_is_exact_and_the_ends_of_time_are_clamped)
{
    set_clock("UTC0", "2026-12-25 10:00:00");
    assert_int_equal(parsed("2026-12-25T10:00:00.25Z"), now + SECOND / 4);
    assert_int_equal(parsed("@5.000000001999"), 5 * SECOND + 1);
    assert_int_equal(parsed("1960-01-01"), 0);
    assert_int_equal(parsed("9999-01-01"), NEVER);
    assert_int_equal(parsed("@99999999999999999999999"), NEVER);
}

TEST(relative_times_count_back_from_now)
{
    static const struct {
        const char *text;
        int64_t ago;
    } cases[] = {{"now", 0},
                 {"just now", 0},
                 {"yesterday", DAY},
                 {"10 minutes ago", 10 * MINUTE},
                 {"10 Mins Ago\r", 10 * MINUTE},
                 {"10.minutes.ago", 10 * MINUTE},
                 {"ten minutes ago", 10 * MINUTE},
                 {"-10m", 10 * MINUTE},
                 {"an hour ago", HOUR},
                 {"half an hour ago", 30 * MINUTE},
                 {"1h30m", 90 * MINUTE},
                 {"1.5 hours", 90 * MINUTE},
                 {"1 hour and 30 minutes ago", 90 * MINUTE},
                 {"2 days, 3 hrs ago", 51 * HOUR},
                 {"last week", 7 * DAY},
                 {"a month ago", 30 * DAY}};
    set_clock(BERLIN, "2026-03-29 10:00:00");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (parsed(cases[i].text) != now - cases[i].ago)
            give_up("'%s' is wrong\n", cases[i].text);
}

TEST(a_duration_has_units_and_does_not_overflow)
{
    static const char *const wrong[] = {"",
                                        "10",
                                        "5ms",
                                        "1,5h",
                                        "-1h",
                                        "h",
                                        "1h ago",
                                        "1h and",
                                        "300 years",
                                        "200y 200y",
                                        "99999999999999999999s"};
    int64_t duration = 0;
    OK(duration_parse(" 2 Days\r\n", &duration));
    assert_int_equal(duration, 2 * DAY);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        FAILS(duration_parse(wrong[i], &duration), EINVAL);
}

TEST(a_refusal_names_its_cause)
{
    /* clang-format off */
    static const char *const nonsense[] = {
        "", " ", "soon", "10", "2026", "10.30", "14:", "14:30:", "at", "last", "3 parsecs ago",
        "14:30 15:30", "today yesterday", "friday monday", "Dec", "2026-12", "2026-12-25T", "@",
        "@-1", "tomorrow", "2 hours ago 14:30", "2026-12-251"};
    /* clang-format on */
    set_clock(BERLIN, "2026-12-25 17:00:00");
    for (size_t i = 0; i < COUNT_OF(nonsense); i++)
        refused(nonsense[i], "is not a time; try");
    refused("01/02/2026", "could be 1 February or January 2");
    refused("1.2.2026 14:30", "YEAR-MONTH-DAY");
    refused("3/4", "could be 3 April or March 4");
    refused("25/12/26", "four digits");
    refused("2026-02-30", "February has no day 30");
    refused("2026-02-29", "no day 29 in that year");
    refused("2026-25-12", "no month 25");
    refused("25:00", "no clock shows 25:00");
    refused("14:60", "no clock shows 14:60");
    refused("14:30 am", "not in the morning");
    refused("14:30 +25", "no zone");
    refused("14:30 PST", "not the local zone, which was CET");
    refused("Monday 2026-12-25", "a Friday, not a Monday");
    refused("last night", "too vague");
    refused("yesterday evening", "too vague");
    char endless[1000] = "";
    memset(endless, '1', sizeof endless - 1);
    refused(endless, "longer than 200 bytes");
}

TEST(yesterday_is_a_day_of_the_calendar_across_both_changes)
{
    set_clock(BERLIN, "2026-03-29 10:00:00");
    means("yesterday 14:30", "2026-03-28 13:30:00");
    means("14:30", "2026-03-28 13:30:00");
    set_clock(BERLIN, "2026-03-29 22:15:00"); /* just after midnight, and a day of 23 hours */
    means("yesterday 14:30", "2026-03-29 12:30:00");
    set_clock(BERLIN, "2026-10-25 10:00:00");
    means("yesterday 14:30", "2026-10-24 12:30:00");
    means("14:30", "2026-10-24 12:30:00");
    means("saturday 2:30 pm", "2026-10-24 12:30:00");
    set_clock(BERLIN, "2026-10-25 22:45:00"); /* just before midnight, on a day of 25 */
    means("yesterday 14:30", "2026-10-24 12:30:00");
}

TEST(a_skipped_time_is_the_instant_before_the_jump)
{
    set_clock(BERLIN, "2026-03-29 10:00:00");
    means("2026-03-29 02:30", "2026-03-29 00:59:59");
    means("2026-03-29 02:00:00.5", "2026-03-29 00:59:59");
    means("02:30", "2026-03-29 00:59:59");
    means("2026-03-29 03:00", "2026-03-29 01:00:00");
}

TEST(a_repeated_time_needs_a_zone_once_both_have_passed)
{
    set_clock(BERLIN, "2026-10-25 00:45:00"); /* the first 02:45 */
    means("02:30", "2026-10-25 00:30:00");
    means("02:50", "2026-10-24 00:50:00");
    set_clock(BERLIN, "2026-10-25 01:15:00"); /* the second 02:15 */
    means("02:30", "2026-10-25 00:30:00");
    means("today 02:30", "2026-10-25 00:30:00");
    means("02:10", "2026-10-25 01:10:00");
    set_clock(BERLIN, "2026-10-26 12:00:00");
    refused("2026-10-25 02:30", "twice; add +0200 for the first time, or +0100 for the second");
    refused("yesterday 2:30 am", "clocks went back");
    means("2026-10-25 02:30 +0200", "2026-10-25 00:30:00");
    means("yesterday 2:30 am +0100", "2026-10-25 01:30:00");
    means("sunday 02:30 CEST", "2026-10-25 00:30:00");
    means("sunday 02:30 CET", "2026-10-25 01:30:00");
}

TEST(a_day_has_one_first_second_where_the_clocks_change_at_midnight)
{
    set_clock(HAVANA, "2026-12-25 12:00:00");
    means("2026-03-08", "2026-03-08 05:00:00");
    means("2026-11-01", "2026-11-01 04:00:00");
}

TEST(the_time_that_a_listing_shows_finds_its_second_all_year)
{
    static const char *const zones[] = {BERLIN, NEW_YORK, HAVANA, LORD_HOWE};
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        unsigned with_zone = 0;
        set_clock(zones[i], "2027-01-01 00:00:00");
        for (time_t time = utc("2026-01-01 00:00:00"); time * SECOND < now; time += 1800) {
            char text[32];
            strftime(text, sizeof text, "%FT%T.5Z", gmtime(&time));
            struct words shown = human_time(text);
            if (parsed(shown.text) != (time + 1) * SECOND - 1)
                give_up("in %s, '%s' does not find %s\n", zones[i], shown.text, text);
            with_zone += strlen(shown.text) > strlen("2026-01-01 00:00:00");
        }
        assert_int_equal(with_zone, strcmp(zones[i], LORD_HOWE) == 0 ? 2 : 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_one_time_means_it),
        cmocka_unit_test(twelve_is_the_first_hour_of_each_half_of_a_day),
        cmocka_unit_test(a_partial_date_or_time_means_its_latest_occurrence),
        cmocka_unit_test(a_time_of_day_in_another_zone_means_its_latest_occurrence_there),
        cmocka_unit_test(a_fraction_is_exact_and_the_ends_of_time_are_clamped),
        cmocka_unit_test(relative_times_count_back_from_now),
        cmocka_unit_test(a_duration_has_units_and_does_not_overflow),
        cmocka_unit_test(a_refusal_names_its_cause),
        cmocka_unit_test(yesterday_is_a_day_of_the_calendar_across_both_changes),
        cmocka_unit_test(a_skipped_time_is_the_instant_before_the_jump),
        cmocka_unit_test(a_repeated_time_needs_a_zone_once_both_have_passed),
        cmocka_unit_test(a_day_has_one_first_second_where_the_clocks_change_at_midnight),
        cmocka_unit_test(the_time_that_a_listing_shows_finds_its_second_all_year),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
