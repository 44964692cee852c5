#include "fs/games/matching.h"

#include <ctype.h>
#include <linux/limits.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/bytes.h"
#include "fs/text/globs.h"

/* How many directories one glob may look in, which also ends a circle of links. */
#define STEPS_MAX 5000

struct listing {
    char *path; /* first, for order_strings */
    struct texts names;
};

struct search {
    struct listings *listings;
    unsigned flags; /* MATCH_ANY_CASE, or none */
    unsigned steps;
    match_visitor *visit;
    void *context;
};

static void free_listing(void *item)
{
    struct listing *listing = item;
    texts_free(&listing->names);
    free(listing->path);
    free(listing);
}

void listings_free(struct listings *listings)
{
    tdestroy(listings->tree, free_listing);
    listings->tree = NULL;
}

/* What cannot be listed is empty. */
static int read_names(const char *path, struct texts *names)
{
    int error = texts_add_names(names, path[0] ? path : "/");
    texts_sort(names);
    return error == -ENOMEM ? error : 0;
}

static int list(struct listings *listings, const char *path, const struct texts **names)
{
    struct listing **known = tfind(&path, &listings->tree, order_strings);
    if (known) {
        *names = &(*known)->names;
        return 0;
    }
    struct listing *listing = calloc(1, sizeof *listing);
    if (!listing)
        return -ENOMEM;
    listing->path = strdup(path);
    if (!listing->path || !tsearch(listing, &listings->tree, order_strings)) {
        free_listing(listing);
        return -ENOMEM;
    }
    *names = &listing->names;
    return read_names(path, &listing->names);
}

/* "*.sav" gives "*.[sS][aA][vV]". What is in brackets already stays. */
static void spell_both_cases(const char *glob, char *both)
{
    bool in_brackets = false;
    for (; *glob; glob++) {
        unsigned char letter = *glob;
        if (letter == '[' || letter == ']')
            in_brackets = letter == '[';
        if (isalpha(letter) && !in_brackets)
            both += sprintf(both, "[%c%c]", tolower(letter), toupper(letter));
        else
            *both++ = *glob;
    }
    *both = '\0';
}

static int match_last(struct search *search, const char *directory, const char *glob)
{
    const struct texts *names;
    bool any_exactly = false, any_in_other_case = false;
    TRY(list(search->listings, directory, &names));
    for (size_t i = 0; i < names->count; i++) {
        if (glob_matches_name(glob, names->items[i], 0))
            any_exactly = true;
        else if (search->flags && glob_matches_name(glob, names->items[i], search->flags))
            any_in_other_case = true;
    }
    char both[4 * NAME_MAX + 1];
    spell_both_cases(glob, both);
    struct match match = {directory, any_in_other_case ? both : glob};
    return any_exactly || any_in_other_case ? search->visit(search->context, &match) : 0;
}

static int descend(struct search *search, const char *directory, const char *glob);

static int enter(struct search *search, const char *directory, const char *name, const char *rest)
{
    AUTO_FREE char *path = malloc(strlen(directory) + strlen(name) + 2);
    if (!path)
        return -ENOMEM;
    stpcpy(stpcpy(stpcpy(path, directory), "/"), name);
    return descend(search, path, rest);
}

static int note_match(void *context, const struct match *match)
{
    (void)match;
    *(bool *)context = true;
    return 0;
}

/* Stops at the first match. The search's context is the flag that note_match sets. */
static int probe_all_depths(struct search *probe, const char *directory, const char *rest)
{
    const struct texts *names;
    const bool *found = probe->context;
    TRY(descend(probe, directory, rest));
    TRY(list(probe->listings, directory, &names));
    for (size_t i = 0; i < names->count && !*found && probe->steps < STEPS_MAX; i++) {
        AUTO_FREE char *path = NULL;
        struct stat status;
        if (asprintf(&path, "%s/%s", directory, names->items[i]) < 0)
            return -ENOMEM;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            TRY(probe_all_depths(probe, path, rest));
    }
    return 0;
}

static int match_all_depths(struct search *search, const char *directory, const char *rest)
{
    bool found = false;
    struct search probe = {search->listings, search->flags, search->steps, note_match, &found};
    TRY(probe_all_depths(&probe, directory, rest));
    search->steps = probe.steps;
    return found ? search->visit(search->context, &(struct match){directory, NULL}) : 0;
}

static int enter_parent(struct search *search, const char *directory, const char *rest)
{
    const char *slash = strrchr(directory, '/');
    AUTO_FREE char *parent = strndup(directory, slash ? slash - directory : 0);
    return parent ? descend(search, parent, rest) : -ENOMEM;
}

static int enter_named(struct search *search, const char *directory, const char *name,
                       const char *rest)
{
    if (strcmp(name, ".") == 0)
        return descend(search, directory, rest);
    if (strcmp(name, "..") == 0)
        return enter_parent(search, directory, rest);
    const struct texts *names;
    TRY(list(search->listings, directory, &names));
    /* A directory that may be entered but not listed, as /home sometimes is. */
    if (!names->count)
        return rest[0] ? enter(search, directory, name, rest) : 0;
    if (bsearch(&name, names->items, names->count, sizeof name, order_strings))
        return enter(search, directory, name, rest);
    for (size_t i = 0; search->flags && i < names->count; i++)
        if (strcasecmp(names->items[i], name) == 0)
            return enter(search, directory, names->items[i], rest);
    return 0;
}

/* `glob` is the part that is left to match below the directory, which is "" for the root. */
static int descend(struct search *search, const char *directory, const char *glob)
{
    glob += strspn(glob, "/");
    if (!glob[0])
        return search->visit(search->context, &(struct match){directory, NULL});
    size_t length = strcspn(glob, "/");
    if (++search->steps > STEPS_MAX || length > NAME_MAX)
        return 0;
    const char *rest = glob + length;
    char name[NAME_MAX + 1], plain[PATH_MAX];
    memcpy(name, glob, length);
    name[length] = '\0';
    if (strcmp(name, "**") == 0)
        return match_all_depths(search, directory, rest);
    if (glob_unquote(name, plain))
        return enter_named(search, directory, plain, rest);
    /* Brackets in a game's name are seldom meant as a wildcard. */
    if (!strpbrk(name, "*?"))
        TRY(enter_named(search, directory, name, rest));
    if (!rest[0])
        return match_last(search, directory, name);
    const struct texts *names;
    TRY(list(search->listings, directory, &names));
    for (size_t i = 0; i < names->count; i++)
        if (glob_matches_name(name, names->items[i], search->flags))
            TRY(enter(search, directory, names->items[i], rest));
    return 0;
}

int listings_match(struct listings *listings, const char *glob, bool ignores_case,
                   match_visitor *visit, void *context)
{
    struct search search = {listings, ignores_case ? MATCH_ANY_CASE : 0, 0, visit, context};
    return descend(&search, "", glob);
}
