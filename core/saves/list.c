/* Listing saves and checkpoints. */
#include <string.h>

#include "core/saves/states.h"

static int order_saves(const void *a, const void *b)
{
    const struct save_info *left = a, *right = b;
    int order = strcmp(left->name.text, right->name.text);
    return order ? order : left->removed - right->removed;
}

int saves_list(struct store *store, struct bytes *infos, struct fault *fault)
{
    LOCKED(&store->lock);
    /* A store that cannot flush still lists what it has. */
    if (!store->health.stopped)
        live_flush_all(store);
    for (size_t i = 1; i < catalog_save_count(&store->catalog); i++) {
        const struct save *save = catalog_save(&store->catalog, i);
        const struct checkpoint *prev = checkpoint_with_tree(save, save->prev);
        struct save_info info = {.time = save->time,
                                 .areas = save->root.areas,
                                 .size = save->root.content.size,
                                 .checkpoints = checkpoint_count(save),
                                 .uid = save->root.uid,
                                 .removed = save->removed};
        name_copy(&info.name, save->name);
        name_copy(&info.prev, prev ? prev->name : "");
        bytes_put(infos, &info, sizeof info);
    }
    bytes_sort(infos, sizeof(struct save_info), order_saves);
    return explain(store, bytes_status(infos), "list", "the saves", fault);
}

int checkpoints_list(struct store *store, const char *name, struct bytes *infos,
                     struct fault *fault)
{
    LOCKED(&store->lock);
    struct save *save;
    TRY(find_save(store, name, &save, fault));
    for (size_t i = 0; i < checkpoint_count(save); i++) {
        struct checkpoint_info info;
        describe_checkpoint(save, checkpoint_of(save, i), &info);
        bytes_put(infos, &info, sizeof info);
    }
    return explain(store, bytes_status(infos), "list", name, fault);
}

int checkpoint_at(struct store *store, const char *name, int64_t time, struct name *found,
                  struct fault *fault)
{
    LOCKED(&store->lock);
    struct save *save;
    TRY(find_save(store, name, &save, fault));
    for (size_t i = checkpoint_count(save); i--;) {
        if (checkpoint_of(save, i)->time <= time) {
            name_copy(found, checkpoint_of(save, i)->name);
            return 0;
        }
    }
    return fail(fault, -ENOENT,
                "the save '%s' has no checkpoint that old; 'tractfs list' shows them", name);
}
