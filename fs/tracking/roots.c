#include "fs/tracking/roots.h"

#include <glob.h>
#include <string.h>

#include "fs/system/paths.h"
#include "fs/tracking/places.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/stamps.h"

bool path_is_ours(const char *path)
{
    char own[PATH_MAX];
    return mount_table_find_holder(path, &(struct mount_entry){0}) == 0 ||
           (default_path("", own, NULL) == 0 && path_is_within(path, own));
}

int roots_refuse_too_many(struct fault *fault)
{
    return fail(fault, -E2BIG, "a save can have files in at most %d directories", ROOTS_MAX);
}

static bool matches_as_glob(const char *typed)
{
    glob_t found;
    bool matches = glob(typed, GLOB_NOSORT | GLOB_PERIOD, NULL, &found) == 0;
    globfree(&found);
    return matches;
}

static bool has_glob(const struct layout *layout, const char *glob)
{
    for (size_t i = 0; i < layout->roots.count; i++)
        if (texts_have(&layout->roots.items[i].globs, glob))
            return true;
    return false;
}

static int split_typed(const char *typed, const struct layout *layout, struct pattern *path)
{
    char start[PATH_MAX], rest[PATH_MAX];
    TRY(typed[0] == '/' ? glob_split_typed(typed, path->start, path->rest) : -EINVAL);
    /* The brackets that are in doubt are those below what exists. */
    memcpy(start, path->start, PATH_MAX);
    while (access(start, F_OK) < 0 && path_ascend(start))
        continue;
    const char *absent = path_below(typed, start);
    char whole[PATH_MAX];
    if (!absent || !strchr(absent, '[') || glob_join(whole, start, absent) < 0 ||
        glob_split(whole, start, rest) < 0)
        return 0;
    if (layout->exists ? has_glob(layout, rest) : matches_as_glob(whole)) {
        memcpy(path->start, start, PATH_MAX);
        memcpy(path->rest, rest, PATH_MAX);
    }
    return 0;
}

static int read_path(const char *typed, const struct layout *layout, struct pattern *path,
                     struct fault *fault)
{
    struct stat status;
    int error = split_typed(typed, layout, path);
    if (!error)
        error = pattern_complete(path);
    if (error)
        return fail(fault, error, "cannot track %.800s: %s", typed, strerror(-error));
    if (path_is_ours(path->resolved))
        return fail(fault, -EINVAL,
                    "%s is adopted, or is tractfs's own; only plain files can be tracked, and "
                    "'tractfs eject' makes an adopted directory plain again",
                    typed);
    if (glob_climbs(path->rest))
        return fail(fault, -EINVAL, "%s has '.' or '..' after a wildcard; leave that out", typed);
    if (path->rest[0])
        return 0;
    if (strcmp(path->resolved, "/") == 0)
        return fail(fault, -EINVAL, "%s is the whole system; give a game's saves", typed);
    if (stat(path->resolved, &status) < 0)
        return errno == ENOENT
                   ? 0
                   : fail(fault, -EACCES, "cannot track %s: %s", typed, strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return fail(fault, -EINVAL, "%s is neither a directory nor a regular file", typed);
    return 0;
}

int roots_read_paths(const struct texts *typed, struct store *store, const char *save,
                     struct patterns *paths, struct fault *fault)
{
    AUTO_LAYOUT struct layout layout = {0};
    if (typed->count > PATHS_MAX)
        return fail(fault, -E2BIG,
                    "that is more than %d paths; give their directory, or put the glob in quotes",
                    PATHS_MAX);
    if (store && save)
        TRY(layout_read(store, save, NULL, &layout));
    for (size_t i = 0; i < typed->count; i++) {
        struct pattern path = {0};
        TRY(read_path(typed->items[i], &layout, &path, fault));
        TRY(ARRAY_ADD(paths, &path));
    }
    return 0;
}

/* One path as a root of its own. */
struct given_path {
    char base[PATH_MAX];
    char key[PATH_MAX];
    char glob[PATH_MAX]; /* or empty */
};

static int locate(const struct pattern *path, const struct connection *connection,
                  struct store *store, struct given_path *given)
{
    struct stat status;
    const char *name = basename(path->resolved);
    memcpy(given->base, path->resolved, PATH_MAX);
    memcpy(given->key, path->key, PATH_MAX);
    memcpy(given->glob, path->rest, PATH_MAX);
    if (path->rest[0])
        return 0;
    bool is_file = stat(path->resolved, &status) == 0
                       ? !S_ISDIR(status.st_mode)
                       : store && places_have_single_file(store, connection->save.text, name);
    if (!is_file)
        return 0;
    path_ascend(given->base);
    path_ascend(given->key);
    return glob_quote(name, given->glob);
}

/* The path lies in the root's base. */
static int widen(struct connection *connection, struct root *root, const struct given_path *given,
                 struct fault *fault)
{
    char glob[PATH_MAX], name[PATH_MAX];
    TRY(glob_join(glob, path_below(given->base, root->base), given->glob));
    if (root_reach_of_glob(root, glob) == REACH_INSIDE)
        return 0;
    if (glob_unquote(glob, name) && root_leaves_out(root, name))
        return fail(fault, -EINVAL,
                    "%s/%s is left out of '%s'; to keep its history, track it under another name",
                    root->base, name, connection->save.text);
    return connection_take(connection, root->base, NULL, glob, &root);
}

/* `unplaced` is the set of awaited roots that the path is to take the place of. */
static int add_path(struct connection *connection, struct given_path *given, uint64_t unplaced,
                    struct fault *fault)
{
    char *glob = given->glob;
    struct root wanted = {.base = given->base, .globs = {&glob, glob[0] != '\0'}};
    struct root *home = NULL;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        bool is_home = strcmp(root->base, wanted.base) == 0 || root_reaches_into(root, &wanted);
        if (is_home && (!home || strlen(root->base) > strlen(home->base)))
            home = root;
    }
    for (size_t i = 0; i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        bool is_of_rule = root->is_awaited || (home && home->is_awaited);
        if (root != home && !is_of_rule && root_reaches_into(&wanted, root))
            return fail(
                fault, -EEXIST,
                "%s holds %s, which is tracked already; run 'tractfs untrack' on that first",
                wanted.base, root->base);
    }
    if (home && !(unplaced & root_bit(home - connection->roots)))
        return widen(connection, home, given, fault);
    int error = connection_take(connection, given->base, given->key, glob, &home);
    TRY(error == -E2BIG ? roots_refuse_too_many(fault) : error);
    home->is_awaited = false;
    free(TAKE(home->place));
    return 0;
}

/* A directory comes before what is in it, and its globs before the directories in it. */
static int order_paths(const void *left, const void *right)
{
    const struct given_path *a = left;
    const struct given_path *b = right;
    int order = strcmp(a->base, b->base);
    return order ? order : strcmp(a->glob, b->glob);
}

int roots_add_paths(struct connection *connection, const struct patterns *paths, bool is_named,
                    struct store *store, struct fault *fault)
{
    AUTO_FREE struct given_path *given = calloc(paths->count + 1, sizeof *given);
    if (!given)
        return -ENOMEM;
    for (size_t i = 0; i < paths->count; i++)
        TRY(locate(&paths->items[i], connection, store, &given[i]));
    uint64_t unplaced = 0;
    for (size_t i = 0; is_named && i < connection->root_count; i++) {
        const struct root *root = &connection->roots[i];
        if (root->is_awaited && !status_in_save(store, connection->save.text, root->place).st_mode)
            unplaced |= root_bit(i);
    }
    qsort(given, paths->count, sizeof *given, order_paths);
    for (size_t i = 0; i < paths->count; i++)
        TRY(add_path(connection, &given[i], unplaced, fault));
    return reach_prepare(connection);
}
