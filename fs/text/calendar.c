#include "fs/text/calendar.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/base/cleanup.h"
#include "core/base/clock.h"
#include "fs/text/amounts.h"
#include "fs/text/scan.h"

#define DIGITS "0123456789"
#define SHORTEST_NAME 3

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                      "Thursday", "Friday", "Saturday"};

/* Takes one part from the front of the text. Returns 1 if it did, 0 if something else is there, and
 * -EINVAL if the part is there but is wrong. Unless it returns 1, what it changed is dropped. */
typedef int part_taker(const char **text, struct calendar_time *time, struct fault *fault);

static size_t count_letters(const char *text)
{
    size_t count = 0;
    while (isalpha((unsigned char)text[count]))
        count++;
    return count;
}

/* A name, or three or more of its first letters. */
static bool take_name(const char **text, const char *const *names, int count, int *index)
{
    size_t length = count_letters(*text);
    for (int i = 0; i < count && length >= SHORTEST_NAME; i++) {
        if (strncasecmp(*text, names[i], length) == 0) {
            *text += length;
            take_one_of(text, ".");
            *index = i;
            return true;
        }
    }
    return false;
}

static bool has_day(const struct calendar_time *time)
{
    return time->day != UNSAID || time->days_ago != UNSAID;
}

static int take_weekday(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    if (time->weekday != UNSAID)
        return 0;
    time->last = take_word(text, "last");
    take_one_of(text, " .");
    return take_name(text, weekday_names, COUNT_OF(weekday_names), &time->weekday);
}

static int take_days_ago(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    int64_t duration = 0;
    if (has_day(time))
        return 0;
    if (take_word(text, "today"))
        time->days_ago = 0;
    else if (take_word(text, "yesterday"))
        time->days_ago = 1;
    else if (take_duration(text, &duration) && duration % DAY == 0 && take_word(text, "ago"))
        time->days_ago = (int)(duration / DAY);
    return time->days_ago != UNSAID;
}

/* 2026-12-25, 2026/12/25, 2026.12.25 and 20261225. */
static int take_year_first(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    bool is_packed = strspn(*text, DIGITS) == 8;
    if (has_day(time) || !take_digits(text, 4, 4, &time->year))
        return 0;
    if (is_packed)
        return take_digits(text, 2, 2, &time->month) && take_digits(text, 2, 2, &time->day);
    return take_one_of(text, "-/.") && take_digits(text, 1, 2, &time->month) &&
           take_one_of(text, "-/.") && take_digits(text, 1, 2, &time->day);
}

/* Countries differ on which comes first, so only the numbers themselves can settle it. */
static int order_day_and_month(int first, int second, struct calendar_time *time,
                               struct fault *fault)
{
    bool first_may_be_month = first >= 1 && first <= 12;
    bool second_may_be_month = second >= 1 && second <= 12;
    if (first_may_be_month && second_may_be_month && first != second)
        return fail(fault, -EINVAL,
                    "it could be %d %s or %s %d; name the month, or write YEAR-MONTH-DAY", first,
                    month_names[second - 1], month_names[first - 1], second);
    time->month = first_may_be_month ? first : second;
    time->day = first_may_be_month ? second : first;
    return 1;
}

/* 25/12/2026, 12-25-2026, 25.12.2026, 12/25 and "25.12.". */
static int take_year_last(const char **text, struct calendar_time *time, struct fault *fault)
{
    int first = 0, second = 0;
    if (has_day(time) || !take_digits(text, 1, 2, &first))
        return 0;
    const char separator[] = {**text, '\0'};
    if (!take_one_of(text, "-/.") || !take_digits(text, 1, 2, &second))
        return 0;
    bool goes_on = take_one_of(text, separator);
    /* "10.30" may be a time of day, and "10-12" a range. */
    if (!goes_on && separator[0] != '/')
        return 0;
    if (isdigit((unsigned char)**text) && !(goes_on && take_digits(text, 4, 4, &time->year)))
        return fail(fault, -EINVAL,
                    "without a year of four digits the order of its numbers is unclear; write "
                    "YEAR-MONTH-DAY");
    return order_day_and_month(first, second, time, fault);
}

/* 25, 25th and "25.". */
static bool take_day_of_month(const char **text, int *day)
{
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    if (!take_digits(text, 1, 2, day) || isdigit((unsigned char)**text) || **text == ':')
        return false;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (take_word(text, endings[i]))
            return true;
    take_one_of(text, ".");
    return true;
}

static bool take_month_name(const char **text, int *month)
{
    int index = 0;
    if (!take_name(text, month_names, COUNT_OF(month_names), &index))
        return false;
    *month = index + 1;
    return true;
}

/* "25 Dec", "25th of December" and "25-Dec". */
static int take_day_then_month(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    if (has_day(time) || !take_day_of_month(text, &time->day))
        return 0;
    take_word(text, "of");
    take_one_of(text, " -/");
    if (!take_month_name(text, &time->month))
        return 0;
    take_one_of(text, "-/");
    return 1;
}

/* "Dec 25" and "December 25th". */
static int take_month_then_day(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    if (has_day(time) || !take_month_name(text, &time->month))
        return 0;
    take_one_of(text, " -");
    return take_day_of_month(text, &time->day);
}

/* It need not be next to its date: date(1) prints the time of day between them. */
static int take_year(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    bool is_wanted = time->day != UNSAID && time->year == UNSAID;
    return is_wanted && strspn(*text, DIGITS) == 4 && take_digits(text, 4, 4, &time->year);
}

enum half_day {
    WHOLE_DAY,
    MORNING,
    AFTERNOON
};

static enum half_day take_half_day(const char **text)
{
    if (take_word(text, "am") || take_word(text, "a.m.") || take_word(text, "a.m"))
        return MORNING;
    if (take_word(text, "pm") || take_word(text, "p.m.") || take_word(text, "p.m"))
        return AFTERNOON;
    return WHOLE_DAY;
}

static int set_time_of_day(struct calendar_time *time, int hour, int minute, int second,
                           struct fault *fault)
{
    /* A leap second is the 61st, and 24:00 is the end of a day. */
    bool ends_day = hour == 24 && minute == 0 && second == 0;
    if ((hour > 23 && !ends_day) || minute > 59 || second > 60)
        return fail(fault, -EINVAL, "no clock shows %02d:%02d:%02d", hour, minute, second);
    time->second = 3600 * hour + 60 * minute + second;
    return 1;
}

/* 14:30, 14:30:05.25, "2:30 pm", 2pm, 2.30pm, and after a day 14.30. */
static int take_clock(const char **text, struct calendar_time *time, struct fault *fault)
{
    int hour = 0, minute = 0, second = 0;
    if (time->second != UNSAID || !take_digits(text, 1, 2, &hour))
        return 0;
    bool has_colon = take_one_of(text, ":");
    bool has_dot = !has_colon && take_one_of(text, ".");
    if ((has_colon && !take_digits(text, 1, 2, &minute)) ||
        (has_dot && !take_digits(text, 2, 2, &minute)))
        return 0;
    if (has_colon && take_one_of(text, ":")) {
        if (!take_digits(text, 1, 2, &second))
            return 0;
        take_fraction(text, &time->fraction);
    }
    enum half_day half = take_half_day(text);
    if (half == WHOLE_DAY) {
        bool follows_day = has_day(time) || time->weekday != UNSAID;
        if (!has_colon && !(has_dot && follows_day))
            return 0;
    } else if (hour > 12) {
        if (half == MORNING)
            return fail(fault, -EINVAL, "the hour %d is not in the morning", hour);
    } else {
        hour = hour % 12 + (half == AFTERNOON ? 12 : 0);
    }
    return set_time_of_day(time, hour, minute, second, fault);
}

/* What ISO 8601 puts after a date: T14:30:05, T143005 and T1430. */
static int take_iso_clock(const char **text, struct calendar_time *time, struct fault *fault)
{
    int hour = 0, minute = 0, second = 0;
    if (!has_day(time) || time->second != UNSAID || !take_one_of(text, "Tt_"))
        return 0;
    take_one_of(text, " ");
    if (strspn(*text, DIGITS) <= 2)
        return take_clock(text, time, fault);
    if (!take_digits(text, 2, 2, &hour) || !take_digits(text, 2, 2, &minute))
        return 0;
    if (take_digits(text, 2, 2, &second))
        take_fraction(text, &time->fraction);
    return set_time_of_day(time, hour, minute, second, fault);
}

static int take_named_hour(const char **text, struct calendar_time *time, struct fault *fault)
{
    if (time->second != UNSAID)
        return 0;
    if (take_word(text, "noon") || take_word(text, "midday"))
        return set_time_of_day(time, 12, 0, 0, fault);
    if (take_word(text, "midnight"))
        return set_time_of_day(time, 0, 0, 0, fault);
    return 0;
}

/* Z, UTC, +0100, -05:00, +01 and GMT+1. */
static int take_offset(const char **text, struct calendar_time *time, struct fault *fault)
{
    int hours = 0, minutes = 0;
    if (time->has_offset || (!has_day(time) && time->second == UNSAID))
        return 0;
    time->has_offset = true;
    bool is_named = take_word(text, "Z") || take_word(text, "UTC") || take_word(text, "GMT");
    int sign = **text == '-' ? -1 : 1;
    if (!take_one_of(text, "+-"))
        return is_named;
    if (!take_digits(text, 1, 2, &hours))
        return 0;
    if (take_one_of(text, ":") || isdigit((unsigned char)**text)) {
        if (!take_digits(text, 2, 2, &minutes))
            return 0;
    }
    if (hours > 23 || minutes > 59)
        return fail(fault, -EINVAL, "no zone is %d:%02d from UTC", hours, minutes);
    time->offset = sign * (3600 * hours + 60 * minutes);
    return 1;
}

static int refuse_vague(const char **text, struct calendar_time *time, struct fault *fault)
{
    static const char *const words[] = {"morning", "afternoon", "evening", "night", "tonight"};
    (void)time;
    if (!take_word(text, "this"))
        take_word(text, "last");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (take_word(text, words[i]))
            return fail(fault, -EINVAL,
                        "'%s' is too vague; give a day and a time, as in \"yesterday 9pm\"",
                        words[i]);
    return 0;
}

/* Any short word after a time of day, so this is tried last. */
static int take_zone_name(const char **text, struct calendar_time *time, struct fault *fault)
{
    (void)fault;
    size_t length = count_letters(*text);
    if (time->second == UNSAID || time->zone.text[0] || length < 3 || length > 5)
        return 0;
    snprintf(time->zone.text, sizeof time->zone.text, "%.*s", (int)length, *text);
    *text += length;
    return 1;
}

static int take_part(const char **text, struct calendar_time *time, struct fault *fault)
{
    static part_taker *const takers[] = {
        take_weekday,        take_days_ago, take_year_first, take_year_last, take_day_then_month,
        take_month_then_day, take_year,     take_clock,      take_iso_clock, take_named_hour,
        take_offset,         refuse_vague,  take_zone_name};
    for (size_t i = 0; i < COUNT_OF(takers); i++) {
        const char *rest = *text;
        struct calendar_time with_part = *time;
        int taken = takers[i](&rest, &with_part, fault);
        TRY(taken);
        if (taken) {
            *text = rest;
            *time = with_part;
            return 0;
        }
    }
    return -EINVAL;
}

int calendar_parse(const char *text, struct calendar_time *time, struct fault *fault)
{
    *time = (struct calendar_time){.year = UNSAID,
                                   .month = UNSAID,
                                   .day = UNSAID,
                                   .weekday = UNSAID,
                                   .days_ago = UNSAID,
                                   .second = UNSAID,
                                   .fraction = UNSAID};
    do {
        if (!take_word(&text, "at"))
            take_word(&text, "on");
        text += strspn(text, " ,");
        TRY(take_part(&text, time, fault));
    } while (*text);
    return 0;
}
