/* Reading a remote with no change to any save: listing it, checking it, and healing from it. */
#include "core/base/array.h"
#include "core/live/roots.h"
#include "core/transfer/arrival.h"
#include "core/transfer/fetch.h"

static int describe_head(const struct remote_game *game, const struct manifest *head,
                         struct offered_saves *saves)
{
    AUTO(offers_free) struct offers offers = {0};
    TRY(game_offers(game, head->state, &offers));
    struct offered_save save = {.name = head->save,
                                .machine = head->machine,
                                .time = head->time,
                                .areas = head->root.areas,
                                .size = head->root.content.size,
                                .checkpoints = offers.count};
    for (size_t i = 0; i < game->manifests.count; i++)
        if (game->manifests.items[i]->is_head && game->manifests.items[i] != head)
            save.diverged = true;
    return ARRAY_ADD(saves, &save);
}

int transfer_list(struct transfer *transfer, struct offered_saves *saves, struct fault *fault)
{
    AUTO(remote_close) struct remote remote = {0};
    TRY(remote_open(&remote, transfer, fault));
    for (size_t i = 0; i < remote.games.count; i++) {
        const struct remote_game *game = remote.games.items + i;
        for (size_t at = game->manifests.count; at--;) {
            const struct manifest *manifest = game->manifests.items[at];
            if (manifest->is_head && describe_head(game, manifest, saves) < 0)
                return fail(fault, -ENOMEM, "out of memory");
        }
    }
    return 0;
}

static int judge_head(const struct remote_game *game, const struct manifest *head,
                      const struct id_set *whole, struct round *round)
{
    AUTO_ARRAY struct entries entries = {0};
    TRY(head_list_roots(game, head, &entries));
    struct transferred result = {
        .save = head->save, .local = head->save, .machine = head->machine, .time = head->time};
    for (size_t i = 0; i + 1 < entries.count; i++)
        if (!id_set_has(whole, root_key(entries.items + i)))
            result.checkpoints++;
    if (!id_set_has(whole, root_key(&head->root)))
        result.outcome = TRANSFER_DAMAGED;
    return ARRAY_ADD(&round->outcomes, &result);
}

int check_round(struct pairing *pairing, struct fault *fault)
{
    const struct remote *remote = &pairing->remote;
    struct round *round = &pairing->transfer->round;
    AUTO_ARRAY struct entries entries = {0};
    AUTO_IDS struct id_set whole = {0};
    const struct entry *only = pairing->transfer->only;
    if (only)
        TRY(explain(pairing->store, ARRAY_ADD(&entries, only), "check", "the remote", fault));
    for (size_t i = 0; !only && i < remote->games.count; i++)
        TRY(explain(pairing->store, game_list_roots(remote->games.items + i, &entries), "check",
                    "the remote", fault));
    int waiting = fetch_entries(pairing, &entries, &whole, fault);
    TRY(waiting);
    if (waiting)
        return 0;
    for (size_t i = 0; !only && i < remote->games.count; i++) {
        const struct remote_game *game = remote->games.items + i;
        for (size_t at = 0; at < game->manifests.count; at++)
            if (game->manifests.items[at]->is_head)
                TRY(explain(pairing->store,
                            judge_head(game, game->manifests.items[at], &whole, round), "check",
                            "the remote", fault));
    }
    round->done = true;
    return 0;
}

int heal_round(struct pairing *pairing, struct fault *fault)
{
    struct store *store = pairing->store;
    const char *path = store_disk(store)->path;
    AUTO_ROOTS struct roots roots = {0};
    AUTO_ARRAY struct entries entries = {0};
    AUTO_IDS struct id_set whole = {0};
    TRY(require_saves(&pairing->remote, fault));
    TRY(explain(store, roots_take(store, &roots), "heal", path, fault));
    for (size_t i = 0; i < roots_count(&roots); i++)
        TRY(explain(store, ARRAY_ADD(&entries, &roots.items[i].entry), "heal", path, fault));
    int waiting = fetch_entries(pairing, &entries, &whole, fault);
    TRY(waiting);
    /* What stays damaged is for a check to report. */
    pairing->transfer->round.lost_checkpoints = 0;
    pairing->transfer->round.done = !waiting;
    return 0;
}
