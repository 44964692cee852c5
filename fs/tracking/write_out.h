/* Making the plain files equal a save's next.
 *
 * Invariants:
 *   1. No plain file is replaced or removed unless one of the holders has its bytes. One that
 *      cannot be read is renamed out of the way.
 *   2. Every new file is written and synced under a hidden name before any plain file changes. So a
 *      full disk changes nothing, and an interruption leaves each file old or new.
 *   3. It can be run again from any point. */
#ifndef TRACTFS_WRITE_OUT_H
#define TRACTFS_WRITE_OUT_H

#include "fs/tracking/walk.h"

struct survey {
    uint64_t differences;
    bool has_unheld; /* a plain file is neither next's nor a holder's; the count stops there */
};

/* In both, `model` says what to walk, and `holders` are checkpoints of its save. */

/* Changes nothing. */
int write_out_survey(const struct walk *model, const struct texts *holders, struct survey *survey);
/* -EBUSY if the game is at work. Adds the number of files that it wrote or removed to `changed`. */
int write_out_run(const struct walk *model, const struct texts *holders, uint64_t *changed,
                  json_t *problems);

#endif
