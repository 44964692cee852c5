/* Closing a handle, which never waits.
 *
 * A game's close() has returned before the store hears of it, so nothing that the game does next
 * may overtake it. And the kernel lets only a few such requests be outstanding. So while another
 * thread has the save's claim, the close is put on a list. That thread finishes it before it gives
 * up the claim, and a commit finishes it before it flushes. */
#include <fcntl.h>

#include "core/live/state.h"

static struct handle *closed_handle(const struct list *link)
{
    return list_item(link, struct handle, closed_link);
}

void area_release(struct store *store, struct handle *handle)
{
    CLAIM(claim, store);
    const struct node *node = handle->area->node;
    handle->closed_in = node_claimed_tree(node);
    if (claims_include(store, handle->closed_in)) {
        list_append(&store->closed, &handle->closed_link);
        return;
    }
    claim_nodes(&claim, node, NULL);
    area_close_handle(handle);
}

static struct handle *first_of_mine(const struct store *store)
{
    list_for_each (link, &store->closed)
        if (claims_are_mine(store, closed_handle(link)->closed_in))
            return closed_handle(link);
    return NULL;
}

void closes_finish(struct store *store)
{
    for (struct handle *handle = first_of_mine(store); handle; handle = first_of_mine(store)) {
        list_remove(&handle->closed_link);
        area_close_handle(handle);
    }
}

bool closes_include_writer(const struct store *store, uint32_t *tree)
{
    list_for_each (link, &store->closed) {
        const struct handle *handle = closed_handle(link);
        if (handle->access != O_RDONLY) {
            *tree = handle->closed_in;
            return true;
        }
    }
    return false;
}
