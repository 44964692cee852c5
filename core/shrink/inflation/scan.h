/* Taking areas apart into a batch. Only the streams near the chunks that differ are read, so the
 * work follows what changed. A scan ends early where the batch has no memory left for it. */
#ifndef TRACTFS_SCAN_H
#define TRACTFS_SCAN_H

#include "core/shrink/inflation/batch.h"

/* Whether there is any stream near the version's chunks. */
int scan_probe(struct pace *pace, const struct versions *versions,
               const struct old_version *version);
int scan_old(struct batch *batch, const struct versions *versions,
             const struct old_version *version);
/* Scans where the area differs from the first or the last of the `count` older ones, or all of it
 * if there are none. Of a very large area, scan_old takes the parts that it needs. */
int scan_live(struct batch *batch, const struct content *live, const struct content *older,
              size_t count);

#endif
