/* A save as a set of areas that are written whole, by path, with no handle. Folders come and go
 * with the areas in them. This is how the library sees the live tree.
 *
 * A path is relative to the save, and each of its names is legal. The lock and the save's claim are
 * held, unless a function says otherwise. */
#ifndef TRACTFS_WHOLE_AREAS_H
#define TRACTFS_WHOLE_AREAS_H

#include "core/live/live.h"

/* The entry of what is at the path. It needs only the lock, but without the claim a write and a
 * reclaim can take the blobs away, here or afterwards. That looks like damage. */
int whole_area_find(struct store *store, const struct save *save, const char *path,
                    struct entry *entry);
/* Bytes that are the same change nothing. -EISDIR if something else than an area has the path, and
 * -ENOTDIR if one of its folders is none. */
int whole_area_put(struct store *store, struct save *save, const char *path, struct view data);
int whole_area_remove(struct store *store, struct save *save, const char *path);

/* The root of a save that has no areas yet. Needs only the lock. */
int whole_save_empty_root(struct store *store, struct entry *root);
/* Throws away next, whatever its size, for this root. The observer hears nothing of it. */
int whole_save_replace(struct store *store, struct save *save, const struct entry *root);

#endif
