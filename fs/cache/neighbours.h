/* The areas next to one, by its user.neighbours attribute or else by its name. Looks up a bounded
 * number of names, and never scans the world. */
#ifndef TRACTFS_NEIGHBOURS_H
#define TRACTFS_NEIGHBOURS_H

#include "core/files.h"
#include "fs/text/texts.h"

#define NEIGHBOURS_XATTR "user.neighbours"

/* Paths are from the top of the store. */
bool paths_share_save(const char *a, const char *b);
bool area_exists(struct store *store, const char *path);
/* Returns whether the area has the attribute. */
bool neighbours_listed(struct store *store, const char *path, struct texts *neighbours);
void neighbours_on_grid(struct store *store, const char *path, struct texts *neighbours);

#endif
