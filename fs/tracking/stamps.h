/* Knowing, without reading it, that a plain file is still what the store has.
 *
 * A stamp is a hash of a path and of its status on both sides, taken when the two were equal. The
 * ctimes are in it, and nothing can change a file and keep its ctime. Stamps are only a cache: one
 * that is lost costs a reading, and one that is out of date matches nothing. */
#ifndef TRACTFS_STAMPS_H
#define TRACTFS_STAMPS_H

#include <sys/stat.h>

#include "core/base/id_set.h"
#include "core/files.h"

/* Zeroed is empty. */
struct stamps {
    struct id_set all;
    struct id_set current; /* those that were confirmed or added */
    bool any_new;
};

uint64_t stamp_of(const char *path, const struct stat *plain, const struct stat *stored);

void stamps_read(struct stamps *stamps, const char *save);
/* If it is there, it is current too. */
bool stamps_confirm(struct stamps *stamps, uint64_t stamp);
void stamps_add(struct stamps *stamps, uint64_t stamp);
/* For when every path has been looked at: keeps only the current ones. */
void stamps_drop_stale(struct stamps *stamps);
/* Does nothing unless one is new. */
void stamps_write(const struct stamps *stamps, const char *save);
void stamps_free(struct stamps *stamps);

/* Of a path in next. The mode is 0 if there is none. */
struct stat status_in_save(struct store *store, const char *save, const char *path);
/* As fstat, and sees to it that the next write through a mapping moves the file's times. */
int status_take(int file, struct stat *status);
/* Whether that cannot be done for this file, which then gets no stamp. */
bool status_misses_mapped_writes(int file);
bool path_misses_mapped_writes(const char *path);
/* When the file was created, or zero if its filesystem does not say. The name may be "". */
struct timespec status_birth(int directory, const char *name);

bool same_time(struct timespec a, struct timespec b);
bool time_is_after(struct timespec a, struct timespec b);
/* Whether two statuses are of one plain file, with no change between. */
bool status_is_unchanged(const struct stat *a, const struct stat *b);
/* How long from now a change to the file could still leave its times as they are, since a
 * filesystem's clock moves in steps. */
int64_t status_racy_time(const struct stat *plain);

#endif
