/* Which of the store's saves is which of a remote's games, and what the store has seen of them.
 *
 * A save is the game that has its identity. Where either has none, the name decides. A game has at
 * most one original here, and any number of copies. */
#ifndef TRACTFS_PAIRING_H
#define TRACTFS_PAIRING_H

#include "core/saves/copies.h"
#include "core/transfer/remote.h"

struct role {
    struct remote_game *game; /* NULL if the remote does not have the save */
    bool is_copy;
    bool owns_identity; /* a save that was moved aside leaves that to the one that took its name */
};

/* The manifests that the store remembers for one remote, by the low halves of their hashes. */
struct ledger {
    struct id_set seen; /* heads, and any that is not plain, once their checkpoints are here */
    struct id_set own;  /* heads that this store pushed */
};

struct pairing {
    struct store *store;
    struct transfer *transfer;
    struct remote remote;
    struct replicas replicas;
    struct role *roles; /* for each replica */
    struct ledger ledger;
};

#define AUTO_PAIRING AUTO(pairing_close)

/* pairing.c */

/* Call pairing_close even after a failure. */
int pairing_open(struct pairing *pairing, struct store *store, struct transfer *transfer,
                 struct fault *fault);
void pairing_close(struct pairing *pairing);
/* Takes the replicas again, which ends every pointer to one. */
int pairing_refresh(struct pairing *pairing);

static inline struct role *role_of(const struct pairing *pairing, const struct replica *replica)
{
    return pairing->roles + (replica - pairing->replicas.items);
}

/* NULL if there is none. */
struct replica *original_of(const struct pairing *pairing, const struct remote_game *game);
/* Whether the game has an original or a copy here. */
bool game_is_here(const struct pairing *pairing, const struct remote_game *game);
/* Whether it is a copy that still has the name that a pull gave it. */
bool is_untouched_name(const struct replica *copy);
/* The latest of the save's states that the game has, or 0. Of a copy, the one that it arrived in.
 */
uint64_t last_state_in_game(const struct replica *replica, const struct remote_game *game);

/* What one save has had from the remote. */
struct experience {
    struct replica *replica; /* with its history; NULL stands for a save that has had nothing */
    struct id_set states;    /* its own, and all that came before them */
};

#define AUTO_EXPERIENCE AUTO(experience_free)

int experience_take(struct experience *experience, struct pairing *pairing,
                    const struct remote_game *game, struct replica *replica);
void experience_free(struct experience *experience);
/* Whether the save has had every checkpoint that the manifest lists. */
bool experience_covers(const struct experience *experience, const struct pairing *pairing,
                       const struct manifest *manifest);
/* Whether the save once had the checkpoint, and has it no longer. */
bool experience_let_go(const struct experience *experience, const struct pairing *pairing,
                       const struct offer *offer);

/* ledger.c */

int ledger_load(struct pairing *pairing);
void ledger_free(struct ledger *ledger);
/* Keeps only what still matters of the remote's manifests and of those just written, which may be
 * NULL. Does not commit. */
int ledger_store(struct pairing *pairing, const struct manifest_list *written);

/* Each kind's round. The caller holds the store's job. */

int push_round(struct pairing *pairing, struct fault *fault);
int pull_round(struct pairing *pairing, struct fault *fault);
int heal_round(struct pairing *pairing, struct fault *fault);
int check_round(struct pairing *pairing, struct fault *fault);
int prune_round(struct pairing *pairing, struct fault *fault);

#endif
