#include "fs/tracking/patterns.h"

#include <stdio.h>
#include <string.h>

#include "fs/games/portable.h"
#include "fs/system/paths.h"

void path_respell(char *path)
{
    struct stat status;
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    if (lstat(path, &status) == 0 || !path_ascend(parent))
        return;
    path_respell(parent);
    /* The spellings differ only in ASCII letters, so they are equally long. */
    memcpy(path, parent, strlen(parent));
    char *name = basename(path);
    AUTO_TEXTS struct texts names = {0};
    texts_add_names(&names, parent);
    texts_sort(&names);
    for (size_t i = 0; i < names.count && !texts_have(&names, name); i++)
        if (strcasecmp(names.items[i], name) == 0)
            memcpy(name, names.items[i], strlen(name));
}

bool path_is_direct(const char *path)
{
    char resolved[PATH_MAX];
    return path_resolve(path, resolved, NULL) == 0 && strcmp(path, resolved) == 0;
}

int pattern_complete(struct pattern *pattern)
{
    struct portable_path portable;
    TRY(path_resolve(pattern->start, pattern->resolved, NULL));
    portable_path_of(pattern->start, &portable);
    return path_join(pattern->key, "", portable.text);
}

int pattern_of_glob(const char *glob, bool any_case, struct pattern *pattern)
{
    pattern->any_case = any_case;
    TRY(glob[0] == '/' ? glob_split(glob, pattern->start, pattern->rest) : -EINVAL);
    if (any_case)
        path_respell(pattern->start);
    return pattern_complete(pattern);
}

int pattern_of_root(const struct root *root, size_t glob_index, struct pattern *pattern)
{
    char key[PATH_MAX], below[PATH_MAX];
    pattern->any_case = root->any_case;
    TRY(root_portable(root, key));
    TRY(glob_split(root_glob(root, glob_index), below, pattern->rest));
    TRY(path_join(pattern->start, root->base, below));
    if (root->any_case && below[0])
        path_respell(pattern->start);
    memcpy(pattern->resolved, pattern->start, PATH_MAX);
    return path_join(pattern->key, key, below);
}

/* `tail` is what the pattern's key has beyond the root's. Where the pattern's start does not end in
 * it, there is a link between the two, and no directory stands for the root. */
static bool meet_above(const struct pattern *pattern, const char *tail, struct location *location)
{
    size_t length = strlen(pattern->start), tail_length = strlen(tail);
    if (tail_length + 2 > length)
        return false;
    const char *own_tail = pattern->start + length - tail_length;
    if (tail[0] && (own_tail[-1] != '/' || strcasecmp(own_tail, tail) != 0))
        return false;
    int base_length = (int)(tail[0] ? length - tail_length - 1 : length);
    snprintf(location->base, PATH_MAX, "%.*s", base_length, pattern->start);
    return glob_join(location->glob, own_tail, pattern->rest) == 0;
}

/* No link is ever written on the way to what a glob takes, so none can lead the location astray. */
static bool meet_below(const struct pattern *pattern, const char *tail, struct location *location)
{
    unsigned flags = MATCH_ANY_DEPTH | (pattern->any_case ? MATCH_ANY_CASE : 0);
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%.*s", (int)(basename(tail) - tail), tail);
    return glob_reach(pattern->rest, above, flags) == REACH_ON_THE_WAY &&
           glob_below(pattern->rest, tail, flags, location->glob) &&
           path_join(location->base, pattern->start, tail) == 0 && path_is_direct(location->base);
}

enum meeting pattern_meet(const struct pattern *pattern, const char *key, struct location *location)
{
    struct stat status;
    enum meeting meeting = MEETS_NOT;
    const char *beyond_key = path_below_in_any_case(pattern->key, key);
    const char *beyond_pattern = path_below_in_any_case(key, pattern->key);
    if (beyond_key && meet_above(pattern, beyond_key, location))
        meeting = MEETS_ABOVE;
    else if (!beyond_key && beyond_pattern && meet_below(pattern, beyond_pattern, location))
        meeting = MEETS_BELOW;
    bool is_file = meeting && stat(location->base, &status) == 0 && !S_ISDIR(status.st_mode);
    return is_file ? MEETS_NOT : meeting;
}

bool patterns_touch(const struct patterns *patterns, const struct root *root)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const char *start = patterns->items[i].resolved;
        if (path_is_within(start, root->base) || path_is_within(root->base, start))
            return true;
    }
    return false;
}

static const char *last_two_names(const char *path)
{
    const char *last = basename(path);
    const char *slash = last > path ? memrchr(path, '/', last - path - 1) : NULL;
    return slash ? slash + 1 : path;
}

bool keys_are_namesakes(const char *a, const char *b)
{
    if (has_prefix(a, "<root>/userdata/") || has_prefix(b, "<root>/userdata/"))
        return false;
    if (strcasecmp(last_two_names(a), last_two_names(b)) == 0)
        return true;
    bool have_same_start = strncasecmp(a, b, strcspn(a, "/") + 1) == 0;
    return !have_same_start && strcasecmp(basename(a), basename(b)) == 0;
}
