/* Runs of removals. `rm -r` removes a save name by name, and undelete must bring back all of it. So
 * the root from before a run of removals is kept for the tombstone. A run must cover the whole `rm
 * -r`, but not the files that a game deletes in its ordinary work. */
#include "core/live/state.h"

/* After this long a further removal begins a new run. */
#define REMOVAL_PAUSE MINUTE
/* While removals come faster than this, their thread is still at work. */
#define REMOVAL_GAP_BUSY SECOND

static bool is_still_removing(const struct store *store, const struct save *save)
{
    return save->removing && live_wall(store) - live_save(save)->removals.time < REMOVAL_GAP_BUSY;
}

static bool goes_on(const struct store *store, const struct save *save, pid_t pid)
{
    const struct removals *removals = &live_save(save)->removals;
    if (removals->doubtful)
        return pid == removals->pid && is_still_removing(store, save);
    int64_t last = removals->time ? removals->time : save->time;
    return save->removing && live_wall(store) - last < REMOVAL_PAUSE;
}

int removals_note(struct node *node, pid_t pid)
{
    struct store *store = node->store;
    struct save *save = node_save(node);
    struct removals *removals = &live_save(save)->removals;
    if (save->tree == TOP_TREE)
        return 0;
    if (!goes_on(store, save, pid)) {
        int error = live_flush(store, save);
        /* Removing the damaged part is the way out for a save that cannot be flushed. */
        if (error)
            return unless_damage(error);
        TRY(catalog_begin_removals(&store->catalog, save));
        removals->began = live_wall(store);
        /* A thread that removes the file it last made, such as a journal, may just be saving. */
        removals->doubtful = node->entry.id == removals->last_made && pid == removals->maker;
    }
    removals->pid = pid;
    removals->time = live_wall(store);
    return 0;
}

int64_t removals_reach(const struct store *store, const struct save *save)
{
    int64_t began = live_save(save)->removals.began;
    int64_t reach = save->removing && began ? began : live_wall(store);
    for (size_t i = dropped_count(save); i--;) {
        int64_t dropped_at = dropped_of(save, i)->dropped_at;
        if (reach - dropped_at >= REMOVAL_PAUSE)
            break;
        reach = (int64_t)least(reach, dropped_at);
    }
    return reach;
}

bool removals_outlast_write(struct node *node, pid_t writer)
{
    struct save *save = node_save(node);
    if (!save || writer == live_save(save)->removals.pid || !is_still_removing(node->store, save))
        return false;
    live_save(save)->removals.doubtful = true;
    return true;
}

void removals_close(struct store *store)
{
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++)
        if (live_save(catalog_save(&store->catalog, i))->removals.doubtful)
            catalog_end_removals(&store->catalog, catalog_save(&store->catalog, i));
}
