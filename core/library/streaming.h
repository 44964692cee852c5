/* The library's side of core/cache_policy.h: it loads and evicts through the engine's callbacks.
 *
 * Invariants:
 *   1. Every loaded area was read in the streamer's epoch. That moves on only when none is loaded.
 *   2. An area counts as loaded from just before its load callback until just before its evict
 *      callback, so the two pair up.
 *   3. A callback runs in the streamer's epoch: tractfs_epoch gives that one, so that its writes
 *      cannot reach a world that was loaded later.
 *   4. Only the thread that holds `turn` calls back, moves the player or frees a record. During a
 *      callback it holds no other lock.
 *
 * Locks, outermost first: `turn`, `lock`, and those of handles.h. */
#ifndef TRACTFS_STREAMING_H
#define TRACTFS_STREAMING_H

#include <stdatomic.h>

#include "core/cache_policy.h"
#include "core/library/results.h"

struct streamer {
    pthread_mutex_t turn;
    tractfs_streaming callbacks;
    uint64_t epoch;
    struct area_record *player; /* or NULL */

    atomic_bool is_on;
    atomic_bool must_measure; /* a list of neighbours has changed, or could not be read */
    _Atomic int64_t due;      /* when there is next something to do; set under `lock` */

    pthread_mutex_t lock;
    struct cache_policy policy;
};

void streaming_init(tractfs_game *game);
/* It calls no callback. */
void streaming_free(tractfs_game *game);

/* The epoch that this thread's writes to the game belong to. */
uint64_t streaming_epoch(const tractfs_game *game);
/* Fails, and describes it, if this thread is in a callback. */
int streaming_refuse_callback(const char *function);
/* Call after a put, or with 0 after a removal, and without the store's lock. */
void streaming_note_size(tractfs_game *game, const char *area, uint64_t size);

/* An area's path from the top of the store. Its name has been checked. */
void streaming_path(const tractfs_game *game, const char *area, char path[PATH_MAX]);

#endif
