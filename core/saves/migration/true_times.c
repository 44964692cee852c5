/* Format 1 keeps checkpoints in order by pushing a time past the one before it. So once a clock has
 * been ahead, every later checkpoint has that wrong time. The files in them do not. */
#include "core/saves/migration.h"

#include "core/history/times.h"
#include "core/saves/states.h"

/* A checkpoint whose time was pushed on, and where the search for such has got to. */
struct suspect {
    uint32_t save_tree, tree;
    int64_t sequence;
    struct name save, previous, name;
    int64_t previous_time, last_change; /* the second is 0 while none is known */
};

static void note_change_time(struct suspect *suspect, struct timespec time)
{
    if (time.tv_sec > 0 && time.tv_sec < CATALOG_TIME_MAX / SECOND)
        suspect->last_change =
            (int64_t)greatest(suspect->last_change, time.tv_sec * SECOND + time.tv_nsec);
}

static bool next_in_save(const struct save *save, int64_t after, struct suspect *suspect)
{
    for (size_t i = 1; i < checkpoint_count(save); i++) {
        const struct checkpoint *previous = checkpoint_of(save, i - 1);
        const struct checkpoint *checkpoint = checkpoint_of(save, i);
        if (checkpoint->sequence <= after || checkpoint->time != checkpoint->sequence ||
            !times_was_pushed_on(previous->sequence, checkpoint->sequence))
            continue;
        *suspect = (struct suspect){.save_tree = save->tree,
                                    .tree = checkpoint->tree,
                                    .sequence = checkpoint->sequence,
                                    .previous_time = previous->time};
        name_copy(&suspect->save, save->name);
        name_copy(&suspect->previous, previous->name);
        name_copy(&suspect->name, checkpoint->name);
        if (!time_equal(previous->root.ctime, checkpoint->root.ctime))
            note_change_time(suspect, checkpoint->root.ctime);
        return true;
    }
    return false;
}

static bool next_suspect(struct store *store, struct suspect *suspect)
{
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        int64_t after = save->tree == suspect->save_tree ? suspect->sequence : 0;
        if (save->tree >= suspect->save_tree && !save->removed &&
            next_in_save(save, after, suspect))
            return true;
    }
    return false;
}

static int note_change(void *context, const struct difference *difference)
{
    if (difference->after.mode)
        note_change_time(context, difference->after.ctime);
    return 0;
}

bool true_times_restore(struct store *store)
{
    bool has_read_all = true;
    for (struct suspect suspect = {0}; next_suspect(store, &suspect);) {
        if (save_diff(store, &(struct state){suspect.save.text, suspect.previous.text, NULL},
                      &(struct state){suspect.save.text, suspect.name.text, NULL}, note_change,
                      &suspect, NULL) < 0) {
            has_read_all = false;
            continue;
        }
        int64_t time = suspect.last_change ? suspect.last_change : suspect.previous_time;
        if (suspect.sequence - time < MINUTE)
            continue;
        STORE_LOCKED(store);
        struct save *save = catalog_find_tree(live_catalog(store), suspect.save_tree);
        const struct checkpoint *checkpoint =
            save ? checkpoint_with_tree(save, suspect.tree) : NULL;
        if (checkpoint)
            catalog_set_times(live_catalog(store), save, suspect.tree, time, checkpoint->spared_at);
    }
    return has_read_all;
}
