#include "fs/tracking/roots.h"

#include <string.h>

#include "fs/system/paths.h"
#include "fs/tracking/places.h"

/* Each name in a directory is tried against each of its globs. */
#define PATHS_MAX 1000

/* Of a glob of a root that lies `below` the other's base. A wildcard stands for itself here, which
 * finds a glob that a wider one covers. */
static enum reach reach_of_glob(const struct root *outer, const char *below, const char *glob)
{
    char name[PATH_MAX];
    char path[PATH_MAX];
    if (path_join(path, below, glob_unquote(glob, name) ? name : glob) < 0)
        return REACH_NONE;
    return texts_have(&outer->globs, path) ? REACH_INSIDE : globs_reach(&outer->globs, path);
}

static bool reaches_into(const struct root *outer, const struct root *inner)
{
    const char *below = path_below(inner->base, outer->base);
    if (!below)
        return false;
    if (!inner->globs.count)
        return globs_reach(&outer->globs, below) != REACH_NONE;
    for (size_t i = 0; i < inner->globs.count; i++)
        if (reach_of_glob(outer, below, inner->globs.items[i]) != REACH_NONE)
            return true;
    return false;
}

bool roots_overlap(const struct root *a, const struct root *b)
{
    return reaches_into(a, b) || reaches_into(b, a);
}

bool root_has_files(const struct root *root)
{
    AUTO_TEXTS struct texts names = {0};
    texts_add_names(&names, root->base);
    for (size_t i = 0; i < names.count; i++)
        if (globs_reach(&root->globs, names.items[i]) != REACH_NONE)
            return true;
    return false;
}

/* One path as it was given. */
struct given_path {
    char base[PATH_MAX];
    char glob[PATH_MAX]; /* or empty */
};

static int check_base(const char *given, const char *base, struct fault *fault)
{
    char own[PATH_MAX];
    TRY(default_path("", own, fault));
    if (mount_table_find_holder(base, &(struct mount_entry){0}) == 0 || path_below(base, own))
        return fail(fault, -EINVAL,
                    "%s is adopted, or is tractfs's own; only plain files can be tracked, and "
                    "'tractfs eject' makes an adopted directory plain again",
                    given);
    return 0;
}

static int parse_path(const char *given, const struct connection *connection, struct store *store,
                      struct given_path *parsed, struct fault *fault)
{
    char literal[PATH_MAX];
    int error = given[0] == '/' ? glob_split_typed(given, literal, parsed->glob) : -EINVAL;
    if (!error)
        error = path_resolve(literal, parsed->base, NULL);
    if (error)
        return fail(fault, error, "cannot track %.800s: %s", given, strerror(-error));
    TRY(check_base(given, parsed->base, fault));
    if (strstr(parsed->glob, "/../") || strstr(parsed->glob, "/./"))
        return fail(fault, -EINVAL, "%s has '.' or '..' after a wildcard; leave that out", given);
    if (parsed->glob[0])
        return 0;
    if (strcmp(parsed->base, "/") == 0)
        return fail(fault, -EINVAL, "%s is the whole system; give a game's saves", given);

    struct stat status;
    const char *name = basename(parsed->base);
    bool is_file = false;
    if (stat(parsed->base, &status) == 0) {
        is_file = S_ISREG(status.st_mode);
        if (!is_file && !S_ISDIR(status.st_mode))
            return fail(fault, -EINVAL, "%s is neither a directory nor a regular file", given);
    } else if (errno != ENOENT) {
        return fail(fault, -EACCES, "cannot track %s: %s", given, strerror(errno));
    } else if (store) {
        is_file = places_have_single_file(store, connection->save.text, name);
    }
    if (is_file) {
        TRY(glob_quote(name, parsed->glob));
        path_ascend(parsed->base);
    }
    return 0;
}

/* The path lies in the root's base. */
static int widen(struct connection *connection, struct root *root, const struct given_path *parsed)
{
    char quoted[PATH_MAX];
    char glob[PATH_MAX];
    const char *below = path_below(parsed->base, root->base);
    bool is_covered = parsed->glob[0] ? reach_of_glob(root, below, parsed->glob) == REACH_INSIDE
                                      : globs_reach(&root->globs, below) == REACH_INSIDE;
    if (is_covered)
        return 0;
    connection->changed = true;
    TRY(glob_quote(below, quoted));
    TRY(path_join(glob, quoted, parsed->glob));
    if (glob[0])
        return texts_add(&root->globs, glob);
    texts_free(&root->globs);
    return 0;
}

static int add_path(struct connection *connection, struct given_path *parsed, struct fault *fault)
{
    char *glob = parsed->glob;
    struct root wanted = {.base = parsed->base, .globs = {&glob, glob[0] != '\0'}};
    struct root *home = NULL;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        if (strcmp(root->base, wanted.base) == 0 || reaches_into(root, &wanted))
            home = root;
        else if (reaches_into(&wanted, root))
            return fail(
                fault, -EEXIST,
                "%s holds %s, which is tracked already; run 'tractfs untrack' on that first",
                wanted.base, root->base);
    }
    if (home)
        return widen(connection, home, parsed);
    int error = connection_add_root(connection, parsed->base, "");
    if (error == -E2BIG)
        return fail(fault, error, "a save can have files in at most %d directories", ROOTS_MAX);
    TRY(error);
    return glob[0] ? texts_add(&connection->roots[connection->root_count - 1].globs, glob) : 0;
}

/* A directory comes before what is in it, and its globs before the directories in it. */
static int order_paths(const void *left, const void *right)
{
    const struct given_path *a = left;
    const struct given_path *b = right;
    int order = strcmp(a->base, b->base);
    return order ? order : strcmp(a->glob, b->glob);
}

int roots_add_paths(struct connection *connection, const struct texts *paths, struct store *store,
                    struct fault *fault)
{
    if (paths->count > PATHS_MAX)
        return fail(fault, -E2BIG,
                    "that is more than %d paths; give their directory, or put the glob in quotes",
                    PATHS_MAX);
    AUTO_FREE struct given_path *parsed_paths = calloc(paths->count, sizeof *parsed_paths);
    if (!parsed_paths)
        return -ENOMEM;
    for (size_t i = 0; i < paths->count; i++)
        TRY(parse_path(paths->items[i], connection, store, &parsed_paths[i], fault));
    qsort(parsed_paths, paths->count, sizeof *parsed_paths, order_paths);
    for (size_t i = 0; i < paths->count; i++)
        TRY(add_path(connection, &parsed_paths[i], fault));
    return 0;
}
