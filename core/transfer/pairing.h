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
    struct id_set seen; /* heads that this store pushed or pulled */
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
/* The state that a pull last gave the copy, or 0 if that is not known. The game may be NULL. */
uint64_t arrived_state(const struct replica *copy, const struct remote_game *game);
/* The latest of the save's states that the game has, or 0. */
uint64_t last_state_in_game(const struct replica *replica, const struct remote_game *game);

/* Adds the save's own states, and all that the game knows to have come before them. */
int add_past_states(const struct replica *replica, const struct remote_game *game,
                    struct id_set *states);

/* removals.c */

/* What has become of a checkpoint in one save. */
enum fate {
    FATE_UNKNOWN, /* the save has never had it */
    FATE_KEPT,
    FATE_DROPPED, /* it was removed, and can be undeleted */
    FATE_DELETED  /* it was thinned, or removed for good */
};

/* Takes the save's history, for the next call. */
int removals_take(struct pairing *pairing, const struct remote_game *game, struct replica *replica);
/* NULL stands for a save that has had nothing. */
enum fate fate_in(const struct replica *replica, int64_t sequence);

static inline bool was_removed_from(const struct replica *replica, int64_t sequence)
{
    enum fate fate = fate_in(replica, sequence);
    return fate == FATE_DROPPED || fate == FATE_DELETED;
}

/* ledger.c */

/* The store's property in which it keeps something about one remote. A value that is too long is
 * cut short. */
struct name ledger_key(const char *what, const char *remote);
int ledger_store_value(struct store *store, struct name key, const struct bytes *value);

int ledger_read(struct store *store, const char *remote, struct ledger *ledger);
int ledger_write(struct store *store, const char *remote, const struct ledger *ledger);
/* Also when each notice was first seen. */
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
