/* Storing changed nodes as indexes. */
#include <string.h>

#include "core/live/state.h"

/* While a flush of every save holds some, it waits this long for another, this many times. */
#define GATHER_WAIT (10 * MILLISECOND)
#define GATHER_TRIES 4

/* A changed child of the directory that is being flushed. */
struct flushed {
    struct node *node;
    struct entry entry;
};

static int order_flushed(const void *a, const void *b)
{
    return strcmp(((const struct flushed *)a)->node->name, ((const struct flushed *)b)->node->name);
}

/* The entry that a crash should bring back. */
static int durable_entry(struct node *node, struct entry *entry)
{
    struct area *area = node->area;
    if (area && area_keeps_previous(area)) {
        *entry = area_before_rewrite(area);
        return 0;
    }
    if (area && !area->writers) {
        TRY(area_settle(area));
        area_update(area);
    }
    return node_current(node, entry);
}

/* The changed directories in it have been flushed. */
static int flush_directory(struct node *directory)
{
    struct store *store = directory->store;
    AUTO_ARRAY ARRAY(struct flushed) children = {0};
    AUTO_ARRAY ARRAY(struct change) changes = {0};
    list_for_each (link, &directory->changed) {
        struct flushed child = {.node = list_item(link, struct node, change)};
        TRY(durable_entry(child.node, &child.entry));
        TRY(ARRAY_ADD(&children, &child));
    }
    ARRAY_SORT(&children, order_flushed);
    const struct flushed *flushed = children.items;
    size_t count = children.count;
    for (size_t i = 0; i < count; i++) {
        struct change change = {view_of_string(flushed[i].node->name),
                                flushed[i].node->whiteout ? NULL : &flushed[i].entry};
        TRY(ARRAY_ADD(&changes, &change));
    }
    struct entry stored = directory->entry;
    if (count)
        TRY(OUTSIDE_LOCK(store, directory_apply(&store->blobs, &stored, changes.items, count)));
    directory->entry = stored;
    for (size_t i = 0; i < count; i++) {
        flushed[i].node->stored = true;
        node_mark_clean(flushed[i].node);
        node_collect(flushed[i].node);
    }
    return 0;
}

/* From this link of the directory's changed children on, the first with changes below it. */
static struct node *next_changed_directory(const struct node *directory, const struct list *link)
{
    for (; link != &directory->changed; link = link->next)
        if (!list_is_empty(&list_item(link, struct node, change)->changed))
            return list_item(link, struct node, change);
    return NULL;
}

/* Each directory after those below it. */
static int flush_tree(struct node *root)
{
    struct node *directory = root;
    const struct list *from = root->changed.next;
    for (;;) {
        struct node *below = next_changed_directory(directory, from);
        if (below) {
            directory = below;
            from = below->changed.next;
            continue;
        }
        TRY(flush_directory(directory));
        if (directory == root)
            return 0;
        from = directory->change.next;
        directory = directory->parent;
    }
}

static int flush_root(struct store *store, struct node *root)
{
    TRY(flush_tree(root));
    if (root != live_save(root->save)->draft)
        TRY(live_record_root(store, root->save, &root->entry));
    node_mark_clean(root);
    node_collect(root);
    return 0;
}

int live_flush(struct store *store, struct save *save)
{
    debug_assert(claims_are_mine(store, save->tree));
    struct node *root = live_save(save)->draft ? live_save(save)->draft : live_save(save)->node;
    int error = root && root->dirty ? flush_root(store, root) : 0;
    if (is_damage(error) && !live_save(save)->stuck && !store->health.stopped)
        health_warn(
            &store->health,
            "an index of the save '%s' is damaged where it has changed, so it takes no more "
            "writes; 'tractfs check' names the place: remove that, or run 'tractfs load --discard'",
            save->name);
    live_save(save)->stuck = is_damage(error) ? error : 0;
    return error;
}

static const struct save *changed_save(const struct list *link)
{
    return list_item(link, struct node, change)->save;
}

/* Moves `tree` on to the lowest, from itself, that has changes. */
static bool next_changed_save(const struct store *store, uint32_t *tree)
{
    uint32_t next = UINT32_MAX;
    list_for_each (link, &store->changed)
        if (changed_save(link)->tree >= *tree)
            next = least(next, changed_save(link)->tree);
    *tree = next;
    return next != UINT32_MAX;
}

/* The save may have gone while its claim was awaited. Its damage fails no other. */
static int flush_claimed(struct store *store, uint32_t tree)
{
    struct save *save = catalog_find_tree(&store->catalog, tree);
    int error = save ? live_flush(store, save) : 0;
    return is_damage(error) && !store->health.stopped ? 0 : error;
}

/* Flushes with one save claimed at a time, and says which took longest. */
static int flush_one_by_one(struct store *store, uint32_t *slowest)
{
    AUTO(claim_release) struct claim claim = {.store = store};
    int64_t longest = 0;
    for (uint32_t tree = 0; next_changed_save(store, &tree); tree++) {
        int64_t began = steady_now();
        claim_tree(&claim, tree);
        TRY(flush_claimed(store, tree));
        int64_t taken = steady_now() - began;
        if (taken > longest) {
            longest = taken;
            *slowest = tree;
        }
    }
    return 0;
}

int live_flush_each(struct store *store)
{
    return flush_one_by_one(store, &(uint32_t){0});
}

static bool next_to_gather(const struct store *store, uint32_t *tree)
{
    list_for_each (link, &store->changed) {
        const struct save *save = changed_save(link);
        if (!live_save(save)->stuck && !claims_have_gathered(store, save->tree)) {
            *tree = save->tree;
            return true;
        }
    }
    return closes_include_writer(store, tree);
}

static int gather_and_flush(struct store *store, uint32_t tree, int64_t wait_limit)
{
    TRY(claims_gather(store, tree, wait_limit));
    closes_finish(store);
    return flush_claimed(store, tree);
}

/* Flushes the saves that have changed again, and holds each so that it stays flushed. */
static int flush_together(struct store *store, int64_t wait_limit)
{
    for (uint32_t tree; next_to_gather(store, &tree);)
        TRY(gather_and_flush(store, tree, wait_limit));
    return 0;
}

/* Games that are held wait for each other's flushes. So the bulk of the work is done first, with
 * one save claimed at a time. -ETIMEDOUT if more than a little seems to be left after that. */
static int try_flush_all(struct store *store)
{
    int64_t began = steady_now();
    TRY(live_flush_each(store));
    if (next_to_gather(store, &(uint32_t){0}) && steady_now() - began > 2 * GATHER_WAIT)
        return -ETIMEDOUT;
    return flush_together(store, GATHER_WAIT);
}

/* The slowest save goes first, so that no other is held while that one is awaited and flushed. */
static int insist_on_flush_all(struct store *store)
{
    uint32_t slowest = TOP_TREE;
    TRY(flush_one_by_one(store, &slowest));
    TRY(gather_and_flush(store, slowest, NEVER));
    return flush_together(store, NEVER);
}

int live_flush_all(struct store *store)
{
    claims_begin_gathering(store);
    int error = -ETIMEDOUT;
    for (unsigned tries = 1; error == -ETIMEDOUT; tries++) {
        claims_release_gathered(store);
        error = tries < GATHER_TRIES ? try_flush_all(store) : insist_on_flush_all(store);
    }
    claims_end_gathering(store);
    return error;
}
