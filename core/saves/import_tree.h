/* Building the root of an imported checkpoint from files that come in any order.
 *
 * It has no nodes, and belongs to no save. Holds keep its blobs from a reclaim: one for the root,
 * one for the file that is being written, and one for each file that waits to go into the root.
 * Each step that stores blobs has a claim that no game wants, so that a reclaim which begins
 * meanwhile waits until they are held. Without the lock, unless a call says otherwise. */
#ifndef TRACTFS_IMPORT_TREE_H
#define TRACTFS_IMPORT_TREE_H

#include "core/imports.h"
#include "core/saves/states.h"

/* So many go into the root at once, since each time rewrites some of its index nodes. */
#define WAITING_FILES_MAX 1024

struct waiting_file {
    char *path;
    size_t number; /* in the order that they came */
    struct held_state held;
};

/* The states that an import lies between. Its files take their ids and versions from these, and are
 * stored as deltas against them. */
enum neighbour {
    NEIGHBOUR_BEFORE,
    NEIGHBOUR_AFTER,
    NEIGHBOURS
};

struct import_tree {
    struct store *store;
    struct held_state neighbours[NEIGHBOURS]; /* zeroed if there is none */
    struct held_state next;                   /* for the owners */
    struct held_state root;
    struct id_set ids; /* that are in use */
    struct waiting_file waiting[WAITING_FILES_MAX];
    size_t waiting_count;

    /* The last file that was added. */
    struct entry file;
    struct entry earlier[NEIGHBOURS]; /* what the neighbours have at its path; or zeroed */
    uint64_t size;
    struct overlay overlay;
    bool is_open;
};

/* For a zeroed tree, with the lock. `before` may be NULL. */
int import_tree_begin(struct import_tree *tree, struct store *store, const struct entry *before,
                      const struct entry *after, const struct entry *next, int64_t time);
/* As import_add and import_write. */
int import_tree_add(struct import_tree *tree, const struct imported_file *file);
int import_tree_write(struct import_tree *tree, struct view data, uint64_t offset);
/* The root has everything after this. */
int import_tree_finish(struct import_tree *tree);
void import_tree_free(struct import_tree *tree);

#endif
