#include "core/transfer/outsiders.h"

#include "core/index/walk.h"
#include "core/live/parts.h"
#include "core/shrink/dormant/notes.h"

/* Notes the top blob of every area and the nodes of every directory. */
struct lister {
    struct walker walker;
    struct id_set *keys;
};

static int list_node(struct walker *walker, struct ref ref)
{
    int is_new = id_set_add(((struct lister *)walker)->keys, ref.key);
    return is_new > 0 ? S_ISDIR(walker->entry->mode) : is_new;
}

static int list_leaf(struct walker *walker, struct ref ref, size_t needed)
{
    (void)needed;
    TRY(id_set_add(((struct lister *)walker)->keys, ref.key));
    return 0;
}

/* Any damage is for the sending to report. */
static int list_areas(struct store *store, const struct entries *save, struct id_set *keys)
{
    struct lister lister = {{.blobs = store_blobs(store), .enter = list_node, .leaf = list_leaf},
                            keys};
    for (size_t i = 0; i < save->count; i++)
        TRY(unless_damage(walk_entry(&lister.walker, save->items + i)));
    return 0;
}

int outsiders_find_kin(struct store *store, struct remote *remote, const struct entries *saves,
                       size_t count, struct id_set *kin)
{
    AUTO(notes_free) struct notes notes = {0};
    AUTO_IDS struct id_set carried = {0}, families = {0};
    TRY(notes_read(&notes, store));
    bool is_any_shared = false;
    for (size_t i = 0; i < notes.count; i++)
        is_any_shared |= notes.items[i].shared_family != 0;
    for (size_t i = 0; is_any_shared && i < count; i++)
        TRY(list_areas(store, saves + i, &carried));
    for (size_t i = 0; i < notes.count; i++) {
        const struct note *note = notes.items + i;
        if (note->shared_family && !id_set_has(&carried, note->key) &&
            !remote_holds(remote, note->key))
            TRY(id_set_add(&families, note->shared_family));
    }
    for (size_t i = 0; i < notes.count; i++)
        if (id_set_has(&families, notes.items[i].shared_family))
            TRY(id_set_add(kin, notes.items[i].key));
    return 0;
}

int outsiders_touch(struct store *store, const struct entries *save, const struct id_set *kin)
{
    AUTO_IDS struct id_set keys = {0};
    if (kin->count)
        TRY(list_areas(store, save, &keys));
    for (size_t i = 0; i < kin->count; i++)
        if (id_set_has(&keys, kin->items[i]))
            return 1;
    return 0;
}
