/* Which manifests are of one save, and how their states follow each other.
 *
 * Manifests with the same identity are one game. Those that have none go by their name: they join
 * the game that went on from them, or else the first that was pushed under that name. */
#include "core/base/array.h"
#include "core/transfer/remote.h"

#define MADE_UP_IDENTITY "name/"

void remote_game_free(struct remote_game *game)
{
    bytes_free(&game->identity);
    free(game->manifests.items);
    free(game->by_state.items);
    id_set_free(&game->states);
    id_set_free(&game->dropped);
    bytes_free(&game->settings);
    offers_free(&game->listed);
}

void identity_of_name(struct bytes *identity, const char *name)
{
    bytes_put(identity, MADE_UP_IDENTITY, strlen(MADE_UP_IDENTITY));
    bytes_put(identity, name, strlen(name));
}

struct remote_game *game_with_identity(const struct remote *remote, struct view identity)
{
    for (size_t i = 0; i < remote->games.count; i++)
        if (view_compare(bytes_view(&remote->games.items[i].identity), identity) == 0)
            return remote->games.items + i;
    return NULL;
}

bool game_has_name(const struct remote_game *game, const char *name)
{
    for (size_t i = 0; i < game->manifests.count; i++)
        if (strcmp(game->manifests.items[i]->save.text, name) == 0)
            return true;
    return false;
}

static int find_or_add_game(struct remote *remote, struct view identity, struct remote_game **game)
{
    *game = game_with_identity(remote, identity);
    if (*game)
        return 0;
    TRY(ARRAY_ADD(&remote->games, &(struct remote_game){0}));
    *game = remote->games.items + remote->games.count - 1;
    bytes_put(&(*game)->identity, identity.data, identity.size);
    return bytes_status(&(*game)->identity);
}

static int join(struct remote_game *game, struct manifest *manifest)
{
    TRY(ARRAY_ADD(&game->manifests, &manifest));
    TRY(ARRAY_ADD(&game->by_state, &manifest));
    TRY(offers_add(&game->listed, manifest));
    TRY(id_set_add(&game->states, manifest->state));
    TRY(id_set_add_all(&game->states, &manifest->parents));
    TRY(timed_merge(&game->settings, manifest_property(manifest, SETTINGS_KEY)));
    return id_set_add_all(&game->dropped, &manifest->dropped);
}

static bool goes_by_name(const struct manifest *manifest, const char *name)
{
    return !manifest_property(manifest, IDENTITY_KEY).size &&
           strcmp(manifest->save.text, name) == 0;
}

/* NULL if no game with an identity has a claim to the manifests that have only this name. */
static struct remote_game *heir_of_name(const struct remote *remote, const char *name)
{
    struct remote_game *namesake = NULL;
    for (size_t i = 0; i < remote->games.count; i++) {
        struct remote_game *game = remote->games.items + i;
        if (!game->has_identity || !game_has_name(game, name))
            continue;
        for (size_t at = 0; at < remote->manifests.count; at++) {
            const struct manifest *manifest = remote->manifests.items + at;
            if (goes_by_name(manifest, name) && id_set_has(&game->states, manifest->state))
                return game;
        }
        if (!namesake)
            namesake = game;
    }
    return namesake;
}

/* Puts into one game all the manifests that have this name and no identity. */
static int join_by_name(struct remote *remote, const char *name, bool *joined)
{
    struct remote_game *game = heir_of_name(remote, name);
    if (!game) {
        AUTO_BYTES struct bytes identity = {0};
        identity_of_name(&identity, name);
        TRY(bytes_status(&identity));
        TRY(find_or_add_game(remote, bytes_view(&identity), &game));
    }
    for (size_t i = 0; i < remote->manifests.count; i++) {
        if (!goes_by_name(remote->manifests.items + i, name))
            continue;
        TRY(join(game, remote->manifests.items + i));
        joined[i] = true;
    }
    return 0;
}

/* The manifests lie in one array, oldest first, so their addresses give their ages. */
static int order_by_age(const void *a, const void *b)
{
    const struct manifest *left = *(struct manifest *const *)a;
    const struct manifest *right = *(struct manifest *const *)b;
    return order_of((uintptr_t)left, (uintptr_t)right);
}

static int order_by_state(const void *a, const void *b)
{
    const struct manifest *left = *(struct manifest *const *)a;
    const struct manifest *right = *(struct manifest *const *)b;
    if (left->state != right->state)
        return order_of(left->state, right->state);
    return order_by_age(a, b);
}

/* Of those with one sequence the best comes first: a pinned one, and then the latest. */
static int order_offers(const void *a, const void *b)
{
    const struct offer *left = a, *right = b;
    bool is_left_named = left->checkpoint->kind == CHECKPOINT_NAMED;
    bool is_right_named = right->checkpoint->kind == CHECKPOINT_NAMED;
    if (left->checkpoint->sequence != right->checkpoint->sequence)
        return order_of(left->checkpoint->sequence, right->checkpoint->sequence);
    if (is_left_named != is_right_named)
        return is_left_named ? -1 : 1;
    return order_by_age(&right->manifest, &left->manifest);
}

static int order_state_and_manifest(const void *state, const void *manifest)
{
    return order_of(*(const uint64_t *)state, (*(struct manifest *const *)manifest)->state);
}

/* The manifests of a state are `by_state` from `first` up to the position that this returns. */
static size_t find_state(const struct remote_game *game, uint64_t state, size_t *first)
{
    const struct manifest_list *list = &game->by_state;
    *first = array_lower_bound(&state, list->items, list->count, sizeof(struct manifest *),
                               order_state_and_manifest);
    size_t end = *first;
    while (end < list->count && list->items[end]->state == state)
        end++;
    return end;
}

const struct manifest *game_manifest_of(const struct remote_game *game, uint64_t state)
{
    size_t first;
    size_t end = find_state(game, state, &first);
    return end > first ? game->by_state.items[end - 1] : NULL;
}

const struct manifest *game_manifest_before(const struct remote_game *game,
                                            const struct manifest *manifest)
{
    const struct manifest_list *list = &game->by_state;
    size_t position = array_lower_bound(&manifest, list->items, list->count,
                                        sizeof(struct manifest *), order_by_state);
    if (!position || list->items[position - 1]->state != manifest->state)
        return NULL;
    return list->items[position - 1];
}

const struct manifest *game_newest_head(const struct remote_game *game)
{
    for (size_t i = game->manifests.count; i--;)
        if (game->manifests.items[i]->is_head)
            return game->manifests.items[i];
    return NULL;
}

int game_ancestry(const struct remote_game *game, uint64_t state, struct id_set *states)
{
    AUTO_ARRAY ARRAY(uint64_t) waiting = {0};
    TRY(ARRAY_ADD(&waiting, &state));
    while (waiting.count) {
        state = waiting.items[--waiting.count];
        int is_new = id_set_add(states, state);
        TRY(is_new);
        size_t first;
        size_t end = find_state(game, state, &first);
        for (size_t i = first; is_new && i < end; i++) {
            const struct id_set *parents = &game->by_state.items[i]->parents;
            for (size_t at = parents->count; at--;)
                TRY(ARRAY_ADD(&waiting, parents->items + at));
        }
    }
    return 0;
}

int game_removals(const struct remote_game *game, uint64_t state, struct id_set *removed)
{
    AUTO_IDS struct id_set ancestry = {0};
    TRY(game_ancestry(game, state, &ancestry));
    for (size_t i = 0; i < game->manifests.count; i++)
        if (id_set_has(&ancestry, game->manifests.items[i]->state))
            TRY(id_set_add_all(removed, &game->manifests.items[i]->dropped));
    return 0;
}

/* Two machines that find their saves equal each take the other's state as their next, so states can
 * follow each other in a ring. The newest manifest then stands for the ring. */
static int find_heads(struct remote_game *game)
{
    struct manifest **manifests = game->manifests.items;
    for (size_t i = 0; i < game->manifests.count; i++) {
        size_t first;
        bool is_alone = find_state(game, manifests[i]->state, &first) == first + 1;
        manifests[i]->is_plain = is_alone && !manifest_property(manifests[i], PRUNED_KEY).size;
        manifests[i]->is_head = true;
    }
    for (size_t i = game->manifests.count; i--;) {
        if (!manifests[i]->is_head)
            continue;
        AUTO_IDS struct id_set ancestry = {0};
        TRY(game_ancestry(game, manifests[i]->state, &ancestry));
        for (size_t other = 0; other < game->manifests.count; other++)
            if (other != i && id_set_has(&ancestry, manifests[other]->state))
                manifests[other]->is_head = false;
    }
    return 0;
}

int games_gather(struct remote *remote)
{
    AUTO_FREE bool *joined = calloc(remote->manifests.count + 1, sizeof *joined);
    if (!joined)
        return -ENOMEM;
    for (size_t i = 0; i < remote->manifests.count; i++) {
        struct view identity = manifest_property(remote->manifests.items + i, IDENTITY_KEY);
        struct remote_game *game;
        if (!identity.size)
            continue;
        TRY(find_or_add_game(remote, identity, &game));
        TRY(join(game, remote->manifests.items + i));
        game->has_identity = true;
        joined[i] = true;
    }
    for (size_t i = 0; i < remote->manifests.count; i++)
        if (!joined[i])
            TRY(join_by_name(remote, remote->manifests.items[i].save.text, joined));
    for (size_t i = 0; i < remote->games.count; i++) {
        struct remote_game *game = remote->games.items + i;
        ARRAY_SORT(&game->manifests, order_by_age);
        ARRAY_SORT(&game->by_state, order_by_state);
        ARRAY_SORT(&game->listed, order_offers);
        TRY(find_heads(game));
    }
    return 0;
}

void offers_free(struct offers *offers)
{
    free(offers->items);
    *offers = (struct offers){0};
}

int offers_add(struct offers *offers, const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->checkpoints.count; i++) {
        struct offer offer = {manifest->checkpoints.items + i, manifest};
        TRY(ARRAY_ADD(offers, &offer));
    }
    return 0;
}

/* Whether a named checkpoint was dropped, and a later one has its name. */
static bool is_replaced(const struct remote_game *game, const struct offers *offers,
                        size_t position)
{
    const struct checkpoint *checkpoint = offers->items[position].checkpoint;
    if (checkpoint->kind != CHECKPOINT_NAMED || !id_set_has(&game->dropped, checkpoint->sequence))
        return false;
    for (size_t i = position + 1; i < offers->count; i++) {
        const struct checkpoint *later = offers->items[i].checkpoint;
        if (later->sequence != checkpoint->sequence && strcmp(later->name, checkpoint->name) == 0)
            return true;
    }
    return false;
}

int game_offers(const struct remote_game *game, uint64_t state, struct offers *offers)
{
    AUTO_IDS struct id_set ancestry = {0};
    TRY(game_ancestry(game, state, &ancestry));
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        if (id_set_has(&ancestry, manifest->state))
            TRY(offers_add(offers, manifest));
    }
    ARRAY_SORT(offers, order_offers);
    size_t kept = 0;
    int64_t previous = -1;
    for (size_t i = 0; i < offers->count; i++) {
        int64_t sequence = offers->items[i].checkpoint->sequence;
        if (sequence != previous && !is_replaced(game, offers, i))
            offers->items[kept++] = offers->items[i];
        previous = sequence;
    }
    offers->count = kept;
    return 0;
}

int head_list_roots(const struct remote_game *game, const struct manifest *head,
                    struct entries *entries)
{
    AUTO(offers_free) struct offers offers = {0};
    TRY(game_offers(game, head->state, &offers));
    for (size_t i = 0; i < offers.count; i++)
        TRY(ARRAY_ADD(entries, &offers.items[i].checkpoint->root));
    return ARRAY_ADD(entries, &head->root);
}

int game_list_roots(const struct remote_game *game, struct entries *entries)
{
    for (size_t i = 0; i < game->manifests.count; i++)
        if (game->manifests.items[i]->is_head)
            TRY(head_list_roots(game, game->manifests.items[i], entries));
    return 0;
}
