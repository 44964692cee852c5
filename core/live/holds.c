/* Trees that are kept from reclaim though no save holds them, and the frozen views among those. */
#include <string.h>

#include "core/live/state.h"

void hold_add(struct store *store, struct hold *hold)
{
    assert_store_lock();
    hold->token = ++store->next_token;
    list_append(&store->holds, &hold->link);
}

struct hold *frozen_hold(const struct store *store, const struct save *save)
{
    list_for_each (link, &store->holds)
        if (list_item(link, struct hold, link)->frozen_save == save->tree)
            return list_item(link, struct hold, link);
    return NULL;
}

struct hold *frozen_view(const struct store *store, const char *name)
{
    list_for_each (link, &store->holds)
        if (strcmp(list_item(link, struct hold, link)->view, name) == 0)
            return list_item(link, struct hold, link);
    return NULL;
}

struct hold *frozen_with_token(const struct store *store, uint64_t token)
{
    list_for_each (link, &store->holds) {
        struct hold *hold = list_item(link, struct hold, link);
        if (hold->frozen_save && hold->token == token)
            return hold;
    }
    return NULL;
}
