#include "core/forgetting.h"

#include "core/live/inheritance.h"
#include "core/saves/states.h"

/* For each forget that can be taken back, oldest first: a varint of the time at which it dropped
 * its checkpoints, and one of the sequence that prev had, or 0. */
#define FORGOTTEN_PROPERTY "forgotten"

struct forgetting {
    int64_t time, prev;
};

struct forgettings {
    struct forgetting *items;
    size_t count;
};

static bool has_dropped_at(const struct save *save, int64_t time)
{
    for (size_t i = 0; i < dropped_count(save); i++)
        if (dropped_of(save, i)->dropped_at == time)
            return true;
    return false;
}

/* Leaves out those whose checkpoints have all come back, or gone for good. */
static int read_forgettings(const struct save *save, struct forgettings *list)
{
    struct reader reader = reader_of(save_property(save, FORGOTTEN_PROPERTY));
    while (reader.rest.size && !reader.failed) {
        struct forgetting forgetting;
        forgetting.time = (int64_t)reader_varint(&reader, INT64_MAX);
        forgetting.prev = (int64_t)reader_varint(&reader, INT64_MAX);
        if (has_dropped_at(save, forgetting.time))
            TRY(ARRAY_ADD(list, &forgetting));
    }
    return 0;
}

static int add_forgetting(struct store *store, struct save *save, struct forgetting forgetting)
{
    AUTO_ARRAY struct forgettings list = {0};
    AUTO_BYTES struct bytes encoded = {0};
    TRY(read_forgettings(save, &list));
    TRY(ARRAY_ADD(&list, &forgetting));
    for (size_t i = 0; i < list.count; i++) {
        bytes_put_varint(&encoded, list.items[i].time);
        bytes_put_varint(&encoded, list.items[i].prev);
    }
    TRY(bytes_status(&encoded));
    return catalog_set_property(live_catalog(store), save, FORGOTTEN_PROPERTY,
                                bytes_view(&encoded));
}

/* Gives the trees of the save's inherited checkpoints, oldest first. */
static int list_inherited(const struct save *save, struct id_set *trees)
{
    AUTO_INHERITANCE struct inheritance inheritance = {0};
    TRY(inheritance_read(save, &inheritance));
    for (size_t i = 0; inheritance.end && i < checkpoint_count(save); i++)
        if (inheritance_has(&inheritance, checkpoint_of(save, i)))
            TRY(id_set_add(trees, checkpoint_of(save, i)->tree));
    return 0;
}

static int forget(struct store *store, struct save *save, bool only_inherited, uint64_t *count)
{
    AUTO_IDS struct id_set inherited = {0};
    const struct checkpoint *prev = checkpoint_with_tree(save, save->prev);
    struct forgetting forgetting = {store_wall_time(store), prev ? prev->sequence : 0};
    TRY(list_inherited(save, &inherited));
    *count = only_inherited ? inherited.count : checkpoint_count(save);
    if (*count == checkpoint_count(save))
        TRY(catalog_forget_undos(live_catalog(store), save, undo_count(save)));
    if (!*count)
        return 0;
    TRY(add_forgetting(store, save, forgetting));
    for (size_t i = checkpoint_count(save); i--;)
        if (!only_inherited || id_set_has(&inherited, checkpoint_of(save, i)->tree))
            TRY(checkpoint_drop_at(store, save, checkpoint_of(save, i), forgetting.time));
    return 0;
}

int save_forget_history(struct store *store, const char *name, bool only_inherited, uint64_t *count,
                        struct fault *fault)
{
    const char *action = "drop the checkpoints of";
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, name, &save, fault));
        TRY(explain(store, forget(store, save, only_inherited, count), action, name, fault));
    }
    return commit_change(store, action, name, fault);
}

static int recall(struct store *store, struct save *save, bool all, uint64_t *count)
{
    struct catalog *catalog = live_catalog(store);
    AUTO_ARRAY struct forgettings list = {0};
    TRY(read_forgettings(save, &list));
    struct forgetting last = list.count ? list.items[list.count - 1] : (struct forgetting){0};
    for (size_t i = dropped_count(save); i--;) {
        const struct checkpoint *dropped = dropped_of(save, i);
        char name[NAME_SIZE];
        if (!all && (!list.count || dropped->dropped_at != last.time))
            continue;
        checkpoint_free_name(save, NULL, dropped->name, name);
        TRY(catalog_undelete_checkpoint(catalog, save, dropped->tree, name));
        ++*count;
    }
    const struct checkpoint *prev = checkpoint_with_sequence(save, last.prev);
    return prev && !save->prev ? catalog_set_prev(catalog, save, prev->tree) : 0;
}

int save_recall_history(struct store *store, const char *name, bool all, uint64_t *count,
                        struct fault *fault)
{
    const char *action = "bring back the checkpoints of";
    *count = 0;
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, name, &save, fault));
        TRY(explain(store, recall(store, save, all, count), action, name, fault));
    }
    return commit_change(store, action, name, fault);
}

bool checkpoint_is_inherited(struct store *store, const char *name, const char *checkpoint)
{
    STORE_LOCKED(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) < 0)
        return false;
    AUTO_INHERITANCE struct inheritance inheritance = {0};
    const struct checkpoint *found = checkpoint_named(save, checkpoint);
    return found && inheritance_read(save, &inheritance) == 0 &&
           inheritance_has(&inheritance, found);
}

static size_t count_shared(const struct save *save, const struct id_set *trees,
                           const struct save *other)
{
    size_t count = 0;
    for (size_t i = 0; other && trees->count && i < checkpoint_count(save); i++)
        count += id_set_has(trees, checkpoint_of(save, i)->tree) &&
                 checkpoint_with_sequence(other, checkpoint_of(save, i)->sequence);
    return count;
}

int heirs_list(struct store *store, const char *removed, struct heirs *heirs)
{
    STORE_LOCKED(store);
    const struct catalog *catalog = live_catalog(store);
    const struct save *tombstone = removed ? catalog_find(catalog, removed, true) : NULL;
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        const struct save *save = catalog_save(catalog, i);
        AUTO_IDS struct id_set inherited = {0};
        if (!save->removed)
            TRY(list_inherited(save, &inherited));
        struct heir heir = {.checkpoints = removed ? count_shared(save, &inherited, tombstone)
                                                   : inherited.count};
        if (!heir.checkpoints)
            continue;
        name_copy(&heir.save, save->name);
        TRY(ARRAY_ADD(heirs, &heir));
    }
    return 0;
}
