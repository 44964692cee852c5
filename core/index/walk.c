/* The way down is kept on the heap, so a deep tree needs no more stack than a flat one. */
#include "core/index/walk.h"

#include <assert.h>

/* An entry on the way down. */
struct visit {
    struct entry entry;
    size_t nodes_above; /* the open nodes that belong to the entries above it */
    size_t parent_path; /* the length of its directory's path */
    bool hurt;          /* its own blobs are damaged, as against something below it */
};

/* A node on the way down. */
struct open_node {
    struct tree_node node;
    struct ref ref;
    uint64_t position;       /* of its next item */
    uint64_t damages_before; /* the walk's count when it was entered */
};

struct walk {
    struct walker *walker;
    ARRAY(struct visit) visits;
    ARRAY(struct open_node) nodes;
    uint64_t damages;
    int last_damage;
};

static struct visit *last_visit(const struct walk *walk)
{
    assert(walk->visits.count);
    return walk->visits.items + (walk->visits.count - 1);
}

static struct open_node *last_node(const struct walk *walk)
{
    assert(walk->nodes.count);
    return walk->nodes.items + (walk->nodes.count - 1);
}

static void pop_node(struct walk *walk)
{
    tree_node_close(&last_node(walk)->node);
    walk->nodes.count--;
}

static void walk_free(struct walk *walk)
{
    while (walk->nodes.count)
        pop_node(walk);
    ARRAY_FREE(&walk->nodes);
    ARRAY_FREE(&walk->visits);
    bytes_free(&walk->walker->path);
    walk->walker->entry = NULL;
}

/* Lays damage to the entry in hand and gives 0, if the walk goes on past it. Passes all else on. */
static int absorb(struct walk *walk, int result)
{
    if (!is_damage(result) || !walk->walker->hurt)
        return result;
    last_visit(walk)->hurt = true;
    walk->damages++;
    walk->last_damage = result;
    return 0;
}

static int leave(struct walk *walk, struct ref ref, uint64_t damages_before)
{
    struct walker *walker = walk->walker;
    int error = walk->damages == damages_before ? 0 : walk->last_damage;
    return walker->leave ? walker->leave(walker, ref, error) : 0;
}

static int open_node(struct walk *walk, struct tree_node *node, struct ref ref,
                     const struct item *parent)
{
    const struct entry *entry = &last_visit(walk)->entry;
    enum tree_kind kind = S_ISDIR(entry->mode) ? TREE_NAMES : TREE_SPANS;
    unsigned parent_level = parent ? last_node(walk)->node.level : 0;
    TRY(tree_node_open(node, walk->walker->blobs, kind, ref, parent, parent_level));
    bool whole_area = !parent && kind == TREE_SPANS;
    return whole_area && node->span != entry->content.size ? -ECORRUPT : 0;
}

/* `parent` is an item of the last open node, or NULL for the root of an entry's tree. */
static int enter_node(struct walk *walk, struct ref ref, const struct item *parent)
{
    struct walker *walker = walk->walker;
    int wanted = absorb(walk, walker->enter(walker, ref));
    if (wanted <= 0)
        return wanted;
    struct open_node opened = {
        .ref = ref, .position = walker->position, .damages_before = walk->damages};
    int error = open_node(walk, &opened.node, ref, parent);
    if (!error)
        error = ARRAY_ADD(&walk->nodes, &opened);
    if (!error)
        return 0;
    tree_node_close(&opened.node);
    TRY(absorb(walk, error));
    return leave(walk, ref, opened.damages_before);
}

static int end_path(struct bytes *path)
{
    uint8_t *end = bytes_room(path, 1);
    if (!end)
        return -ENOMEM;
    *end = 0;
    return 0;
}

static int begin_entry(struct walk *walk, const struct entry *entry, struct view name)
{
    struct walker *walker = walk->walker;
    struct visit visit = {*entry, walk->nodes.count, walker->path.size, false};
    TRY(ARRAY_ADD(&walk->visits, &visit));
    if (walker->path.size)
        bytes_put(&walker->path, "/", 1);
    bytes_put(&walker->path, name.data, name.size);
    TRY(end_path(&walker->path));
    walker->entry = &last_visit(walk)->entry;
    walker->position = 0;

    const struct content *content = &entry->content;
    if (entry_has_xattrs(entry))
        TRY(absorb(walk, walker->leaf(walker, entry->xattrs, 0)));
    if (content->shape == SHAPE_CHUNK)
        TRY(absorb(walk, walker->leaf(walker, content->ref, content->size)));
    return content->shape == SHAPE_TREE ? enter_node(walk, content->ref, NULL) : 0;
}

static int end_entry(struct walk *walk)
{
    struct walker *walker = walk->walker;
    const struct visit *visit = last_visit(walk);
    if (visit->hurt)
        TRY(walker->hurt(walker, S_ISDIR(visit->entry.mode)));
    walker->path.size = visit->parent_path;
    walk->visits.count--;
    walker->entry = walk->visits.count ? &last_visit(walk)->entry : NULL;
    return end_path(&walker->path);
}

static int visit_name(struct walk *walk, const struct item *item)
{
    struct entry entry;
    int error = -ECORRUPT;
    if (walk->visits.count <= DEPTH_MAX + 1)
        error = directory_decode(&last_visit(walk)->entry, item, &entry);
    return error ? absorb(walk, error) : begin_entry(walk, &entry, item->key);
}

static int visit_extent(struct walker *walker, const struct item *item)
{
    struct extent extent;
    TRY(extent_decode(item, 0, &extent));
    if (extent.shape != SHAPE_CHUNK)
        return 0;
    return walker->leaf(walker, extent.ref, extent.skip + extent.size);
}

static uint64_t position_of_name(struct view name)
{
    uint64_t position = 0;
    for (size_t i = 0; i < 5; i++)
        position = position << 8 | (i < name.size ? name.data[i] : 0);
    return position;
}

/* Takes the next item of the last open node, or else leaves that node. */
static int step(struct walk *walk)
{
    struct open_node *open = last_node(walk);
    struct item item;
    if (!tree_node_next(&open->node, &item)) {
        TRY(leave(walk, open->ref, open->damages_before));
        pop_node(walk);
        return 0;
    }
    bool names = open->node.kind == TREE_NAMES;
    walk->walker->position = names ? position_of_name(item.key) : open->position;
    open->position += item.span;
    if (open->node.level)
        return enter_node(walk, item.child, &item);
    if (names)
        return visit_name(walk, &item);
    return absorb(walk, visit_extent(walk->walker, &item));
}

int walk_entry(struct walker *walker, const struct entry *entry)
{
    AUTO(walk_free) struct walk walk = {.walker = walker};
    TRY(begin_entry(&walk, entry, view_of_string("")));
    while (walk.visits.count) {
        bool has_open_node = walk.nodes.count > last_visit(&walk)->nodes_above;
        TRY(has_open_node ? step(&walk) : end_entry(&walk));
    }
    return walk.last_damage;
}

int walk_past_damage(struct walker *walker, bool directory)
{
    (void)walker;
    (void)directory;
    return 0;
}
