/* What other processes have open or mapped, as /proc shows it. It shows nothing of
 * another user's processes, nor of a set-gid game. */
#ifndef TRACTFS_OPEN_FILES_H
#define TRACTFS_OPEN_FILES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* A file is known by its device and inode, since a game in a container has other paths for it. */
struct open_file {
    dev_t device;
    ino_t inode;
    long pid;
    int descriptor;
};

/* Zeroed is empty, and free(items) ends it. */
struct open_files {
    struct open_file *items;
    size_t count;
};

/* Those that are open for writing. */
int open_files_list(struct open_files *files);
/* One of the file's writers, or NULL. */
const struct open_file *open_files_find(const struct open_files *files, const struct stat *file);
/* Where its next write goes, and the flags that it was opened with. False if it has been closed
 * since. */
bool open_file_position(const struct open_file *file, uint64_t *position, int *flags);

/* The path is the one that the process sees. A result other than 0 ends the visit, and is its. */
typedef int mapping_visitor(void *context, ino_t inode, const char *path);
/* Visits the shared, writable mappings of files: of one process, or with 0 of all the others. */
int mappings_visit(long pid, mapping_visitor *visit, void *context);

/* Describes, as "name (pid), ...", the processes that have something under the directory open, or,
 * with `working_too`, as their working directory. Returns whether there are any. */
bool processes_using(const char *directory, bool working_too, char *text, size_t size);

#endif
