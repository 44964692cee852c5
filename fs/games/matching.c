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
/* How far below a "**" new names are awaited. It may stand for a whole installed game. */
#define AWAITED_DEPTH 2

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
    texts_free(&listings->awaited);
}

void listings_keep_awaited(struct listings *listings, size_t count)
{
    while (listings->awaited.count > count)
        free(listings->awaited.items[--listings->awaited.count]);
}

static int await_name(struct listings *listings, const char *directory, const char *glob)
{
    char path[PATH_MAX];
    return path_join(path, directory, glob) == 0 && directory[0]
               ? texts_add(&listings->awaited, path)
               : 0;
}

static int read_names(const char *path, struct texts *names)
{
    int error = texts_add_names(names, path[0] ? path : "/");
    texts_sort(names);
    return error == -ENOMEM ? error : 0;
}

int listings_names(struct listings *listings, const char *path, const struct texts **names)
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
    TRY(listings_names(search->listings, directory, &names));
    for (size_t i = 0; i < names->count; i++) {
        if (glob_matches_name(glob, names->items[i], 0))
            any_exactly = true;
        else if (search->flags && glob_matches_name(glob, names->items[i], search->flags))
            any_in_other_case = true;
    }
    char both[4 * GLOB_PART_SIZE];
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
static int probe_all_depths(struct search *probe, const char *directory, const char *rest,
                            unsigned depth)
{
    const struct texts *names;
    const bool *found = probe->context;
    size_t awaited = probe->listings->awaited.count;
    TRY(await_name(probe->listings, directory, "*"));
    TRY(descend(probe, directory, rest));
    TRY(listings_names(probe->listings, directory, &names));
    for (size_t i = 0; i < names->count && !*found && probe->steps < STEPS_MAX; i++) {
        AUTO_FREE char *path = NULL;
        struct stat status;
        if (asprintf(&path, "%s/%s", directory, names->items[i]) < 0)
            return -ENOMEM;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            TRY(probe_all_depths(probe, path, rest, depth + 1));
    }
    if (depth > AWAITED_DEPTH)
        listings_keep_awaited(probe->listings, awaited);
    return 0;
}

/* The glob starts with "**". */
static int match_all_depths(struct search *search, const char *directory, const char *glob)
{
    const char *rest = glob + strlen("**");
    bool found = false;
    struct search probe = {search->listings, search->flags, search->steps, note_match, &found};
    TRY(probe_all_depths(&probe, directory, rest, 0));
    search->steps = probe.steps;
    bool takes_all = !rest[strspn(rest, "/*")];
    struct match match = {directory, takes_all ? NULL : glob};
    return found ? search->visit(search->context, &match) : 0;
}

static int enter_named(struct search *search, const char *directory, const char *name,
                       const char *rest)
{
    const struct texts *names;
    char quoted[PATH_MAX];
    TRY(listings_names(search->listings, directory, &names));
    /* A directory that may be entered but not listed, as /home sometimes is. */
    if (!names->count && rest[0] && access(directory, R_OK) < 0 && errno == EACCES)
        return enter(search, directory, name, rest);
    if (names->count && bsearch(&name, names->items, names->count, sizeof name, order_strings))
        return enter(search, directory, name, rest);
    for (size_t i = 0; search->flags && i < names->count; i++)
        if (strcasecmp(names->items[i], name) == 0)
            return enter(search, directory, names->items[i], rest);
    return glob_quote(name, quoted) == 0 ? await_name(search->listings, directory, quoted) : 0;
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
        return match_all_depths(search, directory, glob);
    if (glob_unquote(name, plain))
        return enter_named(search, directory, plain, rest);
    TRY(await_name(search->listings, directory, name));
    if (!rest[0])
        return match_last(search, directory, name);
    const struct texts *names;
    TRY(listings_names(search->listings, directory, &names));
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

int listings_have(struct listings *listings, const char *glob, bool ignores_case, bool *has)
{
    *has = false;
    return listings_match(listings, glob, ignores_case, note_match, has);
}

struct expansion {
    struct listings *listings;
    struct texts *paths;
};

static int add_expanded(void *context, const struct match *match)
{
    const struct expansion *expansion = context;
    const struct texts *names;
    char path[PATH_MAX];
    if (!match->last)
        return texts_add(expansion->paths, match->path);
    TRY(listings_names(expansion->listings, match->path, &names));
    for (size_t i = 0; i < names->count; i++)
        if (glob_matches_name(match->last, names->items[i], 0) &&
            path_join(path, match->path, names->items[i]) == 0)
            TRY(texts_add(expansion->paths, path));
    return 0;
}

int listings_expand_glob(struct listings *listings, const char *glob, bool ignores_case,
                         struct texts *paths)
{
    return listings_match(listings, glob, ignores_case, add_expanded,
                          &(struct expansion){listings, paths});
}

int listings_expand(struct listings *listings, const char *directory, const char *glob,
                    struct texts *paths)
{
    char whole[PATH_MAX];
    if (directory[0] != '/' || glob_join(whole, directory, glob) < 0)
        return 0;
    return listings_expand_glob(listings, whole, false, paths);
}
