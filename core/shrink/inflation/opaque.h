/* Telling that a save's history is large because the game packs it in a way that cannot be opened.
 */
#ifndef TRACTFS_OPAQUE_H
#define TRACTFS_OPAQUE_H

#include "core/base/progress.h"
#include "core/blobs/blobs.h"
#include "core/live/roots.h"

/* Looks at one save's roots, from `first` to its next, which is before `end`. If most of a recent
 * checkpoint is shared with nothing and cannot be compressed, `packing` gets the name of its
 * format, such as "xz", or "unknown"; and otherwise NULL. The caller holds the store's job. */
int opaque_packing(struct blobs *blobs, const struct roots *roots, size_t first, size_t end,
                   struct progress *progress, const char **packing);

#endif
