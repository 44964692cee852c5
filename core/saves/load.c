/* Loading a checkpoint, or parts of it, in a way that can be undone. */
#include "core/saves/load.h"

#include <stdio.h>

#include "core/file_roles.h"
#include "core/index/compare.h"
#include "core/live/merge.h"
#include "core/saves/beginning.h"
#include "core/saves/diff.h"
#include "core/saves/patch.h"
#include "core/saves/undo_scope.h"
#include "core/tracking.h"

int refuse_if_written(struct store *store, const struct save *save, const char *below,
                      struct fault *fault)
{
    AUTO_BYTES struct bytes path = {0};
    pid_t pid;
    int found = save_find_writer(store, save, below, &path, &pid);
    if (found <= 0)
        return explain(store, found, "load", save->name, fault);
    return fail(fault, -EBUSY,
                "cannot load: %s/%s is open for writing by process %d; quit the game first",
                save->name, (const char *)path.data, (int)pid);
}

/* Gives the sequence of a checkpoint that holds next, or 0 if none does. */
static int keep_undo(struct store *store, struct save *save, bool discard, struct loaded *loaded,
                     int64_t *sequence)
{
    struct checkpoint *holder;
    TRY(checkpoint_holding(store, save, &save->root, &holder));
    if (holder)
        TRY(checkpoint_spare(store, save, holder, store_wall_time(store)));
    else if (!discard && save->root.names)
        TRY(checkpoint_take(store, save, NULL, CHECKPOINT_UNDO, &holder));
    if (holder && !discard && holder->tree != save->prev)
        name_copy(&loaded->undo, holder->name);
    *sequence = holder ? holder->sequence : 0;
    return 0;
}

static int stop_at_other_bytes(void *blobs, struct view path, const struct entry *a,
                               const struct entry *b)
{
    (void)path;
    return same_content(blobs, a, b) != 1;
}

/* Whether next now has all the checkpoint's bytes, as after the undo of one path's load. */
static bool has_become(struct store *store, const struct save *save,
                       const struct checkpoint *target)
{
    struct blobs *blobs = store_blobs(store);
    struct entry next = save->root;
    return OUTSIDE_LOCK(store, entries_compare(blobs, &target->root, &next, stop_at_other_bytes,
                                               blobs)) == 0;
}

/* `holder` is the sequence of the checkpoint that has what the load replaced, or 0. */
static int record_load(struct store *store, struct save *save, const struct checkpoint *target,
                       const struct load *load, int64_t holder)
{
    struct catalog *catalog = live_catalog(store);
    AUTO_PARENTAGE struct parentage parentage = {0};
    AUTO_BYTES struct bytes scope = {0};
    bool is_whole =
        !load->paths.count || (load->flags & LOAD_UNDOES && has_become(store, save, target));
    TRY(parentage_copy(&parentage, &save->parentage));
    if (is_whole)
        TRY(parentage_note_load(&parentage, (struct view){0}, target->sequence));
    /* A patched file is a new version of itself, and keeps its own past. */
    for (size_t i = 0; i < load->paths.count && !is_whole && !load->patch; i++)
        TRY(parentage_note_load(&parentage, view_of_string(load->paths.items[i]),
                                target->sequence));
    TRY(catalog_set_parentage(catalog, save, 0, &parentage));
    if (load->flags & LOAD_UNDOES)
        return catalog_forget_undos(catalog, save, 1);
    TRY(undo_scope_of_paths(&scope, &load->paths));
    return catalog_add_undo(catalog, save, holder,
                            bytes_view(load->patch ? &load->patch->scope : &scope));
}

/* -ESTALE if next has changed under the load's patch. */
static int require_fit(struct store *store, const struct save *save, const struct load *load)
{
    struct entry next = save->root;
    for (size_t i = 0; i < load->paths.count && load->patch; i++) {
        int fits = OUTSIDE_LOCK(store, patch_fits(load->patch, &next, load->paths.items[i]));
        if (fits <= 0)
            return fits ? fits : -ESTALE;
    }
    return 0;
}

/* A target with no tree is no checkpoint. */
static int replace_root(struct store *store, struct save *save, struct checkpoint target,
                        const struct load *load, struct loaded *loaded)
{
    bool discard = load->flags & LOAD_DISCARDS;
    bool whole = !load->paths.count;
    AUTO(merge_free)
    struct merge merge = {
        .store = store, .save = save, .may_remove = load->patch || load->flags & LOAD_UNDOES};
    int error = live_flush(store, save);
    /* Throwing its changes away is the way out for a save that cannot be flushed. */
    if (error && !(is_damage(error) && discard && whole))
        return error;
    bool flushed = !error;
    TRY(require_fit(store, save, load));
    TRY(merge_build(&merge, load->patch ? &load->patch->made.hold.root : &target.root,
                    load->paths.items, load->paths.count, flushed));
    bool differs = merge.replaces_all || !entry_identical(&merge.root, &save->root);
    int64_t holder = differs ? 0 : target.sequence;
    if (differs && flushed)
        TRY(keep_undo(store, save, discard, loaded, &holder));
    TRY(catalog_end_removals(live_catalog(store), save));
    if (live_save(save)->load_mark)
        TRY(catalog_set_property(live_catalog(store), save, WRITTEN_PROPERTY,
                                 view_of_string(live_save(save)->load_mark)));
    TRY(live_record_root(store, save, &merge.root));
    merge_publish(&merge);

    loaded->changed = merge.changed;
    /* The load stands without its record, and can still be undone by name. */
    if (target.tree)
        record_load(store, save, &target, load, holder);
    live_save(save)->stuck = 0;
    live_save(save)->covered = whole;
    if (!whole) {
        live_owe_checkpoint(store, save);
        return 0;
    }
    activity_note_checkpoint(&live_save(save)->activity);
    return target.tree ? catalog_set_prev(live_catalog(store), save, target.tree) : 0;
}

int load_root(struct store *store, struct save *save, const struct entry *root, struct fault *fault)
{
    struct loaded loaded = {0};
    TRY(refuse_if_written(store, save, "", fault));
    int error =
        replace_root(store, save, (struct checkpoint){.root = *root}, &(struct load){0}, &loaded);
    live_save(save)->covered = false;
    if (!error)
        tell_replaced(store, save);
    return explain(store, error, "update", save->name, fault);
}

static uint64_t count_automatic_after(const struct save *save, const struct checkpoint *checkpoint)
{
    uint64_t count = 0;
    for (const struct checkpoint *later = checkpoint_newest(save); later > checkpoint; later--)
        if (later->kind == CHECKPOINT_AUTOMATIC)
            count++;
    return count;
}

/* Next may be all that a player has, so it is kept for an undo though it was to be discarded. */
static int restart(struct store *store, struct save *save, const struct entry *beginning,
                   struct loaded *loaded)
{
    struct catalog *catalog = live_catalog(store);
    TRY(replace_root(store, save, (struct checkpoint){.root = *beginning}, &(struct load){0},
                     loaded));
    name_copy(&loaded->checkpoint, BEGINNING_NAME);
    live_save(save)->covered = false;
    const struct checkpoint *holder = checkpoint_named(save, loaded->undo.text);
    TRY(catalog_set_parentage(catalog, save, 0, &(struct parentage){0}));
    return holder ? catalog_add_undo(catalog, save, holder->sequence, view_of_string("")) : 0;
}

static int load_beginning(struct store *store, struct save *save, struct loaded *loaded,
                          struct fault *fault)
{
    struct entry root;
    TRY(refuse_if_written(store, save, "", fault));
    TRY(beginning_find(store, save, &root, fault));
    /* Whatever had this root may be removed while the load is under way. */
    struct held_state held = {0};
    root_hold(&held, store, &root);
    int error = restart(store, save, &root, loaded);
    (void)OUTSIDE_LOCK(store, (state_release(&held), 0));
    return explain(store, error, "discard the changes to", save->name, fault);
}

static bool restarts(const struct save *save, const struct load *load)
{
    return load->flags & LOAD_MAY_RESTART && !load->checkpoint && !load->paths.count &&
           save_awaits_first_save(save);
}

static int refuse_if_any_written(struct store *store, const struct save *save,
                                 const struct load *load, struct fault *fault)
{
    if (!load->paths.count || load->patch)
        return refuse_if_written(store, save, "", fault);
    for (size_t i = 0; i < load->paths.count; i++)
        TRY(refuse_if_written(store, save, load->paths.items[i], fault));
    return 0;
}

/* Finds the load's checkpoint, and fails unless that has each of the paths. */
static int find_target(struct store *store, const struct save *save, const struct load *load,
                       struct checkpoint *target, struct loaded *loaded, struct fault *fault)
{
    struct checkpoint *checkpoint;
    TRY(find_checkpoint(save, load->checkpoint, &checkpoint, fault));
    *target = *checkpoint;
    name_copy(&loaded->checkpoint, checkpoint->name);
    if (load->flags & LOAD_IS_BARE)
        loaded->passed_over = count_automatic_after(save, checkpoint);
    AUTO_BYTES struct bytes scope = {0};
    if (undo_scope_of_paths(&scope, &load->paths) == -E2BIG)
        return fail(fault, -E2BIG,
                    "the paths of one load can take 64 KiB in all; load their directory instead");
    for (size_t i = 0; i < load->paths.count && !load->patch && !(load->flags & LOAD_UNDOES); i++) {
        const char *path = load->paths.items[i];
        struct entry entry;
        if (OUTSIDE_LOCK(store, directory_resolve(store_blobs(store), &target->root, path,
                                                  &entry)) == -ENOENT)
            return fail(fault, -ENOENT,
                        "the checkpoint '%s' has no %s; 'tractfs log' shows which do",
                        loaded->checkpoint.text, path);
    }
    return 0;
}

static int load_checkpoint(struct store *store, struct save *save, const struct load *load,
                           struct loaded *loaded, struct fault *fault)
{
    struct checkpoint target;
    TRY(find_target(store, save, load, &target, loaded, fault));
    TRY(refuse_if_any_written(store, save, load, fault));
    int error = replace_root(store, save, target, load, loaded);
    if (error == -ESTALE)
        return fail(fault, -EBUSY, "cannot load: '%s' changed meanwhile; quit the game first",
                    load->save);
    return explain(store, error, "load", loaded->checkpoint.text, fault);
}

int save_load_parts(struct store *store, const struct load *load, struct loaded *loaded,
                    struct fault *fault)
{
    *loaded = (struct loaded){0};
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, load->save, &save, fault));
        TRY(restarts(save, load) ? load_beginning(store, save, loaded, fault)
                                 : load_checkpoint(store, save, load, loaded, fault));
    }
    return commit_change(store, "load", loaded->checkpoint.text, fault);
}

int save_load(struct store *store, const struct state *state, unsigned flags, struct loaded *loaded,
              struct fault *fault)
{
    char *path = (char *)state_path(state);
    struct load load = {state->save, state->checkpoint, {&path, *path != '\0'}, NULL, flags};
    return save_load_parts(store, &load, loaded, fault);
}

/* The two states that a preview compares. */
struct preview {
    struct held_state next, target;
    struct fault *obstacle;
};

static void preview_release(struct preview *preview)
{
    state_release(&preview->next);
    state_release(&preview->target);
}

static int preview_hold(struct preview *preview, struct store *store, const struct load *load,
                        struct loaded *loaded, struct fault *fault)
{
    CLAIM(claim, store);
    struct save *save;
    struct checkpoint target;
    struct entry next;
    TRY(claim_save(&claim, load->save, &save, fault));
    name_copy(&loaded->checkpoint, BEGINNING_NAME);
    TRY(restarts(save, load) ? beginning_find(store, save, &target.root, fault)
                             : find_target(store, save, load, &target, loaded, fault));
    root_hold(&preview->target, store, &target.root);
    refuse_if_any_written(store, save, load, preview->obstacle);
    TRY(find_root(store, save, NULL, &next, fault));
    root_hold(&preview->next, store, &next);
    return 0;
}

/* Whether an earlier path of the load brings this file along already. */
static bool is_companion_of_earlier(const struct load *load, size_t position)
{
    for (size_t i = 0; i < position; i++)
        if (path_goes_with(load->paths.items[i], load->paths.items[position]))
            return true;
    return false;
}

static int preview_paths(const struct preview *preview, const struct load *load,
                         difference_visitor *visit, void *context)
{
    struct blobs *blobs = store_blobs(preview->next.store);
    const struct entry *next = &preview->next.hold.root, *target = &preview->target.hold.root;
    char companion[PATH_MAX];
    if (!load->paths.count)
        return roots_diff_at(blobs, next, target, "", visit, context);
    for (size_t i = 0; i < load->paths.count; i++) {
        const char *path = load->paths.items[i];
        if (is_companion_of_earlier(load, i))
            continue;
        TRY(roots_diff_at(blobs, next, target, path, visit, context));
        for (size_t other = 0; path_next_companion(path, &other, companion);)
            TRY(roots_diff_at(blobs, next, target, companion, visit, context));
    }
    return 0;
}

int save_preview_load(struct store *store, const struct load *load, difference_visitor *visit,
                      void *context, struct loaded *loaded, struct fault *obstacle,
                      struct fault *fault)
{
    AUTO(preview_release) struct preview preview = {.obstacle = obstacle};
    *loaded = (struct loaded){0};
    TRY(preview_hold(&preview, store, load, loaded, fault));
    int error = load->patch ? 0 : preview_paths(&preview, load, visit, context);
    for (size_t i = 0; load->patch && i < load->patch->differences.count && !error; i++)
        error = visit(context, &load->patch->differences.items[i]);
    return explain(store, error, "compare", load->save, fault);
}

int save_checkpoint_from(struct store *store, const char *name, const char *from,
                         const char *checkpoint, struct name *taken, struct fault *fault)
{
    AUTO_HELD struct held_state source = {0};
    TRY(state_hold(&source, store, &(struct state){.save = from}, fault));
    {
        CLAIM(claim, store);
        struct save *save;
        TRY(store_require_writable(store, fault));
        TRY(claim_save(&claim, name, &save, fault));
        if (checkpoint &&
            (!checkpoint_name_is_legal(checkpoint) || checkpoint_named(save, checkpoint)))
            return fail(fault, -EEXIST, "'%s' cannot name a new checkpoint of '%s'", checkpoint,
                        name);
        int error = checkpoint_take(store, save, NULL, CHECKPOINT_AUTOMATIC, NULL);
        if (!error)
            error = checkpoint_add_foreign(store, save, checkpoint, &source.hold.root);
        if (!error)
            error = catalog_add_undo(live_catalog(store), save, checkpoint_newest(save)->sequence,
                                     (struct view){0});
        TRY(explain(store, error, "checkpoint", name, fault));
        name_copy(taken, checkpoint_newest(save)->name);
    }
    return commit_change(store, "checkpoint", name, fault);
}

/* What a load replaced stays for undelete-days, even if its checkpoint has been removed since. */
static const struct checkpoint *find_or_undelete(struct store *store, struct save *save,
                                                 int64_t sequence)
{
    const struct checkpoint *dropped = dropped_with_sequence(save, sequence);
    if (dropped && store_require_writable(store, NULL) == 0) {
        char name[NAME_SIZE];
        uint32_t tree = dropped->tree;
        enum checkpoint_kind kind =
            note_in(&dropped->properties).size ? CHECKPOINT_NAMED : CHECKPOINT_UNDO;
        checkpoint_free_name(save, NULL, "undo-removed", name);
        if (catalog_undelete_checkpoint(live_catalog(store), save, tree, name) == 0)
            catalog_relabel(live_catalog(store), save, tree, kind, name);
    }
    return checkpoint_with_sequence(save, sequence);
}

int save_find_undo(struct store *store, const char *name, struct name *checkpoint,
                   char path[PATH_MAX], struct fault *fault)
{
    CLAIM(claim, store);
    struct save *save;
    TRY(claim_save(&claim, name, &save, fault));
    if (!undo_count(save))
        return fail(fault, -ENOENT,
                    "the save '%s' has no back or load left to undo; 'tractfs back' goes to an "
                    "earlier state",
                    name);
    const struct undo *last = undo_of(save, undo_count(save) - 1);
    if (!last->holder)
        return fail(fault, -ENOENT,
                    "the last load of '%s' cannot be undone: it was made with --discard, or into "
                    "an empty save; 'tractfs list' shows the checkpoints",
                    name);
    const struct checkpoint *holder = find_or_undelete(store, save, last->holder);
    if (!holder)
        return fail(fault, -ENOENT,
                    "the last load of '%s' cannot be undone: the checkpoint from before it has "
                    "been removed; 'tractfs list' shows those that are left",
                    name);
    name_copy(checkpoint, holder->name);
    snprintf(path, PATH_MAX, "%s", last->path);
    return 0;
}

int64_t save_peek_undo(struct store *store, const char *name, struct load_scope *scope)
{
    STORE_LOCKED(store);
    struct save *save;
    if (find_save(store, name, &save, NULL) < 0 || !undo_count(save))
        return 0;
    const struct undo *last = undo_of(save, undo_count(save) - 1);
    TRY(undo_scope_parse(last->path, scope));
    bool is_kept =
        checkpoint_with_sequence(save, last->holder) || dropped_with_sequence(save, last->holder);
    return is_kept ? last->holder : 0;
}
