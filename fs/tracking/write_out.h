/* Planning a write-out: the steps that make the plain files equal a stored tree. It changes
 * nothing.
 *
 * Invariants:
 *   1. No plain file is to be replaced or removed unless a keeper has its bytes. One that cannot be
 *      read is renamed out of the way.
 *   2. What can be seen not to finish is refused here, by name. */
#ifndef TRACTFS_WRITE_OUT_H
#define TRACTFS_WRITE_OUT_H

#include "fs/tracking/steps.h"
#include "fs/tracking/walk.h"

/* Zeroed is empty. */
struct write_plan {
    struct steps steps;
    uint64_t differences; /* files that are written, removed or get another mode */
    bool has_respelled;
};

/* `model` says what to walk, and has the wanted tree as its `top`. `keepers` are paths from the top
 * of the store, each of a state that holds the plain files; the first is the one that was scanned
 * last. `kept_layout` is the connection that they fit, or NULL if that is the walk's. -EBUSY if a
 * file is in none of them. The caller forgets the steps' nodes. */
int write_out_plan(const struct walk *model, const struct texts *keepers,
                   const struct connection *kept_layout, struct write_plan *plan);

#endif
