#include "fs/tracking/rules.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"
#include "fs/system/paths.h"
#include "fs/tracking/reach.h"
#include "fs/tracking/roots.h"

/* A directory comes before what is in it. */
static int order_patterns(const void *left, const void *right)
{
    const struct pattern *a = left;
    const struct pattern *b = right;
    int order = strcmp(a->start, b->start);
    return order ? order : strcmp(a->rest, b->rest);
}

/* It cannot if a file stands where it wants a directory. */
static bool can_match(const struct pattern *pattern)
{
    struct stat status;
    if (glob_climbs(pattern->rest) || path_is_ours(pattern->resolved))
        return false;
    if (stat(pattern->start, &status) < 0)
        return errno != ENOTDIR;
    return S_ISDIR(status.st_mode) || !pattern->rest[0];
}

int rule_list_patterns(const struct rule *rule, struct patterns *patterns, struct fault *fault)
{
    if (rule_count(rule) > PATHS_MAX)
        return fail(fault, -E2BIG, "the game has more than %d patterns", PATHS_MAX);
    for (size_t i = 0; i < rule_count(rule); i++) {
        struct pattern pattern;
        bool any_case;
        const char *glob = rule_pattern(rule, i, &any_case);
        if (pattern_of_glob(glob, any_case, &pattern) == 0 && can_match(&pattern))
            TRY(ARRAY_ADD(patterns, &pattern));
    }
    ARRAY_SORT(patterns, order_patterns);
    return 0;
}

/* Whether the directory above has the key above, which it has not where a placeholder begins. */
static bool may_ascend(const char *path, const char *key)
{
    char above[PATH_MAX];
    struct portable_path portable;
    snprintf(above, sizeof above, "%s", path);
    if (!path_ascend(above) || strcmp(above, "/") == 0)
        return false;
    portable_path_of(above, &portable);
    return path_is_within(key, portable.text);
}

/* Gives the pattern a root of its own. What does not exist yet may become a file or a directory, so
 * it is a glob in its parent; or, if the game may spell it in any way, in the nearest that exists.
 */
static int locate_alone(const struct pattern *pattern, struct location *location,
                        char key[PATH_MAX])
{
    struct stat status;
    char base[PATH_MAX];
    memcpy(key, pattern->key, PATH_MAX);
    if (stat(pattern->start, &status) == 0 && !S_ISDIR(status.st_mode)) {
        memcpy(location->base, pattern->resolved, PATH_MAX);
        path_ascend(location->base);
        path_ascend(key);
        return glob_quote(basename(pattern->resolved), location->glob);
    }
    memcpy(base, pattern->start, PATH_MAX);
    bool ascends = pattern->any_case || !pattern->rest[0];
    while (ascends && access(base, F_OK) < 0 && may_ascend(base, key)) {
        path_ascend(base);
        path_ascend(key);
        ascends = pattern->any_case;
    }
    TRY(path_resolve(base, location->base, NULL));
    return glob_join(location->glob, path_below(pattern->start, base), pattern->rest);
}

/* How far the root takes the pattern, which it gives as a glob in the root. */
static enum reach reach_in(const struct root *root, const struct pattern *pattern,
                           char glob[PATH_MAX])
{
    const char *starts[] = {pattern->start, pattern->resolved};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        const char *below = pattern->any_case ? path_below_in_any_case(starts[i], root->base)
                                              : path_below(starts[i], root->base);
        enum reach reach = below && glob_join(glob, below, pattern->rest) == 0
                               ? root_reach_of_glob(root, glob)
                               : REACH_NONE;
        if (reach != REACH_NONE)
            return reach;
    }
    return REACH_NONE;
}

/* The root whose globs take most of the pattern, whatever it leaves out; or NULL. */
static struct root *find_home(struct connection *connection, const struct pattern *pattern,
                              enum reach *best, char best_glob[PATH_MAX])
{
    struct root *home = NULL;
    *best = REACH_NONE;
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        struct root bare = {.base = root->base, .globs = root->globs, .any_case = root->any_case};
        char glob[PATH_MAX];
        enum reach reach = reach_in(&bare, pattern, glob);
        if (reach <= *best)
            continue;
        home = root;
        *best = reach;
        memcpy(best_glob, glob, PATH_MAX);
    }
    return home;
}

static bool takes_all_of(const struct connection *connection, const struct pattern *pattern)
{
    char glob[PATH_MAX];
    for (size_t i = 0; i < connection->root_count; i++)
        if (reach_in(&connection->roots[i], pattern, glob) == REACH_INSIDE)
            return true;
    return false;
}

/* The other saves that have any files where the rule looks. */
struct neighbours {
    struct connection *items;
    size_t count;
};

static void neighbours_free(struct neighbours *neighbours)
{
    for (size_t i = 0; i < neighbours->count; i++)
        connection_free(&neighbours->items[i]);
    free(neighbours->items);
}

static int find_neighbours(const struct patterns *patterns, const struct texts *saves,
                           struct neighbours *neighbours)
{
    for (size_t i = 0; i < saves->count; i++) {
        AUTO_CONNECTION struct connection other = {0};
        bool is_near = false;
        if (connection_read(saves->items[i], &other) < 0)
            continue;
        for (size_t j = 0; j < other.root_count && !is_near; j++)
            is_near = patterns_touch(patterns, &other.roots[j]);
        if (!is_near)
            continue;
        TRY(ARRAY_ADD(neighbours, &other));
        other = (struct connection){0};
    }
    return 0;
}

/* Gives the root that has the pattern, or NULL if this save is not to have it. One that may match
 * some of a root's files joins that root, so that those files stay where they are in the save. */
static int add_pattern(struct connection *connection, const struct pattern *pattern,
                       const struct neighbours *neighbours, struct root **root)
{
    struct location location;
    char key[PATH_MAX];
    enum reach reach;
    struct root *home = find_home(connection, pattern, &reach, location.glob);
    *root = reach == REACH_INSIDE ? home : NULL;
    if (*root)
        return 0;
    for (size_t i = 0; i < neighbours->count; i++)
        if (takes_all_of(&neighbours->items[i], pattern))
            return 0;
    if (home)
        return connection_take(connection, home->base, NULL, location.glob, root);
    TRY(locate_alone(pattern, &location, key));
    bool is_new = !connection_root_at(connection, location.base);
    TRY(connection_take(connection, location.base, key, location.glob, root));
    (*root)->is_awaited |= is_new;
    return 0;
}

/* In doubt it is a save: a glob that would take in one of the root's own, or all that is in it, is
 * passed over. */
static int exclude(struct root *root, const char *absolute_glob, const struct patterns *patterns)
{
    char glob[PATH_MAX], whole[PATH_MAX];
    unsigned flags = root_match_flags(root);
    if (!glob_below(absolute_glob, root->base, flags, glob) || !glob[strspn(glob, "*./")])
        return 0;
    for (size_t i = 0; i < root->globs.count; i++)
        if (glob_reach(glob, root->globs.items[i], flags) == REACH_INSIDE)
            return 0;
    for (size_t i = 0; i < patterns->count; i++) {
        const struct pattern *pattern = &patterns->items[i];
        TRY(path_join(whole, pattern->resolved, pattern->rest[0] ? pattern->rest : "*"));
        if (glob_reach(absolute_glob, whole, flags) == REACH_INSIDE)
            return 0;
    }
    return texts_include(&root->excluded, glob);
}

/* The root's base is free of links, so the glob must be too. */
static int exclude_setting(struct root *root, const char *given, const struct patterns *patterns)
{
    struct pattern pattern;
    char glob[PATH_MAX];
    if (pattern_of_glob(given, root->any_case, &pattern) < 0 ||
        glob_join(glob, pattern.resolved, pattern.rest) < 0)
        return 0;
    return exclude(root, glob, patterns);
}

/* Whether the other has given way to the root already. If both did, nobody would keep the files. */
static bool has_ceded(const struct root *other, const struct root *root)
{
    for (size_t i = 0; i < root_glob_count(root); i++) {
        char path[PATH_MAX];
        if (path_join(path, root->base, root_glob(root, i)) == 0 && path_below(path, other->base) &&
            globs_match(&other->excluded, path_below(path, other->base), root_match_flags(other)))
            return true;
    }
    return false;
}

static int cede(struct root *root, const struct connection *neighbour)
{
    for (size_t i = 0; i < neighbour->root_count; i++) {
        const struct root *other = &neighbour->roots[i];
        if (!roots_overlap(root, other) || has_ceded(other, root))
            continue;
        for (size_t j = 0; j < root_glob_count(other); j++) {
            char glob[PATH_MAX];
            TRY(glob_join(glob, other->base, root_glob(other, j)));
            TRY(exclude(root, glob, &(struct patterns){0}));
        }
    }
    return 0;
}

static bool is_steams(const struct root *root)
{
    return strstr(root->base, "/steamapps/") != NULL;
}

/* Two installations can have one portable path, and then another machine could not tell which is
 * which. The one that came first keeps that key, or else Steam's; the other goes by its base. */
static int tell_twins_apart(struct connection *connection)
{
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        for (size_t j = 0; !root->place && j < connection->root_count; j++) {
            const struct root *other = &connection->roots[j];
            char key[PATH_MAX];
            TRY(root_portable(other, key));
            bool comes_first = is_steams(other) == is_steams(root) ? j < i : is_steams(other);
            if (j != i && (other->place || comes_first) && strcasecmp(key, root->key) == 0)
                TRY(text_replace(&root->key, root->base));
        }
    }
    return 0;
}

int rule_apply(struct connection *connection, const struct rule *rule,
               const struct patterns *patterns, const struct texts *others, struct fault *fault)
{
    AUTO(neighbours_free) struct neighbours neighbours = {0};
    TRY(find_neighbours(patterns, others, &neighbours));
    for (size_t i = 0; i < patterns->count; i++) {
        struct root *root;
        int error = add_pattern(connection, &patterns->items[i], &neighbours, &root);
        if (error == -E2BIG)
            return roots_refuse_too_many(fault);
        TRY(error);
        if (root)
            root->any_case |= patterns->items[i].any_case;
    }
    TRY(tell_twins_apart(connection));
    for (size_t i = 0; i < connection->root_count; i++) {
        struct root *root = &connection->roots[i];
        if (!patterns_touch(patterns, root))
            continue;
        texts_free(&root->excluded);
        for (size_t j = 0; j < rule->excluded.count; j++)
            TRY(exclude_setting(root, rule->excluded.items[j], patterns));
        for (size_t j = 0; j < neighbours.count; j++)
            TRY(cede(root, &neighbours.items[j]));
    }
    return reach_prepare(connection);
}
