/* The names of saves. History follows the name: a save that leaves one leaves a tombstone there,
 * and a save that takes one inherits the tombstone's checkpoints. Each step is an operation that
 * stands by itself, ordered so that stopping after any of them loses nothing. */
#include <stdio.h>
#include <string.h>

#include "core/live/names.h"

/* An engine that deletes or rotates its directory makes the new one within this time. */
#define RETAKING_TIME (500 * MILLISECOND)

int top_require_free(struct store *store, const char *name)
{
    AUTO_NODE struct node *existing = NULL;
    TRY(name_find(store->top, name, &existing));
    /* A loose file of this name may have gone just now. */
    return existing ? -EEXIST : live_flush(store, store->top->save);
}

/* Renames the source's checkpoints that have the name of a different one in the save. Of one that
 * both have, the save's will stay, so it takes the later note. */
static int avoid_clashes(struct store *store, struct save *save, struct save *source)
{
    size_t own = 0;
    for (size_t i = 0; checkpoint_count(save) && i < checkpoint_count(source); i++) {
        const struct checkpoint *theirs = checkpoint_of(source, i);
        while (own + 1 < checkpoint_count(save) &&
               checkpoint_of(save, own)->sequence < theirs->sequence)
            own++;
        const struct checkpoint *ours = checkpoint_of(save, own);
        bool is_same = ours->sequence == theirs->sequence && strcmp(ours->name, theirs->name) == 0;
        if (is_same)
            TRY(catalog_merge_checkpoint_properties(&store->catalog, save, ours,
                                                    &theirs->properties));
        if (is_same || !checkpoint_named(save, theirs->name))
            continue;
        char name[NAME_SIZE];
        checkpoint_free_name(save, source, theirs->name, name);
        checkpoint_hide(source, theirs->name);
        TRY(catalog_relabel(&store->catalog, source, theirs->tree, theirs->kind, name));
    }
    return 0;
}

/* Taking a name must not give one user another's history. */
static bool may_inherit(const struct save *heir, const struct save *source)
{
    uid_t uid = os_shown_user(heir->root.uid);
    return uid == os_shown_user(source->root.uid) || uid == 0 || uid == os_user();
}

/* catalog_inherit_history or catalog_share_history. */
typedef int history_transfer(struct catalog *catalog, struct save *save, struct save *source);

static bool has_history(const struct save *save)
{
    return checkpoint_count(save) || dropped_count(save) || lineage_count(save) ||
           save->properties.size;
}

/* Whether either is the copy that a pull made for a conflict. Then neither one's states follow the
 * other's. */
static bool are_in_conflict(const struct save *a, const struct save *b)
{
    return save_property(a, COPY_PROPERTY).size || save_property(b, COPY_PROPERTY).size;
}

/* Makes the last state under the save's new name the parent of the save. An engine may have built
 * the save under a temporary name, for long enough to get checkpoints; then the oldest of those
 * gets that parent instead. */
static int follow_on(struct store *store, struct save *save, const struct parentage *last)
{
    if (!last->parent)
        return 0;
    const struct checkpoint *first = NULL;
    const struct checkpoint *own = checkpoint_with_sequence(save, save->parentage.parent);
    while (own && own->sequence > last->parent && (!first || own->sequence < first->sequence)) {
        first = own;
        own = checkpoint_with_sequence(save, own->parentage.parent);
    }
    if (!first)
        return catalog_set_parentage(&store->catalog, save, 0, last);
    return catalog_set_parentage(&store->catalog, save, first->tree,
                                 &(struct parentage){.parent = last->parent});
}

/* `last` is the parentage that the source had. */
static int take_history_at(struct store *store, struct save *save, struct save *source,
                           const struct parentage *last, history_transfer *transfer)
{
    if (source == save || !may_inherit(save, source) || !has_history(source))
        return 0;
    bool has_own_past = are_in_conflict(save, source) && save->parentage.parent;
    TRY(avoid_clashes(store, save, source));
    TRY(transfer(&store->catalog, save, source));
    live_save(save)->compared_to = 0;
    live_schedule_thinning(store, live_steady(store) + MINUTE);
    return has_own_past ? 0 : follow_on(store, save, last);
}

static int take_history(struct store *store, struct save *save, struct save *source,
                        history_transfer *transfer)
{
    return source ? take_history_at(store, save, source, &source->parentage, transfer) : 0;
}

static int add_save(struct store *store, const char *name, const struct entry *root,
                    struct save **save)
{
    TRY(live_record_ids(store));
    return catalog_add_save(&store->catalog, name, root, live_wall(store), save);
}

int top_add(struct store *store, const char *name, const struct entry *root, struct save **save)
{
    TRY(top_require_free(store, name));
    TRY(add_save(store, name, root, save));
    struct save *tombstone = catalog_find(&store->catalog, name, true);
    int error = take_history(store, *save, tombstone, catalog_inherit_history);
    if (error)
        catalog_forget_save(&store->catalog, *save);
    return error;
}

/* A name has one tombstone: the newer, unless only the older holds any files. */
static int leave_tombstone(struct store *store, struct save *save, int64_t now)
{
    struct catalog *catalog = &store->catalog;
    struct save *older = catalog_find(catalog, save->name, true);
    TRY(catalog_remove_save(catalog, save, now));
    struct live_save *live = live_save(save);
    if (live->node)
        node_kill(live->node);
    *live = (struct live_save){0};
    if (store->options.threads)
        live->spared_until = live_steady(store) + RETAKING_TIME;
    if (!older)
        return 0;
    /* The newer tombstone stays, and keeps its own parent if it has one. */
    const struct parentage *last =
        save->parentage.parent ? &(struct parentage){0} : &older->parentage;
    if (!may_inherit(save, older) ||
        take_history_at(store, save, older, last, catalog_inherit_history) < 0)
        return 0;
    if (save->root.names || catalog_set_root(catalog, save, &older->root, now) == 0)
        catalog_forget_save(catalog, older);
    return 0;
}

/* Undeleting a save brings back the checkpoints that were dropped at the very time of its removal.
 * So those that the same `rm -r` dropped earlier are given that time. */
static int add_dropped_to_tombstone(struct store *store, struct save *save, int64_t now)
{
    int64_t reach = removals_reach(store, save);
    for (size_t i = 0; i < dropped_count(save); i++)
        if (dropped_of(save, i)->dropped_at >= reach)
            TRY(catalog_drop_checkpoint(&store->catalog, save, dropped_of(save, i)->tree, now));
    return 0;
}

int top_remove(struct store *store, struct save *save, bool by_names)
{
    int error = live_flush(store, save);
    if (error && !is_damage(error))
        return error;
    int64_t now = live_wall(store);
    if (by_names)
        TRY(add_dropped_to_tombstone(store, save, now));
    return leave_tombstone(store, save, now);
}

static int set_name(struct store *store, struct save *save, const char *name)
{
    AUTO_FREE char *copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    TRY(catalog_rename_save(&store->catalog, save, copy, live_wall(store)));
    struct node *root = live_save(save)->node;
    if (!root)
        return 0;
    bool dirty = root->dirty;
    node_unhook(root);
    free(root->name);
    root->name = TAKE(copy);
    node_attach(root, store->top);
    if (dirty)
        node_mark_dirty(root);
    return 0;
}

/* An engine that rotates its directory through ever new names leaves its whole history with each.
 * So when there are very many checkpoints, tombstones give up those that this save has too. */
static int delete_shared_checkpoints(struct store *store, const struct save *save)
{
    const struct catalog *catalog = &store->catalog;
    if (catalog_checkpoint_total(catalog) < CHECKPOINTS_MAX / 4)
        return 0;
    for (size_t i = 1; i < catalog_save_count(catalog); i++) {
        struct save *other = catalog_save(catalog, i);
        size_t own = checkpoint_count(save);
        for (size_t at = other->removed ? checkpoint_count(other) : 0; at--;) {
            const struct checkpoint *theirs = checkpoint_of(other, at);
            while (own && checkpoint_of(save, own - 1)->sequence > theirs->sequence)
                own--;
            if (own && checkpoint_of(save, own - 1)->sequence == theirs->sequence &&
                entry_identical(&checkpoint_of(save, own - 1)->root, &theirs->root))
                TRY(checkpoint_delete(store, other, theirs));
        }
    }
    return 0;
}

static bool lives_on_in_conflict(const struct catalog *catalog, const struct save *save,
                                 const struct save *tombstone)
{
    uint64_t state = save_last_state(tombstone);
    for (size_t i = 1; state && i < catalog_save_count(catalog); i++) {
        const struct save *other = catalog_save(catalog, i);
        if (!other->removed && other != save && save_last_state(other) == state &&
            are_in_conflict(save, other))
            return true;
    }
    return false;
}

/* A save that takes a name continues the states that were pushed under it. The exception is when
 * those belong to the other side of a conflict, which has only been renamed and still exists. */
static int take_over(struct store *store, struct save *save, struct save *tombstone)
{
    if (tombstone && tombstone != save && lives_on_in_conflict(&store->catalog, save, tombstone))
        TRY(catalog_clear_lineage(&store->catalog, tombstone));
    return take_history(store, save, tombstone, catalog_inherit_history);
}

int top_rename(struct store *store, struct save *save, const char *name)
{
    /* What becomes the tombstone under the old name. */
    struct save *left = NULL;
    if (!save->removed) {
        TRY(delete_shared_checkpoints(store, save));
        TRY(add_save(store, save->name, &save->root, &left));
    }
    int error = left ? take_history(store, left, save, catalog_share_history) : 0;
    if (!error)
        error = take_over(store, save, catalog_find(&store->catalog, name, true));
    if (!error)
        error = set_name(store, save, name);
    if (!left)
        return error;
    if (error) {
        catalog_forget_save(&store->catalog, left);
        return error;
    }
    return leave_tombstone(store, left, live_wall(store));
}

/* Copies the checkpoints that the heir took from the tombstone: all up to the last from before the
 * removal, and those that were dropped with it or since. */
static int take_back(struct store *store, struct save *save, const struct save *heir)
{
    size_t count = checkpoint_count(heir);
    while (count && checkpoint_of(heir, count - 1)->time > save->time)
        count--;
    for (size_t i = 0; i < count; i++)
        TRY(catalog_add_checkpoint(&store->catalog, save, checkpoint_of(heir, i)));
    for (size_t i = dropped_count(heir); i--;) {
        const struct checkpoint *dropped = dropped_of(heir, i);
        bool was_its_own = dropped->dropped_at >= save->time && dropped->time <= save->time;
        if (was_its_own && !checkpoint_named(save, dropped->name))
            TRY(catalog_add_checkpoint(&store->catalog, save, dropped));
    }
    return 0;
}

int top_revive(struct store *store, struct save *save, const char *name)
{
    const struct save *heir = catalog_find(&store->catalog, save->name, false);
    if (heir && !checkpoint_count(save) && may_inherit(save, heir))
        TRY(take_back(store, save, heir));
    for (size_t i = dropped_count(save); i--;) {
        const struct checkpoint *dropped = dropped_of(save, i);
        if (dropped->dropped_at == save->time && !checkpoint_named(save, dropped->name))
            TRY(catalog_undelete_checkpoint(&store->catalog, save, dropped->tree, dropped->name));
    }
    return top_rename(store, save, name);
}

int top_exchange(struct store *store, struct save *a, struct save *b)
{
    char a_name[NAME_SIZE];
    snprintf(a_name, sizeof a_name, "%s", a->name);
    if (!are_in_conflict(a, b)) {
        AUTO_PARENTAGE struct parentage last_of_a = {0};
        TRY(parentage_copy(&last_of_a, &a->parentage));
        TRY(take_history(store, a, b, catalog_share_history));
        TRY(take_history_at(store, b, a, &last_of_a, catalog_share_history));
    }
    TRY(set_name(store, a, b->name));
    int error = set_name(store, b, a_name);
    if (error)
        set_name(store, a, a_name);
    return error;
}
