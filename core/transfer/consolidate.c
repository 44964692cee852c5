/* Which saves and checkpoints a prune keeps: all but those that this store had and has let go. */
#include "core/base/array.h"
#include "core/transfer/prune.h"

/* One game, and what the store has had of it. */
struct review {
    struct pairing *pairing;
    const struct remote_game *game;
    struct consolidation *consolidation;
    struct {
        struct experience *items; /* of its original and its copies */
        size_t count;
    } saves;
    struct id_set dropped; /* the sequences that go, and that went before */
    uint64_t dropping;     /* how many checkpoints go now */
};

static void review_free(struct review *review)
{
    for (size_t i = 0; i < review->saves.count; i++)
        experience_free(review->saves.items + i);
    free(review->saves.items);
    id_set_free(&review->dropped);
}

void consolidation_free(struct consolidation *consolidation)
{
    manifest_list_free(&consolidation->manifests);
    id_set_free(&consolidation->retired);
    bytes_free(&consolidation->entries);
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

/* If another machine pushed it last, that one still has it. */
static bool is_removed(const struct pairing *pairing, const struct remote_game *game)
{
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        if (manifest->is_head && !was_pushed_from_here(pairing, manifest))
            return false;
    }
    return !game_is_here(pairing, game);
}

static int gather_saves(struct review *review)
{
    struct pairing *pairing = review->pairing;
    for (size_t i = 0; i < pairing->replicas.count; i++) {
        if (pairing->roles[i].game != review->game)
            continue;
        TRY(ARRAY_ADD(&review->saves, &(struct experience){0}));
        TRY(experience_take(review->saves.items + review->saves.count - 1, pairing, review->game,
                            pairing->replicas.items + i));
    }
    return 0;
}

static bool is_dropped(const struct review *review, const struct offer *offer)
{
    bool was_let_go = false;
    for (size_t i = 0; i < review->saves.count; i++) {
        const struct experience *save = review->saves.items + i;
        if (replica_checkpoint(save->replica, offer->checkpoint->sequence))
            return false;
        was_let_go = was_let_go || experience_let_go(save, review->pairing, offer);
    }
    return was_let_go;
}

static bool is_covered(const struct review *review, const struct manifest *manifest)
{
    for (size_t i = 0; i < review->saves.count; i++)
        if (experience_covers(review->saves.items + i, review->pairing, manifest))
            return true;
    return false;
}

/* Finds what goes. Returns whether the game's manifests hold anything that need not stay. */
static int find_dropped(struct review *review)
{
    const struct remote_game *game = review->game;
    bool has_waste = false;
    for (size_t i = 0; i < game->dropped.count; i++)
        TRY(id_set_add(&review->dropped, game->dropped.items[i]));
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        if (!manifest->is_head) {
            /* A prune's further manifests of a head hold only parents. */
            bool is_further = manifest_property(manifest, PRUNED_KEY).size &&
                              game_manifest_of(game, manifest->state)->is_head;
            has_waste = has_waste || !is_further;
            continue;
        }
        AUTO(offers_free) struct offers offers = {0};
        TRY(game_offers(game, manifest->state, &offers));
        for (size_t at = 0; at < offers.count; at++) {
            if (!is_dropped(review, offers.items + at))
                continue;
            TRY(id_set_add(&review->dropped, offers.items[at].checkpoint->sequence));
            review->dropping++;
        }
    }
    return has_waste || review->dropping;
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
    TRY(properties_set(properties, view_of_string(DROPPED_KEY), (struct view){0}));
    if (game->has_identity)
        TRY(properties_set(properties, view_of_string(IDENTITY_KEY), bytes_view(&game->identity)));
    return add_mark(game, *manifest);
}

/* Every earlier state stays as a parent, so that a machine which is far behind sees no conflict. */
static int add_parents(struct review *review, const struct manifest *head,
                       const struct id_set *ancestry, struct manifest *manifest)
{
    for (size_t i = 0; i < ancestry->count; i++) {
        if (ancestry->items[i] == head->state)
            continue;
        if (BYTES_COUNT(&manifest->parents, uint64_t) == PARENTS_MAX)
            TRY(add_manifest(review, head, &manifest));
        bytes_put(&manifest->parents, ancestry->items + i, sizeof(uint64_t));
        TRY(bytes_status(&manifest->parents));
    }
    return 0;
}

/* The store has seen the new manifests if it has seen all that they replace. */
static int pass_ledger_on(struct review *review, const struct manifest *head,
                          const struct id_set *ancestry, size_t first)
{
    struct ledger *ledger = &review->pairing->ledger;
    const struct manifest_list *written = &review->consolidation->manifests;
    bool is_seen = true;
    for (size_t i = 0; i < review->game->manifests.count; i++) {
        const struct manifest *manifest = review->game->manifests.items[i];
        if (id_set_has(ancestry, manifest->state) && !is_covered(review, manifest))
            is_seen = false;
    }
    if (!review->saves.count)
        is_seen = id_set_has(&ledger->seen, head->name.key);
    for (size_t i = first; i < written->count; i++) {
        AUTO_BYTES struct bytes contents = {0};
        manifest_encode(&contents, written->items[i]);
        TRY(bytes_status(&contents));
        uint64_t id = hash_blob(bytes_view(&contents), 0).key;
        if (is_seen)
            TRY(id_set_add(&ledger->seen, id));
        if (id_set_has(&ledger->own, head->name.key))
            TRY(id_set_add(&ledger->own, id));
    }
    return 0;
}

static int rewrite_head(struct review *review, const struct manifest *head)
{
    struct bytes *entries = &review->consolidation->entries;
    size_t first = review->consolidation->manifests.count;
    AUTO(offers_free) struct offers offers = {0};
    AUTO_IDS struct id_set ancestry = {0};
    struct manifest *manifest;
    TRY(game_offers(review->game, head->state, &offers));
    TRY(game_ancestry(review->game, head->state, &ancestry));
    TRY(add_manifest(review, head, &manifest));
    TRY(manifest_set_ids(manifest, DROPPED_KEY, &review->dropped));
    for (size_t i = 0; i < offers.count; i++) {
        const struct checkpoint *checkpoint = offers.items[i].checkpoint;
        if (is_dropped(review, offers.items + i))
            continue;
        TRY(checkpoint_list_add(&manifest->checkpoints, checkpoint));
        bytes_put(entries, &checkpoint->root, sizeof checkpoint->root);
    }
    bytes_put(entries, &head->root, sizeof head->root);
    TRY(bytes_status(entries));
    TRY(add_parents(review, head, &ancestry, manifest));
    return pass_ledger_on(review, head, &ancestry, first);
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
    int has_waste = find_dropped(review);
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
    if (is_removed(pairing, game)) {
        result.outcome = TRANSFER_REMOVED;
        TRY(retire_manifests(game, consolidation));
    } else {
        TRY(keep_game(&review));
        result.checkpoints = review.dropping;
        result.outcome = review.dropping ? TRANSFER_UPDATED : TRANSFER_UNCHANGED;
    }
    return ARRAY_ADD(&pairing->transfer->round.outcomes, &result);
}
