/* Keeping written bytes within their share of the memory, by chunking the oldest. */
#include "core/live/state.h"

#define UNCHUNKED_MAX (16 * MIB)

static size_t unchunked_limit(const struct store *store)
{
    return least(store->options.cache / 8, UNCHUNKED_MAX);
}

static struct area *waiting_area(const struct list *link)
{
    return list_item(link, struct area, waiting);
}

bool areas_want_spill(const struct store *store)
{
    return store->streaming || store->dirty_memory > unchunked_limit(store) / 2;
}

/* An area that cannot be chunked goes to the back of the queue, so that the others get their
 * turn. */
static int chunk_or_pass_over(struct area *area)
{
    int error = area_chunk(area);
    if (error) {
        list_remove(&area->waiting);
        list_append(&area->node->store->unchunked, &area->waiting);
    }
    return error;
}

static struct area *oldest_in(const struct store *store, uint32_t tree)
{
    list_for_each (link, &store->unchunked)
        if (waiting_area(link)->node->tree == tree)
            return waiting_area(link);
    return NULL;
}

/* Chunks the tree's areas, oldest first, while the store holds more than this. */
static int spill_tree(struct store *store, uint32_t tree, size_t limit)
{
    const struct area *first_failed = NULL;
    int first_error = 0;
    while (store->dirty_memory > limit) {
        struct area *area = oldest_in(store, tree);
        if (!area || area == first_failed)
            return first_error;
        int error = chunk_or_pass_over(area);
        if (error && !first_failed) {
            first_failed = area;
            first_error = error;
        }
    }
    return 0;
}

int areas_make_room(struct node *node)
{
    return spill_tree(node->store, node->tree, unchunked_limit(node->store));
}

/* It runs after a reply, and must not keep that thread waiting for a save that is busy. */
static bool claim_if_free(struct claim *claim, uint32_t tree)
{
    claim_release(claim);
    if (claims_include(claim->store, tree))
        return false;
    claim_tree(claim, tree);
    return true;
}

void area_spill(struct store *store)
{
    CLAIM(claim, store);
    struct area *streaming = TAKE(store->streaming);
    if (streaming && claim_if_free(&claim, streaming->node->tree))
        area_chunk_appended(streaming);
    size_t limit = unchunked_limit(store) / 2;
    while (store->dirty_memory > limit) {
        uint32_t tree = waiting_area(store->unchunked.next)->node->tree;
        if (!claim_if_free(&claim, tree) || spill_tree(store, tree, limit) < 0)
            return;
    }
}

/* Moves `tree` on to the lowest, from itself, that has unchunked areas. */
static bool next_unchunked(const struct store *store, uint32_t *tree)
{
    uint32_t next = UINT32_MAX;
    list_for_each (link, &store->unchunked)
        if (waiting_area(link)->node->tree >= *tree)
            next = least(next, waiting_area(link)->node->tree);
    *tree = next;
    return next != UINT32_MAX;
}

bool areas_chunk_all(struct store *store)
{
    CLAIM(claim, store);
    bool any = false;
    for (uint32_t tree = 0; next_unchunked(store, &tree); tree++) {
        claim_tree(&claim, tree);
        spill_tree(store, tree, 0);
        any = true;
    }
    return any;
}
