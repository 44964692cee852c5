/* What a pull does to the catalog. The state is recorded last, so a step that fails half way is
 * done again by the next pull. */
#include <string.h>

#include "core/saves/load.h"
#include "core/saves/replica_steps.h"
#include "core/saves/shared_settings.h"

void update_free(struct update *update)
{
    checkpoint_list_free(&update->checkpoints);
    checkpoint_list_free(&update->relinked);
}

int replica_find_unchanged(struct store *store, const struct replica *replica, struct save **save)
{
    TRY(replica_find_save(store, replica, save));
    if ((*save)->removed)
        return -EAGAIN;
    TRY(live_flush(store, *save));
    return entry_identical(&(*save)->root, &replica->root) ? 0 : -EAGAIN;
}

static int pin_like(struct store *store, struct save *save, const struct checkpoint *own,
                    const struct checkpoint *theirs)
{
    struct name name;
    if (strcmp(own->name, theirs->name) == 0)
        name_copy(&name, own->name);
    else
        checkpoint_free_name(save, NULL, theirs->name, name.text);
    checkpoint_hide(save, own->name);
    return catalog_relabel(live_catalog(store), save, own->tree, CHECKPOINT_NAMED, name.text);
}

/* Returns whether the save changed. */
static int merge_one(struct store *store, struct save *save, const struct checkpoint *theirs,
                     const struct id_set *replaced)
{
    struct catalog *catalog = live_catalog(store);
    const struct checkpoint *own = checkpoint_with_sequence(save, theirs->sequence);
    if (own && (own->kind == CHECKPOINT_NAMED || theirs->kind != CHECKPOINT_NAMED))
        return catalog_merge_checkpoint_properties(catalog, save, own, &theirs->properties);
    if (!own && dropped_with_sequence(save, theirs->sequence))
        return 0;
    const struct checkpoint *namesake = checkpoint_named(save, theirs->name);
    if (namesake && namesake != own && replaced && id_set_has(replaced, namesake->sequence)) {
        uint32_t tree = namesake->tree;
        if (note_in(&namesake->properties).size)
            TRY(checkpoint_keep_replaced(store, save, tree));
        TRY(checkpoint_drop(store, save, checkpoint_with_tree(save, tree)));
        own = checkpoint_with_sequence(save, theirs->sequence);
    }
    if (own) {
        TRY(pin_like(store, save, own, theirs));
        TRY(catalog_merge_checkpoint_properties(catalog, save, own, &theirs->properties));
        return 1;
    }
    struct name name;
    struct checkpoint model = *theirs;
    checkpoint_free_name(save, NULL, theirs->name, name.text);
    model.name = name.text;
    TRY(catalog_add_checkpoint(catalog, save, &model));
    return 1;
}

/* The name that a later `slot` property of theirs gives the save's own checkpoint, or NULL. */
static const char *later_name(const struct checkpoint *own, const struct checkpoint *theirs)
{
    if (!own || own->kind != CHECKPOINT_NAMED)
        return NULL;
    const char *name = later_name_in(&theirs->properties, &own->properties);
    return name && checkpoint_name_is_legal(name) && strcmp(name, own->name) != 0 ? name : NULL;
}

/* Renames the slots that the list has renamed, either to their new names or only out of the way. */
static int follow_renames(struct store *store, struct save *save,
                          const struct checkpoint_list *list, bool only_aside)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct checkpoint *own = checkpoint_with_sequence(save, list->items[i].sequence);
        const char *later = later_name(own, list->items + i);
        char name[NAME_SIZE];
        if (!later)
            continue;
        checkpoint_free_name(save, NULL, only_aside ? own->name : later, name);
        checkpoint_hide(save, own->name);
        TRY(catalog_relabel(live_catalog(store), save, own->tree, CHECKPOINT_NAMED, name));
    }
    return 0;
}

int checkpoints_merge(struct store *store, struct save *save, const struct checkpoint_list *list,
                      const struct id_set *replaced)
{
    bool any = false;
    /* In two steps, since two slots may have swapped names. */
    TRY(follow_renames(store, save, list, true));
    TRY(follow_renames(store, save, list, false));
    for (size_t i = 0; i < list->count; i++) {
        int merged = merge_one(store, save, list->items + i, replaced);
        TRY(merged);
        any = any || merged;
    }
    if (any) {
        live_save(save)->compared_to = 0;
        live_schedule_thinning(store, store_steady_time(store) + MINUTE);
    }
    return any;
}

static int set_if_lacking(struct store *store, struct save *save, const char *key,
                          struct view value)
{
    if (!value.size || save_property(save, key).size)
        return 0;
    return catalog_set_property(live_catalog(store), save, key, value);
}

static int take_properties(struct store *store, struct save *save, const struct update *update)
{
    struct view noise = properties_find(update->properties, view_of_string(NOISE_PROPERTY));
    struct view origin = properties_find(update->properties, view_of_string(ORIGIN_KEY));
    int changed = shared_settings_take(store, save, update->settings);
    TRY(changed);
    *update->changed_settings = changed;
    if (update->root && noise.size)
        TRY(catalog_set_property(live_catalog(store), save, NOISE_PROPERTY, noise));
    if (update->copy_of.size && update->state)
        return catalog_set_property(live_catalog(store), save, COPY_PROPERTY, update->copy_of);
    if (update->copy_of.size)
        return 0;
    TRY(set_if_lacking(store, save, IDENTITY_KEY, update->identity));
    return set_if_lacking(store, save, ORIGIN_KEY, origin);
}

static int take_state(struct store *store, struct save *save, const struct update *update)
{
    int64_t digest = DIGEST_OF_NOTHING;
    if (!update->moves_on) {
        const struct checkpoint *prev = checkpoint_named(save, update->prev);
        if (prev)
            TRY(catalog_set_prev(live_catalog(store), save, prev->tree));
        TRY(root_digest(&save->root, &digest));
    }
    for (size_t i = update->ancestors ? update->ancestors->count : 0; i--;)
        TRY(save_add_state(store, save, update->ancestors->items[i], DIGEST_OF_NOTHING));
    return save_add_state(store, save, update->state, digest);
}

static int take_parentages(struct store *store, struct save *save, const struct update *update)
{
    struct catalog *catalog = live_catalog(store);
    for (size_t i = 0; i < update->relinked.count; i++) {
        const struct checkpoint *model = update->relinked.items + i;
        const struct checkpoint *own = checkpoint_with_sequence(save, model->sequence);
        if (own)
            TRY(catalog_set_parentage(catalog, save, own->tree, &model->parentage));
    }
    return update->parentage ? catalog_set_parentage(catalog, save, 0, update->parentage) : 0;
}

/* Returns whether the save had any of them. */
static int drop_removed(struct store *store, struct save *save, const struct id_set *removed)
{
    bool any = false;
    for (size_t i = 0; removed && i < removed->count; i++) {
        const struct checkpoint *own = checkpoint_with_sequence(save, (int64_t)removed->items[i]);
        if (own)
            TRY(checkpoint_drop(store, save, own));
        any = any || own;
    }
    return any;
}

/* All but the files. Returns whether any checkpoint was new. */
static int take_the_rest(struct store *store, struct save *save, const struct update *update)
{
    int has_dropped = drop_removed(store, save, update->removed);
    TRY(has_dropped);
    int any = checkpoints_merge(store, save, &update->checkpoints, update->replaced);
    TRY(any);
    TRY(take_parentages(store, save, update));
    if (update->properties)
        TRY(take_properties(store, save, update));
    if (update->state)
        TRY(take_state(store, save, update));
    return any || has_dropped;
}

/* Whether the save differs from the replica only by a new file that is not finished. */
static bool is_creating_file(struct store *store, const struct replica *replica, struct save *save)
{
    struct entry whole;
    return save && !save->removed && live_whole_root(store, save, &whole) == 0 &&
           entry_identical(&whole, &replica->root);
}

int replica_update(struct store *store, const struct replica *replica, const struct update *update,
                   struct fault *fault)
{
    const char *name = replica->name.text;
    CLAIM(claim, store);
    struct save *save;
    claim_tree(&claim, replica->tree);
    tell_update(store, catalog_find_tree(live_catalog(store), replica->tree));
    bool needs_same_root = (update->state && !update->moves_on) || update->parentage;
    int error = needs_same_root ? replica_find_unchanged(store, replica, &save)
                                : replica_find_save(store, replica, &save);
    if (error == -EAGAIN && is_creating_file(store, replica, save))
        return fail(fault, -EBUSY,
                    "cannot pull %s: a file in it is open for writing; quit the game first", name);
    TRY(explain(store, error, "pull", name, fault));
    TRY(explain(store, live_raise_ids(store, update->next_file_id), "pull", name, fault));
    if (update->root)
        TRY(load_root(store, save, update->root, fault));
    int any = take_the_rest(store, save, update);
    return any < 0 ? explain(store, any, "pull", name, fault) : any;
}

/* A new save inherits the history of the removed one that had its name. */
static bool is_heir_of(const struct save *tombstone, const struct update *update)
{
    struct view identity = save_property(tombstone, IDENTITY_KEY);
    if (!identity.size)
        return true;
    return !update->copy_of.size && view_compare(identity, update->identity) == 0;
}

static int create(struct store *store, const char *name, const struct update *update)
{
    struct catalog *catalog = live_catalog(store);
    const struct save *tombstone = catalog_find(catalog, name, true);
    if (tombstone && !is_heir_of(tombstone, update))
        return -EEXIST;
    struct save *save;
    TRY(live_raise_ids(store, update->next_file_id));
    TRY(top_add(store, name, update->root, &save));
    tell_top(store, name);
    tell_replaced(store, save);
    /* The new save did not go through the states of the removed save whose name it took. */
    TRY(catalog_clear_lineage(catalog, save));
    if (save_property(save, COPY_PROPERTY).size)
        TRY(catalog_set_property(catalog, save, COPY_PROPERTY, (struct view){0}));
    /* A dropped checkpoint would need the claim, and a new save has none to be replaced. */
    struct update first = *update;
    first.replaced = first.removed = NULL;
    TRY(take_the_rest(store, save, &first));
    return 0;
}

int replica_create(struct store *store, const char *name, const struct update *update,
                   struct fault *fault)
{
    CLAIM(claim, store);
    /* Nothing lets go of the lock once the save is there, so it needs no claim of its own. */
    claim_tree(&claim, TOP_TREE);
    return explain(store, create(store, name, update), "pull", name, fault);
}
