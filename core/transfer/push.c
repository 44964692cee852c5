/* Describing saves to a remote.
 *
 * Each state that is pushed or pulled gets an id, and a save remembers the ids that it has been
 * through. A manifest names its state's parents, and nothing is ever replaced. So two machines that
 * push from one state leave two heads, and a pull keeps both. */
#include "core/base/array.h"
#include "core/transfer/export.h"
#include "core/transfer/family.h"
#include "core/transfer/pairing.h"
#include "core/trash.h"

/* A new state names so many of the latest before it even if the remote knows their order. A folder
 * may carry its root faster than theirs, and the gap would look like a conflict. */
#define RECENT_PARENTS 16

struct push {
    struct pairing *pairing;
    struct manifest_list manifests; /* to send */
    ARRAY(struct entries) roots;    /* for each save */
    struct id_set trees;            /* of those saves */
    bool is_remote_damaged;         /* some bundle is lost or stranded */
};

/* One save on its way. */
struct outgoing_save {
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
    id_set_free(&push->trees);
}

static void outgoing_free(struct outgoing_save *outgoing)
{
    manifest_free(&outgoing->manifest);
    id_set_free(&outgoing->ancestry);
    offers_free(&outgoing->offers);
    ARRAY_FREE(&outgoing->roots);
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
static void choose_game(const struct pairing *pairing, struct outgoing_save *outgoing)
{
    static const struct remote_game no_game;
    const struct replica *replica = outgoing->replica;
    const struct role *role = role_of(pairing, replica);
    const struct remote_game *game = role->game;
    outgoing->manifest.save = replica->name;
    outgoing->as_copy = role->is_copy && is_untouched_name(replica) &&
                        arrived_state(replica, game) == outgoing->manifest.state;
    if (outgoing->as_copy && game)
        outgoing->manifest.save = game_newest_head(game)->save;
    else if (role->is_copy && !outgoing->as_copy)
        game = game_by_name(pairing, replica->name.text);
    outgoing->game = game ? game : &no_game;
    outgoing->is_known = id_set_has(&outgoing->game->states, outgoing->manifest.state);
}

/* A remote that lacks the other machine's state is told whose it is. */
static int add_machine(const struct transfer *transfer, struct outgoing_save *outgoing)
{
    const struct replica *replica = outgoing->replica;
    struct copy_record record;
    uint32_t id = transfer->machine_id;
    name_copy(&outgoing->manifest.machine, transfer->machine);
    if (outgoing->as_copy && !outgoing->is_known &&
        copy_record_decode(replica_property(replica, COPY_PROPERTY), replica->name.text, &record)) {
        outgoing->manifest.machine = record.machine;
        id = record.machine_id;
    }
    AUTO_BYTES struct bytes value = {0};
    if (id)
        bytes_put_fixed(&value, id, 4);
    TRY(bytes_status(&value));
    return properties_set(&outgoing->manifest.properties, view_of_string(MACHINE_KEY),
                          bytes_view(&value));
}

static int add_identity(const struct pairing *pairing, struct outgoing_save *outgoing)
{
    const struct replica *replica = outgoing->replica;
    AUTO_BYTES struct bytes made_up = {0};
    struct view identity = {0};
    if (outgoing->game->has_identity) {
        identity = bytes_view(&outgoing->game->identity);
    } else if (role_of(pairing, replica)->owns_identity) {
        identity = replica_property(replica, IDENTITY_KEY);
    } else if (!outgoing->game->manifests.count && game_by_name(pairing, replica->name.text)) {
        /* By its name alone it would be taken for a game that is another save here. */
        identity_of_name(&made_up, replica->name.text);
        identity = bytes_view(&made_up);
    }
    TRY(bytes_status(&made_up));
    return properties_set(&outgoing->manifest.properties, view_of_string(IDENTITY_KEY), identity);
}

/* The manifest repeats the remote's settings, since an older release's prune keeps only the
 * settings of the heads. */
static int add_settings(struct outgoing_save *outgoing)
{
    AUTO_BYTES struct bytes settings = {0};
    TRY(properties_fill_from(&settings, &outgoing->game->settings));
    if (!outgoing->as_copy) {
        int has_news = timed_merge(&settings, bytes_view(&outgoing->replica->settings));
        TRY(has_news);
        outgoing->has_new_settings = has_news;
    }
    return properties_set(&outgoing->manifest.properties, view_of_string(SETTINGS_KEY),
                          bytes_view(&settings));
}

static int add_parents(struct outgoing_save *outgoing)
{
    const struct replica *replica = outgoing->replica;
    TRY(game_ancestry(outgoing->game, outgoing->manifest.state, &outgoing->ancestry));
    /* A prune has forgotten which states came before a superseded one. */
    if (outgoing->is_known && !game_manifest_of(outgoing->game, outgoing->manifest.state))
        return 0;
    for (size_t i = replica->lineage.count; i--;) {
        uint64_t parent = replica->lineage.items[i];
        bool is_recent = !outgoing->is_known && parent != outgoing->manifest.state &&
                         outgoing->manifest.parents.count < RECENT_PARENTS;
        if (!is_recent && id_set_has(&outgoing->ancestry, parent))
            continue;
        TRY(id_set_add(&outgoing->manifest.parents, parent));
        TRY(game_ancestry(outgoing->game, parent, &outgoing->ancestry));
    }
    return 0;
}

static int order_by_sequence(const void *a, const void *b)
{
    const struct offer *left = a, *right = b;
    return order_of(left->checkpoint->sequence, right->checkpoint->sequence);
}

/* For a state that is behind, a prune may have moved its checkpoints to any later manifest. */
static int list_offers(struct outgoing_save *outgoing)
{
    const struct remote_game *game = outgoing->game;
    struct offers *offers = &outgoing->offers;
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        bool may_hold_own = outgoing->is_known && manifest_property(manifest, PRUNED_KEY).size;
        if (may_hold_own || id_set_has(&outgoing->ancestry, manifest->state))
            TRY(offers_add(offers, manifest));
    }
    ARRAY_SORT(offers, order_by_sequence);
    return 0;
}

static bool root_is_missing(const struct remote *remote, const struct entry *root)
{
    return root->names && !remote_bundle_with(remote, root->content.ref.key);
}

/* Lists a root that was sent before, so that any blob which the remote has lost is sent again. A
 * pull can give the local root other owners or ctimes. Sending that form would only add blobs, so
 * it is listed only if the remote is damaged. */
static int check_root(const struct push *push, struct outgoing_save *outgoing,
                      const struct entry *own, const struct entry *sent)
{
    if (entry_identical(own, sent) || push->is_remote_damaged ||
        root_is_missing(&push->pairing->remote, sent))
        return ARRAY_ADD(&outgoing->roots, own);
    return 0;
}

static bool is_worth_sending(const struct push *push, const struct outgoing_save *outgoing,
                             const struct checkpoint *own)
{
    return !push->pairing->transfer->carries_removals || own->kind == CHECKPOINT_NAMED ||
           strcmp(own->name, outgoing->replica->prev.text) == 0;
}

/* Lists those that the remote lacks, has only under another name or kind than a pinned one, or has
 * with an earlier note. */
static int add_checkpoints(const struct push *push, struct outgoing_save *outgoing)
{
    const struct offers *offers = &outgoing->offers;
    size_t next = 0;
    for (size_t i = 0; i < outgoing->replica->checkpoints.count; i++) {
        const struct checkpoint *own = outgoing->replica->checkpoints.items + i;
        const struct checkpoint *sent = NULL;
        for (; next < offers->count && offers->items[next].checkpoint->sequence <= own->sequence;
             next++) {
            const struct checkpoint *theirs = offers->items[next].checkpoint;
            bool is_alike = theirs->kind == own->kind && strcmp(theirs->name, own->name) == 0;
            if (theirs->sequence == own->sequence && (is_alike || own->kind != CHECKPOINT_NAMED))
                sent = theirs;
        }
        if (!is_worth_sending(push, outgoing, own))
            continue;
        int has_news = game_lacks_properties(outgoing->game, own);
        TRY(has_news);
        if (sent && !has_news) {
            TRY(check_root(push, outgoing, &own->root, &sent->root));
        } else if (own->kind == CHECKPOINT_NAMED ||
                   !id_set_has(&outgoing->game->dropped, own->sequence)) {
            TRY(manifest_add_checkpoint(&outgoing->manifest, own,
                                        transfer_machine(push->pairing->transfer)));
            TRY(ARRAY_ADD(&outgoing->roots, &own->root));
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
static int add_replaced(struct outgoing_save *outgoing)
{
    for (size_t i = 0; i < outgoing->offers.count; i++) {
        const struct checkpoint *theirs = outgoing->offers.items[i].checkpoint;
        if (theirs->kind == CHECKPOINT_NAMED &&
            !id_set_has(&outgoing->game->dropped, theirs->sequence) &&
            was_removed_from(outgoing->replica, theirs->sequence) &&
            lists_name(&outgoing->manifest, theirs->name))
            TRY(id_set_add(&outgoing->manifest.dropped, theirs->sequence));
    }
    return 0;
}

/* Says which of them have been removed here, in whatever way, unless that is known. */
static int add_removed(struct outgoing_save *outgoing)
{
    AUTO_IDS struct id_set known = {0};
    for (size_t i = 0; i < outgoing->game->manifests.count; i++) {
        const struct manifest *manifest = outgoing->game->manifests.items[i];
        if (id_set_has(&outgoing->ancestry, manifest->state))
            TRY(id_set_add_all(&known, &manifest->dropped));
    }
    for (size_t i = 0; i < outgoing->offers.count; i++) {
        int64_t sequence = outgoing->offers.items[i].checkpoint->sequence;
        if (was_removed_from(outgoing->replica, sequence) && !id_set_has(&known, sequence))
            TRY(id_set_add(&outgoing->manifest.dropped, sequence));
    }
    return 0;
}

static int add_parentages(struct outgoing_save *outgoing)
{
    AUTO_FAMILY struct family family = {0};
    AUTO_IDS struct id_set on_remote = {0};
    for (size_t i = 0; i < outgoing->offers.count; i++)
        TRY(id_set_add(&on_remote, outgoing->offers.items[i].checkpoint->sequence));
    TRY(family_of_replica(&family, outgoing->replica));
    return family_link_manifest(&family, &on_remote, &outgoing->manifest);
}

static bool says_something_new(const struct outgoing_save *outgoing)
{
    const struct manifest *manifest = &outgoing->manifest;
    bool gains_identity =
        manifest_property(manifest, IDENTITY_KEY).size && !outgoing->game->has_identity;
    return !outgoing->is_known || manifest->checkpoints.count || manifest->parents.count ||
           manifest->dropped.count || gains_identity || outgoing->has_new_settings;
}

static struct transferred judge(const struct outgoing_save *outgoing)
{
    const struct remote_game *game = outgoing->game;
    struct transferred result = {.save = outgoing->manifest.save,
                                 .local = outgoing->replica->name,
                                 .outcome = TRANSFER_UPDATED,
                                 .fingerprint = outgoing->replica->fingerprint};
    if (!game->manifests.count)
        result.outcome = TRANSFER_CREATED;
    else if (outgoing->is_known && !outgoing->manifest.checkpoints.count &&
             !outgoing->has_new_settings)
        result.outcome = TRANSFER_UNCHANGED;
    for (size_t i = 0; i < game->manifests.count && !outgoing->as_copy; i++) {
        const struct manifest *other = game->manifests.items[i];
        if (!other->is_head || id_set_has(&outgoing->ancestry, other->state))
            continue;
        result.outcome = outgoing->is_known ? TRANSFER_BEHIND : TRANSFER_DIVERGED;
        result.machine = other->machine;
        result.time = other->time;
    }
    return result;
}

static int add_root(const struct push *push, struct outgoing_save *outgoing)
{
    const struct entry *root = &outgoing->replica->root;
    const struct manifest *sent = game_manifest_of(outgoing->game, outgoing->manifest.state);
    if (says_something_new(outgoing))
        TRY(ARRAY_ADD(&outgoing->roots, root));
    else if (sent)
        TRY(check_root(push, outgoing, root, &sent->root));
    return 0;
}

/* Moves the roots and the manifest into the push. */
static int add_to_push(struct push *push, struct outgoing_save *outgoing)
{
    TRY(id_set_add(&push->trees, outgoing->replica->tree));
    TRY(ARRAY_ADD(&push->roots, &outgoing->roots));
    outgoing->roots = (struct entries){0};
    if (!says_something_new(outgoing))
        return 0;
    TRY(add_parentages(outgoing));
    return manifest_list_take(&push->manifests, &outgoing->manifest);
}

static int describe(struct push *push, struct replica *replica)
{
    struct pairing *pairing = push->pairing;
    struct transfer *transfer = pairing->transfer;
    AUTO(outgoing_free) struct outgoing_save outgoing = {.replica = replica};
    struct manifest *manifest = &outgoing.manifest;
    *manifest = (struct manifest){.prev = replica->prev,
                                  .time = store_wall_time(pairing->store),
                                  .next_file_id = pairing->replicas.next_file_id,
                                  .root = replica->root};
    TRY(replica->stuck);
    TRY(replica_present_state(replica, &manifest->state));
    if (replica->changed && !pairing->replicas.read_only && !transfer->dry_run)
        TRY(replica_record_state(pairing->store, replica, manifest->state));

    choose_game(pairing, &outgoing);
    /* It can join its original only once the remote has that, so it waits for the next push. */
    if (outgoing.as_copy && !outgoing.game->manifests.count)
        return 0;
    /* The latest root says what a slot is called, so a slow clock must not make this one early. */
    const struct manifest_list *earlier = &outgoing.game->manifests;
    if (transfer->carries_removals && earlier->count)
        manifest->time = (int64_t)greatest(
            manifest->time, least(earlier->items[earlier->count - 1]->time + 1, CATALOG_TIME_MAX));
    TRY(add_machine(transfer, &outgoing));
    TRY(removals_take(pairing, outgoing.game, replica));
    TRY(replica_portable_properties(replica, &manifest->properties));
    TRY(add_identity(pairing, &outgoing));
    TRY(add_settings(&outgoing));
    TRY(add_parents(&outgoing));
    TRY(list_offers(&outgoing));
    TRY(add_checkpoints(push, &outgoing));
    if (transfer->carries_removals && !outgoing.as_copy)
        TRY(add_removed(&outgoing));
    else if (manifest->checkpoints.count)
        TRY(add_replaced(&outgoing));
    TRY(add_root(push, &outgoing));
    struct transferred result = judge(&outgoing);
    TRY(ARRAY_ADD(&transfer->round.outcomes, &result));
    return add_to_push(push, &outgoing);
}

static int pass_over(struct push *push, const struct replica *replica)
{
    struct transferred result = {
        .save = replica->name, .local = replica->name, .outcome = TRANSFER_EXCLUDED};
    return ARRAY_ADD(&push->pairing->transfer->round.outcomes, &result);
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
        if (replica->is_excluded && !transfer->is_sync)
            return fail(fault, -ENOTSUP,
                        "the save '%s' has the setting 'push off', so nothing was pushed; leave it "
                        "out, or run 'tractfs config SAVE push on'",
                        name);
        TRY(explain(store,
                    replica->is_excluded ? pass_over(push, replica) : describe(push, replica),
                    "push", name, fault));
    }
    if (transfer->save_count)
        return 0;
    for (size_t i = 0; i < replicas->count; i++) {
        struct replica *replica = replicas->items + i;
        if (!replica->removed && !replica->is_excluded && !save_is_trash(replica->name.text))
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
    AUTO_BYTES struct bytes data = {0};
    if (pairing->transfer->explained)
        id_set_encode(pairing->transfer->explained, &data);
    TRY(bytes_status(&data));
    for (size_t i = 0; i < push->manifests.count; i++) {
        struct manifest *manifest = push->manifests.items[i];
        TRY(properties_set(&manifest->properties, view_of_string(DATA_KEY),
                           (struct view){data.data, least(data.size, PROPERTY_VALUE_MAX)}));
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
                                push->roots.items, push->roots.count, &push->trees);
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
            push.is_remote_damaged = true;
    TRY(describe_all(&push, fault));
    int error = write_objects(&push);
    if (error == -ENOSPC)
        return fail(fault, error, "cannot push: the disk under %s or the store is full",
                    pairing->transfer->exchange);
    return explain(pairing->store, error, "push", "the saves", fault);
}
