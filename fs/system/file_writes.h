/* Writing to a plain file, which may take less than it is given. */
#ifndef TRACTFS_FILE_WRITES_H
#define TRACTFS_FILE_WRITES_H

#include "core/base/bytes.h"

/* A failure is left in errno too. */
int file_write_all(int file, struct view data, uint64_t offset);

#endif
