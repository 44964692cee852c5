/* What a store owes, and in which order. upkeep.h has the calls that a host makes.
 *
 *   tick     commits, and takes automatic checkpoints
 *   tidy     reclaims orphans, thins, and keeps the limits on size
 *   shrink   recompresses
 *   guard    writes parity, repairs and scrubs
 *
 * A tidy that finds a limit passed stops before it takes anything, and gives shrinking a turn. Only
 * the tidy after that takes. Each job is a function that does what is due and says when to call it
 * again, so the same four run in a host's thread one after another, or each on a thread of its own.
 */
#ifndef TRACTFS_SCHEDULER_H
#define TRACTFS_SCHEDULER_H

#include "core/store.h"

struct scheduler;

/* NULL for lack of memory. */
struct scheduler *scheduler_new(struct store *store);
/* These take NULL. The threads must have been stopped before it is freed. */
void scheduler_free(struct scheduler *scheduler);
/* A read may have healed a pack, which should then be repaired. */
void scheduler_note_warning(struct scheduler *scheduler);
/* What live_schedule wakes. */
struct task *scheduler_ticker(struct scheduler *scheduler);

#endif
