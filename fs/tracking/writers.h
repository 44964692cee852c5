/* Finding a program that has a tracked file open for writing. */
#ifndef TRACTFS_WRITERS_H
#define TRACTFS_WRITERS_H

#include "fs/system/open_files.h"
#include "fs/tracking/walk.h"

/* Whether the files that such a walk sees may be replaced: -EBUSY, naming the file and the program,
 * if one is open for writing, and -ENODEV if a drive is absent. */
int writers_refuse(const struct walk *model);

/* The same refusal for one regular file, which has this status. The message calls it `shown`. */
int writers_refuse_file(const struct open_files *writers, int directory, const char *name,
                        const struct stat *status, const char *shown, struct fault *fault);
/* Asks only the kernel, which tells the file's owner, on a local filesystem. */
bool file_has_writer(int directory, const char *name);

#endif
