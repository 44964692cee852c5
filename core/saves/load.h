/* What the rest of the library needs of a load. */
#ifndef TRACTFS_LOAD_H
#define TRACTFS_LOAD_H

#include "core/live/live.h"

/* Makes next this root, as a load does, but leaves prev alone. The lock and its claim are held. */
int load_root(struct store *store, struct save *save, const struct entry *root,
              struct fault *fault);

/* -EBUSY if an area at or below the path is open for writing. The lock is held. */
int refuse_if_written(struct store *store, const struct save *save, const char *below,
                      struct fault *fault);

#endif
