#include "fs/tracking/problems.h"

#include <linux/limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define PROBLEMS_OF_A_KIND 5

static const struct {
    const char *kind, *remedy;
} descriptions[] = {
    [PROBLEM_MISSING] = {"missing", "'tractfs track' with that path puts the files back"},
    [PROBLEM_UNPLUGGED] = {"unplugged", "plug it in, or run 'tractfs untrack' if it is gone"},
    [PROBLEM_EMPTIED] = {"emptied", "'tractfs track' with that path puts them back, and 'tractfs "
                                    "save' accepts that they are gone"},
    [PROBLEM_FRESH_START] =
        {"fresh-start",
         "'tractfs resolve' then keeps one side, and 'tractfs back' brings the old files back"},
    [PROBLEM_SET_ASIDE] = {"set-aside", "delete that when you no longer want it"},
    [PROBLEM_UNREADABLE] = {"unreadable", "that is not protected until this is mended"},
    [PROBLEM_LINK] = {"link", "to protect that too, track it with --as and this save's name"},
    [PROBLEM_CHANGING] =
        {"changing",
         "pause or quit the game; or if it never rests, 'tractfs adopt' its "
         "directory, or name that file in the setting 'ignore' if it is no part of the save"},
    [PROBLEM_HALF_WRITTEN] = {"half-written", "it is kept once the game has closed it"},
    [PROBLEM_UNFINISHED] = {"unfinished", "mend that, and any command then clears it up"},
    [PROBLEM_OVERTAKEN] =
        {"overtaken", "'tractfs list' shows the checkpoints, and 'tractfs load' puts one in place"},
    [PROBLEM_POLLED] = {"polled", "raise fs.inotify.max_user_watches or max_user_instances with "
                                  "sysctl"},
    [PROBLEM_FAILED] = {"failed", "new saves are not protected until this is mended"}};

static bool is_of_kind(const json_t *problem, enum problem kind)
{
    return strcmp(json_string_value(json_object_get(problem, "kind")), descriptions[kind].kind) ==
           0;
}

void problems_add(json_t *problems, enum problem kind, const char *format, ...)
{
    size_t count = 0;
    json_for_each (problem, problems)
        count += is_of_kind(problem, kind);
    if (!problems || count >= PROBLEMS_OF_A_KIND)
        return;
    char message[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    json_array_append_new(problems,
                          json_pack("{ss so ss}", "kind", descriptions[kind].kind, "message",
                                    json_text(message), "remedy", descriptions[kind].remedy));
}

const char *problem_remedy(enum problem kind)
{
    return descriptions[kind].remedy;
}

void problems_drop(json_t *problems, enum problem kind)
{
    for (size_t i = json_array_size(problems); i--;)
        if (is_of_kind(json_array_get(problems, i), kind))
            json_array_remove(problems, i);
}

void problems_drop_recurring(json_t *problems)
{
    for (size_t other = 0; other < COUNT_OF(descriptions); other++)
        if (other != PROBLEM_SET_ASIDE && other != PROBLEM_OVERTAKEN &&
            other != PROBLEM_FRESH_START)
            problems_drop(problems, (enum problem)other);
}

const char *problems_find(const json_t *problems, enum problem kind)
{
    json_for_each (problem, problems)
        if (is_of_kind(problem, kind))
            return json_string_value(json_object_get(problem, "message"));
    return NULL;
}
