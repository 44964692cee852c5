/* Writing trees. */

#include "core/index/tree.h"

#define NODE_ITEMS_MIN 4
#define NODE_ITEMS_MEAN 32

void builder_free(struct builder *builder)
{
    for (unsigned level = 0; level < builder->height; level++)
        bytes_free(&builder->levels[level].items);
}

/* A name decides by itself, so a directory keeps its shape while its entries change. */
static bool ends_node(const struct builder *builder, unsigned level, const struct item *item)
{
    unsigned count = builder->levels[level].count;
    if (count == TREE_NODE_ITEMS)
        return true;
    if (count < NODE_ITEMS_MIN)
        return false;
    uint64_t mark;
    if (builder->kind == TREE_NAMES)
        mark = hash_short(item->key, level);
    else if (level)
        mark = item->child.rest;
    else
        mark = hash_short(item->value, item->span);
    return mark % NODE_ITEMS_MEAN == 0;
}

static int store_node(struct builder *builder, unsigned level, struct item *item)
{
    struct level *open = &builder->levels[level];
    struct hint hint = {.node = true};
    for (size_t i = 0; i < COUNT_OF(open->replaced); i++)
        if (open->replaced[i])
            hint.bases[hint.base_count++] = open->replaced[i];
    *item = (struct item){.span = open->span, .filled = open->filled};
    TRY(blobs_put(builder->blobs, bytes_view(&open->items), &hint, &item->child));
    if (builder->kind == TREE_NAMES) {
        struct reader first = reader_of((struct view){open->items.data + 1, open->items.size - 1});
        item->key = reader_view(&first, NAME_MAX);
    }
    open->items.size = 0;
    open->count = 0;
    open->span = 0;
    open->filled = 0;
    return 0;
}

static int append(struct builder *builder, unsigned level, const struct item *item);

static int end_node(struct builder *builder, unsigned level)
{
    struct item item;
    if (!builder->levels[level].count)
        return 0;
    TRY(store_node(builder, level, &item));
    return append(builder, level + 1, &item);
}

static int append(struct builder *builder, unsigned level, const struct item *item)
{
    if (level >= TREE_LEVELS)
        return -EFBIG;
    struct level *open = &builder->levels[level];
    builder->height = greatest(builder->height, level + 1);
    if (!open->count)
        bytes_put_fixed(&open->items, builder->kind * TREE_LEVELS + level, 1);
    open->count++;
    tree_item_encode(&open->items, builder->kind, level, item);
    TRY(bytes_status(&open->items));
    open->span += item->span;
    open->filled += item->filled;
    open->last_child = item->child;
    return ends_node(builder, level, item) ? end_node(builder, level) : 0;
}

int builder_add(struct builder *builder, unsigned level, const struct item *item)
{
    for (unsigned below = 0; below < level; below++)
        TRY(end_node(builder, below));
    return append(builder, level, item);
}

bool builder_is_aligned(const struct builder *builder, unsigned level)
{
    for (unsigned below = 0; below < level; below++)
        if (builder->levels[below].count)
            return false;
    return true;
}

void builder_follow(struct builder *builder, const struct cursor *cursor)
{
    for (unsigned depth = 0; depth < cursor->depth; depth++) {
        uint64_t *replaced = builder->levels[cursor->frames[depth].node.level].replaced;
        uint64_t key = cursor->frames[depth].ref.key;
        if (key != replaced[0] && key != replaced[1]) {
            replaced[0] = replaced[1];
            replaced[1] = key;
        }
    }
}

int builder_finish(struct builder *builder, struct item *root)
{
    for (unsigned level = 0; level < builder->height; level++) {
        const struct level *open = &builder->levels[level];
        if (level && level + 1 == builder->height && open->count == 1) {
            *root = (struct item){
                .span = open->span, .filled = open->filled, .child = open->last_child};
            return 1;
        }
        TRY(end_node(builder, level));
    }
    *root = (struct item){0};
    return 0;
}
