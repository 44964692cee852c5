/* Reading one state of a save through files.h, whether or not a checkpoint names it. */
#ifndef TRACTFS_VIEWS_H
#define TRACTFS_VIEWS_H

#include "core/files.h"
#include "core/saves.h"

struct entry;
struct tree_view;

#define AUTO_TREE_VIEW AUTO(tree_view_close)

/* The view never changes, no reclaim takes its blobs, and no mount shows it. The state's path does
 * not count. */
int tree_view_open(struct store *store, const struct state *state, struct tree_view **view,
                   struct fault *fault);
/* Of a root that the save is about to take. */
int tree_view_open_root(struct store *store, const char *save, const struct entry *root,
                        struct tree_view **view, struct fault *fault);
/* Of what the load takes its paths from. It names its checkpoint. */
int tree_view_open_load(struct store *store, const struct load *load, struct tree_view **view,
                        struct fault *fault);
/* Forget every node that was found in it first. */
void tree_view_close(struct tree_view **view);
/* Its top directory, which needs no reference. */
struct node *tree_view_top(const struct tree_view *view);
/* As node_resolve, from there. */
int tree_view_find(const struct tree_view *view, const char *path, struct found *found);

/* Returns whether the two have one type and the same bytes. For directories, which must be flushed,
 * that takes in everything below, with its attributes. Reads only where the two differ. */
int nodes_are_equal(struct store *store, struct node *a, struct node *b);

#endif
