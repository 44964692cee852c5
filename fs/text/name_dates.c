#include "fs/text/name_dates.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/bytes.h"
#include "fs/text/calendar.h"

#define FIRST_YEAR 1980
#define LAST_YEAR 2099
#define HOUR_SECONDS 3600
#define DAY_SECONDS 86400
/* In 2001. Any smaller number is more likely a count. */
#define FIRST_UNIX_TIME 1000000000

#define DATE_SEPARATORS "-_. ,"
#define CLOCK_SEPARATORS "-_.: "

/* Each take_ function moves *text past what it took. After a failure *text means nothing, so each
 * form is tried on a copy. */

struct reading {
    struct tm parts;
    bool has_clock, has_zone, is_ambiguous;
    int offset; /* seconds east of UTC */
};

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* The first `count` digits of a longer run. */
static int take_fixed(const char **text, size_t count)
{
    int number = 0;
    for (; count; count--)
        number = 10 * number + (*(*text)++ - '0');
    return number;
}

/* A whole run of digits. */
static bool take_run(const char **text, size_t fewest, size_t most, int *number)
{
    size_t count = count_digits(*text);
    if (count < fewest || count > most)
        return false;
    *number = take_fixed(text, count);
    return true;
}

static bool take_separator(const char **text, const char *separators)
{
    size_t count = strspn(*text, separators);
    *text += count;
    return count > 0;
}

/* This one leaves the text alone if it fails. */
static bool take_letters(const char **text, const char *word, size_t length)
{
    if (strncasecmp(*text, word, length) != 0 || isalpha((unsigned char)(*text)[length]))
        return false;
    *text += length;
    return true;
}

static bool take_spelled(const char **text, const char *word)
{
    return take_letters(text, word, strlen(word));
}

static bool take_month_name(const char **text, int *month)
{
    for (*month = 1; *month <= 12; ++*month) {
        const char *name = month_names[*month - 1];
        if (take_spelled(text, name) || take_letters(text, name, 3) ||
            (*month == 9 && take_spelled(text, "sept")))
            return true;
    }
    return false;
}

/* As in "1" and "21st". */
static bool take_day(const char **text, int *day)
{
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    if (!take_run(text, 1, 2, day))
        return false;
    for (size_t i = 0; i < COUNT_OF(endings) && !take_spelled(text, endings[i]); i++)
        continue;
    return true;
}

static bool is_date(int year, int month, int day)
{
    struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    timegm(&parts);
    return year >= FIRST_YEAR && year <= LAST_YEAR && parts.tm_mon == month - 1 &&
           parts.tm_mday == day;
}

static bool set_date(struct reading *reading, int year, int month, int day)
{
    reading->parts.tm_year = year - 1900;
    reading->parts.tm_mon = month - 1;
    reading->parts.tm_mday = day;
    return is_date(year, month, day);
}

/* For a day and a month in either order. */
static bool set_year_last(struct reading *reading, int first, int second, int year)
{
    reading->is_ambiguous =
        first != second && is_date(year, first, second) && is_date(year, second, first);
    return set_date(reading, year, second, first) || set_date(reading, year, first, second);
}

/* Any of three numbers may be a year of two digits. */
static bool set_short_year(struct reading *reading, int first, int second, int third)
{
    reading->is_ambiguous = true;
    return is_date(2000 + first, second, third) || is_date(2000 + third, second, first) ||
           is_date(2000 + third, first, second);
}

/* The time of day. */

static bool take_offset(const char **text, int *offset)
{
    int sign = **text == '-' ? -1 : 1, hours, minutes = 0;
    if (**text != '-' && **text != '+')
        return false;
    ++*text;
    if (count_digits(*text) == 4) {
        hours = take_fixed(text, 2);
        minutes = take_fixed(text, 2);
    } else {
        /* After a hyphen, a number alone is more likely a count. */
        if (!take_run(text, 1, 2, &hours) ||
            !((take_separator(text, sign > 0 ? ":-_" : ":") && take_run(text, 2, 2, &minutes)) ||
              sign > 0))
            return false;
    }
    *offset = sign * (hours * HOUR_SECONDS + minutes * 60);
    return hours <= 14 && (minutes == 0 || minutes == 30 || minutes == 45) && (hours || sign > 0);
}

/* Leaves the text alone if there is none. Names that several zones have count as local. */
static void take_zone(const char **text, struct reading *reading)
{
    static const struct {
        const char *name;
        int hours;
    } zones[] = {{"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"CET", 1},  {"CEST", 2},
                 {"EET", 2},  {"EEST", 3}, {"MSK", 3},  {"JST", 9},  {"EST", -5},
                 {"EDT", -4}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};
    const char *rest = *text + strspn(*text, DATE_SEPARATORS);
    for (size_t i = 0; i < COUNT_OF(zones) && !reading->has_zone; i++) {
        if ((i || rest == *text) && take_spelled(&rest, zones[i].name)) {
            reading->has_zone = true;
            reading->offset = zones[i].hours * HOUR_SECONDS;
            *text = rest;
        }
    }
    int offset;
    rest = *text + strspn(*text, " _");
    if (!reading->offset && take_offset(&rest, &offset)) {
        reading->has_zone = true;
        reading->offset = offset;
        *text = rest;
    }
}

/* "0400", "040000", and that with milliseconds. */
static bool take_packed_clock(const char **text, struct tm *parts)
{
    size_t count = count_digits(*text);
    if (count != 4 && count != 6 && count != 9)
        return false;
    parts->tm_hour = take_fixed(text, 2);
    parts->tm_min = take_fixed(text, 2);
    parts->tm_sec = count > 4 ? take_fixed(text, 2) : 0;
    *text += count_digits(*text);
    return true;
}

/* Gives the hour at which it begins. This one leaves the text alone if it fails. */
static bool take_half_of_day(const char **text, int *start)
{
    *start = take_spelled(text, "pm") || take_spelled(text, "p.m") ? 12 : 0;
    return *start || take_spelled(text, "am") || take_spelled(text, "a.m");
}

/* "04-00-00", "4-0", "04h00m00s", "04h", "4pm", and "04" at the end of the name. */
static bool take_parted_clock(const char **text, struct tm *parts)
{
    bool is_hour_alone = strlen(*text) == 2 && count_digits(*text) == 2;
    if (!take_run(text, 1, 2, &parts->tm_hour))
        return false;
    const char *rest = *text;
    bool says_hours = take_spelled(&rest, "h");
    if (!(take_separator(&rest, CLOCK_SEPARATORS) || says_hours) ||
        !take_run(&rest, 1, 2, &parts->tm_min)) {
        rest = *text + strspn(*text, " ");
        return is_hour_alone || take_spelled(text, "h") || take_half_of_day(&rest, &(int){0});
    }
    bool says_minutes = take_spelled(&rest, "m");
    *text = rest;
    if ((take_separator(&rest, CLOCK_SEPARATORS) || says_minutes) &&
        take_run(&rest, 1, 2, &parts->tm_sec)) {
        take_spelled(&rest, "s");
        *text = rest;
    }
    return true;
}

/* Leaves the text alone if there is none. */
static void take_clock(const char **text, struct reading *reading)
{
    struct tm parts = reading->parts;
    const char *rest = *text + strspn(*text, DATE_SEPARATORS "@(");
    if (!take_spelled(&rest, "T"))
        take_spelled(&rest, "at");
    take_separator(&rest, DATE_SEPARATORS);
    if (!take_packed_clock(&rest, &parts) && !take_parted_clock(&rest, &parts))
        return;
    /* A fraction of a second; .NET and JavaScript often write it after a hyphen. */
    size_t fraction = rest[0] ? count_digits(rest + 1) : 0;
    if (fraction && (strchr(".,", rest[0]) || (strchr("-_", rest[0]) && fraction == 3)))
        rest += 1 + fraction;
    const char *half = rest + strspn(rest, DATE_SEPARATORS);
    int start;
    if (parts.tm_hour <= 12 && take_half_of_day(&half, &start)) {
        parts.tm_hour = parts.tm_hour % 12 + start;
        rest = half;
    }
    if (parts.tm_hour > 23 || parts.tm_min > 59 || parts.tm_sec > 60)
        return;
    reading->parts = parts;
    reading->has_clock = true;
    *text = rest;
    take_zone(text, reading);
}

/* The forms of a date. */

static bool take_year_first(const char **text, struct reading *reading)
{
    int year, month, day;
    if (!take_run(text, 4, 4, &year))
        return false;
    bool is_parted = take_separator(text, DATE_SEPARATORS);
    if (!(is_parted && take_run(text, 1, 2, &month)) && !take_month_name(text, &month))
        return false;
    take_separator(text, DATE_SEPARATORS);
    /* The time may follow with nothing between. */
    size_t count = count_digits(*text);
    if (count == 6 || count == 8)
        day = take_fixed(text, 2);
    else if (!take_day(text, &day))
        return false;
    return set_date(reading, year, month, day);
}

/* It is none if a whole year follows, as in "world2_Mar_01_2024". */
static bool take_short_year(const char **text, int *year)
{
    if (!take_run(text, 2, 2, year))
        return false;
    const char *rest = *text + strspn(*text, DATE_SEPARATORS);
    return count_digits(rest) != 4 || !has_prefix(rest, "20");
}

/* For what follows two numbers that may be a version's, as in "1-19-2024-03-01". Gives the date
 * that starts with the year, if it is written with that separator throughout. */
static bool year_comes_first(const char *text, char separator, struct reading *reading)
{
    const char *rest = text;
    if (!take_year_first(&rest, reading) || rest - text != sizeof "2024-03-01" - 1 ||
        text[4] != separator || text[7] != separator)
        return false;
    const char *end = rest;
    take_clock(&end, reading);
    /* Just one more number is the seconds of a time after the year. */
    return end - rest > (ptrdiff_t)strlen("-04") ||
           !count_digits(rest + strspn(rest, DATE_SEPARATORS));
}

static bool take_year_last(const char **text, struct reading *reading)
{
    const char *start = *text;
    int first, second, year;
    if (!take_run(text, 1, 2, &first))
        return false;
    /* With two kinds, it may be the end of a version, as in "1.20.4-2024-03-01". */
    char separator[] = {**text, '\0'};
    if (!take_separator(text, DATE_SEPARATORS) || !take_run(text, 1, 2, &second) ||
        !take_separator(text, separator))
        return false;
    struct reading rival = {0};
    bool has_rival = count_digits(start) == 1 && year_comes_first(*text, separator[0], &rival);
    if (take_run(text, 4, 4, &year)) {
        bool is_set = set_year_last(reading, first, second, year);
        reading->is_ambiguous |= has_rival;
        /* With a time of its own, the rival explains all the numbers. */
        return is_set && !(has_rival && rival.has_clock);
    }
    /* A version such as 1.12.10 has a shorter number. */
    return *text - start == sizeof "01-02-" - 1 && take_short_year(text, &year) &&
           set_short_year(reading, first, second, year);
}

/* After a day and a month's name. `date` puts the time of day before the year. */
static bool take_late_year(const char **text, struct reading *reading, int month, int day)
{
    int year;
    take_separator(text, DATE_SEPARATORS);
    if (count_digits(*text) != 4 && strchr(*text, ':') == *text + 2) {
        take_clock(text, reading);
        *text += strcspn(*text, "0123456789");
    }
    if (take_run(text, 4, 4, &year))
        return set_date(reading, year, month, day);
    reading->is_ambiguous = true;
    return take_short_year(text, &year) && is_date(2000 + year, month, day);
}

static bool take_day_first(const char **text, struct reading *reading)
{
    int month, day;
    if (!take_day(text, &day))
        return false;
    take_separator(text, DATE_SEPARATORS);
    return take_month_name(text, &month) && take_late_year(text, reading, month, day);
}

static bool take_month_first(const char **text, struct reading *reading)
{
    int month, day;
    if (!take_month_name(text, &month))
        return false;
    take_separator(text, DATE_SEPARATORS);
    return take_day(text, &day) && take_late_year(text, reading, month, day);
}

/* "20240301" or "01032024", and then perhaps the time. Six digits count only with a time. */
static bool take_packed_date(const char **text, struct reading *reading)
{
    size_t count = count_digits(*text);
    if (count != 6 && count != 8 && count != 12 && count != 14 && count != 17)
        return false;
    int first = take_fixed(text, 2), second = take_fixed(text, 2), third = take_fixed(text, 2);
    if (count == 6) {
        take_clock(text, reading);
        return reading->has_clock && set_short_year(reading, first, second, third);
    }
    int fourth = take_fixed(text, 2);
    return set_date(reading, 100 * first + second, third, fourth) ||
           set_year_last(reading, first, second, 100 * third + fourth);
}

/* Seconds or milliseconds. Ten digits that are no time so far may be a date and an hour. */
static bool take_long_number(const char **text, time_t now, struct reading *reading)
{
    size_t count = count_digits(*text);
    if (count != 10 && count != 13)
        return false;
    time_t time = strtoll(*text, NULL, 10) / (count == 13 ? 1000 : 1);
    reading->has_clock = true;
    if (time >= FIRST_UNIX_TIME && time <= now + DAY_SECONDS) {
        *text += count;
        reading->has_zone = true;
        return gmtime_r(&time, &reading->parts);
    }
    int year = take_fixed(text, 4), month = take_fixed(text, 2), day = take_fixed(text, 2);
    reading->parts.tm_hour = take_fixed(text, 2);
    return count == 10 && reading->parts.tm_hour < 24 && set_date(reading, year, month, day);
}

/* Leaves the text alone if no date starts there. */
static bool take_date(const char **text, time_t now, struct reading *reading)
{
    static bool (*const forms[])(const char **, struct reading *) = {
        take_year_first, take_year_last, take_day_first, take_month_first, take_packed_date};
    for (size_t i = 0; i <= COUNT_OF(forms); i++) {
        const char *rest = *text;
        *reading = (struct reading){0};
        if (i < COUNT_OF(forms) ? !forms[i](&rest, reading)
                                : !take_long_number(&rest, now, reading))
            continue;
        if (!reading->has_clock)
            take_clock(&rest, reading);
        *text = rest;
        return true;
    }
    return false;
}

static void skip_word_or_number(const char **text)
{
    size_t digits = count_digits(*text);
    if (digits || !isalpha((unsigned char)**text))
        *text += greatest(digits, 1);
    else
        while (isalpha((unsigned char)**text))
            ++*text;
}

/* The forms above know only ASCII. The result is never longer. */
static void respell(const char *name, char plain[NAME_MAX + 1])
{
    /* Chinese, Japanese and Korean for year, month, day, hour and minute; dashes; spaces that do
     * not break; and what stands for a colon where a name may have none. */
    static const char *const spellings[][2] = {
        {"年", "-"},     {"月", "-"},     {"日", " "},     {"时", "-"},     {"時", "-"},
        {"分", "-"},     {"년", "-"},     {"월", "-"},     {"일", " "},     {"시", "-"},
        {"분", "-"},     {"\u2010", "-"}, {"\u2011", "-"}, {"\u2013", "-"}, {"\u00a0", " "},
        {"\u202f", " "}, {"%20", " "},    {"\ua789", ":"}, {"\uff1a", ":"}, {"%3A", ":"}};
    size_t length = 0;
    for (; *name && length < NAME_MAX; length++) {
        size_t i = 0;
        while (i < COUNT_OF(spellings) && !has_prefix(name, spellings[i][0]))
            i++;
        plain[length] = *(i < COUNT_OF(spellings) ? spellings[i][1] : name);
        name += i < COUNT_OF(spellings) ? strlen(spellings[i][0]) : 1;
    }
    plain[length] = '\0';
}

enum name_date name_date_find(const char *name, time_t now, struct showings *when)
{
    char plain[NAME_MAX + 1] = "";
    respell(name, plain);
    name = plain;
    struct reading best = {0}, reading;
    bool has_date = false, has_rival = false;
    while (*name && !(best.has_clock && !best.is_ambiguous)) {
        if (!take_date(&name, now, &reading)) {
            skip_word_or_number(&name);
        } else if (!has_date ||
                   (!reading.is_ambiguous && (reading.has_clock || best.is_ambiguous))) {
            best = reading;
            has_date = true;
            has_rival = false;
        } else if (!reading.is_ambiguous) {
            has_rival |= timegm(&reading.parts) != timegm(&best.parts);
        }
    }
    if (!has_date)
        return NAME_HAS_NO_DATE;
    if (best.is_ambiguous || has_rival)
        return NAME_DATE_IS_AMBIGUOUS;
    time_t shown = timegm(&best.parts);
    *when = best.has_zone ? (struct showings){1, shown - best.offset, shown - best.offset}
                          : local_showings(shown);
    return NAME_HAS_DATE;
}
