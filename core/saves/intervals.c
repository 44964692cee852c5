#include "core/intervals.h"

#include "core/saves/states.h"

int64_t save_rest_time(struct store *store, const char *name)
{
    STORE_LOCKED(store);
    struct save *save;
    if (!name || find_save(store, name, &save, NULL) < 0)
        save = catalog_top(live_catalog(store));
    return live_quiet(store, save);
}

int intervals_list(struct store *store, struct intervals *intervals)
{
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        struct interval interval = {.length = live_host_interval(store, save)};
        if (save->removed || !interval.length || interval.length == NEVER)
            continue;
        name_copy(&interval.save, save->name);
        if (checkpoint_newest(save))
            interval.last_checkpoint = checkpoint_newest(save)->time;
        TRY(ARRAY_ADD(intervals, &interval));
    }
    return 0;
}
