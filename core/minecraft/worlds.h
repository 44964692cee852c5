/* Where a dimension lies in a state of a save. For the nether of the world W that is one of:
 *
 *     W/dimensions/minecraft/the_nether    since Minecraft 26.1; custom dimensions always were so
 *     W_nether/DIM-1                       Bukkit, Spigot and Paper
 *     W/DIM-1                              before 26.1, when the overworld was W itself
 *
 * An entry with a mode of 0 is a name that is not there. */
#ifndef TRACTFS_MINECRAFT_WORLDS_H
#define TRACTFS_MINECRAFT_WORLDS_H

#include "core/boxes.h"
#include "core/index/directory.h"

extern const char *const folder_names[BOX_FOLDERS];

struct world {
    struct blobs *blobs;
    char path[PATH_MAX]; /* in the save */
    struct name dimension;
    char given[PATH_MAX]; /* the dimension's directory, if the request's path was that; or "" */
};

/* Finds the request's world in this root. Returns 0, with the path as given, if there is none. */
int world_find(struct blobs *blobs, const struct entry *root, const struct box_request *request,
               struct world *world, struct fault *fault);
/* Returns whether this root has that world. */
int world_exists(const struct world *world, const struct entry *root);
/* Gives the dimension's folders in this root, and returns whether it has any. If not, `location` is
 * where they belong. `location` may be NULL. */
int world_open(const struct world *world, const struct entry *root,
               struct entry folders[BOX_FOLDERS], struct box_location *location);

/* Whether the request may read a file of this folder in the checkpoint, or for NULL in next. */
bool request_may_read(const struct box_request *request, const char *checkpoint, const char *folder,
                      const char *name);

/* These describe what was not found, and give -ENOENT. */
int refuse_missing_world(const struct box_request *request, struct fault *fault);
int refuse_missing_dimension(const struct world *world, struct fault *fault);

/* As directory_resolve, but a name that is not there is no failure. */
int entry_at(struct blobs *blobs, const struct entry *directory, const char *path,
             struct entry *entry);

#endif
