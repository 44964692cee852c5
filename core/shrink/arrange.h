/* The order in which compaction writes history, so that like meets like.
 *
 * Each old blob follows the others that stood near the same position in the same area, newest
 * first. An area is the same if it has the same path, or else if it is alike: a game may give each
 * save a new name, and a copy that it keeps under the old one counts as older. */
#ifndef TRACTFS_ARRANGE_H
#define TRACTFS_ARRANGE_H

#include "core/shrink/likeness.h"
#include "core/shrink/plan.h"

/* Gives the anchors, adds the copies to the old blobs, and sorts those. `settled` has the sketches
 * of the blobs that are not moving. */
int plan_arrange(struct plan *plan, const struct plans *plans, struct likeness *likeness,
                 const struct similar *settled, struct pace *pace);
/* Whether two old blobs are among those that go version by version. */
bool are_neighbours(const struct plan *plan, const struct planned *a, const struct planned *b);

#endif
