/* The derived records of a batch. Each function appends encoded records to `records`. */
#ifndef TRACTFS_PROGRAMS_H
#define TRACTFS_PROGRAMS_H

#include "core/shrink/inflation/batch.h"

/* Records that deflate the old chunks again. Marks the pieces that they need as used, and adds to
 * `novel` about what the chunks would take if they stayed as they are. */
int programs_for_chunks(struct batch *batch, const struct versions *versions, struct bytes *records,
                        uint64_t *novel);
/* Records that inflate the live pieces that are used. */
int programs_for_live_pieces(struct batch *batch, struct bytes *records);

#endif
