/* A player's own files, outside any store, by their paths in UTF-8. Nothing is locked. */
#ifndef TRACTFS_OS_PLAIN_FILES_H
#define TRACTFS_OS_PLAIN_FILES_H

#include <stdio.h>

/* These give 0 or a negative errno. The streams are binary. */

/* For reading. -EISDIR for a directory, and -EINVAL for anything else that is no regular file. */
int os_open_file(const char *path, FILE **file);
/* For writing. -EEXIST if the name is taken. */
int os_create_file(const char *path, FILE **file);
/* Makes what was written durable, and closes the file even when that fails. */
int os_close_durably(FILE *file);
/* In one step, and in place of any file that has the new name. Durable where that can be had. */
int os_rename_file(const char *from, const char *to);
int os_remove_file(const char *path);

#endif
