#include "fs/cache/neighbours.h"

#include <stdio.h>
#include <string.h>

#include "fs/cache/grid.h"

#define LISTED_MAX 64
#define SIBLINGS_MAX 32

bool paths_share_save(const char *a, const char *b)
{
    size_t length = strcspn(a, "/");
    return strncmp(a, b, length) == 0 && (b[length] == '/' || !b[length]);
}

bool area_exists(struct store *store, const char *path)
{
    struct found found;
    if (node_resolve(store, path, &found) < 0)
        return false;
    node_forget(store, found.node, 1);
    return S_ISREG(found.status.st_mode);
}

/* Joins a relative path to the area's directory. False if it leads out of the save. */
static bool join(const char *area, const char *relative, char joined[PATH_MAX])
{
    return relative[0] != '/' && path_join(joined, "", area) == 0 && path_ascend(joined) &&
           path_descend(joined, relative, NULL) == 0 && paths_share_save(area, joined);
}

bool neighbours_listed(struct store *store, const char *path, struct texts *neighbours)
{
    struct found found;
    AUTO_BYTES struct bytes value = {0};
    if (node_resolve(store, path, &found) < 0)
        return false;
    int error = node_get_xattr(store, found.node, NEIGHBOURS_XATTR, &value);
    node_forget(store, found.node, 1);
    bytes_put_fixed(&value, 0, 1);
    if (error || value.failed)
        return false;
    char *rest, *line = strtok_r((char *)value.data, "\r\n", &rest);
    for (size_t count = 0; line && count < LISTED_MAX;
         count++, line = strtok_r(NULL, "\r\n", &rest)) {
        char joined[PATH_MAX];
        if (join(path, line, joined) && area_exists(store, joined))
            texts_add(neighbours, joined);
    }
    return true;
}

struct siblings {
    const char *parent;
    struct texts *found;
    size_t seen;
};

static bool note_sibling(void *context, const struct listed *listed)
{
    struct siblings *siblings = context;
    char path[PATH_MAX];
    if (S_ISDIR(listed->found.status.st_mode) && listed->name[0] != '.' &&
        snprintf(path, sizeof path, "%s/%s", siblings->parent, listed->name) < PATH_MAX)
        texts_add(siblings->found, path);
    return ++siblings->seen < SIBLINGS_MAX;
}

/* Directories that have coordinates of their own are found by those; others, if they are few. */
static void find_siblings(struct store *store, const char *area, struct texts *siblings)
{
    char directory[PATH_MAX], sibling[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", area);
    char *slash = strrchr(directory, '/');
    if (slash)
        *slash = '\0';
    slash = strrchr(directory, '/');
    if (!slash)
        return;
    struct cell cell;
    if (grid_parse(directory, &cell)) {
        for (unsigned i = 0; i < GRID_NEIGHBOURS; i++)
            if (grid_neighbour(directory, &cell, i, sibling))
                texts_add(siblings, sibling);
        return;
    }
    *slash = '\0';
    struct found parent;
    struct listing *listing;
    if (node_resolve(store, directory, &parent) < 0)
        return;
    if (listing_open(store, parent.node, &listing) == 0) {
        listing_read(store, listing, 0, false, note_sibling,
                     &(struct siblings){directory, siblings, 0});
        listing_close(store, listing);
    }
    node_forget(store, parent.node, 1);
}

void neighbours_on_grid(struct store *store, const char *path, struct texts *neighbours)
{
    struct cell cell, other;
    AUTO_TEXTS struct texts siblings = {0};
    if (!grid_parse(path, &cell))
        return;
    bool looked = false;
    for (unsigned i = 0; i < GRID_NEIGHBOURS; i++) {
        char near[PATH_MAX], elsewhere[PATH_MAX];
        if (!grid_neighbour(path, &cell, i, near))
            continue;
        if (area_exists(store, near)) {
            texts_add(neighbours, near);
            continue;
        }
        if (!looked)
            find_siblings(store, path, &siblings);
        looked = true;
        for (size_t j = 0; j < siblings.count; j++) {
            if (snprintf(elsewhere, sizeof elsewhere, "%s/%s", siblings.items[j], basename(near)) <
                    PATH_MAX &&
                grid_parse(elsewhere, &other) && grid_distance(&cell, &other) == 1 &&
                area_exists(store, elsewhere)) {
                texts_add(neighbours, elsewhere);
                break;
            }
        }
    }
}
