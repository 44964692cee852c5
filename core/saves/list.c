/* Listing saves and checkpoints. */
#include <string.h>

#include "core/history/times.h"
#include "core/saves/states.h"

static int order_saves(const void *a, const void *b)
{
    const struct save_info *left = a, *right = b;
    int order = strcmp(left->name.text, right->name.text);
    return order ? order : order_of(left->removed, right->removed);
}

/* A tombstone's include those that were dropped with it. */
static uint64_t count_checkpoints(const struct save *save)
{
    uint64_t count = checkpoint_count(save);
    for (size_t i = 0; save->removed && i < dropped_count(save); i++)
        if (dropped_of(save, i)->dropped_at == save->time)
            count++;
    return count;
}

int saves_list(struct store *store, struct save_infos *infos, struct fault *fault)
{
    STORE_LOCKED(store);
    /* A store that cannot flush still lists what it has. */
    if (!store_health(store)->stopped)
        live_flush_each(store);
    for (size_t i = 1; i < catalog_save_count(live_catalog(store)); i++) {
        const struct save *save = catalog_save(live_catalog(store), i);
        const struct checkpoint *prev = checkpoint_with_tree(save, save->prev);
        struct save_info info = {.time = save->time,
                                 .areas = save->root.areas,
                                 .size = save->root.content.size,
                                 .checkpoints = count_checkpoints(save),
                                 .uid = os_shown_user(save->root.uid),
                                 .removed = save->removed};
        name_copy(&info.name, save->name);
        name_copy(&info.prev, prev ? prev->name : "");
        TRY(explain(store, ARRAY_ADD(infos, &info), "list", "the saves", fault));
    }
    ARRAY_SORT(infos, order_saves);
    return 0;
}

static int list_checkpoints(struct store *store, const char *name, bool dropped,
                            struct checkpoint_infos *infos, struct fault *fault)
{
    STORE_LOCKED(store);
    struct save *save;
    TRY(find_save(store, name, &save, fault));
    size_t count = dropped ? dropped_count(save) : checkpoint_count(save);
    for (size_t i = 0; i < count; i++) {
        struct checkpoint_info info;
        describe_checkpoint(save, dropped ? dropped_of(save, i) : checkpoint_of(save, i), &info);
        TRY(explain(store, ARRAY_ADD(infos, &info), "list", name, fault));
    }
    return 0;
}

int checkpoints_list(struct store *store, const char *save, struct checkpoint_infos *infos,
                     struct fault *fault)
{
    return list_checkpoints(store, save, false, infos, fault);
}

int checkpoints_list_dropped(struct store *store, const char *save, struct checkpoint_infos *infos,
                             struct fault *fault)
{
    return list_checkpoints(store, save, true, infos, fault);
}

int save_mark(struct store *store, const char *name, uint64_t *mark, int64_t *newest)
{
    STORE_LOCKED(store);
    struct save *save = catalog_top(live_catalog(store));
    if (name)
        TRY(find_save(store, name, &save, NULL));
    uint64_t numbers[] = {save->time, save->parentage.parent, undo_count(save),
                          dropped_count(save)};
    *mark = hash_short((struct view){(const uint8_t *)numbers, sizeof numbers}, 0);
    *mark = hash_short(bytes_view(&save->properties), *mark);
    for (size_t i = 0; i < checkpoint_count(save); i++)
        *mark += checkpoint_mark(checkpoint_of(save, i));
    *newest = checkpoint_count(save) ? checkpoint_newest(save)->sequence : 0;
    return 0;
}

int checkpoint_at(struct store *store, const char *name, int64_t time, struct name *found,
                  struct fault *fault)
{
    STORE_LOCKED(store);
    struct save *save;
    AUTO(checkpoint_times_free) struct checkpoint_times times = {0};
    TRY(find_save(store, name, &save, fault));
    /* "now" was read from the clock a moment ago, and has to find a checkpoint from the future. */
    int64_t now = store_wall_time(store);
    if (time < now && now - time < SECOND)
        now = time;
    TRY(explain(store, checkpoint_times_take(save, now, &times), "search", name, fault));
    size_t position = times_find(times.given, times.believed, checkpoint_count(save), time);
    if (position == checkpoint_count(save))
        return fail(fault, -ENOENT,
                    "the save '%s' has no checkpoint that old; 'tractfs list' shows them", name);
    name_copy(found, checkpoint_of(save, position)->name);
    return 0;
}

int states_list(struct store *store, const char *name, struct checkpoint_infos *states,
                struct fault *fault)
{
    TRY(checkpoints_list(store, name, states, fault));
    STORE_LOCKED(store);
    struct save *save;
    TRY(find_save(store, name, &save, fault));
    struct checkpoint_info next = {.time = save->time};
    return explain(store, ARRAY_ADD(states, &next), "trace", name, fault);
}
