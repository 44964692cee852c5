#include "fs/players/selection.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/terminal.h"

#define SEPARATORS " ,;\t\r\n"

/* NULL at the end of the input. The caller frees it. */
static char *read_answer(const char *question, const char *answers)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    fflush(stdout);
    fprintf(stderr, "%s %s ", question, answers);
    return getline(&line, &capacity, stdin) < 0 ? NULL : TAKE(line);
}

/* Whether the word is that one, or the start of it. */
static bool abbreviates(const char *word, const char *whole)
{
    return strncasecmp(word, whole, strlen(word)) == 0;
}

bool selection_confirm(const char *question)
{
    AUTO_FREE char *line = read_answer(question, "[y/N]");
    const char *word = line ? strtok_r(line, SEPARATORS, &(char *){NULL}) : NULL;
    return word && abbreviates(word, "yes");
}

/* "3" or "3-5". */
static bool mark_range(const char *word, bool value, bool *chosen, size_t count)
{
    char *end;
    if (!isdigit((unsigned char)word[0]))
        return false;
    size_t first = strtoul(word, &end, 10);
    size_t last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    if (*end || first < 1 || last < first || last > count)
        return false;
    for (size_t number = first; number <= last; number++)
        chosen[number - 1] = value;
    return true;
}

/* Gives the word that makes no sense, or NULL. */
static const char *apply_words(const char *word, char **rest, bool *chosen, size_t count)
{
    bool leaves_out = false;
    if (isdigit((unsigned char)word[0]))
        memset(chosen, false, count);
    for (; word; word = strtok_r(NULL, SEPARATORS, rest)) {
        if (strcasecmp(word, "not") == 0 || strcasecmp(word, "but") == 0)
            leaves_out = true;
        else if (abbreviates(word, "all"))
            memset(chosen, true, count);
        else if (!abbreviates(word, "yes") &&
                 !mark_range(word + (word[0] == '-'), !leaves_out && word[0] != '-', chosen, count))
            return word;
    }
    return NULL;
}

bool selection_ask(const char *question, bool *chosen, size_t count)
{
    AUTO_FREE bool *answer = malloc(count);
    if (!answer)
        out_of_memory();
    for (;;) {
        char *rest = NULL;
        AUTO_FREE char *line =
            read_answer(question, "[y/N], or numbers such as '1 3-5', or 'not 2':");
        const char *word = line ? strtok_r(line, SEPARATORS, &rest) : NULL;
        if (!word || abbreviates(word, "none"))
            return false;
        memcpy(answer, chosen, count);
        const char *wrong = apply_words(word, &rest, answer, count);
        if (!wrong)
            break;
        complain("'%s' is not yes, no, or a number from 1 to %zu", wrong, count);
    }
    memcpy(chosen, answer, count);
    return true;
}
