/* Checkpointing, forking, removing, undeleting, pinning and freezing. Each changes the catalog
 * under the lock, then commits without it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/live/inheritance.h"
#include "core/live/parts.h"
#include "core/saves/beginning.h"
#include "core/saves/states.h"

static int check_name_is_legal(const char *name, struct fault *fault)
{
    if (name && !checkpoint_name_is_legal(name))
        return fail(fault, -EINVAL,
                    "'%s' cannot name a checkpoint: a name has 1 to 255 bytes and no '/', and is "
                    "not '.', '..', '" CONTROL_NAME "' or '" FROZEN_NAME "'",
                    name);
    return 0;
}

static int check_checkpoint_name(const struct save *save, const char *name, struct fault *fault)
{
    TRY(check_name_is_legal(name, fault));
    if (name && checkpoint_named(save, name))
        return fail(fault, -EEXIST,
                    "the save '%s' already has a checkpoint named '%s'; choose another name, or "
                    "remove that one with 'tractfs rm'",
                    save->name, name);
    return 0;
}

static int check_save_name(struct store *store, const char *name, struct fault *fault)
{
    if (!name_is_legal(view_of_string(name)))
        return fail(fault, -EINVAL, "'%s' cannot name a save: a name has 1 to 255 bytes and no '/'",
                    name);
    int error = top_require_free(store, name);
    if (error == -EEXIST)
        return fail(fault, error, "'%s' already exists; choose another name", name);
    return explain(store, error, "make", name, fault);
}

void tell_top(struct store *store, const char *name)
{
    live_tell_name(node_top(store), name);
    live_tell_node(node_top(store));
}

void tell_update(struct store *store, struct save *save)
{
    struct observer *observer = store_observer(store);
    if (observer && observer->will_update && save && !save->removed)
        observer->will_update(observer, save);
}

void tell_replaced(struct store *store, struct save *save)
{
    struct observer *observer = store_observer(store);
    if (observer && observer->has_replaced)
        observer->has_replaced(observer, save);
}

static int take(struct store *store, const char *save_name, const char *name,
                enum checkpoint_kind kind, bool replace, struct name *taken, struct fault *fault)
{
    {
        CLAIM(claim, store);
        struct save *save;
        struct checkpoint *checkpoint;
        TRY(claim_save(&claim, save_name, &save, fault));
        TRY(replace ? check_name_is_legal(name, fault) : check_checkpoint_name(save, name, fault));
        TRY(store_require_writable(store, fault));
        int error = live_admit(store, 0);
        int lost = live_save(save)->lost_write;
        if (!error)
            error = checkpoint_take(store, save, name, kind, &checkpoint);
        /* A checkpoint that fails for a lost write clears it, so that the next one succeeds. */
        if (lost && !live_save(save)->lost_write)
            return fail(fault, error,
                        "'%s' lacks changes that were made through a mapping (%s); have the game "
                        "save again, or repeat this to checkpoint it as it is",
                        save_name, fault_reason(lost));
        if (error)
            return explain(store, error, "checkpoint", save_name, fault);
        name_copy(taken, checkpoint ? checkpoint->name : "");
    }
    return commit_change(store, "checkpoint", save_name, fault);
}

int save_checkpoint(struct store *store, const char *save, const char *name,
                    enum checkpoint_kind kind, struct name *taken, struct fault *fault)
{
    return take(store, save, name, kind, false, taken, fault);
}

int save_checkpoint_over(struct store *store, const char *save, const char *name,
                         struct fault *fault)
{
    struct name taken;
    return take(store, save, name, CHECKPOINT_NAMED, true, &taken, fault);
}

int save_fork(struct store *store, const struct state *from, const char *name, struct fault *fault)
{
    {
        CLAIM(claim, store);
        struct entry root;
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save_and_top(&claim, from->save, &save, fault));
        TRY(from->checkpoint
                ? find_root(store, save, from->checkpoint, &root, fault)
                : explain(store, live_whole_root(store, save, &root), "read", from->save, fault));
        TRY(check_save_name(store, name, fault));
        TRY(explain(store, live_admit(store, 0), "make", name, fault));
        AUTO_INHERITANCE struct inheritance inheritance = {0};
        TRY(inheritance_foresee(live_catalog(store), NULL, name, &inheritance));
        TRY(explain(store, top_add(store, name, &root, &save), "make", name, fault));
        inheritance_record(live_catalog(store), save, &inheritance);
        beginning_note_fork(store, save);
        tell_top(store, name);
    }
    return commit_change(store, "make", name, fault);
}

int save_remove(struct store *store, const struct state *state, struct fault *fault)
{
    const char *name = state->checkpoint ? state->checkpoint : state->save;
    {
        CLAIM(claim, store);
        struct save *save;
        struct checkpoint *checkpoint;
        TRY(store_require_writable(store, fault));
        TRY(claim_save_and_top(&claim, state->save, &save, fault));
        if (state->checkpoint) {
            TRY(find_checkpoint(save, name, &checkpoint, fault));
            TRY(explain(store, checkpoint_drop(store, save, checkpoint), "remove", name, fault));
        } else {
            TRY(explain(store, catalog_end_removals(live_catalog(store), save), "remove", name,
                        fault));
            TRY(explain(store, top_remove(store, save, false), "remove", name, fault));
            live_save(save)->spared_until = 0;
            tell_top(store, name);
        }
    }
    return commit_change(store, "remove", name, fault);
}

int save_undelete(struct store *store, const char *name, const char *as, struct fault *fault)
{
    as = as ? as : name;
    {
        CLAIM(claim, store);
        TRY(store_require_writable(store, fault));
        claim_tree(&claim, TOP_TREE);
        int error = check_save_name(store, as, fault);
        struct save *save = catalog_find(live_catalog(store), name, true);
        if (!save)
            return fail(fault, -ENOENT,
                        "no removed save is named '%s'; 'tractfs list --removed' shows those that "
                        "no reclaim has dropped",
                        name);
        if (error == -EEXIST)
            return fail(fault, error,
                        "'%s' already exists; give the removed save another name with --as", as);
        TRY(error);
        TRY(explain(store, top_revive(store, save, as), "bring back", name, fault));
        tell_top(store, as);
    }
    return commit_change(store, "bring back", name, fault);
}

int checkpoint_undelete(struct store *store, const struct state *state, const char *as,
                        struct fault *fault)
{
    const char *name = state->checkpoint;
    as = as ? as : name;
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, state->save, &save, fault));
        const struct checkpoint *dropped = dropped_named(save, name);
        if (!dropped)
            return fail(fault, -ENOENT,
                        "the save '%s' has no removed checkpoint named '%s'; 'tractfs list SAVE "
                        "--removed' shows those that can come back",
                        save->name, name);
        TRY(check_name_is_legal(as, fault));
        if (checkpoint_named(save, as))
            return fail(fault, -EEXIST,
                        "'%s' already exists; give the removed checkpoint another name with --as",
                        as);
        int error = catalog_undelete_checkpoint(live_catalog(store), save, dropped->tree, as);
        TRY(explain(store, error, "bring back", name, fault));
    }
    return commit_change(store, "bring back", name, fault);
}

int checkpoint_undelete_by_id(struct store *store, const char *save_name, int64_t sequence,
                              struct name *name, struct fault *fault)
{
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, save_name, &save, fault));
        const struct checkpoint *dropped = dropped_with_sequence(save, sequence);
        if (!dropped)
            return fail(fault, -ENOENT, "the save '%s' has no removed checkpoint with that id",
                        save_name);
        if (name->text[0])
            TRY(check_checkpoint_name(save, name->text, fault));
        else
            checkpoint_free_name(save, NULL, dropped->name, name->text);
        int error =
            catalog_undelete_checkpoint(live_catalog(store), save, dropped->tree, name->text);
        TRY(explain(store, error, "bring back", name->text, fault));
    }
    return commit_change(store, "bring back", name->text, fault);
}

/* A remote may have it as a named one, so the change is recorded where a pull will see it. */
static int relabel(struct store *store, struct save *save, const struct checkpoint *checkpoint,
                   enum checkpoint_kind kind, const char *name)
{
    struct timed old = timed_find(&checkpoint->properties, UNPINNED_PROPERTY);
    bool unpins = kind != CHECKPOINT_NAMED;
    if (unpins || old.value.size) {
        AUTO_BYTES struct bytes properties = {0};
        struct timed new = {timed_next(old, store_wall_time(store)),
                            view_of_string(unpins ? "\1" : "")};
        TRY(properties_copy(&properties, bytes_view(&checkpoint->properties)));
        TRY(timed_set(&properties, UNPINNED_PROPERTY, new));
        TRY(catalog_set_checkpoint_properties(live_catalog(store), save, checkpoint, &properties));
    }
    return catalog_relabel(live_catalog(store), save, checkpoint->tree, kind, name);
}

int checkpoint_unpin(struct store *store, const struct state *state, struct fault *fault)
{
    const char *name = state->checkpoint;
    {
        CLAIM(claim, store);
        struct save *save;
        struct checkpoint *checkpoint;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, state->save, &save, fault));
        TRY(find_checkpoint(save, name, &checkpoint, fault));
        if (note_in(&checkpoint->properties).size)
            return fail(fault, -EINVAL,
                        "'%s' has a note, which thinning would lose; remove that first, by giving "
                        "'tractfs note' an empty text",
                        name);
        if (checkpoint->kind == CHECKPOINT_NAMED)
            TRY(explain(store, relabel(store, save, checkpoint, CHECKPOINT_AUTOMATIC, name),
                        "change", name, fault));
        live_settings_changed(store);
    }
    return commit_change(store, "change", name, fault);
}

int checkpoint_pin(struct store *store, const struct state *state, const char *name,
                   struct fault *fault)
{
    name = name ? name : state->checkpoint;
    {
        CLAIM(claim, store);
        struct save *save;
        struct checkpoint *checkpoint;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, state->save, &save, fault));
        TRY(find_checkpoint(save, state->checkpoint, &checkpoint, fault));
        bool renamed = strcmp(name, state->checkpoint) != 0;
        if (renamed)
            TRY(check_checkpoint_name(save, name, fault));
        int error = relabel(store, save, checkpoint, CHECKPOINT_NAMED, name);
        TRY(explain(store, error, "pin", state->checkpoint, fault));
        if (renamed)
            checkpoint_hide(save, state->checkpoint);
    }
    return commit_change(store, "pin", state->checkpoint, fault);
}

int save_freeze(struct store *store, const char *name, uint64_t *token, struct name *view,
                struct fault *fault)
{
    CLAIM(claim, store);
    struct save *save;
    TRY(claim_save_and_top(&claim, name, &save, fault));
    snprintf(view->text, sizeof view->text, FROZEN_NAME "-%016" PRIx64,
             hash_short(view_of_string(name), 0));
    if (frozen_hold(store, save) || frozen_view(store, view->text))
        return fail(fault, -EBUSY, "the save '%s' is frozen already; wait for that command to end",
                    name);
    TRY(check_save_name(store, view->text, fault));
    AUTO_FREE struct hold *hold = calloc(1, sizeof *hold);
    if (!hold)
        return explain(store, -ENOMEM, "freeze", name, fault);
    TRY(explain(store, live_whole_root(store, save, &hold->root), "freeze", name, fault));
    hold->frozen_save = save->tree;
    memcpy(hold->view, view->text, sizeof hold->view);
    live_tell_name(node_top(store), hold->view);
    hold_add(store, hold);
    *token = hold->token;
    TAKE(hold);
    return 0;
}

void save_thaw(struct store *store, uint64_t token)
{
    CLAIM(claim, store);
    struct hold *hold = frozen_with_token(store, token);
    if (!hold)
        return;
    /* Only the caller has the token, so the hold stays while this waits. */
    claim_trees(&claim, (uint32_t[]){hold->frozen_save, TOP_TREE}, 2);
    struct save *save = catalog_find_tree(live_catalog(store), hold->frozen_save);
    if (save)
        checkpoint_hide(save, FROZEN_NAME);
    struct node *shown = node_cached(node_top(store), hold->view);
    if (shown)
        node_kill(shown);
    live_tell_name(node_top(store), hold->view);
    list_remove(&hold->link);
    free(hold);
}
