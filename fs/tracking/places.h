/* Where each root lies in its save.
 *
 * A save that begins with one root has it at the top. Any other root is a directory at the top, its
 * place, named after the root's path. An awaited root has a name for its place from the start, and
 * gets the directory with its first file. */
#ifndef TRACTFS_TRACKING_PLACES_H
#define TRACTFS_TRACKING_PLACES_H

#include "core/files.h"
#include "fs/tracking/connection.h"

/* A root as one state of a save has it. */
struct stored_root {
    struct name place;
    char *key;          /* NULL if nothing tells */
    bool is_marked;     /* with that key; else it is inferred from the save's origin */
    struct texts globs; /* none if it is whole */
};

/* The top of one state. Zeroed is that of a save that does not exist. */
struct layout {
    ARRAY(struct stored_root) roots;
    struct texts others; /* the names there that are no places */
    bool exists;
    bool is_named; /* the user chose the save's name, which outranks any path */
};

#define AUTO_LAYOUT AUTO(layout_free)

void layout_free(struct layout *layout);
/* Of the state at `top`, or with NULL of next. */
int layout_read(struct store *store, const char *save, struct node *top, struct layout *layout);
/* Of any root; "" asks for the top. */
const struct stored_root *layout_find(const struct layout *layout, const char *place);

/* The names that the place of the root with this key may have, by attempt from 0: "saves", then
 * "game-saves", "game-saves-2" and so on. */
struct name place_name(const char *key, unsigned attempt);
/* Gives a place to each root whose place is NULL. */
int places_make_up(struct connection *connection, const struct layout *layout);

/* Whether any of the root is at or under this path in the save. NULL and "" are all of the save. */
bool root_meets(const struct connection *connection, const struct root *root, const char *only);

/* Whether a file of this name was tracked by itself or by a glob, on any machine. */
bool places_have_single_file(struct store *store, const char *save, const char *name);

int node_list_names(struct store *store, struct node *directory, struct texts *names);

#endif
