/* Which saves and checkpoints a prune keeps: all but those that this store had and has deleted for
 * good. What could still be undeleted here stays on the remote too, unless removals are carried. */
#include "core/base/array.h"
#include "core/transfer/family.h"
#include "core/transfer/prune.h"

/* One game, and what the store has had of it. */
struct review {
    struct pairing *pairing;
    const struct remote_game *game;
    struct consolidation *consolidation;
    ARRAY(struct replica *) saves; /* its original and its copies, with their history */
    struct id_set going, spared; /* the sequences that go now, and those that could be undeleted */
};

static void review_free(struct review *review)
{
    free(review->saves.items);
    id_set_free(&review->going);
    id_set_free(&review->spared);
}

void consolidation_free(struct consolidation *consolidation)
{
    manifest_list_free(&consolidation->manifests);
    id_set_free(&consolidation->retired);
    ARRAY_FREE(&consolidation->entries);
}

/* A store that has no ledger for the remote may still have the save's tombstone. */
static bool was_pushed_from_here(const struct pairing *pairing, const struct manifest *head)
{
    if (id_set_has(&pairing->ledger.own, head->name.key))
        return true;
    if (id_set_has(&pairing->ledger.seen, head->name.key))
        return false;
    const struct replica *tombstone = replica_named(&pairing->replicas, head->save.text, true);
    return tombstone && replica_went_through(tombstone, head->state) &&
           strcmp(head->machine.text, pairing->transfer->machine) == 0;
}

/* Under a quota a game that nobody wants must not stay for ever. A machine that still has one which
 * this store pulled and deleted sends it again. */
static bool was_had_here(const struct pairing *pairing, const struct manifest *head)
{
    return pairing->transfer->carries_removals && !pairing->transfer->grace &&
           id_set_has(&pairing->ledger.seen, head->name.key);
}

/* If another machine pushed it last, that one still has it. */
static bool is_removed(const struct pairing *pairing, const struct remote_game *game)
{
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        if (manifest->is_head && !was_pushed_from_here(pairing, manifest) &&
            !was_had_here(pairing, manifest))
            return false;
    }
    return !game_is_here(pairing, game);
}

static bool can_be_undeleted(const struct pairing *pairing, const struct remote_game *game)
{
    for (size_t i = 0; i < pairing->replicas.count; i++) {
        const struct replica *replica = pairing->replicas.items + i;
        if (replica->removed &&
            (last_state_in_game(replica, game) || game_has_name(game, replica->name.text)))
            return true;
    }
    return false;
}

/* A save that is not pushed has no say. Its thinning would wear away what the remote has of it,
 * with nothing new coming in. */
static int gather_saves(struct review *review)
{
    struct pairing *pairing = review->pairing;
    for (size_t i = 0; i < pairing->replicas.count; i++) {
        struct replica *replica = pairing->replicas.items + i;
        if (pairing->roles[i].game != review->game || replica->is_excluded)
            continue;
        TRY(ARRAY_ADD(&review->saves, &replica));
        TRY(removals_take(pairing, review->game, replica));
    }
    return 0;
}

static bool has_fate(const struct review *review, int64_t sequence, enum fate fate)
{
    for (size_t i = 0; i < review->saves.count; i++)
        if (fate_in(review->saves.items[i], sequence) == fate)
            return true;
    return false;
}

static int judge_checkpoints(struct review *review, const struct manifest *head)
{
    AUTO(offers_free) struct offers offers = {0};
    /* The roots themselves then say what goes, and each removal came in a root of its own. */
    if (review->pairing->transfer->carries_removals)
        return 0;
    TRY(game_offers(review->game, head->state, &offers));
    for (size_t i = 0; i < offers.count; i++) {
        int64_t sequence = offers.items[i].checkpoint->sequence;
        if (has_fate(review, sequence, FATE_KEPT))
            continue;
        if (has_fate(review, sequence, FATE_DROPPED))
            TRY(id_set_add(&review->spared, sequence));
        else if (has_fate(review, sequence, FATE_DELETED))
            TRY(id_set_add(&review->going, sequence));
    }
    return 0;
}

/* Finds what goes. Returns whether the game's manifests hold anything that need not stay. */
static int find_waste(struct review *review)
{
    const struct manifest_list *manifests = &review->game->manifests;
    bool has_superseded = false;
    for (size_t i = 0; i < manifests->count; i++) {
        if (manifests->items[i]->is_head)
            TRY(judge_checkpoints(review, manifests->items[i]));
        else
            has_superseded = true;
    }
    return has_superseded || review->going.count;
}

/* No two plans that replace different manifests may write the same one, or each of two prunes
 * could retire what the other relies on. */
static int add_mark(const struct remote_game *game, struct manifest *manifest)
{
    uint64_t mark = 0;
    for (size_t i = 0; i < game->manifests.count; i++)
        mark = hash_short(view_of_string(PRUNED_KEY), mark ^ game->manifests.items[i]->name.key);
    AUTO_BYTES struct bytes value = {0};
    bytes_put_fixed(&value, mark, 8);
    TRY(bytes_status(&value));
    return properties_set(&manifest->properties, view_of_string(PRUNED_KEY), bytes_view(&value));
}

/* Adds a manifest of the head's state that has no parents or checkpoints yet. */
static int add_manifest(struct review *review, const struct manifest *head,
                        struct manifest **manifest)
{
    const struct remote_game *game = review->game;
    struct manifest_list *list = &review->consolidation->manifests;
    struct manifest added = {.save = head->save,
                             .machine = head->machine,
                             .prev = head->prev,
                             .state = head->state,
                             .time = head->time,
                             .next_file_id = head->next_file_id,
                             .root = head->root};
    TRY(manifest_list_take(list, &added));
    *manifest = list->items[list->count - 1];
    struct bytes *properties = &(*manifest)->properties;
    TRY(properties_fill_from(properties, &head->properties));
    /* What one side of a conflict has removed, the other still has. */
    TRY(review->pairing->transfer->carries_removals
            ? game_removals(game, head->state, &(*manifest)->dropped)
            : id_set_add_all(&(*manifest)->dropped, &game->dropped));
    TRY(id_set_add_all(&(*manifest)->dropped, &review->going));
    TRY(properties_set(properties, view_of_string(SETTINGS_KEY), bytes_view(&game->settings)));
    if (game->has_identity)
        TRY(properties_set(properties, view_of_string(IDENTITY_KEY), bytes_view(&game->identity)));
    return add_mark(game, *manifest);
}

/* Every earlier state stays as a parent, so that a machine which is far behind sees no conflict. */
static int add_parents(const struct remote_game *game, struct manifest *manifest)
{
    AUTO_IDS struct id_set ancestry = {0};
    TRY(game_ancestry(game, manifest->state, &ancestry));
    for (size_t i = 0; i < ancestry.count; i++)
        if (ancestry.items[i] != manifest->state)
            TRY(id_set_add(&manifest->parents, ancestry.items[i]));
    return 0;
}

static int add_parentages(const struct remote_game *game, const struct manifest *head,
                          struct manifest *manifest)
{
    AUTO_FAMILY struct family family = {0};
    AUTO_IDS struct id_set staying = {0};
    TRY(family_of_game(&family, game, head));
    return family_link_manifest(&family, &staying, manifest);
}

/* What the store remembers of the head holds for the manifest that replaces it. */
static int pass_ledger_on(struct ledger *ledger, const struct manifest *head,
                          const struct manifest *replacement)
{
    AUTO_BYTES struct bytes contents = {0};
    manifest_encode(&contents, replacement);
    TRY(bytes_status(&contents));
    uint64_t id = hash_blob(bytes_view(&contents), 0).key;
    if (id_set_has(&ledger->seen, head->name.key))
        TRY(id_set_add(&ledger->seen, id));
    if (id_set_has(&ledger->own, head->name.key))
        TRY(id_set_add(&ledger->own, id));
    return 0;
}

static int rewrite_head(struct review *review, const struct manifest *head)
{
    struct entries *entries = &review->consolidation->entries;
    AUTO(offers_free) struct offers offers = {0};
    struct manifest *manifest;
    TRY(game_offers(review->game, head->state, &offers));
    TRY(add_manifest(review, head, &manifest));
    const struct id_set *going =
        review->pairing->transfer->carries_removals ? &manifest->dropped : &review->going;
    for (size_t i = 0; i < offers.count; i++) {
        struct checkpoint checkpoint = *offers.items[i].checkpoint;
        if (id_set_has(going, checkpoint.sequence))
            continue;
        AUTO_BYTES struct bytes properties = {0};
        TRY(game_properties_of(review->game, checkpoint.sequence, &properties));
        checkpoint_take_properties(&checkpoint, &properties);
        TRY(manifest_add_checkpoint(manifest, &checkpoint, (struct machine_label){0}));
        TRY(ARRAY_ADD(entries, &checkpoint.root));
    }
    TRY(ARRAY_ADD(entries, &head->root));
    TRY(add_parents(review->game, manifest));
    TRY(add_parentages(review->game, head, manifest));
    return pass_ledger_on(&review->pairing->ledger, head, manifest);
}

static int retire_manifests(const struct remote_game *game, struct consolidation *consolidation)
{
    for (size_t i = 0; i < game->manifests.count; i++)
        TRY(id_set_add(&consolidation->retired, game->manifests.items[i]->name.key));
    return 0;
}

static int keep_game(struct review *review)
{
    const struct remote_game *game = review->game;
    TRY(gather_saves(review));
    int has_waste = find_waste(review);
    TRY(has_waste);
    if (!has_waste)
        return game_list_roots(game, &review->consolidation->entries);
    for (size_t i = 0; i < game->manifests.count; i++)
        if (game->manifests.items[i]->is_head)
            TRY(rewrite_head(review, game->manifests.items[i]));
    return retire_manifests(game, review->consolidation);
}

int consolidate(struct pairing *pairing, const struct remote_game *game,
                struct consolidation *consolidation)
{
    AUTO(review_free)
    struct review review = {.pairing = pairing, .game = game, .consolidation = consolidation};
    const struct replica *original = original_of(pairing, game);
    struct transferred result = {.save = game_newest_head(game)->save};
    result.local = original ? original->name : result.save;
    bool was_removed = is_removed(pairing, game);
    if (was_removed && (pairing->transfer->carries_removals || !can_be_undeleted(pairing, game))) {
        result.outcome = TRANSFER_REMOVED;
        TRY(retire_manifests(game, consolidation));
    } else {
        TRY(keep_game(&review));
        result.checkpoints = review.going.count;
        result.spared = review.spared.count;
        if (was_removed)
            result.outcome = TRANSFER_SPARED;
        else if (review.going.count)
            result.outcome = TRANSFER_UPDATED;
    }
    return ARRAY_ADD(&pairing->transfer->round.outcomes, &result);
}
