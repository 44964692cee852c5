/* When the scheduler shrinks the store.
 *
 * A pass usually waits until games rest. But a limit on size takes nothing before shrinking has had
 * a turn, and during a turn a pass starts at once and may go a little past the cap.
 *
 * With threads, a pass plans, reads and writes in short steps, since it takes locks that games
 * need. Compressing, which is nearly all of it, is background work: see core/base/task.h. */
#ifndef TRACTFS_SHRINKER_H
#define TRACTFS_SHRINKER_H

#include "core/base/task.h"
#include "core/shrink/pace.h"

/* Times are steady. */
struct shrinker {
    struct store *store;
    struct task *task;  /* that runs it; without threads it is never started */
    struct idler idler; /* its ceiling is set during a turn */
    struct progress progress;
    _Atomic int64_t last_read;
    _Atomic int64_t seen_change; /* the store's last change that a finished pass has dealt with */
    _Atomic int64_t pass_change; /* the store's last change when the pass began; 0 between passes */
    atomic_bool is_hurried;      /* a pass is wanted now; cleared when one ends */

    /* These belong to the thread that runs it. */
    int64_t owed_since, not_before;
    bool follows_work;      /* the last pass wrote something, which counts as a change itself */
    int64_t background_cpu; /* what this pass has spent in compressing and the like */
    int last_error;
};

void shrinker_init(struct shrinker *shrinker, struct store *store, struct task *task);
/* Runs a pass if one is due. Returns the time at which to call again; call it too after the store
 * has changed. */
int64_t shrinker_run(struct shrinker *shrinker);

/* Any thread may call these. */

/* Whether shrinking is on, and the store has changed since the last pass. */
bool shrinker_has_work(struct shrinker *shrinker);
/* Whether a pass is under way and nothing has changed since it began. All that is new in the packs
 * is then its own doing, and it will sweep them itself. */
bool shrinker_has_store_to_itself(struct shrinker *shrinker);
/* The turn lasts until a pass has done all that it can. A pass sweeps whenever the packs have grown
 * to the ceiling. */
void shrinker_begin_turn(struct shrinker *shrinker, uint64_t ceiling);
bool shrinker_has_turn(struct shrinker *shrinker);
void shrinker_end_turn(struct shrinker *shrinker);

#endif
