/* An area's life in memory: it exists while it is open or holds unchunked bytes, and those count
 * against the store's share. */
#include "core/live/state.h"

void area_recount(struct area *area)
{
    struct store *store = area->node->store;
    const struct overlay *overlay = &area->overlay;
    store->dirty_memory += overlay->memory - area->memory;
    store->dirty_written += overlay->written - area->written;
    area->memory = overlay->memory;
    area->written = overlay->written;
    area->size = overlay->size;
    if (!area->memory)
        list_remove(&area->waiting);
    else if (list_is_empty(&area->waiting))
        list_append(&store->unchunked, &area->waiting);
}

int area_of(struct node *node, struct area **area)
{
    if (!node->area) {
        struct area *made = malloc(sizeof *made);
        if (!made)
            return -ENOMEM;
        *made = (struct area){.node = node, .base = node->entry.content, .has_base = true};
        overlay_reset(&made->overlay, node->entry.content);
        list_init(&made->handles);
        list_init(&made->waiting);
        list_append(&node->store->areas, &made->link);
        area_recount(made);
        node->area = made;
    }
    *area = node->area;
    return 0;
}

void area_update(struct area *area)
{
    area_recount(area);
    struct node *node = area->node;
    if (!list_is_empty(&area->handles) || area->unsettled)
        return;
    if (node->store->streaming == area)
        node->store->streaming = NULL;
    list_remove(&area->link);
    overlay_reset(&area->overlay, (struct content){0});
    free(area);
    node->area = NULL;
}

void area_abandon(struct area *area)
{
    if (!list_is_empty(&area->handles))
        return;
    if (!overlay_is_chunked(&area->overlay))
        area->node->died_in = 0;
    overlay_reset(&area->overlay, (struct content){0});
    area->unsettled = false;
    area_update(area);
}

void area_update_or_abandon(struct area *area)
{
    if (node_save(area->node))
        area_update(area);
    else
        area_abandon(area);
}
