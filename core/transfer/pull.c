/* Bringing a remote's saves into the store. See push.c for states, and arrival.h for what becomes
 * of each. Nothing changes until every blob that the remote has for them has been fetched and read
 * back. A save that it has only part of is left as it is, and holds up no other. */
#include "core/base/array.h"
#include "core/index/reown.h"
#include "core/saves/migration.h"
#include "core/transfer/arrival.h"
#include "core/transfer/fetch.h"

/* How often a plan is made again for a save that keeps changing. */
#define SETTLING_ATTEMPTS 5
/* Of a save's newest checkpoints, so many are likely to share directories with what arrives. */
#define RECALLED_CHECKPOINTS 8

struct head {
    const struct remote_game *game;
    const struct manifest *manifest;
    bool needs_root;
    size_t first_checkpoint, checkpoint_count; /* among the pull's entries */
};

struct pull {
    struct pairing *pairing;
    ARRAY(struct head) heads;
    struct entries entries; /* all that is to be fetched */
    struct id_set whole;    /* the root_key of those that are here */
};

static void pull_free(struct pull *pull)
{
    free(pull->heads.items);
    ARRAY_FREE(&pull->entries);
    id_set_free(&pull->whole);
}

/* Whether the user means this game by the name. The name of a local save means the game that it is
 * paired with; any other is looked up among the remote's names. */
static bool answers_to(const struct pairing *pairing, const struct remote_game *game,
                       const char *name)
{
    const struct replica *replica = replica_named(&pairing->replicas, name, false);
    const struct role *role = replica ? role_of(pairing, replica) : NULL;
    if (role && !role->is_copy && (role->game || pairing->transfer->is_sync))
        return role->game == game;
    return game_has_name(game, name);
}

/* Whether it has a head that the store has neither pushed nor pulled. */
static bool has_news(const struct pairing *pairing, const struct remote_game *game)
{
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        if (manifest->is_head && !id_set_has(&pairing->ledger.seen, manifest->name.key))
            return true;
    }
    return false;
}

static bool is_wanted(const struct pairing *pairing, const struct remote_game *game)
{
    const struct transfer *transfer = pairing->transfer;
    const struct replica *original = original_of(pairing, game);
    if (transfer->is_sync && original && original->is_excluded)
        return false;
    if (transfer->wants_only_news && !has_news(pairing, game))
        return false;
    for (size_t i = 0; i < transfer->save_count; i++)
        if (answers_to(pairing, game, transfer->saves[i]))
            return true;
    return transfer->wants_only_news ? !game_is_here(pairing, game) : !transfer->save_count;
}

static int require_wanted(const struct pairing *pairing, struct fault *fault)
{
    const struct transfer *transfer = pairing->transfer;
    const struct remote *remote = &pairing->remote;
    for (size_t i = 0; i < transfer->save_count; i++) {
        bool is_found = false;
        for (size_t at = 0; at < remote->games.count && !is_found; at++)
            is_found = answers_to(pairing, remote->games.items + at, transfer->saves[i]);
        if (!is_found)
            return fail(fault, -ENOENT,
                        "the remote has no save named '%s'; pull with no name gets all that it has",
                        transfer->saves[i]);
    }
    return require_saves(remote, fault);
}

/* Whether the store had the game as it stands on the remote, and has it no longer. */
static bool was_removed_here(const struct pairing *pairing, const struct remote_game *game)
{
    return !has_news(pairing, game) && !game_is_here(pairing, game);
}

/* Newest first, so that on a new machine the latest state gets the plain name. */
static int add_heads(struct pull *pull, const struct remote_game *game)
{
    struct transfer *transfer = pull->pairing->transfer;
    if (transfer->is_sync && was_removed_here(pull->pairing, game)) {
        const struct name *name = &game_newest_head(game)->save;
        struct transferred result = {.save = *name, .local = *name, .outcome = TRANSFER_REMOVED};
        return ARRAY_ADD(&transfer->round.outcomes, &result);
    }
    for (size_t i = game->manifests.count; i--;) {
        struct head head = {.game = game, .manifest = game->manifests.items[i]};
        if (head.manifest->is_head)
            TRY(ARRAY_ADD(&pull->heads, &head));
    }
    return 0;
}

/* The store has the save's directories under the puller's uid, and the remote under the pusher's.
 * Making that form again here spares fetching the old objects that hold it. */
static int recall_foreign_form(const struct arrival *arrival)
{
    const struct entry *theirs = &arrival->head->root;
    const struct replica *original = arrival->original;
    struct reowner reowner = {
        .blobs = store_blobs(arrival->pairing->store), .uid = theirs->uid, .gid = theirs->gid};
    if (!original || !arrival->pairing->transfer->uid || original->root.uid == theirs->uid)
        return 0;
    const struct checkpoint_list *own = &original->checkpoints;
    struct entry recalled;
    int error = 0;
    size_t first = own->count - least(own->count, RECALLED_CHECKPOINTS);
    for (size_t i = first; i < own->count && !error; i++)
        error = reown_tree(&reowner, &own->items[i].root, &recalled);
    if (!error)
        error = reown_tree(&reowner, &original->root, &recalled);
    return unless_damage(error);
}

static int list_entries(struct pull *pull, struct head *head)
{
    struct transfer *transfer = pull->pairing->transfer;
    AUTO_ARRIVAL struct arrival arrival = {0};
    TRY(arrival_plan(&arrival, pull->pairing, head->game, head->manifest));
    size_t count_before = pull->entries.count;
    head->needs_root = arrival.kind != ARRIVAL_KNOWN;
    if (head->needs_root)
        TRY(ARRAY_ADD(&pull->entries, &head->manifest->root));
    head->first_checkpoint = pull->entries.count;
    head->checkpoint_count = arrival.fetched.count;
    for (size_t i = 0; i < arrival.fetched.count; i++)
        TRY(ARRAY_ADD(&pull->entries, &arrival.fetched.items[i].root));
    if (transfer->dry_run) {
        struct transferred result = arrival_outcome(&arrival);
        return ARRAY_ADD(&transfer->round.outcomes, &result);
    }
    if (arrival_wants_base(&arrival))
        TRY(ARRAY_ADD(&pull->entries, &arrival.base->root));
    return pull->entries.count > count_before ? recall_foreign_form(&arrival) : 0;
}

static bool is_whole(const struct pull *pull, const struct entry *root)
{
    return id_set_has(&pull->whole, root_key(root));
}

static uint64_t count_lost_checkpoints(const struct pull *pull, const struct head *head)
{
    const struct entry *entries = pull->entries.items;
    uint64_t lost = 0;
    for (size_t i = 0; i < head->checkpoint_count; i++)
        lost += !is_whole(pull, entries + head->first_checkpoint + i);
    return lost;
}

static int report_incomplete(struct pairing *pairing, const struct head *head)
{
    const struct manifest *manifest = head->manifest;
    const struct replica *original = original_of(pairing, head->game);
    struct transferred result = {.save = manifest->save,
                                 .local = original ? original->name : manifest->save,
                                 .outcome = TRANSFER_INCOMPLETE,
                                 .machine = manifest->machine,
                                 .time = manifest->time};
    return ARRAY_ADD(&pairing->transfer->round.outcomes, &result);
}

static int plan(struct pull *pull, const struct head *head, struct arrival *arrival,
                struct transferred *result, struct fault *fault)
{
    arrival_free(arrival);
    TRY(explain(pull->pairing->store,
                arrival_plan(arrival, pull->pairing, head->game, head->manifest), "pull",
                head->manifest->save.text, fault));
    *result = arrival_outcome(arrival);
    return 0;
}

static int changed_meanwhile(const char *name, struct fault *fault)
{
    return fail(fault, -EAGAIN, "'%s' changed during the pull; pull again", name);
}

static int carry_out(struct pull *pull, struct arrival *arrival, struct transferred *result,
                     struct fault *fault)
{
    struct pairing *pairing = pull->pairing;
    const char *name = arrival->head->save.text;
    /* Whoever gave up on this pull may have started the game. */
    TRY(explain(pairing->store, progress_report(pairing->transfer->progress, "updating", 0, 0),
                "pull", name, fault));
    if (arrival_takes_files(arrival) && !is_whole(pull, &arrival->head->root))
        return changed_meanwhile(name, fault);
    TRY(arrival_settle(arrival, &pull->whole, result, fault));
    return explain(pairing->store, arrival_record_base(arrival, &pull->whole, result->local.text),
                   "pull", name, fault);
}

/* Preparing the guard may have brought news into the save, so this plans again. Returns whether
 * the save took the head's files. */
static int settle_prepared(struct pull *pull, const struct head *head, const char *save,
                           struct transferred *result, struct fault *fault)
{
    struct store *store = pull->pairing->store;
    AUTO_ARRIVAL struct arrival arrival = {0};
    TRY(explain(store, pairing_refresh(pull->pairing), "list", "the saves", fault));
    TRY(plan(pull, head, &arrival, result, fault));
    bool follows = arrival.kind == ARRIVAL_FOLLOWS;
    if (follows && strcmp(arrival.target->name.text, save) != 0)
        return changed_meanwhile(save, fault);
    TRY(carry_out(pull, &arrival, result, fault));
    TRY(explain(store, replicas_commit(store), "pull", save, fault));
    return follows;
}

/* -EAGAIN if the plan has to be made again. Returns whether the head was no news at all. */
static int plan_and_settle(struct pull *pull, const struct head *head, struct transferred *result,
                           struct fault *fault)
{
    struct update_guard *guard = pull->pairing->transfer->guard;
    AUTO_ARRIVAL struct arrival arrival = {0};
    TRY(plan(pull, head, &arrival, result, fault));
    if (!guard || arrival.kind != ARRIVAL_FOLLOWS) {
        TRY(carry_out(pull, &arrival, result, fault));
        return arrival.kind == ARRIVAL_KNOWN && result->outcome == TRANSFER_UNCHANGED &&
               !result->settings;
    }

    struct name save = arrival.target->name;
    TRY(guard->prepare(guard, save.text, fault));
    int taken = settle_prepared(pull, head, save.text, result, fault);
    int ended = guard->end(guard, save.text, taken > 0, taken < 0 ? NULL : fault);
    TRY(taken);
    TRY(ended);
    return 0;
}

static int settle_with_retries(struct pull *pull, const struct head *head,
                               struct transferred *result, struct fault *fault)
{
    struct pairing *pairing = pull->pairing;
    int error = -EAGAIN;
    for (unsigned attempt = 0; error == -EAGAIN && attempt < SETTLING_ATTEMPTS; attempt++) {
        error = plan_and_settle(pull, head, result, fault);
        /* A refresh looks at every save, and most heads of a large library are known. */
        if (error > 0)
            return 0;
        TRY(explain(pairing->store, pairing_refresh(pairing), "list", "the saves", fault));
    }
    return error;
}

/* In doubt it is not, which costs a push that sends nothing. */
static bool is_as_pushed(struct store *store, struct replica *save, const struct head *head)
{
    if (save->changed || save->state != head->manifest->state ||
        shared_settings_have_news(&head->game->settings, bytes_view(&save->settings)) != 0 ||
        replica_take_history(store, save) < 0)
        return false;
    for (size_t i = 0; i < save->checkpoints.count; i++)
        if (game_lacks_properties(head->game, save->checkpoints.items + i) != 0)
            return false;
    return true;
}

static int settle(struct pull *pull, const struct head *head, struct fault *fault)
{
    struct pairing *pairing = pull->pairing;
    if (head->needs_root && !is_whole(pull, &head->manifest->root))
        return explain(pairing->store, report_incomplete(pairing, head), "pull", "the saves",
                       fault);
    struct transferred result = {0};
    int error = settle_with_retries(pull, head, &result, fault);
    if ((error == -EBUSY || error == -ENODEV) && pairing->transfer->is_sync) {
        result.outcome = TRANSFER_BUSY;
        error = 0;
    } else if (!error) {
        error = explain(pairing->store, id_set_add(&pairing->ledger.seen, head->manifest->name.key),
                        "pull", "the saves", fault);
    }
    TRY(error);
    result.checkpoints = count_lost_checkpoints(pull, head);
    pairing->transfer->round.lost_checkpoints += result.checkpoints;
    struct replica *save = replica_named(&pairing->replicas, result.local.text, false);
    bool has_changed = result.outcome != TRANSFER_UNCHANGED || result.settings;
    if (save && has_changed && result.outcome != TRANSFER_BUSY &&
        is_as_pushed(pairing->store, save, head))
        result.fingerprint = save->fingerprint;
    return explain(pairing->store, ARRAY_ADD(&pairing->transfer->round.outcomes, &result), "pull",
                   "the saves", fault);
}

/* The copy may have checkpoints that were never pushed. */
static int hand_checkpoints_over(struct pairing *pairing, const struct remote_game *game,
                                 struct replica *copy, struct replica *original)
{
    AUTO(update_free) struct update update = {.replaced = &game->dropped};
    TRY(removals_take(pairing, game, original));
    TRY(replica_take_history(pairing->store, copy));
    for (size_t i = 0; i < copy->checkpoints.count; i++) {
        const struct checkpoint *checkpoint = copy->checkpoints.items + i;
        if (!was_removed_from(original, checkpoint->sequence) &&
            !id_set_has(&game->dropped, checkpoint->sequence))
            TRY(checkpoint_list_add(&update.checkpoints, checkpoint));
    }
    TRY(replica_update(pairing->store, original, &update, NULL));
    return 0;
}

/* A conflict is over once the original has followed on from the state that its copy arrived in. */
static int dismiss_if_settled(struct pairing *pairing, struct replica *copy)
{
    const struct remote_game *game = role_of(pairing, copy)->game;
    struct replica *original = original_of(pairing, game);
    AUTO_IDS struct id_set past = {0};
    if (original)
        TRY(add_past_states(original, game, &past));
    uint64_t state = arrived_state(copy, game);
    if (!original || !state || !id_set_has(&past, state))
        return 0;
    bool stays = copy->changed || state != copy->state || !is_untouched_name(copy);
    if (!stays)
        TRY(hand_checkpoints_over(pairing, game, copy, original));
    return copy_dismiss(pairing->store, copy, stays);
}

static int finish(struct pairing *pairing)
{
    for (size_t i = 0; i < pairing->replicas.count; i++)
        if (pairing->roles[i].is_copy && pairing->roles[i].game)
            TRY(dismiss_if_settled(pairing, pairing->replicas.items + i));
    TRY(ledger_store(pairing, NULL));
    true_times_restore(pairing->store);
    pairing->transfer->round.done = true;
    return replicas_commit(pairing->store);
}

/* Whether the failure is of one save's own files, and says nothing about the others. */
static bool is_refusal(int error)
{
    return error == -EDQUOT || error == -EPERM || error == -EACCES || error == -ENOTUNIQ;
}

/* Gives the first refusal, once the other saves have been pulled. */
static int settle_all(struct pull *pull, struct fault *fault)
{
    int refusal = 0;
    struct fault why = {""};
    for (size_t i = 0; i < pull->heads.count; i++) {
        int error = settle(pull, pull->heads.items + i, fault);
        if (error && !is_refusal(error))
            return error;
        if (error && !refusal && fault)
            why = *fault;
        refusal = refusal ? refusal : error;
    }
    TRY(explain(pull->pairing->store, finish(pull->pairing), "pull", "the saves", fault));
    return refusal ? fail(fault, refusal, "%s", why.text) : 0;
}

int pull_round(struct pairing *pairing, struct fault *fault)
{
    struct store *store = pairing->store;
    struct transfer *transfer = pairing->transfer;
    AUTO(pull_free) struct pull pull = {.pairing = pairing};
    if (!transfer->is_sync)
        TRY(require_wanted(pairing, fault));
    if (!transfer->dry_run)
        TRY(store_require_writable(store, fault));
    for (size_t i = 0; i < pairing->remote.games.count; i++)
        if (is_wanted(pairing, pairing->remote.games.items + i))
            TRY(explain(store, add_heads(&pull, pairing->remote.games.items + i), "pull",
                        "the saves", fault));
    for (size_t i = 0; i < pull.heads.count; i++)
        TRY(explain(store, list_entries(&pull, pull.heads.items + i), "pull",
                    pull.heads.items[i].manifest->save.text, fault));
    if (transfer->dry_run)
        return explain(store, fetch_estimate(pairing, &pull.entries), "pull", "the saves", fault);

    int waiting = fetch_entries(pairing, &pull.entries, &pull.whole, fault);
    TRY(waiting);
    if (waiting)
        return 0;
    transfer->round.lost_checkpoints = 0;
    return settle_all(&pull, fault);
}
