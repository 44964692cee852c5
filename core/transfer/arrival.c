#include "core/transfer/arrival.h"

#include <stdio.h>
#include <string.h>

#include "core/history/noise.h"
#include "core/index/compare.h"
#include "core/index/reown.h"
#include "core/saves/diff.h"
#include "core/transfer/family.h"

/* How much of a save's name stands before what is added to make it free. */
#define NAME_STEM_MAX 160

void arrival_free(struct arrival *arrival)
{
    checkpoint_list_free(&arrival->fetched);
    checkpoint_list_free(&arrival->local);
    id_set_free(&arrival->removed);
}

uint64_t root_key(const struct entry *root)
{
    return root->content.ref.key ^ root->xattrs.key;
}

struct comparison {
    struct blobs *blobs;
    bool passes_noise;
    bool heeds_marks; /* the xattrs of directories, in which a tracked save says what it covers */
    struct bytes ignored;
};

static void comparison_free(struct comparison *comparison)
{
    bytes_free(&comparison->ignored);
}

/* Ends the comparison with 1. */
static int find_other_bytes(void *context, struct view path, const struct entry *a,
                            const struct entry *b)
{
    const struct comparison *comparison = context;
    if (comparison->passes_noise && path.size &&
        (noise_is_named_like_log(basename((const char *)path.data)) ||
         path_is_listed(bytes_view(&comparison->ignored), (const char *)path.data)))
        return 0;
    if (comparison->heeds_marks && a && b && S_ISDIR(a->mode) && a->xattrs.key != b->xattrs.key)
        return 1;
    int same = same_content(comparison->blobs, a, b);
    TRY(same);
    return same ? 0 : 1;
}

static int compare(struct comparison *comparison, const struct entry *a, const struct entry *b)
{
    int different = entries_compare(comparison->blobs, a, b, find_other_bytes, comparison);
    if (is_damage(different))
        return 0;
    TRY(different);
    return different ? 0 : 1;
}

/* Whether they have the same names and bytes, whatever their times, modes and owners. */
static int same_bytes(const struct arrival *arrival, const struct entry *a, const struct entry *b)
{
    struct comparison comparison = {.blobs = store_blobs(arrival->pairing->store)};
    if (a->content.size != b->content.size || a->descendants != b->descendants)
        return 0;
    return compare(&comparison, a, b);
}

/* The same but for logs and ignored files, which a game changes merely by being opened. Only a log
 * that is named as one counts: any other may be a record of moves. */
static int same_progress(const struct arrival *arrival, const struct entry *a,
                         const struct entry *b)
{
    struct store *store = arrival->pairing->store;
    AUTO(comparison_free)
    struct comparison comparison = {.blobs = store_blobs(store), .passes_noise = true};
    struct view own = replica_property(arrival->original, IGNORE_PROPERTY);
    bytes_put(&comparison.ignored, own.data, own.size);
    if (!own.size)
        TRY(property_get(store, NULL, IGNORE_PROPERTY, &comparison.ignored));
    TRY(bytes_status(&comparison.ignored));
    return compare(&comparison, a, b);
}

/* Whether one side differs from the base only in logs and ignored files. A state that was pushed
 * with exactly the bytes of the base does count as progress: the player went back to it on purpose,
 * by `resolve` or `back`. But not if its marks differ, as they do once another machine connects. */
static int is_no_progress(const struct arrival *arrival, const struct entry *base,
                          const struct entry *side, bool may_be_choice)
{
    struct comparison exactly = {.blobs = store_blobs(arrival->pairing->store),
                                 .heeds_marks = true};
    int is_choice = may_be_choice ? compare(&exactly, base, side) : 0;
    TRY(is_choice);
    return is_choice ? 0 : same_progress(arrival, base, side);
}

/* Of the last state that the original and the head share, or NULL. */
static const struct manifest *find_base(const struct arrival *arrival,
                                        const struct id_set *ancestry)
{
    const struct replica *replica = arrival->original;
    size_t shared = replica->lineage.count;
    while (shared && !id_set_has(ancestry, replica->lineage.items[shared - 1]))
        shared--;
    return shared ? game_manifest_of(arrival->game, replica->lineage.items[shared - 1]) : NULL;
}

/* An engine loads a slot whenever it starts, and that is no progress: whether the side is only a
 * checkpoint that both had at their base. */
static int is_only_loaded(const struct arrival *arrival, const struct entry *side)
{
    AUTO(offers_free) struct offers offers = {0};
    TRY(game_offers(arrival->game, arrival->base->state, &offers));
    int same = 0;
    for (size_t i = offers.count; i-- && !same;)
        same = same_bytes(arrival, &offers.items[i].checkpoint->root, side);
    return same;
}

/* For a save and a head that have both moved on from their base. */
static int kind_after_changes(const struct arrival *arrival, const struct replica *replica)
{
    const struct manifest *base = arrival->base;
    if (!base || replica->has_merged)
        return ARRIVAL_NEW;
    bool both_pushed = base->state != replica->state;
    bool passes_loads = arrival->pairing->transfer->carries_removals && !both_pushed;
    int same = is_no_progress(arrival, &base->root, &replica->root, both_pushed);
    if (!same && passes_loads)
        same = is_only_loaded(arrival, &replica->root);
    TRY(same);
    if (same)
        return ARRIVAL_FOLLOWS;
    same = is_no_progress(arrival, &base->root, &arrival->head->root, both_pushed);
    if (!same && passes_loads)
        same = is_only_loaded(arrival, &arrival->head->root);
    TRY(same);
    return same ? ARRIVAL_OVERTAKEN : ARRIVAL_NEW;
}

/* Gives an arrival_kind, in which ARRIVAL_NEW means that this save will not do. */
static int kind_for_original(const struct arrival *arrival, const struct id_set *ancestry)
{
    const struct replica *replica = arrival->original;
    TRY(replica->stuck);
    if (replica_went_through(replica, arrival->head->state))
        return ARRIVAL_KNOWN;
    bool comes_before = id_set_has(ancestry, replica->state);
    bool is_blank = !replica->state && !replica->root.names;
    if (is_blank || (comes_before && !replica->changed))
        return ARRIVAL_FOLLOWS;
    int same = same_bytes(arrival, &replica->root, &arrival->head->root);
    TRY(same);
    if (same)
        return ARRIVAL_EQUAL;
    return kind_after_changes(arrival, replica);
}

static void look_among_copies(struct arrival *arrival, const struct id_set *ancestry)
{
    const struct pairing *pairing = arrival->pairing;
    for (size_t i = 0; i < pairing->replicas.count && arrival->kind != ARRIVAL_KNOWN; i++) {
        struct replica *copy = pairing->replicas.items + i;
        if (pairing->roles[i].game != arrival->game || !pairing->roles[i].is_copy)
            continue;
        if (replica_went_through(copy, arrival->head->state)) {
            arrival->kind = ARRIVAL_KNOWN;
            arrival->target = copy;
        } else if (!copy->changed && is_untouched_name(copy) && id_set_has(ancestry, copy->state)) {
            arrival->kind = ARRIVAL_FOLLOWS;
            arrival->target = copy;
        }
    }
}

static int choose_target(struct arrival *arrival)
{
    AUTO_IDS struct id_set ancestry = {0};
    TRY(game_ancestry(arrival->game, arrival->head->state, &ancestry));
    if (arrival->original)
        arrival->base = find_base(arrival, &ancestry);
    int kind = arrival->original ? kind_for_original(arrival, &ancestry) : ARRIVAL_NEW;
    TRY(kind);
    arrival->kind = kind;
    if (kind == ARRIVAL_NEW)
        look_among_copies(arrival, &ancestry);
    else
        arrival->target = arrival->original;
    return 0;
}

static bool is_for_copy(const struct arrival *arrival)
{
    if (arrival->target)
        return arrival->target != arrival->original;
    return arrival->original != NULL;
}

/* A plain pull brings back a named checkpoint that is gone for good, as it does a removed save. */
static bool stays_away(const struct arrival *arrival, const struct replica *replica,
                       const struct checkpoint *checkpoint)
{
    enum fate fate = fate_in(replica, checkpoint->sequence);
    if (fate == FATE_DELETED)
        return checkpoint->kind != CHECKPOINT_NAMED || arrival->pairing->transfer->is_sync;
    return fate == FATE_DROPPED;
}

static const struct checkpoint *counterpart(const struct replica *replica, int64_t sequence)
{
    return replica ? replica_checkpoint(replica, sequence) : NULL;
}

/* In the original or in any copy. */
static const struct checkpoint *find_here(const struct arrival *arrival, int64_t sequence)
{
    const struct pairing *pairing = arrival->pairing;
    const struct checkpoint *found = NULL;
    for (size_t i = 0; i < pairing->replicas.count && !found; i++)
        if (pairing->roles[i].game == arrival->game)
            found = replica_checkpoint(pairing->replicas.items + i, sequence);
    return found;
}

/* A machine can be renamed, so its id decides. Older releases gave none. */
static bool is_this_machine(const struct transfer *transfer, struct machine_label machine)
{
    if (machine.id)
        return machine.id == transfer->machine_id;
    return view_compare(machine.name, transfer_machine(transfer).name) == 0;
}

/* The properties that a checkpoint is to have here. If the store has it already, as `own`, its
 * machine stays as it is, and this returns whether the remote has any that is later. */
static int choose_properties(const struct arrival *arrival, int64_t sequence,
                             const struct checkpoint *own, struct bytes *properties)
{
    if (own) {
        AUTO_BYTES struct bytes theirs = {0};
        TRY(game_properties_of(arrival->game, sequence, &theirs));
        TRY(properties_copy(properties, bytes_view(&own->properties)));
        return checkpoint_properties_merge(properties, &theirs);
    }
    TRY(game_properties_of(arrival->game, sequence, properties));
    if (is_this_machine(arrival->pairing->transfer, machine_in(properties)))
        return machine_set(properties, (struct machine_label){0});
    return 0;
}

static int choose_checkpoint(struct arrival *arrival, struct checkpoint wanted)
{
    const struct checkpoint *own = counterpart(arrival->target, wanted.sequence);
    const struct checkpoint *here = own ? own : find_here(arrival, wanted.sequence);
    AUTO_BYTES struct bytes properties = {0};
    int has_news = choose_properties(arrival, wanted.sequence, here, &properties);
    TRY(has_news);
    checkpoint_take_properties(&wanted, &properties);
    if (is_unpinned_in(&wanted.properties))
        wanted.kind = CHECKPOINT_AUTOMATIC;
    /* The target has it already, unless it was pinned or got a note on another machine. */
    if (own && !has_news && (own->kind == CHECKPOINT_NAMED || wanted.kind != CHECKPOINT_NAMED))
        return 0;
    /* Where removals are carried, each side of a conflict has just its own. */
    bool is_apart = arrival->pairing->transfer->carries_removals && is_for_copy(arrival);
    if (stays_away(arrival, arrival->target, &wanted) ||
        (!is_apart && stays_away(arrival, arrival->original, &wanted)))
        return 0;
    if (here)
        wanted.root = here->root;
    return checkpoint_list_add(here ? &arrival->local : &arrival->fetched, &wanted);
}

static int choose_checkpoints(struct arrival *arrival)
{
    struct pairing *pairing = arrival->pairing;
    AUTO(offers_free) struct offers offers = {0};
    TRY(game_offers(arrival->game, arrival->head->state, &offers));
    for (size_t i = 0; i < pairing->replicas.count; i++)
        if (pairing->roles[i].game == arrival->game)
            TRY(removals_take(pairing, arrival->game, pairing->replicas.items + i));
    if (pairing->transfer->carries_removals)
        TRY(game_removals(arrival->game, arrival->head->state, &arrival->removed));
    for (size_t i = 0; i < offers.count; i++)
        if (!id_set_has(&arrival->removed, offers.items[i].checkpoint->sequence))
            TRY(choose_checkpoint(arrival, *offers.items[i].checkpoint));
    return 0;
}

int arrival_plan(struct arrival *arrival, struct pairing *pairing, const struct remote_game *game,
                 const struct manifest *head)
{
    *arrival = (struct arrival){
        .pairing = pairing, .game = game, .head = head, .original = original_of(pairing, game)};
    TRY(choose_target(arrival));
    return choose_checkpoints(arrival);
}

bool arrival_wants_base(const struct arrival *arrival)
{
    const struct replica *copy = arrival->target;
    return is_for_copy(arrival) && arrival->base &&
           !(copy && copy_has_base(arrival->pairing->store, copy->name.text, arrival->base->state));
}

int arrival_record_base(const struct arrival *arrival, const struct id_set *whole, const char *copy)
{
    const struct manifest *base = arrival->base;
    struct store *store = arrival->pairing->store;
    if (arrival_wants_base(arrival) && id_set_has(whole, root_key(&base->root)))
        return copy_set_base(store, copy, base->state, &base->root);
    /* A prune may have taken a base from the remote, and the one that the copy has still holds.
     * But it does not if there is a later one, or for a new copy under a removed one's name. */
    if (arrival_wants_base(arrival) || (is_for_copy(arrival) && !arrival->target))
        return copy_set_base(store, copy, 0, NULL);
    return 0;
}

/* The name of a new save. Each number from 1 on gives another. */
static struct name new_name(const struct arrival *arrival, unsigned number)
{
    struct name name = arrival->head->save;
    if (arrival->original)
        snprintf(name.text, sizeof name.text, "%.*s" COPY_MARK "%.64s", NAME_STEM_MAX,
                 arrival->original->name.text, arrival->head->machine.text);
    else if (number > 1)
        name.text[NAME_STEM_MAX] = '\0';
    size_t length = strlen(name.text);
    if (number > 1)
        snprintf(name.text + length, sizeof name.text - length, "-%u", number);
    return name;
}

struct transferred arrival_outcome(const struct arrival *arrival)
{
    const struct manifest *head = arrival->head;
    struct transferred result = {.save = head->save, .machine = head->machine, .time = head->time};
    if (arrival->target) {
        uint64_t had = arrival->target->root.areas;
        result.local = arrival->target->name;
        result.takes_files = arrival->kind == ARRIVAL_FOLLOWS;
        if (result.takes_files && head->root.areas <= had / 2)
            result.files_lost = had - head->root.areas;
        if (arrival->kind == ARRIVAL_FOLLOWS || arrival->fetched.count || arrival->local.count)
            result.outcome = TRANSFER_UPDATED;
        return result;
    }
    result.takes_files = true;
    result.outcome = arrival->original ? TRANSFER_DIVERGED : TRANSFER_CREATED;
    unsigned number = 1;
    while (replica_named(&arrival->pairing->replicas, new_name(arrival, number).text, false))
        number++;
    result.local = new_name(arrival, number);
    return result;
}

/* Lists the checkpoints and gives the root, as the user who pulls is to own them. */
static int take_ownership(const struct arrival *arrival, const struct id_set *whole,
                          struct checkpoint_list *checkpoints, struct entry *root)
{
    const struct transfer *transfer = arrival->pairing->transfer;
    struct reowner reowner = {
        .blobs = store_blobs(arrival->pairing->store), .uid = transfer->uid, .gid = transfer->gid};
    for (size_t i = 0; i < arrival->local.count; i++)
        TRY(checkpoint_list_add(checkpoints, arrival->local.items + i));
    for (size_t i = 0; i < arrival->fetched.count; i++) {
        struct checkpoint checkpoint = arrival->fetched.items[i];
        if (!id_set_has(whole, root_key(&checkpoint.root)))
            continue;
        if (transfer->uid)
            TRY(reown_tree(&reowner, &checkpoint.root, &checkpoint.root));
        TRY(checkpoint_list_add(checkpoints, &checkpoint));
    }
    checkpoint_list_sort(checkpoints);
    *root = arrival->head->root;
    if (transfer->uid && arrival_takes_files(arrival))
        return reown_tree(&reowner, root, root);
    return 0;
}

static int describe_copy(const struct arrival *arrival, const struct name *name,
                         struct bytes *value)
{
    struct copy_record record = {0};
    if (arrival->target)
        copy_record_decode(replica_property(arrival->target, COPY_PROPERTY), name->text, &record);
    else
        record = (struct copy_record){.original = arrival->original->name, .given = *name};
    record.machine = arrival->head->machine;
    record.machine_id = manifest_machine(arrival->head).id;
    record.time = arrival->head->time;
    record.state = arrival->head->state;
    copy_record_encode(value, &record);
    return bytes_status(value);
}

static int create_save(const struct arrival *arrival, struct update update, struct name *name,
                       struct fault *fault)
{
    struct store *store = arrival->pairing->store;
    for (unsigned number = 1;; number++) {
        AUTO_BYTES struct bytes copy_of = {0};
        *name = new_name(arrival, number);
        if (arrival->original)
            TRY(explain(store, describe_copy(arrival, name, &copy_of), "pull", name->text, fault));
        update.copy_of = bytes_view(&copy_of);
        /* With a number added, the name no longer says which game it is. */
        if (number > 1)
            update.identity = bytes_view(&arrival->game->identity);
        int error = replica_create(store, name->text, &update, fault);
        if (error != -EEXIST)
            return error;
    }
}

/* The states that the target skips on its way to the head. It has to remember them, or another
 * remote that stopped at one of them would seem to have diverged. */
static int list_skipped_states(const struct arrival *arrival, struct id_set *skipped)
{
    /* A save that began as a copy still has a copy's name. With these states it would be taken for
     * a copy again. */
    if (strstr(arrival->head->save.text, COPY_MARK))
        return 0;
    AUTO_IDS struct id_set ancestry = {0}, known = {0};
    TRY(game_ancestry(arrival->game, arrival->head->state, &ancestry));
    TRY(id_set_add(&known, arrival->head->state));
    for (size_t i = 0; arrival->target && i < arrival->target->lineage.count; i++)
        TRY(id_set_add(&known, arrival->target->lineage.items[i]));
    for (size_t i = 0; i < ancestry.count; i++)
        if (!id_set_has(&known, ancestry.items[i]))
            TRY(id_set_add(skipped, ancestry.items[i]));
    return 0;
}

static int add_sequences(struct id_set *sequences, const struct checkpoint_list *checkpoints)
{
    for (size_t i = 0; i < checkpoints->count; i++)
        TRY(id_set_add(sequences, checkpoints->items[i].sequence));
    return 0;
}

/* Whether the parent is a checkpoint that arrives only now, as when its data came late. */
static bool finds_parent(const struct arrival *arrival, const struct update *update,
                         const struct parentage *parentage)
{
    return parentage && !counterpart(arrival->target, parentage->parent) &&
           checkpoint_list_find(&update->checkpoints, parentage->parent);
}

static bool takes_parentage(const struct arrival *arrival, const struct update *update,
                            const struct family *family)
{
    const struct replica *target = arrival->target;
    if (arrival->kind == ARRIVAL_KNOWN)
        return target && !target->changed && target->state == arrival->head->state &&
               finds_parent(arrival, update, &family->next);
    /* If the remote has no checkpoints at all, the save's own are the best past that is known. */
    return arrival->kind != ARRIVAL_OVERTAKEN && family->count;
}

/* Fits the update's checkpoints, and the head, into the target's tree. The update borrows from the
 * family. */
static int add_parentages(const struct arrival *arrival, struct family *family,
                          struct update *update)
{
    static const struct replica no_target;
    const struct replica *target = arrival->target ? arrival->target : &no_target;
    AUTO_IDS struct id_set staying = {0};
    TRY(add_sequences(&staying, &update->checkpoints));
    TRY(add_sequences(&staying, &target->checkpoints));
    TRY(add_sequences(&staying, &target->dropped));
    TRY(family_of_game(family, arrival->game, arrival->head));
    TRY(family_close_gaps(family, &staying));
    for (size_t i = 0; i < target->checkpoints.count; i++) {
        const struct checkpoint *own = target->checkpoints.items + i;
        if (finds_parent(arrival, update, family_parentage(family, own->sequence)))
            TRY(checkpoint_list_add(&update->relinked, own));
    }
    if (takes_parentage(arrival, update, family))
        update->parentage = &family->next;
    TRY(family_link(family, &update->relinked));
    return family_link(family, &update->checkpoints);
}

int arrival_settle(struct arrival *arrival, const struct id_set *whole, struct transferred *result,
                   struct fault *fault)
{
    struct store *store = arrival->pairing->store;
    const struct manifest *head = arrival->head;
    const char *name = head->save.text;
    struct entry root;
    AUTO_IDS struct id_set skipped = {0};
    if (arrival->kind != ARRIVAL_KNOWN)
        TRY(explain(store, list_skipped_states(arrival, &skipped), "pull", name, fault));
    AUTO(update_free)
    struct update update = {.state = arrival->kind == ARRIVAL_KNOWN ? 0 : head->state,
                            .ancestors = &skipped,
                            .moves_on = arrival->kind == ARRIVAL_OVERTAKEN,
                            .prev = head->prev.text,
                            .next_file_id = head->next_file_id,
                            .replaced = &arrival->game->dropped,
                            .removed = &arrival->removed,
                            .properties = &head->properties,
                            .settings = &arrival->game->settings,
                            .changed_settings =
                                is_for_copy(arrival) ? &(unsigned){0} : &result->settings};
    TRY(explain(store, take_ownership(arrival, whole, &update.checkpoints, &root), "pull", name,
                fault));
    AUTO_FAMILY struct family family = {0};
    TRY(explain(store, add_parentages(arrival, &family, &update), "pull", name, fault));
    if (arrival_takes_files(arrival))
        update.root = &root;
    if (arrival->game->has_identity)
        update.identity = bytes_view(&arrival->game->identity);
    *result = arrival_outcome(arrival);
    if (!arrival->target)
        return create_save(arrival, update, &result->local, fault);

    AUTO_BYTES struct bytes copy_of = {0};
    if (is_for_copy(arrival))
        TRY(explain(store, describe_copy(arrival, &result->local, &copy_of), "pull", name, fault));
    update.copy_of = bytes_view(&copy_of);
    struct update_guard *guard = arrival->pairing->transfer->guard;
    if (guard && update.root)
        TRY(guard->begin(guard, arrival->target->name.text, update.root, fault));
    int has_news = replica_update(store, arrival->target, &update, fault);
    TRY(has_news);
    result->outcome = has_news || update.root ? TRANSFER_UPDATED : TRANSFER_UNCHANGED;
    return 0;
}
