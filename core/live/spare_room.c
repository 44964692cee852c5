#include "core/live/spare_room.h"

#include "core/live/state.h"

void store_give_back_room(struct store *store)
{
    STORE_LOCKED(store);
    if (live_is_at_rest(store))
        reserve_rest(&store->reserve);
}
