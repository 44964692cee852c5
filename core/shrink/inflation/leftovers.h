/* Plain blobs that are still inflated from chunks that no tree has any more, as when a save was
 * overwritten with no checkpoint. Their bytes go to groups, so that those chunks can be freed. */
#ifndef TRACTFS_LEFTOVERS_H
#define TRACTFS_LEFTOVERS_H

#include "core/shrink/inflation/chains.h"
#include "core/shrink/inflation/publish.h"

int rehome_leftovers(const struct survey *survey, struct chains *chains,
                     struct publisher *publisher);

#endif
