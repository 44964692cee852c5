/* The groups that hold a batch's old pieces, with the live pieces as their dictionaries. */
#ifndef TRACTFS_GROUPS_H
#define TRACTFS_GROUPS_H

#include "core/shrink/inflation/batch.h"
#include "core/shrink/inflation/chains.h"

#define EPOCH_VERSIONS 6

/* Appends to `records` groups for the old pieces that are used and are in no group yet. Marks the
 * live pieces that those need as used. -E2BIG once the records pass `most` bytes, which it raises
 * for those that end chains. */
int groups_for_old_pieces(struct batch *batch, struct chains *chains, uint64_t *most,
                          struct bytes *records);

/* Appends one group's record, without its bases if the chains say so, and empties the group.
 * Returns what they said. */
int groups_encode(struct pace *pace, struct chains *chains, struct group *group,
                  struct compressor *compressor, int level, struct bytes *records);

#endif
