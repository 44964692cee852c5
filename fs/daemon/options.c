#include "fs/daemon/options.h"

#include <stdio.h>
#include <string.h>

#include "fs/daemon/daemon.h"
#include "fs/text/amounts.h"
#include "fs/text/suggest.h"

#define SMALLEST_CACHE MIB
#define LARGEST_NUMBER 1e9

struct value_type {
    bool (*parse)(const char *text, void *field); /* `text` is NULL if the option has no "=" */
    size_t size;                                  /* of the field */
    const char *expected;
};

static bool parse_set(const char *text, void *field)
{
    *(bool *)field = true;
    return !text;
}

static bool parse_clear(const char *text, void *field)
{
    *(bool *)field = false;
    return !text;
}

static bool parse_switch(const char *text, void *field)
{
    static const char *const words[][2] = {{"off", "on"}, {"no", "yes"}, {"false", "true"}};
    if (!text)
        return parse_set(text, field);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i][0]) == 0)
            return parse_clear(NULL, field);
        if (strcasecmp(text, words[i][1]) == 0)
            return parse_set(NULL, field);
    }
    return false;
}

static bool parse_name(const char *text, void *field)
{
    struct name *name = field;
    if (!text || !*text || strlen(text) > NAME_MAX || strchr(text, '/'))
        return false;
    snprintf(name->text, sizeof name->text, "%s", text);
    return strcmp(text, ".") != 0 && strcmp(text, "..") != 0;
}

static bool parse_number(const char *text, void *field)
{
    const char *rest = take_number(text, field);
    return rest && !*rest && *(double *)field <= LARGEST_NUMBER;
}

static bool parse_size(const char *text, void *field)
{
    uint64_t size;
    if (!size_parse(text, &size) || size < SMALLEST_CACHE || size > SIZE_MAX >> 1)
        return false;
    *(size_t *)field = size;
    return true;
}

static bool parse_quiet(const char *text, void *field)
{
    int64_t *quiet = field;
    bool on;
    double seconds;
    if (parse_switch(text, &on))
        *quiet = on ? STORE_DEFAULT_QUIET : 0;
    else if (parse_number(text, &seconds))
        *quiet = (int64_t)(seconds * SECOND);
    else if (duration_parse(text, quiet) < 0 || *quiet > (int64_t)LARGEST_NUMBER * SECOND)
        return false;
    return true;
}

static const struct value_type as_set = {parse_set, sizeof(bool), "no value"};
static const struct value_type as_clear = {parse_clear, sizeof(bool), "no value"};
static const struct value_type as_switch = {parse_switch, sizeof(bool), "on or off"};
static const struct value_type as_name = {parse_name, sizeof(struct name),
                                          "the name of a save, with no slash"};
static const struct value_type as_number = {parse_number, sizeof(double),
                                            "a number from 0 to 1000000000"};
static const struct value_type as_size = {parse_size, sizeof(size_t),
                                          "a size of 1M or more, such as 64M or 2G"};
static const struct value_type as_quiet = {parse_quiet, sizeof(int64_t),
                                           "off or a number of seconds"};

struct known_option {
    const char *name;
    const struct value_type *type;
    size_t field;
    struct mount_option_help help; /* those with none come last */
};

#define FIELD(member) offsetof(struct mount_options, member)

/* clang-format off */
static const struct known_option known[] = {
    {"allow_other", &as_set, FIELD(allow_other),
     {"allow_other", "let other users in, as far as the file modes allow"}},
    {"ro", &as_set, FIELD(read_only),
     {"ro", "mount read-only"}},
    {"show_checkpoints", &as_set, FIELD(show_checkpoints),
     {"show_checkpoints", "list .checkpoints in each save"}},
    {"save", &as_name, FIELD(save),
     {"save=NAME", "mount this one save as DIR"}},
    {"inode32", &as_set, FIELD(inode32),
     {"inode32", "inode numbers for 32-bit games; they change with each mount"}},
    {"cache", &as_size, FIELD(cache),
     {"cache=SIZE", "memory for decoded and unwritten data (256M)"}},
    {"auto", &as_quiet, FIELD(quiet),
     {"auto=off|SECONDS", "checkpoint a changed save after this long a rest (2)"}},
    {"prefetch", &as_switch, FIELD(prefetch),
     {"prefetch=on|off", "load the neighbours of the player's area ahead of time (on)"}},
    {"juice_wp", &as_number, FIELD(juice.wp),
     {"juice_wp=N", "weight of nearness to the player (1)"}},
    {"juice_j0", &as_number, FIELD(juice.j0),
     {"juice_j0=N", "nearness of the player's own area (100)"}},
    {"juice_lambda", &as_number, FIELD(juice.lambda),
     {"juice_lambda=N", "how fast nearness falls with each step (0.5)"}},
    {"juice_wl", &as_number, FIELD(juice.wl),
     {"juice_wl=N", "weight of lingering after a visit (1)"}},
    {"juice_l", &as_number, FIELD(juice.l),
     {"juice_l=N", "twice the lingering of an area just left (40)"}},
    {"juice_k", &as_number, FIELD(juice.k),
     {"juice_k=N", "how fast lingering falls with each second (0.01)"}},
    {"juice_threshold", &as_number, FIELD(juice.threshold),
     {"juice_threshold=N", "unload an area whose juice is below this (1)"}},
    {"juice_half_life", &as_number, FIELD(juice.half_life),
     {"juice_half_life=N", "seconds in which an area's recency halves (600)"}},
    {"fuse_optional", &as_set, FIELD(fuse_optional),
     {"fuse_optional", "where FUSE is absent or refused, run with no mount"}},
    {"take_over", &as_set, FIELD(take_over),
     {"take_over", "replace the store's daemon, waiting in the background while a game needs it"}},
    {"debug", &as_set, FIELD(debug),
     {"debug", "log every request"}},
    {"on_demand", &as_set, FIELD(on_demand), {0}},
    {"rw", &as_clear, FIELD(read_only), {0}},
    {"noexec", &as_set, FIELD(no_exec), {0}},
    {"exec", &as_clear, FIELD(no_exec), {0}},
    {"sync", &as_set, FIELD(synchronous), {0}},
    {"async", &as_clear, FIELD(synchronous), {0}},
    {"dirsync", &as_set, FIELD(synchronous_directories), {0}},
};

/* mount(8) and fstab pass these on. They are for mount itself, or ask for what is fixed here. */
static const char *const ignored[] = {
    "defaults", "default_permissions", "noauto", "nofail", "_netdev", "comment",
    "user", "users", "nouser", "owner", "group",
    "dev", "nodev", "suid", "nosuid",
    "atime", "noatime", "diratime", "nodiratime", "relatime", "norelatime",
    "strictatime", "nostrictatime", "lazytime", "nolazytime",
    "iversion", "noiversion", "nomand", "silent", "loud",
};
/* clang-format on */

const struct mount_option_help *mount_option_help(unsigned index)
{
    return index < COUNT_OF(known) && known[index].help.usage ? &known[index].help : NULL;
}

static bool is_ignored(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (strcmp(name, ignored[i]) == 0)
            return true;
    return !*name || strncasecmp(name, "x-", 2) == 0;
}

static int refuse_unknown(const char *name, struct fault *fault)
{
    if (strcmp(name, "auto_unmount") == 0)
        return fail(fault, -EINVAL,
                    "the mount option 'auto_unmount' is not offered: after a crash a game would "
                    "save into the bare directory unnoticed; leave it out");
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        suggestion_consider(&suggestion, known[i].name);
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        suggestion_consider(&suggestion, ignored[i]);
    if (suggestion.best)
        return fail(fault, -EINVAL, "unknown mount option '%s'; did you mean '%s'?", name,
                    suggestion.best);
    return fail(fault, -EINVAL, "unknown mount option '%s'; 'tractfs mount --help' lists them",
                name);
}

static int apply(char *option, struct mount_options *options, struct fault *fault)
{
    /* People put a space after a comma. */
    char *value = option + strspn(option, " \t");
    const char *name = strsep(&value, "=");
    /* A bare "auto" is fstab's word, and must not undo an auto=off beside it. */
    if (is_ignored(name) || (!value && strcmp(name, "auto") == 0))
        return 0;
    for (const struct known_option *row = known; row < known + COUNT_OF(known); row++) {
        if (strcmp(name, row->name) != 0)
            continue;
        if (row->type->parse(value, (char *)options + row->field))
            return 0;
        return fail(fault, -EINVAL, "bad mount option '%s%s%s': %s takes %s", name,
                    value ? "=" : "", value ? value : "", name, row->type->expected);
    }
    return refuse_unknown(name, fault);
}

/* Cuts the first option off the list and unescapes it, in place. */
static char *take_option(char **list)
{
    char *option = *list, *in = option, *out = option;
    for (; *in && *in != ','; in++) {
        if (*in == '\\' && in[1])
            in++;
        *out++ = *in;
    }
    *list = *in ? in + 1 : NULL;
    *out = '\0';
    return option;
}

static int apply_all(const char *text, struct mount_options *options, struct fault *fault)
{
    AUTO_FREE char *copy = strdup(text ? text : "");
    if (!copy)
        return fail(fault, -ENOMEM, "cannot read the mount options: %s", strerror(ENOMEM));
    /* A script with CRLF line ends leaves this on its last word. */
    size_t length = strlen(copy);
    if (length > 1 && copy[length - 1] == '\r' && copy[length - 2] != '\\')
        copy[length - 1] = '\0';
    for (char *rest = copy; rest;)
        TRY(apply(take_option(&rest), options, fault));
    return 0;
}

int mount_options_parse(const char *text, struct mount_options *options, struct fault *fault)
{
    *options = (struct mount_options){
        .prefetch = true,
        .cache = STORE_DEFAULT_CACHE,
        .quiet = STORE_DEFAULT_QUIET,
        .juice = juice_defaults,
    };
    return apply_all(text, options, fault);
}

int mount_options_parse_further(const char *text, const struct mount_options *first,
                                struct mount_options *options, struct fault *fault)
{
    const size_t shared = FIELD(read_only);
    *options = *first;
    memset(options, 0, shared);
    TRY(apply_all(text, options, fault));
    for (const struct known_option *row = known; row < known + COUNT_OF(known); row++)
        if (row->field >= shared && memcmp((const char *)options + row->field,
                                           (const char *)first + row->field, row->type->size) != 0)
            return fail(fault, -EINVAL,
                        "the option '%s' holds for all the mounts of a store, and this one is "
                        "already mounted with another value; leave it out, or unmount the others",
                        row->name);
    return 0;
}
