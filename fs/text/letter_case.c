#include "fs/text/letter_case.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#define UTF8_LENGTH_MAX 4
/* Added to a stray byte, this gives a number that no character has. */
#define BEYOND_UNICODE 0x110000

static locale_t utf8;

static void open_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Steps over one character. It goes through upper case, since one capital can have two small forms,
 * as the Greek sigma has. */
static wint_t take_folded(const char **text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *start = (*text)++;
    unsigned char first = *start;
    if (isascii(first))
        return tolower(first);
    pthread_once(&once, open_utf8);
    if (!utf8)
        return BEYOND_UNICODE + first;
    wchar_t character;
    locale_t before = uselocale(utf8);
    size_t length = mbrtowc(&character, start, strnlen(start, UTF8_LENGTH_MAX), &(mbstate_t){0});
    uselocale(before);
    if (length > UTF8_LENGTH_MAX)
        return BEYOND_UNICODE + first;
    *text = start + length;
    return towlower_l(towupper_l(character, utf8), utf8);
}

/* What follows the beginning in the text, or NULL if it begins otherwise. */
static const char *after(const char *text, const char *beginning)
{
    while (*beginning)
        if (!*text || take_folded(&text) != take_folded(&beginning))
            return NULL;
    return text;
}

bool begins_in_any_case(const char *text, const char *beginning)
{
    return after(text, beginning) != NULL;
}

bool equal_in_any_case(const char *a, const char *b)
{
    const char *rest = after(a, b);
    return rest && !*rest;
}
