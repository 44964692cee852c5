/* One round of any kind. */
#include "core/live/pressure.h"
#include "core/transfer/fetch.h"

void round_free(struct round *round)
{
    free(round->objects.items);
    free(round->replacements.items);
    free(round->outcomes.items);
    free(round->ignored.items);
    *round = (struct round){0};
}

typedef int round_function(struct pairing *pairing, struct fault *fault);

static round_function *const rounds[TRANSFER_KINDS] = {[TRANSFER_PUSH] = push_round,
                                                       [TRANSFER_PULL] = pull_round,
                                                       [TRANSFER_HEAL] = heal_round,
                                                       [TRANSFER_PRUNE] = prune_round,
                                                       [TRANSFER_CHECK] = check_round};

static int run(struct store *store, struct transfer *transfer, struct fault *fault)
{
    /* This one alone has no use for the remote. */
    if (transfer->kind == TRANSFER_RELEASE) {
        transfer->round.done = true;
        return fetch_release(store, transfer->progress, fault);
    }
    AUTO_PAIRING struct pairing pairing = {0};
    TRY(pairing_open(&pairing, store, transfer, fault));
    return rounds[transfer->kind](&pairing, fault);
}

int transfer_round(struct store *store, struct transfer *transfer, struct fault *fault)
{
    LOCKED(store_job(store));
    round_free(&transfer->round);
    int error = run(store, transfer, fault);
    /* A transfer that was cut short keeps its blobs a while, for the next to go on from. */
    if (transfer->round.done && transfer->kind != TRANSFER_PUSH && !transfer->dry_run)
        pressure_hold_tidy(store, 0);
    return error;
}
