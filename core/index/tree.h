/* Merkle trees of bounded nodes, whose boundaries follow the content, so that a change rewrites one
 * path and equal sequences share their nodes. A directory is a tree of names in byte order; an
 * area's list of extents is a tree of spans. */
#ifndef TRACTFS_TREE_H
#define TRACTFS_TREE_H

#include "core/blobs/blobs.h"

#define TREE_LEVELS 16
#define TREE_NODE_ITEMS 128
#define TREE_VALUE_MAX 255
#define AREA_SIZE_MAX (UINT64_C(1) << 44)

enum tree_kind {
    TREE_NAMES = 1,
    TREE_SPANS = 2
};

/* At level 0 the value is the tree's user's. Above, the item stands for the node `child`. */
struct item {
    struct view key;       /* of names; above level 0, the first in the child */
    uint64_t span, filled; /* of spans: the bytes covered, and those that are not in holes */
    struct view value;
    struct ref child;
};

struct tree_node {
    struct blob blob;
    enum tree_kind kind;
    unsigned level;
    struct reader items; /* those not yet taken */
    struct view first_key, last_key;
    uint64_t span;
};

/* Reads and validates a node. With a `parent` item, at `parent_level`, it must match that. */
int tree_node_open(struct tree_node *node, struct blobs *blobs, enum tree_kind kind, struct ref ref,
                   const struct item *parent, unsigned parent_level);
void tree_node_close(struct tree_node *node);
bool tree_node_next(struct tree_node *node, struct item *item);
void tree_item_encode(struct bytes *bytes, enum tree_kind kind, unsigned level,
                      const struct item *item);

/* A place in a tree, at any level: its user steps over a subtree or goes down into it. */
struct cursor {
    struct blobs *blobs;
    unsigned depth;  /* 0 at the end */
    uint64_t offset; /* the spans before the item */
    struct frame {
        struct tree_node node;
        struct ref ref;
        struct item item;
    } frames[TREE_LEVELS];
};

#define AUTO_CURSOR AUTO(cursor_close)
/* Declares a cursor at the end of nothing, without clearing its frames. */
#define CURSOR(name)                                                                               \
    AUTO_CURSOR struct cursor name;                                                                \
    (name).depth = 0;                                                                              \
    (name).offset = 0

int cursor_open(struct cursor *cursor, struct blobs *blobs, enum tree_kind kind, struct ref root);
void cursor_close(struct cursor *cursor);
void cursor_next(struct cursor *cursor);
/* After a failure the cursor is where it was. */
int cursor_descend(struct cursor *cursor);
/* The key of whatever follows the item; false if nothing does. */
bool cursor_following(const struct cursor *cursor, struct view *key);

static inline const struct item *cursor_item(const struct cursor *cursor)
{
    return &cursor->frames[cursor->depth - 1].item;
}

static inline unsigned cursor_level(const struct cursor *cursor)
{
    return cursor->frames[cursor->depth - 1].node.level;
}

/* Makes a tree from items in order. */
struct builder {
    struct blobs *blobs;
    enum tree_kind kind;
    unsigned height;
    struct level {
        struct bytes items;
        unsigned count;
        uint64_t span, filled;
        struct ref last_child;
        /* Keys of the last old nodes passed; a new one may hold parts of both. */
        uint64_t replaced[2];
    } levels[TREE_LEVELS];
};

void builder_free(struct builder *builder);
/* Above level 0 this adopts a whole subtree, first ending any node that is open below it. */
int builder_add(struct builder *builder, unsigned level, const struct item *item);
/* Whether no node is open below the level, so that adopting there cuts none short. */
bool builder_is_aligned(const struct builder *builder, unsigned level);
/* Takes the nodes that the cursor is in as the bases for those that are being built. */
void builder_follow(struct builder *builder, const struct cursor *cursor);
/* Gives the root as an item with no key. Returns whether anything was added. */
int builder_finish(struct builder *builder, struct item *root);

#endif
