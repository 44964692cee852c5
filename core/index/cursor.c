/* Reading trees. */

#include "core/index/tree.h"

void tree_item_encode(struct bytes *bytes, enum tree_kind kind, unsigned level,
                      const struct item *item)
{
    if (kind == TREE_NAMES)
        bytes_put_view(bytes, item->key);
    else
        bytes_put_varint(bytes, item->span);
    if (!level) {
        bytes_put_view(bytes, item->value);
        return;
    }
    if (kind == TREE_SPANS)
        bytes_put_varint(bytes, item->span - item->filled);
    ref_encode(bytes, item->child);
}

static inline void item_decode(struct reader *reader, const struct tree_node *node,
                               struct item *item)
{
    *item = (struct item){0};
    if (node->kind == TREE_NAMES)
        item->key = reader_view(reader, NAME_MAX);
    else
        item->span = reader_varint(reader, AREA_SIZE_MAX);
    reader_require(reader, item->key.size || item->span);
    if (!node->level) {
        item->value = reader_view(reader, TREE_VALUE_MAX);
        item->filled = item->value.size ? item->span : 0;
        return;
    }
    if (node->kind == TREE_SPANS)
        item->filled = item->span - reader_varint(reader, item->span);
    item->child = ref_decode(reader);
}

static int validate(struct tree_node *node, const struct item *parent, unsigned parent_level)
{
    struct reader reader = reader_of(node->blob.data);
    uint64_t tag = reader_fixed(&reader, 1);
    node->level = tag % TREE_LEVELS;
    reader_require(&reader, tag / TREE_LEVELS == node->kind && reader.rest.size);
    node->items = reader;
    for (unsigned count = 0; reader.rest.size; count++) {
        struct item item;
        item_decode(&reader, node, &item);
        reader_require(&reader, count < TREE_NODE_ITEMS &&
                                    (item.span || view_compare(node->last_key, item.key) < 0));
        if (!count)
            node->first_key = item.key;
        node->last_key = item.key;
        node->span += item.span;
    }
    if (parent)
        reader_require(&reader, node->level + 1 == parent_level && node->span == parent->span &&
                                    view_compare(node->first_key, parent->key) == 0);
    return reader_finish(&reader);
}

int tree_node_open(struct tree_node *node, struct blobs *blobs, enum tree_kind kind, struct ref ref,
                   const struct item *parent, unsigned parent_level)
{
    *node = (struct tree_node){.kind = kind};
    TRY(blobs_get(blobs, ref, &node->blob));
    int error = validate(node, parent, parent_level);
    if (error)
        tree_node_close(node);
    return error;
}

void tree_node_close(struct tree_node *node)
{
    blob_release(&node->blob);
}

bool tree_node_next(struct tree_node *node, struct item *item)
{
    if (!node->items.rest.size)
        return false;
    item_decode(&node->items, node, item);
    return true;
}

static void enter(struct cursor *cursor, struct ref ref)
{
    struct frame *frame = &cursor->frames[cursor->depth++];
    frame->ref = ref;
    tree_node_next(&frame->node, &frame->item);
}

int cursor_open(struct cursor *cursor, struct blobs *blobs, enum tree_kind kind, struct ref root)
{
    cursor_close(cursor);
    cursor->blobs = blobs;
    cursor->offset = 0;
    TRY(tree_node_open(&cursor->frames[0].node, blobs, kind, root, NULL, 0));
    enter(cursor, root);
    return 0;
}

void cursor_close(struct cursor *cursor)
{
    while (cursor->depth)
        tree_node_close(&cursor->frames[--cursor->depth].node);
}

void cursor_next(struct cursor *cursor)
{
    cursor->offset += cursor_item(cursor)->span;
    for (; cursor->depth; cursor->depth--) {
        struct frame *frame = &cursor->frames[cursor->depth - 1];
        if (tree_node_next(&frame->node, &frame->item))
            return;
        tree_node_close(&frame->node);
    }
}

bool cursor_following(const struct cursor *cursor, struct view *key)
{
    for (unsigned depth = cursor->depth; depth--;) {
        const struct tree_node *node = &cursor->frames[depth].node;
        struct reader rest = node->items;
        if (rest.rest.size) {
            *key = node->kind == TREE_NAMES ? reader_view(&rest, NAME_MAX) : (struct view){0};
            return true;
        }
    }
    return false;
}

int cursor_descend(struct cursor *cursor)
{
    const struct item *item = cursor_item(cursor);
    struct tree_node *node = &cursor->frames[cursor->depth].node;
    enum tree_kind kind = cursor->frames[0].node.kind;
    TRY(tree_node_open(node, cursor->blobs, kind, item->child, item, cursor_level(cursor)));
    struct view bound;
    if (kind == TREE_NAMES && cursor_following(cursor, &bound) &&
        view_compare(node->last_key, bound) >= 0) {
        tree_node_close(node);
        return -ECORRUPT;
    }
    enter(cursor, item->child);
    return 0;
}
