/* Which checkpoints a save has let go. A pull leaves those out and a prune drops them, so this goes
 * by the save's record of what it deleted. That a save has been through a state does not show that
 * it had the state's checkpoints: the state may be the other side of a conflict, its data may have
 * come late, and checkpoints can be added to it afterwards. */
#include <string.h>

#include "core/transfer/pairing.h"

/* The releases that kept no such record remembered only this many states. */
#define OLD_LINEAGE_LENGTH 128

/* The states that the save itself was in while it kept no record. */
static int list_unrecorded_states(const struct replica *replica, const struct remote_game *game,
                                  struct id_set *states)
{
    uint64_t last = replica_last_unrecorded_state(replica);
    size_t count = replica->lineage.count;
    while (count && replica->lineage.items[count - 1] != last)
        count--;
    if (count >= OLD_LINEAGE_LENGTH)
        TRY(game_ancestry(game, replica->lineage.items[0], states));
    for (size_t i = 0; i < count; i++)
        TRY(id_set_add(states, replica->lineage.items[i]));
    return 0;
}

/* For those states the remote is the record: what this machine pushed then, the save had. */
static int recall_unrecorded(const struct pairing *pairing, const struct remote_game *game,
                             struct replica *replica)
{
    AUTO_IDS struct id_set states = {0};
    TRY(list_unrecorded_states(replica, game, &states));
    for (size_t i = 0; i < game->manifests.count; i++) {
        const struct manifest *manifest = game->manifests.items[i];
        if (!manifest->is_plain || !id_set_has(&states, manifest->state) ||
            strcmp(manifest->machine.text, pairing->transfer->machine) != 0)
            continue;
        for (size_t at = 0; at < manifest->checkpoints.count; at++)
            TRY(id_set_add(&replica->deleted, manifest->checkpoints.items[at].sequence));
    }
    return 0;
}

int removals_take(struct pairing *pairing, const struct remote_game *game, struct replica *replica)
{
    TRY(replica_take_history(pairing->store, replica));
    return recall_unrecorded(pairing, game, replica);
}

enum fate fate_in(const struct replica *replica, int64_t sequence)
{
    if (!replica)
        return FATE_UNKNOWN;
    if (replica_checkpoint(replica, sequence))
        return FATE_KEPT;
    if (checkpoint_list_find(&replica->dropped, sequence))
        return FATE_DROPPED;
    return id_set_has(&replica->deleted, sequence) ? FATE_DELETED : FATE_UNKNOWN;
}
