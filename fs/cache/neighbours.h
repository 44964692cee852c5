/* The areas next to one, by its user.neighbours attribute or else by its name. Looks up a bounded
 * number of names, and never scans the world. */
#ifndef TRACTFS_NEIGHBOURS_H
#define TRACTFS_NEIGHBOURS_H

#include "core/files.h"

#define NEIGHBOURS_XATTR "user.neighbours"

/* Paths are from the top of the store. Zeroed is empty. */
struct paths {
    struct bytes text; /* each ends in a NUL */
    size_t count;
};

#define paths_for_each(path, paths)                                                                \
    for (const char *(path) = (const char *)(paths)->text.data;                                    \
         (path) && (path) < (const char *)(paths)->text.data + (paths)->text.size;                 \
         (path) += strlen(path) + 1)

void paths_free(struct paths *paths);
void paths_add(struct paths *paths, const char *path);
bool paths_include(const struct paths *paths, const char *path);

bool area_exists(struct store *store, const char *path);
/* Returns whether the area has the attribute. */
bool neighbours_listed(struct store *store, const char *path, struct paths *neighbours);
void neighbours_on_grid(struct store *store, const char *path, struct paths *neighbours);

#endif
