#include "core/transfer/pairing.h"

#include <string.h>

#include "core/saves/migration.h"

struct replica *original_of(const struct pairing *pairing, const struct remote_game *game)
{
    for (size_t i = 0; i < pairing->replicas.count; i++)
        if (pairing->roles[i].game == game && !pairing->roles[i].is_copy)
            return pairing->replicas.items + i;
    return NULL;
}

bool game_is_here(const struct pairing *pairing, const struct remote_game *game)
{
    for (size_t i = 0; i < pairing->replicas.count; i++)
        if (pairing->roles[i].game == game)
            return true;
    return false;
}

static bool read_copy_record(const struct replica *replica, struct copy_record *record)
{
    return copy_record_decode(replica_property(replica, COPY_PROPERTY), replica->name.text, record);
}

bool is_untouched_name(const struct replica *copy)
{
    struct copy_record record;
    return read_copy_record(copy, &record) && strcmp(record.given.text, copy->name.text) == 0;
}

uint64_t arrived_state(const struct replica *copy, const struct remote_game *game)
{
    struct copy_record record;
    read_copy_record(copy, &record);
    return record.state || !game ? record.state : last_state_in_game(copy, game);
}

/* The latest manifest of the earliest of the save's states that the remote has under another name.
 * Those from before a copy arrived do not count, since other saves may share them. */
static const struct manifest *source_of(const struct remote *remote, const struct replica *replica,
                                        struct remote_game **game)
{
    uint64_t arrived = arrived_state(replica, NULL);
    size_t first = 0;
    while (arrived && first < replica->lineage.count && replica->lineage.items[first] != arrived)
        first++;
    for (size_t at = first; at < replica->lineage.count; at++) {
        for (size_t i = 0; i < remote->games.count; i++) {
            const struct manifest *manifest =
                game_manifest_of(remote->games.items + i, replica->lineage.items[at]);
            if (!manifest || strcmp(manifest->save.text, replica->name.text) == 0)
                continue;
            *game = remote->games.items + i;
            return manifest;
        }
    }
    return NULL;
}

static int write_copy_record(struct pairing *pairing, struct replica *replica,
                             const struct copy_record *record)
{
    AUTO_BYTES struct bytes value = {0};
    if (record)
        copy_record_encode(&value, record);
    TRY(bytes_status(&value));
    if (pairing->transfer->dry_run)
        return properties_set(&replica->properties, view_of_string(COPY_PROPERTY),
                              bytes_view(&value));
    return replica_set_property(pairing->store, replica, COPY_PROPERTY, bytes_view(&value));
}

/* A prune keeps superseded states only as parents, so the head of that name has to stand in. */
static const struct manifest *source_after_prune(const struct remote *remote,
                                                 const struct replica *replica, size_t stem,
                                                 struct remote_game **game)
{
    for (size_t i = 0; i < remote->games.count; i++) {
        struct remote_game *candidate = remote->games.items + i;
        const struct manifest *head = game_newest_head(candidate);
        if (!id_set_has(&candidate->states, replica->state) ||
            game_has_name(candidate, replica->name.text) ||
            strncmp(head->save.text, replica->name.text, stem) != 0)
            continue;
        *game = candidate;
        return head;
    }
    return NULL;
}

uint64_t last_state_in_game(const struct replica *replica, const struct remote_game *game)
{
    for (size_t i = replica->lineage.count; i--;)
        if (id_set_has(&game->states, replica->lineage.items[i]))
            return replica->lineage.items[i];
    return 0;
}

int add_past_states(const struct replica *replica, const struct remote_game *game,
                    struct id_set *states)
{
    for (size_t i = 0; i < replica->lineage.count; i++)
        TRY(game_ancestry(game, replica->lineage.items[i], states));
    return 0;
}

/* Returns whether a save that is not named like a copy has followed on from the state. */
static int is_settled(const struct pairing *pairing, const struct remote_game *game, uint64_t state)
{
    AUTO_IDS struct id_set past = {0};
    for (size_t i = 0; i < pairing->replicas.count; i++) {
        const struct replica *replica = pairing->replicas.items + i;
        if (!replica->removed && !strstr(replica->name.text, COPY_MARK) &&
            !replica_property(replica, COPY_PROPERTY).size)
            TRY(add_past_states(replica, game, &past));
    }
    return id_set_has(&past, state);
}

/* Format 1 marked a copy only by its name, which starts with that of the save that it came from. */
static bool may_be_old_copy(const struct replica *replica)
{
    return !replica->removed && strstr(replica->name.text, COPY_MARK) &&
           !replica_property(replica, COPY_PROPERTY).size &&
           !replica_property(replica, IDENTITY_KEY).size;
}

static int migrate_copy(struct pairing *pairing, struct replica *replica)
{
    const char *name = replica->name.text;
    size_t stem = strstr(name, COPY_MARK) - name;
    struct remote_game *game;
    const struct manifest *source = source_of(&pairing->remote, replica, &game);
    if (!source)
        source = source_after_prune(&pairing->remote, replica, stem, &game);
    if (!source || strncmp(source->save.text, name, stem) != 0)
        return 0;

    /* A copy that has outlasted its conflict has such a name too, and must stay a plain save. */
    int settled = is_settled(pairing, game, last_state_in_game(replica, game));
    TRY(settled);
    if (settled)
        return 0;

    struct copy_record record = {.original = source->save,
                                 .given = replica->name,
                                 .machine = source->machine,
                                 .time = source->time};
    return write_copy_record(pairing, replica, &record);
}

/* The step stays owed while a save that this remote cannot explain may be from another. */
static int migrate_copies(struct pairing *pairing)
{
    bool is_done = !pairing->transfer->dry_run;
    for (size_t i = 0; i < pairing->replicas.count; i++) {
        struct replica *replica = pairing->replicas.items + i;
        if (may_be_old_copy(replica))
            TRY(migrate_copy(pairing, replica));
        is_done &= !may_be_old_copy(replica);
    }
    return is_done ? migration_note_done(pairing->store, MIGRATE_COPIES) : 0;
}

static int find_copy(struct pairing *pairing, struct replica *replica)
{
    struct copy_record record;
    if (replica_property(replica, COPY_PROPERTY).size && !read_copy_record(replica, &record))
        TRY(write_copy_record(pairing, replica, NULL));
    role_of(pairing, replica)->is_copy = read_copy_record(replica, &record);
    return 0;
}

static bool is_original(const struct pairing *pairing, const struct replica *replica)
{
    return !replica->removed && !role_of(pairing, replica)->is_copy;
}

/* Of several saves with one identity, the newest has it. */
static void pair_by_identity(struct pairing *pairing, struct replica *replica)
{
    const struct replicas *replicas = &pairing->replicas;
    struct view identity = replica_property(replica, IDENTITY_KEY);
    if (!identity.size)
        return;
    for (const struct replica *newer = replica + 1; newer < replicas->items + replicas->count;
         newer++)
        if (is_original(pairing, newer) &&
            view_compare(replica_property(newer, IDENTITY_KEY), identity) == 0)
            return;
    role_of(pairing, replica)->owns_identity = true;
    role_of(pairing, replica)->game = game_with_identity(&pairing->remote, identity);
}

/* The manifest by which the remote's game is the save's, or NULL. Each machine repeats its origin
 * in every push, so few of them differ. */
static const struct manifest *find_same_origin(const struct pairing *pairing,
                                               const struct replica *replica,
                                               const struct remote_game *game)
{
    struct game_claim own = {replica->name.text, replica_property(replica, IDENTITY_KEY),
                             replica_property(replica, ORIGIN_KEY)};
    struct view last = {0};
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        struct game_claim theirs = {manifest->save.text, bytes_view(&game->identity),
                                    manifest_property(manifest, ORIGIN_KEY)};
        if (view_compare(theirs.origin, last) != 0 &&
            pairing->transfer->are_one_game(&own, &theirs))
            return manifest;
        last = theirs.origin;
    }
    return NULL;
}

/* A game that the save has been pushed or pulled as comes first. Of others there must be only one.
 */
static int pair_by_origin(struct pairing *pairing, struct replica *replica)
{
    struct role *role = role_of(pairing, replica);
    const struct manifest *match = NULL;
    size_t matches = 0;
    if (!pairing->transfer->are_one_game || !role->owns_identity)
        return 0;
    for (size_t i = 0; i < pairing->remote.games.count; i++) {
        struct remote_game *game = pairing->remote.games.items + i;
        const struct replica *rival = original_of(pairing, game);
        if (!game->has_identity || (rival && rival != replica))
            continue;
        const struct manifest *same = find_same_origin(pairing, replica, game);
        if (!same)
            continue;
        match = same;
        role->game = game;
        matches = last_state_in_game(replica, game) ? 1 : matches + 1;
        if (last_state_in_game(replica, game))
            break;
    }
    if (matches != 1)
        role->game = NULL;
    if (!role->game || pairing->transfer->dry_run || store_is_read_only(pairing->store) ||
        replica_property(replica, PAIRED_ORIGIN_PROPERTY).size)
        return 0;
    return replica_set_property(pairing->store, replica, PAIRED_ORIGIN_PROPERTY,
                                manifest_property(match, ORIGIN_KEY));
}

/* How sure it is that a save is one of several games with its name; the surest last. */
enum fitness {
    FITS_NOT,
    FITS_BY_A_NAME,        /* some machine has pushed the game under that name */
    FITS_BY_ITS_ONLY_NAME, /* the game's identity is made up from it */
    FITS_BY_STATE          /* the save has been pushed or pulled as that game */
};

static int pair_by_name(struct pairing *pairing, struct replica *replica)
{
    const struct remote *remote = &pairing->remote;
    struct role *role = role_of(pairing, replica);
    AUTO_BYTES struct bytes made_up = {0};
    identity_of_name(&made_up, replica->name.text);
    TRY(bytes_status(&made_up));
    enum fitness best = FITS_NOT;
    for (size_t i = 0; i < remote->games.count; i++) {
        struct remote_game *game = remote->games.items + i;
        bool is_named_so = view_compare(bytes_view(&game->identity), bytes_view(&made_up)) == 0;
        /* A save that got its identity late stays the game that it was pushed or pulled as. */
        bool has_met = id_set_has(&game->states, replica->state);
        if (role->owns_identity && game->has_identity && !has_met)
            continue;
        if (!is_named_so && !game_has_name(game, replica->name.text))
            continue;
        const struct replica *rival = original_of(pairing, game);
        if (rival && rival != replica)
            continue;
        enum fitness fitness = FITS_BY_A_NAME;
        if (is_named_so)
            fitness = FITS_BY_ITS_ONLY_NAME;
        if (has_met)
            fitness = FITS_BY_STATE;
        if (fitness > best) {
            best = fitness;
            role->game = game;
        }
    }
    return 0;
}

static int pair_copy(struct pairing *pairing, struct replica *copy)
{
    struct role *role = role_of(pairing, copy);
    struct copy_record record;
    read_copy_record(copy, &record);
    const struct replica *original = replica_named(&pairing->replicas, record.original.text, false);
    if (!source_of(&pairing->remote, copy, &role->game) && original &&
        is_original(pairing, original))
        role->game = role_of(pairing, original)->game;
    /* The original may have been renamed. */
    original = role->game ? original_of(pairing, role->game) : NULL;
    if (!original || strcmp(original->name.text, record.original.text) == 0)
        return 0;
    record.original = original->name;
    return write_copy_record(pairing, copy, &record);
}

int pairing_refresh(struct pairing *pairing)
{
    struct replicas *replicas = &pairing->replicas;
    free(TAKE(pairing->roles));
    TRY(replicas_take(pairing->store, replicas));
    pairing->roles = calloc(replicas->count + 1, sizeof *pairing->roles);
    if (!pairing->roles)
        return -ENOMEM;
    if (migration_owes(pairing->store, MIGRATE_COPIES))
        TRY(migrate_copies(pairing));
    for (size_t i = 0; i < replicas->count; i++)
        if (!replicas->items[i].removed)
            TRY(find_copy(pairing, replicas->items + i));
    for (size_t i = 0; i < replicas->count; i++)
        if (is_original(pairing, replicas->items + i))
            pair_by_identity(pairing, replicas->items + i);
    for (size_t i = 0; i < replicas->count; i++)
        if (is_original(pairing, replicas->items + i) && !pairing->roles[i].game)
            TRY(pair_by_name(pairing, replicas->items + i));
    for (size_t i = 0; i < replicas->count; i++)
        if (is_original(pairing, replicas->items + i) && !pairing->roles[i].game)
            TRY(pair_by_origin(pairing, replicas->items + i));
    for (size_t i = 0; i < replicas->count; i++)
        if (pairing->roles[i].is_copy)
            TRY(pair_copy(pairing, replicas->items + i));
    return 0;
}

int pairing_open(struct pairing *pairing, struct store *store, struct transfer *transfer,
                 struct fault *fault)
{
    *pairing = (struct pairing){.store = store, .transfer = transfer};
    TRY(remote_open(&pairing->remote, transfer, fault));
    TRY(explain(store, ledger_load(pairing), "list", "the saves", fault));
    return explain(store, pairing_refresh(pairing), "list", "the saves", fault);
}

void pairing_close(struct pairing *pairing)
{
    remote_close(&pairing->remote);
    replicas_free(&pairing->replicas);
    free(pairing->roles);
    ledger_free(&pairing->ledger);
}
