/* Trees of plain files: writing a new one, walking one, and removing one. */
#ifndef TRACTFS_PLAIN_TREE_H
#define TRACTFS_PLAIN_TREE_H

#include <fts.h>

#include "core/base/array.h"
#include "core/upkeep.h"

struct begun_entry {
    int file; /* negative for a link or a special file */
    char name[NAME_MAX + 1];
    uint64_t size, written_to; /* of a regular file */
};

/* Each entry is made relative to its directory's descriptor, so no link is followed. */
struct plain_tree {
    struct tree_writer writer;
    bool sets_owners;
    ARRAY(struct begun_entry) begun; /* and not yet ended, from the top down */
};

#define AUTO_PLAIN_TREE AUTO(plain_tree_close)

struct plain_tree plain_tree_at(const char *path, bool sets_owners);
/* In place of the writer's `open`, for a directory that the caller has made. */
int plain_tree_open(struct plain_tree *tree, struct fault *fault);
/* Makes all that was written durable. */
int plain_tree_sync(const struct plain_tree *tree, struct fault *fault);
void plain_tree_close(struct plain_tree *tree);

#define AUTO_WALK AUTO(close_walk)

/* In order of name. It follows no link but the path itself. NULL if there is no memory. */
FTS *open_walk(const char *path);
void close_walk(FTS **walk);

/* Removes whatever it can, following no link. */
void remove_tree(const char *path);

#endif
