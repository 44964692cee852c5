/* The library's handles, and the way from a game's handle to its save.
 *
 * A game is a save, and its handle stands for the name. Locks, outermost first: a game's
 * `finishing`, those of the store, and the library's own `lock`. */
#ifndef TRACTFS_HANDLES_H
#define TRACTFS_HANDLES_H

#include <stdatomic.h>

#include "core/base/task.h"
#include "core/library/results.h"
#include "core/library/streaming.h"
#include "core/live/whole_areas.h"
#include "core/saves/states.h"

struct tractfs_store {
    struct store *store;
    struct disk *storage; /* the caller's own files; or NULL */
    struct observer observer;
    tractfs_options options;
    struct task saver; /* finishes asynchronous saves */
    atomic_bool has_deleted;
    pthread_mutex_t syncing; /* held through a sync or a resolve, outside all other locks */

    pthread_mutex_t lock; /* never held for long */
    pthread_cond_t save_ended;
    struct list games; /* it only grows */
};

struct tractfs_game {
    tractfs_store *owner;
    struct store *store;
    _Atomic uint64_t epoch; /* moves on under the store's lock */
    pthread_mutex_t finishing;
    struct streamer streamer;

    /* These are under the owner's lock. See savings.h. */
    struct list link;
    struct list savings, failed_savings;
    uint64_t last_ticket;
    ARRAY(uint64_t) refused_puts; /* the hashes of their areas' names */
    bool is_refusal_told;         /* a save has failed for them */
    int refusal;                  /* the last one's error, */
    struct fault why_refused;     /* and its message */

    char name[];
};

/* The games in turn, from NULL and back to it. */
tractfs_game *games_next(tractfs_store *owner, tractfs_game *game);
void games_free(tractfs_store *owner);
/* A failure shows when the path itself is made. */
void make_parents(const char *path);

/* These describe their failures. */

/* Finds the game's save and claims it, under CLAIM. Saves that have been asked for then take their
 * checkpoints, so that the caller's change is in none of them. */
int game_claim(struct claim *claim, tractfs_game *game, struct save **save);
/* The same, but it makes a save that is missing. */
int game_claim_or_make(struct claim *claim, tractfs_game *game, struct save **save);
/* Makes a change to the catalog durable, without the lock. On a full disk the change stands, as a
 * put does, and is committed once there is room: deleting is how a player makes some. */
int game_commit(tractfs_game *game);

/* These need the store's lock. */

/* Call before a save takes the game's name. */
int game_clear_name(tractfs_game *game);
/* Call when next is replaced. */
void game_end_epoch(tractfs_game *game);

/* These need the save's claim too. */

/* The checkpoint of how the game began, which is its prev until it is saved or loaded; or NULL. */
const struct checkpoint *game_beginning(const struct save *save);
/* Adds a checkpoint of this root, as the newest, which is the beginning once it is prev. */
int game_add_beginning(tractfs_game *game, struct save *save, const struct entry *root);
/* Makes next this root, and that the game's beginning. */
int game_begin(tractfs_game *game, struct save *save, const struct entry *root);
/* Makes next that checkpoint, which becomes prev. */
int game_go_to(tractfs_game *game, struct save *save, const struct checkpoint *checkpoint);
/* Drops the checkpoint, or deletes it for good if the store keeps nothing to undelete. */
int game_remove_checkpoint(tractfs_game *game, struct save *save,
                           const struct checkpoint *checkpoint);

#endif
