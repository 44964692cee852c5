/* Where each root lies in its save.
 *
 * A save with one root has it at the top. With more, each is a directory at the top, its place,
 * named after the root's path. A root that is added later gets a place among the files of the
 * first. Places are marked in the save itself, so another machine can tell them from the game's own
 * directories, and connect the same paths to them. */
#ifndef TRACTFS_TRACKING_PLACES_H
#define TRACTFS_TRACKING_PLACES_H

#include "core/files.h"
#include "fs/tracking/connection.h"

/* Gives the roots from this index on their places: those that the save has, or new ones. */
int places_choose(struct connection *connection, size_t first, struct store *store);

/* Whether any of the root is at or under this path in the save. NULL and "" are all of the save. */
bool root_meets(const struct connection *connection, const struct root *root, const char *only);

/* For the root's directory in the save, when that is new. */
int place_mark(struct store *store, struct node *node, const struct root *root);
/* The globs that chose what is in it, or none if it is a whole directory. It says nothing about any
 * other file. */
int place_read_globs(struct store *store, struct node *node, struct texts *globs);
/* Adds the root's globs to those. Returns whether that changed it. */
int place_widen(struct store *store, struct node *node, const struct root *root);
/* For a directory at the top of a save. */
bool node_is_place(struct store *store, struct node *node);
/* Whether a file of this name was tracked by itself or by a glob, on any machine. */
bool places_have_single_file(struct store *store, const char *save, const char *name);

int node_list_names(struct store *store, struct node *directory, struct texts *names);

#endif
