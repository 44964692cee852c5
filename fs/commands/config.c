/* config: the settings as people type and read them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/default_store.h"
#include "fs/cli/request.h"
#include "fs/cli/terminal.h"
#include "fs/control/settings.h"
#include "fs/daemon/daemon.h"
#include "fs/system/mount_table.h"
#include "fs/text/amounts.h"
#include "fs/text/moment.h"
#include "fs/text/suggest.h"

#define SHOWN_COMMAND_MAX 32
#define SHORTEST_TIME (50 * MILLISECOND)

/* The keys are the settings that are numbers, then the lists of globs, and then the commands. */
#define FIRST_HOOK_KEY (SETTINGS + GLOB_SETTINGS)
#define NO_KEY (FIRST_HOOK_KEY + HOOK_SETTINGS)

static bool takes_globs(unsigned key)
{
    return key >= SETTINGS && key < FIRST_HOOK_KEY;
}

static bool takes_command(unsigned key)
{
    return key >= FIRST_HOOK_KEY;
}

static const struct setting_description *description_of(unsigned key)
{
    if (takes_command(key))
        return &hook_settings[key - FIRST_HOOK_KEY];
    return takes_globs(key) ? &glob_settings[key - SETTINGS] : &setting_descriptions[key];
}

static const char *key_name(unsigned key)
{
    return description_of(key)->name;
}

/* The word may go on with "=VALUE". */
static unsigned key_in(const char *word)
{
    size_t length = strcspn(word, "=");
    unsigned key = 0;
    while (key < NO_KEY &&
           (strlen(key_name(key)) != length || strncasecmp(key_name(key), word, length) != 0))
        key++;
    return key;
}

static int no_such_key(struct invocation *invocation, char *word)
{
    word[strcspn(word, "=")] = '\0';
    struct suggestion suggestion = {.typed = word};
    for (unsigned key = 0; key < NO_KEY; key++)
        suggestion_consider(&suggestion, key_name(key));
    if (suggestion.best)
        return misuse(invocation, "there is no setting '%s'; did you mean '%s'?", word,
                      suggestion.best);
    return misuse(invocation, "there is no setting '%s'; 'tractfs config WHERE' lists them", word);
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

#define IS_ONE_OF(text, ...) is_one_of((text), (const char *const[]){__VA_ARGS__, NULL})

static json_t *parse_switch(const char *text)
{
    if (IS_ONE_OF(text, "on", "yes", "true", "1"))
        return json_integer(1);
    return IS_ONE_OF(text, "off", "no", "false", "0") ? json_integer(0) : NULL;
}

static json_t *parse_size(const char *text, bool is_bare)
{
    uint64_t size;
    if (IS_ONE_OF(text, "off", "none"))
        return json_null();
    /* Whoever types "500" does not mean bytes, and that cap would drop the whole history. */
    if (!size_parse(text, &size) || size < (is_bare ? MIB : 1))
        return NULL;
    return json_integer((json_int_t)size);
}

/* For `auto` and `interval`. A bare number is seconds. */
static json_t *parse_milliseconds(enum setting setting, const char *text)
{
    int64_t duration = 0;
    double seconds;
    const char *rest = take_number(text, &seconds);
    if (IS_ONE_OF(text, "off", "no", "false", "none", "never", "unlimited", "0"))
        return json_null();
    if (setting == SETTING_AUTO && IS_ONE_OF(text, "on", "yes", "true"))
        duration = STORE_DEFAULT_QUIET;
    else if (rest && !*rest && seconds < 1e9)
        duration = (int64_t)(seconds * SECOND);
    else if (duration_parse(text, &duration) < 0)
        return NULL;
    return duration >= SHORTEST_TIME ? json_integer(duration / MILLISECOND) : NULL;
}

/* A script that was saved on Windows has a carriage return before each line's end. */
static json_t *parse_command(char *text)
{
    char *end = text;
    for (const char *next = text; *next; next++)
        if (*next != '\r' || (next[1] && next[1] != '\n'))
            *end++ = *next;
    *end = '\0';
    text += strspn(text, " \t\n");
    return json_text(IS_ONE_OF(text, "none", "off") ? "" : text);
}

/* NULL if it makes no sense. */
static json_t *parse_value(unsigned key, char *text)
{
    if (takes_command(key))
        return parse_command(text);
    enum setting_unit unit = setting_descriptions[key].unit;
    if (unit == UNIT_MILLISECONDS)
        return parse_milliseconds(key, text);
    bool is_bare = !text[strspn(text, "0123456789.")];
    int64_t duration;
    if (unit == UNIT_SWITCH)
        return parse_switch(text);
    if (IS_ONE_OF(text, "unlimited"))
        return json_null();
    if (unit == UNIT_BYTES)
        return parse_size(text, is_bare);
    if (text[0] && strlen(text) < 10 && is_bare && !strchr(text, '.'))
        return json_integer(strtol(text, NULL, 10));
    if (unit == UNIT_SECONDS && duration_parse(text, &duration) == 0)
        return json_integer(duration / SECOND);
    return NULL;
}

static int add_globs(struct invocation *invocation, json_t *globs, char *list)
{
    for (char *glob; (glob = strsep(&list, ",\r\n"));) {
        glob += strspn(glob, " ");
        for (size_t length = strlen(glob); length && glob[length - 1] == ' ';)
            glob[--length] = '\0';
        if (strstr(glob, " *."))
            return misuse(invocation,
                          "'%s' may be one glob or several; put commas between them, or ? for a "
                          "blank in a name",
                          glob);
        if (glob[0] && !IS_ONE_OF(glob, "none"))
            json_array_append_new(globs, json_text(glob));
    }
    return 0;
}

/* The globs go on up to the next key. Moves `word` to the last that it takes. */
static int parse_globs(struct invocation *invocation, json_t *changes, unsigned key, char *first,
                       char ***word)
{
    json_t *globs = json_array();
    if (json_object_set_new(changes, key_name(key), globs))
        return -ENOMEM;
    TRY(add_globs(invocation, globs, first));
    while ((*word)[1] && key_in((*word)[1]) == NO_KEY) {
        ++*word;
        TRY(add_globs(invocation, globs, **word));
    }
    return 0;
}

static int bad_value(struct invocation *invocation, unsigned key)
{
    static const char *const expected[] = {[UNIT_COUNT] = "a whole number, 'unlimited'",
                                           [UNIT_SECONDS] = "a time such as 90m or 2h, 'unlimited'",
                                           [UNIT_MILLISECONDS] = "a time such as 30s or 15m, 'off'",
                                           [UNIT_BYTES] = "a size such as 500M or 2G, 'unlimited'",
                                           [UNIT_SWITCH] = "'on', 'off'"};
    if (takes_command(key))
        return misuse(invocation, "%s takes one command in quotes, 'none' or 'default'",
                      key_name(key));
    return misuse(invocation, "%s takes %s or 'default'", key_name(key),
                  takes_globs(key) ? "globs such as '*.log', 'none'"
                                   : expected[setting_descriptions[key].unit]);
}

/* Sets `asked` if the only word is a key. */
static int parse_pairs(struct invocation *invocation, json_t *request, unsigned *asked)
{
    json_t *changes = json_object_get(request, "set");
    for (char **word = invocation->operands + 1; *word; word++) {
        unsigned key = key_in(*word);
        char *equals = strchr(*word, '=');
        if (key == NO_KEY)
            return no_such_key(invocation, *word);
        if (!equals && invocation->count == 2) {
            *asked = key;
            return 0;
        }
        char *value = equals ? equals + 1 : *++word;
        if (!value)
            return bad_value(invocation, key);
        if (IS_ONE_OF(value, "default"))
            json_object_set_new(json_object_get(request, "unset"), key_name(key), json_true());
        else if (takes_globs(key))
            TRY(parse_globs(invocation, changes, key, value, &word));
        else if (json_object_set_new(changes, key_name(key), parse_value(key, value)))
            return bad_value(invocation, key);
        if (takes_command(key) && word[1] && key_in(word[1]) == NO_KEY)
            return bad_value(invocation, key);
        if (key == SETTING_HOOK_TIMEOUT &&
            json_is_integer(json_object_get(changes, key_name(key))) &&
            !number_of(changes, key_name(key)))
            return misuse(invocation, "%s must be at least a second, or 'unlimited'",
                          key_name(key));
    }
    return 0;
}

static struct words describe_seconds(uint64_t seconds)
{
    if (seconds % 60)
        return counted(seconds, "second");
    return seconds % 3600 ? counted(seconds / 60, "minute") : counted(seconds / 3600, "hour");
}

static struct words describe(const json_t *result, enum setting setting)
{
    const struct setting_description *description = &setting_descriptions[setting];
    uint64_t value = number_of(result, description->name);
    struct words words = {"unlimited"};
    const json_t *given = json_object_get(result, description->name);
    if (json_is_null(given))
        return setting == SETTING_AUTO ? (struct words){"as mounted"} : words;
    if (description->unit == UNIT_MILLISECONDS && json_is_integer(given) && !value)
        return (struct words){"off"};
    if (json_is_real(given)) {
        snprintf(words.text, sizeof words.text, "%g seconds", json_real_value(given));
        return words;
    }
    if (description->unit == UNIT_BYTES)
        return human_size(value);
    if (description->unit == UNIT_SECONDS || description->unit == UNIT_MILLISECONDS)
        return describe_seconds(value);
    if (description->unit == UNIT_SWITCH)
        snprintf(words.text, sizeof words.text, "%s",
                 truth_of(result, description->name) ? "on" : "off");
    else
        snprintf(words.text, sizeof words.text, "%" PRIu64, value);
    return words;
}

static void describe_key(const json_t *result, unsigned key, char *text, size_t size)
{
    snprintf(text, size, "%s", key < SETTINGS ? describe(result, key).text : "none");
    if (json_is_string(json_object_get(result, key_name(key))))
        json_text_copy(json_object_get(result, key_name(key)), text, size);
    const json_t *globs = takes_globs(key) ? json_object_get(result, key_name(key)) : NULL;
    for (size_t i = 0; i < json_array_size(globs); i++) {
        AUTO_FREE char *glob = json_text_bytes(json_array_get(globs, i));
        size_t used = i ? strlen(text) : 0;
        snprintf(text + used, size - used, "%s%s", i ? ", " : "", glob ? glob : "");
    }
}

static bool is_set_here(const json_t *result, unsigned key)
{
    json_for_each (name, json_object_get(result, "set"))
        if (strcmp(json_string_value(name), key_name(key)) == 0)
            return true;
    return false;
}

static void print_settings(const json_t *result, unsigned asked)
{
    char value[2 * GLOBS_SIZE_MAX];
    if (asked != NO_KEY) {
        describe_key(result, asked, value, sizeof value);
        say("%s", value);
        return;
    }
    struct text_table table = {.layout = "llll"};
    const char *here = text_of(result, "save")[0] ? "this save's" : "set";
    for (unsigned key = 0; key < NO_KEY; key++) {
        describe_key(result, key, value, sizeof value);
        /* Ask for it by its key to see it whole. */
        if (takes_command(key) && strlen(value) > SHOWN_COMMAND_MAX)
            memcpy(value + SHOWN_COMMAND_MAX - strlen("..."), "...", sizeof "...");
        table_cell(&table, CYAN, "%s", key_name(key));
        table_cell(&table, PLAIN, "%s", value);
        table_cell(&table, GREEN, "%s", is_set_here(result, key) ? here : "");
        table_cell(&table, FAINT, "%s", description_of(key)->meaning);
    }
    table_print(&table);
    if (!truth_of(result, "scheduled"))
        say("No keep- setting is set, so every checkpoint stays until a save has 10,000 automatic "
            "ones, or its history takes 1 GiB or a tenth of the disk.");
}

/* A mount that shows one save alone still stands for its store. */
static bool is_tractfs_mount_point(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct mount_entry mount;
    return real && mount_table_find_holder(real, &mount) == 0 && strcmp(mount.directory, real) == 0;
}

static bool is_kept_options(const char *word)
{
    size_t length = strlen(KEPT_OPTIONS_KEY);
    return word && strcspn(word, "=") == length && strncasecmp(word, KEPT_OPTIONS_KEY, length) == 0;
}

/* These are not in the store, so they are shown and set by themselves. */
static int config_kept_options(struct invocation *invocation)
{
    struct fault *fault = &invocation->fault;
    const char *equals = strchr(invocation->operands[1], '=');
    const char *value = equals ? equals + 1 : invocation->operands[2];
    char options[KEPT_OPTIONS_MAX];
    SITE(site);
    if (invocation->flags[FLAG_DRY_RUN])
        return misuse(invocation, "--dry-run is for the settings of what is kept");
    if (invocation->count > (equals ? 2 : 3))
        return misuse(invocation,
                      "set " KEPT_OPTIONS_KEY " by itself, with commas between options");
    TRY(site_find(&site, invocation->operands[0], fault));
    if (!is_default_store(site.store_path))
        return fail(fault, -EINVAL, "only the default store keeps mount options; give others -o");
    if (value && IS_ONE_OF(value, "default", "none"))
        value = "";
    int error = value ? kept_options_write(value, fault) : 0;
    if (error)
        return error == -EINVAL ? -EUSAGE : error;
    TRY(kept_options_read(options, fault));
    AUTO_JSON json_t *result = json_pack("{so}", KEPT_OPTIONS_KEY, json_text(options));
    if (!printed_as_json(invocation, result))
        say("%s", options[0] ? options : "none");
    if (value)
        complain("they hold for every game in the default store, once it is mounted again");
    return 0;
}

int command_config(struct invocation *invocation)
{
    if (is_kept_options(invocation->operands[1]))
        return config_kept_options(invocation);
    /* What is set on a test copy's mount must not thin the world that is mounted beside it. */
    bool is_one_of_several = daemon_serves_others_too(invocation->operands[0]);
    AUTO_JSON json_t *request =
        json_pack("{ss s{} s{} sb sb}", "op", "config", "set", "unset", "whole",
                  is_tractfs_mount_point(invocation->operands[0]) && !is_one_of_several,
                  "one_of_several", is_one_of_several);
    AUTO_JSON json_t *result = NULL;
    unsigned asked = NO_KEY;
    TRY(parse_pairs(invocation, request, &asked));
    bool is_dry = invocation->flags[FLAG_DRY_RUN];
    bool changes = invocation->count > 1 && asked == NO_KEY && !is_dry;
    TRY(json_put(request, "dry_run", json_boolean(is_dry)));
    TRY(run_request(invocation, changes ? SITE_WRITES : SITE_READS, request, NULL, &result));
    if (result && is_dry)
        say("The keep- settings would then thin up to %s now; nothing was changed.",
            counted(number_of(result, "would_thin"), "checkpoint").text);
    else if (result)
        print_settings(result, asked);
    return 0;
}
