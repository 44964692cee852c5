/* Copying a directory, and proving the copy. */
#ifndef TRACTFS_TREE_COPY_H
#define TRACTFS_TREE_COPY_H

#include "core/base/fault.h"

/* Fills an empty directory, makes that durable, then reads both back and compares them. */
int tree_copy(const char *from, const char *to, struct fault *fault);

#endif
