#include "fs/games/titles.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Of the sign that the text starts with, if it is one that stores add or leave out. */
static size_t sign_length(const char *text)
{
    static const char *const signs[] = {"™", "®", "©", "‘", "’", "“", "”", "–", "—", "\u00A0"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (has_prefix(text, signs[i]))
            return strlen(signs[i]);
    return 0;
}

static void make_key(const char *title, struct name *key)
{
    size_t length = 0;
    while (*title && length + 1 < sizeof key->text) {
        unsigned char byte = *title;
        size_t sign = byte >= 0x80 ? sign_length(title) : 0;
        if (!sign && (byte >= 0x80 || isalnum(byte)))
            key->text[length++] = (char)tolower(byte);
        title += sign ? sign : 1;
    }
    key->text[length] = '\0';
}

static bool cut_ending(char *title, const char *ending)
{
    size_t length = strlen(title);
    if (length <= strlen(ending) || strcasecmp(title + length - strlen(ending), ending) != 0)
        return false;
    title[length - strlen(ending)] = '\0';
    return true;
}

/* "Quest (2016)", "Quest: The Final Cut Edition" and "Quest Gold Edition" all give "Quest". */
static void cut_year_and_edition(char *title)
{
    char *year = strrchr(title, '(');
    if (year && isdigit((unsigned char)year[1]) && year > title && year[-1] == ' ')
        year[-1] = '\0';
    if (!cut_ending(title, " edition") || cut_ending(title, " game of the year"))
        return;
    char *end = strstr(title, " - ");
    if (!end)
        end = strrchr(title, ':');
    if (!end)
        end = strrchr(title, ' ');
    if (end)
        *end = '\0';
}

void title_keys_of(const char *title, struct title_keys *keys)
{
    struct name shorter;
    snprintf(shorter.text, sizeof shorter.text, "%s", title);
    cut_year_and_edition(shorter.text);
    make_key(title, &keys->exact);
    make_key(shorter.text, &keys->loose);
}

enum likeness titles_compare(const struct title_keys *a, const struct title_keys *b)
{
    if (a->exact.text[0] != b->exact.text[0] || !a->exact.text[0])
        return UNLIKE;
    if (strcmp(a->exact.text, b->exact.text) == 0)
        return ALIKE;
    return strcmp(a->loose.text, b->loose.text) == 0 ? OTHER_EDITION : UNLIKE;
}
