/* The nodes in memory: one table of names, and who keeps whom there. */
#include <string.h>

#include "core/live/state.h"

static struct node **bucket(const struct store *store, const struct node *parent, const char *name)
{
    return store->buckets +
           hash_short(view_of_string(name), (uintptr_t)parent) % store->bucket_count;
}

static void link_node(struct node *node)
{
    struct node **head = bucket(node->store, node->parent, node->name);
    node->next = *head;
    *head = node;
}

/* Failing to grow only lengthens the chains. */
static void grow_buckets(struct store *store)
{
    size_t count = greatest(store->bucket_count * 2, 1024);
    struct node **buckets = calloc(count, sizeof(struct node *));
    if (!buckets)
        return;
    free(store->buckets);
    store->buckets = buckets;
    store->bucket_count = count;
    list_for_each (link, &store->nodes)
        if (list_item(link, struct node, use)->parent)
            link_node(list_item(link, struct node, use));
}

int node_new(struct store *store, const char *name, struct node **node)
{
    AUTO_FREE struct node *made = malloc(sizeof *made);
    AUTO_FREE char *copy = strdup(name);
    if (store->node_count >= store->bucket_count)
        grow_buckets(store);
    if (!made || !copy || !store->buckets)
        return -ENOMEM;
    *made = (struct node){.store = store, .name = TAKE(copy), .references = 1, .kind = NODE_LIVE};
    list_init(&made->change);
    list_init(&made->changed);
    list_append(&store->nodes, &made->use);
    store->node_count++;
    *node = TAKE(made);
    return 0;
}

int nodes_init(struct store *store)
{
    TRY(node_new(store, "", &store->top));
    store->top->kind = NODE_TOP;
    store->top->save = catalog_top(&store->catalog);
    live_save(store->top->save)->node = store->top;
    store->top->entry = store->top->save->root;
    return 0;
}

static void node_free(struct node *node)
{
    list_remove(&node->use);
    node->store->node_count--;
    free(node->name);
    free(node);
}

void nodes_destroy(struct store *store)
{
    list_for_each (link, &store->areas) {
        struct area *area = list_item(link, struct area, link);
        list_for_each (handle, &area->handles)
            free(list_item(handle, struct handle, link));
        overlay_reset(&area->overlay, (struct content){0});
        free(area);
    }
    list_for_each (link, &store->nodes)
        node_free(list_item(link, struct node, use));
    free(store->buckets);
}

struct node *node_cached(struct node *directory, const char *name)
{
    if (!directory->children)
        return NULL;
    struct node *node = *bucket(directory->store, directory, name);
    while (node && (node->parent != directory || strcmp(node->name, name) != 0))
        node = node->next;
    return node;
}

void node_attach(struct node *node, struct node *directory)
{
    node->parent = directory;
    directory->children++;
    link_node(node);
}

/* Returns the parent, which the caller collects. */
static struct node *leave_parent(struct node *node)
{
    struct node *parent = node->parent;
    if (!parent)
        return NULL;
    struct node **link = bucket(node->store, parent, node->name);
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    parent->children--;
    node->parent = NULL;
    return parent;
}

static void leave_save(struct node *node)
{
    if (node->save && live_save(node->save)->node == node)
        live_save(node->save)->node = NULL;
    node->save = NULL;
}

void node_collect(struct node *node)
{
    while (node && !node->references && !node->children && !node->dirty && !node->area &&
           node->kind != NODE_TOP) {
        struct node *parent = leave_parent(node);
        leave_save(node);
        node_free(node);
        node = parent;
    }
}

void node_put(struct node **node)
{
    if (*node) {
        (*node)->references--;
        node_collect(TAKE(*node));
    }
}

void node_mark_dirty(struct node *node)
{
    for (; !node->dirty; node = node->parent) {
        node->dirty = true;
        node->store->dirty_count++;
        list_append(node->save ? &node->store->changed : &node->parent->changed, &node->change);
        if (node->save)
            break;
    }
}

void node_mark_clean(struct node *node)
{
    if (node->dirty)
        node->store->dirty_count--;
    node->dirty = false;
    list_remove(&node->change);
}

void node_unhook(struct node *node)
{
    node_mark_clean(node);
    node_collect(leave_parent(node));
}

/* The deepest first. The node is referenced, so collecting what is below it stops there. */
static void forget_changes(struct node *top)
{
    for (struct node *node = top;;) {
        while (!list_is_empty(&node->changed))
            node = list_item(node->changed.next, struct node, change);
        struct node *parent = node->parent;
        node_mark_clean(node);
        if (node->area)
            area_abandon(node->area);
        if (node == top)
            return;
        /* The parent is changed, and so stays. */
        node_collect(node);
        node = parent;
    }
}

void node_kill(struct node *node)
{
    node->references++;
    node->died_in = node->store->epoch;
    forget_changes(node);
    leave_save(node);
    node_unhook(node);
    node_put(&node);
}

const struct node *node_save_root(const struct node *node)
{
    while (node && !node->save)
        node = node->parent;
    return node;
}

struct save *node_save(const struct node *node)
{
    const struct node *root = node_save_root(node);
    return root ? root->save : NULL;
}

bool node_has_blobs(const struct node *node)
{
    return node->area || node->died_in == node->store->epoch || node_save(node);
}

int node_require_current(const struct node *node)
{
    while (node->parent)
        node = node->parent;
    return node->rolled_back ? -ESTALE : 0;
}

int64_t node_rest(const struct node *node)
{
    struct timespec changed = node->entry.ctime;
    return live_wall(node->store) - (changed.tv_sec * SECOND + changed.tv_nsec);
}

unsigned node_depth(const struct node *node)
{
    unsigned depth = 0;
    for (; node && !node->save; node = node->parent)
        depth++;
    return depth;
}

int node_path_below(const struct node *node, const struct node *ancestor, struct bytes *path)
{
    size_t size = 0;
    for (const struct node *at = node; at != ancestor; at = at->parent) {
        if (!at->parent)
            return -ENOENT;
        size += strlen(at->name) + 1;
    }
    char *text = bytes_extend(path, greatest(size, 1));
    if (!text)
        return -ENOMEM;
    text[0] = '\0';
    for (const struct node *at = node; at != ancestor; at = at->parent) {
        size_t length = strlen(at->name);
        size -= length + 1;
        memcpy(text + size, at->name, length);
        text[size + length] = at == node ? '\0' : '/';
    }
    return 0;
}

uint32_t node_claimed_tree(const struct node *node)
{
    const struct save *save = node_save(node);
    return save ? save->tree : node->tree;
}

static size_t add_trees(uint32_t *trees, size_t count, const struct node *node, const char *name)
{
    if (!node)
        return count;
    trees[count++] = node_claimed_tree(node);
    if (name && node->kind == NODE_TOP) {
        const struct save *named = catalog_find(&node->store->catalog, name, false);
        if (named)
            trees[count++] = named->tree;
    }
    return count;
}

void claim_names(struct claim *claim, const struct node *directory, const char *name,
                 const struct node *other, const char *other_name)
{
    /* While it waits, a node may move to another save, and a name may pass to another. */
    for (;;) {
        uint32_t trees[CLAIM_TREES];
        size_t count = add_trees(trees, 0, directory, name);
        count = add_trees(trees, count, other, other_name);
        if (count == claim->count && memcmp(trees, claim->trees, count * sizeof *trees) == 0)
            return;
        claim_trees(claim, trees, count);
    }
}

void claim_nodes(struct claim *claim, const struct node *node, const struct node *other)
{
    claim_names(claim, node, NULL, other, NULL);
}

struct node *node_top(struct store *store)
{
    return store->top;
}

enum node_kind node_kind(const struct node *node)
{
    return node->kind;
}

bool node_is_provisional(const struct node *node)
{
    return node->provisional;
}

void node_retain(struct store *store, struct node *node)
{
    STORE_LOCKED(store);
    node->references++;
}

void node_forget(struct store *store, struct node *node, uint64_t references)
{
    STORE_LOCKED(store);
    node->references -= least(references, node->references);
    if (!node->references)
        node->head_given = node->was_read = false;
    node_collect(node);
}

int node_path(struct store *store, struct node *node, char **path)
{
    STORE_LOCKED(store);
    AUTO_BYTES struct bytes names = {0};
    TRY(node_path_below(node, store->top, &names));
    *path = TAKE(names.data);
    return 0;
}

void node_offer_idle(struct store *store, size_t most,
                     void (*offer)(void *context, struct node *directory, const char *name),
                     void *context)
{
    STORE_LOCKED(store);
    for (size_t left = least(store->node_count, 4 * most); most && left; left--) {
        struct node *node = list_item(store->nodes.next, struct node, use);
        list_remove(&node->use);
        list_append(&store->nodes, &node->use);
        if (node->parent && !node->children && !node->dirty && !node->area &&
            !S_ISDIR(node->entry.mode)) {
            offer(context, node->parent, node->name);
            most--;
        }
    }
}
