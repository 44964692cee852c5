/* Describing saves to a remote.
 *
 * Each state that is pushed or pulled gets an id, and a save remembers the ids that it has been
 * through. A manifest names its state's parents, and nothing is ever replaced. So two machines that
 * push from one state leave two heads, and a pull keeps both. */
#include "core/base/array.h"
#include "core/transfer/export.h"
#include "core/transfer/family.h"
#include "core/transfer/pairing.h"

/* A new state names so many of the latest before it even if the remote knows their order. A folder
 * may carry its root faster than theirs, and the gap would look like a conflict. */
#define RECENT_PARENTS 16

struct push {
    struct pairing *pairing;
    struct manifest_list manifests; /* to send */
    ARRAY(struct entries) roots;    /* for each save */
    bool is_remote_hurt;            /* some bundle is lost or stranded */
};

/* One save on its way. */
struct departure {
    struct replica *replica;
    const struct remote_game *game; /* an empty one if the remote lacks the save */
    bool as_copy;  /* it stands for another machine's state, and is not the game's own */
    bool is_known; /* the remote has been in this state */
    bool has_new_settings;
    struct manifest manifest;
    struct id_set ancestry;
    struct offers offers; /* the checkpoints that the remote has for it */
    struct entries roots;
};

static void push_free(struct push *push)
{
    manifest_list_free(&push->manifests);
    for (size_t i = 0; i < push->roots.count; i++)
        free(push->roots.items[i].items);
    ARRAY_FREE(&push->roots);
}

static void departure_free(struct departure *departure)
{
    manifest_free(&departure->manifest);
    id_set_free(&departure->ancestry);
    offers_free(&departure->offers);
    ARRAY_FREE(&departure->roots);
}

static const struct remote_game *game_by_name(const struct pairing *pairing, const char *name)
{
    for (size_t i = 0; i < pairing->remote.games.count; i++)
        if (game_has_name(pairing->remote.games.items + i, name))
            return pairing->remote.games.items + i;
    return NULL;
}

/* Until it changes or is renamed, a copy goes by its original's name; otherwise two machines would
 * copy each other's copies. */
static void choose_game(const struct pairing *pairing, struct departure *departure)
{
    static const struct remote_game no_game;
    const struct replica *replica = departure->replica;
    const struct role *role = role_of(pairing, replica);
    const struct remote_game *game = role->game;
    departure->manifest.save = replica->name;
    departure->as_copy = role->is_copy && is_untouched_name(replica) &&
                         arrived_state(replica, game) == departure->manifest.state;
    if (departure->as_copy && game)
        departure->manifest.save = game_newest_head(game)->save;
    else if (role->is_copy && !departure->as_copy)
        game = game_by_name(pairing, replica->name.text);
    departure->game = game ? game : &no_game;
    departure->is_known = id_set_has(&departure->game->states, departure->manifest.state);
}

/* A remote that lacks the other machine's state is told whose it is. */
static void credit_other_machine(struct departure *departure)
{
    const struct replica *copy = departure->replica;
    struct copy_record record;
    if (copy_record_decode(replica_property(copy, COPY_PROPERTY), copy->name.text, &record))
        departure->manifest.machine = record.machine;
}

static int add_identity(const struct pairing *pairing, struct departure *departure)
{
    const struct replica *replica = departure->replica;
    AUTO_BYTES struct bytes made_up = {0};
    struct view identity = {0};
    if (departure->game->has_identity) {
        identity = bytes_view(&departure->game->identity);
    } else if (role_of(pairing, replica)->owns_identity) {
        identity = replica_property(replica, IDENTITY_KEY);
    } else if (!departure->game->manifests.count && game_by_name(pairing, replica->name.text)) {
        /* By its name alone it would be taken for a game that is another save here. */
        identity_of_name(&made_up, replica->name.text);
        identity = bytes_view(&made_up);
    }
    TRY(bytes_status(&made_up));
    return properties_set(&departure->manifest.properties, view_of_string(IDENTITY_KEY), identity);
}

/* With the remote's own, since an older release's prune keeps only those of the heads. */
static int add_settings(struct departure *departure)
{
    AUTO_BYTES struct bytes settings = {0};
    TRY(properties_fill_from(&settings, &departure->game->settings));
    if (!departure->as_copy) {
        int has_news = shared_settings_merge(&settings, bytes_view(&departure->replica->settings));
        TRY(has_news);
        departure->has_new_settings = has_news;
    }
    return properties_set(&departure->manifest.properties, view_of_string(SETTINGS_KEY),
                          bytes_view(&settings));
}

static int add_parents(struct departure *departure)
{
    const struct replica *replica = departure->replica;
    TRY(game_ancestry(departure->game, departure->manifest.state, &departure->ancestry));
    /* A prune has forgotten which states came before a superseded one. */
    if (departure->is_known && !game_manifest_of(departure->game, departure->manifest.state))
        return 0;
    for (size_t i = replica->lineage.count; i--;) {
        uint64_t parent = replica->lineage.items[i];
        bool is_recent = !departure->is_known && parent != departure->manifest.state &&
                         departure->manifest.parents.count < RECENT_PARENTS;
        if (!is_recent && id_set_has(&departure->ancestry, parent))
            continue;
        TRY(id_set_add(&departure->manifest.parents, parent));
        TRY(game_ancestry(departure->game, parent, &departure->ancestry));
    }
    return 0;
}

static int order_by_sequence(const void *a, const void *b)
{
    const struct offer *left = a, *right = b;
    return order_of(left->checkpoint->sequence, right->checkpoint->sequence);
}

/* For a state that is behind, a prune may have moved its checkpoints to any later manifest. */
static int list_offers(struct departure *departure)
{
    const struct remote_game *game = departure->game;
    struct offers *offers = &departure->offers;
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        bool may_hold_own = departure->is_known && manifest_property(manifest, PRUNED_KEY).size;
        if (may_hold_own || id_set_has(&departure->ancestry, manifest->state))
            TRY(offers_add(offers, manifest));
    }
    ARRAY_SORT(offers, order_by_sequence);
    return 0;
}

static bool root_is_missing(const struct remote *remote, const struct entry *root)
{
    return root->names && !remote_bundle_with(remote, root->content.ref.key);
}

/* What the remote has of a root that it was sent before is checked, in case it has lost a part. A
 * pull gives a root other owners or ctimes, though, and that form is of use only to mend with. */
static int check_root(const struct push *push, struct departure *departure, const struct entry *own,
                      const struct entry *sent)
{
    if (entry_identical(own, sent) || push->is_remote_hurt ||
        root_is_missing(&push->pairing->remote, sent))
        return ARRAY_ADD(&departure->roots, own);
    return 0;
}

/* Lists those that the remote lacks, or has only under another name or kind than a pinned one. */
static int add_checkpoints(const struct push *push, struct departure *departure)
{
    const struct offers *offers = &departure->offers;
    size_t next = 0;
    for (size_t i = 0; i < departure->replica->checkpoints.count; i++) {
        const struct checkpoint *own = departure->replica->checkpoints.items + i;
        const struct checkpoint *sent = NULL;
        for (; next < offers->count && offers->items[next].checkpoint->sequence <= own->sequence;
             next++) {
            const struct checkpoint *theirs = offers->items[next].checkpoint;
            bool is_alike = theirs->kind == own->kind && strcmp(theirs->name, own->name) == 0;
            if (theirs->sequence == own->sequence && (is_alike || own->kind != CHECKPOINT_NAMED))
                sent = theirs;
        }
        if (sent) {
            TRY(check_root(push, departure, &own->root, &sent->root));
        } else if (own->kind == CHECKPOINT_NAMED ||
                   !id_set_has(&departure->game->dropped, own->sequence)) {
            TRY(checkpoint_list_add(&departure->manifest.checkpoints, own));
            TRY(ARRAY_ADD(&departure->roots, &own->root));
        }
    }
    return 0;
}

static bool lists_name(const struct manifest *manifest, const char *name)
{
    for (size_t i = 0; i < manifest->checkpoints.count; i++)
        if (strcmp(manifest->checkpoints.items[i].name, name) == 0)
            return true;
    return false;
}

/* Says which checkpoints of the remote's have given their names up to those that are being sent. */
static int add_replaced(struct departure *departure)
{
    for (size_t i = 0; i < departure->offers.count; i++) {
        const struct checkpoint *theirs = departure->offers.items[i].checkpoint;
        if (theirs->kind == CHECKPOINT_NAMED &&
            !id_set_has(&departure->game->dropped, theirs->sequence) &&
            was_removed_from(departure->replica, theirs->sequence) &&
            lists_name(&departure->manifest, theirs->name))
            TRY(id_set_add(&departure->manifest.dropped, theirs->sequence));
    }
    return 0;
}

static int add_parentages(struct departure *departure)
{
    AUTO_FAMILY struct family family = {0};
    AUTO_IDS struct id_set on_remote = {0};
    for (size_t i = 0; i < departure->offers.count; i++)
        TRY(id_set_add(&on_remote, departure->offers.items[i].checkpoint->sequence));
    TRY(family_of_replica(&family, departure->replica));
    return family_link_manifest(&family, &on_remote, &departure->manifest);
}

static bool says_something_new(const struct departure *departure)
{
    const struct manifest *manifest = &departure->manifest;
    bool gains_identity =
        manifest_property(manifest, IDENTITY_KEY).size && !departure->game->has_identity;
    return !departure->is_known || manifest->checkpoints.count || manifest->parents.count ||
           gains_identity || departure->has_new_settings;
}

static struct transferred judge(const struct departure *departure)
{
    const struct remote_game *game = departure->game;
    struct transferred result = {.save = departure->manifest.save,
                                 .local = departure->replica->name,
                                 .outcome = TRANSFER_UPDATED,
                                 .fingerprint = departure->replica->fingerprint};
    if (!game->manifests.count)
        result.outcome = TRANSFER_CREATED;
    else if (departure->is_known && !departure->manifest.checkpoints.count &&
             !departure->has_new_settings)
        result.outcome = TRANSFER_UNCHANGED;
    for (size_t i = 0; i < game->manifests.count && !departure->as_copy; i++) {
        const struct manifest *other = game->manifests.items[i];
        if (!other->is_head || id_set_has(&departure->ancestry, other->state))
            continue;
        result.outcome = departure->is_known ? TRANSFER_BEHIND : TRANSFER_DIVERGED;
        result.machine = other->machine;
        result.time = other->time;
    }
    return result;
}

static int add_root(const struct push *push, struct departure *departure)
{
    const struct entry *root = &departure->replica->root;
    const struct manifest *sent = game_manifest_of(departure->game, departure->manifest.state);
    if (says_something_new(departure))
        TRY(ARRAY_ADD(&departure->roots, root));
    else if (sent)
        TRY(check_root(push, departure, root, &sent->root));
    return 0;
}

/* Moves the roots and the manifest into the push. */
static int add_to_push(struct push *push, struct departure *departure)
{
    TRY(ARRAY_ADD(&push->roots, &departure->roots));
    departure->roots = (struct entries){0};
    if (!says_something_new(departure))
        return 0;
    TRY(add_parentages(departure));
    return manifest_list_take(&push->manifests, &departure->manifest);
}

static int describe(struct push *push, struct replica *replica)
{
    struct pairing *pairing = push->pairing;
    struct transfer *transfer = pairing->transfer;
    AUTO(departure_free) struct departure departure = {.replica = replica};
    struct manifest *manifest = &departure.manifest;
    *manifest = (struct manifest){.prev = replica->prev,
                                  .time = store_wall_time(pairing->store),
                                  .next_file_id = pairing->replicas.next_file_id,
                                  .root = replica->root};
    name_copy(&manifest->machine, transfer->machine);
    TRY(replica->stuck);
    TRY(replica_present_state(replica, &manifest->state));
    if (replica->changed && !pairing->replicas.read_only && !transfer->dry_run)
        TRY(replica_record_state(pairing->store, replica, manifest->state));

    choose_game(pairing, &departure);
    /* It can join its original only once the remote has that, so it waits for the next push. */
    if (departure.as_copy && !departure.game->manifests.count)
        return 0;
    if (departure.as_copy && !departure.is_known)
        credit_other_machine(&departure);
    TRY(removals_take(pairing, departure.game, replica));
    TRY(replica_portable_properties(replica, &manifest->properties));
    TRY(add_identity(pairing, &departure));
    TRY(add_settings(&departure));
    TRY(add_parents(&departure));
    TRY(list_offers(&departure));
    TRY(add_checkpoints(push, &departure));
    if (manifest->checkpoints.count)
        TRY(add_replaced(&departure));
    TRY(add_root(push, &departure));
    struct transferred result = judge(&departure);
    TRY(ARRAY_ADD(&transfer->round.outcomes, &result));
    return add_to_push(push, &departure);
}

static int describe_all(struct push *push, struct fault *fault)
{
    struct store *store = push->pairing->store;
    const struct transfer *transfer = push->pairing->transfer;
    const struct replicas *replicas = &push->pairing->replicas;
    for (size_t i = 0; i < transfer->save_count; i++) {
        const char *name = transfer->saves[i];
        struct replica *replica = replica_named(replicas, name, false);
        if (!replica)
            return fail(fault, -ENOENT, "there is no save named '%s'; 'tractfs list' shows them",
                        name);
        TRY(explain(store, describe(push, replica), "push", name, fault));
    }
    if (transfer->save_count)
        return 0;
    for (size_t i = 0; i < replicas->count; i++) {
        struct replica *replica = replicas->items + i;
        if (!replica->removed)
            TRY(explain(store, describe(push, replica), "push", replica->name.text, fault));
    }
    return 0;
}

/* Adding checkpoints to another machine's state does not make it this one's. */
static bool is_own_state(const struct pairing *pairing, uint64_t state)
{
    for (size_t i = 0; i < pairing->remote.games.count; i++) {
        const struct manifest *sent = game_manifest_of(pairing->remote.games.items + i, state);
        if (sent)
            return id_set_has(&pairing->ledger.own, sent->name.key);
    }
    return true;
}

static int write_manifests(struct push *push)
{
    struct pairing *pairing = push->pairing;
    for (size_t i = 0; i < push->manifests.count; i++) {
        struct manifest *manifest = push->manifests.items[i];
        TRY(manifest_write(&pairing->remote, pairing->transfer, manifest));
        TRY(id_set_add(&pairing->ledger.seen, manifest->name.key));
        if (is_own_state(pairing, manifest->state))
            TRY(id_set_add(&pairing->ledger.own, manifest->name.key));
    }
    if (pairing->transfer->dry_run || !push->manifests.count)
        return 0;
    return ledger_store(pairing, &push->manifests);
}

static int write_objects(struct push *push)
{
    struct pairing *pairing = push->pairing;
    int complete = export_blobs(pairing->store, &pairing->remote, pairing->transfer,
                                push->roots.items, push->roots.count);
    TRY(complete);
    if (complete)
        TRY(write_manifests(push));
    pairing->transfer->round.done = complete;
    /* The store must remember a state before a remote does. */
    return replicas_commit(pairing->store);
}

int push_round(struct pairing *pairing, struct fault *fault)
{
    AUTO(push_free) struct push push = {.pairing = pairing};
    for (size_t i = 0; i < pairing->remote.bundles.count; i++)
        if (bundle_at(&pairing->remote, i)->health != BUNDLE_SOUND)
            push.is_remote_hurt = true;
    TRY(describe_all(&push, fault));
    int error = write_objects(&push);
    if (error == -ENOSPC)
        return fail(fault, error, "cannot push: the disk under %s or the store is full",
                    pairing->transfer->exchange);
    return explain(pairing->store, error, "push", "the saves", fault);
}
