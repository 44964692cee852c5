/* The lines that an engine writes to SAVE/.checkpoints/.control, turned into requests.
 *
 * Blanks separate words. Double quotes keep blanks in a word, and a backslash makes the next byte
 * ordinary. A word with either in it is never taken for a flag. */
#include <string.h>

#include "fs/control/call.h"
#include "fs/text/moment.h"

#define BLANKS " \t\r\n"

struct verb {
    const char *name, *usage;
    const char *operands[2]; /* the request's keys for them */
    size_t fewest;
    bool takes_time;
    const char *flag;   /* the one other that it takes, without its dashes; or NULL */
    const char *answer; /* the result's key for what the writer reads back */
};

static const struct verb verbs[] = {
    {"save", "save [NAME [--replace]]", {"name"}, 0, false, "replace", "checkpoint"},
    {"load", "load [NAME | --at TIME] [--discard]", {"name"}, 0, true, "discard", "checkpoint"},
    {"fork", "fork NEW [NAME | --at TIME]", {"new", "name"}, 1, true, NULL, "save"},
    {"forget", "forget", {NULL}, 0, false, NULL, "save"},
};

struct word {
    struct name value;
    bool is_flag;
};

/* Returns 1 and moves on, or 0 at the end of the line. */
static int take_word(const char **line, struct word *word, struct fault *fault)
{
    const char *next = *line + strspn(*line, BLANKS);
    size_t length = 0;
    bool quoted = false;
    *word = (struct word){.is_flag = strncmp(next, "--", 2) == 0};
    if (!*next)
        return 0;
    for (; *next && (quoted || !strchr(BLANKS, *next)); next++) {
        if (*next == '"' || *next == '\\')
            word->is_flag = false;
        if (*next == '"') {
            quoted = !quoted;
            continue;
        }
        if (*next == '\\' && next[1])
            next++;
        if (length == NAME_MAX)
            return fail(fault, -ENAMETOOLONG, "a name has at most %d bytes", NAME_MAX);
        word->value.text[length++] = *next;
    }
    if (quoted)
        return fail(fault, -EINVAL, "a double quote is not closed");
    *line = next;
    return 1;
}

static int put(json_t *request, const char *key, json_t *value, struct fault *fault)
{
    return json_object_set_new(request, key, value) ? fail(fault, -ENOMEM, "out of memory") : 0;
}

static int misused(const struct verb *verb, struct fault *fault)
{
    return fail(fault, -EINVAL, "write \"%s\", with double quotes around a name that has spaces",
                verb->usage);
}

static int put_flag(const struct verb *verb, const char *flag, const char **line, json_t *request,
                    struct fault *fault)
{
    if (verb->flag && strcmp(flag + strlen("--"), verb->flag) == 0)
        return put(request, verb->flag, json_true(), fault);
    if (strcmp(flag, "--at") != 0 || !verb->takes_time)
        return misused(verb, fault);
    struct word time;
    int64_t moment = 0;
    TRY(take_word(line, &time, fault));
    TRY(moment_parse(time.value.text, system_clock.wall(&system_clock), &moment, fault));
    return put(request, "at", json_integer(moment), fault);
}

static int put_operand(const char *key, const char *text, json_t *request, struct fault *fault)
{
    if (strcmp(key, "new") != 0)
        return put(request, key, json_text(text), fault);
    if (strchr(text, '/'))
        return fail(fault, -EINVAL, "the name of a save cannot hold a slash");
    char path[1 + sizeof(struct name)];
    snprintf(path, sizeof path, "/%s", text);
    return put(request, key, json_text(path), fault);
}

static int parse_words(const struct verb *verb, const char *line, json_t *request,
                       struct fault *fault)
{
    struct word word;
    size_t operands = 0;
    int taken = 0;
    while ((taken = take_word(&line, &word, fault)) > 0) {
        if (word.is_flag)
            TRY(put_flag(verb, word.value.text, &line, request, fault));
        else if (operands < COUNT_OF(verb->operands) && verb->operands[operands])
            TRY(put_operand(verb->operands[operands++], word.value.text, request, fault));
        else
            return misused(verb, fault);
    }
    TRY(taken);
    return operands < verb->fewest ? misused(verb, fault) : 0;
}

int operation_run_line(struct operation_context *context, const char *line, char **answer,
                       struct fault *fault)
{
    struct word first;
    const struct verb *verb = NULL;
    *answer = NULL;
    TRY(take_word(&line, &first, fault));
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcmp(verbs[i].name, first.value.text) == 0)
            verb = &verbs[i];
    if (!verb)
        return fail(fault, -EINVAL, "'%s' is not one of save, load, fork and forget",
                    first.value.text);

    struct target here;
    TRY(target_parse(context->at, "", &here, fault));
    char save[1 + sizeof(struct name)];
    snprintf(save, sizeof save, "/%s", here.save.text);

    AUTO_JSON json_t *request = json_pack("{ss}", "op", verb->name);
    AUTO_JSON json_t *result = NULL;
    TRY(put(request, "path", json_text(save), fault));
    TRY(parse_words(verb, line, request, fault));
    TRY(operation_run(context, request, &result, fault));
    *answer = json_text_bytes(json_object_get(result, verb->answer));
    return *answer ? 0 : fail(fault, -ENOMEM, "out of memory");
}
