/* Copying a directory, and proving the copy. */
#ifndef TRACTFS_TREE_COPY_H
#define TRACTFS_TREE_COPY_H

#include "core/base/fault.h"

/* Fills an empty directory, makes that durable, then reads both back and compares them. */
int tree_copy(const char *from, const char *to, struct fault *fault);

/* Fails unless the two have the same names, types, bytes and links. */
int tree_compare(const char *original, const char *copy, struct fault *fault);

/* Says what a copy of the original, which now stands at `directory`, does not protect or keep:
 * whatever links lead out to, and ACLs. */
void tree_warn_of_losses(const char *original, const char *directory);

#endif
