/* Comparing the two sides of a conflict with the state that both came from, and merging them. */
#ifndef TRACTFS_THREE_WAY_H
#define TRACTFS_THREE_WAY_H

#include "core/conflicts.h"
#include "core/index/entry.h"

/* The caller has a hold on each root, and not the store's lock. */
struct three_way {
    struct store *store;
    const struct entry *here, *there;
    const struct entry *base; /* NULL if it is not known */
    struct view ignored;      /* the save's globs */
    divergence_visitor *visit;
    void *context;
};

/* Whether each directory that both sides have at the top, and the top itself, stands for the same
 * plain directory on both. Otherwise one path is not one file. */
int three_way_is_aligned(const struct three_way *sides);

/* Visits each file that differs between the sides. Unless `merged` is NULL, it also stores a root
 * that is this side's, with the files that changed only there; the caller then holds the store's
 * job. */
int three_way_walk(const struct three_way *sides, struct entry *merged);

#endif
