/* A caller's own files, as the disk of a store. */
#ifndef TRACTFS_STORAGE_H
#define TRACTFS_STORAGE_H

#include "core/library/results.h"

/* The name is for messages. It describes its failure. */
int storage_open(const tractfs_storage *given, const char *name, struct disk **disk);

#endif
