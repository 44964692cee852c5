/* What would stop a write-out half way, so that it can be refused beforehand and by name. */
#ifndef TRACTFS_OBSTACLES_H
#define TRACTFS_OBSTACLES_H

#include <sys/stat.h>

#include "core/base/fault.h"

/* Says that what lies at the path, such as "a FIFO", is in the way. */
int obstacles_refuse(const char *path, const char *what, struct fault *fault);
/* NULL for a regular file, a directory or a link. */
const char *obstacles_describe_special(mode_t mode);
/* Fails unless names can be made and removed in the directory. */
int obstacles_refuse_unwritable(const char *path, struct fault *fault);
/* Fails if the file cannot be renamed even so. */
int obstacles_refuse_fixed(const char *path, const struct stat *file, const struct stat *directory,
                           struct fault *fault);

/* Whether it is read-only only by a mode that this user can change. */
bool directory_is_locked(const struct stat *directory);

#endif
