/* Paths inside a store, as people write them. */
#ifndef TRACTFS_PATH_H
#define TRACTFS_PATH_H

#include "core/base/fault.h"

/* Appends the names of `path` to `joined`, which holds PATH_MAX bytes and is "" for the top. A
 * leading slash starts again from the top. -EXDEV if ".." leaves the store. */
int path_descend(char *joined, const char *path, struct fault *fault);

#endif
