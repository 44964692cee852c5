/* Plain files, which lie outside any store: making them, and reading and writing them whole. Every
 * file that an extract, a load, an adopt or an eject creates is made here. */
#ifndef TRACTFS_PLAIN_FILES_H
#define TRACTFS_PLAIN_FILES_H

#include <sys/stat.h>

#include "core/base/bytes.h"

/* In place of an owner, to leave it as it is. */
#define SAME_OWNER ((uid_t)-1)

/* Makes an empty file, directory, link or special file of the status's type, for this user alone.
 * It replaces nothing. A regular file is left open for writing, in `file`. */
int plain_make(int directory, const char *name, const struct stat *status, const char *link_text,
               int *file);

/* Sets the owner, xattrs, mode and times, but passes over what the filesystem or this user cannot
 * set: FAT has no modes. `xattrs` is as plain_read_xattrs gives it. */
int plain_set_attributes(int file, const struct stat *status, struct view xattrs);
/* The same for a link or a special file, which is not opened. */
int plain_set_attributes_at(int directory, const char *name, const struct stat *status);
/* Appends a view of each name, with its NUL, and a view of its value. Follows no link. */
int plain_read_xattrs(const char *path, const char *skipped_prefix, struct bytes *xattrs);

int plain_write(int file, struct view data, uint64_t offset);
/* Appends the whole file. -EFBIG past `most` bytes. */
int plain_read(const char *path, size_t most, struct bytes *contents);
/* As fsync, but no failure where the filesystem cannot sync a directory. */
int plain_sync_directory(int directory, const char *name);

#endif
