/* Moving and comparing the bytes of one file, between a plain descriptor and an area. Holes stay
 * holes, and are not read. `progress` can cancel each of these. */
#ifndef TRACTFS_CONTENTS_H
#define TRACTFS_CONTENTS_H

#include "core/files.h"

/* Opens a plain file without waiting, or touching its atime where that can be helped. Gives a
 * descriptor. */
int contents_open(int directory, const char *name);

/* Returns whether all of it can be read. One that is gone counts as readable. */
int contents_are_readable(int directory, const char *name, struct progress *progress);

/* Both have this size. Returns whether they are equal. */
int contents_equal(struct store *store, struct node *node, int file, uint64_t size,
                   struct progress *progress);
/* Into an empty area. -EAGAIN if the file is shorter. `unreadable` says which side failed. */
int contents_copy_in(struct store *store, struct handle *handle, int file, uint64_t size,
                     struct progress *progress, bool *unreadable);
/* Into an empty file. */
int contents_copy_out(struct store *store, struct node *node, int file, uint64_t size,
                      struct progress *progress);

#endif
