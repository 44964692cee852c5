#include "core/cache/neighbours.h"

#include <stdio.h>
#include <string.h>

#include "core/base/path.h"

#define SIBLINGS_MAX 32

/* One that cannot be looked up may exist, and the host will hear why when it tries to load it. */
static bool may_exist(struct store *store, const char *path)
{
    struct found found;
    int error = node_resolve(store, path, &found);
    if (error)
        return error != -ENOENT && error != -ENOTDIR && error != -ENAMETOOLONG;
    node_forget(store, found.node, 1);
    return S_ISREG(found.status.st_mode);
}

static void add(struct cache_policy *policy, const char *path, struct neighbours *found)
{
    struct area_record *record = policy_record(policy, path);
    if (!record || ARRAY_ADD(found, &record) < 0)
        found->error = -ENOMEM;
}

/* Cuts the last name off. False if it is the only one. */
static bool ascend(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

bool neighbours_next_line(const char **list, struct view *line)
{
    *list += strspn(*list, "\r\n");
    *line = (struct view){(const uint8_t *)*list, strcspn(*list, "\r\n")};
    *list += line->size;
    return line->size;
}

bool neighbours_join(const char *area, struct view line, char joined[PATH_MAX])
{
    char relative[PATH_MAX];
    if (line.size >= PATH_MAX || line.data[0] == '/')
        return false;
    memcpy(relative, line.data, line.size);
    relative[line.size] = '\0';
    return snprintf(joined, PATH_MAX, "%s", area) < PATH_MAX && ascend(joined) &&
           path_descend(joined, relative, NULL) == 0 && paths_share_save(area, joined) &&
           strchr(joined, '/');
}

/* Appends a NUL too. */
static int read_list(struct store *store, const char *path, struct bytes *list)
{
    struct found area;
    TRY(node_resolve(store, path, &area));
    int error = node_get_xattr(store, area.node, NEIGHBOURS_XATTR, list);
    node_forget(store, area.node, 1);
    bytes_put_fixed(list, 0, 1);
    return error ? error : bytes_status(list);
}

bool neighbours_listed(struct cache_policy *policy, const char *path, struct neighbours *found)
{
    AUTO_BYTES struct bytes list = {0};
    int error = read_list(policy->store, path, &list);
    if (error && error != -ENODATA && error != -ENOENT && error != -ENOTDIR &&
        error != -ENAMETOOLONG)
        found->error = error;
    if (error)
        return false;
    const char *rest = (const char *)list.data;
    struct view line;
    for (size_t i = 0; i < NEIGHBOURS_MAX && neighbours_next_line(&rest, &line); i++) {
        char joined[PATH_MAX];
        if (neighbours_join(path, line, joined) &&
            (policy->rules.missing != MISSING_IGNORED || may_exist(policy->store, joined)))
            add(policy, joined, found);
    }
    return true;
}

/* The directories beside an area's own. */
struct siblings {
    bool is_known;
    struct bytes paths; /* each with a NUL */
    const char *parent;
    size_t seen;
};

static void siblings_free(struct siblings *siblings)
{
    bytes_free(&siblings->paths);
}

static bool note_sibling(void *context, const struct listed *listed)
{
    struct siblings *siblings = context;
    char path[PATH_MAX];
    if (S_ISDIR(listed->found.status.st_mode) && listed->name[0] != '.' &&
        snprintf(path, sizeof path, "%s/%s", siblings->parent, listed->name) < PATH_MAX)
        bytes_put(&siblings->paths, path, strlen(path) + 1);
    return ++siblings->seen < SIBLINGS_MAX;
}

static void list_siblings(struct store *store, const char *parent, struct siblings *siblings)
{
    struct found found;
    struct listing *listing;
    if (node_resolve(store, parent, &found) < 0)
        return;
    if (listing_open(store, found.node, &listing) == 0) {
        siblings->parent = parent;
        listing_read(store, listing, 0, false, note_sibling, siblings);
        siblings->parent = NULL;
        listing_close(store, listing);
    }
    node_forget(store, found.node, 1);
}

/* Directories that have coordinates of their own are found by those; others, if they are few. But
 * where terrain/4_4 is to be generated, monsters/4_4 must not be taken for it. */
static void find_siblings(const struct cache_policy *policy, const char *area,
                          struct siblings *siblings)
{
    char directory[PATH_MAX], sibling[PATH_MAX];
    struct cell cell;
    siblings->is_known = true;
    snprintf(directory, sizeof directory, "%s", area);
    if (!ascend(directory) || !strchr(directory, '/'))
        return;
    if (grid_parse(directory, &cell)) {
        for (unsigned i = 0; i < GRID_NEIGHBOURS; i++)
            if (grid_neighbour(directory, &cell, i, sibling))
                bytes_put(&siblings->paths, sibling, strlen(sibling) + 1);
    } else if (policy->rules.missing != MISSING_GENERATED) {
        ascend(directory);
        list_siblings(policy->store, directory, siblings);
    }
}

/* Gives the path of a neighbour of the cell that has this name in one of the siblings. */
static bool find_elsewhere(struct store *store, const struct siblings *siblings,
                           const struct cell *cell, const char *name, char path[PATH_MAX])
{
    for (size_t at = 0; at < siblings->paths.size;) {
        const char *sibling = (const char *)siblings->paths.data + at;
        struct cell other;
        if (snprintf(path, PATH_MAX, "%s/%s", sibling, name) < PATH_MAX &&
            grid_parse(path, &other) && grid_distance(cell, &other) == 1 && may_exist(store, path))
            return true;
        at += strlen(sibling) + 1;
    }
    return false;
}

void neighbours_on_grid(struct cache_policy *policy, const char *path, struct neighbours *found)
{
    struct cell cell;
    AUTO(siblings_free) struct siblings siblings = {0};
    if (!grid_parse(path, &cell))
        return;
    for (unsigned i = 0; i < GRID_NEIGHBOURS; i++) {
        char beside[PATH_MAX], elsewhere[PATH_MAX];
        if (!grid_neighbour(path, &cell, i, beside))
            continue;
        if (may_exist(policy->store, beside)) {
            add(policy, beside, found);
            continue;
        }
        if (!siblings.is_known)
            find_siblings(policy, path, &siblings);
        if (find_elsewhere(policy->store, &siblings, &cell, strrchr(beside, '/') + 1, elsewhere))
            add(policy, elsewhere, found);
        else if (policy->rules.missing != MISSING_IGNORED)
            add(policy, beside, found);
    }
    if (siblings.paths.failed)
        found->error = -ENOMEM;
}
