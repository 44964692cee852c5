/* What fnmatch does in the C locale, but for named classes such as [:digit:]. */
#include "core/os/os.h"

static uint8_t fold(char character, bool any_case)
{
    return (uint8_t)(any_case && character >= 'A' && character <= 'Z' ? character - 'A' + 'a'
                                                                      : character);
}

/* Takes one character of the glob, which a backslash may quote. */
static uint8_t take_literal(const char **glob, bool any_case)
{
    if (**glob == '\\' && (*glob)[1])
        ++*glob;
    return fold(*(*glob)++, any_case);
}

/* Gives what follows a set such as [!a-c], or NULL if it has no end. */
static const char *read_set(const char *glob, uint8_t wanted, bool any_case, bool *matches)
{
    bool is_negated = glob[1] == '!' || glob[1] == '^', has = false;
    const char *first = glob + 1 + is_negated;
    for (glob = first; *glob && (*glob != ']' || glob == first);) {
        uint8_t low = take_literal(&glob, any_case), high = low;
        if (*glob == '-' && glob[1] && glob[1] != ']') {
            glob++;
            high = take_literal(&glob, any_case);
        }
        has = has || (low <= wanted && wanted <= high);
    }
    *matches = has != is_negated;
    return *glob ? glob + 1 : NULL;
}

/* Gives the rest of the glob if it starts with a match for the character, and else NULL. */
static const char *match_one(const char *glob, uint8_t wanted, bool any_case)
{
    bool matches;
    const char *after_set = *glob == '[' ? read_set(glob, wanted, any_case, &matches) : NULL;
    if (after_set)
        return matches ? after_set : NULL;
    if (*glob == '?')
        return glob + 1;
    return *glob && take_literal(&glob, any_case) == wanted ? glob : NULL;
}

/* After a mismatch, only the latest * needs to take one character more. */
bool os_glob_matches(const char *glob, const char *name, bool any_case)
{
    const char *retry_glob = NULL, *retry_name = NULL;
    while (*name) {
        const char *rest;
        if (*glob == '*') {
            retry_glob = ++glob;
            retry_name = name;
        } else if ((rest = match_one(glob, fold(*name, any_case), any_case))) {
            glob = rest;
            name++;
        } else if (retry_glob) {
            glob = retry_glob;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return !glob[strspn(glob, "*")];
}
